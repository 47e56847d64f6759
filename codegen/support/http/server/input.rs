//! A request on its way to a handler.

use std::mem;

use axum::body::HttpBody;
use futures_util::StreamExt;
use http::header::CONTENT_TYPE;
use http::request::Parts;

use super::super::body::{Body, BodyError};
use super::super::fields::Fields;
use super::super::operation::{Case, Kind, Location, Operation, best_fit};
use super::super::payload::Incoming;
use super::super::rejection::{Rejection, RejectionKind};

/// The parameters and the body of a request whose path fits an operation.
#[derive(Debug)]
pub struct Input {
    /// The parameters.
    pub fields: Fields,
    cases: &'static [Case],
    body: axum::body::Body,
    limit: u64,
}

impl Input {
    pub(super) fn new(
        operation: &'static Operation,
        path: Vec<String>,
        Parts { uri, headers, .. }: Parts,
        body: axum::body::Body,
        limit: u64,
    ) -> Self {
        let fields = Fields {
            params: operation.params,
            next: 0,
            path,
            uri,
            headers,
        };
        Self {
            fields,
            cases: operation.bodies,
            body,
            limit,
        }
    }

    /// A body that must be there. Where a case allows it, it may have no bytes.
    ///
    /// # Errors
    /// If it is absent, too large or of an undocumented content type.
    pub async fn body(&mut self) -> Result<Incoming, Rejection> {
        let mut body = self.limited()?;
        let case = self.choose(&body);
        let may_be_empty =
            |case: &usize| !matches!(self.cases[*case].2, Kind::Json | Kind::Multipart(_));
        if !case.as_ref().is_ok_and(may_be_empty) && body.is_empty().await? {
            return Err(Rejection::missing(Location::Body, ""));
        }
        self.incoming(case?, body).await
    }

    /// A body that may be absent. One with no bytes is absent, whatever its content type.
    ///
    /// # Errors
    /// If it is too large or of an undocumented content type.
    pub async fn optional_body(&mut self) -> Result<Option<Incoming>, Rejection> {
        let mut body = self.limited()?;
        if body.is_empty().await? {
            return Ok(None);
        }
        self.incoming(self.choose(&body)?, body).await.map(Some)
    }

    fn limited(&mut self) -> Result<Body, BodyError> {
        let (limit, length) = (self.limit, self.body.size_hint().exact());
        if length.is_some_and(|length| length > limit) {
            return Err(BodyError::TooLarge { limit });
        }
        let mut total = 0;
        let chunks = mem::take(&mut self.body)
            .into_data_stream()
            .map(move |chunk| {
                let chunk = chunk.map_err(|cause| BodyError::from(cause.into_inner()))?;
                total += chunk.len() as u64;
                if total > limit {
                    Err(BodyError::TooLarge { limit })
                } else {
                    Ok(chunk)
                }
            });
        let content_type = self
            .fields
            .headers
            .get(CONTENT_TYPE)
            .and_then(|it| it.to_str().ok());
        Ok(Body {
            content_type: content_type.map(str::to_owned),
            length,
            ..Body::from_stream(chunks)
        })
    }

    fn choose(&self, body: &Body) -> Result<usize, Rejection> {
        let content_type = body.content_type().unwrap_or_default();
        let is_any_file = |Case(_, media, _): &Case| *media == "application/octet-stream";
        best_fit(self.cases.iter().enumerate(), content_type)
            .or_else(|| self.cases.iter().position(is_any_file))
            .ok_or_else(|| {
                let wanted: Vec<_> = self.cases.iter().map(|case| case.1).collect();
                let message = format!("the body's Content-Type must be {}", wanted.join(" or "));
                Rejection::new(RejectionKind::UnsupportedMediaType, Location::Body, message)
            })
    }

    async fn incoming(&mut self, case: usize, body: Body) -> Result<Incoming, Rejection> {
        let kind = self.cases[case].2;
        let body = if kind.is_buffered() {
            body.buffered(self.limit).await?
        } else {
            body
        };
        Ok(Incoming { case, kind, body })
    }
}
