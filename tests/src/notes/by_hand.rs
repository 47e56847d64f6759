//! The timed routes as one would write them in axum, over the same handlers and types.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::routing::get;
use axum::{Json, Router};
use specloom_tests_generated::notes::{Draft, Note};

use super::service::{Notes, Refusal, authorize};

type Shared = State<Arc<Notes>>;

pub(super) fn router() -> Router {
    Router::new()
        .route("/notes", get(list).post(create))
        .route("/notes/{id}", get(read).put(replace))
        .with_state(Arc::default())
}

struct Caller;

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        authorize(&parts.headers).map(|()| Self)
    }
}

#[derive(serde::Deserialize)]
struct Filter {
    limit: Option<i64>,
    tag: Option<String>,
}

async fn list(
    _: Caller,
    State(notes): Shared,
    Query(filter): Query<Filter>,
) -> Result<Json<Vec<Note>>, Refusal> {
    notes.list(filter.limit.unwrap_or(20), filter.tag.as_slice()).map(Json)
}

async fn create(
    _: Caller,
    State(notes): Shared,
    Json(draft): Json<Draft>,
) -> Result<(StatusCode, Json<Note>), Refusal> {
    Ok((StatusCode::CREATED, Json(notes.create(draft)?)))
}

async fn read(_: Caller, State(notes): Shared, Path(id): Path<i64>) -> Result<Json<Note>, Refusal> {
    notes.get(id).map(Json)
}

async fn replace(
    _: Caller,
    State(notes): Shared,
    Path(id): Path<i64>,
    Json(draft): Json<Draft>,
) -> Result<Json<Note>, Refusal> {
    notes.replace(id, draft).map(Json)
}
