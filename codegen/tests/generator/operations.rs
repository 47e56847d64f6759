//! What the generator says of operations, and what each flag adds.

use serde_json::{Value, json};
use specloom::{Generator, Output, Report};

fn generate(document: &Value, options: impl Fn(Generator) -> Generator) -> Result<Output, Report> {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("spec.json");
    std::fs::write(&path, document.to_string()).unwrap();
    options(Generator::new(path)).generate()
}

fn api(paths: Value) -> Value {
    json!({"openapi": "3.1.0", "paths": paths})
}

fn listed(report: &Report) -> Vec<String> {
    let line = |problem: &specloom::Diagnostic| {
        format!("{} {}", problem.code, problem.place.as_ref().unwrap().pointer)
    };
    let mut lines: Vec<_> = report.diagnostics().iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
fn an_operation_that_cannot_be_generated_is_an_error_and_never_skipped() {
    let mut document = api(json!({
        "/a": {"get": {"parameters": [{"name": "x", "in": "body"}, {"name": "y", "in": "path", "style": "form"}]}},
        "/b": {"get": {"responses": {"ok": {}, "200": {"content": {"json": {}}}}}},
        "/c": {"get": {"tags": "one"}},
        "/{d": {"get": {}},
    }));
    document["components"] = json!({"securitySchemes": {"key": {"type": "apiKey"}}});
    assert_eq!(
        listed(&generate(&document, |it| it.client(true)).unwrap_err()),
        [
            "bad-media-type /paths/~1b/get/responses/200/content/json",
            "bad-operation /paths/~1c/get",
            "bad-parameter /paths/~1a/get/parameters/0",
            "bad-parameter /paths/~1a/get/parameters/1",
            "bad-path /paths/~1{d/get",
            "bad-security /components/securitySchemes/key",
            "bad-status /paths/~1b/get/responses/ok",
        ]
    );
    assert!(generate(&document, |it| it).is_ok(), "types do not depend on any of that");
}

#[test]
fn a_path_and_its_parameters_may_disagree() {
    let document = api(json!({"/{a}": {"get": {"parameters": [{"name": "b", "in": "path"}]}}}));
    let output = generate(&document, |it| it.client(true)).unwrap();
    assert_eq!(
        listed(&output.warnings),
        ["undeclared-parameter /paths/~1{a}/get", "unused-parameter /paths/~1{a}/get/parameters/0"]
    );
    assert!(output.files.0["src/client/all.rs"].contains("a: &str"));
}

#[test]
fn a_json_schema_has_no_client() {
    assert_eq!(
        listed(&generate(&json!({"type": "string"}), |it| it.client(true)).unwrap_err()),
        ["bad-option "]
    );
}

#[test]
fn each_flag_brings_only_its_own_side() {
    let document = api(json!({"/a": {"get": {}}}));
    for (client, server) in [(false, false), (true, false), (false, true)] {
        let files = generate(&document, |it| it.client(client).server(server)).unwrap().files.0;
        let mentions = |word: &str| {
            files.iter().any(|(path, text)| {
                path.contains(word) || text.contains(&format!("feature = \"{word}\""))
            })
        };
        let depends_on = |name: &str| files["Cargo.toml"].contains(name);
        assert_eq!([mentions("client"), depends_on("reqwest")], [client; 2]);
        assert_eq!([mentions("server"), depends_on("axum")], [server; 2]);
    }
}

#[test]
fn a_module_needs_no_features_for_its_client() {
    let files = generate(&api(json!({"/a": {"get": {}}})), |it| it.client(true).module(true))
        .unwrap()
        .files
        .0;
    assert!(
        files["mod.rs"].contains("pub mod support;") && files["mod.rs"].contains("pub mod client;")
    );
    assert!(files.values().all(|text| !text.contains("feature = \"client\"")));
}

#[test]
fn a_large_tag_may_start_with_a_digit() {
    let paths = (0..40).map(|index| (format!("/{index}"), json!({"get": {"tags": ["1-Click"]}})));
    let files =
        generate(&api(Value::Object(paths.collect())), |it| it.server(true)).unwrap().files.0;
    assert!(files["src/server/n1_click.rs"].contains("pub trait N1ClickApi"));
}

#[test]
fn a_handler_that_no_request_can_reach_earns_a_warning() {
    let document =
        api(json!({"/a": {"get": {}}, "/a#b": {"get": {}, "put": {}}, "/a?c=1": {"get": {}}}));
    assert_eq!(
        listed(&generate(&document, |it| it.server(true)).unwrap().warnings),
        ["same-route /paths/~1a#b/get"]
    );
    assert!(generate(&document, |it| it.client(true)).unwrap().warnings.diagnostics().is_empty());
}
