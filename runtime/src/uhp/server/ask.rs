//! `ask_user`, the tool through which any agent can end its turn on a question (Tasks §3.2).

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::driver::{Choice, Context, Failure, Question, QuestionKind, Sink, Tool, async_trait};
use crate::engine::{Harness, Hook, Task};

pub(super) const NAME: &str = "ask_user";

/// Gives the tool to every turn whose harness has not disabled it.
pub(super) struct OfferAskUser;

#[async_trait]
impl Hook for OfferAskUser {
    async fn prepare(
        &self,
        _: &Task,
        harness: &Harness,
        context: &mut Context,
        sink: &Sink,
    ) -> Result<(), Failure> {
        if harness.driver.capabilities().tools
            && !context.disabled_tools.iter().any(|name| name == NAME)
        {
            context.tools.push(Arc::new(AskUser(sink.clone())));
        }
        Ok(())
    }
}

struct AskUser(Sink);

#[derive(Deserialize)]
struct Arguments {
    kind: QuestionKind,
    prompt: String,
    options: Option<Vec<Choice>>,
}

#[async_trait]
impl Tool for AskUser {
    fn name(&self) -> &str {
        NAME
    }

    fn description(&self) -> &str {
        "Ask the person one question that you cannot go on without. This ends your turn; the \
         answer arrives as the next message. Use kind `secret` for passwords and keys: you then \
         get the name of an environment variable that holds the value."
    }

    fn input_schema(&self) -> Map<String, Value> {
        let option = json!({
            "type": "object",
            "properties": {"id": {"type": "string"}, "label": {"type": "string"}},
            "required": ["id", "label"],
        });
        let properties = json!({
            "kind": {"type": "string", "enum": ["choice", "confirm", "free_text", "secret"]},
            "prompt": {"type": "string", "description": "The question, as the person will read it."},
            "options": {
                "type": "array",
                "items": option,
                "description": "Required for `choice`. A `confirm` without options takes yes or no.",
            },
        });
        Map::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), properties),
            ("required".into(), json!(["kind", "prompt"])),
        ])
    }

    async fn call(&self, arguments: Map<String, Value>) -> Result<String, String> {
        let Arguments { kind, prompt, options } =
            serde_json::from_value(arguments.into()).map_err(|error| error.to_string())?;
        let options = match kind {
            QuestionKind::Choice | QuestionKind::Confirm => options.unwrap_or_default(),
            QuestionKind::FreeText | QuestionKind::Secret => Vec::new(),
        };
        let mut ids = HashSet::new();
        if prompt.trim().is_empty() {
            return Err("`prompt` is empty.".into());
        } else if kind == QuestionKind::Choice && options.is_empty() {
            return Err("A choice needs `options`.".into());
        } else if !options.iter().all(|option| ids.insert(&option.id)) {
            return Err("Each option needs an `id` of its own.".into());
        }
        self.0.ask(Question { kind, prompt, options });
        Ok("The question was sent. Stop here; the answer comes in the next message.".into())
    }
}
