//! The parts of opencode's messages. Each comes whole, again and again; the engine wants what is new.

use std::collections::{HashMap, HashSet};

use specloom_generated::opencode::{Message, Part, StepFinish, ToolPart, ToolStatus};
use specloom_runtime::driver::{Sink, ToolCall, ToolResult, Usage};

/// What has been reported of one prompt.
#[derive(Default)]
pub(super) struct Parts {
    /// The messages that answer the prompt, as against the prompt itself and summaries.
    replies: HashSet<String>,
    texts: HashMap<String, Text>,
    announced: HashSet<String>,
    finished: HashSet<String>,
    usage: Usage,
    /// Why the last model call ended.
    pub finish: Option<String>,
}

struct Text {
    is_reasoning: bool,
    bytes_sent: usize,
}

impl Parts {
    /// Each turn has its own usage, and its log must pair each result with a call.
    pub(super) fn begin_turn(&mut self) {
        self.announced.clear();
        self.usage = Usage::default();
    }

    pub(super) fn is_empty(&self) -> bool {
        let has_words = self.texts.values().any(|it| !it.is_reasoning && it.bytes_sent > 0);
        !has_words && self.finished.is_empty()
    }

    pub(super) fn message(&mut self, message: Message, sink: &Sink) {
        if message.role == "assistant" && message.mode.as_deref() != Some("compaction") {
            if let Some((provider, model)) = message.provider_id.zip(message.model_id) {
                sink.model(format!("{provider}/{model}"));
            }
            self.replies.insert(message.id);
        }
    }

    /// Takes a part of our session or, if not `is_own`, of a subagent's, whose tokens alone count.
    pub(super) async fn update(&mut self, part: Part, is_own: bool, sink: &Sink) {
        let (id, message, whole, is_reasoning) = match part {
            Part::Text(it) => (it.id, it.message_id, it.text, false),
            Part::Reasoning(it) => (it.id, it.message_id, it.text, true),
            Part::Tool(it) if is_own => return self.tool(it, sink).await,
            Part::StepFinish(it) => return self.step(it, is_own, sink),
            _ => return,
        };
        if self.replies.contains(&message) {
            let text = self.texts.entry(id.clone()).or_insert(Text { is_reasoning, bytes_sent: 0 });
            let news = whole.get(text.bytes_sent..).unwrap_or_default();
            self.delta(&id, news, sink).await;
        }
    }

    pub(super) async fn delta(&mut self, part: &str, delta: &str, sink: &Sink) {
        if let Some(text) = self.texts.get_mut(part) {
            text.bytes_sent += delta.len();
            match text.is_reasoning {
                true => sink.reasoning(delta).await,
                false => sink.text(delta).await,
            }
        }
    }

    async fn tool(&mut self, part: ToolPart, sink: &Sink) {
        let (call_id, state) = (part.call_id, part.state);
        if state.status == ToolStatus::Pending || self.finished.contains(&call_id) {
            return;
        }
        if self.announced.insert(call_id.clone()) {
            let arguments = serde_json::to_string(&state.input).unwrap_or_default();
            sink.tool_call(ToolCall { call_id: call_id.clone(), name: part.tool, arguments }).await;
        }
        if matches!(state.status, ToolStatus::Completed | ToolStatus::Error) {
            self.finished.insert(call_id.clone());
            let output = state.output.or(state.error).unwrap_or_default();
            let is_error = state.status == ToolStatus::Error;
            sink.tool_result(ToolResult { call_id, output, is_error }).await;
        }
    }

    fn step(&mut self, step: StepFinish, is_own: bool, sink: &Sink) {
        let (tokens, usage) = (step.tokens, &mut self.usage);
        let add = |total: &mut u64, counts: &[u64]| {
            *total = counts.iter().fold(*total, |sum, it| sum.saturating_add(*it))
        };
        add(&mut usage.input_tokens, &[tokens.input.0, tokens.cache.read.0, tokens.cache.write.0]);
        add(&mut usage.output_tokens, &[tokens.output.0, tokens.reasoning.0]);
        add(usage.cached_tokens.get_or_insert(0), &[tokens.cache.read.0]);
        add(usage.reasoning_tokens.get_or_insert(0), &[tokens.reasoning.0]);
        sink.usage(*usage);
        if is_own {
            self.finish = Some(step.reason);
        }
    }
}
