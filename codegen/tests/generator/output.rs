//! What is emitted: names, definitions and documentation.

use crate::project::{Project, openapi};

fn types(schemas: &str) -> String {
    Project::new(&[("api.yaml", &openapi(schemas))]).types("api.yaml")
}

#[test]
fn presence() {
    insta::assert_snapshot!(types(
        "
Pet:
  description: An animal.
  required: [id, owner, serial]
  properties:
    id: {type: integer, minimum: 0}
    owner: {type: [string, 'null']}
    serial: {type: string, readOnly: true}
    weight: {type: [number, 'null'], description: In grams.}
    tame: {type: boolean, default: true, deprecated: true}
  additionalProperties: {type: number, format: double}"
    ));
}

#[test]
fn unions() {
    insta::assert_snapshot!(types(
        "
Shape:
  oneOf:
    - {required: [kind], properties: {kind: {const: dot}}}
    - {required: [kind, size], properties: {kind: {const: square}, size: {type: [integer, string]}}}
Colour:
  anyOf: [{const: red, description: Warm.}, {enum: [blue]}, {type: string}]"
    ));
}

#[test]
fn an_integer_is_as_wide_as_its_schema_shows() {
    let widths = [
        ("maximum: 9223372036854775807", "i64"),
        ("minimum: 0, format: int64", "i64"),
        ("minimum: 0", "u64"),
        ("minimum: 0, format: int64, example: 9223372036854776000", "u64"),
        ("enum: [1, 18446744073709551615]", "u64"),
        ("default: 9223372036854776000", "Number"),
        ("maximum: 18446744073709551615", "Number"),
    ];
    for (keywords, ty) in widths {
        assert!(
            types(&format!("A: {{type: integer, {keywords}}}")).contains(&format!("A(pub {ty})")),
            "{keywords}"
        );
    }
}

#[test]
fn markdown_stays_text() {
    insta::assert_snapshot!(types(
        r#"
A:
  type: boolean
  description: "See [the docs](https://example.com/a), [B], <b> and http://example.com/c.\n\n1. one\n   - two\n\n         code();\n\n```rust\npanic!();\n```\n\\-     x */""#
    ));
}

#[test]
fn names_do_not_depend_on_order_or_on_unrelated_schemas() {
    let schemas = [
        "pet-tag: {type: string}",
        "pet_tag: {type: integer}",
        "Pet: {properties: {tag: {enum: [a, b]}}}",
    ];
    let declarations = |text: String| {
        text.lines()
            .filter(|line| line.starts_with("pub ") && !line.contains("Other"))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let forward = declarations(types(&schemas.join("\n")));
    assert_eq!(
        forward,
        [
            "pub struct Pet {",
            "pub struct PetTag(pub String);",
            "pub enum PetTagEnum {",
            "pub struct PetTagInteger(pub i64);"
        ]
    );
    assert_eq!(
        declarations(types(&format!(
            "Other: {{type: string}}\n{}\n{}\n{}",
            schemas[2], schemas[1], schemas[0]
        ))),
        forward
    );
}

#[track_caller]
fn check(schemas: &str, lines: &[&str]) {
    let types = types(schemas);
    for line in lines {
        assert!(types.contains(line), "no `{line}` in\n{types}");
    }
}

#[test]
fn enum_values_take_the_names_that_the_schema_gives() {
    check(
        "
A: {enum: [1, -2], x-enum-varnames: [Low, 2ndBest]}
B: {type: integer, oneOf: [{const: 0, title: Plain text, description: Bare.}, {const: 5, title: RICH}]}
C: {enum: ['1', '2'], x-ms-enum: {values: [{value: '2', name: Second}]}}
D: {properties: {b: {$ref: '~/B', enum: [0, 5]}, plain: {enum: [1, 2]}}}",
        &[
            "pub const LOW: Self = Self(1);",
            "pub const N2ND_BEST: Self = Self(-2);",
            "impl B {\n    /// Bare.\n    pub const PLAIN_TEXT: Self = Self(0);",
            "impl DB {",
            "    N1,\n    Second,",
            "pub plain: Option<i64>",
        ],
    );
}

#[test]
fn a_missing_type_is_guessed_only_for_properties_and_not_against_an_example() {
    check("A: {properties: {a: {}}, example: text}", &["String(String),", "Object(AObject),"]);
    check("A: {items: {type: string}}", &["Array(Vec<String>),", "Other(Value),"]);
}

#[test]
fn acronyms_stay_whole_in_fields() {
    check(
        "A: {properties: {podIPsUsed: {}, URLs: {}, IPv6Address: {}, isAs: {}}}",
        &["pub pod_ips_used:", "pub urls:", "pub ipv6_address:", "pub is_as:"],
    );
}

#[test]
fn lookalikes_are_named_by_what_differs() {
    check(
        "
A: {oneOf: [{properties: {id: {type: string}}}, {properties: {id: {type: array, items: {type: integer}}}}]}
B: {oneOf: [{type: array, prefixItems: [{type: string}]}, {type: array, prefixItems: [{type: string}, {type: boolean}]}]}
C:
  properties:
    left: {$defs: {side: {type: string}}, items: {$ref: '~/C/properties/left/$defs/side'}}
    right: {$defs: {side: {type: integer}}, items: {$ref: '~/C/properties/right/$defs/side'}}",
        &[
            "IdString(",
            "IdIntegerArray(",
            "StringTuple(",
            "StringBooleanTuple(",
            "struct RightSide(",
        ],
    );
}

#[test]
fn a_tag_is_filled_in_only_if_it_is_the_only_one() {
    let pets = "
Kind: {enum: [cat, dog, hound]}
Cat: {required: [kind], properties: {kind: {$ref: '~/Kind'}}}
Dog: {required: [kind], properties: {kind: {$ref: '~/Kind'}}}
Pet:
  oneOf: [{$ref: '~/Cat'}, {$ref: '~/Dog'}]
  discriminator: {propertyName: kind, mapping: {cat: Cat, dog: Dog, hound: Dog}}";
    check(pets, &["kind: Kind::Cat,", "pub fn new(kind: Kind)"]);
}

#[test]
fn no_name_leads_out_of_the_folder() {
    let fields: String = (0..200).map(|index| format!("f{index}: {{}}, ")).collect();
    let schemas = ["../../up", "/etc/abs", "con", "mod"]
        .map(|name| format!("'{name}': {{properties: {{{fields}}}}}"));
    let project = Project::new(&[("api.yaml", &openapi(&schemas.join("\n")))]);
    let output = specloom::Generator::new(project.path("api.yaml")).generate().unwrap();
    let files: Vec<_> =
        output.files.0.keys().filter_map(|path| path.strip_prefix("src/types/")).collect();
    assert_eq!(files, ["con_.rs", "etc_abs.rs", "mod.rs", "mod_.rs", "up.rs"]);
}

#[test]
fn support_for_unions_and_tuples_is_written_only_for_them() {
    let parts = |schemas: &str| {
        let project = Project::new(&[("api.yaml", &openapi(schemas))]);
        project.types("api.yaml");
        ["union", "tuple"].map(|part| project.path(&format!("out/src/support/{part}.rs")).exists())
    };
    assert_eq!(parts("A: {type: string}"), [false, false]);
    assert_eq!(parts("A: {type: [string, integer]}"), [true, false]);
    assert_eq!(parts("A: {type: array, prefixItems: [{}]}"), [false, true]);
}

#[test]
fn selection_brings_what_it_needs_and_no_more() {
    let paths = "paths:
  /a:
    get:
      tags: [first]
      responses: {200: {content: {application/json: {schema: {properties: {a: {$ref: '#/components/schemas/A'}}}}}}}
";
    let project = Project::new(&[(
        "api.yaml",
        &(openapi("A: {type: string}\nB: {type: array, items: {$ref: '~/C'}}\nC: {type: string}")
            + paths),
    )]);
    let names = |selection: &str| {
        let types = project.types(&format!("api.yaml {selection}"));
        types
            .lines()
            .filter_map(|line| line.strip_prefix("pub struct ")?.split([' ', '(']).next())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(names(""), "A B C GetAResponse");
    assert_eq!(names("--only B"), "B C");
    assert_eq!(names("--tag first"), "A GetAResponse");
    assert_eq!(names("--operation GetA --only C"), "A C GetAResponse");
}
