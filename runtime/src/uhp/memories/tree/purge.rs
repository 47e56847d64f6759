//! Removes what deleted memories held. Nothing can read it by then, so there is no hurry.

use crate::store::{Blobs, Store, StoreError, sql};
use crate::uhp::memories::record::files;

/// Finishes every deletion that has been promised. What fails is tried again at the next deletion
/// or start.
pub fn purge_in_background(store: Store, blobs: Blobs) {
    tokio::spawn(async move {
        match purge(&store, &blobs).await {
            Ok(()) | Err(StoreError::Closed) => {}
            Err(error) => tracing::warn!(%error, "cannot remove the records of a deleted memory"),
        }
    });
}

async fn purge(store: &Store, blobs: &Blobs) -> Result<(), StoreError> {
    // Small batches, since every other write waits for one.
    const BATCH: &str = "DELETE FROM memory_versions WHERE stamp IN \
        (SELECT stamp FROM memory_versions WHERE memory_id = $1 ORDER BY stamp LIMIT 64) RETURNING stamp";
    while let Some(row) = store.optional(sql("SELECT memory_id FROM memory_purges LIMIT 1")).await?
    {
        let memory: String = row.get(0)?;
        blobs.delete_prefix(&files::of_memory(&memory)).await?;
        while !store.execute(sql(BATCH).bind(&memory)).await?.is_empty() {}
        store.execute(sql("DELETE FROM memory_purges WHERE memory_id = $1").bind(memory)).await?;
    }
    Ok(())
}
