//! The generated types of both protocols, held to their documents.

mod instances;
mod round_trip;
mod uhp_rulings;

use std::path::Path;

use serde_json::Value;

/// A protocol's OpenAPI document, with its rulings applied.
fn document(protocol: &str) -> Value {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../spec").join(protocol);
    specloom::document(&folder).unwrap()
}

/// What `value` refers to, or itself if it is no reference.
fn resolved<'a>(document: &'a Value, value: &'a Value) -> &'a Value {
    match value["$ref"].as_str() {
        Some(target) => resolved(document, document.pointer(&target[1..]).unwrap()),
        None => value,
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Each operation of `document`, with its id.
fn operations(document: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let all = members(&document["paths"]).flat_map(|(_, item)| members(item));
    all.filter_map(|(_, operation)| Some((operation["operationId"].as_str()?, operation)))
}
