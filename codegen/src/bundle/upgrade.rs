//! Rewrites one schema of OpenAPI 3.0 or an older draft as JSON Schema 2020-12.
//!
//! `nullable: true` stays, as the one addition: it admits null whatever else the schema says.

use serde_json::{Map, Value, json};

use super::keywords::{Holds, constraint};
use crate::json::elements;

/// Where keywords that have no effect are kept, for the sake of references into them.
const IGNORED: &str = "x-specloom-ignored";

/// The differences between dialects that a schema's own keywords do not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    /// As draft 7, and `id` is what later drafts call `$id`.
    Draft4,
    /// Drafts 6 and 7, and OpenAPI 3.0: what stands beside a `$ref` has no effect.
    Draft7,
    /// 2019-09, 2020-12 and OpenAPI 3.1.
    Current,
}

impl Dialect {
    /// The dialect that `node` declares, or else this one.
    pub(super) fn of(self, node: &Value) -> Self {
        match node.get("$schema").and_then(Value::as_str) {
            Some(uri) => self.named(uri),
            None => self,
        }
    }

    pub(super) fn named(self, uri: &str) -> Self {
        match uri {
            _ if uri.contains("/draft-03/") || uri.contains("/draft-04/") => Self::Draft4,
            _ if uri.contains("/draft-0") => Self::Draft7,
            _ if uri.contains("/draft/20") => Self::Current,
            _ => self,
        }
    }
}

/// Upgrades `schema` but not its subschemas. Doing so twice changes nothing more.
///
/// Returns the keywords that were set aside for holding the wrong kind of value.
pub(super) fn upgrade(schema: &mut Map<String, Value>, dialect: Dialect) -> Vec<(String, Holds)> {
    let is_dated = |(keyword, value): (&String, &Value)| match keyword.as_str() {
        "dependencies" | "x-nullable" | "allOf" | "anyOf" | "oneOf" => true,
        "$ref" if value.is_string() => dialect != Dialect::Current && schema.len() > 1,
        keyword => constraint(keyword).is_some_and(|holds| !holds.admits(value)),
    };
    if !schema.iter().any(is_dated) {
        return Vec::new();
    }
    if dialect != Dialect::Current && schema.get("$ref").is_some_and(Value::is_string) {
        let siblings: Vec<_> = schema
            .keys()
            .filter(|key| *key != "$ref" && constraint(key).is_some())
            .cloned()
            .collect();
        siblings.iter().for_each(|keyword| set_aside(schema, keyword));
    }
    tuples(schema);
    bounds(schema);
    dependencies(schema);
    nulls(schema);
    spellings(schema);
    let fault = |(keyword, value): (&String, &Value)| {
        Some((keyword.clone(), constraint(keyword).filter(|holds| !holds.admits(value))?))
    };
    let faults: Vec<_> = schema.iter().filter_map(fault).collect();
    faults.iter().for_each(|(keyword, _)| set_aside(schema, keyword));
    faults
}

/// The keys that now lead from `node` to what `key` did before an upgrade.
pub(super) fn moved<'k>(node: &Value, key: &'k str, next: Option<&str>) -> Vec<&'k str> {
    let is_index = next.is_some_and(|next| next.parse::<usize>().is_ok());
    match key {
        "items" if is_index && node.get("prefixItems").is_some() => vec!["prefixItems"],
        _ if node.get(key).is_some() || node.is_array() => vec![key],
        "additionalItems" => vec!["items"],
        "dependencies" => vec!["dependentSchemas"],
        _ => vec![IGNORED, key],
    }
}

fn set_aside(schema: &mut Map<String, Value>, keyword: &str) {
    if let Some(value) = schema.shift_remove(keyword)
        && let Value::Object(ignored) = schema.entry(IGNORED).or_insert_with(|| json!({}))
    {
        ignored.insert(keyword.to_owned(), value);
    }
}

fn tuples(schema: &mut Map<String, Value>) {
    if schema.get("items").is_some_and(Value::is_array) {
        let leading = schema.shift_remove("items").filter(|items| !elements(items).is_empty());
        let rest = schema.shift_remove("additionalItems");
        schema.extend(leading.map(|items| ("prefixItems".to_owned(), items)));
        schema.extend(rest.map(|items| ("items".to_owned(), items)));
    }
}

fn bounds(schema: &mut Map<String, Value>) {
    for (exclusive, inclusive) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")]
    {
        if schema.get(exclusive).is_some_and(Value::is_boolean)
            && schema.shift_remove(exclusive) == Some(Value::Bool(true))
            && let Some(bound) = schema.shift_remove(inclusive)
        {
            schema.insert(exclusive.to_owned(), bound);
        }
    }
}

fn dependencies(schema: &mut Map<String, Value>) {
    let Some(Value::Object(dependencies)) = schema.get_mut("dependencies").map(Value::take) else {
        return;
    };
    schema.shift_remove("dependencies");
    for (key, dependency) in dependencies {
        let keyword = if dependency.is_array() { "dependentRequired" } else { "dependentSchemas" };
        if let Value::Object(members) = schema.entry(keyword).or_insert_with(|| json!({})) {
            members.insert(key, dependency);
        }
    }
}

/// The ways in which authors say "or null" that the letter of their dialect does not support.
fn nulls(schema: &mut Map<String, Value>) {
    let is_only_nullable = |member: &Value| {
        member["nullable"] == true
            && member.as_object().is_some_and(|all| all.keys().all(|key| constraint(key).is_none()))
    };
    let has_nullable_member =
        schema.get("allOf").is_some_and(|members| elements(members).iter().any(is_only_nullable));
    if schema.shift_remove("x-nullable") == Some(Value::Bool(true)) || has_nullable_member {
        schema.insert("nullable".to_owned(), true.into());
    }
    for keyword in ["anyOf", "oneOf"] {
        let branches = schema
            .get_mut(keyword)
            .and_then(Value::as_array_mut)
            .filter(|branches| branches.len() > 1);
        branches
            .into_iter()
            .flatten()
            .filter(|branch| is_only_nullable(branch))
            .for_each(|branch| branch["type"] = "null".into());
    }
}

/// Names as people type them: `String`, and in YAML an unquoted `null` or `404`.
fn spellings(schema: &mut Map<String, Value>) {
    // Swagger 2's word, which converters leave behind.
    if schema.get("type").is_some_and(|name| name == "file") {
        schema.insert("type".to_owned(), "string".into());
        schema.insert("format".to_owned(), "binary".into());
    }
    let types = schema.get_mut("type").map(|types| match types {
        Value::Array(names) => &mut names[..],
        name => std::slice::from_mut(name),
    });
    for name in types.into_iter().flatten() {
        match name {
            Value::Null => *name = "null".into(),
            Value::String(text) => *text = text.trim().to_ascii_lowercase(),
            _ => {}
        }
    }
    let keys = schema.get_mut("required").and_then(Value::as_array_mut);
    keys.into_iter()
        .flatten()
        .filter(|key| key.is_number())
        .for_each(|key| *key = key.to_string().into());
}
