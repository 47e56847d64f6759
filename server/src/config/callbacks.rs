//! The `[callbacks]` table. Its defaults are the library's.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use specloom_runtime::net::AddressRules;
use specloom_runtime::synapse::Secret;
use specloom_runtime::synapse::server::CallbackOptions;

use super::check::Faults;

const LONGEST_WAIT: f64 = 30.0 * 86_400.0;

/// How callbacks are sent.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Callbacks {
    /// Private networks, addresses, or addresses with a port, that callbacks may reach. Public
    /// addresses need no entry.
    #[serde(default)]
    #[schemars(with = "Vec<String>", !default)]
    pub allow: AddressRules,
    /// The wait before each retry of a callback, give or take a fifth. When the list is spent, the
    /// task gets an event with code 4001.
    #[serde(default = "default_retry_seconds")]
    pub retry_seconds: Vec<f64>,
    /// How long an endpoint has to answer.
    #[serde(default = "default_timeout_seconds")]
    pub timeout_seconds: f64,
    /// Signing secrets by principal: `whsec_` and the base64 of at least 24 random bytes. Any other
    /// principal gets one that is kept in the database.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>", !default)]
    pub secrets: BTreeMap<String, Secret>,
    /// As `secrets`, but each value names the environment variable that holds the secret.
    #[serde(default)]
    #[schemars(!default)]
    pub secrets_env: BTreeMap<String, String>,
}

impl Default for Callbacks {
    fn default() -> Self {
        Self {
            allow: AddressRules::default(),
            retry_seconds: default_retry_seconds(),
            timeout_seconds: default_timeout_seconds(),
            secrets: BTreeMap::new(),
            secrets_env: BTreeMap::new(),
        }
    }
}

impl Callbacks {
    pub(crate) fn options(&self) -> CallbackOptions {
        let secrets = self.secrets.iter();
        CallbackOptions {
            allow: self.allow.clone(),
            retries: (self.retry_seconds.iter().copied().map(Duration::from_secs_f64)).collect(),
            timeout: Duration::from_secs_f64(self.timeout_seconds),
            secrets: (secrets.map(|(name, secret)| (name.as_str().into(), secret.clone())))
                .collect(),
        }
    }

    /// Reports what is wrong, and fills in the secrets that come from the environment.
    pub(super) fn check(&mut self, faults: &mut Faults) {
        let waits = self.retry_seconds.iter().enumerate();
        let waits = waits.map(|(index, wait)| (format!("retry_seconds.{index}"), wait));
        for (key, seconds) in waits.chain([("timeout_seconds".into(), &self.timeout_seconds)]) {
            if !(0.001..=LONGEST_WAIT).contains(seconds) {
                faults.add(format!("callbacks.{key}"), "a time is from 0.001 seconds to 30 days");
            }
        }
        for (principal, variable) in &self.secrets_env {
            let key = format!("callbacks.secrets_env.{principal}");
            let text = std::env::var(variable).map_err(anyhow::Error::from);
            match text.and_then(|text| Ok(text.trim().parse()?)) {
                Err(error) => faults.add(key, format!("`{variable}`: {error}")),
                Ok(secret) => {
                    if self.secrets.insert(principal.clone(), secret).is_some() {
                        faults.add(key, "this principal is in `secrets` too");
                    }
                }
            }
        }
    }
}

fn default_retry_seconds() -> Vec<f64> {
    let retries = CallbackOptions::default().retries;
    retries.iter().map(Duration::as_secs_f64).collect()
}

fn default_timeout_seconds() -> f64 {
    CallbackOptions::default().timeout.as_secs_f64()
}
