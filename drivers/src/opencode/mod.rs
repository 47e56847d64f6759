//! A running `opencode serve`, through a client generated from `spec/opencode`.

mod backend;
mod config;
mod link;
mod parts;
mod prompt;
mod requests;

use std::time::Duration;

use futures_util::future::join_all;
use specloom_runtime::auth::Principal;
use specloom_runtime::driver::{
    Cancel, Capabilities, Context, Driver, Failure, Model, Outcome, SessionId, Sink, Workspace,
    async_trait,
};

use self::backend::Backend;
pub use self::config::OpencodeConfig;
use self::link::Link;
use self::prompt::Prompt;
use crate::exit::Servers;
use crate::failure::{needs_no_own_process, needs_no_sandbox, unsupported};
use crate::permission::Judge;
use crate::resident::Residents;
use crate::sandbox::Sandbox;
use crate::{ConfigError, Permissions};

/// Runs each session in a directory of its own on an opencode server.
pub struct OpencodeDriver {
    config: OpencodeConfig,
    client: specloom_generated::opencode::client::Client,
    sandbox: Sandbox,
    links: Residents<Link>,
}

impl OpencodeDriver {
    /// A driver for `config`. The address rules of `sandbox` apply to the turns' MCP servers.
    /// Nothing is contacted before the first task.
    ///
    /// # Errors
    /// If the URL is not HTTP, or the password is missing.
    pub fn new(config: OpencodeConfig, sandbox: Sandbox) -> Result<Self, ConfigError> {
        if config.principals.is_empty() {
            tracing::warn!("an `opencode` harness serves nobody until `principals` names someone");
        }
        Ok(Self { client: backend::client(&config)?, links: Residents::new(), config, sandbox })
    }

    /// The link that was `kept` from the last turn if it still fits, or else a new one.
    async fn link(
        &self,
        kept: Option<Link>,
        context: &Context,
        sink: &Sink,
    ) -> Result<Link, Failure> {
        needs_no_sandbox(context)?;
        needs_no_own_process(context)?;
        let servers = Servers::reachable(context, self.sandbox.rules(), sink).await;
        if let Some(mut link) = kept {
            if link.fits(&servers, context) {
                return Ok(link);
            }
            link.close().await;
        }
        let workspace =
            (context.workspace.as_ref()).ok_or_else(|| unsupported("needs a workspace"))?;
        let backend = Backend::new(self.client.clone(), &workspace.work);
        Link::open(backend, self.sandbox.exit(), servers, context, sink).await
    }

    async fn turn(
        &self,
        link: &mut Link,
        context: &Context,
        sink: &Sink,
    ) -> Result<Outcome, Failure> {
        let toolbox = link.servers.toolbox.clone();
        let _loan = toolbox.lend(context);
        let policy = self.config.permissions.unwrap_or(Permissions::Deny);
        let judge = Judge::new(policy, context, &toolbox);
        let prompt = match link.waiting.take() {
            Some(prompt) => prompt,
            None => Prompt::send(link, context, sink).await?,
        };
        let stall = Duration::from_secs(self.config.stall_seconds.get().into());
        prompt.follow(link, judge, stall, sink).await
    }
}

#[async_trait]
impl Driver for OpencodeDriver {
    fn base(&self) -> &str {
        "opencode"
    }

    fn models(&self) -> Vec<Model> {
        self.config.models.iter().map(Model::new).collect()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            workspace: true,
            resident: true,
            tools: true,
            skills: true,
            ..Capabilities::default()
        }
    }

    fn serves(&self, principal: &Principal) -> bool {
        self.config.principals.iter().any(|it| it == principal.as_str())
    }

    async fn run(&self, context: Context, sink: Sink, cancel: Cancel) -> Result<Outcome, Failure> {
        let mut seat = self.links.seat(context.session).await;
        let opening = self.link(seat.take(), &context, &sink);
        let Some(link) = cancel.run_until_cancelled(opening).await else {
            return Ok(Outcome::Cancelled);
        };
        let link = seat.insert(link?);
        link.is_settled = false;
        let turn = cancel.run_until_cancelled(self.turn(link, &context, &sink));
        let result = turn.await.unwrap_or(Ok(Outcome::Cancelled));
        // What opencode may still be doing must end with the turn, and reach no later one.
        if let Some(link) = seat.take_if(|it| !it.is_settled) {
            link.close().await;
        }
        result
    }

    async fn close_session(&self, session: SessionId) {
        if let Some(link) = self.links.remove(session).await {
            link.close().await;
        }
    }

    async fn stop_stray_turn(&self, workspace: &Workspace) {
        // The session's id may not have been saved yet; this stops all that runs in the directory.
        let _ = Backend::new(self.client.clone(), &workspace.work).dispose().await;
    }

    async fn close(&self) {
        let sessions = self.links.sessions();
        join_all(sessions.into_iter().map(|it| self.close_session(it))).await;
    }
}
