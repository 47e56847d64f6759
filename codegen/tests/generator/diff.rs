//! What `specloom diff` finds, and whom it says that breaks.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

fn written(documents: [&Value; 2]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, document) in ["old.json", "new.json"].into_iter().zip(documents) {
        fs::write(folder.path().join(name), document.to_string()).unwrap();
    }
    folder
}

/// Each change as its kind and whom it breaks.
fn changes(old: &Value, new: &Value) -> String {
    let folder = written([old, new]);
    let diff =
        specloom::diff(folder.path().join("old.json"), folder.path().join("new.json")).unwrap();
    let line = |change: &specloom::Change| {
        change.breaks.iter().fold(change.kind.to_owned(), |line, party| format!("{line} {party}"))
    };
    diff.changes.iter().map(line).collect::<Vec<_>>().join("; ")
}

fn api(operation: Value) -> Value {
    json!({"openapi": "3.1.0", "info": {"title": "", "version": ""}, "paths": {"/a": {"post": operation}}})
}

fn content(schema: &Value) -> Value {
    json!({"description": "", "content": {"application/json": {"schema": schema}}})
}

fn taking(schema: &Value) -> Value {
    api(json!({"requestBody": content(schema)}))
}

fn giving(schema: &Value) -> Value {
    api(json!({"responses": {"200": content(schema)}}))
}

fn with_schemas(mut document: Value, schemas: Value) -> Value {
    document["components"] = json!({"schemas": schemas});
    document
}

fn named(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

#[test]
fn narrowing_breaks_the_sender_and_widening_the_receiver() {
    let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
    for (wide, narrow, narrowed, widened) in [
        (number.clone(), json!({"type": "integer"}), "type-changed", "type-changed"),
        (json!({"type": ["string", "null"]}), text.clone(), "null-changed", "null-changed"),
        (json!({"enum": ["a", "b"]}), json!({"const": "a"}), "values-removed", "values-added"),
        (text.clone(), json!({"type": "string", "enum": ["a"]}), "enum-added", "enum-removed"),
        (json!({"minimum": 1}), json!({"exclusiveMinimum": 1}), "bound-changed", "bound-changed"),
        (
            text.clone(),
            json!({"type": "string", "pattern": "a"}),
            "constraint-changed",
            "constraint-changed",
        ),
        (
            json!({"properties": {"a": text}}),
            json!({"properties": {"a": text}, "required": ["a"]}),
            "required-changed",
            "required-changed",
        ),
        (
            json!({"items": number}),
            json!({"items": {"type": "integer"}}),
            "type-changed",
            "type-changed",
        ),
        (
            json!({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}),
            json!({"required": ["a"]}),
            "alternative-removed",
            "alternative-added",
        ),
    ] {
        assert_eq!(changes(&taking(&wide), &taking(&narrow)), format!("{narrowed} clients"));
        assert_eq!(changes(&giving(&wide), &giving(&narrow)), format!("{narrowed} servers"));
        assert_eq!(changes(&taking(&narrow), &taking(&wide)), format!("{widened} servers"));
        assert_eq!(changes(&giving(&narrow), &giving(&wide)), format!("{widened} clients"));
        assert_eq!(changes(&wide, &narrow), format!("{narrowed} writers"));
    }
}

#[test]
fn a_property_matters_only_where_it_travels() {
    let (bare, with) = (
        json!({"type": "object"}),
        |a: Value, required: &[&str]| json!({"type": "object", "properties": {"a": a}, "required": required}),
    );
    let read_only = with(json!({"type": "string", "readOnly": true}), &["a"]);
    assert_eq!(
        changes(&taking(&bare), &taking(&with(json!({"type": "string"}), &[]))),
        "property-added"
    );
    assert_eq!(
        changes(&giving(&with(json!({"type": "string"}), &[])), &giving(&bare)),
        "property-removed clients"
    );
    assert_eq!(changes(&taking(&bare), &taking(&read_only)), "property-added");
    assert_eq!(changes(&giving(&bare), &giving(&read_only)), "property-added servers");
}

#[test]
fn wording_order_and_layout_are_no_change() {
    let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
    let plain = json!({"type": "object", "required": ["a", "b"], "properties": {
        "a": {"type": ["string", "null"]}, "b": {"enum": [1, 2]}, "c": {"oneOf": [{"items": text}, {"items": number}]}}});
    let parts = json!({
        "A": {"type": "object", "description": "x", "required": ["b"], "properties": {"b": {"enum": [2.0, 1], "x-note": 1}}},
        "Text": text});
    let composed = json!({"allOf": [named("A"), {"required": ["a"], "properties": {
        "c": {"oneOf": [{"items": number}, {"items": named("Text")}]}, "a": {"anyOf": [{"type": "null"}, named("Text")]}}}]});
    assert_eq!(changes(&taking(&plain), &with_schemas(taking(&composed), parts)), "");

    let mut older = taking(&json!({"type": "string", "nullable": true}));
    older["openapi"] = "3.0.3".into();
    assert_eq!(changes(&older, &taking(&json!({"type": ["string", "null"]}))), "");
}

#[test]
fn a_cycle_is_the_same_however_it_is_unrolled() {
    let node = |next: &str, kind: &str| json!({"properties": {"next": named(next), "value": {"type": kind}}});
    let one = with_schemas(giving(&named("A")), json!({"A": node("A", "string")}));
    let two = |kind| {
        with_schemas(giving(&named("B")), json!({"B": node("C", "string"), "C": node("B", kind)}))
    };
    assert_eq!(changes(&one, &two("string")), "");
    assert_eq!(changes(&one, &two("integer")), "type-changed clients servers");
}

#[test]
fn changes_to_an_operation_are_listed() {
    let query = |more: Value| {
        let mut parameter = json!({"name": "q", "in": "query", "schema": {"type": "array"}});
        parameter.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
        json!({"parameters": [parameter]})
    };
    let statuses = |status: &str| json!({"responses": {"200": {}, status: {}}});
    let one = json!({"type": "string"});
    let (list, one) = (json!({"schema": {"type": "array", "items": one}}), json!({"schema": one}));
    for (old, new, expected) in [
        (query(one.clone()), query(list.clone()), "type-changed servers"),
        (query(list), query(one), "type-changed clients"),
        (json!({}), query(json!({})), "parameter-added"),
        (json!({}), query(json!({"required": true})), "parameter-added clients"),
        (query(json!({})), json!({}), "parameter-removed clients"),
        (query(json!({})), query(json!({"explode": false})), "style-changed clients servers"),
        (query(json!({})), query(json!({"style": "form", "explode": true})), ""),
        (statuses("200"), statuses("202"), "response-added clients"),
        (statuses("200"), statuses("404"), "response-added"),
        (json!({}), json!({"security": [{"key": []}]}), "security-changed clients"),
        (json!({}), Value::Null, "operation-removed clients"),
        (Value::Null, json!({}), "operation-added servers"),
    ] {
        assert_eq!(changes(&api(old), &api(new)), expected);
    }
}

#[test]
fn a_change_is_found_wherever_its_operation_is_written() {
    let to = |name: &str| json!({"$ref": format!("#/x-parts/{name}")});
    let by_media = json!({"requestBody": {"content": {"application/json": to("media")}}});
    for item in [
        json!({"post": to("operation")}),
        json!({"query": to("operation")}),
        json!({"additionalOperations": {"COPY": to("operation")}}),
        json!({"post": by_media}),
        json!({"post": {"parameters": to("parameters")}}),
    ] {
        let document = |kind: &str| {
            let schema = json!({"type": kind});
            json!({"openapi": "3.2.0", "paths": {"/a": item}, "x-parts": {
                "operation": {"requestBody": content(&schema)},
                "media": {"schema": schema},
                "parameters": [{"name": "q", "in": "query", "schema": schema}]}})
        };
        assert_eq!(changes(&document("number"), &document("integer")), "type-changed clients");
    }
    assert_eq!(
        changes(&api(to("gone")), &api(to("lost"))),
        "reference-removed clients; reference-added"
    );
}

#[test]
fn a_server_is_its_url_with_its_defaults() {
    let at = |server: Value| api(json!({"servers": [server]}));
    let port = |port| at(json!({"url": "http://a:{p}", "variables": {"p": {"default": port}}}));
    assert_eq!(changes(&port(1), &at(json!({"url": "http://a:1/"}))), "");
    assert_eq!(changes(&port(1), &port(2)), "server-removed clients; server-added");
}

#[test]
fn a_path_parameter_may_be_renamed() {
    let document = |name: &str| {
        let parameter =
            json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
        json!({"openapi": "3.1.0", "paths": {format!("/a/{{{name}}}"): {"get": {"parameters": [parameter]}}}})
    };
    assert_eq!(changes(&document("id"), &document("key")), "");
}

/// The exit code, stdout and stderr of the command.
fn run(old: &Value, new: &Value, options: &[&str]) -> (i32, String, String) {
    let folder = written([old, new]);
    let mut command = Command::new(env!("CARGO_BIN_EXE_specloom"));
    let output = command
        .current_dir(&folder)
        .args(["diff", "old.json", "new.json"])
        .args(options)
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, err)
}

#[test]
fn a_dangling_reference_warns_and_is_compared_as_text() {
    let (code, out, err) = run(&taking(&named("Gone")), &taking(&named("Gone")), &[]);
    assert_eq!((code, &*out), (0, "No differences.\n"));
    assert!(err.contains("warning") && err.contains("Gone"), "{err}");
    assert_eq!(run(&taking(&named("Gone")), &taking(&named("Lost")), &[]).0, 1);
}

#[test]
fn a_document_and_a_schema_are_not_compared() {
    let (code, _, err) = run(&api(json!({})), &json!({"type": "string"}), &[]);
    assert!(code == 2 && err.contains("mixed-documents"), "{err}");
}

#[test]
fn the_manual_shows_what_the_command_prints() {
    let manual = include_str!("../../../docs/diff.md");
    let blocks = |language: &str| -> Vec<_> {
        manual
            .split("```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
            .collect()
    };
    let [old, new] = [0, 1].map(|at| serde_yaml::from_str::<Value>(blocks("yaml")[at]).unwrap());
    let (code, page, _) = run(&old, &new, &[]);
    assert_eq!((code, &*page), (1, blocks("text")[1]));
    let listed: Value = serde_json::from_str(&run(&old, &new, &["--format", "json"]).1).unwrap();
    assert_eq!(listed["changes"][0], serde_json::from_str::<Value>(blocks("json")[0]).unwrap());
}
