//! Agents that speak the Agent Client Protocol on their standard input and output.

mod agent;
mod calls;
mod config;
mod launch;
mod models;
mod pool;
mod prompt;
mod requests;
mod session;
mod wire;

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use specloom_runtime::driver::{
    Cancel, Capabilities, Context, Driver, Failure, Model, Outcome, SessionId, Sink, Workspace,
    async_trait,
};

pub use self::config::{AcpConfig, ProcessMode};
use self::launch::Launcher;
use self::pool::Pool;
use self::prompt::{Progress, Turn};
use self::session::Session;
use crate::exit::Servers;
use crate::failure::{needs_no_own_process, needs_no_sandbox, unsupported};
use crate::permission::Judge;
use crate::sandbox::Sandbox;
use crate::{ConfigError, briefing, images};

/// Runs an agent as a child process, by default one for each session and in a sandbox.
pub struct AcpDriver {
    base: String,
    pool: Pool,
}

impl AcpDriver {
    /// A driver for `config`. No process starts before the first task.
    ///
    /// # Errors
    /// If the program, a login or the provider's key is missing, or keys contradict each other.
    pub fn new(config: AcpConfig, sandbox: Sandbox) -> Result<Self, ConfigError> {
        let launcher = Launcher::new(config, sandbox)?;
        let program = launcher.program.file_name().unwrap_or_default().to_string_lossy();
        Ok(Self {
            base: (launcher.config.base.clone()).unwrap_or_else(|| program.into_owned()),
            pool: Pool::new(launcher),
        })
    }

    fn config(&self) -> &AcpConfig {
        &self.pool.launcher.config
    }

    /// The session that was `kept` from the last turn if it still fits, or else a new one.
    async fn session(
        &self,
        kept: Option<Session>,
        workspace: &Workspace,
        context: &Context,
        sink: &Sink,
    ) -> Result<Session, Failure> {
        let launcher = &self.pool.launcher;
        let surroundings = launcher.surroundings(context);
        if !self.config().sandbox {
            needs_no_sandbox(context)?;
        }
        if self.config().process != ProcessMode::Session {
            needs_no_own_process(context)?;
        }
        let servers = Servers::reachable(context, launcher.sandbox.rules(), sink).await;

        if let Some(mut session) = kept {
            let answers = |it: &requests::Interview| {
                context.answer.iter().any(|answer| answer.question == *it.question())
            };
            // A prompt that goes on keeps the process that it began in, whatever has changed.
            let goes_on = session.waiting.as_ref().is_some_and(|it| answers(&it.1));
            if !goes_on {
                session.stop_waiting().await;
            }
            let fits = session.surroundings == surroundings && session.servers == servers;
            if session.agent.is_alive() && (goes_on || fits) {
                return Ok(session);
            }
            session.close().await;
        }
        let agent = self.pool.agent(workspace, &surroundings).await?;
        let cwd = launcher.cwd(workspace);
        Session::open(agent, cwd, (surroundings, servers), context, sink).await
    }

    async fn turn(
        &self,
        session: &mut Session,
        workspace: &Workspace,
        context: &Context,
        (sink, cancel): (&Sink, &Cancel),
    ) -> Result<Outcome, Failure> {
        let (agent, toolbox) = (session.agent.clone(), session.servers.toolbox.clone());
        let _loan = toolbox.lend(context);
        let mut turn = Turn {
            judge: Judge::new(self.config().permissions(), context, &toolbox),
            stall: Duration::from_secs(self.config().stall_seconds.get().into()),
            agent: &agent,
            sink,
            cancel,
        };
        let progress = match session.waiting.take().map(|it| *it) {
            Some((prompt, interview)) => {
                let answer = turn.judge.take_answer(interview.question());
                match interview.answer(answer.unwrap_or_default()) {
                    Some(interview) => Progress::Waiting(Box::new((prompt, interview))),
                    None => prompt.follow(&mut turn).await,
                }
            }
            None => {
                models::choose(session, context.model.as_deref(), sink).await?;
                let launcher = &self.pool.launcher;
                let guidance = briefing::guidance(context, |at, it| launcher.skill_folder(at, it));
                let images = match agent.capabilities.prompt_capabilities.image {
                    true => images::images(&workspace.work, &context.files).await,
                    false => Vec::new(),
                };
                let prompt = session.prompt(&guidance, images, context, sink).await?;
                prompt.follow(&mut turn).await
            }
        };
        if let Some(usage) = agent.own_model().and_then(|it| it.meter.take()) {
            sink.usage(usage);
        }
        match progress {
            Progress::Over(result) => result,
            Progress::Waiting(waiting) => {
                let (_, interview) = &**session.waiting.insert(waiting);
                Ok(Outcome::InputRequired(interview.question().clone()))
            }
        }
    }
}

#[async_trait]
impl Driver for AcpDriver {
    fn base(&self) -> &str {
        &self.base
    }

    fn models(&self) -> Vec<Model> {
        self.config().models.iter().map(Model::new).collect()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            workspace: true,
            resident: true,
            tools: true,
            skills: true,
            mounts: self.config().sandbox,
            ..Capabilities::default()
        }
    }

    async fn run(&self, context: Context, sink: Sink, cancel: Cancel) -> Result<Outcome, Failure> {
        let workspace =
            (context.workspace.as_ref()).ok_or_else(|| unsupported("needs a workspace"))?;
        let mut seat = self.pool.sessions.seat(context.session).await;
        let Some(_turn) = cancel.run_until_cancelled(self.pool.take_turn()).await else {
            return Ok(Outcome::Cancelled);
        };
        // The session is out of its seat for the turn, so a turn that is dropped takes it along.
        let opening = self.session(seat.take(), workspace, &context, &sink);
        let Some(session) = cancel.run_until_cancelled(opening).await else {
            return Ok(Outcome::Cancelled);
        };
        let mut session = session?;
        let result = self.turn(&mut session, workspace, &context, (&sink, &cancel)).await;
        session.last_used = Instant::now();
        *seat = Some(session).filter(|it| it.agent.is_alive());
        drop(seat);
        self.pool.gone_idle.notify_one();
        result
    }

    async fn close_session(&self, session: SessionId) {
        if let Some(session) = self.pool.sessions.remove(session).await {
            session.close().await;
        }
    }

    async fn close(&self) {
        let sessions = self.pool.sessions.sessions();
        join_all(sessions.into_iter().map(|it| self.close_session(it))).await;
    }
}
