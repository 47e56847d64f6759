//! Filters on a record's fields (§6.2; ruling `filters-have-a-grammar`).
//!
//! The database narrows the search as far as its indexes go, and [`Filter::admits`] decides.

use std::cmp::Ordering;

use serde_json::Value;

use super::select::Select;
use super::terms;
use crate::store::Match;
use crate::uhp::memories::clock;
use crate::uhp::memories::error::{Result, at_most, invalid, modest};
use crate::uhp::memories::record::version::Version;

const MOST_VALUES: usize = 256;

pub enum Filter {
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not(Box<Filter>),
    Compare(Field, Test, Value),
}

#[derive(Clone)]
pub enum Field {
    Type,
    Attribute(String),
    ValidFrom,
    ValidTo,
    WrittenAt,
    InvalidatedAt,
}

#[derive(Clone, Copy)]
pub enum Test {
    Equal,
    Above,
    AtLeast,
    Below,
    AtMost,
    Contains,
}

impl Filter {
    pub fn parse(json: &Value) -> Result<Self> {
        modest("filters", json, 64 << 10, 16)?;
        let filter = Self::read(json)?;
        at_most("filters", filter.size(), MOST_VALUES, "values to compare with")?;
        Ok(filter)
    }

    fn read(json: &Value) -> Result<Self> {
        let mut keys: Vec<_> =
            json.as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
        keys.sort_unstable();
        let parts = |key: &str| {
            let parts = json[key].as_array().filter(|parts| !parts.is_empty());
            parts
                .ok_or_else(|| fault("`and` and `or` take a list of filters."))?
                .iter()
                .map(Self::read)
                .collect::<Result<_>>()
        };
        match keys[..] {
            ["and"] => parts("and").map(Self::And),
            ["or"] => parts("or").map(Self::Or),
            ["not"] => Self::read(&json["not"]).map(Self::negated),
            ["field", "value"] => {
                Self::comparison(Field::parse(&json["field"])?, "eq", &json["value"])
            }
            ["field", "op", "value"] => Self::comparison(
                Field::parse(&json["field"])?,
                json["op"].as_str().unwrap_or_default(),
                &json["value"],
            ),
            _ => Err(fault(
                "A filter has `field`, `op` and `value`, or one of `and`, `or` and `not`.",
            )),
        }
    }

    fn comparison(field: Field, op: &str, value: &Value) -> Result<Self> {
        let test = match op {
            "eq" => Test::Equal,
            "gt" => Test::Above,
            "gte" => Test::AtLeast,
            "lt" => Test::Below,
            "lte" => Test::AtMost,
            "contains" => Test::Contains,
            "ne" => return Self::comparison(field, "eq", value).map(Self::negated),
            "nin" => return Self::comparison(field, "in", value).map(Self::negated),
            "in" => {
                let values = value
                    .as_array()
                    .ok_or_else(|| fault("`in` and `nin` take a list of values."))?;
                return values
                    .iter()
                    .map(|value| Self::comparison(field.clone(), "eq", value))
                    .collect::<Result<_>>()
                    .map(Self::Or);
            }
            _ => {
                return Err(fault("`op` is eq, ne, gt, gte, lt, lte, in, nin or contains."));
            }
        };
        let value = match (&field, test, value) {
            (Field::Type | Field::Attribute(_), Test::Equal | Test::Contains, _)
            | (Field::Type | Field::Attribute(_), _, Value::String(_) | Value::Number(_))
            | (_, Test::Equal, Value::Null) => value.clone(),
            (Field::Type | Field::Attribute(_), ..) => {
                return Err(fault("A range is of numbers or of text."));
            }
            _ => clock::parse("filters.value", value.as_str().unwrap_or_default())?.into(),
        };
        Ok(Self::Compare(field, test, value))
    }

    fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    fn size(&self) -> usize {
        match self {
            Self::And(parts) | Self::Or(parts) => parts.iter().map(Self::size).sum(),
            Self::Not(inner) => inner.size(),
            Self::Compare(..) => 1,
        }
    }

    pub fn admits(&self, version: &Version) -> bool {
        self.holds(version, &terms::fields(&version.body.attributes))
    }

    fn holds(&self, version: &Version, attributes: &[(String, &Value)]) -> bool {
        let (field, test, wanted) = match self {
            Self::And(parts) => return parts.iter().all(|part| part.holds(version, attributes)),
            Self::Or(parts) => return parts.iter().any(|part| part.holds(version, attributes)),
            Self::Not(inner) => return !inner.holds(version, attributes),
            Self::Compare(field, test, wanted) => (field, test, wanted),
        };
        let own: Value = match field {
            Field::Attribute(path) => {
                let found = attributes.iter().find(|(name, _)| name == path);
                return test.passes(found.map_or(&Value::Null, |(_, value)| value), wanted);
            }
            Field::Type => version.kind.as_str().into(),
            Field::ValidFrom => version.valid_from.into(),
            Field::ValidTo => version.valid_to.into(),
            Field::WrittenAt => version.written_at().into(),
            Field::InvalidatedAt => version.closed_at.into(),
        };
        test.passes(&own, wanted)
    }

    /// Leaves out of `select` versions that this filter cannot admit.
    pub fn narrow<'a>(&self, select: Select<'a>) -> Select<'a> {
        let (field, test, instant) = match (self, self.terms()) {
            (Self::And(parts), _) => {
                return parts.iter().fold(select, |select, part| part.narrow(select));
            }
            (_, Some(terms)) => return select.matching(terms),
            (Self::Compare(field, test, Value::Number(instant)), _) => {
                (field, test, instant.as_i64().unwrap_or(0))
            }
            _ => return select,
        };
        let (from, to, first, end) = match field {
            Field::ValidFrom => ("AND valid_from >=", "AND valid_from <", instant, instant + 1),
            Field::ValidTo => ("AND valid_to >=", "AND valid_to <", instant, instant + 1),
            Field::InvalidatedAt => ("AND closed_at >=", "AND closed_at <", instant, instant + 1),
            Field::WrittenAt => (
                "AND stamp >=",
                "AND stamp <",
                clock::first_stamp(instant),
                clock::first_stamp(instant + 1),
            ),
            Field::Type | Field::Attribute(_) => return select,
        };
        match test {
            Test::Above | Test::AtLeast => select.bounded(from, first),
            Test::Below | Test::AtMost => select.bounded(to, end),
            Test::Equal | Test::Contains => select.bounded(from, first).bounded(to, end),
        }
    }

    /// Terms that every admitted version has, if there are any.
    fn terms(&self) -> Option<Match> {
        let some = |parts: Vec<Match>| Some(parts).filter(|parts| !parts.is_empty());
        match self {
            Self::And(parts) => {
                some(parts.iter().filter_map(Self::terms).collect()).map(Match::All)
            }
            Self::Or(parts) => {
                some(parts.iter().map(Self::terms).collect::<Option<_>>()?).map(Match::Any)
            }
            Self::Compare(Field::Type, Test::Equal, Value::String(kind)) => Some(terms::kind(kind)),
            // An attribute that is absent equals null.
            Self::Compare(Field::Attribute(_), Test::Equal, Value::Null) => None,
            Self::Compare(Field::Attribute(path), Test::Equal | Test::Contains, value) => {
                Some(terms::holds(path, value))
            }
            Self::Compare(Field::Attribute(path), ..) => Some(terms::has(path)),
            Self::Compare(..) | Self::Not(_) => None,
        }
    }
}

impl Field {
    fn parse(name: &Value) -> Result<Self> {
        let name = name.as_str().unwrap_or_default();
        Ok(match (name, name.strip_prefix("attributes.")) {
            ("type", _) => Self::Type,
            ("time.valid_from", _) => Self::ValidFrom,
            ("time.valid_to", _) => Self::ValidTo,
            ("time.written_at", _) => Self::WrittenAt,
            ("time.invalidated_at", _) => Self::InvalidatedAt,
            (_, Some(path)) if path.len() <= 1024 => Self::Attribute(path.into()),
            _ => {
                return Err(fault(
                    "`field` is `type`, `attributes.NAME` or one of the four in `time`.",
                ));
            }
        })
    }
}

impl Test {
    fn passes(self, own: &Value, wanted: &Value) -> bool {
        let order = compare(own, wanted);
        match self {
            Self::Equal => order.map_or_else(|| own == wanted, Ordering::is_eq),
            Self::Above => order.is_some_and(Ordering::is_gt),
            Self::AtLeast => order.is_some_and(Ordering::is_ge),
            Self::Below => order.is_some_and(Ordering::is_lt),
            Self::AtMost => order.is_some_and(Ordering::is_le),
            Self::Contains => own
                .as_array()
                .is_some_and(|items| items.iter().any(|item| Self::Equal.passes(item, wanted))),
        }
    }
}

fn compare(own: &Value, wanted: &Value) -> Option<Ordering> {
    match (own, wanted) {
        (Value::String(own), Value::String(wanted)) => Some(own.cmp(wanted)),
        (Value::Number(own), Value::Number(wanted)) => match (own.as_i128(), wanted.as_i128()) {
            (Some(own), Some(wanted)) => Some(own.cmp(&wanted)),
            _ => own.as_f64()?.partial_cmp(&wanted.as_f64()?),
        },
        _ => None,
    }
}

fn fault(message: &str) -> crate::uhp::ApiError {
    invalid("filters", message)
}
