//! Typed bodies on their way to and from the wire.

use std::convert::Infallible;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::body::Body;
use super::operation::{Case, Kind};
use super::rejection::{Rejection, from_json};
use super::write::{self, Argument};

/// A body that is about to be sent, as one of an operation's cases.
#[derive(Debug)]
pub struct Outgoing {
    pub(super) case: usize,
    pub(super) content: Result<Content, String>,
}

#[derive(Debug)]
pub(super) enum Content {
    Empty,
    Bytes(Body),
    Form(Value),
    // #if multipart
    Parts(Box<super::parts::Parts>),
    // #end
}

impl Outgoing {
    pub(super) fn new(content: Result<Content, String>) -> Self {
        Self { case: 0, content }
    }

    /// The same as the case at `index`, not the first.
    #[must_use]
    pub fn case(self, index: usize) -> Self {
        Self { case: index, ..self }
    }

    /// No body.
    pub fn empty() -> Self {
        Self::new(Ok(Content::Empty))
    }

    /// One JSON value.
    pub fn json<T: Serialize + ?Sized>(value: &T) -> Self {
        let bytes = serde_json::to_vec(value).map_err(|error| error.to_string());
        Self::new(bytes.map(|bytes| Content::Bytes(bytes.into())))
    }

    /// Text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::binary(text.into().into())
    }

    /// A URL-encoded form.
    pub fn form<T: Serialize + ?Sized>(value: &T) -> Self {
        Self::new(Argument::value(&value).map(Content::Form))
    }

    /// Bytes.
    pub fn binary(body: Body) -> Self {
        Self::new(Ok(Content::Bytes(body)))
    }
}

/// `value` as the URL-encoded form that `case` describes.
pub(super) fn form_body(case: &Case, value: &Value) -> Result<Body, String> {
    let fields = if let Kind::Form(fields) = case.2 { fields } else { &[] };
    write::form(fields, value).map(Body::from)
}

/// A body that has arrived and fits one of an operation's cases.
#[derive(Debug)]
pub struct Incoming {
    /// The index of that case.
    pub case: usize,
    pub(super) kind: Kind,
    /// Held in memory if its kind is buffered.
    pub(super) body: Body,
}

/// Each of these fails if the body does not have the form or the type asked for.
#[allow(clippy::missing_errors_doc)]
impl Incoming {
    /// Ignores the body.
    pub fn empty(self) -> Result<(), Rejection> {
        Ok(())
    }

    /// Stands in where an operation has no case to decode.
    pub fn never(self) -> Result<Infallible, Rejection> {
        Err(Rejection::malformed("the body is not documented".to_owned()))
    }

    /// One JSON value.
    pub fn json<T: DeserializeOwned>(self) -> Result<T, Rejection> {
        from_json(self.body.whole())
    }

    /// Text.
    pub fn text(self) -> Result<String, Rejection> {
        self.utf8().map(str::to_owned)
    }

    /// Bytes.
    pub fn binary(self) -> Result<Body, Rejection> {
        Ok(self.body)
    }

    pub(super) fn utf8(&self) -> Result<&str, Rejection> {
        str::from_utf8(self.body.whole())
            .map_err(|error| Rejection::malformed(format!("the body is not UTF-8: {error}")))
    }
}
