//! Booleans, numbers and strings. Branches of one such type become one shape: no decoder could
//! tell them apart, and one that lists values is open to the others anyway.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::merge::Merged;
use super::node::Node;
use super::{Built, Lowerer};
use crate::ir::{Body, Choice, Constant, Kinds, Literal, Ty};
use crate::json::{elements, whole};

/// The values that schemas list, with what they say about each.
#[derive(Default)]
pub(super) struct Listing<'a> {
    values: IndexMap<&'a Value, Wording<'a>>,
    /// Whether no other value is valid.
    is_closed: bool,
}

/// What a schema says about one of its values.
#[derive(Clone, Copy, Default)]
struct Wording<'a> {
    name: Option<&'a str>,
    description: Option<&'a str>,
}

impl<'a> Wording<'a> {
    /// Of each value that `schema` lists: by the extensions of other tools, or, for a lone value,
    /// by the schema's own notes. A title names only a number, since a string has its text.
    fn all(schema: &Node<'a>) -> impl Iterator<Item = (&'a Value, Self)> {
        let listed = schema.listed().unwrap_or_default();
        let notes = if listed.len() == 1 { schema.notes() } else { Default::default() };
        let beside = |keywords: &[&str]| {
            let mut lists = keywords.iter().map(|keyword| elements(&schema.value[*keyword]));
            lists.find(|list| list.len() == listed.len()).unwrap_or_default()
        };
        let names = beside(&["x-enum-varnames", "x-enumNames"]);
        let descriptions = beside(&["x-enum-descriptions", "enumDescriptions"]);
        let autorest = elements(&schema.value["x-ms-enum"]["values"]).iter();
        let autorest: HashMap<_, _> = autorest.map(|entry| (&entry["value"], entry)).collect();
        listed.iter().enumerate().map(move |(at, value)| {
            let said = |list: &'a [Value], key: &str| {
                list.get(at).or_else(|| autorest.get(value)?.get(key)).and_then(Value::as_str)
            };
            let name = said(names, "name").or(notes.title.filter(|_| value.is_number()));
            let description = said(descriptions, "description").or(notes.description);
            (value, Self { name, description })
        })
    }

    fn or(self, other: Self) -> Self {
        Self { name: self.name.or(other.name), description: self.description.or(other.description) }
    }
}

impl<'a> Listing<'a> {
    /// The only valid values, if they are listed and all can be tags.
    fn closed(&self) -> Option<Vec<Literal>> {
        self.is_closed.then(|| self.literals())?
    }

    fn literals(&self) -> Option<Vec<Literal>> {
        self.values.keys().map(|value| Literal::of(value)).collect()
    }

    pub(super) fn into_enum(self) -> Body<'a> {
        let choice = |(value, Wording { name, description }): (&'a Value, _)| {
            let text = value.as_str()?;
            Some(Choice { text, name: name.unwrap_or(text), description })
        };
        Body::Enum(self.values.into_iter().filter_map(choice).collect())
    }

    fn constants(&self) -> Vec<Constant<'a>> {
        let constant = |(value, &Wording { name, description }): (&&Value, _)| {
            Some(Constant { value: whole(value)?, name: name?, description })
        };
        self.values.iter().filter_map(constant).collect()
    }

    fn narrow(&mut self, other: Self) {
        match (self.is_closed, other.is_closed) {
            (true, true) => {
                let others = other.values.into_iter();
                let shared: HashMap<_, _> =
                    others.map(|(value, wording)| (Literal::of(value), wording)).collect();
                self.values.retain(|value, own| {
                    shared
                        .get(&Literal::of(value))
                        .inspect(|other| *own = own.or(**other))
                        .is_some()
                });
            }
            (true, false) => {}
            (false, true) => *self = other,
            (false, false) => self.values.extend(other.values),
        }
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn scalar(&mut self, merged: &Merged<'a>) -> Built<'a> {
        if let [choice] = &merged.choices[..] {
            let mut branches = self.branches(merged, choice);
            // Beside plain strings, one named enum already holds every value.
            if branches.len() > 1 && merged.core() == Kinds::STRING && merged.parts.is_empty() {
                branches.retain(|branch| !self.listing(&branch.merged).values.is_empty());
            }
            if let [only] = &branches[..] {
                return self.sole_branch(&only.merged);
            }
        }
        let kinds = merged.core();
        let format = merged.values("format").filter_map(Value::as_str).last().unwrap_or_default();
        if let Some(path) = self.foreign.formats.get(format) {
            return Ty::Foreign(path.clone(), kinds).into();
        }
        let listing = self.listing(merged);
        let is_enum = listing.values.len() > usize::from(listing.is_closed);
        let plain = match kinds {
            Kinds::STRING if is_enum => return Built::Body(listing.into_enum()),
            Kinds::STRING => Ty::String,
            Kinds::BOOL => Ty::Bool,
            Kinds::INTEGER => integer(merged, format, &listing),
            _ if matches!(format, "float" | "double") => Ty::Float,
            _ => Ty::Number,
        };
        let mut constants = listing.constants();
        constants.retain(|constant| match plain {
            Ty::Signed => is_enum && i64::try_from(constant.value).is_ok(),
            Ty::Unsigned => is_enum && constant.value >= 0,
            _ => false,
        });
        let ty = match listing.closed().filter(|values| !values.is_empty()) {
            Some(values) if matches!(plain, Ty::String | Ty::Bool | Ty::Signed) => {
                Ty::Listed(Box::new(plain), values)
            }
            _ => plain,
        };
        if constants.is_empty() { ty.into() } else { Built::Constants(ty, constants) }
    }

    /// The only valid values, if they are listed. Every use of one enum shares them.
    pub(super) fn closed_values(&mut self, merged: &Merged<'a>) -> Option<Arc<[Literal]>> {
        let key = merged.key();
        if let Some(known) = self.closed.get(&key) {
            return known.clone();
        }
        let values: Option<Arc<_>> = self.listing(merged).closed().map(Vec::into);
        self.closed.insert(key, values.clone());
        values
    }

    pub(super) fn listing(&mut self, merged: &Merged<'a>) -> Listing<'a> {
        let kinds = merged.core();
        let mut listing = Listing::default();
        if kinds.meets(Kinds::ARRAY | Kinds::OBJECT) {
            return listing;
        }
        for part in merged.parts.iter().filter(|part| part.listed().is_some()) {
            let values: IndexMap<_, _> =
                Wording::all(part).filter(|(value, _)| Kinds::of(value).meets(kinds)).collect();
            listing.narrow(Listing { is_closed: !values.is_empty(), values });
        }
        self.depth += 1;
        for choice in &merged.choices {
            let mut all = Listing { is_closed: true, ..Listing::default() };
            let alone =
                Merged { parts: Vec::new(), choices: vec![choice.clone()], ..merged.clone() };
            for branch in self.branches(&alone, choice) {
                let own = self.listing(&branch.merged);
                all.is_closed &= own.is_closed;
                all.values.extend(own.values);
            }
            listing.narrow(all);
        }
        self.depth -= 1;
        listing
    }
}

/// Whether `value` is, or lists, a number past `i64::MAX`.
pub(super) fn is_huge(value: &Value) -> bool {
    let is_past = |each: &Value| {
        !each.is_i64() && each.as_f64().is_some_and(|number| number >= 2f64.powi(63))
    };
    is_past(value) || elements(value).iter().any(is_past)
}

/// Signed, unless valid values may pass `i64::MAX`: as the schema shows, or since nothing caps them.
fn integer(merged: &Merged<'_>, format: &str, listing: &Listing<'_>) -> Ty {
    let bounds = |keyword| merged.values(keyword).filter_map(Value::as_f64);
    let is_natural = format.starts_with("uint")
        || bounds("minimum").any(|least| least >= 0.0)
        || bounds("exclusiveMinimum").any(|below| below >= -1.0)
        || (listing.is_closed && listing.values.keys().all(|value| whole(value) >= Some(0)));
    let shows_huge = ["const", "enum", "default", "example", "examples"]
        .iter()
        .any(|keyword| merged.values(keyword).any(is_huge));
    let is_signed = matches!(format, "int32" | "int64");
    // A maximum of 2^63 as a float is only `i64::MAX` rounded.
    let allows_huge = !is_signed && bounds("maximum").any(|most| most > 2f64.powi(63));
    let is_uncapped = !is_signed && !listing.is_closed && merged.values("maximum").all(is_huge);
    match is_natural {
        true if shows_huge || is_uncapped => Ty::Unsigned,
        false if shows_huge || allows_huge => Ty::Number,
        _ => Ty::Signed,
    }
}
