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

/// The text of the operations and the client for one path item, with no white space.
fn spelled(path: &str, item: Value) -> String {
    let mut document = api(json!({path: item}));
    document["components"] = json!({"schemas": {"P": {"properties": {"x": {}}}}});
    let files = generate(&document, |it| it.client(true)).unwrap().files.0;
    ["src/operations/all.rs", "src/client/all.rs"]
        .iter()
        .flat_map(|it| files[*it].split_whitespace())
        .collect()
}

#[track_caller]
fn check(path: &str, item: Value, expected: &str) {
    let text = spelled(path, item);
    assert!(text.contains(&expected.replace(' ', "")), "no `{expected}` in {text}");
}

#[test]
fn a_variable_is_read_as_frameworks_write_it() {
    let item = json!({"get": {"parameters": [{"name": "a", "in": "path", "schema": {"type": "integer"}}]}});
    let param = r#"http::Param::new(http::Location::Path, "a", http::Shape::NUMBER)"#;
    for (paths, rest) in [
        (&["/{a:[0-9]{2}}", "/{a:[^/]+}", "/{a=*}"][..], ""),
        (&["/{+a}", "/{a+}", "/{*a}", "/{a:.*}", "/{a=b/*}"], ".reserved()"),
        (&["/{.a}"], ".style(http::Style::Label, false)"),
    ] {
        for path in paths {
            let text = spelled(path, item.clone()).replace(",]", "]").replace(",)", ")");
            let expected = format!(r#"path: "/{{a}}", params: &[{param}{rest}]"#);
            assert!(text.contains(&expected.replace(' ', "")), "{path}: {text}");
        }
    }
    check("/b{?a,c}", item.clone(), "pub a: i64, /// `c` pub c: Option<String>");
    check("/b{?a,c}", item, r#"path: "/b","#);
}

#[test]
fn an_event_has_the_type_of_its_data() {
    let (p, text) = (json!({"$ref": "#/components/schemas/P"}), json!({"type": "string"}));
    let event = |data: &Value| json!({"properties": {"event": text, "data": data}});
    let holding = |schema: &Value| event(&json!({"type": "string", "contentSchema": schema}));
    for (media, expected) in [
        (json!({"schema": p}), "types::P"),
        (json!({"schema": event(&p)}), "types::P"),
        (json!({"schema": event(&text)}), "http::Data"),
        (json!({"itemSchema": holding(&p)}), "types::P"),
        (json!({"itemSchema": holding(&json!({"properties": {"y": {}}}))}), "types::AResponseData"),
        (json!({"itemSchema": {"oneOf": [holding(&p), event(&text)]}}), "http::Data"),
        (json!({"schema": {"oneOf": [event(&p), event(&event(&p))]}}), "serde_json::Value"),
    ] {
        let reply = json!({"200": {"content": {"text/event-stream": media}}});
        let item = json!({"get": {"operationId": "a", "responses": reply}});
        check("/", item, &format!("Events<{expected}>"));
    }
}

#[test]
fn a_part_is_a_file_however_the_document_says_so() {
    for (schema, content_type, expected) in [
        (json!({"type": "file"}), "", "Option<http::Upload>"),
        (json!({}), "", "Option<http::Upload>"),
        (json!({"type": "array", "items": {}}), "", "Vec<http::Upload>"),
        (json!({"type": "string"}), "image/png", "Option<http::Upload>"),
        (json!({"type": "string", "format": "byte"}), "image/png", "Option<String>"),
        (json!({}), "application/json", "Option<serde_json::Value>"),
    ] {
        let form = json!({"schema": {"properties": {"f": schema}}, "encoding": {"f": {"contentType": content_type}}});
        let item = json!({"post": {"requestBody": {"content": {"multipart/form-data": form}}}});
        check("/", item, &format!("pub f: {expected}"));
    }
}

#[test]
fn other_names_for_the_same_json_make_no_enum() {
    let p = json!({"schema": {"$ref": "#/components/schemas/P"}});
    let body = json!({"content": {"application/json": p, "text/json": p, "application/*+json": p}});
    let reply = json!({"content": {"text/plain": p, "application/json": p, "text/json": p}});
    let item = json!({"put": {"requestBody": body, "responses": {"200": reply}}});
    assert!(!spelled("/", item).contains("enum"));
}

#[test]
fn an_operation_may_have_any_method() {
    check("/", json!({"additionalOperations": {"COPY": {}}}), r#"method: "COPY""#);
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
fn support_that_no_operation_uses_leaves_no_trace() {
    let multipart = json!({"requestBody": {"content": {"multipart/form-data": {}}}});
    let reply = |reply: Value| json!({"responses": {"200": reply}});
    let parts = [
        (multipart, &["parts::", "multipart::", "\"multipart\""][..]),
        (reply(json!({"content": {"text/event-stream": {}}})), &["events::", "lines::", "sse-"]),
        (reply(json!({"headers": {"a": {}}})), &["fields::", "read::"]),
    ];
    for (used, (operation, _)) in parts.iter().enumerate() {
        let document = api(json!({"/": {"post": operation}}));
        let files = generate(&document, |it| it.client(true)).unwrap().files.0;
        for (part, (_, traces)) in parts.iter().enumerate() {
            for trace in *traces {
                let is_found = files.values().any(|text| text.contains(trace));
                assert_eq!(is_found, part == used, "{trace} for {operation}");
            }
        }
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
    let paths = (0..60).map(|index| (format!("/{index}"), json!({"get": {"tags": ["1-Click"]}})));
    let files =
        generate(&api(Value::Object(paths.collect())), |it| it.server(true)).unwrap().files.0;
    assert!(files["src/server/n1_click.rs"].contains("pub trait N1ClickApi"));
}

#[test]
fn a_handler_that_no_request_can_reach_earns_a_warning() {
    let document =
        api(json!({"/a#b": {"get": {}, "put": {}}, "/a": {"get": {}}, "/a?c=1": {"get": {}},
        "/a#d=1": {"get": {"parameters": [{"name": "d", "in": "query", "required": true}]}}}));
    assert_eq!(
        listed(&generate(&document, |it| it.server(true)).unwrap().warnings),
        ["same-route /paths/~1a#b/get"]
    );
    assert!(generate(&document, |it| it.client(true)).unwrap().warnings.diagnostics().is_empty());
}
