//! Random instances of a schema. Most are valid; the `jsonschema` crate says which.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;
use proptest::string::string_regex;
use proptest::{num, option};
use serde_json::{Map, Value};

use super::{elements, members, resolved};

/// Below this depth only what is required is made, which ends recursion.
const DEPTH: usize = 6;

type Instances = BoxedStrategy<Value>;

pub(super) fn instances(document: &Value, schema: &Value) -> Instances {
    of(document, schema, 0)
}

fn of(document: &Value, schema: &Value, depth: usize) -> Instances {
    let schema = resolved(document, schema);
    let branches: Vec<_> = elements(&schema["oneOf"]).chain(elements(&schema["anyOf"])).collect();
    if let Some(value) = schema.get("const") {
        return Just(value.clone()).boxed();
    } else if let Some(values) = schema["enum"].as_array() {
        return select(values.clone()).boxed();
    } else if !branches.is_empty() {
        return Union::new(branches.into_iter().map(|branch| of(document, branch, depth))).boxed();
    }
    let types = elements(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str);
    let typed: Vec<_> = types
        .map(|name| match name {
            "null" => Just(Value::Null).boxed(),
            "boolean" => any::<bool>().prop_map_into().boxed(),
            "integer" => integer(schema),
            "number" => number(schema),
            "string" => string(schema),
            "array" => array(document, schema, depth),
            _ => object(document, schema, depth),
        })
        .collect();
    if typed.is_empty() { anything() } else { Union::new(typed).boxed() }
}

fn integer(schema: &Value) -> Instances {
    let low = schema["minimum"].as_i64().unwrap_or(i64::MIN);
    let high = schema["maximum"].as_i64().unwrap_or(i64::MAX);
    prop_oneof![low..=high, select(vec![low, high, 0.clamp(low, high)])].prop_map_into().boxed()
}

/// `7.0` may come back as `7`, so whole numbers are made as integers only.
fn number(schema: &Value) -> Instances {
    let floats = match (schema["minimum"].as_f64(), schema["maximum"].as_f64()) {
        (Some(low), Some(high)) => (low..=high).boxed(),
        _ => prop_oneof![-1e9..1e9, num::f64::NORMAL].boxed(),
    };
    let fractions =
        floats.prop_map(|float| Value::from(if float.fract() == 0.0 { 0.5 } else { float }));
    prop_oneof![fractions, integer(schema)].boxed()
}

fn string(schema: &Value) -> Instances {
    let Some(pattern) = schema["pattern"].as_str() else {
        return text().prop_map_into().boxed();
    };
    // Neither anchors nor a leading look-ahead can be generated from.
    let pattern = pattern.trim_start_matches('^');
    let pattern =
        pattern.strip_prefix("(?!").map_or(pattern, |rest| rest.split_once("))").unwrap().1);
    let pattern =
        pattern.strip_suffix('$').map_or(format!("{pattern}[a-z0-9]{{0,4}}"), String::from);
    string_regex(&pattern).unwrap().prop_map_into().boxed()
}

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..5).prop_map(String::from_iter)
}

fn array(document: &Value, schema: &Value, depth: usize) -> Instances {
    let fewest = schema["minItems"].as_u64().unwrap_or(0) as usize;
    if depth >= DEPTH && fewest == 0 {
        return Just(Value::Array(Vec::new())).boxed();
    }
    vec(of(document, &schema["items"], depth + 1), fewest..fewest + 3).prop_map_into().boxed()
}

fn object(document: &Value, schema: &Value, depth: usize) -> Instances {
    let mut declared = Vec::new();
    for (name, property) in members(&schema["properties"]) {
        // Leaving out a key that is always written would add it.
        let is_needed = elements(&schema["required"]).any(|it| it == name)
            || property["x-always-write"] == true;
        if is_needed || depth < DEPTH {
            let entry = (Just(name.clone()), of(document, property, depth + 1));
            declared.push(if is_needed {
                entry.prop_map(Some).boxed()
            } else {
                option::of(entry).boxed()
            });
        }
    }
    let others = &schema["additionalProperties"];
    let most = if others == false { 0 } else { 2 };
    let others =
        vec((text().prop_map(|key| format!("x{key}")), of(document, others, depth + 1)), 0..=most);
    let entries = (declared, others).prop_map(|(declared, others)| {
        declared.into_iter().flatten().chain(others).collect::<Vec<_>>()
    });
    entries.prop_shuffle().prop_map(|entries| Map::from_iter(entries).into()).boxed()
}

fn anything() -> Instances {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map_into(),
        any::<u64>().prop_map_into(),
        number(&Value::Null),
        text().prop_map_into(),
    ]
    .boxed();
    let entries =
        vec((text(), scalar.clone()), 0..3).prop_map(|entries| Map::from_iter(entries).into());
    prop_oneof![3 => scalar.clone(), 1 => vec(scalar, 0..3).prop_map_into(), 1 => entries].boxed()
}
