//! Who is calling: bearer tokens and the principals that they stand for.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use parking_lot::RwLock;
use sha2::{Digest, Sha256};

/// The owner of tasks, sessions and files. One principal never sees another's objects.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Principal(Arc<str>);

impl Principal {
    /// The principal of this name.
    pub fn new(name: impl Into<Arc<str>>) -> Self {
        Self(name.into())
    }

    /// Its name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Principal {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Principal {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Why a request has no principal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AuthError {
    /// There is no `Authorization` header.
    #[error("This request needs a bearer token.")]
    Missing,
    /// The header is malformed, or its token is unknown or revoked.
    #[error("The bearer token is not valid.")]
    Invalid,
}

/// The bearer tokens that a server accepts. Clones share one table.
///
/// Only digests are kept, so a look-up's timing says nothing about a token.
#[derive(Clone, Default)]
pub struct Tokens(Arc<RwLock<HashMap<[u8; 32], Principal>>>);

impl Tokens {
    /// A table of `(principal, token)` pairs. A principal may have several tokens.
    pub fn new<P: Into<Principal>, T: AsRef<str>>(pairs: impl IntoIterator<Item = (P, T)>) -> Self {
        let tokens = Self::default();
        tokens.replace(pairs);
        tokens
    }

    /// Swaps the whole table. Tokens left out are refused from the next request on.
    pub fn replace<P: Into<Principal>, T: AsRef<str>>(
        &self,
        pairs: impl IntoIterator<Item = (P, T)>,
    ) {
        let table = pairs
            .into_iter()
            .map(|(principal, token)| (digest(token.as_ref()), principal.into()))
            .collect();
        *self.0.write() = table;
    }

    /// The principal behind a request.
    ///
    /// An application with its own authentication puts a [`Principal`] into the request's
    /// extensions, which then stands in for a token.
    ///
    /// # Errors
    /// [`AuthError`] if there is neither that nor a token in the table.
    pub fn authenticate(&self, request: &Parts) -> Result<Principal, AuthError> {
        if let Some(principal) = request.extensions.get::<Principal>() {
            return Ok(principal.clone());
        }
        let header = request.headers.get(AUTHORIZATION);
        let header = header.ok_or(AuthError::Missing)?.to_str().ok();
        let (_, token) = header
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or(AuthError::Invalid)?;
        let digest = digest(token.trim());
        let table = self.0.read();
        table.get(&digest).cloned().ok_or(AuthError::Invalid)
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens").finish_non_exhaustive()
    }
}

/// A new unguessable string of 256 random bits, safe in a header and in a URL.
pub fn random_token() -> String {
    use base64::Engine as _;
    base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(tokens: &Tokens, header: Option<&str>, expected: Result<&str, AuthError>) {
        let mut request = axum::http::Request::builder();
        if let Some(header) = header {
            request = request.header(AUTHORIZATION, header);
        }
        let (parts, ()) = request.body(()).unwrap().into_parts();
        assert_eq!(tokens.authenticate(&parts), expected.map(Principal::from));
    }

    #[test]
    fn only_a_listed_bearer_token_names_a_principal() {
        let tokens = Tokens::new([("alice", "a")]);
        check(&tokens, Some("Bearer a"), Ok("alice"));
        check(&tokens, Some("bearer  a"), Ok("alice"));
        check(&tokens, Some("Basic a"), Err(AuthError::Invalid));
        check(&tokens, Some("Bearer "), Err(AuthError::Invalid));
        check(&tokens, None, Err(AuthError::Missing));
        tokens.replace([("bob", "b")]);
        check(&tokens, Some("Bearer a"), Err(AuthError::Invalid));
    }
}
