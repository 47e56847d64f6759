//! Tool calls. ACP describes one through a series of patches; the engine wants a call, then a result.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    self, ContentBlock, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use serde_json::{Value, json};
use specloom_runtime::driver::{Sink, ToolCall, ToolResult};

/// How much of what a command prints is kept until it ends. It may never stop printing.
const MAX_PRINTED: usize = 1 << 20;

/// The calls of one prompt.
#[derive(Default)]
pub(super) struct Calls {
    /// In the order in which they began.
    open: Vec<Call>,
    /// The names of finished calls, to which some agents still send patches.
    finished: HashMap<ToolCallId, String>,
}

struct Call {
    state: schema::ToolCall,
    /// Agents put the tool's name in the first title, and prose in later ones.
    name: String,
    /// What a command has printed, which some agents stream beside the protocol.
    printed: String,
    announced: bool,
}

impl Calls {
    /// Applies a patch. A call is reported once it runs, by when its arguments are whole.
    pub(super) async fn update(&mut self, update: ToolCallUpdate, sink: &Sink) {
        let id = update.tool_call_id;
        if self.finished.contains_key(&id) {
            return;
        }
        let known = self.open.iter().position(|it| it.state.tool_call_id == id);
        let index = known.unwrap_or_else(|| {
            self.open.push(Call {
                state: schema::ToolCall::new(id.clone(), ""),
                name: update.fields.title.clone().unwrap_or_else(|| "tool".into()),
                printed: String::new(),
                announced: false,
            });
            self.open.len() - 1
        });
        let call = &mut self.open[index];
        call.state.update(update.fields);
        if let Some(name) = &call.state.name {
            call.name.clone_from(name);
        }
        for key in ["terminal_output", "terminal_output_delta"] {
            let data = update.meta.as_ref().and_then(|it| it.get(key)?["data"].as_str());
            call.print(data.unwrap_or_default());
        }
        match call.state.status {
            ToolCallStatus::Completed | ToolCallStatus::Failed => {
                let mut call = self.open.remove(index);
                call.announce(sink).await;
                sink.tool_result(call.result()).await;
                self.finished.insert(id, call.name);
            }
            ToolCallStatus::InProgress if call.has_arguments() => call.announce(sink).await,
            _ => {}
        }
    }

    /// Whether a call has arguments but has not been said to run. Some agents never say so.
    pub(super) fn any_unannounced(&self) -> bool {
        self.open.iter().any(|it| !it.announced && it.is_ready())
    }

    pub(super) async fn announce(&mut self, sink: &Sink) {
        for call in self.open.iter_mut().filter(|it| it.is_ready()) {
            call.announce(sink).await;
        }
    }

    /// The prompt goes on in another turn, whose log must pair each result with a call.
    pub(super) fn forget_announcements(&mut self) {
        self.open.iter_mut().for_each(|it| it.announced = false);
    }

    /// A call's tool, and all that it was asked to do.
    pub(super) fn describe(&self, id: &ToolCallId) -> (String, String) {
        match self.open.iter().find(|it| it.state.tool_call_id == *id) {
            Some(call) if call.has_arguments() => (call.tool(), call.arguments()),
            Some(call) => (call.tool(), call.state.title.clone()),
            None => (self.finished.get(id).cloned().unwrap_or_default(), String::new()),
        }
    }

    pub(super) fn any_command_running(&self) -> bool {
        self.open.iter().any(|it| it.state.kind == ToolKind::Execute)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty() && self.finished.is_empty()
    }
}

impl Call {
    fn print(&mut self, text: &str) {
        let Some(room) = MAX_PRINTED.checked_sub(self.printed.len()) else {
            return;
        };
        self.printed.push_str(&text[..text.floor_char_boundary(room)]);
        if text.len() > room {
            self.printed.push_str("\n[cut short]");
        }
    }

    fn has_arguments(&self) -> bool {
        let input = self.state.raw_input.as_ref();
        input.is_some_and(|it| it.as_object().is_none_or(|it| !it.is_empty()))
    }

    fn is_ready(&self) -> bool {
        self.has_arguments() || self.state.status != ToolCallStatus::Pending
    }

    /// Some agents title a command with its text. That is the model's own, so it is no tool's name,
    /// least of all one of the server's.
    fn tool(&self) -> String {
        // One agent reports a call of an MCP tool as a command with these arguments.
        if let Some(input) = self.state.raw_input.as_ref().filter(|it| it.get("command").is_none())
            && let (Some(server), Some(tool)) = (input["server"].as_str(), input["tool"].as_str())
            && self.name == format!("mcp.{server}.{tool}")
        {
            return format!("mcp__{server}__{tool}");
        }
        let is_name = self.has_arguments()
            && self.name.chars().all(|it| it.is_alphanumeric() || it == '_')
            && !self.name.contains(crate::exit::OWN_SERVER);
        match self.state.kind == ToolKind::Execute && !is_name {
            true => "execute".to_owned(),
            false => self.name.clone(),
        }
    }

    fn arguments(&self) -> String {
        match &self.state.raw_input {
            Some(input) => input.to_string(),
            None if self.state.kind == ToolKind::Execute => {
                json!({"command": self.state.title}).to_string()
            }
            None => "{}".into(),
        }
    }

    async fn announce(&mut self, sink: &Sink) {
        if !std::mem::replace(&mut self.announced, true) {
            let call = ToolCall {
                call_id: self.state.tool_call_id.to_string(),
                name: self.tool(),
                arguments: self.arguments(),
            };
            sink.tool_call(call).await;
        }
    }

    fn result(&mut self) -> ToolResult {
        let texts = self.state.content.iter().filter_map(|content| match content {
            ToolCallContent::Content(it) if let ContentBlock::Text(it) = &it.content => {
                Some(&*it.text)
            }
            _ => None,
        });
        let said = texts.collect::<Vec<_>>().join("\n");
        let output = match self.state.raw_output.take() {
            _ if !said.is_empty() => said,
            _ if !self.printed.is_empty() => std::mem::take(&mut self.printed),
            Some(Value::String(text)) => text,
            other => other.map(|it| it.to_string()).unwrap_or_default(),
        };
        ToolResult {
            call_id: self.state.tool_call_id.to_string(),
            output,
            is_error: self.state.status == ToolCallStatus::Failed,
        }
    }
}
