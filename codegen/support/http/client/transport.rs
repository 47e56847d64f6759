//! What all of a client's calls share.

use std::fmt;
use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::Url;

use super::super::operation::{Location, Operation};
use super::super::payload::Outgoing;
use super::super::write::Argument;
use super::call::{Call, Decoder, Pending};
use super::error::InvalidRequest;
use super::request;

/// A secret, and how a security scheme sends it.
#[derive(Clone)]
pub enum Credential {
    /// `Authorization: <scheme> <token>`.
    Token(&'static str, String),
    /// A user's name and password.
    Basic(String, String),
    /// A key in the header, query parameter or cookie of this name.
    Key(Location, &'static str, String),
}

/// An HTTP client, a base URL and the secrets for it.
#[derive(Clone)]
pub struct Transport(Arc<Settings>);

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) http: reqwest::Client,
    pub(super) base: Url,
    pub(super) headers: HeaderMap,
    pub(super) credentials: Vec<(&'static str, Credential)>,
    body_limit: u64,
}

impl Transport {
    /// Sends requests to paths under `base_url`.
    ///
    /// # Errors
    /// If that is not an `http` or `https` URL.
    pub fn new(http: reqwest::Client, base_url: &str) -> Result<Self, InvalidRequest> {
        let base = Url::parse(base_url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or_else(|| {
            InvalidRequest(
                "the base URL must be a valid URL that starts with http:// or https://".into(),
            )
        })?;
        let (headers, credentials) = (HeaderMap::new(), Vec::new());
        Ok(Self(Arc::new(Settings {
            http,
            base,
            headers,
            credentials,
            body_limit: 256 << 20,
        })))
    }

    /// Sets the secret of the scheme called `scheme`.
    #[must_use]
    pub fn with_credential(mut self, scheme: &'static str, credential: Credential) -> Self {
        let credentials = &mut Arc::make_mut(&mut self.0).credentials;
        credentials.retain(|(name, _)| *name != scheme);
        credentials.push((scheme, credential));
        self
    }

    /// Sets a header of every request.
    #[must_use]
    pub fn with_header(mut self, name: HeaderName, mut value: HeaderValue) -> Self {
        value.set_sensitive(true);
        Arc::make_mut(&mut self.0).headers.insert(name, value);
        self
    }

    /// Sets the most bytes of a reply that are read into memory.
    #[must_use]
    pub fn with_body_limit(mut self, limit: u64) -> Self {
        Arc::make_mut(&mut self.0).body_limit = limit;
        self
    }

    /// Prepares a request. `arguments` has a value for each of the operation's parameters.
    pub fn call<T, E, H>(
        &self,
        operation: &'static Operation,
        arguments: &[&dyn Argument],
        body: Option<Outgoing>,
        output: Decoder<T>,
        error: Decoder<E>,
    ) -> Call<T, E, H> {
        Call::new(self.prepare(operation, arguments, body), output, error)
    }

    fn prepare(
        &self,
        operation: &'static Operation,
        arguments: &[&dyn Argument],
        body: Option<Outgoing>,
    ) -> Pending {
        let request = request::build(&self.0, operation, arguments, body).map_err(InvalidRequest);
        Pending {
            operation,
            request,
            body_limit: self.0.body_limit,
        }
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings {
            base, credentials, ..
        } = &*self.0;
        let schemes: Vec<_> = credentials.iter().map(|(name, _)| name).collect();
        f.debug_struct("Transport")
            .field(
                "base",
                &format_args!("{}{}", base.origin().ascii_serialization(), base.path()),
            )
            .field("schemes", &schemes)
            .finish_non_exhaustive()
    }
}
