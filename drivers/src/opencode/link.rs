//! One of our sessions, as a session of the opencode server.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use specloom_generated::opencode::Event;
use specloom_runtime::driver::{Context, Failure, McpTransport, Sink};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::DropGuard;

use super::backend::Backend;
use super::prompt::Prompt;
use crate::briefing;
use crate::exit::{self, Exit, McpRoute, Servers, left_out};
use crate::failure::cannot_start;

/// How long opencode may take to stop a turn, and to let go of its directory. Giving up early
/// would let the request meet the session's next turn instead.
const CLOSE_WAIT: Duration = Duration::from_secs(20);

/// A session that opencode has, and the events of its directory.
pub(super) struct Link {
    pub backend: Backend,
    pub id: String,
    pub events: mpsc::Receiver<Event>,
    pub servers: Servers,
    /// The earlier turns, if opencode does not know them and has yet to be told.
    pub recap: Option<String>,
    /// A prompt that is held up by a question.
    pub waiting: Option<Prompt>,
    /// Whether opencode is known to be idle, or to be waiting on that question.
    pub is_settled: bool,
    _way_in: Option<(DropGuard, Vec<McpRoute>)>,
}

/// What is kept with the session so that it can be taken up after either side restarts.
#[derive(Serialize, Deserialize)]
struct Saved {
    opencode_session: String,
}

impl Link {
    /// Takes up the earlier session if opencode still has it, or else makes a new one.
    pub(super) async fn open(
        backend: Backend,
        exit: Exit,
        servers: Servers,
        context: &Context,
        sink: &Sink,
    ) -> Result<Self, Failure> {
        let saved = (context.state.as_ref()).and_then(|it| Saved::deserialize(it).ok());
        let (id, recap) = match saved {
            Some(Saved { opencode_session: id }) if backend.has_session(&id).await? => {
                // An earlier turn may still run, if opencode was out of reach when it ended.
                backend.abort(&id).await?;
                (id, None)
            }
            _ => {
                let id = backend.create_session(format!("specloom {}", context.session)).await?;
                (id, briefing::recap(context, sink).await?)
            }
        };
        Ok(Self {
            events: backend.subscribe().await?,
            _way_in: connect(&backend, &exit, &servers, sink).await?,
            waiting: None,
            is_settled: true,
            backend,
            id,
            servers,
            recap,
        })
    }

    /// Whether the turn of `context` can run on this link.
    pub(super) fn fits(&mut self, servers: &Servers, context: &Context) -> bool {
        let fits = match &self.waiting {
            Some(prompt) => {
                (context.answer.as_ref()).is_some_and(|it| prompt.waits_on(&it.question))
            }
            None => {
                // Whatever came after the last turn's end belongs to no turn.
                while self.events.try_recv().is_ok() {}
                self.servers == *servers
            }
        };
        fits && !self.events.is_closed()
    }

    /// Has the session's later turns come back to this one of opencode's.
    pub(super) fn save(&self, context: &Context, sink: &Sink) {
        let saved = Saved { opencode_session: self.id.clone() };
        let state = serde_json::to_value(saved).unwrap_or_default();
        if context.state.as_ref() != Some(&state) {
            sink.save_state(state);
        }
    }

    /// Stops whatever runs, and frees opencode's memory. The conversation stays in its database.
    pub(super) async fn close(self) {
        let close = async {
            self.backend.abort(&self.id).await?;
            self.backend.dispose().await
        };
        let _ = timeout(CLOSE_WAIT, close).await;
    }
}

/// Connects opencode to `servers`, through a port of ours that stays open while the result is held.
async fn connect(
    backend: &Backend,
    exit: &Exit,
    servers: &Servers,
    sink: &Sink,
) -> Result<Option<(DropGuard, Vec<McpRoute>)>, Failure> {
    if servers.is_empty() {
        return Ok(None);
    }
    let (listener, address) = exit::bind_loopback().await.map_err(cannot_start)?;
    let serving = exit.serve_loopback(listener);
    let (offered, routes) = servers.offer(exit, address);
    for server in offered {
        // opencode would dial any other kind itself, past the address rules.
        let McpTransport::Http { url, .. } = &server.transport else {
            left_out(sink, &server.name, "this harness lacks its transport").await;
            continue;
        };
        if !backend.add_mcp_server(&server.name, url).await? {
            left_out(sink, &server.name, "the agent could not connect to it").await;
        }
    }
    Ok(Some((serving, routes)))
}
