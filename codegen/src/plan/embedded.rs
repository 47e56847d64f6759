//! The schemas that `validate()` and `schemars` read: plain JSON Schema 2020-12, with no wording.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::Plan;
use crate::bundle::keywords::{Holds, constraint};
use crate::bundle::{Bundle, METASCHEMA};
use crate::ir::Body;
use crate::json::{elements, entries, strings};
use crate::names;

pub(crate) struct Embedded {
    pub(crate) name: String,
    /// Whether a type of this name gets its `validate()` from it.
    pub(crate) has_type: bool,
    pub(crate) needs: BTreeSet<String>,
    pub(crate) text: String,
}

struct Writer<'p> {
    bundle: &'p Bundle,
    /// The entries' names by their pointers.
    names: HashMap<&'p str, String>,
    pending: Vec<(&'p str, String, bool)>,
    needs: BTreeSet<String>,
    text: String,
}

impl Plan<'_> {
    /// The schema of each type that has one, and of all that they refer to; by name.
    pub(crate) fn embedded(&self) -> Vec<Embedded> {
        let own = self.order.iter().filter_map(|&id| {
            let item = self.item(id);
            Some((
                item.schema.as_deref()?,
                item.name.clone(),
                !matches!(self.def(id).body, Body::Alias(_)),
            ))
        });
        let pending: Vec<_> = own.collect();
        let names = pending.iter().map(|(pointer, name, _)| (*pointer, name.clone())).collect();
        let mut writer = Writer {
            bundle: self.bundle,
            names,
            pending,
            needs: BTreeSet::new(),
            text: String::new(),
        };
        let mut all = Vec::new();
        while let Some((pointer, name, has_type)) = writer.pending.pop() {
            writer.schema(self.bundle.get(pointer).unwrap_or_default());
            all.push(Embedded {
                name,
                has_type,
                needs: std::mem::take(&mut writer.needs),
                text: std::mem::take(&mut writer.text),
            });
        }
        all.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        all
    }
}

impl<'p> Writer<'p> {
    fn schema(&mut self, schema: &'p Value) {
        if !schema.is_object() {
            return self.text.push_str(if schema == false { r#"{"not":{}}"# } else { "{}" });
        }
        let is_nullable = schema["nullable"] == true;
        let is_composed = || {
            ["enum", "const", "$ref", "allOf", "anyOf", "oneOf", "not", "if"]
                .iter()
                .any(|key| schema.get(key).is_some())
        };
        // Unlike `anyOf`, this keeps the pointers of the errors inside.
        let is_wrapped = is_nullable && (is_composed() || schema["type"].is_array());
        let mut keywords: Vec<_> = entries(schema)
            .filter(|(key, _)| constraint(key).is_some() || *key == METASCHEMA)
            .collect();
        keywords.sort_unstable_by_key(|(key, _)| *key);
        self.text += if is_wrapped { r#"{"if":{"type":"null"},"else":"# } else { "" };
        self.list(['{', '}'], keywords, |writer, (keyword, value)| {
            writer.key(if keyword == METASCHEMA { "$ref" } else { keyword });
            match (keyword, constraint(keyword)) {
                ("$ref", _) => writer.reference(schema),
                ("type", _) if is_nullable && !is_wrapped && value != "null" => {
                    writer.text += &format!(r#"[{value},"null"]"#)
                }
                ("required", _) => writer.required(schema),
                (_, Some(Holds::Schema)) => writer.subschema(value),
                (_, Some(Holds::Schemas)) => {
                    writer.list(['[', ']'], elements(value), Self::subschema)
                }
                (_, Some(Holds::NamedSchemas)) => {
                    writer.list(['{', '}'], entries(value), |writer, (name, member)| {
                        writer.key(name);
                        writer.subschema(member);
                    })
                }
                ("enum" | "const", _) => {
                    // The validator compares objects key by key, in order.
                    let mut sorted = value.clone();
                    sorted.sort_all_objects();
                    writer.text += &sorted.to_string();
                }
                _ => writer.text += &value.to_string(),
            }
        });
        self.text += if is_wrapped { "}" } else { "" };
    }

    fn subschema(&mut self, schema: &'p Value) {
        if schema.is_boolean() { self.text += &schema.to_string() } else { self.schema(schema) }
    }

    fn list<T>(
        &mut self,
        [open, close]: [char; 2],
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.text.push(open);
        for (index, item) in items.into_iter().enumerate() {
            self.text += if index == 0 { "" } else { "," };
            write(self, item);
        }
        self.text.push(close);
    }

    fn key(&mut self, key: &str) {
        self.text += &serde_json::to_string(key).unwrap_or_default();
        self.text.push(':');
    }

    /// A key that travels one way only may be missing from a value that travels the other.
    fn required(&mut self, schema: &Value) {
        let is_one_way = |key: &str| {
            let own = &schema["properties"][key];
            [own, self.bundle.resolve(own)]
                .iter()
                .any(|property| property["readOnly"] == true || property["writeOnly"] == true)
        };
        let keys: BTreeSet<_> =
            strings(&schema["required"]).filter(|key| !is_one_way(key)).collect();
        self.text += &serde_json::to_string(&keys).unwrap_or_default();
    }

    fn reference(&mut self, schema: &'p Value) {
        let (mut pointer, mut target) = self.bundle.target(schema).unwrap_or(("", schema));
        // A name that stands for another file's schema is known by that schema's pointer.
        let is_mere = |target: &Value| {
            entries(target)
                .all(|(key, _)| key == "$ref" || (key != "nullable" && constraint(key).is_none()))
        };
        if !self.names.contains_key(pointer) && is_mere(target) {
            (pointer, target) = self.bundle.target(target).unwrap_or((pointer, target));
        }
        let name = self.names.entry(pointer).or_insert_with(|| {
            let words =
                crate::pointer::split(pointer).filter(|_| target.is_object()).unwrap_or_default().1;
            let name = format!("{}-{:08x}", names::type_name(&words), names::digest(pointer) >> 32);
            self.pending.push((pointer, name.clone(), false));
            name
        });
        self.text += &format!(r##""#/$defs/{name}""##);
        self.needs.insert(name.clone());
    }
}
