//! What a node does by the clock. None of it depends on how many tasks or readers there are.

use std::time::Duration;

use tokio::time::sleep;

use super::{Engine, deletion, harness::Closing};

const TIDY: Duration = Duration::from_secs(1);
const PURGE: Duration = Duration::from_secs(5);
const PRUNE: Duration = Duration::from_hours(1);

impl Engine {
    pub(super) async fn keep_up(self) {
        tokio::join!(
            self.tidy(),
            self.keep_purging(),
            self.keep_pruning(),
            self.drop_purged_folders()
        );
    }

    async fn tidy(&self) {
        let idle = self.limits().session_idle;
        loop {
            sleep(TIDY.min(idle.max(TIDY / 100))).await;
            let running = self.0.running.lock().len();
            metrics::gauge!("specloom_running_tasks").set(running as f64);
            self.release_sessions(|resident| resident.idle_for() >= idle).await;
            self.close_drivers(Closing::Unused).await;
        }
    }

    async fn keep_purging(&self) {
        loop {
            // The store logs its own outages.
            self.purge_due().await.ok();
            sleep(PURGE).await;
        }
    }

    async fn keep_pruning(&self) {
        let Some(age) = self.0.options.retention else {
            return;
        };
        loop {
            match self.prune(age).await {
                Ok(0) => {}
                Ok(sessions) => tracing::info!(sessions, "deleted what is past retention"),
                Err(error) => tracing::warn!(%error, "cannot delete what is past retention"),
            }
            sleep(PRUNE.min(age.max(TIDY))).await;
        }
    }

    /// Removes this node's copies of sessions that any node has purged.
    async fn drop_purged_folders(&self) {
        let mut hints = self.store().listen_with_room(deletion::PURGED, 1024);
        loop {
            while self.forget_missing_sessions().await.is_err() {
                sleep(PURGE).await;
            }
            while let Some(Ok(session)) = hints.next().await.map(|id| id.parse()) {
                self.forget_session(session).await.ok();
            }
        }
    }
}
