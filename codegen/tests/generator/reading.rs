//! Documents as people save and split them.

use crate::project::{Project, openapi};

const PET: &str = "Pet:\n  description: |\n    Two\n    lines.\n  type: object\n  properties:\n    name: {type: string}";

#[test]
fn encodings_and_line_endings_change_nothing() {
    let text = openapi(PET);
    let project = Project::new(&[("api.yaml", &text)]);
    let clean = project.types("api.yaml");
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        format!("---\n{text}...\n").into_bytes(),
        utf16,
    ] {
        project.write("api.yaml", bytes);
        assert_eq!(project.types("api.yaml"), clean);
    }
}

#[test]
fn names_are_read_as_people_type_them() {
    let project = Project::new(&[(
        "api.yaml",
        &openapi("A: {required: [404], properties: {404: {type: [String, null]}}}"),
    )]);
    assert!(project.types("api.yaml").contains("pub fn new(_404: Option<String>)"));
}

#[test]
fn a_repeated_key_warns_and_the_last_wins() {
    let project = Project::new(&[("api.yaml", &openapi("A:\n  type: string\n  type: integer"))]);
    let stderr = project.expect(0, "generate api.yaml --out out");
    assert!(
        stderr.contains("warning[repeated-key]") && stderr.contains("api.yaml:6:7"),
        "{stderr}"
    );
    assert!(project.types("api.yaml").contains("pub struct A(pub i64);"));
}

#[test]
fn a_keyword_of_the_wrong_kind_warns() {
    let project = Project::new(&[(
        "api.yaml",
        &openapi("A: {properties: {a: {type: string, required: true}, b: text}}"),
    )]);
    let stderr = project.expect(0, "generate api.yaml --out out");
    assert!(
        stderr.contains("`required` is ignored") && stderr.contains("`b` is ignored"),
        "{stderr}"
    );
}

#[test]
fn a_relative_reference_is_sought_beside_its_file_first() {
    let root = r#"{"$id": "https://example.com/v1/root.json", "type": "object", "properties": {"a": {"$ref": "part.json#count"}}}"#;
    let project = Project::new(&[
        ("root.json", root),
        ("part.json", r#"{"$defs": {"Count": {"$anchor": "count", "type": "integer"}}}"#),
    ]);
    assert!(project.types("root.json").contains("pub a: Option<Count>"));
}

#[test]
fn a_remote_prefix_maps_to_a_folder() {
    let files = [
        (
            "api.yaml",
            &*openapi("A: {type: array, items: {$ref: 'https://example.com/s/v1/tag.json'}}"),
        ),
        ("copy/v1/tag.json", r#"{"type": "boolean"}"#),
    ];
    assert!(
        Project::new(&files)
            .types("api.yaml --remote https://example.com/s/=copy")
            .contains("pub struct Tag(pub bool);")
    );
}

#[test]
fn slips_in_references_are_read_as_they_are_meant() {
    let part = r#"{"type": "boolean", "definitions": {"Count": {"type": "integer"}}}"#;
    for (reference, ty) in
        [("part.json#/", "Part"), ("part.json#definitions/Count", "Count"), ("part", "Part")]
    {
        let api = openapi(&format!("A: {{type: array, items: {{$ref: '{reference}'}}}}"));
        let types = Project::new(&[("api.yaml", &api), ("part.json", part)]).types("api.yaml");
        assert!(types.contains(&format!("A(pub Vec<{ty}>)")), "{types}");
    }
}

#[test]
fn a_component_that_refers_to_a_file_names_its_schema() {
    let api = "openapi: 3.0.3\ncomponents:\n  schemas: {$ref: schemas/index.yaml}";
    let files = [
        ("api.yaml", api),
        ("schemas/index.yaml", "Pet: {$ref: animal.yaml}"),
        ("schemas/animal.yaml", "properties: {mate: {$ref: '#'}}"),
    ];
    let types = Project::new(&files).types("api.yaml");
    assert!(
        types.contains("pub struct Pet {")
            && types.contains("pub mate: Option<Box<Pet>>")
            && !types.contains("Animal"),
        "{types}"
    );
}

#[test]
fn a_ref_in_an_example_is_only_data() {
    let project = Project::new(&[(
        "api.yaml",
        &openapi("A: {type: object, example: {$ref: nowhere}, properties: {$ref: {type: string}}}"),
    )]);
    assert!(project.types("api.yaml").contains("pub r#ref: Option<String>"));
}

#[test]
fn draft_4_is_upgraded() {
    let schema = r##"{"$schema": "http://json-schema.org/draft-04/schema#", "type": "array", "minItems": 2, "additionalItems": false,
        "items": [{"type": "integer", "minimum": 0, "exclusiveMinimum": true}, {"$ref": "#/items/0", "type": "string"}]}"##;
    assert!(
        Project::new(&[("pair.json", schema)])
            .types("pair.json")
            .contains("pub struct Pair(pub u64, pub u64);")
    );
}
