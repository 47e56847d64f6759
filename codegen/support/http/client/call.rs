//! Sends a request and sorts its reply.

use std::fmt;
use std::future::IntoFuture;
use std::marker::PhantomData;
use std::time::Duration;

use bytes::Bytes;
use futures_util::TryStreamExt;
use futures_util::future::BoxFuture;
use http::StatusCode;
use http::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::RequestBuilder;

use super::super::body::{Body, BodyError, Source};
use super::super::operation::{Case, Kind, Operation, Param, best_fit};
use super::super::payload::Incoming;
use super::super::rejection::Rejection;
use super::error::{Error, InvalidRequest};
// #if fields

use super::super::fields::{Fields, Headers};
// #end

pub(super) type Decoder<T> = fn(Incoming) -> Result<T, Rejection>;

/// A request that is sent when it is awaited.
///
/// `T` is its output, `E` its documented error body and `H` its documented headers.
#[must_use = "a call is sent only when it is awaited"]
pub struct Call<T, E, H = ()> {
    pending: Pending,
    output: Decoder<T>,
    error: Decoder<E>,
    headers: PhantomData<fn() -> H>,
}

impl<T, E, H> Call<T, E, H> {
    pub(super) fn new(pending: Pending, output: Decoder<T>, error: Decoder<E>) -> Self {
        Self {
            pending,
            output,
            error,
            headers: PhantomData,
        }
    }

    /// The operation that it calls.
    pub fn operation(&self) -> &'static Operation {
        self.pending.operation
    }

    /// Sets a header, in place of any of that name. `Accept` chooses among content types.
    pub fn header(
        mut self,
        name: impl TryInto<HeaderName>,
        value: impl TryInto<HeaderValue>,
    ) -> Self {
        match (name.try_into(), value.try_into()) {
            (Ok(name), Ok(value)) => {
                self.map(|it| it.headers([(name, value)].into_iter().collect()))
            }
            _ => {
                self.pending.request = Err(InvalidRequest(
                    "a header's name or value is not valid".into(),
                ));
                self
            }
        }
    }

    /// Gives up if the whole reply, a stream included, has not arrived after `timeout`.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.map(|request| request.timeout(timeout))
    }

    /// Changes the request in any other way.
    pub fn map(mut self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        self.pending.request = self.pending.request.map(change);
        self
    }

    /// Gives a successful reply's body as bytes, whatever the document says that it holds.
    pub fn raw(self) -> Call<Body, E, H> {
        Call::new(self.pending, Incoming::binary, self.error)
    }

    /// Sends the request, and returns the status and headers along with the output.
    ///
    /// # Errors
    /// For anything but a documented success.
    pub async fn send(self) -> Result<Response<T, H>, Error<E>> {
        let Self {
            pending:
                Pending {
                    operation,
                    request,
                    body_limit,
                },
            output,
            error,
            ..
        } = self;
        let request = request.map_err(Error::Request)?;
        let sent = request.send().await;
        // The URL may hold an API key.
        let response = sent.map_err(|cause| Error::Transport(cause.without_url()))?;
        let (raw, outcome) = receive(operation, response, body_limit)
            .await
            .map_err(Error::Body)?;
        match outcome {
            Outcome::Output(incoming) => match output(incoming) {
                Ok(body) => Ok(raw.with(body)),
                Err(fault) => Err(Error::Decode {
                    response: Box::new(raw),
                    message: fault.message,
                }),
            },
            Outcome::Error(incoming) => match error(incoming) {
                Ok(body) => Err(Error::Documented(Box::new(raw.with(body)))),
                Err(_) => Err(Error::Undocumented(Box::new(raw))),
            },
            Outcome::Other => Err(Error::Undocumented(Box::new(raw))),
        }
    }
}

impl<T: 'static, E: 'static, H: 'static> IntoFuture for Call<T, E, H> {
    type Output = Result<T, Error<E>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { Ok(self.send().await?.body) })
    }
}

impl<T, E, H> fmt::Debug for Call<T, E, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Call")
            .field(&self.pending.operation.id)
            .finish()
    }
}

pub(super) struct Pending {
    pub(super) operation: &'static Operation,
    pub(super) request: Result<RequestBuilder, InvalidRequest>,
    pub(super) body_limit: u64,
}

/// A reply: its status, all its headers and its body.
pub struct Response<T, H = ()> {
    /// Its status.
    pub status: StatusCode,
    /// All its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: T,
    documented: &'static [Param],
    typed: PhantomData<fn() -> H>,
}

impl<T, H> Response<T, H> {
    // #if fields
    /// The headers that the document describes, as their types.
    ///
    /// # Errors
    /// If one is missing or has the wrong type.
    pub fn documented_headers(&self) -> Result<H, Rejection>
    where
        H: Headers,
    {
        let (params, headers) = (self.documented, self.headers.clone());
        H::read(&mut Fields {
            params,
            next: 0,
            path: Vec::new(),
            uri: http::Uri::default(),
            headers,
        })
    }

    // #end
    fn with<U, G>(self, body: U) -> Response<U, G> {
        let Self {
            status,
            headers,
            documented,
            ..
        } = self;
        Response {
            status,
            headers,
            body,
            documented,
            typed: PhantomData,
        }
    }
}

impl<T: fmt::Debug, H> fmt::Debug for Response<T, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Header values are left out, since they may hold a session's cookie.
        f.debug_struct("Response")
            .field("status", &self.status)
            .field("body", &self.body)
            .finish_non_exhaustive()
    }
}

enum Outcome {
    Output(Incoming),
    Error(Incoming),
    Other,
}

/// Finds the reply's case, and reads the body unless it is a stream for the caller.
async fn receive(
    operation: &'static Operation,
    mut response: reqwest::Response,
    limit: u64,
) -> Result<(Response<Bytes>, Outcome), BodyError> {
    let status = response.status();
    let length = response.content_length();
    let headers = std::mem::take(response.headers_mut());
    let content_type = headers
        .get(CONTENT_TYPE)
        .and_then(|it| it.to_str().ok())
        .map(str::to_owned);

    let is_error = status.as_u16() >= 400;
    let cases = if is_error {
        operation.errors
    } else {
        operation.outputs
    };
    let case = choose(cases, status, content_type.as_deref().unwrap_or_default());
    let chunks = response.bytes_stream().map_err(reqwest::Error::without_url);
    let mut body = Body {
        content_type,
        length,
        ..Body::from_stream(chunks)
    };
    if is_error || case.is_none_or(|case| cases[case].2.is_buffered()) {
        body = body.buffered(limit).await?;
    }
    let bytes = if let Source::Whole(bytes) = &body.source {
        bytes.clone()
    } else {
        Bytes::new()
    };
    let outcome = match case.map(|case| Incoming {
        case,
        kind: cases[case].2,
        body,
    }) {
        Some(incoming) if is_error => Outcome::Error(incoming),
        Some(incoming) => Outcome::Output(incoming),
        None => Outcome::Other,
    };
    let documented = operation.headers;
    Ok((
        Response {
            status,
            headers,
            body: bytes,
            documented,
            typed: PhantomData,
        },
        outcome,
    ))
}

fn choose(cases: &[Case], status: StatusCode, content_type: &str) -> Option<usize> {
    let range = format!("{}XX", status.as_u16() / 100);
    let under = |wanted| {
        cases
            .iter()
            .enumerate()
            .filter(move |(_, case)| case.0.split(' ').any(|it| it == wanted))
    };
    let wanted = [status.as_str(), &range, "default"];
    let mut candidates = wanted
        .into_iter()
        .map(under)
        .find(|it| it.clone().next().is_some())?;
    best_fit(candidates.clone(), content_type).or_else(|| {
        // Servers mislabel bodies. But anything else read as events would look like none.
        let (index, case) = candidates.find(|(_, case)| !matches!(case.2, Kind::Events))?;
        (matches!(case.2, Kind::Json) || candidates.next().is_none()).then_some(index)
    })
}
