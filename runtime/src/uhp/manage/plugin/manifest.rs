//! `plugin.json` (Agent Plugins §5).

use serde_json::Value;
use specloom_generated::uhp::PluginManifest;

use super::{Bundle, Fault, invalid, json_object, pointer};
use crate::uhp::server::shallow;
use crate::uhp::{ApiError, ErrorCode};

pub const MANIFEST_FILE: &str = "plugin.json";
pub const MANIFEST_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
pub const NAME_LENGTH: usize = 64;

/// The manifest, less the fields that go to `faults` and are ignored.
pub(super) fn read(bundle: &Bundle, faults: &mut Vec<Fault>) -> Result<PluginManifest, ApiError> {
    let refuse = |reason: String| invalid(Fault::new(MANIFEST_FILE, reason));
    let file = bundle
        .file(MANIFEST_FILE)
        .ok_or_else(|| refuse("it is missing from the package's root".into()))?;
    let mut fields = json_object(file).map_err(refuse)?;
    if fields
        .get("$schema")
        .and_then(Value::as_str)
        .is_some_and(|schema| !["", MANIFEST_SCHEMA].contains(&schema))
    {
        let message =
            "The plugin is for a version of Agent Plugins that this server does not install.";
        return Err(ApiError::new(ErrorCode::UnsupportedPluginSchema, message)
            .with_detail("supported", vec![MANIFEST_SCHEMA]));
    }

    let mut fatal = None;
    fields.retain(|key, value| {
        let fault = |reason: &str| Fault::new(pointer("plugin.json#", key), reason);
        match judge(key, value) {
            Verdict::Sound => return true,
            Verdict::Ignored(reason) => faults.push(fault(reason)),
            Verdict::Fatal(reason) => fatal = Some(fault(reason)),
        }
        false
    });
    if let Some(fault) = fatal {
        return Err(invalid(fault));
    }
    serde_json::from_value(fields.into()).map_err(|error| refuse(error.to_string()))
}

enum Verdict {
    Sound,
    Ignored(&'static str),
    Fatal(&'static str),
}

fn judge(key: &str, value: &Value) -> Verdict {
    let is_credit = |(key, value): (&String, &Value)| {
        ["name", "email", "url"].contains(&key.as_str()) && value.is_string()
    };
    let (sound, reason) = match key {
        "$schema" => (value == MANIFEST_SCHEMA, "it must name the schema of Agent Plugins 1.0.0"),
        "name" => (
            value.as_str().is_some_and(is_name),
            "a name is at most 64 of a-z, 0-9, `-` and `.`, with neither of the last two doubled \
             or at an end",
        ),
        "version" | "description" | "homepage" | "repository" | "license" => {
            (value.is_string(), "it must be a string")
        }
        "author" => (
            value.as_object().is_some_and(|author| author.iter().all(is_credit)),
            "it must be an object with only the strings `name`, `email` and `url`",
        ),
        "keywords" => (
            value.as_array().is_some_and(|all| all.iter().all(Value::is_string)),
            "it must be a list of strings",
        ),
        "extensions" => match value.as_object() {
            Some(all) => (
                all.values().all(Value::is_object) && shallow(key, value).is_ok(),
                "each extension must be an object, nested at most 64 levels deep",
            ),
            None => return Verdict::Ignored("it is not an object"),
        },
        _ => return Verdict::Ignored("a manifest has no such field"),
    };
    if sound { Verdict::Sound } else { Verdict::Fatal(reason) }
}

fn is_name(name: &str) -> bool {
    (1..=NAME_LENGTH).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
        && name.trim_matches(['-', '.']) == name
        && !name.contains("--")
        && !name.contains("..")
}
