//! The handlers and hooks of the notes service.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};

use axum::Json;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use specloom_tests_generated::notes::operations::{CreateNoteHeaders, ListNotesParams};
use specloom_tests_generated::notes::server::NotesApi;
use specloom_tests_generated::notes::{Draft, Note, Problem};
use specloom_tests_generated::support::http::{
    Hooks, Operation, Rejection, Reply, RequestHead, StatusCode,
};

/// The service's error envelope.
pub(super) struct Refusal(StatusCode, String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(Problem::new(self.1))).into_response()
    }
}

pub(super) struct Gate;

impl Hooks for Gate {
    type Caller = ();
    type Error = Refusal;

    async fn identify(&self, _: &'static Operation, request: &RequestHead) -> Result<(), Refusal> {
        authorize(&request.headers)
    }

    fn reject(&self, _: &'static Operation, rejection: Rejection) -> Refusal {
        Refusal(rejection.status(), rejection.message)
    }
}

pub(super) fn authorize(headers: &axum::http::HeaderMap) -> Result<(), Refusal> {
    match headers.get("authorization").and_then(|value| value.as_bytes().strip_prefix(b"Bearer ")) {
        Some(token) if token == super::TOKEN.as_bytes() => Ok(()),
        _ => Err(Refusal(StatusCode::UNAUTHORIZED, "the token is missing or wrong".into())),
    }
}

#[derive(Default)]
pub(super) struct Notes {
    notes: Mutex<BTreeMap<i64, Note>>,
    last_id: AtomicI64,
}

impl Notes {
    pub(super) fn list(&self, limit: i64, tags: &[String]) -> Result<Vec<Note>, Refusal> {
        if !(1..=100).contains(&limit) {
            return Err(Refusal(StatusCode::BAD_REQUEST, "`limit` is from 1 to 100".into()));
        }
        let notes = self.notes.lock();
        let tagged = notes.values().filter(|note| tags.iter().all(|tag| note.tags.contains(tag)));
        Ok(tagged.take(limit as usize).cloned().collect())
    }

    pub(super) fn create(&self, draft: Draft) -> Result<Note, Refusal> {
        let note = note(self.last_id.fetch_add(1, Ordering::Relaxed) + 1, draft)?;
        self.notes.lock().insert(note.id, note.clone());
        Ok(note)
    }

    pub(super) fn get(&self, id: i64) -> Result<Note, Refusal> {
        self.notes.lock().get(&id).cloned().ok_or_else(no_such_note)
    }

    pub(super) fn replace(&self, id: i64, draft: Draft) -> Result<Note, Refusal> {
        let note = note(id, draft)?;
        self.notes.lock().get_mut(&id).ok_or_else(no_such_note)?.clone_from(&note);
        Ok(note)
    }
}

fn note(id: i64, draft: Draft) -> Result<Note, Refusal> {
    draft.validate().map_err(|invalid| Refusal(StatusCode::BAD_REQUEST, invalid.to_string()))?;
    Ok(Note::new(id, draft.title, draft.text.unwrap_or_default(), draft.tags.unwrap_or_default()))
}

fn no_such_note() -> Refusal {
    Refusal(StatusCode::NOT_FOUND, "there is no such note".into())
}

impl NotesApi for Notes {
    type Caller = ();
    type Error = Refusal;

    async fn list_notes(
        &self,
        (): (),
        params: ListNotesParams,
    ) -> Result<Reply<Vec<Note>>, Refusal> {
        Ok(self.list(params.limit_or_default(), &params.tag.unwrap_or_default())?.into())
    }

    async fn create_note(
        &self,
        (): (),
        draft: Draft,
    ) -> Result<Reply<Note, CreateNoteHeaders>, Refusal> {
        let note = self.create(draft)?;
        let headers = CreateNoteHeaders::new(format!("/notes/{}", note.id));
        Ok(Reply::new(note, headers))
    }

    async fn get_note(&self, (): (), id: i64) -> Result<Reply<Note>, Refusal> {
        Ok(self.get(id)?.into())
    }

    async fn replace_note(&self, (): (), id: i64, draft: Draft) -> Result<Reply<Note>, Refusal> {
        Ok(self.replace(id, draft)?.into())
    }

    async fn delete_note(&self, (): (), id: i64) -> Result<Reply<()>, Refusal> {
        self.notes.lock().remove(&id).map(|_| ().into()).ok_or_else(no_such_note)
    }

    async fn get_note_text(&self, (): (), id: i64) -> Result<Reply<String>, Refusal> {
        Ok(self.get(id)?.text.into())
    }
}
