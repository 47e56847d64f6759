//! The operations on environments.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::StreamExt;
use specloom_generated::support::http::{Body, BodyError, Rejection, Reply};
use specloom_generated::uhp::{
    self as wire, Environment, EnvironmentBuild, EnvironmentCreate, operations as ops, server,
};
use tokio::io::AsyncWriteExt;

use super::archive::{self, Contents, storage};
use super::source::{Earlier, Entry, Extent, Tree, inside, no_file};
use super::{Environments, Shared, invalid, not_found};
use crate::auth::Principal;
use crate::store::StoreError;
use crate::uhp::folders::{Scratch, blocking};
use crate::uhp::server::{download, ids, too_large};
use crate::uhp::{ApiError, manage};

type Answer<T> = Result<Reply<T>, ApiError>;

impl server::EnvironmentsApi for Environments {
    type Caller = Principal;
    type Error = ApiError;

    async fn list_environments(&self, caller: Principal) -> Answer<wire::EnvironmentList> {
        Ok(wire::EnvironmentList::new(self.0.shown(&caller, None).await?).into())
    }

    async fn create_environment(
        &self,
        caller: Principal,
        body: EnvironmentCreate,
    ) -> Answer<Environment> {
        let id = self.0.create(&caller, body).await?;
        self.get_environment(caller, id).await
    }

    async fn get_environment(&self, caller: Principal, id: String) -> Answer<Environment> {
        Ok(self.0.one(&caller, &id).await?.into())
    }

    async fn update_environment(
        &self,
        caller: Principal,
        id: String,
        body: EnvironmentCreate,
    ) -> Answer<Environment> {
        self.0.record(&caller, &id).await?;
        self.0.update(&id, body).await?;
        self.get_environment(caller, id).await
    }

    async fn delete_environment(
        &self,
        caller: Principal,
        id: String,
    ) -> Answer<wire::DeleteEnvironmentResponse> {
        self.0.delete(&caller, &id).await?;
        Ok(wire::DeleteEnvironmentResponse::default().with_id(id).with_deleted(true).into())
    }

    async fn list_environment_runtimes(&self, _: Principal) -> Answer<wire::EnvironmentRuntimes> {
        Ok(self.0.runtimes().await.into())
    }

    async fn check_environment_package(
        &self,
        _: Principal,
        params: ops::CheckEnvironmentPackageParams,
    ) -> Answer<wire::EnvironmentPackageCheck> {
        Ok(self.0.check_package(params.manager.as_str(), &params.spec).await?.into())
    }

    async fn list_environment_files(
        &self,
        caller: Principal,
        id: String,
    ) -> Answer<wire::EnvironmentFileList> {
        self.0.record(&caller, &id).await?;
        let entries = self.0.entries(&id).await?;
        let count = entries.iter().filter(|entry| entry.pack.is_some()).count() as i64;
        let bytes = entries.iter().map(|entry| entry.extent.size.cast_signed()).sum();
        let entries = entries.into_iter().map(|entry| {
            let listed = wire::EnvironmentFileEntry::new(entry.path, entry.pack.is_none());
            listed.with_bytes(entry.extent.size).with_mtime(entry.modified_at.as_second())
        });
        Ok(wire::EnvironmentFileList::new(entries.collect())
            .with_count(count)
            .with_bytes(bytes)
            .into())
    }

    async fn get_environment_file(
        &self,
        caller: Principal,
        id: String,
        path: String,
    ) -> Answer<Body> {
        self.0.record(&caller, &id).await?;
        let path = inside(&path)?;
        let Entry { pack, extent, .. } = self.0.entry(&id, &path).await?.ok_or_else(no_file)?;
        let pack = pack.ok_or_else(|| invalid("That path is a folder.").with_param("path"))?;
        let bytes = self
            .0
            .engine
            .blobs()
            .get(&pack, Some(extent.start..extent.start + extent.size))
            .await?;
        let media_type = mime_guess::from_path(&path).first_or_octet_stream();
        Ok(download(
            Body::from_stream(bytes)
                .with_content_type(media_type.as_ref())
                .with_length(extent.size),
            &path,
        ))
    }

    async fn put_environment_file(
        &self,
        caller: Principal,
        id: String,
        path: String,
        body: Body,
    ) -> Answer<wire::PutEnvironmentFileResponse> {
        self.0.record(&caller, &id).await?;
        let path = inside(&path)?;
        let mut failure = None;
        let bytes = body.map(|chunk| chunk.map_err(|error| failure.insert(refused(error)).clone()));
        let limit = self.0.engine.limits().upload_bytes;
        let (pack, size) = match self.0.put_blob(&id, bytes, limit).await {
            Err(StoreError::OverLimit) => return Err(too_large(limit)),
            stored => stored.map_err(|error| failure.unwrap_or_else(|| error.into()))?,
        };
        let tree = Tree::of(&path, Some(Extent { start: 0, size, executable: false }))?;
        self.0.write(&id, &tree, Some(&pack), Earlier::Kept).await?;
        Ok(wire::PutEnvironmentFileResponse::default()
            .with_path(path)
            .with_bytes(size.cast_signed())
            .with_dir(false)
            .into())
    }

    async fn delete_environment_file(
        &self,
        caller: Principal,
        id: String,
        path: String,
    ) -> Answer<wire::DeleteEnvironmentFileResponse> {
        self.0.record(&caller, &id).await?;
        let path = inside(&path)?;
        self.0.remove(&id, &path).await?;
        Ok(wire::DeleteEnvironmentFileResponse::default().with_path(path).with_deleted(true).into())
    }

    async fn make_environment_directory(
        &self,
        caller: Principal,
        id: String,
        body: wire::MakeEnvironmentDirectoryRequest,
    ) -> Answer<wire::MakeEnvironmentDirectoryResponse> {
        self.0.record(&caller, &id).await?;
        let path = inside(&body.path)?;
        self.0.write(&id, &Tree::of(&path, None)?, None, Earlier::Kept).await?;
        Ok(wire::MakeEnvironmentDirectoryResponse::default().with_path(path).with_dir(true).into())
    }

    async fn import_environment(
        &self,
        caller: Principal,
        id: String,
        params: ops::ImportEnvironmentParams,
        body: ops::ImportEnvironmentBody,
    ) -> Answer<wire::EnvironmentImportResult> {
        self.0.record(&caller, &id).await?;
        let mut replace = match params.replace.unwrap_or_default() {
            flag @ (0 | 1) => flag == 1,
            _ => return Err(invalid("`replace` is 0 or 1.").with_param("replace")),
        };
        let scratch = self.0.cache.scratch().map_err(storage)?;
        let archive = match body {
            ops::ImportEnvironmentBody::Binary(body) => spool(body, &scratch).await?,
            ops::ImportEnvironmentBody::Json(request) => {
                replace |= request.replace == Some(true);
                let git = request.git.ok_or_else(|| {
                    invalid("Send an archive, or JSON that names a `git` repository.")
                })?;
                self.0.fetch(git, &scratch).await?
            }
        };
        Ok(self
            .0
            .import(&id, archive, scratch, if replace { Earlier::Removed } else { Earlier::Kept })
            .await?
            .into())
    }

    async fn build_environment(&self, caller: Principal, id: String) -> Answer<EnvironmentBuild> {
        let version = self.0.start_build(caller, id.clone()).await?;
        Ok(self.0.build_record(&id, version).await?.into())
    }

    async fn get_environment_build(
        &self,
        caller: Principal,
        id: String,
        version: u64,
    ) -> Answer<EnvironmentBuild> {
        self.0.record(&caller, &id).await?;
        Ok(self.0.build_record(&id, version).await?.into())
    }

    async fn list_environment_versions(
        &self,
        caller: Principal,
        id: String,
    ) -> Answer<wire::ListEnvironmentVersionsResponse> {
        let Environment { version: active, versions, .. } = self.0.one(&caller, &id).await?;
        Ok(wire::ListEnvironmentVersionsResponse {
            id: Some(id),
            active,
            versions,
            ..Default::default()
        }
        .into())
    }

    async fn activate_environment_version(
        &self,
        caller: Principal,
        id: String,
        version: u64,
    ) -> Answer<Environment> {
        self.0.record(&caller, &id).await?;
        self.0.activate(&id, version).await?;
        self.get_environment(caller, id).await
    }

    async fn list_environment_harnesses(
        &self,
        caller: Principal,
        id: String,
    ) -> Answer<wire::ListEnvironmentHarnessesResponse> {
        self.0.record(&caller, &id).await?;
        let harnesses = self.0.engine.harnesses(&caller).await?;
        let readers = harnesses
            .iter()
            .filter(|harness| manage::environment_of(harness) == Some(&id))
            .map(|harness| {
                let item = wire::ListEnvironmentHarnessesResponseHarnessesItem::default()
                    .with_id(ids::harness(&harness.id));
                item.with_name(&harness.name).with_base(harness.driver.base())
            });
        Ok(wire::ListEnvironmentHarnessesResponse::default()
            .with_harnesses(readers.collect())
            .with_id(id)
            .into())
    }
}

impl Shared {
    async fn one(&self, caller: &Principal, id: &str) -> Result<Environment, ApiError> {
        self.shown(caller, Some(id)).await?.pop().ok_or_else(not_found)
    }

    async fn import(
        self: &Arc<Self>,
        id: &str,
        archive: PathBuf,
        scratch: Arc<Scratch>,
        earlier: Earlier,
    ) -> Result<wire::EnvironmentImportResult, ApiError> {
        let (shared, folder) = (self.clone(), scratch.clone());
        let Contents { tree, skipped } = blocking(move || {
            archive::read(
                &archive,
                &folder.path().join("pack"),
                &shared.options,
                shared.engine.limits().upload_bytes,
            )
        })
        .await?;
        let written = tree.0.values().flatten().count() as i64;
        let pack = match written {
            0 if skipped > 0 => {
                return Err(invalid(
                    "The archive holds only links and paths that lead out of its root.",
                ));
            }
            0 => None,
            _ => Some(self.put_file(id, &scratch.path().join("pack")).await?),
        };
        let totals = self.write(id, &tree, pack.as_deref(), earlier).await?;
        let result =
            wire::EnvironmentImportResult::default().with_written(written).with_skipped(skipped);
        Ok(result.with_count(totals.files.cast_signed()).with_bytes(totals.bytes.cast_signed()))
    }
}

/// Saves a request's body, since a zip is read from its end.
async fn spool(mut body: Body, scratch: &Scratch) -> Result<PathBuf, ApiError> {
    let path = scratch.path().join("archive");
    let mut file = tokio::io::BufWriter::with_capacity(
        1 << 20,
        tokio::fs::File::create(&path).await.map_err(storage)?,
    );
    while let Some(chunk) = body.next().await {
        file.write_all(&chunk.map_err(refused)?).await.map_err(storage)?;
    }
    file.flush().await.map(|()| path).map_err(storage)
}

fn refused(error: BodyError) -> ApiError {
    Rejection::from(error).into()
}
