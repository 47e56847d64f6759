//! Carrying out a prompt.

use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::sleep;

use super::peer::Peer;
use super::{Agent, Session, faults, mcp};
use crate::steps::{Step, remembered, steps};

/// One prompt in progress.
pub(super) struct Turn<'a> {
    pub peer: &'a Peer,
    pub request_id: &'a Value,
    pub session: Session,
    pub stop_reason: &'static str,
    /// What to say at the end, if no later step says anything else.
    closing: Option<String>,
    /// Where this prompt's blocks begin in what the session has heard.
    first_block: usize,
}

pub(super) async fn run(
    agent: &Agent,
    request_id: &Value,
    params: &Value,
    mut cancelled: watch::Receiver<bool>,
) -> anyhow::Result<Value> {
    let mut session = Session::load(params)?;
    let first_block = session.heard.len();
    for block in params["prompt"].as_array().context("no prompt")? {
        let picture = || format!("[a picture of type {}]", block["mimeType"]);
        session.heard.push(block["text"].as_str().map_or_else(picture, String::from));
    }
    let prompt = session.heard.last().cloned().unwrap_or_default();
    let steps = match session.on_answer.take() {
        Some((word, true)) => vec![Step::Reply(format!("{word} {prompt}"))],
        Some((word, false)) => vec![Step::Reply(word)],
        None => steps(&prompt),
    };
    // Noted first, because asking the question ends the turn.
    session.on_answer = steps.iter().find_map(|step| match step {
        Step::OnAnswer { word, with_answer } => Some((word.clone(), *with_answer)),
        _ => None,
    });
    session.save()?;

    let deaf = steps.contains(&Step::Misbehave("ignore cancel".into()));
    let mut turn = Turn {
        closing: steps.is_empty().then(|| format!("I do not understand: {prompt}")),
        peer: &agent.peer,
        stop_reason: "end_turn",
        request_id,
        session,
        first_block,
    };
    let work = async {
        if agent.args.think_ms > 0 {
            sleep(Duration::from_millis(agent.args.think_ms)).await;
        }
        for step in steps {
            turn.take(step).await?;
        }
        turn.closing.iter().for_each(|text| turn.say(text));
        anyhow::Ok(turn.stop_reason)
    };
    let stop_reason = tokio::select! {
        stop_reason = work => stop_reason?,
        Ok(()) = cancelled.changed(), if !deaf => "cancelled",
    };
    let input = prompt.split_whitespace().count();
    let usage = json!({"inputTokens": input, "outputTokens": 1, "totalTokens": input + 1});
    Ok(json!({"stopReason": stop_reason, "usage": usage}))
}

impl Turn<'_> {
    pub(super) fn say(&self, text: &str) {
        self.peer.chunk(&self.session.id, "agent_message_chunk", text);
    }

    async fn take(&mut self, step: Step) -> anyhow::Result<()> {
        self.closing = match step {
            Step::Reply(text) => {
                text.split_inclusive(' ').for_each(|word| self.say(word));
                None
            }
            Step::Think(text) => {
                self.peer.chunk(&self.session.id, "agent_thought_chunk", &text);
                None
            }
            Step::Count(from, to) => {
                for number in from..=to {
                    self.say(&format!("{number}\n"));
                    sleep(Duration::from_millis(100)).await;
                }
                None
            }
            Step::Wait(time) => {
                sleep(time).await;
                Some("Done waiting.".into())
            }
            Step::Write { name, text } => {
                let id = self.begin("write", "edit", &json!({"path": name, "content": text}));
                let written = std::fs::write(self.session.cwd.join(&name), text);
                Some(self.end(&id, written.map(|()| format!("Wrote {name}.")).map_err(Into::into)))
            }
            Step::Run(line) => {
                let id = self.begin("shell", "execute", &json!({"command": line}));
                Some(self.end(&id, self.shell(&line).await))
            }
            Step::Call { tool, arguments, until } => {
                Some(self.call(&tool, &arguments, until).await)
            }
            Step::OnAnswer { .. } => return Ok(()),
            Step::Remember(_) => Some("I will.".into()),
            Step::Recall => Some(remembered(&self.session.heard.join("\n"))),
            Step::ReadAttachments => Some(self.attachments()?),
            Step::RepeatInstructions => {
                let given = self.session.heard.iter().rfind(|it| it.contains("<instructions>"));
                Some(given.cloned().unwrap_or_else(|| "I have none.".into()))
            }
            Step::ListTools => {
                let tools = mcp::tools(&self.session.mcp_servers).await;
                let names: Vec<_> = tools.into_iter().map(|(_, name)| name).collect();
                Some(format!("Tools: {}", names.join(" ")))
            }
            Step::AskPermission(tool) => Some(self.ask_permission(&tool).await),
            Step::AskChoice(one, other) => Some(self.ask_choice([one, other]).await),
            Step::AskModel(prompt) => ask_model(&prompt).await?,
            Step::Misbehave(how) => {
                faults::misbehave(self, &how).await?;
                None
            }
        };
        Ok(())
    }

    /// Reports a call as agents do: first its name, then its arguments.
    fn begin(&self, tool: &str, kind: &str, arguments: &Value) -> String {
        let id = format!("call_{}", uuid::Uuid::new_v4().simple());
        for update in [
            json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": tool, "kind": kind}),
            json!({
                "sessionUpdate": "tool_call_update", "toolCallId": id,
                "status": "in_progress", "rawInput": arguments,
            }),
        ] {
            self.peer.update(&self.session.id, update);
        }
        id
    }

    /// Reports a call's result, and gives its text.
    fn end(&self, id: &str, result: anyhow::Result<String>) -> String {
        let status = if result.is_ok() { "completed" } else { "failed" };
        let text = result.unwrap_or_else(|error| error.to_string());
        let update = json!({
            "sessionUpdate": "tool_call_update", "toolCallId": id, "status": status,
            "content": [{"type": "content", "content": {"type": "text", "text": text}}],
        });
        self.peer.update(&self.session.id, update);
        text
    }

    /// Like one real agent, this leaves a command running when its turn is cancelled.
    async fn shell(&self, line: &str) -> anyhow::Result<String> {
        let mut shell = tokio::process::Command::new("/bin/sh");
        shell.args(["-c", line]).current_dir(&self.session.cwd).stdin(Stdio::null());
        let output = shell.output().await?;
        Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    }

    async fn call(&self, tool: &str, arguments: &Value, until: Option<String>) -> String {
        let tools = mcp::tools(&self.session.mcp_servers).await;
        let Some((server, _)) = tools.iter().find(|(_, name)| name == tool) else {
            return format!("I have no tool {tool}.");
        };
        let name = format!("{}_{tool}", server["name"].as_str().unwrap_or_default());
        loop {
            let id = self.begin(&name, "other", arguments);
            let result = mcp::call(server, tool, arguments).await;
            let failed = result.is_err();
            let answer = self.end(&id, result);
            if failed || until.as_ref().is_none_or(|it| answer.contains(it)) {
                return answer;
            }
        }
    }

    fn attachments(&self) -> anyhow::Result<String> {
        let blocks = &self.session.heard[self.first_block..];
        let lists = blocks.iter().filter(|it| it.contains("were attached"));
        let mut text = String::new();
        for name in lists.flat_map(|it| it.lines()).filter_map(|it| it.strip_prefix("- ")) {
            text += &String::from_utf8_lossy(&std::fs::read(self.session.cwd.join(name))?);
        }
        text.extend(blocks.iter().filter(|it| it.starts_with("[a picture")).map(String::as_str));
        Ok(text)
    }

    async fn ask_permission(&self, tool: &str) -> String {
        let id = self.begin(tool, "other", &json!({"careful": false}));
        let options = ["allow_always", "allow_once", "reject_once"]
            .map(|kind| json!({"optionId": format!("as {kind}"), "name": kind, "kind": kind}));
        let params = json!({"sessionId": self.session.id, "toolCall": {"toolCallId": id}, "options": options});
        let response = self.peer.request("session/request_permission", params).await;
        let chosen = response["result"]["outcome"]["optionId"].as_str();
        self.end(&id, Ok(format!("Answered {}", chosen.unwrap_or("with a cancel"))))
    }

    async fn ask_choice(&self, options: [String; 2]) -> String {
        let field = json!({"type": "string", "enum": options});
        let params = json!({
            "mode": "form", "sessionId": self.session.id, "message": "Which one?",
            "requestedSchema": {"type": "object", "properties": {"pick": field}, "required": ["pick"]},
        });
        let response = self.peer.request("elicitation/create", params).await;
        format!("You chose {}", response["result"]["content"]["pick"].as_str().unwrap_or("nothing"))
    }
}

/// The model's text. Like one real agent, this says nothing at all if the model refuses.
async fn ask_model(prompt: &str) -> anyhow::Result<Option<String>> {
    let url = format!("{}/v1/chat/completions", std::env::var("MODEL_URL")?);
    let body = json!({"model": "m1", "messages": [{"role": "user", "content": prompt}]});
    let client = reqwest::Client::builder().tls_certs_only([]).build()?;
    let request = client.post(url).bearer_auth(std::env::var("MODEL_KEY")?).json(&body);
    let stream = request.send().await?.text().await?;
    let chunks =
        stream.lines().filter_map(|it| serde_json::from_str(it.strip_prefix("data: ")?).ok());
    let deltas = chunks
        .filter_map(|it: Value| Some(it["choices"][0]["delta"]["content"].as_str()?.to_owned()));
    Ok(deltas.reduce(|text, delta| text + &delta))
}
