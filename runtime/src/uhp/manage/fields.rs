//! The keys of a harness write (ruling `a-read-harness-saves`).

use serde::de::DeserializeOwned;
use serde_json::Value;
use specloom_generated::support::Field;
use specloom_generated::uhp::HarnessCreate;

use super::unfit;
use crate::uhp::{ApiError, ErrorCode};

const READ_ONLY: [&str; 4] = ["id", "object", "baseLabel", "createdAt"];
const WRITTEN: [&str; 11] = [
    "name",
    "base",
    "default_model",
    "system_prompt",
    "mcp_servers",
    "skills",
    "plugins",
    "environment",
    "disabled_tools",
    "max_step",
    "timeout_seconds",
];

/// Moves the fields that are spelled as in a read to their places, and refuses unknown ones.
///
/// Where both spellings are given, the written one is the edit and the other is left from a read.
pub(super) fn respell(body: &mut HarnessCreate) -> Result<(), ApiError> {
    for (key, value) in std::mem::take(&mut body.extra) {
        match key.as_str() {
            "defaultModel" => fill(&mut body.default_model, &key, value)?,
            "systemPrompt" => fill(&mut body.system_prompt, &key, value)?,
            "mcpServers" => fill(&mut body.mcp_servers, &key, value)?,
            "disabledTools" => fill(&mut body.disabled_tools, &key, value)?,
            "maxStep" => fill_budget(&mut body.max_step, &key, value)?,
            "timeoutSeconds" => fill_budget(&mut body.timeout_seconds, &key, value)?,
            other if READ_ONLY.contains(&other) => {}
            other => return Err(unknown("", other, &WRITTEN)),
        }
    }
    Ok(())
}

/// Refuses the field `key` of the object at `place`, with a guess from `known` if one is close.
pub(super) fn unknown(place: &str, key: &str, known: &[&str]) -> ApiError {
    let key = &key[..key.floor_char_boundary(100)];
    let lower = key.to_lowercase();
    let likeness = |name: &str| {
        if name.ends_with(&format!("_{lower}")) { 0.9 } else { strsim::jaro(&lower, name) }
    };
    let closest =
        known.iter().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    let param = format!("{place}{key}");
    match closest.filter(|(likeness, _)| *likeness > 0.8) {
        Some((_, guess)) => {
            unfit(&param, format!("There is no field `{param}`; did you mean `{guess}`?"))
                .with_detail("did_you_mean", *guess)
        }
        None => unfit(&param, format!("There is no field `{param}`.")),
    }
}

fn fill<T: DeserializeOwned>(
    field: &mut Option<T>,
    key: &str,
    value: Value,
) -> Result<(), ApiError> {
    if field.is_none() {
        // The parser's message would quote the value, which may be a credential.
        let wrong = |_| {
            ApiError::new(ErrorCode::InvalidInput, format!("`{key}` has the wrong form."))
                .with_param(key)
        };
        *field = serde_json::from_value(value).map_err(wrong)?;
    }
    Ok(())
}

fn fill_budget(field: &mut Field<i64>, key: &str, value: Value) -> Result<(), ApiError> {
    let mut given = None;
    fill(&mut given, key, value)?;
    if let (Field::Absent, Some(number)) = (&field, given) {
        *field = Field::Value(number);
    }
    Ok(())
}
