//! What the mock model does next, given the conversation in any of the three vendors' shapes.

use serde_json::{Value, json};

use crate::steps::{Step, remembered, steps};

pub(super) enum Action {
    Answer(Answer),
    /// Answers a word at a time, slowly.
    Dawdle(Answer),
    Refuse,
}

pub(super) enum Answer {
    Text {
        thought: Option<String>,
        text: String,
    },
    Call {
        tool: String,
        arguments: Value,
    },
    /// JavaScript that calls the tools, which is how Codex offers them to recent models.
    Script(String),
}

/// The user's last prompt, and what has come of it.
#[derive(Default)]
struct Conversation {
    everything: String,
    prompt: String,
    results: Vec<String>,
}

/// Each step that needs a tool takes one round; when all have a result, the model replies.
pub(super) fn decide(request: &Value) -> Action {
    let conversation = read(request);
    let tools = tools(&request["tools"]);
    let scripted = request["input"][0]["type"] == "additional_tools";
    let act = |step| {
        if scripted { script(step) } else { call(step, &tools) }
    };
    let mut results = conversation.results.iter();
    let (mut thought, mut text) = (None, format!("I heard: {}", conversation.prompt));
    let is_title = conversation.everything.contains("Generate a title")
        || request["text"]["format"].is_object()
        || request["output_config"]["format"].is_object();
    for step in steps(&conversation.prompt).into_iter().filter(|_| !is_title) {
        text = match step {
            Step::Misbehave(_) => return Action::Refuse,
            Step::Count(from, to) => {
                let text = (from..=to).map(|it| format!("{it} ")).collect();
                return Action::Dawdle(Answer::Text { thought, text });
            }
            Step::Reply(reply) => reply,
            Step::Think(about) => {
                thought = Some(about);
                continue;
            }
            Step::Remember(_) => "I will.".into(),
            Step::Recall => remembered(&conversation.everything),
            Step::RepeatInstructions => {
                let lines = conversation.everything.lines();
                lines.filter(|it| it.contains("password is")).collect()
            }
            Step::ListTools => tools.iter().map(|(name, _)| format!("{name} ")).collect(),
            step => match (act(step), results.next()) {
                (Some(call), None) => return Action::Answer(call),
                (_, Some(result)) => format!("The tool said: {result}"),
                (None, None) => "I have no tool for that.".into(),
            },
        };
    }
    let text = if is_title { "A title".into() } else { text };
    Action::Answer(Answer::Text { thought, text })
}

fn call(step: Step, tools: &[(&str, &Value)]) -> Option<Answer> {
    let find =
        |names: &[&str]| tools.iter().find(|(name, _)| names.contains(&&*name.to_lowercase()));
    let key = |schema: &Value, keys: &[&'static str]| {
        keys.iter().copied().find(|key| schema["properties"].get(key).is_some())
    };
    let (tool, arguments) = match step {
        Step::Write { name, text } => match find(&["write"]) {
            Some((tool, schema)) => (
                tool,
                json!({key(schema, &["filePath", "file_path", "path"])?: name, "content": text}),
            ),
            None => return call(by_shell(&name, &text), tools),
        },
        Step::Run(line) => {
            let (tool, schema) = find(&["bash", "exec_command"])?;
            let mut arguments = json!({key(schema, &["command", "cmd"])?: line});
            if let Some(key) = key(schema, &["description"]) {
                arguments[key] = "Run the command".into();
            }
            (tool, arguments)
        }
        Step::Call { tool, arguments, .. } => {
            (&tools.iter().find(|(name, _)| name.ends_with(&tool))?.0, arguments)
        }
        Step::AskChoice(one, other) => {
            let options = [one, other].map(|it| json!({"label": it, "description": it}));
            let question = json!({
                "question": "Which one?", "header": "Choice", "options": options, "multiSelect": false,
            });
            (&find(&["question", "askuserquestion"])?.0, json!({"questions": [question]}))
        }
        _ => return None,
    };
    Some(Answer::Call { tool: (*tool).to_owned(), arguments })
}

fn script(step: Step) -> Option<Answer> {
    let (tool, arguments) = match step {
        Step::Write { name, text } => return script(by_shell(&name, &text)),
        Step::Run(line) => ("exec_command".into(), json!({"cmd": line})),
        Step::Call { tool, arguments, .. } => (tool, arguments),
        _ => return None,
    };
    let name = format!("ALL_TOOLS.find(it => it.name.endsWith({})).name", json!(tool));
    Some(Answer::Script(format!("text(await tools[{name}]({arguments}))")))
}

fn by_shell(name: &str, text: &str) -> Step {
    Step::Run(format!("printf %s '{text}' > '{name}'"))
}

/// Each tool's name and the schema of its arguments.
fn tools(list: &Value) -> Vec<(&str, &Value)> {
    let tools = list.as_array().into_iter().flatten();
    tools
        .map(|tool| tool.get("function").unwrap_or(tool))
        .filter_map(|tool| {
            let schema = tool.get("parameters").or_else(|| tool.get("input_schema"))?;
            Some((tool["name"].as_str()?, schema))
        })
        .collect()
}

fn read(request: &Value) -> Conversation {
    let mut conversation =
        Conversation { everything: text(&request["system"]), ..Default::default() };
    let messages = request.get("messages").unwrap_or(&request["input"]);
    let mut answered = true;
    for message in messages.as_array().into_iter().flatten() {
        let said = text(&message["content"]);
        conversation.everything += &said;
        let blocks = message["content"].as_array().into_iter().flatten();
        let results = blocks.filter(|it| it["type"] == "tool_result");
        conversation.results.extend(results.map(|it| text(&it["content"])));
        match (message["role"].as_str(), message.get("output")) {
            (Some("tool"), _) => conversation.results.push(said),
            (_, Some(output)) => conversation.results.push(text(output)),
            (Some("assistant"), _) => answered = true,
            (Some("user"), _) => {
                // Agents join prompts that got no answer, and add notes that ask for nothing.
                for said in parts(&message["content"]) {
                    let said = said.rsplit("</history>").next().unwrap_or_default().trim();
                    if !steps(said).is_empty() || (answered && !is_note(said)) {
                        conversation.prompt = said.into();
                        conversation.results.clear();
                        answered = false;
                    }
                }
            }
            _ => {}
        }
    }
    conversation
}

fn is_note(said: &str) -> bool {
    let said = said.trim();
    said.is_empty() || (said.starts_with('<') && said.ends_with('>'))
}

fn text(content: &Value) -> String {
    parts(content).map(|it| format!("{it}\n")).collect()
}

fn parts(content: &Value) -> impl Iterator<Item = &str> {
    let blocks = content.as_array().into_iter().flatten();
    content.as_str().into_iter().chain(blocks.filter_map(|it| it["text"].as_str()))
}
