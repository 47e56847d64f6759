//! The engine's ids as UHP spells them. An id that cannot be ours is simply not found.

use std::str::FromStr;

use crate::driver::{FileId, SessionId, TaskId};
use crate::engine::{EngineError, Missing};
use crate::uhp::ApiError;

/// The wire id of the harness with this config id.
pub fn harness(id: &str) -> String {
    format!("chrn_{id}")
}

/// The config id inside a harness's wire id.
pub fn parse_harness(id: &str) -> Result<&str, ApiError> {
    id.strip_prefix("chrn_").ok_or_else(|| not_found(Missing::Harness))
}

/// The wire id of a task.
pub fn response(id: TaskId) -> String {
    format!("resp_{id}")
}

/// The task behind a response's id.
pub fn parse_response(id: &str) -> Result<TaskId, ApiError> {
    parse("resp_", id).ok_or_else(|| not_found(Missing::Task))
}

/// The wire id of a session.
pub fn session(id: SessionId) -> String {
    format!("hsess_{id}")
}

/// The session behind a wire id.
pub fn parse_session(id: &str) -> Result<SessionId, ApiError> {
    parse("hsess_", id).ok_or_else(|| not_found(Missing::Session))
}

/// The wire id of an upload or an artifact.
pub fn file(id: FileId) -> String {
    format!("file_{id}")
}

/// The file behind a wire id.
pub fn parse_file(id: &str) -> Result<FileId, ApiError> {
    parse("file_", id).ok_or_else(|| not_found(Missing::File))
}

/// The id of the container that holds a session's artifacts.
pub(super) fn container(id: SessionId) -> String {
    format!("cntr_{id}")
}

pub(super) fn parse_container(id: &str) -> Result<SessionId, ApiError> {
    parse("cntr_", id).ok_or_else(|| not_found(Missing::File))
}

/// The id of the question on which this task ended.
pub(super) fn question(asker: TaskId) -> String {
    format!("inreq_{asker}")
}

pub(super) fn parse_question(id: &str) -> Option<TaskId> {
    parse("inreq_", id)
}

fn parse<T: FromStr>(prefix: &str, id: &str) -> Option<T> {
    id.strip_prefix(prefix)?.parse().ok()
}

fn not_found(what: Missing) -> ApiError {
    EngineError::NotFound(what).into()
}
