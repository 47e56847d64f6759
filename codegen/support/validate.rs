//! Checks a value against everything that its schema says.

use std::fmt;
use std::sync::OnceLock;

use serde::Serialize;
use serde_json::json;

use super::table::{self, Table};

/// A type whose schema says more than decoding checks.
///
/// Each such type has the same method of its own, so the trait is needed only in generic code.
pub trait Validate {
    /// Checks bounds, patterns, closed enums and objects, and every other keyword but `format`.
    ///
    /// # Errors
    /// Lists every place where the value breaks its schema.
    fn validate(&self) -> Result<(), Invalid>;
}

/// The ways in which a value breaks its schema. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// Each broken rule.
    pub violations: Vec<Violation>,
}

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// A JSON Pointer to the part at fault; empty for the whole value.
    pub pointer: String,
    /// What is wrong. It does not repeat the value, which may be long or secret.
    pub message: String,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Violation { pointer, message }) in self.violations.iter().enumerate() {
            let separator = if index == 0 { "" } else { "; " };
            let colon = if pointer.is_empty() { "" } else { ": " };
            write!(f, "{separator}{pointer}{colon}{message}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Invalid {}

/// A validator that is compiled when it is first used.
pub struct Lazy(OnceLock<Result<jsonschema::Validator, String>>);

impl Lazy {
    /// Not yet compiled.
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// Checks `value` against the schema called `name` in `schemas`.
    pub fn check(&self, schemas: Table, name: &str, value: &impl Serialize) -> Result<(), Invalid> {
        let whole =
            |message| Invalid { violations: vec![Violation { pointer: String::new(), message }] };
        let validator = self.0.get_or_init(|| {
            let schema = json!({
                "$ref": format!("{}{name}", table::PREFIX),
                "$defs": table::closure(schemas, name, table::PREFIX),
            });
            jsonschema::draft202012::new(&schema)
                .map_err(|error| format!("the schema of {name} cannot be compiled: {error}"))
        });
        let validator = validator.as_ref().map_err(|error| whole(error.clone()))?;
        let mut value = serde_json::to_value(value).map_err(|error| whole(error.to_string()))?;
        value.sort_all_objects();
        let violations: Vec<_> = validator
            .iter_errors(&value)
            .map(|error| Violation {
                pointer: error.instance_path().to_string(),
                message: error.masked().to_string(),
            })
            .collect();
        if violations.is_empty() { Ok(()) } else { Err(Invalid { violations }) }
    }
}

macro_rules! validated {
    ($schemas:path, $($name:ident)*) => {$(
        impl $name {
            /// Checks what decoding does not: bounds, patterns, closed enums and objects.
            ///
            /// # Errors
            /// Lists every place where the value breaks its schema, as a JSON Pointer.
            #[inline]
            pub fn validate(&self) -> wire::Result<(), support::Invalid> {
                static VALIDATOR: wire::Lazy = wire::Lazy::new();
                VALIDATOR.check($schemas, stringify!($name), self)
            }
        }
        impl support::Validate for $name {
            #[inline]
            fn validate(&self) -> wire::Result<(), support::Invalid> {
                Self::validate(self)
            }
        }
    )*};
}
pub(crate) use validated;
