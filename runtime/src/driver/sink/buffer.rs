//! Events on their way to the log: counted against the budget and cleaned of secrets.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use serde_json::Value;

use crate::driver::{
    Chunk, ChunkKind, Event, Failure, Outcome, Shortfall, Usage,
    redact::{Held, Secrets},
};

/// What a turn may still spend.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// Rounds of tool calls.
    pub(crate) steps: Option<u32>,
    /// Bytes of what is kept with the task: text, reasoning, tool use and notices.
    pub(crate) output: usize,
}

/// What has gathered since the last commit.
#[derive(Default)]
pub(crate) struct Taken {
    pub(crate) events: Vec<(Timestamp, Event)>,
    pub(crate) state: Option<Value>,
}

/// The events whose parts a reader joins, so that a secret can span them.
#[derive(Clone, Copy, PartialEq)]
enum Strand {
    Text,
    Reasoning,
    Chunk(ChunkKind),
}

pub(super) struct Buffer {
    events: Vec<(Timestamp, Event)>,
    pub(super) weight: usize,
    state: Option<Value>,
    pub(super) usage: Option<Usage>,
    pub(super) model: Option<String>,
    pub(super) verdict: Option<Result<Outcome, Failure>>,
    closed: bool,
    budget: Budget,
    /// The least time between two announcements of progress, if any are wanted.
    pub(super) pace: Option<Duration>,
    announced: Option<Instant>,
    open_calls: HashSet<String>,
    secrets: Secrets,
    held: Vec<(Strand, Held)>,
}

impl Buffer {
    pub(super) fn new(budget: Budget) -> Self {
        Self {
            events: Vec::new(),
            weight: 0,
            state: None,
            usage: None,
            model: None,
            verdict: None,
            closed: false,
            budget,
            pace: Some(Duration::ZERO),
            announced: None,
            open_calls: HashSet::new(),
            secrets: Secrets::default(),
            held: Vec::new(),
        }
    }

    /// Takes `event`, or names the budget that it would overrun and takes nothing more.
    pub(super) fn push(&mut self, mut event: Event) -> Option<Shortfall> {
        if self.closed {
            return None;
        }
        if let Event::Progress(progress) = &mut event {
            progress.announce = progress.announce && self.may_announce();
        }
        let overrun = self.spend(&event).err();
        match overrun {
            Some(_) => self.closed = true,
            None if self.secrets.is_empty() => self.keep(event),
            None => self.keep_clean(event),
        }
        overrun
    }

    pub(super) fn conceal(&mut self, secret: &str) {
        self.secrets.add(secret);
    }

    pub(super) fn redact(&self, value: &mut Value) {
        self.secrets.clean_json(value);
    }

    pub(super) fn save_state(&mut self, mut state: Value) {
        self.secrets.clean_json(&mut state);
        self.state = Some(state);
    }

    pub(super) fn take(&mut self) -> Taken {
        self.weight = 0;
        Taken { events: std::mem::take(&mut self.events), state: self.state.take() }
    }

    pub(super) fn close(&mut self, returned: Result<Outcome, Failure>) -> Result<Outcome, Failure> {
        self.closed = true;
        self.release(None);
        let mut verdict = self.verdict.take().unwrap_or(returned);
        match &mut verdict {
            Ok(Outcome::Returned(value)) => self.secrets.clean_json(value),
            Ok(Outcome::InputRequired(question)) => {
                self.secrets.clean(&mut question.prompt);
                for option in &mut question.options {
                    self.secrets.clean(&mut option.id);
                    self.secrets.clean(&mut option.label);
                }
            }
            Err(failure) => self.secrets.clean(&mut failure.message),
            Ok(_) => {}
        }
        verdict
    }

    fn may_announce(&mut self) -> bool {
        let has_passed = |pace| self.announced.is_none_or(|last| last.elapsed() >= pace);
        let due = self.pace.is_some_and(has_passed);
        if due {
            self.announced = Some(Instant::now());
        }
        due
    }

    fn spend(&mut self, event: &Event) -> Result<(), Shortfall> {
        let size = match event {
            Event::Text(text) | Event::Reasoning(text) => text.len(),
            Event::ToolCall(_) | Event::ToolResult(_) | Event::Notice(_) => event.weight(),
            _ => 0,
        };
        let left = self.budget.output.checked_sub(size);
        self.budget.output = left.ok_or(Shortfall::MaxOutputTokens)?;
        match (event, &mut self.budget.steps) {
            (Event::ToolCall(call), Some(steps)) => {
                if self.open_calls.is_empty() {
                    *steps = steps.checked_sub(1).ok_or(Shortfall::MaxSteps)?;
                }
                self.open_calls.insert(call.call_id.clone());
            }
            (Event::ToolResult(result), Some(_)) => drop(self.open_calls.remove(&result.call_id)),
            _ => {}
        }
        Ok(())
    }

    fn keep(&mut self, event: Event) {
        self.weight += event.weight();
        self.events.push((Timestamp::now(), event));
    }

    fn keep_clean(&mut self, mut event: Event) {
        let fields = match &mut event {
            Event::Text(text) => return self.pass(Strand::Text, text.as_bytes()),
            Event::Reasoning(text) => return self.pass(Strand::Reasoning, text.as_bytes()),
            Event::Chunk(chunk) => return self.pass(Strand::Chunk(chunk.kind), &chunk.data),
            Event::ToolCall(call) => vec![&mut call.call_id, &mut call.name, &mut call.arguments],
            Event::ToolResult(result) => vec![&mut result.call_id, &mut result.output],
            Event::Progress(progress) => progress.message.iter_mut().collect(),
            Event::Log(text) | Event::Notice(text) => vec![text],
            Event::Started | Event::Ended => Vec::new(),
        };
        fields.into_iter().for_each(|field| self.secrets.clean(field));
        if matches!(event, Event::ToolCall(_) | Event::ToolResult(_)) {
            self.release(None);
        }
        self.keep(event);
    }

    fn pass(&mut self, strand: Strand, more: &[u8]) {
        self.release(Some(strand));
        let index = self.held.iter().position(|(known, _)| *known == strand).unwrap_or_else(|| {
            self.held.push((strand, Held::default()));
            self.held.len() - 1
        });
        let safe = self.secrets.pass(&mut self.held[index].1, more);
        self.keep_part(strand, safe);
    }

    /// Sends what is held, so that the end of one item does not appear after the next.
    fn release(&mut self, except: Option<Strand>) {
        for index in 0..self.held.len() {
            let (strand, held) = &mut self.held[index];
            if Some(*strand) != except {
                let (strand, waiting) = (*strand, held.release());
                self.keep_part(strand, waiting);
            }
        }
    }

    fn keep_part(&mut self, strand: Strand, part: Vec<u8>) {
        if !part.is_empty() {
            self.keep(match strand {
                Strand::Text => Event::Text(String::from_utf8_lossy(&part).into_owned()),
                Strand::Reasoning => Event::Reasoning(String::from_utf8_lossy(&part).into_owned()),
                Strand::Chunk(kind) => Event::Chunk(Chunk { kind, data: part.into() }),
            });
        }
    }
}
