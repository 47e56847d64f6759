//! What a schema says about the wire, with everything else left out.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use serde_json::Value;

use super::Flow;
use crate::json::elements;
use crate::pointer;

/// A schema in one position: a shape, and what each position may say of it differently.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use<'a> {
    /// The schema as it is written in this position.
    pub(crate) node: &'a Value,
    /// The first schema from `node` on that is more than a reference.
    pub(super) site: &'a Value,
    pub(super) shape: usize,
    pub(super) null: bool,
    /// The schemas that give `default`, `readOnly: true` and `writeOnly: true`.
    pub(super) default: Option<&'a Value>,
    pub(super) read_only: Option<&'a Value>,
    pub(super) write_only: Option<&'a Value>,
}

impl<'a> Use<'a> {
    /// The same schema as if `node` had it, for a place that implies one and writes none.
    pub(crate) fn written_at(self, node: &'a Value) -> Self {
        Self { node, site: node, ..self }
    }

    pub(super) fn only(&self) -> Option<Flow> {
        match (self.read_only, self.write_only) {
            (Some(_), None) => Some(Flow::ToClient),
            (None, Some(_)) => Some(Flow::ToServer),
            _ => None,
        }
    }

    pub(super) fn default_text(&self) -> Option<String> {
        self.default.map(|holder| canonical(&holder["default"]))
    }
}

/// The values other than null that satisfy all of some schemas.
#[derive(Debug, Default)]
pub(super) struct Shape<'a> {
    /// The schemas that were merged. There are none if any value will do.
    pub(super) parts: Vec<&'a Value>,
    pub(super) facts: Facts<'a>,
    pub(super) children: BTreeMap<Slot<'a>, Said<'a, Use<'a>>>,
    pub(super) groups: Vec<Group<'a>>,
}

/// The constraints that involve no other schema.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Facts<'a> {
    pub(super) types: Option<Said<'a, Types>>,
    /// The allowed values, as [`canonical`] text.
    pub(super) values: Option<Said<'a, BTreeSet<String>>>,
    pub(super) bounds: BTreeMap<&'static str, Said<'a, Bound>>,
    /// Constraints that are only ever equal or unequal, such as patterns and formats.
    pub(super) labels: BTreeMap<&'static str, Said<'a, BTreeSet<String>>>,
    pub(super) required: BTreeMap<&'a str, Said<'a, ()>>,
}

impl Facts<'_> {
    pub(super) fn types(&self) -> Types {
        self.types.as_ref().map_or(Types::ALL, |types| types.value)
    }
}

/// A fact and the schema that states it, which has no part in equality.
#[derive(Debug)]
pub(super) struct Said<'a, T> {
    pub(super) value: T,
    pub(super) by: &'a Value,
}

impl<T: PartialEq> PartialEq for Said<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for Said<'_, T> {}

impl<T: Hash> Hash for Said<'_, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

/// A position within a value that one schema governs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Slot<'a> {
    Property(&'a str),
    Pattern(&'a str),
    Dependent(&'a str),
    Prefix(usize),
    /// The schema that a discriminator's value selects.
    Tag(&'a str),
    Keyword(&'static str),
}

impl Slot<'_> {
    pub(super) const REST: Self = Self::Keyword("additionalProperties");

    pub(super) fn tail(self) -> String {
        match self {
            Self::Property(key) => pointer::child("/properties", key),
            Self::Pattern(pattern) => pointer::child("/patternProperties", pattern),
            Self::Dependent(key) => pointer::child("/dependentSchemas", key),
            Self::Prefix(index) => format!("/prefixItems/{index}"),
            Self::Tag(_) => "/discriminator".to_owned(),
            Self::Keyword(keyword) => format!("/{keyword}"),
        }
    }
}

/// A constraint that cannot be merged with others of its kind: a union, whose members are in no
/// order, or `not`, `contains` or `if`, the last with its `then` and `else`.
#[derive(Debug)]
pub(super) struct Group<'a> {
    pub(super) keyword: &'static str,
    pub(super) by: &'a Value,
    pub(super) members: Vec<Use<'a>>,
}

impl Group<'_> {
    pub(super) fn is_union(&self) -> bool {
        self.keyword.ends_with("Of")
    }
}

/// A set of JSON types other than null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Types(pub(super) u8);

impl Types {
    pub(super) const NONE: Self = Self(0);
    pub(super) const INTEGER: Self = Self(1);
    pub(super) const ARRAY: Self = Self(16);
    pub(super) const CONTAINERS: Self = Self(16 | 32);
    pub(super) const ALL: Self = Self(63);
    /// `number` includes `integer`, and comes first so that it is named in its stead.
    const NAMES: [(&str, u8); 6] = [
        ("number", 3),
        ("integer", 1),
        ("string", 4),
        ("boolean", 8),
        ("array", 16),
        ("object", 32),
    ];

    /// Reads the value of a `type` keyword.
    pub(super) fn named(keyword: &Value) -> Self {
        let named = Self::NAMES.iter().filter(|(name, _)| names_type(keyword, name));
        Self(named.fold(0, |all, (_, bits)| all | bits))
    }

    /// The type of a value in [`canonical`] text.
    pub(super) fn of(text: &str) -> Self {
        Self(match text.as_bytes().first() {
            Some(b'"') => 4,
            Some(b't' | b'f') => 8,
            Some(b'[') => 16,
            Some(b'{') => 32,
            _ if text.parse::<i128>().is_ok() => 1,
            _ => 2,
        })
    }

    pub(super) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(super) fn exceeds(self, other: Self) -> bool {
        self.0 & !other.0 != 0
    }

    pub(super) fn describe(self) -> String {
        match self {
            Self::ALL => return "any".to_owned(),
            Self::NONE => return "none".to_owned(),
            _ => {}
        }
        let mut left = self.0;
        let mut names = Vec::new();
        for (name, bits) in Self::NAMES {
            if left & bits != 0 && (name != "number" || left & 2 != 0) {
                names.push(name);
                left &= !bits;
            }
        }
        names.join(" or ")
    }
}

/// Whether the value of a `type` keyword includes `name`.
pub(super) fn names_type(keyword: &Value, name: &str) -> bool {
    keyword == name || elements(keyword).iter().any(|each| each == name)
}

/// A lower or upper limit on a number, a length or a count.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Bound {
    /// In [`canonical`] text, which keeps 64-bit integers exact.
    pub(super) number: String,
    pub(super) exclusive: bool,
}

impl Bound {
    /// Whether this allows less than `other`, both being values of `keyword`.
    pub(super) fn is_tighter(&self, other: &Self, keyword: &str) -> bool {
        let order = match (self.number.parse::<i128>(), other.number.parse::<i128>()) {
            (Ok(this), Ok(other)) => Some(this.cmp(&other)),
            _ => self.number.parse::<f64>().ok().partial_cmp(&other.number.parse().ok()),
        };
        match order {
            Some(Ordering::Greater) => keyword.starts_with("min"),
            Some(Ordering::Less) => keyword.starts_with("max"),
            _ => self.exclusive && !other.exclusive,
        }
    }

    pub(super) fn describe(&self) -> String {
        format!("{}{}", self.number, if self.exclusive { " (exclusive)" } else { "" })
    }
}

/// JSON text that is equal for equal values: keys are sorted, and `1.0` is `1`.
pub(crate) fn canonical(value: &Value) -> String {
    match value {
        Value::Number(number) => match number.as_f64() {
            Some(float) if number.is_f64() && float.fract() == 0.0 && float.abs() < 1e30 => {
                (float as i128).to_string()
            }
            _ => number.to_string(),
        },
        Value::Array(items) => {
            format!("[{}]", items.iter().map(canonical).collect::<Vec<_>>().join(","))
        }
        Value::Object(members) => {
            let entry = |(key, value): (&String, &Value)| {
                format!("{}:{}", Value::from(key.as_str()), canonical(value))
            };
            let mut entries: Vec<_> = members.iter().map(entry).collect();
            entries.sort_unstable();
            format!("{{{}}}", entries.join(","))
        }
        _ => value.to_string(),
    }
}
