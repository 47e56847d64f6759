//! An OpenAPI document against its JSON Schema.

use std::fs;

use serde_json::{Value, json};
use specloom::Generator;

/// `Pet`'s fields as generated, or else the code of each problem.
fn generate(ours: Value, theirs: Value, ruling: Value) -> String {
    let pet =
        |age: Value| json!({"type": "object", "required": ["age"], "properties": {"age": age}});
    let mut rulings = json!([{"id": "age", "conflict": "They differ.", "decision": "So.", "lands_in": ".", "tests": ["age"]}]);
    rulings[0].as_object_mut().unwrap().extend(ruling.as_object().cloned().unwrap());
    let folder = tempfile::TempDir::new().unwrap();
    for (name, document) in [
        (
            "openapi.yaml",
            json!({"openapi": "3.1.0", "components": {"schemas": {"Pet": pet(ours)}}}),
        ),
        ("schema.json", json!({"$defs": {"Pet": pet(theirs), "Name": {"type": "string"}}})),
        ("rulings.yaml", rulings),
    ] {
        fs::write(folder.path().join(name), document.to_string()).unwrap();
    }
    match Generator::new(folder.path()).generate() {
        Ok(output) => {
            assert_eq!(Vec::from_iter(output.specs[0].types.keys()), ["Name", "Pet"]);
            output.files.0["src/types/all.rs"]
                .lines()
                .filter(|line| line.contains("pub age:"))
                .map(str::trim)
                .collect()
        }
        Err(report) => {
            Vec::from_iter(report.diagnostics().iter().map(|problem| problem.code)).join(" ")
        }
    }
}

fn of_type(name: &str) -> Value {
    json!({"type": name})
}

#[test]
fn definitions_that_mean_the_same_are_one_type() {
    let spelled_out = json!({"description": "Years.", "allOf": [of_type("integer")]});
    assert_eq!(generate(of_type("integer"), spelled_out, json!({})), "pub age: i64,");
}

#[test]
fn a_difference_needs_a_ruling() {
    assert_eq!(generate(of_type("integer"), of_type("string"), json!({})), "unruled-conflict");
    assert_eq!(
        generate(of_type("integer"), json!({"type": "integer", "maximum": 9}), json!({})),
        "unruled-conflict"
    );
}

#[test]
fn a_preference_says_which_stands() {
    let prefer = |side: &str| json!({"prefer": {side: ["Pet"]}});
    assert_eq!(generate(of_type("integer"), of_type("string"), prefer("openapi")), "pub age: i64,");
    assert_eq!(
        generate(of_type("integer"), of_type("string"), prefer("schema")),
        "pub age: String,"
    );
    assert_eq!(generate(of_type("integer"), of_type("integer"), prefer("schema")), "stale-ruling");
}

#[test]
fn an_action_settles_only_the_keyword_that_it_changes() {
    let action = |update: Value| json!({"actions": [{"target": "$.components.schemas.Pet.properties.age", "update": update}]});
    assert_eq!(
        generate(of_type("integer"), of_type("integer"), action(of_type("boolean"))),
        "pub age: bool,"
    );
    for update in [json!({"maximum": 9}), json!({"description": "Years."})] {
        assert_eq!(
            generate(of_type("integer"), of_type("string"), action(update)),
            "unruled-conflict"
        );
    }
}
