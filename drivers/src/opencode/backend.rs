//! Calls to opencode about one directory, and what their errors mean for a turn.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use futures_util::StreamExt;
use specloom_generated::opencode::client::Client;
use specloom_generated::opencode::operations::*;
use specloom_generated::opencode::{
    Answers, Event, McpRemote, McpServer, NewSession, PermissionReply, Prompt, Verdict,
};
use specloom_generated::support::http::Error;
use specloom_runtime::driver::{Failure, FailureKind};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::OpencodeConfig;
use crate::config::{ConfigError, secret_value};
use crate::failure::stalled;

/// How long opencode may take over a call. The first about a directory loads its config.
const ANSWER_WAIT: Duration = Duration::from_secs(120);
const INBOX: usize = 256;

/// The opencode server, as one directory sees it.
pub(super) struct Backend {
    client: Client,
    directory: String,
}

pub(super) fn client(config: &OpencodeConfig) -> Result<Client, ConfigError> {
    let problem = |error: &dyn std::fmt::Display| ConfigError::new("base_url", error.to_string());
    if !matches!(config.base_url.scheme(), "http" | "https") {
        return Err(problem(&"`base_url` must begin with http:// or https://"));
    }
    let http = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    let http = http.build().map_err(|it| problem(&it))?;
    let client = Client::new(http, config.base_url.as_str()).map_err(|it| problem(&it))?;
    Ok(match secret_value("password", &config.password, &config.password_env)? {
        Some(password) => client.with_basic("opencode", password),
        None => client,
    })
}

impl Backend {
    pub(super) fn new(client: Client, directory: &Path) -> Self {
        let directory = directory.to_string_lossy().into_owned();
        Self { client, directory }
    }

    /// The directory's events from now on, less the kinds that we do not know. The channel closes
    /// when opencode hangs up.
    pub(super) async fn subscribe(&self) -> Result<mpsc::Receiver<Event>, Failure> {
        let mut events =
            call(self.client.subscribe(&SubscribeParams::new(&self.directory))).await?;
        // Only its greeting shows that nothing later will be missed.
        timeout(ANSWER_WAIT, events.next()).await.map_err(|_| stalled(ANSWER_WAIT))?;
        let (sender, receiver) = mpsc::channel(INBOX);
        tokio::spawn(async move {
            let pass_on = async {
                while let Some(event) = events.next().await {
                    match event.map(|it| it.data) {
                        Ok(Event::Unknown(_)) => {}
                        Ok(event) => drop(sender.send(event).await),
                        Err(error) => {
                            return tracing::warn!(%error, "cannot read opencode's events");
                        }
                    }
                }
            };
            tokio::select! {
                () = pass_on => {}
                () = sender.closed() => {}
            }
        });
        Ok(receiver)
    }

    pub(super) async fn create_session(&self, title: String) -> Result<String, Failure> {
        let params = CreateSessionParams::new(&self.directory);
        Ok(call(self.client.create_session(&params, &NewSession::new(title))).await?.id)
    }

    pub(super) async fn has_session(&self, id: &str) -> Result<bool, Failure> {
        let lookup = self.client.get_session(id, &GetSessionParams::new(&self.directory));
        call(async {
            match lookup.await {
                Err(error) if error.status().is_some_and(|it| it == 404) => Ok(false),
                other => other.map(|_| true),
            }
        })
        .await
    }

    /// Whether opencode could connect to it.
    pub(super) async fn add_mcp_server(&self, name: &str, url: &str) -> Result<bool, Failure> {
        let server = McpServer::new(name, McpRemote::new(url, false));
        let params = AddMcpServerParams::new(&self.directory);
        let states = call(self.client.add_mcp_server(&params, &server)).await?;
        Ok(states.get(name).is_some_and(|it| it.status == "connected"))
    }

    pub(super) async fn prompt(&self, session: &str, prompt: &Prompt) -> Result<(), Failure> {
        call(self.client.prompt(session, &PromptParams::new(&self.directory), prompt)).await
    }

    pub(super) async fn permit(&self, request: &str, granted: bool) -> Result<(), Failure> {
        let reply = PermissionReply::new(if granted { Verdict::Once } else { Verdict::Reject });
        let params = ReplyToPermissionParams::new(&self.directory);
        let reply = self.client.reply_to_permission(request, &params, &reply);
        call(async {
            match reply.await {
                // Refusing one request settles all that were waiting with it.
                Err(error) if error.status().is_some_and(|it| it == 404) => Ok(()),
                other => other.map(drop),
            }
        })
        .await
    }

    pub(super) async fn answer(
        &self,
        request: &str,
        answers: Vec<Vec<String>>,
    ) -> Result<(), Failure> {
        let params = ReplyToQuestionsParams::new(&self.directory);
        call(self.client.reply_to_questions(request, &params, &Answers::new(answers)))
            .await
            .map(drop)
    }

    pub(super) async fn abort(&self, session: &str) -> Result<(), Failure> {
        call(self.client.abort(session, &AbortParams::new(&self.directory))).await.map(drop)
    }

    /// Stops all that runs in the directory, and returns once opencode has let go of it.
    pub(super) async fn dispose(&self) -> Result<(), Failure> {
        let mut events = self.subscribe().await?;
        call(self.client.dispose(&DisposeParams::new(&self.directory))).await?;
        // opencode answers first and acts afterwards. Its last step ends the directory's streams.
        while events.recv().await.is_some() {}
        Ok(())
    }
}

async fn call<T>(
    call: impl IntoFuture<Output = Result<T, Error<Infallible>>>,
) -> Result<T, Failure> {
    let answer = timeout(ANSWER_WAIT, call).await.map_err(|_| stalled(ANSWER_WAIT))?;
    answer.map_err(|error| {
        tracing::warn!(%error, "a call to opencode failed");
        let (kind, message) = match (&error, error.status()) {
            (Error::Decode { .. }, _) => {
                (FailureKind::Harness, "The opencode server's answer cannot be read.".into())
            }
            (_, Some(status)) if status == 401 => {
                (FailureKind::Unavailable, "The opencode server wants another `password`.".into())
            }
            (_, Some(status)) => {
                (FailureKind::Harness, format!("The opencode server answered {status}."))
            }
            (_, None) => {
                (FailureKind::Unavailable, "The opencode server cannot be reached.".into())
            }
        };
        Failure { kind, message }
    })
}
