//! Asks the `jsonschema` crate whether a value is valid.

use jsonschema::Registry;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const URI: &str = "urn:corpus:document";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'~');

pub(super) struct Judge(Registry<'static>);

impl Judge {
    /// For a JSON Schema as its author wrote it.
    pub(super) fn of_schema(schema: Value) -> anyhow::Result<Self> {
        Ok(Self(Registry::new().add(URI, schema)?.prepare()?))
    }

    /// For a document as `specloom::document` gives it.
    pub(super) fn of_bundle(mut document: Value) -> anyhow::Result<Self> {
        standardize(&mut document);
        Self::of_schema(document)
    }

    /// `None` if the validator cannot compile the schema.
    pub(super) fn is_valid(&self, pointer: &str, value: &Value) -> Option<bool> {
        let schema = json!({ "$ref": format!("{URI}#{}", utf8_percent_encode(pointer, ESCAPED)) });
        let options = jsonschema::options().with_registry(&self.0).should_validate_formats(false);
        Some(options.build(&schema).ok()?.is_valid(value))
    }
}

/// Makes references URIs, and reads `nullable` by the letter of OpenAPI 3.0.3.
fn standardize(node: &mut Value) {
    if let Some(pointer) = node["$ref"].as_str().and_then(|text| text.strip_prefix('#')) {
        node["$ref"] = format!("{URI}#{}", utf8_percent_encode(pointer, ESCAPED)).into();
    }
    if node["nullable"] == true && node["type"].is_string() {
        node["type"] = json!([node["type"], "null"]);
    }
    match node {
        Value::Array(items) => items.iter_mut().for_each(standardize),
        Value::Object(members) => {
            members.retain(|key, value| {
                !(value.is_string() && matches!(key.as_str(), "$id" | "$schema"))
            });
            members.values_mut().for_each(standardize);
        }
        _ => {}
    }
}
