//! Uploads in, artifacts out.

use axum::http::header::{CONTENT_SECURITY_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderName, HeaderValue};
use futures_util::TryStreamExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use specloom_generated::support::http::{Body, BodyError, Multipart, Reply};
use specloom_generated::uhp::{
    self as wire, Annotation, ListSessionFilesResponse, operations as ops, server,
};

use super::input::invalid;
use super::{Face, archive, error, ids};
use crate::auth::Principal;
use crate::driver::SessionId;
use crate::engine::File;
use crate::uhp::{ApiError, ErrorCode};

impl server::FilesApi for Face {
    type Caller = Principal;
    type Error = ApiError;

    async fn upload_file(
        &self,
        caller: Principal,
        mut form: Multipart<ops::UploadFileForm>,
    ) -> Result<Reply<wire::File>, ApiError> {
        while let Some(part) = form.next_part().await? {
            if part.name == "file" {
                let name =
                    part.file_name.as_deref().filter(|name| !name.is_empty()).unwrap_or("upload");
                let media_type =
                    part.body.content_type().unwrap_or("application/octet-stream").to_owned();
                // One large chunk can pass the form's limit before the file has passed its own.
                let mut is_too_large = false;
                let body = (part.body)
                    .inspect_err(|it| is_too_large = matches!(it, BodyError::TooLarge { .. }));
                let stored = self.engine.upload(&caller, name, &media_type, body).await;
                if is_too_large {
                    return Err(error::too_large(self.engine.limits().upload_bytes));
                }
                return Ok(file(&stored?).into());
            }
        }
        Err(invalid("file", "The form has no part named `file`."))
    }

    async fn list_session_files(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<ListSessionFilesResponse>, ApiError> {
        let session = ids::parse_session(&id)?;
        let files = self.engine.artifacts(&caller, session).await?;
        Ok(ListSessionFilesResponse::new(
            files.iter().map(|file| artifact(session, file)).collect(),
        )
        .into())
    }

    async fn download_session_archive(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<Body>, ApiError> {
        let session = ids::parse_session(&id)?;
        let files = self.engine.artifacts(&caller, session).await?;
        let zip = Body::from_stream(archive::zip(self.engine.clone(), caller, session, files));
        Ok(download(zip.with_content_type("application/zip"), &format!("{id}.zip")))
    }

    async fn download_file(
        &self,
        caller: Principal,
        container: String,
        id: String,
    ) -> Result<Reply<Body, ops::DownloadFileHeaders>, ApiError> {
        let (file, body) = self.open(&caller, &container, &id).await?;
        Ok(download(body, &file.name))
    }

    async fn preview_file(
        &self,
        caller: Principal,
        container: String,
        id: String,
    ) -> Result<Reply<Body>, ApiError> {
        drop(self.open(&caller, &container, &id).await?);
        Err(ApiError::new(ErrorCode::PreviewUnavailable, "This server does not render previews."))
    }
}

impl Face {
    async fn open(
        &self,
        caller: &Principal,
        container: &str,
        id: &str,
    ) -> Result<(File, Body), ApiError> {
        let (session, id) = (ids::parse_container(container)?, ids::parse_file(id)?);
        let (file, bytes) = self.engine.open_artifact(caller, session, id).await?;
        let body =
            Body::from_stream(bytes).with_content_type(&file.media_type).with_length(file.bytes);
        Ok((file, body))
    }
}

/// A reply of bytes that someone else chose, which a browser must save and never run (Security §3).
pub fn download<H>(body: Body, path: &str) -> Reply<Body, H> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._- ".contains(c), "_");
    let exact = utf8_percent_encode(name, NON_ALPHANUMERIC);
    let disposition = format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{exact}");
    Reply::raw(body)
        .with_header(
            HeaderName::from_static("content-disposition"),
            disposition.try_into().expect("it is printable ASCII"),
        )
        .with_header(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"))
        .with_header(
            CONTENT_SECURITY_POLICY,
            HeaderValue::from_static("sandbox; default-src 'none'; frame-ancestors 'none'"),
        )
}

fn file(file: &File) -> wire::File {
    wire::File::new(ids::file(file.id), &file.name)
        .with_object("file")
        .with_bytes(file.bytes)
        .with_created_at(file.created_at.as_second())
}

pub(super) fn artifact(session: SessionId, artifact: &File) -> wire::File {
    file(artifact).with_container_id(ids::container(session))
}

pub(super) fn citation(session: SessionId, artifact: &File) -> Annotation {
    let (container, id) = (ids::container(session), ids::file(artifact.id));
    let url =
        ops::DOWNLOAD_FILE.path.replace("{container_id}", &container).replace("{file_id}", &id);
    Annotation::new()
        .with_container_id(container)
        .with_file_id(id)
        .with_filename(&artifact.name)
        .with_download_url(url)
}
