//! What a handler returns.

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

use super::super::body::{Body, Source};
use super::super::fields::Headers;
use super::super::operation::{Case, Kind, Operation};
use super::super::payload::{Content, Outgoing, form_body};
use super::super::write::{self, Argument};

/// A successful reply with the output `T` and the documented headers `H`.
#[derive(Debug)]
#[must_use]
pub struct Reply<T, H = ()> {
    form: Form<T, H>,
    status: Option<StatusCode>,
    headers: HeaderMap,
}

#[derive(Debug)]
enum Form<T, H> {
    Typed(T, H),
    Json(Bytes),
    Raw(Box<Response>),
}

impl<T, H> Reply<T, H> {
    /// A reply whose status and content type follow from `output`.
    pub fn new(output: T, headers: H) -> Self {
        Self::of(Form::Typed(output, headers))
    }

    /// The operation's first JSON reply, already encoded. The bytes are not copied or checked.
    pub fn encoded(json: impl Into<Bytes>) -> Self {
        Self::of(Form::Json(json.into()))
    }

    /// A reply that the document does not describe.
    pub fn raw(response: impl IntoResponse) -> Self {
        Self::of(Form::Raw(Box::new(response.into_response())))
    }

    /// Sets the status, as where the document gives only a range.
    pub fn with_status(self, status: StatusCode) -> Self {
        Self {
            status: Some(status),
            ..self
        }
    }

    /// Adds a header. It replaces any of that name that the reply would have had.
    pub fn with_header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.headers.append(name, value);
        self
    }

    fn of(form: Form<T, H>) -> Self {
        Self {
            form,
            status: None,
            headers: HeaderMap::new(),
        }
    }
}

impl<T, H: Default> From<T> for Reply<T, H> {
    fn from(output: T) -> Self {
        Self::new(output, H::default())
    }
}

/// The response for what a handler returned.
pub fn respond<T, H: Headers, E: IntoResponse>(
    operation: &Operation,
    result: Result<Reply<T, H>, E>,
    encode: fn(T) -> Outgoing,
) -> Response {
    let Reply {
        form,
        status,
        headers,
    } = match result {
        Ok(reply) => reply,
        Err(error) => return error.into_response(),
    };
    let response = match form {
        Form::Typed(output, documented) => build(operation, encode(output), &documented.values()),
        Form::Json(bytes) => encoded(operation, bytes),
        Form::Raw(response) => Ok(*response),
    };
    finish(response, status, headers)
}

fn encoded(operation: &Operation, json: Bytes) -> Result<Response, String> {
    let case = operation
        .outputs
        .iter()
        .position(|case| matches!(case.2, Kind::Json));
    let case = case.ok_or("the operation has no JSON reply")?;
    build(operation, Outgoing::binary(json.into()).case(case), &[])
}

fn build(
    operation: &Operation,
    output: Outgoing,
    values: &[&dyn Argument],
) -> Result<Response, String> {
    let case = &operation.outputs[output.case];
    let mut response = match output.content? {
        Content::Empty => Response::default(),
        // #if multipart
        Content::Parts(_) => return Err("only a request can be a multipart form".to_owned()),
        // #end
        Content::Form(value) => with_body(case, form_body(case, &value)?)?,
        Content::Bytes(body) => with_body(case, body)?,
    };
    // A range stands for its first code.
    let digits = case.0.as_bytes();
    *response.status_mut() = StatusCode::from_bytes(digits)
        .or_else(|_| StatusCode::from_bytes(&[digits[0], b'0', b'0']))
        .map_err(|error| error.to_string())?;
    for (param, value) in operation.headers.iter().zip(values) {
        let value = (**value).value()?;
        if !value.is_null() {
            let (name, value) = write::header(*param, &value)?;
            response.headers_mut().insert(name, value);
        }
    }
    Ok(response)
}

fn with_body(
    case: &Case,
    Body {
        source,
        content_type,
        length,
    }: Body,
) -> Result<Response, String> {
    let (body, length) = match source {
        Source::Whole(bytes) => (bytes.into(), None),
        Source::Stream(chunks) => (axum::body::Body::from_stream(chunks), length),
    };
    let mut response = Response::new(body);
    let headers = response.headers_mut();
    let content_type = match content_type {
        Some(own) => own
            .try_into()
            .map_err(|_| "the body's content type is not valid")?,
        None => HeaderValue::from_static(case.content_type()),
    };
    headers.insert(CONTENT_TYPE, content_type);
    if let Some(length) = length {
        headers.insert(CONTENT_LENGTH, length.into());
    }
    if matches!(case.2, Kind::Events) {
        // Without these, proxies hold events back.
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    }
    Ok(response)
}

fn finish(
    response: Result<Response, String>,
    status: Option<StatusCode>,
    headers: HeaderMap,
) -> Response {
    let mut response = match response {
        Ok(response) => response,
        Err(reason) => {
            let message = format!("the reply cannot be sent: {reason}");
            return (StatusCode::INTERNAL_SERVER_ERROR, message).into_response();
        }
    };
    if let Some(status) = status {
        *response.status_mut() = status;
    }
    if !headers.is_empty() {
        response.headers_mut().extend(headers);
    }
    response
}

impl IntoResponse for Body {
    fn into_response(self) -> Response {
        finish(
            with_body(&Case("", "*/*", Kind::Binary), self),
            None,
            HeaderMap::new(),
        )
    }
}
