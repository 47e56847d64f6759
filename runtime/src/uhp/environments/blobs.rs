//! The blobs of environments. Each has a row from before it is written until after it is deleted.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use jiff::Timestamp;
use tokio_util::io::ReaderStream;

use super::Shared;
use crate::store::{Statement, StoreError, sql};

/// How long a blob may wait to be put to use before it counts as abandoned.
const GRACE: Duration = Duration::from_hours(24);

impl Shared {
    /// Stores a blob for the environment `id`, and gives its name and size. It lasts only if
    /// [`adopt`] is committed.
    pub(super) async fn put_blob<E: Into<Box<dyn Error + Send + Sync>> + Send>(
        &self,
        id: &str,
        body: impl Stream<Item = Result<Bytes, E>> + Send,
        limit: u64,
    ) -> Result<(String, u64), StoreError> {
        let name = format!("environments/{}", uuid::Uuid::now_v7().simple());
        let note = sql(
            "INSERT INTO environment_blobs (name, environment_id, doubted_at) VALUES ($1, $2, $3)",
        );
        self.store().execute(note.bind(&name).bind(id).bind(Timestamp::now() + GRACE)).await?;
        let size = self.engine.blobs().put(&name, body, limit).await?;
        Ok((name, size))
    }

    /// As [`Self::put_blob`], for a file of this node.
    pub(super) async fn put_file(&self, id: &str, file: &Path) -> Result<String, StoreError> {
        let bytes = ReaderStream::with_capacity(tokio::fs::File::open(file).await?, 1 << 20);
        Ok(self.put_blob(id, bytes, u64::MAX).await?.0)
    }

    /// Deletes a blob that nothing uses.
    pub(super) async fn delete_blob(&self, name: &str) -> Result<(), StoreError> {
        self.engine.blobs().delete(name).await?;
        self.store()
            .execute(sql("DELETE FROM environment_blobs WHERE name = $1").bind(name))
            .await
            .map(drop)
    }

    /// Settles each doubted blob. Those of a running build wait, since it may be copying from them.
    pub(super) async fn collect_blobs(&self) -> Result<(), StoreError> {
        const USED: &str = "EXISTS (SELECT 1 FROM environment_files WHERE pack = name)";
        let doubted = sql(format!(
            "SELECT name, CAST(CASE WHEN {USED} THEN 1 ELSE 0 END AS BIGINT) \
             FROM environment_blobs b WHERE doubted_at <= $1 \
             AND NOT EXISTS (SELECT 1 FROM environments WHERE id = b.environment_id \
             AND builder IS NOT NULL)"
        ));
        for row in self.store().all(doubted.bind(Timestamp::now())).await? {
            let name = row.get::<String>(0)?;
            if row.get::<bool>(1)? {
                let clear = sql(format!(
                    "UPDATE environment_blobs SET doubted_at = NULL WHERE name = $1 AND {USED}"
                ));
                self.store().execute(clear.bind(name)).await?;
            } else {
                self.delete_blob(&name).await?;
            }
        }
        Ok(())
    }
}

/// Keeps a new blob. It is a conflict if the blob has been given up meanwhile.
pub(super) fn adopt(name: &str) -> Statement {
    let keep =
        sql("UPDATE environment_blobs SET doubted_at = NULL WHERE name = $1 AND doubted_at > $2");
    keep.bind(name).bind(Timestamp::now()).required()
}

/// Has a blob deleted unless a file of the source still refers to it.
pub(super) fn doubt(name: &str) -> Statement {
    sql("UPDATE environment_blobs SET doubted_at = 0 WHERE name = $1").bind(name)
}
