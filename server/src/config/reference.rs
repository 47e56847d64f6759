//! The configuration's JSON Schema, and the reference page written from it.

use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::Config;

/// The JSON Schema of the configuration file, for editors.
pub fn schema() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<Config>().to_value();
    // A file decodes without tokens only so that their absence can be explained.
    schema["required"] = ["tokens"].as_slice().into();
    // Each kind refuses keys that it does not know, which from its own place in the schema would
    // include the keys common to all kinds. Only the table as a whole can judge.
    let harness = &mut schema["properties"]["harnesses"]["items"];
    for kind in harness["oneOf"].as_array_mut().into_iter().flatten() {
        kind.as_object_mut().map(|kind| kind.shift_remove("additionalProperties"));
    }
    harness.as_object_mut().map(|table| table.shift_remove("additionalProperties"));
    harness["unevaluatedProperties"] = false.into();
    schema
}

/// The reference page, in Markdown.
pub fn reference() -> String {
    let mut page = String::from("# Configuration\n");
    let schema = schema();
    section(&mut page, "", &schema, &schema);
    page
}

/// Writes the table of `path`'s own keys, then a section for each kind and each table within it.
fn section(page: &mut String, path: &str, about: &Value, table: &Value) {
    page.push_str(&format!("\n{}\n", description(about)));
    let keys = table["properties"].as_object().into_iter().flatten();
    let (tables, plain): (Vec<_>, Vec<_>) = keys
        .filter(|(_, key)| key.get("const").is_none())
        .partition(|(_, key)| element(key).get("properties").is_some());

    if !plain.is_empty() {
        page.push_str("\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n");
    }
    for (name, key) in plain {
        let required =
            table["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
        let default = match &key["default"] {
            _ if required => "required".to_owned(),
            Value::Null => String::new(),
            value => format!("`{value}`"),
        };
        page.push_str(&format!(
            "| `{name}` | {} | {default} | {} |\n",
            type_name(key),
            description(key)
        ));
    }
    for kind in table["oneOf"].as_array().into_iter().flatten() {
        page.push_str(&format!("\n### `kind = {}`\n", kind["properties"]["kind"]["const"]));
        section(page, path, kind, kind);
    }
    for (name, key) in tables {
        let (level, path) = match path {
            "" => ("##", name.clone()),
            _ => ("####", format!("{path}.{name}")),
        };
        let header =
            if key.get("items").is_some() { format!("[[{path}]]") } else { format!("[{path}]") };
        page.push_str(&format!("\n{level} `{header}`\n"));
        section(page, &path, key, element(key));
    }
}

fn element(key: &Value) -> &Value {
    key.get("items").unwrap_or(key)
}

fn description(key: &Value) -> String {
    key["description"].as_str().unwrap_or_default().replace('\n', " ")
}

fn type_name(key: &Value) -> String {
    let choices = key.get("oneOf").or(key.get("anyOf")).or(key.get("enum"));
    if let Some(choices) = choices.and_then(Value::as_array) {
        let choices = choices.iter().filter(|choice| !choice.is_null() && choice["type"] != "null");
        return choices.map(type_name).collect::<Vec<_>>().join(" or ");
    }
    if let Some(value) = key.get("const").or(key.is_string().then_some(key)) {
        return format!("`{value}`");
    }
    // TOML has no null: an optional key is just left out.
    match key["type"].as_str().or(key["type"][0].as_str()) {
        Some("array") => format!("list of {}", type_name(&key["items"])),
        Some("object") => "table".into(),
        other => other.unwrap_or("any").into(),
    }
}
