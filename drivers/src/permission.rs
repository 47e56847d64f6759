//! What is done when an agent asks whether it may use a tool.

use schemars::JsonSchema;
use serde::Deserialize;
use specloom_runtime::driver::{Answer, Context, Question, QuestionKind, Sink};

use crate::exit::Toolbox;

/// What to do when an agent asks whether it may use a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Permissions {
    /// Grant it.
    Allow,
    /// Refuse it.
    Deny,
    /// End the turn with a question for the client, and apply the answer when the session goes on.
    Ask,
}

/// Decides a turn's permission requests.
pub(crate) struct Judge<'a> {
    policy: Permissions,
    context: &'a Context,
    toolbox: &'a Toolbox,
    /// An answer whose request died with its process. It settles the same request, once.
    standing: Option<&'a Answer>,
}

/// What to do with one request.
pub(crate) enum Ruling {
    Decided { granted: bool },
    Ask(Question),
}

impl<'a> Judge<'a> {
    pub(crate) fn new(policy: Permissions, context: &'a Context, toolbox: &'a Toolbox) -> Self {
        let standing = context.answer.as_ref();
        Self { policy, context, toolbox, standing }
    }

    /// The turn's answer, if it is to `question` and has not been used.
    pub(crate) fn take_answer(&mut self, question: &Question) -> Option<&'a str> {
        let answer = self.standing.take_if(|it| it.question == *question)?;
        Some(&answer.text)
    }

    /// Rules on a call of `tool`, which `details` describes in full.
    pub(crate) async fn rule(&mut self, tool: &str, details: &str, sink: &Sink) -> Ruling {
        let disabled = (self.context.disabled_tools.iter()).any(|it| it.eq_ignore_ascii_case(tool));
        let granted = match self.policy {
            _ if disabled => false,
            _ if self.toolbox.owns(tool) => true,
            Permissions::Allow => true,
            Permissions::Deny => false,
            Permissions::Ask => {
                let question = Question {
                    kind: QuestionKind::Confirm,
                    prompt: format!("May the agent use `{tool}`?\n{details}"),
                    options: Vec::new(),
                };
                return match self.take_answer(&question) {
                    Some(answer) => Ruling::Decided { granted: grants(answer) },
                    None => Ruling::Ask(question),
                };
            }
        };
        if !granted {
            let notice = format!("The agent asked to use `{tool}`, which this harness refuses.");
            sink.notice(notice).await;
        }
        Ruling::Decided { granted }
    }
}

/// Whether the answer to a confirmation is a yes.
pub(crate) fn grants(answer: &str) -> bool {
    answer == "yes"
}
