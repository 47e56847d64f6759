//! Holds replies to UHP's OpenAPI document, with our rulings applied.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use jsonschema::Validator;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};

use super::Reply;

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../spec/uhp");
    specloom::document(&folder).unwrap()
});

/// An operation of the spec.
pub struct Operation {
    /// Its `operationId`.
    pub id: &'static str,
    /// Its method.
    pub method: Method,
    /// Its path, with `{parameters}`.
    pub path: &'static str,
    /// Whether it is served without a token.
    pub public: bool,
    definition: &'static Value,
}

/// Every operation of the spec.
pub fn operations() -> &'static [Operation] {
    static ALL: LazyLock<Vec<Operation>> = LazyLock::new(|| {
        let mut all = Vec::new();
        for (path, item) in DOCUMENT["paths"].as_object().unwrap() {
            for (method, definition) in item.as_object().unwrap() {
                if let Some(id) = definition["operationId"].as_str() {
                    let method = method.to_uppercase().parse().unwrap();
                    let public = definition["security"] == json!([]);
                    all.push(Operation { id, method, path, public, definition });
                }
            }
        }
        all
    });
    &ALL
}

impl Operation {
    /// The operation that serves this request. A literal segment wins over a parameter.
    pub fn of(method: &Method, path: &str) -> Option<&'static Self> {
        let path = path.split('?').next()?;
        let fits = |operation: &&Self| {
            let count = operation.path.split('/').count();
            let segments = if operation.path.ends_with("{path}") { count } else { usize::MAX };
            let given: Vec<_> = path.splitn(segments, '/').collect();
            let mut pairs = operation.path.split('/').zip(&given);
            operation.method == method
                && given.len() == count
                && pairs.all(|(wanted, given)| wanted.starts_with('{') || wanted == *given)
        };
        operations().iter().filter(fits).min_by_key(|found| found.path.matches('{').count())
    }
}

pub(super) fn check_reply(method: &Method, path: &str, reply: &Reply) {
    let Some(Operation { id, definition, .. }) = Operation::of(method, path) else {
        return;
    };
    let what = format!("{id} {}", reply.status);
    assert!(reply.headers.contains_key("uhp-version"), "{what} names no version");

    let responses = &definition["responses"];
    let failure = (reply.status >= 400).then(|| &responses["default"]);
    let response = responses.get(reply.status.to_string()).or(failure);
    let mut response = response.unwrap_or_else(|| panic!("{what} is not in the spec"));
    if let Some(target) = response["$ref"].as_str() {
        response = DOCUMENT.pointer(&target[1..]).unwrap();
    }
    let Some(content) = response.get("content").filter(|content| content.get("*/*").is_none())
    else {
        return;
    };
    let media_type = reply.headers[CONTENT_TYPE].to_str().unwrap().split(';').next().unwrap();
    assert!(content.get(media_type).is_some(), "{what} may not be {media_type}");
    match media_type {
        "application/json" => check(&what, &content[media_type]["schema"], &reply.json),
        "text/event-stream" => reply.events().iter().for_each(check_event),
        _ => {}
    }
}

pub(super) fn check_event(event: &Value) {
    check("an event", &json!({"$ref": "#/components/schemas/Event"}), event);
}

fn check(what: &str, schema: &Value, instance: &Value) {
    static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> =
        LazyLock::new(Mutex::default);
    let compile = || {
        let root = json!({"allOf": [schema], "components": DOCUMENT["components"]});
        let options = jsonschema::draft202012::options().should_validate_formats(true);
        Arc::new(options.build(&root).unwrap())
    };
    let validator =
        COMPILED.lock().unwrap().entry(schema.to_string()).or_insert_with(compile).clone();
    if let Err(error) = validator.validate(instance) {
        panic!("{what} breaks the spec at {}: {error}\n{instance:#}", error.instance_path());
    }
}
