//! Writes values as text, in the styles of OpenAPI.

use std::borrow::Cow;

use http::{HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::Value;

use super::operation::{Location, Param, Style};

/// Escapes all but the characters that mean nothing anywhere in a URL.
pub(super) const COMPONENT: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Also keeps the reserved characters that cannot end or split a value in a query.
const RESERVED: &AsciiSet = &COMPONENT
    .remove(b':')
    .remove(b'/')
    .remove(b'?')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b';');

/// Escapes only what a cookie cannot hold, since most servers take its value as it is.
const COOKIE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b',').add(b';').add(b'\\').add(b'%');

/// A value of any type, so that writing it is compiled once.
pub trait Argument {
    /// The value as JSON; null if it is absent.
    ///
    /// # Errors
    /// If it has no JSON form.
    fn value(&self) -> Result<Value, String>;
}

impl<T: Serialize> Argument for T {
    fn value(&self) -> Result<Value, String> {
        serde_json::to_value(self).map_err(|error| error.to_string())
    }
}

/// A string as it is, null as nothing, and anything else as JSON.
pub(super) fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Null => "".into(),
        _ => value.to_string().into(),
    }
}

/// Writes one parameter.
pub(super) struct Writer<'a> {
    pub(super) name: &'a str,
    pub(super) param: Param,
    /// What is percent-encoded; headers and parts are not.
    pub(super) escaped: Option<&'static AsciiSet>,
}

impl<'a> Writer<'a> {
    /// For a query, a cookie or a URL-encoded form.
    pub(super) fn for_url(name: &'a str, param: Param) -> Self {
        let escaped = match param.location {
            Location::Cookie => COOKIE,
            _ if param.reserved => RESERVED,
            _ => COMPONENT,
        };
        Self { name, param, escaped: Some(escaped) }
    }

    /// The text that stands for the value in a path or a header.
    pub(super) fn inline(&self, value: &Value) -> Result<String, String> {
        let explode = self.param.explode;
        Ok(match self.param.style {
            Style::Json => self.escape(&value.to_string()),
            Style::Label => format!(".{}", self.joined(value, if explode { "." } else { "," })?),
            Style::Matrix => {
                let pair = |(name, text): (String, String)| match text.is_empty() {
                    true => format!(";{name}"),
                    false => format!(";{name}={text}"),
                };
                self.pairs(value)?.into_iter().map(pair).collect()
            }
            _ => self.joined(value, ",")?,
        })
    }

    /// The names and texts that stand for the value in a query, a cookie or a form.
    pub(super) fn pairs(&self, value: &Value) -> Result<Vec<(String, String)>, String> {
        let pair = |name: &str, value| (self.escape_name(name), self.escape(&text(value)));
        let Param { style, explode, .. } = self.param;
        Ok(match (style, value) {
            (_, Value::Null) => Vec::new(),
            (Style::Json, _) => {
                vec![(self.escape_name(self.name), self.escape(&value.to_string()))]
            }
            (Style::DeepObject, _) => {
                let mut leaves = Vec::new();
                flatten(self.name.to_owned(), value, &mut leaves);
                leaves.into_iter().map(|(name, value)| pair(&name, value)).collect()
            }
            (_, Value::Array(items)) if explode => {
                items.iter().map(|item| pair(self.name, item)).collect()
            }
            (Style::Field, _) => vec![pair(self.name, value)],
            (_, Value::Object(entries)) if explode => {
                let present = entries.iter().filter(|(_, value)| !value.is_null());
                present.map(|(key, value)| pair(key, value)).collect()
            }
            _ => {
                let delimiter = match style {
                    Style::SpaceDelimited => " ",
                    Style::PipeDelimited => "|",
                    _ => ",",
                };
                vec![(self.escape_name(self.name), self.joined(value, delimiter)?)]
            }
        })
    }

    /// The items, or the keys and values, with `delimiter` between them.
    fn joined(&self, value: &Value, delimiter: &str) -> Result<String, String> {
        let is_literal = matches!(delimiter, "," | ".");
        let member = |text: &str| match self.escaped {
            Some(_) if is_literal => {
                let code = if delimiter == "," { "%2C" } else { "%2E" };
                Ok(self.escape(text).replace(delimiter, code))
            }
            _ if text.contains(delimiter) => Err(format!(
                "{} `{}` separates its items with {delimiter:?}, so none may hold one",
                self.param.location, self.name
            )),
            _ => Ok(self.escape(text)),
        };
        let between = if is_literal { delimiter.to_owned() } else { self.escape(delimiter) };
        let members: Result<Vec<_>, String> = match value {
            Value::Array(items) => items.iter().map(|item| member(&text(item))).collect(),
            Value::Object(entries) => {
                let link = if self.param.explode { "=" } else { &between };
                let entry = |(key, value): (&String, &Value)| {
                    Ok(format!("{}{link}{}", member(key)?, member(&text(value))?))
                };
                entries.iter().filter(|(_, value)| !value.is_null()).map(entry).collect()
            }
            _ => return Ok(self.escape(&text(value))),
        };
        Ok(members?.join(&between))
    }

    fn escape(&self, text: &str) -> String {
        self.escaped.map_or_else(|| text.to_owned(), |set| utf8_percent_encode(text, set).collect())
    }

    fn escape_name(&self, name: &str) -> String {
        // Servers look a cookie up by its name as it is written.
        let is_cookie = self.param.location == Location::Cookie && name == self.name;
        match self.escaped {
            Some(_) if !is_cookie => utf8_percent_encode(name, COMPONENT).collect(),
            _ => name.to_owned(),
        }
    }
}

fn flatten<'a>(name: String, value: &'a Value, leaves: &mut Vec<(String, &'a Value)>) {
    match value {
        Value::Null => {}
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                flatten(format!("{name}[{index}]"), item, leaves);
            }
        }
        Value::Object(entries) => {
            for (key, entry) in entries {
                flatten(format!("{name}[{key}]"), entry, leaves);
            }
        }
        _ => leaves.push((name, value)),
    }
}

/// The header for a value that is present.
pub(super) fn header(param: Param, value: &Value) -> Result<(HeaderName, HeaderValue), String> {
    let text = Writer { name: param.name, param, escaped: None }.inline(value)?;
    let name = HeaderName::try_from(param.name).map_err(|error| error.to_string())?;
    let value = HeaderValue::from_bytes(text.as_bytes())
        .map_err(|_| format!("header `{}` cannot hold a control character", param.name))?;
    Ok((name, value))
}

/// `name=text` for each pair, with `separator` between them.
pub(super) fn join(pairs: &[(String, String)], separator: &str) -> String {
    pairs.iter().map(|(name, text)| format!("{name}={text}")).collect::<Vec<_>>().join(separator)
}

/// An object as a URL-encoded form.
pub(super) fn form(fields: &[Param], value: &Value) -> Result<String, String> {
    let mut pairs = Vec::new();
    for (name, value) in value.as_object().ok_or("only an object can be sent as a form")? {
        pairs.extend(Writer::for_url(name, Param::field(fields, name)).pairs(value)?);
    }
    Ok(join(&pairs, "&"))
}
