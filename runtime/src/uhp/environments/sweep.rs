//! Tidying up: builds whose node has gone, blobs with no use, and folders of deleted environments.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Shared;
use super::build::INTERRUPTED;
use crate::store::{Fence, NODES, StoreError, Write, sql};

const INTERVAL: Duration = Duration::from_mins(1);

impl Shared {
    pub(super) async fn sweep(self: Arc<Self>) {
        let mut nodes = self.store().listen(NODES);
        loop {
            if let Err(error) = self.tidy().await {
                tracing::warn!(%error, "cannot tidy up after environments; will try again");
            }
            tokio::select! {
                () = nodes.changed() => {}
                () = self.litter.notified() => {}
                () = tokio::time::sleep(INTERVAL) => {}
            }
        }
    }

    async fn tidy(&self) -> Result<(), StoreError> {
        let store = self.store();
        let unattended =
            sql("SELECT id, latest, builder FROM environments WHERE builder = $1 OR builder > 0 \
             AND builder NOT IN (SELECT fence FROM nodes)");
        let fence = store.fence();
        for row in store.all(unattended.bind(fence)).await? {
            // A claim can be committed although this node was told that it had failed.
            if row.get::<Fence>(2)? == fence && !self.builders.is_empty() {
                continue;
            }
            let (id, version) = (row.get::<String>(0)?, row.get::<i64>(1)?);
            let mut write = Write::new();
            write.push(
                sql("UPDATE environments SET builder = NULL WHERE id = $1 AND latest = $2")
                    .bind(&id)
                    .bind(version),
            );
            let fail =
                sql("UPDATE environment_builds SET status = 'failed', stage = '', error = $3, \
                 finished_at = $4 WHERE environment_id = $1 AND version = $2 \
                 AND status = 'building'");
            write.push(fail.bind(&id).bind(version).bind(INTERRUPTED).bind(Timestamp::now()));
            store.commit(write).await?;
        }
        for id in BTreeSet::from_iter(self.cache.trim()) {
            if store
                .optional(sql("SELECT id FROM environments WHERE id = $1").bind(&id))
                .await?
                .is_none()
            {
                self.cache.forget(&id);
            }
        }
        self.collect_blobs().await
    }
}
