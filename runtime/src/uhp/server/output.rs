//! Turns the engine's events into output items, and into the stream events that build them.
//!
//! Streamed, blocking and stored responses all pass through here, so they cannot differ
//! (Streaming §6). It depends on nothing but the log, so a replay numbers its events the same way.

use std::collections::HashMap;

use specloom_generated::support::{Extra, Field};
use specloom_generated::uhp::{Annotation, ContentPart, OutputItem, OutputItemOptionsItem};

use super::{files, ids};
use crate::driver::{Event, Outcome, Question, QuestionKind, TaskId, ToolCall, ToolResult};
use crate::engine::{Ending, Engine, Task};
use crate::uhp::{EventKind, ItemRef};

/// Where the result goes. Each target does only its own half of the work.
pub(super) trait Target {
    fn event(&mut self, make: impl FnOnce() -> EventKind);
    fn item(&mut self, index: usize, item: OutputItem);
    /// More text for the message `id`, at `index`.
    fn text(&mut self, id: &str, index: usize, delta: &str);
}

/// The `output` of a response.
impl Target for Vec<OutputItem> {
    fn event(&mut self, _: impl FnOnce() -> EventKind) {}

    fn item(&mut self, _: usize, item: OutputItem) {
        self.push(item);
    }

    fn text(&mut self, _: &str, _: usize, _: &str) {}
}

pub(super) const RUNNING: &str = "in_progress";
const DONE: &str = "completed";

/// The output of one task, so far.
pub(super) struct Output {
    task: TaskId,
    /// The index of the open item, or of the next one.
    index: usize,
    open: Option<Prose>,
    /// How often each call id has been used.
    calls: HashMap<String, usize>,
}

/// A message or a reasoning summary that may still grow.
struct Prose {
    id: String,
    reasoning: bool,
    text: String,
}

impl Output {
    pub fn new(task: TaskId) -> Self {
        Self { task, index: 0, open: None, calls: HashMap::new() }
    }

    pub fn push(&mut self, event: &Event, to: &mut impl Target) {
        match event {
            Event::Text(delta) => self.write(false, delta, to),
            Event::Reasoning(delta) => self.write(true, delta, to),
            Event::ToolCall(call) => self.call(call, to),
            Event::ToolResult(result) => self.result(result, to),
            Event::Notice(message) => to.event(|| EventKind::Error {
                code: "specloom_notice".into(),
                message: message.clone(),
                param: Field::Null,
            }),
            Event::Started
            | Event::Ended
            | Event::Progress(_)
            | Event::Log(_)
            | Event::Chunk(_) => {}
        }
    }

    /// Closes the output with what only the end of a turn brings: artifacts and a question.
    pub fn end(&mut self, engine: &Engine, task: &Task, ending: &Ending, to: &mut impl Target) {
        let question = match &ending.verdict {
            Ok(Outcome::InputRequired(question)) => Some(question),
            _ => None,
        };
        let whole = question.is_some()
            || matches!(ending.verdict, Ok(Outcome::Completed | Outcome::Returned(_)));
        let citations: Vec<_> =
            ending.artifacts.iter().map(|file| files::citation(task.session, file)).collect();
        if !citations.is_empty() {
            self.open(false, to);
        }
        self.close(if whole { DONE } else { "incomplete" }, citations, to);
        if let Some(question) = question {
            self.ask(question, engine.question_expiry(task).as_second(), to);
        }
    }

    /// Ends the open item, if there is one.
    pub fn close(&mut self, status: &str, citations: Vec<Annotation>, to: &mut impl Target) {
        let Some(Prose { id, reasoning, text }) = self.open.take() else {
            return;
        };
        let at = || ItemRef::new(&id, self.index);
        let item = if reasoning {
            to.event(|| EventKind::ReasoningPartDone {
                at: at(),
                summary_index: Some(0),
                part: summary(&text),
            });
            let part = Extra::from_iter([("type", "summary_text".into()), ("text", text.into())]);
            item("reasoning", id, status).with_summary(vec![part])
        } else {
            for (index, citation) in citations.iter().enumerate() {
                to.event(|| EventKind::AnnotationAdded {
                    at: at(),
                    content_index: Some(0),
                    annotation_index: Some(index),
                    annotation: Box::new(citation.clone()),
                });
            }
            to.event(|| EventKind::OutputTextDone {
                at: at(),
                content_index: Some(0),
                text: text.clone(),
            });
            let part = output_text(text, citations);
            to.event(|| EventKind::ContentPartDone {
                at: at(),
                content_index: Some(0),
                part: part.clone(),
            });
            message(id, status, vec![part])
        };
        self.done(item, to);
    }

    fn write(&mut self, reasoning: bool, delta: &str, to: &mut impl Target) {
        let (index, open) = self.open(reasoning, to);
        open.text.push_str(delta);
        if reasoning {
            let at = || ItemRef::new(&open.id, index);
            to.event(|| EventKind::ReasoningTextDelta {
                at: at(),
                summary_index: Some(0),
                delta: delta.into(),
            });
        } else {
            to.text(&open.id, index, delta);
        }
    }

    /// The open item of this kind, begun if need be, and its index.
    fn open(&mut self, reasoning: bool, to: &mut impl Target) -> (usize, &mut Prose) {
        if self.open.as_ref().is_some_and(|open| open.reasoning != reasoning) {
            self.close(DONE, Vec::new(), to);
        }
        let prose = self.open.take().unwrap_or_else(|| {
            let id = self.id(if reasoning { "rs" } else { "msg" });
            let at = || ItemRef::new(&id, self.index);
            if reasoning {
                self.added(|| item("reasoning", id.clone(), RUNNING).with_summary(Vec::new()), to);
                to.event(|| EventKind::ReasoningPartAdded {
                    at: at(),
                    summary_index: Some(0),
                    part: Some(summary("")),
                });
            } else {
                self.added(|| message(id.clone(), RUNNING, Vec::new()), to);
                let part = || output_text(String::new(), Vec::new());
                to.event(|| EventKind::ContentPartAdded {
                    at: at(),
                    content_index: Some(0),
                    part: Some(part()),
                });
            }
            Prose { id, reasoning, text: String::new() }
        });
        (self.index, self.open.insert(prose))
    }

    fn call(&mut self, call: &ToolCall, to: &mut impl Target) {
        self.close(DONE, Vec::new(), to);
        *self.calls.entry(call.call_id.clone()).or_default() += 1;
        let (id, call_id) = (self.id("fc"), self.call_id(&call.call_id));
        let item = |status, arguments: &str| {
            let item = item("function_call", id.clone(), status).with_call_id(&call_id);
            item.with_name(&call.name).with_arguments(arguments)
        };
        let at = || ItemRef::new(&id, self.index);
        self.added(|| item(RUNNING, ""), to);
        to.event(|| EventKind::ArgumentsDelta { at: at(), delta: call.arguments.clone() });
        to.event(|| EventKind::ArgumentsDone { at: at(), arguments: call.arguments.clone() });
        self.done(item(DONE, &call.arguments), to);
    }

    fn result(&mut self, result: &ToolResult, to: &mut impl Target) {
        self.close(DONE, Vec::new(), to);
        let (id, call_id) = (self.id("fco"), self.call_id(&result.call_id));
        let item = |status, output: &str| {
            item("function_call_output", id.clone(), status)
                .with_call_id(&call_id)
                .with_output(output)
        };
        self.added(|| item(RUNNING, ""), to);
        let mut item = item(DONE, &result.output);
        if result.is_error {
            item.extra.insert("is_error".into(), true.into());
        }
        self.done(item, to);
    }

    /// The question goes out twice: as text for any client, and as an item (Tasks §3.2).
    fn ask(&mut self, question: &Question, expires_at: i64, to: &mut impl Target) {
        let mut text = question.prompt.clone();
        text.extend(
            question.options.iter().map(|option| format!("\n- {}: {}", option.id, option.label)),
        );
        self.write(false, &text, to);
        self.close(DONE, Vec::new(), to);

        let kind = match question.kind {
            QuestionKind::Choice => "choice",
            QuestionKind::Confirm => "confirm",
            QuestionKind::FreeText => "free_text",
            QuestionKind::Secret => "secret",
        };
        let mut request =
            item("input_request", ids::question(self.task), DONE).with_prompt(&question.prompt);
        let options = question
            .options
            .iter()
            .map(|option| OutputItemOptionsItem::new(&option.id, &option.label));
        request.options = (!question.options.is_empty()).then(|| options.collect());
        request.kind = Some(kind.into());
        request.expires_at = Some(expires_at);
        self.added(|| request.clone().with_status(RUNNING), to);
        self.done(request, to);
    }

    fn added(&self, item: impl FnOnce() -> OutputItem, to: &mut impl Target) {
        to.event(|| EventKind::OutputItemAdded {
            output_index: Some(self.index),
            item: Box::new(item()),
        });
    }

    fn done(&mut self, item: OutputItem, to: &mut impl Target) {
        to.item(self.index, item);
        self.index += 1;
    }

    fn id(&self, prefix: &str) -> String {
        format!("{prefix}_{}_{}", self.task, self.index)
    }

    /// Clients pair calls with results by id, so one that an agent uses again gets a suffix.
    fn call_id(&self, id: &str) -> String {
        match self.calls.get(id) {
            Some(uses @ 2..) => format!("{id}~{uses}"),
            _ => id.to_owned(),
        }
    }
}

fn item(kind: &str, id: String, status: &str) -> OutputItem {
    OutputItem::new(kind).with_id(id).with_status(status)
}

fn message(id: String, status: &str, content: Vec<ContentPart>) -> OutputItem {
    item("message", id, status).with_role("assistant").with_content(content)
}

fn output_text(text: String, citations: Vec<Annotation>) -> ContentPart {
    ContentPart::new("output_text").with_text(text).with_annotations(citations)
}

fn summary(text: &str) -> ContentPart {
    ContentPart::new("summary_text").with_text(text)
}
