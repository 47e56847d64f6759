//! What a version is indexed by: its words, and a key for each field that queries select on.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use specloom_generated::support::Extra;

use super::words;
use crate::store::Match;
use crate::uhp::memories::record::{timeline, version::Version};
use crate::uhp::memories::{digest, provider};

/// How a key starts, and no word can.
const KEY: char = '§';
/// Further repeats of a word hardly change a score.
const REPEATS: usize = 8;

/// The `terms` column: words, repeated as often as they occur, and then keys.
pub fn of_version(version: &Version) -> String {
    let body = &version.body;
    let mut keys = BTreeSet::from([key("memory", &version.memory), key("type", &version.kind)]);
    // The title counts twice.
    let mut texts: Vec<&str> = version.texts().chain(body.title.as_deref()).collect();
    for part in &body.content {
        texts.extend(part.name.as_deref());
        texts.extend(part.file.as_ref().and_then(|file| file.name.as_deref()));
    }
    let told_by_fields = version.kind == "link" || provider::is_extension(&version.kind);
    for (path, value) in fields(&body.attributes) {
        keys.insert(key("has", &path));
        for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            keys.extend(scalar(value).map(|value| key("is", (&path, value))));
            texts.extend(value.as_str().filter(|_| told_by_fields));
        }
    }
    keys.extend(body.references.iter().map(|reference| key("to", &reference.record_id)));
    keys.extend(version.targets("derived_from").map(|source| key("from", source)));
    keys.extend(timeline::slot(version).map(|slot| key("slot", slot)));

    let mut counts = BTreeMap::new();
    for word in texts.into_iter().flat_map(words::indexed) {
        *counts.entry(word).or_insert(0) += 1;
    }
    let words =
        counts.iter().flat_map(|(word, count)| std::iter::repeat_n(word, REPEATS.min(*count)));
    words.chain(&keys).map(String::as_str).collect::<Vec<_>>().join(" ")
}

/// The words in a `terms` column, in order.
pub fn words_in(terms: &str) -> impl Iterator<Item = &str> {
    terms.split(' ').take_while(|term| !term.starts_with(KEY))
}

/// Every attribute, at any depth of objects, by its dotted path.
pub fn fields(attributes: &Extra) -> Vec<(String, &Value)> {
    let mut fields: Vec<_> = attributes.iter().map(|(name, value)| (name.clone(), value)).collect();
    let mut next = 0;
    while let Some((path, value)) = fields.get(next).cloned() {
        let inner = value.as_object().into_iter().flatten();
        fields.extend(inner.map(|(name, value)| (format!("{path}.{name}"), value)));
        next += 1;
    }
    fields
}

pub fn memory(id: &str) -> Match {
    Match::Term(key("memory", id))
}

pub fn kind(kind: &str) -> Match {
    Match::Term(key("type", kind))
}

/// Versions that have the attribute at `path`.
pub fn has(path: &str) -> Match {
    Match::Term(key("has", path))
}

/// At least the versions whose attribute at `path` is `value`, or a list that holds it.
pub fn holds(path: &str, value: &Value) -> Match {
    scalar(value).map_or_else(|| has(path), |value| Match::Term(key("is", (path, value))))
}

pub fn refers_to(record: &str) -> Match {
    Match::Term(key("to", record))
}

pub fn derived_from(record: &str) -> Match {
    Match::Term(key("from", record))
}

pub fn slot(slot: &(&String, String)) -> Match {
    Match::Term(key("slot", slot))
}

/// A value with one spelling for all that equal it.
fn scalar(value: &Value) -> Option<Value> {
    match value {
        Value::Array(_) | Value::Object(_) => None,
        // Adding zero turns -0 into 0.
        Value::Number(number) => number.as_f64().map(|number| (number + 0.0).into()),
        other => Some(other.clone()),
    }
}

fn key(kind: &str, value: impl serde::Serialize) -> String {
    format!("{KEY}{}", &digest(&(kind, value))[..16])
}
