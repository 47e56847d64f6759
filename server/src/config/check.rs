//! The rules of a configuration that its types do not express.

use std::collections::HashSet;
use std::io;

use specloom_drivers::sandbox::Sandbox;

use super::Config;
use crate::token;

/// One thing wrong with a configuration.
pub(super) struct Fault {
    /// Where, as in `harnesses.1.id`.
    pub key: String,
    pub message: String,
}

#[derive(Default)]
pub(super) struct Faults(Vec<Fault>);

impl Faults {
    pub fn add(&mut self, key: impl Into<String>, message: impl Into<String>) {
        self.0.push(Fault { key: key.into(), message: message.into() });
    }
}

/// Everything wrong with `config`. Fills in the tokens that come from variables and files.
pub(super) fn faults(config: &mut Config, sandbox: &Sandbox) -> Vec<Fault> {
    let mut faults = Faults::default();
    transport(config, &mut faults);
    tokens(config, &mut faults);
    config.callbacks.check(&mut faults);
    harnesses(config, sandbox, &mut faults);
    faults.0
}

fn transport(config: &Config, faults: &mut Faults) {
    if let Some(tls) = &config.tls {
        if let Err(error) = crate::tls::acceptor(tls) {
            faults.add("tls", format!("{error:#}"));
        }
    } else if !config.listen.ip().is_loopback() && !config.behind_tls_proxy {
        faults.add(
            "listen",
            "beyond loopback, tokens must not travel in the clear: add a [tls] table, or set \
             `behind_tls_proxy = true` if a proxy ends TLS",
        );
    }
}

fn tokens(config: &mut Config, faults: &mut Faults) {
    if config.tokens.is_empty() {
        faults.add("tokens", "no tokens: add a [[tokens]] table with `principal` and `token`");
    }
    let mut seen = HashSet::new();
    for (index, entry) in config.tokens.iter_mut().enumerate() {
        if entry.principal.is_empty() {
            faults.add(format!("tokens.{index}.principal"), "the principal is empty");
        }
        let (key, source, token) = match (&entry.token, &entry.token_env, &entry.token_file) {
            (Some(text), None, None) => ("token", String::new(), token::parse(text)),
            (None, Some(name), None) => {
                let text = std::env::var(name).map_err(io::Error::other);
                ("token_env", format!("`{name}`: "), text.and_then(|text| token::parse(&text)))
            }
            (None, None, Some(file)) => {
                ("token_file", format!("{}: ", file.display()), token::read(file))
            }
            _ => {
                let message = "give one of `token`, `token_env` and `token_file`";
                faults.add(format!("tokens.{index}"), message);
                continue;
            }
        };
        let key = format!("tokens.{index}.{key}");
        match token {
            Err(error) => faults.add(key, format!("{source}{error}")),
            Ok(token) if !seen.insert(token.clone()) => {
                faults.add(key, "this token is listed twice");
            }
            Ok(token) => entry.token = Some(token),
        }
    }
}

fn harnesses(config: &Config, sandbox: &Sandbox, faults: &mut Faults) {
    let mut seen = HashSet::new();
    for (index, harness) in config.harnesses.iter().enumerate() {
        let id = &harness.id;
        let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        if id.is_empty() || !id.chars().all(plain) {
            faults.add(format!("harnesses.{index}.id"), "an id is letters, digits, `-` and `_`");
        } else if !seen.insert(id) {
            faults.add(format!("harnesses.{index}.id"), format!("the id `{id}` is repeated"));
        }
        if let Err(error) = harness.kind.driver(sandbox) {
            faults.add(format!("harnesses.{index}.{}", error.key), error.message);
        }
    }
}
