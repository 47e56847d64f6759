//! What the drivers' configs have in common.

/// A harness's config cannot work.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ConfigError {
    /// The key at fault.
    pub key: &'static str,
    /// What is wrong, and what to do.
    pub message: String,
}

impl ConfigError {
    pub(crate) fn new(key: &'static str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { key, message }
    }
}

/// The secret that a config gives under `key`, or through the variable that `<key>_env` names.
pub(crate) fn secret_value(
    key: &'static str,
    literal: &Option<String>,
    variable: &Option<String>,
) -> Result<Option<String>, ConfigError> {
    let value = match (literal, variable) {
        (None, None) => return Ok(None),
        (Some(value), None) => value.clone(),
        (None, Some(name)) => std::env::var(name).map_err(|_| {
            ConfigError::new(key, format!("the variable {name}, named by `{key}_env`, is not set"))
        })?,
        (Some(_), Some(_)) => {
            return Err(ConfigError::new(key, format!("set `{key}` or `{key}_env`, not both")));
        }
    };
    match value.trim() {
        "" => Err(ConfigError::new(key, format!("`{key}` is empty"))),
        value => Ok(Some(value.to_owned())),
    }
}

pub(crate) fn default_stall_seconds() -> std::num::NonZeroU32 {
    const { std::num::NonZeroU32::new(900).unwrap() }
}
