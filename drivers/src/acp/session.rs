//! One of our sessions, as a session of a running agent.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use agent_client_protocol::v1::schema::{
    self, CloseSessionRequest, ContentBlock, EnvVariable, HttpHeader, ImageContent,
    LoadSessionRequest, McpServerHttp, McpServerSse, McpServerStdio, NewSessionRequest,
    ResumeSessionRequest, SessionConfigOption, SessionId,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use specloom_runtime::driver::{Context, Failure, FailureKind, McpServer, McpTransport, Sink};

use super::agent::Agent;
use super::launch::Surroundings;
use super::prompt::Prompt;
use super::requests::Interview;
use crate::briefing;
use crate::exit::{McpRoute, OWN_SERVER, Servers, left_out};

/// A session that an agent has open.
pub(super) struct Session {
    pub agent: Arc<Agent>,
    pub surroundings: Surroundings,
    pub servers: Servers,
    pub options: Vec<SessionConfigOption>,
    /// A prompt that is held up by a question.
    pub waiting: Option<Box<(Prompt, Interview)>>,
    pub last_used: Instant,
    pub id: SessionId,
    /// The digest of the guidance that the agent has, or none if it has not been prompted yet.
    briefed: Option<String>,
    _routes: Vec<McpRoute>,
}

/// What is kept with the session so that another process can take it up.
#[derive(Serialize, Deserialize)]
struct Saved {
    acp_session: SessionId,
    guidance: String,
}

impl Session {
    /// Takes up the agent's earlier session if there is one and it can, or else makes a new one.
    pub(super) async fn open(
        agent: Arc<Agent>,
        cwd: &Path,
        (surroundings, servers): (Surroundings, Servers),
        context: &Context,
        sink: &Sink,
    ) -> Result<Self, Failure> {
        let (offered, routes) = servers.offer(&agent.way_out.exit, agent.way_out.address);
        let mut mcp = Vec::new();
        for server in offered {
            match translate(&server, &agent) {
                Some(it) => mcp.push(it),
                None if server.name == OWN_SERVER => {}
                None => left_out(sink, &server.name, "the agent lacks its transport").await,
            }
        }
        let saved = (context.state.as_ref()).and_then(|it| Saved::deserialize(it).ok());
        let resumed = match &saved {
            Some(saved) => resume(&agent, saved.acp_session.clone(), cwd, mcp.clone()).await?,
            None => None,
        };
        let (id, briefed, options) = match saved.zip(resumed) {
            Some((saved, options)) => (saved.acp_session, Some(saved.guidance), options),
            None => {
                let new = agent.call(NewSessionRequest::new(cwd).mcp_servers(mcp)).await?;
                (new.session_id, None, new.config_options.unwrap_or_default())
            }
        };
        Ok(Self {
            agent,
            surroundings,
            servers,
            options,
            waiting: None,
            last_used: Instant::now(),
            id,
            briefed,
            _routes: routes,
        })
    }

    /// Sends the turn's prompt, after whatever the agent does not know yet.
    ///
    /// ACP has no system prompt that agents agree on, so guidance is sent when it changes.
    pub(super) async fn prompt(
        &mut self,
        guidance: &str,
        images: Vec<(&str, String)>,
        context: &Context,
        sink: &Sink,
    ) -> Result<Prompt, Failure> {
        let digest =
            |text: &str| Sha256::digest(text).iter().map(|it| format!("{it:02x}")).collect();
        let (current, none): (String, String) = (digest(guidance), digest(""));
        let mut preface = Vec::new();
        if *self.briefed.as_ref().unwrap_or(&none) != current {
            let lead = "Standing instructions, which replace any earlier ones:";
            let body = if guidance.is_empty() { "None." } else { guidance };
            preface.push(format!("{lead}\n<instructions>\n{body}\n</instructions>"));
        }
        if self.briefed.is_none() {
            preface.extend(briefing::recap(context, sink).await?);
        }
        preface.extend(briefing::attachments(context));

        if self.briefed.as_ref() != Some(&current) {
            let saved = Saved {
                acp_session: self.id.clone(),
                guidance: self.briefed.insert(current).clone(),
            };
            sink.save_state(serde_json::to_value(saved).unwrap_or_default());
        }
        // Some agents join the blocks with nothing between them.
        let preface = preface.into_iter().map(|it| ContentBlock::from(it + "\n\n"));
        let prompt = Some(&context.prompt).filter(|it| !it.is_empty()).map(ContentBlock::from);
        let images = images
            .into_iter()
            .map(|(media_type, data)| ContentBlock::Image(ImageContent::new(data, media_type)));
        let blocks = preface.chain(images).chain(prompt).collect();
        Ok(Prompt::send(&self.agent, self.id.clone(), blocks))
    }

    /// Drops the question that the agent is waiting on, if there is one.
    pub(super) async fn stop_waiting(&mut self) {
        if let Some(waiting) = self.waiting.take() {
            let (prompt, interview) = *waiting;
            interview.withdraw();
            prompt.abandon(&self.agent, None).await;
        }
    }

    /// Closes the session, and the process if no other session uses it.
    pub(super) async fn close(mut self) {
        self.stop_waiting().await;
        match Arc::try_unwrap(self.agent) {
            Ok(agent) => agent.close().await,
            Err(agent) if agent.capabilities.session_capabilities.close.is_some() => {
                let _ = agent.call(CloseSessionRequest::new(self.id)).await;
            }
            Err(_) => {}
        }
    }
}

/// The session's options, or none if the agent cannot take the session up.
async fn resume(
    agent: &Agent,
    id: SessionId,
    cwd: &Path,
    mcp: Vec<schema::McpServer>,
) -> Result<Option<Vec<SessionConfigOption>>, Failure> {
    let options = if agent.capabilities.session_capabilities.resume.is_some() {
        let request = ResumeSessionRequest::new(id, cwd).mcp_servers(mcp);
        agent.call(request).await.map(|it| it.config_options)
    } else if agent.capabilities.load_session {
        // The updates that replay the conversation find no turn, and are dropped.
        let request = LoadSessionRequest::new(id, cwd).mcp_servers(mcp);
        agent.call(request).await.map(|it| it.config_options)
    } else {
        return Ok(None);
    };
    match options {
        Err(failure) if failure.kind == FailureKind::Harness => Ok(None),
        other => other.map(|it| Some(it.unwrap_or_default())),
    }
}

fn translate(server: &McpServer, agent: &Agent) -> Option<schema::McpServer> {
    let (name, speaks) = (&server.name, &agent.capabilities.mcp_capabilities);
    let header = |(name, value)| HttpHeader::new(name, value);
    match &server.transport {
        McpTransport::Http { url, .. } => {
            (speaks.http).then(|| schema::McpServer::Http(McpServerHttp::new(name, url)))
        }
        McpTransport::Sse { url, headers } => speaks.sse.then(|| {
            let headers = headers.iter().map(header).collect();
            schema::McpServer::Sse(McpServerSse::new(name, url).headers(headers))
        }),
        McpTransport::Stdio { command, args, env, cwd } => {
            // ACP wants an absolute program and has no working directory; `env` gives both.
            let folder = cwd.iter().map(|it| format!("--chdir={}", it.display()));
            let program = ["--".to_owned(), command.clone()];
            let args = folder.chain(program).chain(args.iter().cloned()).collect();
            let env = env.iter().map(|(name, it)| EnvVariable::new(name, it)).collect();
            let server = McpServerStdio::new(name, "/usr/bin/env").args(args).env(env);
            Some(schema::McpServer::Stdio(server))
        }
    }
}
