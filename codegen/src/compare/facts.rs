//! Reads and compares the constraints that involve no other schema.

use std::collections::BTreeSet;

use serde_json::Value;

use super::flatten::keywords;
use super::pairs::Pair;
use super::shape::{Bound, Facts, Said, Types, canonical};
use super::{Effect, list};
use crate::bundle::Bundle;
use crate::json::{elements, entries};

/// Adds what `part` says to what other parts have said.
pub(super) fn read<'a>(facts: &mut Facts<'a>, bundle: &Bundle, part: &'a Value) {
    if *part == false {
        limit_types(facts, part, Types::NONE);
    }
    let mut labels = Vec::new();
    if let Some(dangling) = part["$ref"].as_str().filter(|_| bundle.target(part).is_none()) {
        labels.push(("$ref", dangling.to_owned()));
    }
    for keyword in keywords(part) {
        let value = &part[keyword];
        match keyword {
            "type" => limit_types(facts, part, Types::named(value)),
            "const" => limit_values(facts, part, texts([value])),
            "enum" => limit_values(facts, part, texts(elements(value))),
            "required" => {
                for key in elements(value).iter().filter_map(Value::as_str) {
                    facts.required.entry(key).or_insert(Said { value: (), by: part });
                }
            }
            "exclusiveMinimum" => limit(facts, part, "minimum", value, true),
            "exclusiveMaximum" => limit(facts, part, "maximum", value, true),
            "minItems" | "minLength" | "minProperties" if value.as_f64() == Some(0.0) => {}
            "uniqueItems" if *value == false => {}
            "discriminator" => labels.push(("discriminator", canonical(&value["propertyName"]))),
            "dependentRequired" => {
                for (key, others) in entries(value) {
                    let needs = |other| ("dependentRequired", format!("{key:?} needs {other}"));
                    labels.extend(elements(others).iter().map(needs));
                }
            }
            _ => {
                if let Some(bound) = BOUNDS.iter().find(|bound| **bound == keyword) {
                    limit(facts, part, bound, value, false);
                } else if let Some(label) = LABELS.iter().find(|label| **label == keyword) {
                    labels.push((label, canonical(value)));
                }
            }
        }
    }
    for (keyword, text) in labels {
        let said = facts.labels.entry(keyword).or_insert(Said { value: BTreeSet::new(), by: part });
        said.value.insert(text);
    }
}

#[rustfmt::skip]
const BOUNDS: [&str; 10] = [
    "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems",
    "minProperties", "maxProperties", "minContains", "maxContains",
];

#[rustfmt::skip]
const LABELS: [&str; 7] = [
    "format", "pattern", "multipleOf", "uniqueItems", "contentEncoding", "contentMediaType",
    "$dynamicRef",
];

/// Reads a union of nothing but values as an `enum`, and one of nothing but types as a list of
/// types. `branches` has the parts of each branch. Says whether the union was one of these.
pub(super) fn read_plain_union<'a>(
    facts: &mut Facts<'a>,
    bundle: &Bundle,
    union: &'a Value,
    branches: &[&[&'a Value]],
) -> bool {
    let is_plain =
        |part: &&Value| keywords(part).all(|key| matches!(key, "type" | "const" | "enum"));
    let (mut types, mut values, mut enumerated) = (0, BTreeSet::new(), 0);
    for parts in branches {
        if !parts.iter().all(is_plain) {
            return false;
        }
        let mut branch = Facts::default();
        parts.iter().for_each(|part| read(&mut branch, bundle, part));
        settle(&mut branch);
        if !branch.labels.is_empty() {
            return false;
        }
        types |= branch.types().0;
        if let Some(said) = branch.values {
            values.extend(said.value);
            enumerated += 1;
        }
    }
    match enumerated {
        0 => limit_types(facts, union, Types(types)),
        _ if enumerated == branches.len() => limit_values(facts, union, values),
        _ => return false,
    }
    true
}

/// Gives facts that mean the same one spelling, once every part has been read.
pub(super) fn settle(facts: &mut Facts<'_>) {
    let types = facts.types();
    if let Some(values) = &mut facts.values {
        values.value.retain(|text| types.meets(Types::of(text)));
        let used = values.value.iter().fold(0, |all, text| all | Types::of(text).0);
        let by = values.by;
        limit_types(facts, by, Types(used));
    }
    match facts.types() {
        Types::ALL => facts.types = None,
        Types::NONE => facts.values = None,
        Types::INTEGER => {
            for (keyword, Said { value: bound, .. }) in &mut facts.bounds {
                if let (true, Ok(whole)) = (bound.exclusive, bound.number.parse::<i128>()) {
                    let inward = if *keyword == "minimum" { 1 } else { -1 };
                    *bound = Bound { number: (whole + inward).to_string(), exclusive: false };
                }
            }
        }
        _ => {}
    }
}

fn texts<'v>(values: impl IntoIterator<Item = &'v Value>) -> BTreeSet<String> {
    values.into_iter().filter(|value| !value.is_null()).map(canonical).collect()
}

fn limit_types<'a>(facts: &mut Facts<'a>, by: &'a Value, types: Types) {
    facts.types.get_or_insert(Said { value: Types::ALL, by }).value.0 &= types.0;
}

fn limit_values<'a>(facts: &mut Facts<'a>, by: &'a Value, values: BTreeSet<String>) {
    match &mut facts.values {
        Some(said) => said.value.retain(|text| values.contains(text)),
        None => facts.values = Some(Said { value: values, by }),
    }
}

fn limit<'a>(
    facts: &mut Facts<'a>,
    by: &'a Value,
    keyword: &'static str,
    number: &Value,
    exclusive: bool,
) {
    let value = Bound { number: canonical(number), exclusive };
    let is_tightest =
        facts.bounds.get(keyword).is_none_or(|said| value.is_tighter(&said.value, keyword));
    if number.is_number() && is_tightest {
        facts.bounds.insert(keyword, Said { value, by });
    }
}

impl Pair<'_, '_> {
    /// Says whether the two have a type in common, without which finer differences are noise.
    pub(super) fn compare_types(&mut self) -> bool {
        let (old, new) = (self.sides.types(self.old), self.sides.types(self.new));
        let (old_facts, new_facts) = (&self.old.facts, &self.new.facts);
        let enumerated = old_facts.values.is_some() && new_facts.values.is_some();
        if enumerated {
            return true;
        }
        if old != new && old_facts.types != new_facts.types {
            let text = format!("type changed from {} to {}", old.describe(), new.describe());
            let effect = Effect::new(old.exceeds(new), new.exceeds(old));
            let said = (old_facts.types.as_ref(), new_facts.types.as_ref());
            self.differ("type-changed", text, effect, "/type", said);
            return old.meets(new);
        }
        true
    }

    pub(super) fn compare_values(&mut self) {
        let said = (self.old.facts.values.as_ref(), self.new.facts.values.as_ref());
        let mut differ = |kind, text, effect| self.differ(kind, text, effect, "/enum", said);
        match (said.0.map(|old| &old.value), said.1.map(|new| &new.value)) {
            (Some(old), Some(new)) => {
                if !new.is_subset(old) {
                    differ(
                        "values-added",
                        format!("now allows {}", list(new - old)),
                        Effect::WIDENS,
                    );
                }
                if !old.is_subset(new) {
                    let text = format!("no longer allows {}", list(old - new));
                    differ("values-removed", text, Effect::NARROWS);
                }
            }
            (None, Some(new)) => {
                differ("enum-added", format!("now limited to {}", list(new)), Effect::NARROWS);
            }
            (Some(old), None) => {
                differ(
                    "enum-removed",
                    format!("no longer limited to {}", list(old)),
                    Effect::WIDENS,
                );
            }
            (None, None) => {}
        }
    }

    pub(super) fn compare_bounds(&mut self) {
        for keyword in BOUNDS {
            let (old, new) =
                (self.old.facts.bounds.get(keyword), self.new.facts.bounds.get(keyword));
            if old != new {
                let tighter = match (old, new) {
                    (Some(old), Some(new)) => new.value.is_tighter(&old.value, keyword),
                    _ => new.is_some(),
                };
                let describe = |said: &Said<'_, Bound>| said.value.describe();
                let text = transition(keyword, old.map(describe), new.map(describe));
                let (effect, tail) = (Effect::imposed(tighter), format!("/{keyword}"));
                self.differ("bound-changed", text, effect, &tail, (old, new));
            }
        }
    }

    pub(super) fn compare_labels(&mut self) {
        let (old, new) = (&self.old.facts.labels, &self.new.facts.labels);
        let none = BTreeSet::new();
        for &keyword in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let said = (old.get(keyword), new.get(keyword));
            let [old, new] = [said.0, said.1].map(|said| said.map_or(&none, |said| &said.value));
            if old == new {
                continue;
            }
            let (kind, effect) = match keyword {
                // It tells how to find the branch, and refuses nothing that the branches allow.
                "discriminator" if old.is_empty() || new.is_empty() => {
                    ("discriminator-changed", Effect::NONE)
                }
                _ if implies(keyword, old, new) => ("constraint-changed", Effect::WIDENS),
                _ if implies(keyword, new, old) => ("constraint-changed", Effect::NARROWS),
                _ => ("constraint-changed", Effect::BOTH),
            };
            let [old, new] = [old, new].map(|texts| (!texts.is_empty()).then(|| list(texts)));
            self.differ(kind, transition(keyword, old, new), effect, &format!("/{keyword}"), said);
        }
    }
}

/// Whether a value that meets all of `these` labels is sure to meet all of `those`.
fn implies(keyword: &str, these: &BTreeSet<String>, those: &BTreeSet<String>) -> bool {
    const WITHIN: [(&str, &str); 3] =
        [("int32", "int64"), ("float", "double"), ("uri", "uri-reference")];
    let implies = |this: &str, that: &str| match keyword {
        _ if this == that => true,
        "format" => WITHIN.contains(&(this.trim_matches('"'), that.trim_matches('"'))),
        "multipleOf" => {
            matches!((this.parse::<f64>(), that.parse::<f64>()), (Ok(a), Ok(b)) if a % b == 0.0)
        }
        _ => false,
    };
    those.iter().all(|that| these.iter().any(|this| implies(this, that)))
}

/// Says how `subject` went from one value, or none, to another.
pub(crate) fn transition(subject: &str, old: Option<String>, new: Option<String>) -> String {
    match (old, new) {
        (Some(old), Some(new)) => format!("{subject} changed from {old} to {new}"),
        (Some(old), None) => format!("removed {subject} {old}"),
        (None, new) => format!("added {subject} {}", new.unwrap_or_default()),
    }
}
