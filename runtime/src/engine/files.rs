//! Files that callers send, and artifacts that turns make.

use std::{collections::HashSet, error::Error};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Attachment, Engine, EngineError, Input, Missing, Submit, Task, rows, task::Attached, workspace,
};
use crate::{
    auth::Principal,
    driver::{FileId, SessionId},
    store::{ByteStream, Row, StoreError, sql},
};

/// The longest name that file systems take.
const NAME_BYTES: usize = 255;
/// The most files that come with one task.
const MOST_ATTACHMENTS: usize = 1000;

/// An upload or an artifact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    /// Its id. Each version of an artifact has its own.
    pub id: FileId,
    /// An upload's name, or an artifact's path in the working directory.
    pub name: String,
    /// Its media type.
    pub media_type: String,
    /// Its length.
    pub bytes: u64,
    /// When it was stored.
    pub created_at: Timestamp,
}

pub(super) fn upload_key(id: FileId) -> String {
    format!("uploads/{id}")
}

fn invalid(field: &'static str, message: impl Into<String>) -> EngineError {
    let message = message.into();
    EngineError::Invalid { field, message }
}

/// The last part of `name`, which then cannot lead out of a folder.
fn plain_name(name: &str) -> Result<String, EngineError> {
    let last = name.rsplit(['/', '\\']).next().unwrap_or_default();
    if ["", ".", ".."].contains(&last) || last.contains(char::is_control) {
        return Err(invalid("filename", "This is not a name for a file."));
    } else if last.len() > NAME_BYTES {
        let message = format!("A file's name may have {NAME_BYTES} bytes at most.");
        return Err(invalid("filename", message));
    }
    Ok(last.to_owned())
}

/// `name`, or `name` with a number if that is taken.
fn unique_name(name: &str, taken: &mut HashSet<String>) -> String {
    let dot = name.rfind('.').filter(|&dot| dot > 0 && name.len() - dot < 32);
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    let stem = &stem[..stem.floor_char_boundary(NAME_BYTES - 8 - extension.len())];
    let (mut candidate, mut number) = (name.to_owned(), 1);
    while !taken.insert(candidate.clone()) {
        number += 1;
        candidate = format!("{stem}-{number}{extension}");
    }
    candidate
}

impl Engine {
    /// Stores a file for later tasks to name. Any folders in `name` are dropped.
    ///
    /// # Errors
    /// [`EngineError::FileTooLarge`] past the limit, and [`EngineError::Invalid`] if the name is
    /// unusable or `body` breaks off. Nothing is stored then.
    pub async fn upload<E: Into<Box<dyn Error + Send + Sync>> + Send>(
        &self,
        principal: &Principal,
        name: &str,
        media_type: &str,
        body: impl Stream<Item = Result<Bytes, E>> + Send,
    ) -> Result<File, EngineError> {
        let (id, name) = (FileId::generate(), plain_name(name)?);
        let (limit, mut broken) = (self.limits().upload_bytes, None);
        let body = body.map_err(|error| {
            let error: Box<dyn Error + Send + Sync> = error.into();
            broken = Some(error.to_string());
            error
        });
        let stored = self.blobs().put(&upload_key(id), body, limit).await;
        let file = File {
            id,
            name,
            media_type: media_type[..media_type.floor_char_boundary(NAME_BYTES)].to_owned(),
            bytes: stored.map_err(|error| match (error, broken) {
                (StoreError::OverLimit, _) => EngineError::FileTooLarge { limit },
                (_, Some(why)) => invalid("file", format!("The file broke off: {why}")),
                (error, None) => error.into(),
            })?,
            created_at: rows::now(),
        };
        let insert = sql("INSERT INTO uploads (id, principal, name, media_type, size, created_at)
            VALUES ($1, $2, $3, $4, $5, $6)");
        let insert = insert.bind(id).bind(principal).bind(&file.name);
        let insert = insert.bind(&file.media_type).bind(file.bytes);
        self.store().execute(insert.bind(file.created_at)).await?;
        Ok(file)
    }

    /// Reads an upload.
    ///
    /// # Errors
    /// [`EngineError::NotFound`] if `principal` has no such upload.
    pub async fn open_upload(
        &self,
        principal: &Principal,
        id: FileId,
    ) -> Result<(File, ByteStream), EngineError> {
        let file = self.find_upload(principal, id).await?;
        Ok((file, self.blobs().get(&upload_key(id), None).await?))
    }

    async fn find_upload(&self, principal: &Principal, id: FileId) -> Result<File, EngineError> {
        let find = sql("SELECT name, media_type, size, created_at FROM uploads
            WHERE id = $1 AND principal = $2");
        let row = self.store().optional(find.bind(id).bind(principal)).await?;
        let row = row.ok_or(Missing::File)?;
        Ok(File {
            id,
            name: row.get(0)?,
            media_type: row.get(1)?,
            bytes: row.get(2)?,
            created_at: row.get(3)?,
        })
    }

    /// Every version of every file that the session's turns made or changed, oldest first.
    ///
    /// # Errors
    /// As for [`Engine::session`].
    pub async fn artifacts(
        &self,
        principal: &Principal,
        session: SessionId,
    ) -> Result<Vec<File>, EngineError> {
        self.session(principal, session).await?;
        let list = sql("SELECT artifact, path, size, created_at FROM files
            WHERE session_id = $1 AND artifact IS NOT NULL ORDER BY since_turn, path");
        let rows = self.store().all(list.bind(session)).await?;
        Ok(rows.iter().map(artifact).collect::<Result<_, _>>()?)
    }

    /// Reads an artifact.
    ///
    /// # Errors
    /// [`EngineError::NotFound`] if `principal` has no such session, or that has no such artifact.
    pub async fn open_artifact(
        &self,
        principal: &Principal,
        session: SessionId,
        id: FileId,
    ) -> Result<(File, ByteStream), EngineError> {
        let find = sql("SELECT artifact, path, size, created_at, pack, start FROM files
            WHERE session_id = $1 AND artifact = $2 AND EXISTS (
                SELECT 1 FROM sessions WHERE id = $1 AND principal = $3 AND hidden = 0)");
        let find = find.bind(session).bind(id).bind(principal);
        let row = self.store().optional(find).await?.ok_or(Missing::File)?;
        let (file, start) = (artifact(&row)?, row.get::<u64>(5)?);
        let key = workspace::blob_key(session, &row.get::<String>(4)?);
        let bytes = self.blobs().get(&key, Some(start..start + file.bytes));
        Ok((file, bytes.await?))
    }

    /// Adds a task's files to its input, and returns the blobs that must be stored for them.
    pub(super) async fn attach(
        &self,
        submit: &Submit,
        task: &Task,
        input: &mut Input,
    ) -> Result<Vec<(String, Bytes)>, EngineError> {
        if submit.files.len() > MOST_ATTACHMENTS {
            let message = format!("A task may bring {MOST_ATTACHMENTS} files at most.");
            return Err(invalid("input", message));
        }
        let (mut staged, mut taken) = (Vec::new(), HashSet::new());
        for attachment in &submit.files {
            let (name, media_type, blob) = match attachment {
                Attachment::Upload(id) => {
                    let file = Box::pin(self.find_upload(&task.principal, *id)).await?;
                    (file.name, file.media_type, upload_key(*id))
                }
                Attachment::Inline { name, media_type, data } => {
                    let limit = self.limits().upload_bytes;
                    if data.len() as u64 > limit {
                        return Err(EngineError::FileTooLarge { limit });
                    }
                    let key = workspace::blob_key(task.session, &FileId::generate().to_string());
                    staged.push((key.clone(), data.clone()));
                    (plain_name(name)?, media_type.clone(), key)
                }
            };
            input.files.push(Attached { name: unique_name(&name, &mut taken), media_type, blob });
        }
        Ok(staged)
    }

    /// Stores the blobs that [`Engine::attach`] returned, several at once to share syncs of the disk.
    pub(super) async fn stage(&self, staged: &[(String, Bytes)]) -> Result<(), StoreError> {
        let puts = staged.iter().map(|(key, data)| self.blobs().put_bytes(key, data.clone()));
        stream::iter(Vec::from_iter(puts)).buffer_unordered(16).try_collect().await
    }
}

fn artifact(row: &Row) -> Result<File, StoreError> {
    let path = row.get::<Bytes>(1)?;
    Ok(workspace::artifact(row.get(0)?, &path, row.get(2)?, row.get(3)?))
}
