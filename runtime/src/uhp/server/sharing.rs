//! Read-only links to sessions (Sessions §5). A session has at most one.

use std::sync::Arc;

use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::CACHE_CONTROL;
use specloom_generated::support::http::Reply;
use specloom_generated::uhp::{
    Discovery, SessionShare, ShareSessionRequest, SharedSession, operations as ops, server,
};

use super::{Chapter, Gate, ids, sessions};
use crate::auth::{Principal, random_token};
use crate::driver::SessionId;
use crate::engine::{Engine, EngineError, Missing};
use crate::store::{Row, Write, sql};
use crate::uhp::{ApiError, ErrorCode};

pub(super) struct Sharing {
    engine: Engine,
}

impl Sharing {
    pub fn new(engine: Engine) -> Self {
        Self { engine }
    }

    async fn owned(&self, caller: &Principal, id: &str) -> Result<SessionId, ApiError> {
        Ok(self.engine.session(caller, ids::parse_session(id)?).await?.id)
    }
}

impl Chapter for Sharing {
    fn routes(self: Arc<Self>, gate: Gate) -> Router {
        server::sharing_routes(self, gate).into_router()
    }

    fn announce(&self, discovery: &mut Discovery) {
        discovery.capabilities.session_sharing = true;
    }
}

impl server::SharingApi for Sharing {
    type Caller = Principal;
    type Error = ApiError;

    async fn share_session(
        &self,
        caller: Principal,
        id: String,
        request: Option<ShareSessionRequest>,
    ) -> Result<Reply<SessionShare>, ApiError> {
        if request.is_some_and(|request| request.enabled == Some(false)) {
            return self.revoke_session_share(caller, id).await;
        }
        let session = self.owned(&caller, &id).await?;
        // Selecting the session makes no row if it was deleted just now. The update changes
        // nothing, and returns the link that is already there.
        let publish = sql(
            "INSERT INTO shares (session_id, id, principal) SELECT id, $2, $3 FROM sessions WHERE id = $1 \
             ON CONFLICT (session_id) DO UPDATE SET id = shares.id RETURNING id",
        );
        let mut write = Write::new();
        write.push(publish.bind(session).bind(format!("hshr_{}", random_token())).bind(&caller));
        let row = self.engine.store().commit(write).await?.pop();
        share(&row.ok_or(EngineError::NotFound(Missing::Session))?)
    }

    async fn get_session_share(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<SessionShare>, ApiError> {
        let find = sql("SELECT id FROM shares WHERE session_id = $1")
            .bind(self.owned(&caller, &id).await?);
        share(&self.engine.store().optional(find).await?.ok_or_else(not_shared)?)
    }

    async fn revoke_session_share(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<SessionShare>, ApiError> {
        let revoke =
            sql("DELETE FROM shares WHERE session_id = $1").bind(self.owned(&caller, &id).await?);
        self.engine.store().execute(revoke).await?;
        Ok(SessionShare::new("", "").with_object("session.share").with_enabled(false).into())
    }

    async fn get_shared_session(&self, id: String) -> Result<Reply<SharedSession>, ApiError> {
        let find = sql("SELECT session_id, principal FROM shares WHERE id = $1").bind(id);
        let row = self.engine.store().optional(find).await?.ok_or_else(not_shared)?;
        let (id, owner) = (row.get::<SessionId>(0)?, Principal::from(row.get::<String>(1)?));
        let session = sessions::session(&self.engine.session(&owner, id).await?);
        let view = SharedSession::new(session, sessions::turns(&self.engine, &owner, id).await?);
        // A cached copy would outlive the link's revocation.
        Ok(Reply::from(view).with_header(CACHE_CONTROL, HeaderValue::from_static("no-store")))
    }
}

fn share(row: &Row) -> Result<Reply<SessionShare>, ApiError> {
    let id = row.get::<String>(0)?;
    let url = ops::GET_SHARED_SESSION.path.replace("{share_id}", &id);
    Ok(SessionShare::new(id, url).with_object("session.share").with_enabled(true).into())
}

fn not_shared() -> ApiError {
    ApiError::new(ErrorCode::SessionNotFound, "No such shared session.")
}
