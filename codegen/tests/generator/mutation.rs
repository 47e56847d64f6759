//! Damaged documents give code or a report, never a panic. Set `PROPTEST_CASES` for a longer run.

use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::project::{Project, workspace};

const KEYS: &str = "$ref $id $anchor $defs $schema $dynamicRef $dynamicAnchor type enum const default nullable format \
    properties required additionalProperties patternProperties items prefixItems additionalItems minItems minimum \
    allOf anyOf oneOf discriminator propertyName mapping dependencies title description x-always-write readOnly \
    schema content responses requestBody parameters headers callbacks name in style operationId tags get \
    x-specloom-files x-specloom-ignored application/json multipart/form-data text/event-stream /{a}{b} 200 Self extra é";

const TEXTS: &str = "# #/ #a #/components/schemas/Pet #/components/schemas/Diet #/components/schemas #/$defs/Subject \
    #/components/schemas/Diet/oneOf/0 #/paths a.json a.json#/$defs object array string integer null kind path query \
    deepObject ``` \"## \u{202e} % - 1 _ 名";

fn values() -> impl Strategy<Value = Value> {
    let (keys, texts) = (
        select(KEYS.split(' ').collect::<Vec<_>>()),
        select(TEXTS.split(' ').chain([""]).collect::<Vec<_>>()),
    );
    let leaves = prop_oneof![
        select(vec![
            json!(null),
            json!(true),
            json!(false),
            json!(0),
            json!(-1),
            json!(1.5),
            json!(u64::MAX),
            json!(i64::MIN)
        ]),
        texts.clone().prop_map(Value::from),
        texts.prop_map(|text| json!({"$ref": text})),
    ];
    leaves.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((keys.clone(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn objects(node: &Value, at: &str, found: &mut Vec<String>) {
    found.extend(node.is_object().then(|| at.to_owned()));
    node.as_object().into_iter().flatten().for_each(|(key, child)| {
        objects(child, &format!("{at}/{}", key.replace('~', "~0").replace('/', "~1")), found)
    });
    node.as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .for_each(|(index, child)| objects(child, &format!("{at}/{index}"), found));
}

fn seeds() -> impl Strategy<Value = String> {
    let paths = [
        "docs/pets.yaml",
        "tests/codegen/specs/shop.yaml",
        "tests/codegen/cases/ref-pointers/spec.json",
        "tests/codegen/cases/tuples/spec.json",
    ];
    select(paths.map(|path| fs::read_to_string(workspace(path)).unwrap()).to_vec())
}

fn check(name: &str, bytes: &[u8]) {
    let project = Project::new(&[]);
    project.write(name, bytes);
    match specloom::Generator::new(project.path(name)).client(true).server(true).generate() {
        Ok(output) => assert!(output.files.0.contains_key("src/lib.rs")),
        Err(report) => assert!(report.to_string().starts_with("error[")),
    }
}

fn config() -> Config {
    let cases =
        if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { 48 };
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn odd_keywords(seed in seeds(), edits in prop::collection::vec((any::<Index>(), select(KEYS.split(' ').collect::<Vec<_>>()), values()), 1..6)) {
        let mut document: Value = serde_json::to_value(serde_yaml::from_str::<serde_yaml::Value>(&seed).unwrap()).unwrap();
        for (index, key, value) in edits {
            let mut found = Vec::new();
            objects(&document, "", &mut found);
            document.pointer_mut(index.get::<String>(&found)).unwrap()[key] = value;
        }
        check("a.json", document.to_string().as_bytes());
    }

    #[test]
    fn odd_bytes(seed in seeds(), edits in prop::collection::vec((any::<Index>(), select(&b"\0\t\n\r \"#&'*,-:<>?[]{}|!%\xc3\xff"[..])), 1..4)) {
        let mut bytes = seed.into_bytes();
        for (index, byte) in edits {
            *index.get_mut(&mut bytes) = byte;
        }
        check("a.yaml", &bytes);
    }
}
