//! One agent process and the connection to it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol as acp;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, ClientCapabilities, CreateElicitationRequest, ElicitationCapabilities,
    ElicitationFormCapabilities, Implementation, InitializeRequest, RequestPermissionRequest,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{JsonRpcRequest, Lines, UntypedMessage, on_receive_request};
use specloom_runtime::driver::{Failure, FailureKind};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::requests::Request;
use super::wire::{self, MAX_LINE_MIB, Switchboard};
use crate::exit::{Exit, ModelRoute};
use crate::failure::{cannot_start, quoting, stalled};
use crate::sandbox::{Ended, Started};

/// How long an agent may take over anything but a prompt.
const ANSWER_WAIT: Duration = Duration::from_secs(120);
/// How long an agent may take to exit once its input is closed.
const EXIT_GRACE: Duration = Duration::from_secs(3);

/// A running agent. Dropping it kills the process and all that the process started.
pub(super) struct Agent {
    pub connection: ConnectionTo<acp::Agent>,
    pub switchboard: Switchboard,
    pub capabilities: AgentCapabilities,
    pub way_out: WayOut,
    /// Whether other sessions may be using it.
    pub is_shared: bool,
    hang_up: CancellationToken,
    kill: CancellationToken,
    ended: watch::Receiver<Option<Ended>>,
    _kill_on_drop: DropGuard,
}

/// An agent's exit, and where the agent finds it.
pub(super) struct WayOut {
    pub exit: Exit,
    pub address: SocketAddr,
    pub model: Option<Arc<ModelRoute>>,
}

impl Agent {
    /// Shakes hands with a process that has just started. `held` is dropped once it is gone.
    pub(super) async fn connect(
        started: Started,
        way_out: WayOut,
        held: impl Send + 'static,
    ) -> Result<Self, Failure> {
        let Started { mut process, stdin, stdout } = started;
        let switchboard = Switchboard::default();
        let kill = CancellationToken::new();
        let hang_up = kill.child_token();
        let kill_on_drop = kill.clone().drop_guard();
        let (connected, connection) = oneshot::channel();
        let (report, ended) = watch::channel(None);

        let lines = Lines::new(wire::outgoing(stdin), switchboard.incoming(stdout));
        let talk = talk(lines, switchboard.clone(), connected);
        let (talk, board) = (hang_up.clone().run_until_cancelled_owned(talk), switchboard.clone());
        let (killed, gone) = (kill.clone(), hang_up.clone());
        tokio::spawn(async move {
            talk.await;
            gone.cancel();
            board.close_all();
            if !board.overflowed() {
                let _ = timeout(EXIT_GRACE, killed.run_until_cancelled(process.exited())).await;
            }
            let ended = process.end().await;
            drop(held);
            report.send_replace(Some(ended));
        });

        let mut agent = Self {
            connection: connection.await.map_err(cannot_start)?,
            capabilities: AgentCapabilities::new(),
            is_shared: false,
            _kill_on_drop: kill_on_drop,
            switchboard,
            way_out,
            hang_up,
            kill,
            ended,
        };
        match agent.initialize().await {
            Ok(capabilities) => agent.capabilities = capabilities,
            Err(failure) => {
                // No prompt has been sent, so what it wrote is safe to log.
                let Ended { code, stderr } = agent.kill().await;
                tracing::error!(code, stderr, "the agent did not start");
                return Err(Failure::new(FailureKind::Unavailable, failure.message));
            }
        }
        Ok(agent)
    }

    async fn initialize(&self) -> Result<AgentCapabilities, Failure> {
        let forms = ElicitationCapabilities::new().form(ElicitationFormCapabilities::new());
        let request = InitializeRequest::new(ProtocolVersion::V1)
            .client_info(Implementation::new("specloom", env!("CARGO_PKG_VERSION")))
            .client_capabilities(ClientCapabilities::new().elicitation(forms));
        Ok(self.call(request).await?.agent_capabilities)
    }

    /// Sends a request that is not a prompt. An agent that does not answer in time is killed.
    pub(super) async fn call<R: JsonRpcRequest>(&self, request: R) -> Result<R::Response, Failure> {
        match timeout(ANSWER_WAIT, self.connection.send_request(request).block_task()).await {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(error)) => Err(self.explain(error).await),
            Err(_) => {
                self.kill().await;
                Err(stalled(ANSWER_WAIT))
            }
        }
    }

    /// The true cause of a request's error: the agent's own word, or its death.
    pub(super) async fn explain(&self, error: acp::Error) -> Failure {
        let cut =
            acp::is_incoming_transport_closed(&error) || acp::is_connection_terminated(&error);
        if !cut && self.is_alive() {
            return quoting(
                FailureKind::Harness,
                "The agent reported an error",
                Some(&error.message),
            );
        }
        let Ended { code, stderr } = self.ended().await;
        // It may well repeat the prompt, which the log must not hold unless it is asked to.
        tracing::debug!(stderr, "the agent's last output");
        tracing::warn!(code, "the agent died");
        let message = match code {
            _ if self.switchboard.overflowed() => {
                format!("The agent sent a message of over {MAX_LINE_MIB} MiB, and was stopped.")
            }
            Some(code @ 129..=192) => format!("The agent was killed by signal {}.", code - 128),
            Some(code) => format!("The agent exited with code {code}."),
            None => "The agent was killed.".to_owned(),
        };
        Failure::new(FailureKind::Crashed, message)
    }

    /// The agent's model calls, unless they could be any session's: those that share a process
    /// share its token.
    pub(super) fn own_model(&self) -> Option<&ModelRoute> {
        self.way_out.model.as_deref().filter(|_| !self.is_shared)
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.hang_up.is_cancelled() && !self.switchboard.overflowed()
    }

    /// Closes the agent's input, which lets it save its state, and waits until it is gone.
    pub(super) async fn close(&self) {
        self.hang_up.cancel();
        self.ended().await;
    }

    pub(super) async fn kill(&self) -> Ended {
        self.kill.cancel();
        self.ended().await
    }

    async fn ended(&self) -> Ended {
        let mut ended = self.ended.clone();
        let ended = ended.wait_for(Option::is_some).await;
        ended.ok().and_then(|it| it.clone()).unwrap_or_default()
    }
}

/// Runs the connection until the agent closes its output. No handler waits for a person.
async fn talk(
    lines: impl acp::ConnectTo<acp::Client>,
    board: Switchboard,
    connected: oneshot::Sender<ConnectionTo<acp::Agent>>,
) {
    let (permissions, forms) = (board.clone(), board);
    let result = (acp::Client.v1())
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                Request::Permission(request, responder).submit(&permissions).await;
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |request: CreateElicitationRequest, responder, _| {
                Request::Form(request, responder).submit(&forms).await;
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |_: UntypedMessage, responder: Responder, _| {
                responder.respond_with_error(acp::Error::method_not_found())
            },
            on_receive_request!(),
        )
        .connect_with(lines, async |connection: ConnectionTo<acp::Agent>| {
            let _ = connected.send(connection.clone());
            connection.incoming_closed().await;
            Ok(())
        })
        .await;
    if let Err(error) = result {
        tracing::debug!(%error, "the connection to an agent broke");
    }
}
