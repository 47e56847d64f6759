//! The processes of one harness: how many there may be, and which goes to make room.

use std::sync::{Arc, Weak};

use specloom_runtime::driver::{Failure, Workspace};
use tempfile::TempDir;
use tokio::sync::{Mutex, MutexGuard, Notify, OwnedSemaphorePermit, Semaphore};

use super::ProcessMode;
use super::agent::Agent;
use super::launch::{Launcher, Surroundings};
use super::session::Session;
use crate::failure::cannot_start;
use crate::resident::Residents;

/// Hands out agents.
pub(super) struct Pool {
    pub launcher: Launcher,
    pub sessions: Residents<Session>,
    /// Signalled when a turn ends, and its process could be closed.
    pub gone_idle: Notify,
    slots: Arc<Semaphore>,
    /// The shared process, which lives as long as a session uses it, and its home.
    shared: Mutex<(Weak<Agent>, Option<TempDir>)>,
    one_turn: Mutex<()>,
}

impl Pool {
    pub(super) fn new(launcher: Launcher) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(launcher.config.max_processes.get().into())),
            sessions: Residents::new(),
            gone_idle: Notify::new(),
            shared: Mutex::default(),
            one_turn: Mutex::default(),
            launcher,
        }
    }

    /// Waits until a turn may run, if turns are to run one at a time.
    pub(super) async fn take_turn(&self) -> Option<MutexGuard<'_, ()>> {
        match self.launcher.config.process {
            ProcessMode::Shared => Some(self.one_turn.lock().await),
            ProcessMode::Session | ProcessMode::Parallel => None,
        }
    }

    /// An agent for a session that has none.
    pub(super) async fn agent(
        &self,
        workspace: &Workspace,
        surroundings: &Surroundings,
    ) -> Result<Arc<Agent>, Failure> {
        if self.launcher.config.process == ProcessMode::Session {
            let (home, slot) = (workspace.state.join("home"), self.slot().await?);
            let agent = self.launcher.start(&home, &workspace.work, surroundings, slot);
            return agent.await.map(Arc::new);
        }
        let (running, home) = &mut *self.shared.lock().await;
        if let Some(agent) = running.upgrade().filter(|it| it.is_alive()) {
            return Ok(agent);
        }
        let home = match home {
            Some(home) => home.path(),
            None => home.insert(crate::sandbox::private_folder().map_err(cannot_start)?).path(),
        };
        let mut agent = self.launcher.start(home, home, surroundings, self.slot().await?).await?;
        agent.is_shared = true;
        let agent = Arc::new(agent);
        *running = Arc::downgrade(&agent);
        Ok(agent)
    }

    async fn slot(&self) -> Result<OwnedSemaphorePermit, Failure> {
        let free = self.slots.clone().acquire_owned();
        let make_room = async {
            loop {
                let gone_idle = self.gone_idle.notified();
                // A session that waits on a question loses most by being closed.
                match (self.sessions).least_idle(|it| (it.waiting.is_some(), it.last_used)) {
                    // In a task, so that the seat stays held until the process is really gone.
                    Some(mut seat) => drop(
                        tokio::spawn(async move {
                            if let Some(session) = seat.take() {
                                session.close().await;
                            }
                        })
                        .await,
                    ),
                    None => gone_idle.await,
                }
            }
        };
        tokio::select! {
            biased;
            slot = free => slot.map_err(cannot_start),
            never = make_room => never,
        }
    }
}
