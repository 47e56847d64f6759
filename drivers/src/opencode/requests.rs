//! What opencode asks of a person in mid-turn: a permission, or a list of questions.

use specloom_generated::opencode::{self as api, PermissionRequest};
use specloom_runtime::driver::{Choice, Failure, Question, QuestionKind, Sink};

use super::backend::Backend;
use crate::permission::{Judge, Ruling};

/// A request that opencode waits on.
pub(super) struct Request {
    id: String,
    kind: Kind,
    /// What the person was last asked.
    asked: Option<Question>,
}

enum Kind {
    Permission { tool: String, details: String },
    Questions { questions: Vec<Question>, answers: Vec<Vec<String>> },
}

impl Request {
    pub(super) fn permission(request: PermissionRequest) -> Self {
        let kind =
            Kind::Permission { tool: request.permission, details: request.patterns.join("\n") };
        Self { id: request.id, kind, asked: None }
    }

    pub(super) fn questions(id: String, questions: Vec<api::Question>) -> Self {
        let translate = |it: api::Question| Question {
            kind: if it.options.is_empty() { QuestionKind::FreeText } else { QuestionKind::Choice },
            prompt: it.question,
            options: (it.options.into_iter())
                .map(|it| Choice { id: it.label.clone(), label: it.label })
                .collect(),
        };
        let kind = Kind::Questions {
            questions: questions.into_iter().map(translate).collect(),
            answers: Vec::new(),
        };
        Self { id, kind, asked: None }
    }

    pub(super) fn waits_on(&self, question: &Question) -> bool {
        self.asked.as_ref() == Some(question)
    }

    /// Replies to opencode if `judge` has all that this takes, or else returns what to ask next.
    pub(super) async fn settle(
        &mut self,
        backend: &Backend,
        judge: &mut Judge<'_>,
        sink: &Sink,
    ) -> Result<Option<Question>, Failure> {
        self.asked = match &mut self.kind {
            Kind::Permission { tool, details } => match judge.rule(tool, details, sink).await {
                Ruling::Decided { granted } => {
                    backend.permit(&self.id, granted).await.map(|()| None)?
                }
                Ruling::Ask(question) => Some(question),
            },
            Kind::Questions { questions, answers } => {
                let answer = questions.get(answers.len()).and_then(|it| judge.take_answer(it));
                answers.extend(answer.map(|it| vec![it.to_owned()]));
                match questions.get(answers.len()) {
                    Some(next) => Some(next.clone()),
                    None => backend.answer(&self.id, answers.clone()).await.map(|()| None)?,
                }
            }
        };
        Ok(self.asked.clone())
    }
}
