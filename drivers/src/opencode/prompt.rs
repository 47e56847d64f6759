//! One prompt, from its request until opencode is idle. A question spreads it over turns.

use std::time::Duration;

use specloom_generated::opencode::{
    self as api, Activity, Event, Fault, FileInput, Input, ModelChoice, TextInput,
};
use specloom_runtime::driver::{Context, Failure, FailureKind, Outcome, Question, Shortfall, Sink};
use tokio::time::timeout;

use super::link::Link;
use super::parts::Parts;
use super::requests::Request;
use crate::failure::{empty_turn, quoting, stalled};
use crate::permission::Judge;
use crate::{briefing, images};

/// A prompt that opencode has not finished with.
#[derive(Default)]
pub(super) struct Prompt {
    /// Until opencode says that it is busy, its events are about an earlier prompt.
    has_begun: bool,
    parts: Parts,
    /// The last error, unless opencode has got past it.
    fault: Option<Fault>,
    request: Option<Request>,
}

impl Prompt {
    pub(super) async fn send(
        link: &mut Link,
        context: &Context,
        sink: &Sink,
    ) -> Result<Self, Failure> {
        let texts =
            [link.recap.take(), briefing::attachments(context), Some(context.prompt.clone())];
        let texts = texts.into_iter().flatten().filter(|it| !it.is_empty());
        let mut parts: Vec<_> = texts.map(|it| Input::Text(TextInput::new(it))).collect();
        if let Some(workspace) = &context.workspace {
            for (media_type, data) in images::images(&workspace.work, &context.files).await {
                let url = format!("data:{media_type};base64,{data}");
                parts.push(Input::File(FileInput::new(media_type, url)));
            }
        }
        let mut prompt = api::Prompt::new(parts);
        prompt.system = Some(briefing::guidance(context, |_, it| it.folder.clone()))
            .filter(|it| !it.is_empty());
        // An empty list would leave the last turn's in force, so it always names a tool that is none.
        let disabled = context.disabled_tools.iter().map(|it| it.to_lowercase());
        prompt.tools = Some(disabled.chain(["none".to_owned()]).map(|it| (it, false)).collect());
        if let Some(model) = &context.model {
            prompt.model =
                model.split_once('/').map(|(provider, id)| ModelChoice::new(provider, id));
            if prompt.model.is_none() {
                sink.notice(format!(
                    "`{model}` is not `provider/model`, so the agent runs its default."
                ))
                .await;
            }
        }
        link.backend.prompt(&link.id, &prompt).await?;
        link.save(context, sink);
        Ok(Self::default())
    }

    pub(super) fn waits_on(&self, question: &Question) -> bool {
        self.request.as_ref().is_some_and(|it| it.waits_on(question))
    }

    /// Reports what opencode does until it is idle, asks a person, or falls silent.
    pub(super) async fn follow(
        mut self,
        link: &mut Link,
        mut judge: Judge<'_>,
        stall: Duration,
        sink: &Sink,
    ) -> Result<Outcome, Failure> {
        self.parts.begin_turn();
        loop {
            if let Some(request) = &mut self.request {
                if let Some(question) = request.settle(&link.backend, &mut judge, sink).await? {
                    (link.waiting, link.is_settled) = (Some(self), true);
                    return Ok(Outcome::InputRequired(question));
                }
                self.request = None;
            }
            let event = timeout(stall, link.events.recv()).await.map_err(|_| stalled(stall))?;
            let gone =
                || Failure::new(FailureKind::Crashed, "The opencode server hung up in mid-turn.");
            match event.ok_or_else(gone)? {
                Event::SessionStatus(it) if it.properties.session_id == link.id => {
                    let status = it.properties.status;
                    match status.r#type {
                        Activity::Busy => self.has_begun = true,
                        Activity::Idle if self.has_begun => {
                            link.is_settled = true;
                            return self.conclude();
                        }
                        Activity::Retry => {
                            let lead = "A model call failed, and will be tried again";
                            sink.notice(
                                quoting(FailureKind::Provider, lead, status.message.as_deref())
                                    .message,
                            )
                            .await;
                        }
                        _ => {}
                    }
                }
                Event::SessionError(it) if it.properties.session_id.as_ref() == Some(&link.id) => {
                    self.fault = it.properties.error;
                    // A prompt that is refused outright never makes the session busy, or idle.
                    if !self.has_begun && self.fault.as_ref().is_some_and(|it| it.name != ABORTED) {
                        return self.conclude();
                    }
                    self.fault.take_if(|_| !self.has_begun);
                }
                _ if !self.has_begun => {}
                Event::MessageUpdated(it) if it.properties.session_id == link.id => {
                    self.parts.message(it.properties.info, sink);
                }
                Event::MessagePartUpdated(it) => {
                    let is_own = it.properties.session_id == link.id;
                    if is_own && matches!(it.properties.part, api::Part::StepFinish(_)) {
                        self.fault = None;
                    }
                    self.parts.update(it.properties.part, is_own, sink).await;
                }
                Event::MessagePartDelta(it) if it.properties.field == "text" => {
                    self.parts.delta(&it.properties.part_id, &it.properties.delta, sink).await;
                }
                // These may come from a subagent's session, and hold up ours all the same.
                Event::PermissionAsked(it) => {
                    self.request = Some(Request::permission(it.properties))
                }
                Event::QuestionAsked(it) => {
                    self.request =
                        Some(Request::questions(it.properties.id, it.properties.questions))
                }
                _ => {}
            }
        }
    }

    fn conclude(self) -> Result<Outcome, Failure> {
        let Some(fault) = self.fault else {
            return match self.parts.finish.as_deref() {
                Some("length") => Ok(Outcome::Incomplete(Shortfall::MaxOutputTokens)),
                Some("content-filter") => Ok(Outcome::Incomplete(Shortfall::Refusal)),
                _ if self.parts.is_empty() => Err(empty_turn()),
                _ => Ok(Outcome::Completed),
            };
        };
        let (kind, lead) = match &*fault.name {
            "MessageOutputLengthError" => {
                return Ok(Outcome::Incomplete(Shortfall::MaxOutputTokens));
            }
            "ContentFilterError" => return Ok(Outcome::Incomplete(Shortfall::Refusal)),
            "APIError" | "ProviderAuthError" | "ContextOverflowError" => {
                (FailureKind::Provider, "The model provider refused")
            }
            ABORTED => (FailureKind::Harness, "The turn was stopped on the opencode server"),
            _ => (FailureKind::Harness, "The agent reported an error"),
        };
        Err(quoting(kind, lead, fault.data.message.as_deref()))
    }
}

const ABORTED: &str = "MessageAbortedError";
