//! One prompt, from its request to its response. A question for the person spreads it over turns.

use std::time::Duration;

use agent_client_protocol as acp;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, PromptRequest, PromptResponse, SessionId, SessionUpdate,
    StopReason,
};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use specloom_runtime::driver::{Cancel, Failure, FailureKind, Outcome, Shortfall, Sink, Usage};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::agent::Agent;
use super::calls::Calls;
use super::requests::{Interview, Request};
use super::wire::Inbound;
use crate::exit::Refusal;
use crate::failure::{empty_turn, quoting, stalled};
use crate::permission::{Judge, Ruling};

/// How long an agent may take to acknowledge a cancel before it is killed.
const CANCEL_GRACE: Duration = Duration::from_secs(2);
/// After this much quiet, a call's arguments are taken to be whole.
const SETTLE: Duration = Duration::from_millis(500);
/// How much of the end of the answer is searched for a provider's error.
const TAIL: usize = 8 * 1024;

/// A prompt that the agent has not answered yet.
pub(super) struct Prompt {
    session: SessionId,
    inbox: mpsc::Receiver<Inbound>,
    response: BoxFuture<'static, Result<PromptResponse, acp::Error>>,
    calls: Calls,
    /// The end of what the agent has said since its last tool call.
    last_words: String,
    /// Whether it was refused something, after which some agents call the prompt cancelled.
    asked_permission: bool,
}

/// What a prompt runs with in one turn.
pub(super) struct Turn<'a> {
    pub agent: &'a Agent,
    pub sink: &'a Sink,
    pub cancel: &'a Cancel,
    pub judge: Judge<'a>,
    pub stall: Duration,
}

/// Where a turn left its prompt.
pub(super) enum Progress {
    Over(Result<Outcome, Failure>),
    Waiting(Box<(Prompt, Interview)>),
}

impl Prompt {
    pub(super) fn send(agent: &Agent, session: SessionId, blocks: Vec<ContentBlock>) -> Self {
        if let Some(model) = &agent.way_out.model {
            model.begin_turn();
        }
        let request =
            (agent.connection).prepare_request(PromptRequest::new(session.clone(), blocks));
        let id = serde_json::to_value(request.id()).unwrap_or_default();
        let inbox = agent.switchboard.open(session.clone(), id);
        if !agent.is_alive() {
            agent.switchboard.close_all();
        }
        Self {
            response: request.block_task().boxed(),
            calls: Calls::default(),
            last_words: String::new(),
            asked_permission: false,
            session,
            inbox,
        }
    }

    /// Reports what the agent does until it answers, asks, falls silent or is cancelled.
    pub(super) async fn follow(mut self, turn: &mut Turn<'_>) -> Progress {
        self.calls.forget_announcements();
        loop {
            let settling = self.calls.any_unannounced();
            let patience = if settling { SETTLE } else { turn.stall };
            let next = timeout(patience, self.inbox.recv());
            match turn.cancel.run_until_cancelled(next).await {
                Some(Ok(Some(Inbound::Update(update)))) => self.report(*update, turn.sink).await,
                Some(Ok(Some(Inbound::Unfamiliar))) => {}
                Some(Ok(Some(Inbound::Request(request)))) => {
                    if let Some(interview) = self.consider(*request, turn).await {
                        return Progress::Waiting(Box::new((self, interview)));
                    }
                }
                Some(Ok(None)) => return Progress::Over(self.conclude(turn).await),
                Some(Err(_)) if settling => self.calls.announce(turn.sink).await,
                Some(Err(_)) => {
                    self.abandon(turn.agent, Some(turn.sink)).await;
                    return Progress::Over(Err(stalled(turn.stall)));
                }
                None => {
                    self.abandon(turn.agent, Some(turn.sink)).await;
                    return Progress::Over(Ok(Outcome::Cancelled));
                }
            }
        }
    }

    /// Cancels the prompt. An agent that ignores this, or leaves a command running, is killed.
    pub(super) async fn abandon(mut self, agent: &Agent, sink: Option<&Sink>) {
        let _ = (agent.connection).send_notification(CancelNotification::new(self.session.clone()));
        let acknowledged = async {
            while let Some(message) = self.inbox.recv().await {
                match (message, sink) {
                    (Inbound::Update(update), Some(sink)) => self.report(*update, sink).await,
                    (Inbound::Request(request), _) => request.withdraw(),
                    _ => {}
                }
            }
            (&mut self.response).await
        };
        match (timeout(CANCEL_GRACE, acknowledged).await, sink) {
            (Err(_), _) => drop(agent.kill().await),
            (Ok(response), Some(sink)) => {
                response.iter().for_each(|it| report_usage(it, sink));
                if self.calls.any_command_running() && !agent.is_shared {
                    agent.kill().await;
                }
            }
            (Ok(_), None) => {}
        }
    }

    async fn report(&mut self, update: SessionUpdate, sink: &Sink) {
        let patch = match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                if let ContentBlock::Text(it) = chunk.content {
                    self.last_words.push_str(&it.text);
                    if self.last_words.len() > 2 * TAIL {
                        let cut = self.last_words.ceil_char_boundary(self.last_words.len() - TAIL);
                        self.last_words.drain(..cut);
                    }
                    sink.text(it.text).await;
                }
                return;
            }
            SessionUpdate::AgentThoughtChunk(chunk) => {
                if let ContentBlock::Text(it) = chunk.content {
                    sink.reasoning(it.text).await;
                }
                return;
            }
            SessionUpdate::ToolCall(call) => {
                self.last_words.clear();
                call.into()
            }
            SessionUpdate::ToolCallUpdate(patch) => patch,
            _ => return,
        };
        self.calls.update(patch, sink).await;
    }

    /// Answers `request` if that takes no person; otherwise returns what to ask.
    async fn consider(&mut self, request: Request, turn: &mut Turn<'_>) -> Option<Interview> {
        let Request::Permission(permission, _) = &request else {
            self.calls.announce(turn.sink).await;
            let interview = Interview::of_form(request);
            return match turn.judge.take_answer(interview.question()) {
                Some(answer) => interview.answer(answer),
                None => Some(interview),
            };
        };
        self.asked_permission = true;
        self.calls.update(permission.tool_call.clone(), turn.sink).await;
        self.calls.announce(turn.sink).await;
        let (tool, details) = self.calls.describe(&permission.tool_call.tool_call_id);
        match turn.judge.rule(&tool, &details, turn.sink).await {
            // The call that was just announced may have spent the turn's budget.
            _ if turn.cancel.is_cancelled() => request.withdraw(),
            Ruling::Decided { granted } => request.decide(granted),
            Ruling::Ask(question) => return Some(Interview::of_permission(request, question)),
        }
        None
    }

    async fn conclude(mut self, turn: &Turn<'_>) -> Result<Outcome, Failure> {
        let response = (&mut self.response).await;
        let refusal = turn.agent.own_model().and_then(|it| it.refusal());
        let response = match response {
            Ok(response) => response,
            Err(error) => {
                let failure = turn.agent.explain(error).await;
                let refusal = refusal.filter(|_| failure.kind == FailureKind::Harness);
                return Err(refusal.map_or(failure, provider_failure));
            }
        };
        report_usage(&response, turn.sink);
        let silent = self.last_words.trim().is_empty();
        // Some agents pass a provider's error off as their answer, and some swallow it.
        let hides =
            |it: &Refusal| silent || it.message.iter().any(|it| self.last_words.contains(it));
        match response.stop_reason {
            StopReason::MaxTokens => Ok(Outcome::Incomplete(Shortfall::MaxOutputTokens)),
            StopReason::MaxTurnRequests => Ok(Outcome::Incomplete(Shortfall::MaxSteps)),
            StopReason::Refusal => Ok(Outcome::Incomplete(Shortfall::Refusal)),
            StopReason::Cancelled if self.asked_permission => Ok(Outcome::Completed),
            StopReason::Cancelled => {
                Err(Failure::new(FailureKind::Harness, "The agent cancelled its own turn."))
            }
            _ if let Some(refusal) = refusal.filter(hides) => Err(provider_failure(refusal)),
            _ if silent && self.calls.is_empty() => Err(empty_turn()),
            _ => Ok(Outcome::Completed),
        }
    }
}

fn provider_failure(refusal: Refusal) -> Failure {
    let lead = format!("The model provider answered {}", refusal.status);
    quoting(FailureKind::Provider, &lead, refusal.message.as_deref())
}

fn report_usage(response: &PromptResponse, sink: &Sink) {
    if let Some(usage) = &response.usage {
        // Agents differ on whether the parts overlap, but the total is everything, once.
        let cached = usage.cached_read_tokens.unwrap_or(0);
        let apart = (usage.input_tokens.saturating_add(cached))
            .saturating_add(usage.cached_write_tokens.unwrap_or(0));
        let fits = apart.saturating_add(usage.output_tokens) <= usage.total_tokens;
        let input_tokens = if fits { apart } else { usage.input_tokens };
        sink.usage(Usage {
            input_tokens,
            output_tokens: (usage.total_tokens.saturating_sub(input_tokens))
                .max(usage.output_tokens),
            cached_tokens: usage.cached_read_tokens,
            reasoning_tokens: usage.thought_tokens,
        });
    }
}
