//! Listing, inspecting, cancelling and deleting sessions.

use specloom_generated::support::http::Reply;
use specloom_generated::support::{Extra, Field};
use specloom_generated::uhp::{
    self as wire, CancelSessionResponse, Deleted, GetSessionTurnsResponse, Response,
    SessionBranchedFrom, SessionList, TurnItem, operations as ops, server,
};

use super::input::invalid;
use super::{Face, METADATA, files, ids, response};
use crate::auth::Principal;
use crate::driver::{Event, SessionId};
use crate::engine::{Engine, Session, Turn};
use crate::uhp::ApiError;

impl server::SessionsApi for Face {
    type Caller = Principal;
    type Error = ApiError;

    async fn list_sessions(
        &self,
        caller: Principal,
        params: ops::ListSessionsParams,
    ) -> Result<Reply<SessionList>, ApiError> {
        let limit =
            u32::try_from(params.limit_or_default()).ok().filter(|limit| (1..=100).contains(limit));
        let limit = limit.ok_or_else(|| invalid("limit", "The limit is from 1 to 100."))?;
        // The prose writes the first page's request with an empty cursor.
        let cursor = params.cursor.filter(|cursor| !cursor.is_empty()).map(|cursor| cursor.parse());
        let cursor = cursor
            .transpose()
            .map_err(|_| invalid("cursor", "This cursor is not from this server."))?;
        let harness = params.harness.as_deref().filter(|id| !id.is_empty()).map(ids::parse_harness);
        let Ok(harness) = harness.transpose() else {
            return Ok(SessionList::new(Vec::new()).into());
        };
        let page = self.engine.sessions(&caller, harness, cursor, limit).await?;
        let mut list = SessionList::new(page.sessions.iter().map(session).collect());
        list.next_cursor = page.next.map(|next| next.to_string());
        Ok(list.into())
    }

    async fn get_session(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<wire::Session>, ApiError> {
        Ok(session(&self.engine.session(&caller, ids::parse_session(&id)?).await?).into())
    }

    async fn get_session_turns(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<GetSessionTurnsResponse>, ApiError> {
        let turns = turns(&self.engine, &caller, ids::parse_session(&id)?).await?;
        Ok(GetSessionTurnsResponse::default().with_turns(turns).into())
    }

    async fn cancel_response(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<Response>, ApiError> {
        let task = self.engine.cancel(&caller, ids::parse_response(&id)?).await?;
        Ok(response::current(&self.engine, &task).await?.into())
    }

    async fn cancel_session(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<CancelSessionResponse>, ApiError> {
        let session = self.engine.cancel_session(&caller, ids::parse_session(&id)?).await?;
        let status = response::status(session.last.status);
        Ok(CancelSessionResponse::default().with_id(id).with_status(status.as_str()).into())
    }

    async fn delete_session(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<Deleted>, ApiError> {
        self.engine.delete_session(&caller, ids::parse_session(&id)?).await?;
        Ok(Deleted::new().with_id(id).with_deleted(true).into())
    }

    async fn delete_trace(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<Deleted>, ApiError> {
        self.delete_session(caller, id).await
    }
}

pub(super) fn session(session: &Session) -> wire::Session {
    let mut shown = wire::Session::new(ids::session(session.id))
        .with_object("session")
        .with_harness_id(ids::harness(&session.harness))
        .with_title(&session.title)
        .with_status(response::status(session.last.status).as_str())
        .with_created_at(session.created_at.as_second())
        .with_updated_at(session.last.updated_at.as_second());
    let metadata = session.last.request.meta.get(METADATA);
    shown.environment =
        metadata.and_then(|metadata| metadata["environment"].as_str()).map(Into::into);
    shown.branched_from = session.origin.as_ref().map(|origin| {
        SessionBranchedFrom::new(ids::response(origin.task), ids::session(origin.session))
            .with_turn(u64::from(origin.turn))
    });
    shown
}

pub(super) async fn turns(
    engine: &Engine,
    owner: &Principal,
    session: SessionId,
) -> Result<Vec<TurnItem>, ApiError> {
    Ok(engine.turns(owner, session).await?.into_iter().map(turn).collect())
}

fn turn(Turn { task, input }: Turn) -> TurnItem {
    let mut turn = TurnItem::new(ids::response(task.id), response::status(task.status).as_str())
        .with_user(input.prompt)
        .with_imported(task.request.imported)
        .with_created_at(task.created_at.as_second());
    turn.completed_at = Field::Null;
    let read = task.request.meta.get(METADATA);
    if let Some(version) = read.and_then(|metadata| metadata.get("environment_version")) {
        turn.extra.insert("environment_version".into(), version.clone());
    }
    let Some(ending) = &task.ending else {
        return turn;
    };
    // Results stay out: a share link shows turns, and a tool may have printed anything.
    let tools = ending.output.iter().filter_map(|event| match event {
        Event::ToolCall(call) => {
            Some([("call_id", &call.call_id), ("name", &call.name), ("arguments", &call.arguments)])
        }
        _ => None,
    });
    let tools = tools.map(|call| {
        Extra::from_iter(call.map(|(key, text)| (key.to_owned(), text.as_str().into())))
    });
    let made = ending.artifacts.iter().filter_map(|file| {
        serde_json::to_value(files::artifact(task.session, file))
            .and_then(serde_json::from_value)
            .ok()
    });
    turn.completed_at = Field::Value(task.updated_at.as_second());
    turn.with_assistant(task.text()).with_tools(tools.collect()).with_files(made.collect())
}
