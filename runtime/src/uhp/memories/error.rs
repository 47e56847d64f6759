//! The chapter's refusals (§12), and the checks on size that several requests share.

use serde_json::Value;

use crate::uhp::server::depth;
use crate::uhp::{ApiError, ErrorCode};

pub(super) type Result<T> = std::result::Result<T, ApiError>;

/// Also the answer about a memory on which the caller holds nothing.
pub(super) fn no_memory() -> ApiError {
    ApiError::new(ErrorCode::MemoryNotFound, "No such memory.")
}

pub(super) fn no_record() -> ApiError {
    ApiError::new(ErrorCode::MemoryRecordNotFound, "No such record in this memory.")
}

pub(super) fn invalid(param: &str, message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::MemoryInvalid, message).with_param(param)
}

pub(super) fn unsupported(message: &str) -> ApiError {
    ApiError::new(ErrorCode::MemoryUnsupported, message)
}

/// Refuses `param` if its `size`, in `unit`, is over `limit`.
pub(super) fn at_most(param: &str, size: usize, limit: usize, unit: &str) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    Err(invalid(param, format!("`{param}` is limited to {limit} {unit}."))
        .with_detail("limit", limit))
}

/// Refuses a name that is blank or longer than 300 characters.
pub(super) fn named(param: &str, name: &str) -> Result<()> {
    if name.trim().is_empty() {
        return Err(invalid(param, format!("`{param}` is empty.")));
    }
    at_most(param, name.chars().count(), 300, "characters")
}

/// Refuses JSON of more than `bytes`, or nested more than `levels` deep.
pub(super) fn modest(param: &str, value: &Value, bytes: usize, levels: usize) -> Result<()> {
    at_most(param, depth(value), levels, "levels of nesting")?;
    at_most(param, value.to_string().len(), bytes, "bytes of JSON")
}

/// A count that the caller may give, from 1 to `most`.
pub(super) fn count<T: TryInto<usize>>(
    param: &str,
    given: Option<T>,
    default: usize,
    most: usize,
) -> Result<usize> {
    let count = given.map_or(Some(default), |given| given.try_into().ok());
    count
        .filter(|count| (1..=most).contains(count))
        .ok_or_else(|| invalid(param, format!("`{param}` must be from 1 to {most}.")))
}
