//! From text to a checked [`Config`], with the line of every fault.

use std::io;
use std::net::SocketAddr;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::{Config, Harness, Kind, Token, check};
use crate::token;

/// Why a configuration cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// A file could not be read or written.
    #[error("cannot use {}", .0.display())]
    Io(PathBuf, #[source] io::Error),
    /// The faults, each as `FILE:LINE: what is wrong`. They never quote the line or a misplaced
    /// value, which may be a token.
    #[error("{}", .0.join("\n"))]
    Invalid(Vec<String>),
}

/// The keys that a reload applies.
const RELOADED: [&str; 4] = ["tokens", "groups", "tls", "harnesses"];

const STARTER: &str = r#"
[[harnesses]]
id = "echo"
kind = "scripted"
"#;

impl Config {
    /// Reads and checks the file at `path`.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let (mut config, text) = Self::read(path)?;
        let sandbox =
            config.open_sandbox().map_err(|error| ConfigError::Io(path.to_owned(), error))?;
        let faults = check::faults(&mut config, &sandbox);
        if faults.is_empty() {
            return Ok(config);
        }
        let document = DeValue::Table(DeTable::parse_recoverable(&text).0.into_inner());
        let located = faults
            .iter()
            .map(|fault| describe(path, &text, offset(&document, &fault.key), &fault.message));
        Err(ConfigError::Invalid(located.collect()))
    }

    /// The file at `path` and its text, whether or not this process has the programs and secrets
    /// that it names.
    pub(crate) fn read(path: &Path) -> Result<(Self, String), ConfigError> {
        let io = |error| ConfigError::Io(path.to_owned(), error);
        let text = std::fs::read_to_string(path).map_err(io)?;
        let mut config = decode(&text, path)?;
        let file = std::path::absolute(path).map_err(io)?;
        config.resolve(file.parent().unwrap_or(&file));
        config.file = Some(file);
        config.fixed = text.parse().unwrap_or_default();
        config.fixed.retain(|key, _| !RELOADED.contains(&key));
        Ok((config, text))
    }

    /// The configuration of a server started without a file: loopback, one scripted harness, and
    /// the token in `data_dir/token`, which is made on first use.
    pub fn starter(
        listen: Option<SocketAddr>,
        data_dir: Option<&Path>,
    ) -> Result<Self, ConfigError> {
        let mut config = decode(STARTER, Path::new("the built-in configuration"))?;
        config.listen = listen.unwrap_or(config.listen);
        if !config.listen.ip().is_loopback() {
            let message = "listening beyond loopback needs a config file that sets up TLS";
            return Err(ConfigError::Invalid(vec![message.into()]));
        }
        let data_dir = data_dir.unwrap_or(&config.data_dir);
        let file = data_dir.join(token::FILE);
        let io = |error| ConfigError::Io(file.clone(), error);
        config.data_dir = std::path::absolute(data_dir).map_err(io)?;
        config.tokens.push(Token {
            principal: "local".into(),
            token: Some(token::read_or_make(&config.data_dir).map_err(io)?),
            token_env: None,
            token_file: None,
        });
        tracing::info!("no config file given: the bearer token is in {}", file.display());
        Ok(config)
    }

    fn resolve(&mut self, folder: &Path) {
        let resolve = |path: &Path| match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => folder.join(path),
        };
        let tls = self.tls.iter_mut().flat_map(|tls| [&mut tls.certificate, &mut tls.key]);
        let tokens = self.tokens.iter_mut().filter_map(|entry| entry.token_file.as_mut());
        for path in tls.chain(tokens).chain([&mut self.data_dir]) {
            *path = resolve(path);
        }
        for harness in &mut self.harnesses {
            if let Kind::Acp(config) = &mut harness.kind {
                config.resolve(resolve);
            }
        }
    }
}

fn decode(text: &str, path: &Path) -> Result<Config, ConfigError> {
    let invalid = |error: toml::de::Error, kinds_keys: &[Range<usize>]| {
        let span = error.span().unwrap_or_default();
        let mut message = reworded(error.message());
        if message.starts_with("unknown key") && kinds_keys.contains(&span) {
            message += &format!(", or for any kind `{}`", Harness::COMMON_KEYS.join("`, `"));
        }
        ConfigError::Invalid(vec![describe(path, text, span.start, &message)])
    };
    let mut document = DeTable::parse(text).map_err(|error| invalid(error, &[]))?;
    let kinds_keys: Vec<_> = match document.get_mut().get_mut("harnesses").map(Spanned::get_mut) {
        Some(DeValue::Array(harnesses)) => harnesses.iter_mut().flat_map(nest_under_kind).collect(),
        _ => Vec::new(),
    };
    Config::deserialize(Deserializer::from(document)).map_err(|error| invalid(error, &kinds_keys))
}

/// Serde's `message` in TOML's words, and without the value that it quotes.
fn reworded(message: &str) -> String {
    let mismatch = message.strip_prefix("invalid type: ");
    let Some((found, wanted)) = mismatch.and_then(|it| it.rsplit_once(", expected ")) else {
        let message = message.replace(" field `", " key `").replace(" variant `", " value `");
        return message.replace("socket address syntax", "address: write it as \"127.0.0.1:8080\"");
    };
    let found = match found.split(' ').next() {
        Some("map") => "a table",
        Some("sequence") => "a list",
        Some("string") => "a string",
        Some("boolean") => "a boolean",
        _ => "a number",
    };
    let wanted = match wanted {
        "a sequence" if found == "a table" => "a list, whose tables take [[double brackets]]",
        "a sequence" => "a list",
        "a map" => "a table",
        _ if wanted.starts_with("struct ") => "a table",
        _ if wanted.ends_with("socket address") => "an address such as \"127.0.0.1:8080\"",
        _ if wanted.starts_with("a nonzero u") => "a whole number from 1",
        "u32" | "u64" => "a whole number",
        "f64" => "a number",
        _ => wanted,
    };
    format!("expected {wanted}, found {found}")
}

/// Turns `kind = "acp"` and its keys into `kind.acp = {keys}`. Serde would buffer an internally
/// tagged table, and an error inside it would lose its line. Gives the places of those keys.
fn nest_under_kind(harness: &mut Spanned<DeValue<'_>>) -> Vec<Range<usize>> {
    let span = harness.span();
    let DeValue::Table(table) = harness.get_mut() else {
        return Vec::new();
    };
    let (mut common, mut own): (DeTable, DeTable) = std::mem::take(table)
        .into_iter()
        .partition(|(key, _)| Harness::COMMON_KEYS.contains(&key.get_ref().as_ref()));
    let places = own.keys().map(Spanned::span).collect();
    if let Some((key, mut kind)) = own.remove_entry("kind") {
        if let DeValue::String(name) = kind.get_ref() {
            let name = Spanned::new(kind.span(), name.clone());
            let nested = [(name, Spanned::new(span, DeValue::Table(own)))];
            *kind.get_mut() = DeValue::Table(nested.into_iter().collect());
        }
        common.insert(key, kind);
    }
    *table = common;
    places
}

/// Where the dotted `key` is, or the nearest table above it that exists.
fn offset(document: &DeValue<'_>, key: &str) -> usize {
    let (mut value, mut offset) = (document, 0);
    for step in key.split('.') {
        let next = step.parse::<usize>().map_or_else(|_| value.get(step), |index| value.get(index));
        let Some(next) = next else { break };
        (value, offset) = (next.get_ref(), next.span().start);
    }
    offset
}

fn describe(path: &Path, text: &str, offset: usize, message: &str) -> String {
    let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
    format!("{}:{line}: {message}", path.display())
}
