//! Generated code for tests and benchmarks.

use serde_json::Value;

/// A module for each folder of `cases/`.
pub mod cases {
    include!(concat!(env!("OUT_DIR"), "/cases/src/mod.rs"));
}

/// The manual's example.
pub mod pets {
    include!(concat!(env!("OUT_DIR"), "/pets/mod.rs"));
}

/// The objects of `specs/timed.yaml` alone.
pub mod plain {
    include!(concat!(env!("OUT_DIR"), "/plain/mod.rs"));
}

/// The Rust blocks of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/generating.md")]
#[doc = include_str!("../../../docs/mapping.md")]
mod manual {}

/// `specs/shop.yaml`, with the options of `specs/specloom.toml`.
pub mod shop {
    include!(concat!(env!("OUT_DIR"), "/shop/mod.rs"));
}

/// `specs/timed.yaml`.
pub mod timed {
    include!(concat!(env!("OUT_DIR"), "/timed/mod.rs"));
}

/// What `specs/specloom.toml` maps the schema `Money` to.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Cents {
    /// The amount.
    pub cents: u32,
}

/// Equality as JSON Schema has it: `7.0` is `7`, and the order of keys is of no account.
pub fn is_same_json(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => {
            let exact = |number: &serde_json::Number| {
                number.as_i128().or_else(|| {
                    number
                        .as_f64()
                        .filter(|float| float.fract() == 0.0 && float.abs() < 1e30)
                        .map(|float| float as i128)
                })
            };
            exact(one).zip(exact(other)).map_or(one == other, |(one, other)| one == other)
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len()
                && one.iter().zip(other).all(|(one, other)| is_same_json(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one
                    .iter()
                    .all(|(key, one)| other.get(key).is_some_and(|other| is_same_json(one, other)))
        }
        _ => one == other,
    }
}
