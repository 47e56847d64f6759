//! Why a message does not fit its operation.

use std::fmt;

use http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::{Path, Segment};

use super::body::BodyError;
use super::operation::Location;

/// A message that does not have the form that the document gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// What sort of fault it is.
    pub kind: RejectionKind,
    /// Where it is.
    pub location: Location,
    /// The parameter or field at fault, as in `limit` or `input[0].type`.
    pub field: Option<String>,
    /// A sentence for the sender, which names the field or the limit.
    pub message: String,
}

/// The sorts of [`Rejection`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RejectionKind {
    /// A required value is absent.
    Missing,
    /// A value has the wrong type.
    Invalid,
    /// The body cannot be parsed, nests too deeply or was cut off.
    Malformed,
    /// The body is longer than allowed.
    TooLarge {
        /// The most bytes allowed.
        limit: u64,
    },
    /// The operation takes no body of this content type.
    UnsupportedMediaType,
    /// The path resembles an operation's, but fits none.
    NotFound,
    /// The path fits only operations with other methods.
    MethodNotAllowed,
}

impl Rejection {
    /// The status that HTTP has for this fault.
    pub fn status(&self) -> StatusCode {
        use RejectionKind::*;
        match self.kind {
            Missing | Invalid | Malformed => StatusCode::BAD_REQUEST,
            TooLarge { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            UnsupportedMediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            NotFound => StatusCode::NOT_FOUND,
            MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        }
    }

    pub(super) fn new(kind: RejectionKind, location: Location, message: String) -> Self {
        Self { kind, location, field: None, message }
    }

    pub(super) fn malformed(message: String) -> Self {
        Self::new(RejectionKind::Malformed, Location::Body, message)
    }

    pub(super) fn missing(location: Location, field: &str) -> Self {
        Self::at(RejectionKind::Missing, location, field, format_args!("is required"))
    }

    pub(super) fn invalid(location: Location, field: &str, reason: impl fmt::Display) -> Self {
        Self::at(RejectionKind::Invalid, location, field, format_args!("is not valid: {reason}"))
    }

    fn at(kind: RejectionKind, location: Location, field: &str, fault: fmt::Arguments<'_>) -> Self {
        let mut message = match field {
            "" => format!("the body {fault}"),
            _ => format!("{location} `{field}` {fault}"),
        };
        // serde quotes the value, which may be as long as the body.
        if let Some((end, _)) = message.char_indices().nth(400) {
            message.replace_range(end.., "...");
        }
        Self { kind, location, field: (!field.is_empty()).then(|| field.to_owned()), message }
    }

    /// `error`, found at `path` inside the value called `name`.
    fn decoding(location: Location, name: &str, path: &Path, error: &serde_json::Error) -> Self {
        if !error.is_data() {
            return Self::malformed(format!("the body is not valid JSON: {error}"));
        }
        let mut field = name.to_owned();
        for segment in path {
            match segment {
                Segment::Seq { index } => field += &format!("[{index}]"),
                Segment::Map { key } => descend(&mut field, key),
                Segment::Enum { .. } | Segment::Unknown => {}
            }
        }
        let reason = error.to_string();
        // serde names a missing field only in its message.
        match reason.strip_prefix("missing field `").and_then(|rest| rest.split_once('`')) {
            Some((key, _)) => {
                descend(&mut field, key);
                Self::missing(location, &field)
            }
            None => Self::invalid(location, &field, reason),
        }
    }
}

fn descend(field: &mut String, key: &str) {
    if !field.is_empty() {
        field.push('.');
    }
    field.push_str(key);
}

/// Decodes a JSON body.
pub(super) fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Rejection> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // Tracking the path slows decoding down, so only a body that failed is read that way.
    serde_json::from_slice(bytes).map_err(|error| {
        let mut again = serde_json::Deserializer::from_slice(bytes);
        let mut track = serde_path_to_error::Track::new();
        let _ = T::deserialize(serde_path_to_error::Deserializer::new(&mut again, &mut track));
        Rejection::decoding(Location::Body, "", &track.path(), &error)
    })
}

/// Decodes the value called `name`.
pub(super) fn from_value<T: DeserializeOwned>(
    location: Location,
    name: &str,
    value: Value,
) -> Result<T, Rejection> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| Rejection::decoding(location, name, error.path(), error.inner()))
}

impl From<BodyError> for Rejection {
    fn from(error: BodyError) -> Self {
        let kind = match error {
            BodyError::TooLarge { limit } => RejectionKind::TooLarge { limit },
            BodyError::Invalid(_) | BodyError::Transport(_) => RejectionKind::Malformed,
        };
        Self::new(kind, Location::Body, error.to_string())
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Rejection {}
