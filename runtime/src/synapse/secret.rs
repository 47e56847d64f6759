//! The key that signs callbacks, as Standard Webhooks defines it.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use standardwebhooks::Webhook;

const PREFIX: &str = "whsec_";
const FEWEST_BYTES: usize = 24;

/// A signing secret: `whsec_` and the base64 of at least 24 bytes. `Debug` hides it.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Secret {
    text: Arc<str>,
    pub(super) webhook: Arc<Webhook>,
}

/// Text that is not a [`Secret`].
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("a signing secret is `{PREFIX}` and the base64 of at least {FEWEST_BYTES} random bytes")]
pub struct BadSecret;

impl Secret {
    /// The text of the secret.
    pub fn expose(&self) -> &str {
        &self.text
    }

    /// The text of a new secret.
    #[cfg(feature = "server")]
    pub(super) fn random_text() -> String {
        let key = BASE64_STANDARD.encode(rand::random::<[u8; 32]>());
        format!("{PREFIX}{key}")
    }
}

impl FromStr for Secret {
    type Err = BadSecret;

    fn from_str(text: &str) -> Result<Self, BadSecret> {
        let webhook = (text.strip_prefix(PREFIX))
            .and_then(|key| BASE64_STANDARD.decode(key).ok())
            .filter(|key| key.len() >= FEWEST_BYTES)
            .and_then(|key| Webhook::from_bytes(key).ok())
            .ok_or(BadSecret)?;
        Ok(Self { text: text.into(), webhook: webhook.into() })
    }
}

impl TryFrom<String> for Secret {
    type Error = BadSecret;

    fn try_from(text: String) -> Result<Self, BadSecret> {
        text.parse()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").finish_non_exhaustive()
    }
}
