//! The operations of harness management and plugins.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::IF_MATCH;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use percent_encoding::percent_decode_str;
use specloom_generated::support::http::{Hooks, Reply};
use specloom_generated::uhp::{
    self as wire, DeleteHarnessResponse, DeleteHarnessResponseSessions, FileList, HarnessCreate,
    operations as ops, server,
};

use super::settings::Settings;
use super::table::Stored;
use super::write::changeable;
use super::{Harnesses, describe};
use crate::auth::Principal;
use crate::engine::Harness;
use crate::uhp::server::{Described, Gate, ids};
use crate::uhp::{ApiError, ErrorCode};

pub(super) fn router(harnesses: Arc<Harnesses>, gate: Gate) -> Router {
    server::harness_management_routes(harnesses.clone(), gate.clone())
        .merge(server::plugins_routes(harnesses.clone(), gate.clone()))
        .into_router()
        .layer(from_fn_with_state((harnesses, gate), precondition_first))
}

/// Judges an update's scope and `If-Match` before its body is read (Harnesses §5.2).
async fn precondition_first(
    State((harnesses, gate)): State<(Arc<Harnesses>, Gate)>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let (parts, body) = request.into_parts();
    let update = &ops::UPDATE_HARNESS;
    if let Some((folder, id)) = parts.uri.path().rsplit_once('/')
        && parts.method == update.method
        && update.path.strip_suffix("/{harness_id}") == Some(folder)
    {
        let caller = gate.identify(update, &parts).await?;
        let id = percent_decode_str(id).decode_utf8_lossy();
        let if_match = parts.headers.get(IF_MATCH).map(|tags| tags.to_str().unwrap_or_default());
        changeable(&*harnesses.named(&caller, &id).await?, if_match)?;
    }
    Ok(next.run(Request::from_parts(parts, body)).await)
}

impl server::HarnessManagementApi for Harnesses {
    type Caller = Principal;
    type Error = ApiError;

    async fn create_harness(
        &self,
        caller: Principal,
        params: ops::CreateHarnessParams,
        body: HarnessCreate,
    ) -> Result<Reply<wire::Harness>, ApiError> {
        Ok(shown(&*self.create(&caller, params.idempotency_key, body).await?).wire.into())
    }

    async fn update_harness(
        &self,
        caller: Principal,
        id: String,
        params: ops::UpdateHarnessParams,
        body: HarnessCreate,
    ) -> Result<Reply<wire::Harness, ops::UpdateHarnessHeaders>, ApiError> {
        let Described { wire, etag, .. } =
            shown(&*self.update(&caller, &id, params.if_match.as_deref(), body).await?);
        Ok(Reply::new(wire, ops::UpdateHarnessHeaders { e_tag: etag }))
    }

    async fn delete_harness(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<DeleteHarnessResponse>, ApiError> {
        let until = self.retire(&caller, ids::parse_harness(&id)?).await?;
        let deleted = DeleteHarnessResponse::default().with_id(id).with_deleted(true);
        Ok(deleted
            .with_sessions(DeleteHarnessResponseSessions::Retired)
            .with_restorable_until(until.as_second())
            .into())
    }

    async fn restore_harness(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<wire::Harness>, ApiError> {
        Ok(shown(&*self.restore(&caller, ids::parse_harness(&id)?).await?).wire.into())
    }

    async fn get_skill_files(
        &self,
        caller: Principal,
        id: String,
        name: String,
    ) -> Result<Reply<FileList>, ApiError> {
        let files = self.files(&caller, &id, |settings| {
            settings.skills.iter().find(|skill| skill.name == name)?.digest.as_ref()
        });
        files
            .await?
            .ok_or_else(|| ApiError::new(ErrorCode::FileNotFound, "The harness has no such skill."))
    }
}

impl server::PluginsApi for Harnesses {
    type Caller = Principal;
    type Error = ApiError;

    async fn get_plugin_files(
        &self,
        caller: Principal,
        id: String,
        name: String,
    ) -> Result<Reply<FileList>, ApiError> {
        let files = self.files(&caller, &id, |settings| {
            Some(&settings.plugins.iter().find(|plugin| plugin.name() == name)?.digest)
        });
        files.await?.ok_or_else(|| {
            ApiError::new(ErrorCode::PluginNotFound, "The harness has no such plugin.")
        })
    }

    async fn export_harness_plugin(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<wire::Plugin>, ApiError> {
        Ok(self.export(&*self.named(&caller, &id).await?).await?.into())
    }
}

impl Harnesses {
    async fn named(&self, caller: &Principal, id: &str) -> Result<Arc<Harness>, ApiError> {
        Ok(self.engine.harness(caller, ids::parse_harness(id)?).await?)
    }

    /// The files of the bundle whose digest `choose` picks.
    async fn files(
        &self,
        caller: &Principal,
        id: &str,
        choose: impl FnOnce(&Settings) -> Option<&String>,
    ) -> Result<Option<Reply<FileList>>, ApiError> {
        let harness = self.named(caller, id).await?;
        let Some(digest) = Stored::of(&harness).and_then(|stored| choose(&stored.settings)) else {
            return Ok(None);
        };
        Ok(Some(FileList::new(self.bundle(&harness.id, digest).await?.into_wire()).into()))
    }
}

fn shown(harness: &Harness) -> Described {
    let mut described = Described::new(harness);
    describe(harness, &mut described);
    described
}
