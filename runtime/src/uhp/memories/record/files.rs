//! The files of records (§7). Each record has its own copy, which outlives the upload.

use specloom_generated::support::http::{Body, Reply};
use specloom_generated::uhp::MemoryContentPartFile;

use super::version::Version;
use crate::auth::Principal;
use crate::engine::{Engine, EngineError};
use crate::store::Blobs;
use crate::uhp::memories::access::Access;
use crate::uhp::memories::error::{Result, at_most, invalid};
use crate::uhp::memories::member::Privileges;
use crate::uhp::server::{download, ids};
use crate::uhp::{ApiError, ErrorCode};

const PER_RECORD: usize = 64;

/// The uploads that a writer may name: its own.
#[derive(Clone, Copy)]
pub struct Uploads<'a> {
    pub engine: &'a Engine,
    pub owner: &'a Principal,
}

/// Completes the file parts of `version`, and copies the files that the record has not `kept`.
pub(super) async fn keep(
    version: &mut Version,
    mut kept: Vec<MemoryContentPartFile>,
    uploads: Option<Uploads<'_>>,
) -> Result<()> {
    at_most("content", named_by(version).count(), PER_RECORD, "files")?;
    let folder = of_record(&version.memory, &version.id);
    for (index, part) in version.body.content.iter_mut().enumerate() {
        let Some(file) = part.file.as_mut().filter(|_| part.r#type == "file") else {
            continue;
        };
        if let Some(known) = kept.iter().find(|known| known.id == file.id) {
            *file = known.clone();
            continue;
        }
        let unknown = || {
            invalid(&format!("content.{index}.file.id"), "You have uploaded no file with this id.")
        };
        let id = file.id.clone().unwrap_or_default();
        let (Some(Uploads { engine, owner }), Ok(parsed)) = (uploads, ids::parse_file(&id)) else {
            return Err(unknown());
        };
        let (upload, bytes) = match engine.open_upload(owner, parsed).await {
            Err(EngineError::NotFound(_)) => return Err(unknown()),
            other => other?,
        };
        let length = engine.blobs().put(&format!("{folder}/{id}"), bytes, u64::MAX).await?;
        *file = MemoryContentPartFile::default()
            .with_id(id)
            .with_name(upload.name)
            .with_media_type(upload.media_type)
            .with_bytes(length.cast_signed());
        kept.push(file.clone());
    }
    Ok(())
}

pub(super) fn named_by(version: &Version) -> impl Iterator<Item = &MemoryContentPartFile> {
    version
        .body
        .content
        .iter()
        .filter(|part| part.r#type == "file")
        .filter_map(|part| part.file.as_ref())
}

/// The prefix of a memory's blobs.
pub fn of_memory(memory: &str) -> String {
    format!("memories/{memory}")
}

pub(super) fn of_record(memory: &str, record: &str) -> String {
    format!("{}/{record}", of_memory(memory))
}

impl Access {
    pub async fn download(
        &mut self,
        memory: &str,
        record: &str,
        index: u64,
        blobs: &Blobs,
    ) -> Result<Reply<Body>> {
        self.require(memory, Privileges::READ).await?;
        let head = self.head(memory, record, None).await?;
        let part = usize::try_from(index).ok().and_then(|index| head.body.content.get(index));
        let file = part.filter(|part| part.r#type == "file").and_then(|part| part.file.clone());
        let Some(MemoryContentPartFile {
            id: Some(id),
            name: Some(name),
            media_type: Some(media_type),
            bytes: Some(length),
            ..
        }) = file
        else {
            return Err(ApiError::new(
                ErrorCode::FileNotFound,
                "The record has no file at this index.",
            ));
        };
        let bytes = blobs.get(&format!("{}/{id}", of_record(memory, record)), None).await?;
        let body = Body::from_stream(bytes)
            .with_content_type(media_type)
            .with_length(length.cast_unsigned());
        Ok(download(body, &name))
    }
}
