//! Bad input: every error in one run, with its place and a way out, and exit code 2.

use serde_json::json;

use crate::project::{Project, openapi};

#[track_caller]
fn refusal(name: &str, text: impl AsRef<[u8]>) -> String {
    let project = Project::new(&[]);
    project.write(name, text);
    let stderr = project.expect(2, &format!("generate {name} --out out"));
    assert!(!project.path("out").exists());
    stderr
}

#[track_caller]
fn check_limit(name: &str, text: &str, limit: &str) {
    let stderr = refusal(name, text);
    assert!(stderr.contains("error[over-limit]") && stderr.contains(limit), "{stderr}");
}

#[test]
fn every_bad_reference_is_reported_with_its_line() {
    insta::assert_snapshot!(refusal(
        "api.yaml",
        openapi(
            "
A: {$ref: '~/Missing'}
B:
  properties:
    file: {$ref: 'parts/b.yaml'}
    remote: {$ref: 'https://example.com/schemas/c.json'}
C: {$ref: '~/D'}
D: {$ref: '~/C'}"
        )
    ));
}

#[test]
fn bad_syntax_is_reported_with_its_line() {
    insta::assert_snapshot!(
        refusal("api.yaml", "openapi: 3.1.0\ninfo:\n  title: a: b\n")
            + &refusal("api.json", "{\n  \"type\": \"object\",\n}")
    );
}

#[test]
fn slips_of_copying_are_named() {
    assert!(refusal("a.yaml", "properties:\n\ta: {}").contains("not tabs"));
    assert!(refusal("a.yaml", "type:\u{a0}object\ntitle: A").contains("no-break space"));
    assert!(refusal("a.json", "```json\n{}\n```").contains("Markdown fence"));
    assert!(refusal("a.json", "").contains("the file is empty"));
}

#[test]
fn other_kinds_of_file_are_named() {
    assert!(refusal("api.yaml", "swagger: '2.0'").contains("swagger2openapi"));
    assert!(refusal("api.yaml", "").contains("the file is empty"));
    assert!(
        refusal("package.json", r#"{"name": "x"}"#)
            .contains("neither an OpenAPI document nor a JSON Schema")
    );
    assert!(refusal("api.yaml", b"type: object\ntitle: caf\xe9").contains("line 2 is not UTF-8"));
}

#[test]
fn every_missing_file_is_reported() {
    let stderr =
        Project::new(&[]).expect(2, "generate a.yaml --schema b.json --rulings c.yaml --out out");
    assert!(
        ["a.yaml", "b.json", "c.yaml"]
            .iter()
            .all(|name| stderr.contains(&format!("cannot read {name}"))),
        "{stderr}"
    );
}

#[test]
fn bad_input_leaves_the_old_output() {
    let project = Project::new(&[("api.yaml", &openapi("A: {type: string}"))]);
    project.types("api.yaml");
    let before = project.read("out/src/types/all.rs");
    project.write("api.yaml", openapi("A: {$ref: '~/B'}"));
    project.expect(2, "generate api.yaml --out out");
    assert_eq!(project.read("out/src/types/all.rs"), before);
}

#[test]
fn unions_that_list_each_other_come_to_an_end() {
    let schemas =
        "A: {oneOf: [{$ref: '~/B'}, {type: object}]}\nB: {oneOf: [{$ref: '~/A'}, {type: array}]}";
    let types = Project::new(&[("api.yaml", &openapi(schemas))]).types("api.yaml");
    assert!(
        types.contains("pub enum A {") && !types.contains("A(A)") && !types.contains("B(B)"),
        "{types}"
    );
}

#[test]
fn deep_nesting_is_refused() {
    check_limit(
        "a.json",
        &format!("{}{{}}{}", r#"{"items":"#.repeat(500), "}".repeat(500)),
        "120 levels",
    );
    check_limit(
        "a.yaml",
        &format!("{}{{}}{}", "{items: ".repeat(500), "}".repeat(500)),
        "120 levels",
    );
    check_limit("a.yaml", &"[".repeat(1_000_000), "120 levels");
}

#[test]
fn an_alias_bomb_is_refused() {
    let levels: String = (1..6)
        .map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9)))
        .collect();
    check_limit(
        "a.yaml",
        &format!("type: object\na0: &a0 {}\n{levels}", "x".repeat(100_000)),
        "aliases",
    );
}

#[test]
fn an_alias_bomb_of_small_values_is_refused() {
    let levels: String = (1..12)
        .map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9)))
        .collect();
    assert!(
        refusal("a.yaml", format!("type: object\na0: &a0 x\n{levels}")).contains("aliases expand")
    );
}

#[test]
fn a_large_enum_is_read_once_however_often_it_is_used() {
    let branches: Vec<_> = (0..1000).map(|index| json!({"const": format!("c{index}")})).collect();
    let uses: serde_json::Value =
        (0..1000).map(|index| (format!("p{index}"), json!({"$ref": "#/$defs/A"}))).collect();
    let schema = json!({"type": "object", "properties": uses, "$defs": {"A": {"oneOf": branches}}});
    Project::new(&[("a.json", &schema.to_string())]).expect(0, "generate a.json --out out");
}

#[test]
fn a_long_chain_of_references_is_refused() {
    let chain: String = (0..5000)
        .map(|link| format!("A{link}: {{allOf: [{{$ref: '~/A{}'}}], required: [a]}}\n", link + 1))
        .collect();
    check_limit("a.yaml", &openapi(&(chain + "A5000: {type: object}")), "120 levels");
}

#[test]
fn a_long_chain_of_properties_is_not() {
    let link = |link: usize| {
        (
            format!("A{link}"),
            json!({"type": "object", "properties": {"next": {"$ref": format!("#/$defs/A{}", (link + 1) % 1000)}}}),
        )
    };
    let schema = json!({"$defs": (0..1000).map(link).collect::<serde_json::Value>()});
    Project::new(&[("a.json", &schema.to_string())]).expect(0, "generate a.json --out out");
}

#[test]
fn a_product_of_unions_is_cut_short_and_counted() {
    let union = |at| json!({"oneOf": [{"properties": {format!("a{at}"): {"type": "string"}}}, {"properties": {format!("b{at}"): {"type": "string"}}}]});
    let schema = json!({"type": "object", "allOf": (0..40).map(union).collect::<Vec<_>>()});
    let stderr = Project::new(&[("a.json", &schema.to_string())])
        .expect(0, "generate a.json --out out --verbose");
    assert!(stderr.contains("a.json#: its unions have too many combinations"), "{stderr}");
}

#[test]
fn a_file_past_the_size_limit_is_refused() {
    let project = Project::new(&[]);
    std::fs::File::create(project.path("a.json")).unwrap().set_len(200 << 20).unwrap();
    assert!(project.expect(2, "generate a.json --out out").contains("limit of 128 MiB"));
}

#[test]
fn bad_options_are_refused() {
    let project = Project::new(&[("api.yaml", &openapi("A: {properties: {a: {}, b: {}}}"))]);
    for option in [
        "--only B",
        "--tag b",
        "--operation b",
        "--type B=u8",
        "--rename B=C",
        "--rename A=a;b",
        "--rename A.a=b",
        "--derive B=Ord",
        "--format a=}",
        "--name ../a",
    ] {
        assert!(
            project
                .expect(2, &format!("generate api.yaml --out out {option}"))
                .contains("error[bad-option]"),
            "{option}"
        );
    }
    project.write("specloom.toml", "[[manifest.bin]]\nname = 'a'\n");
    assert!(project.expect(2, "generate api.yaml --out out").contains("a table of the manifest"));
    project.write("specloom.toml", "client = true\nclinet = true\n");
    assert!(project.expect(2, "generate api.yaml --out out").contains("specloom.toml:2:1"));
}
