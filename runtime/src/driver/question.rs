//! Questions for the person, and their answers.

use serde::{Deserialize, Serialize};

/// A question on which a turn ends. The task that asks it names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// What kind of answer fits.
    pub kind: QuestionKind,
    /// The question, as the person reads it.
    pub prompt: String,
    /// What a choice or confirmation offers.
    pub options: Vec<Choice>,
}

impl Question {
    /// Whether `answer` fits the kind and the options.
    pub fn accepts(&self, answer: &str) -> bool {
        match self.kind {
            QuestionKind::FreeText | QuestionKind::Secret => true,
            QuestionKind::Confirm if self.options.is_empty() => matches!(answer, "yes" | "no"),
            QuestionKind::Choice | QuestionKind::Confirm => {
                self.options.iter().any(|option| option.id == answer)
            }
        }
    }
}

/// What kind of answer a [`Question`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    /// The id of one option.
    Choice,
    /// The id of one option; without options, `yes` or `no`.
    Confirm,
    /// Any text.
    FreeText,
    /// Any text, which is never stored.
    Secret,
}

/// One option of a [`Question`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    /// What an answer names.
    pub id: String,
    /// What the person reads.
    pub label: String,
}

/// The person's reply to the question on which the previous turn ended.
#[derive(Clone, PartialEq, Eq)]
pub struct Answer {
    /// What was asked.
    pub question: Question,
    /// An option's id, or text. For a secret it is the secret itself.
    pub text: String,
}
