//! What each JSON Schema keyword holds.

use serde_json::Value;

/// The kind of a keyword's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holds {
    Schema,
    Schemas,
    NamedSchemas,
    Types,
    Names,
    NamedNames,
    List,
    Number,
    Count,
    Text,
    Flag,
    Anything,
}

/// What a keyword holds, if it limits which values are valid.
pub(crate) fn constraint(keyword: &str) -> Option<Holds> {
    Some(match keyword {
        "additionalProperties"
        | "items"
        | "contains"
        | "propertyNames"
        | "not"
        | "if"
        | "then"
        | "else" => Holds::Schema,
        "unevaluatedProperties" | "unevaluatedItems" => Holds::Schema,
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => Holds::Schemas,
        "properties" | "patternProperties" | "dependentSchemas" => Holds::NamedSchemas,
        "type" => Holds::Types,
        "required" => Holds::Names,
        "dependentRequired" => Holds::NamedNames,
        "enum" => Holds::List,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            Holds::Number
        }
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minContains" | "maxContains" => {
            Holds::Count
        }
        "minProperties" | "maxProperties" => Holds::Count,
        "$ref" | "pattern" | "format" => Holds::Text,
        "uniqueItems" => Holds::Flag,
        "const" => Holds::Anything,
        _ => return None,
    })
}

/// The keywords under which a schema keeps named schemas.
pub(crate) const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

impl Holds {
    pub(super) fn admits(self, value: &Value) -> bool {
        let all = |list: &Value, test: fn(&Value) -> bool| {
            list.as_array().is_some_and(|items| items.iter().all(test))
        };
        let is_type = |name: &Value| {
            matches!(
                name.as_str(),
                Some("null" | "boolean" | "integer" | "number" | "string" | "array" | "object")
            )
        };
        match self {
            Self::Schema => <&schemars::Schema>::try_from(value).is_ok(),
            Self::Schemas => value.get(0).is_some(),
            Self::NamedSchemas => value.is_object(),
            Self::Types => is_type(value) || (value.get(0).is_some() && all(value, is_type)),
            Self::Names => all(value, Value::is_string),
            Self::NamedNames => value
                .as_object()
                .is_some_and(|lists| lists.values().all(|list| Self::Names.admits(list))),
            Self::List => value.is_array(),
            Self::Number => value.is_number(),
            Self::Count => value.as_f64().is_some_and(|count| count >= 0.0 && count.fract() == 0.0),
            Self::Text => value.is_string(),
            Self::Flag => value.is_boolean(),
            Self::Anything => true,
        }
    }

    /// Completes "it should be ...".
    pub(super) fn expected(self) -> &'static str {
        match self {
            Self::Schema => "a schema",
            Self::Schemas => "a list of one or more schemas",
            Self::NamedSchemas => "a mapping of schemas",
            Self::Types => {
                "null, boolean, integer, number, string, array or object, or a list of those"
            }
            Self::Names => "a list of property names",
            Self::NamedNames => "a mapping of lists of property names",
            Self::List => "a list",
            Self::Number => "a number",
            Self::Count => "a whole number that is not negative",
            Self::Text => "a string",
            Self::Flag => "true or false",
            Self::Anything => "any value",
        }
    }
}
