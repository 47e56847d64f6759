//! Reads schemas into shapes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ptr::from_ref;

use serde_json::Value;

use super::facts;
use super::flatten::{Flattener, UNIONS, constrains, sole_branch};
use super::shape::{Group, Said, Shape, Slot, Types, Use};
use crate::bundle::Bundle;
use crate::json::{elements, entries};
use crate::pointer;

/// Keywords whose schema constrains nothing when it is absent, and that merge by conjunction.
const MERGED: [&str; 6] = [
    "additionalProperties",
    "contentSchema",
    "items",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
];

static ANY: Value = Value::Bool(true);

/// The shapes of any number of schemas, from any number of documents.
#[derive(Default)]
pub(crate) struct Graph<'a> {
    pub(super) shapes: Vec<Shape<'a>>,
    pub(super) flattener: Flattener,
    by_parts: HashMap<Vec<*const Value>, usize>,
    unread: Vec<usize>,
    reached: HashSet<*const Value>,
}

impl<'a> Graph<'a> {
    /// Reads a schema and all that it refers to.
    pub(crate) fn add(&mut self, bundle: &'a Bundle, node: &'a Value) -> Use<'a> {
        let used = self.intern(bundle, &[node]);
        while let Some(id) = self.unread.pop() {
            let parts = self.shapes[id].parts.clone();
            self.shapes[id] = self.read(bundle, parts);
        }
        used
    }

    /// Whether any schema added so far leads to `node`.
    pub(crate) fn reaches(&self, node: &Value) -> bool {
        self.reached.contains(&from_ref(node))
    }

    /// Whether a schema rules out arrays and objects.
    pub(crate) fn is_scalar(&self, used: &Use<'a>) -> bool {
        !self.shapes[used.shape].facts.types().meets(Types::CONTAINERS)
    }

    /// Whether `node` is defined as `base`, perhaps with more besides.
    pub(crate) fn builds_on(&mut self, bundle: &'a Bundle, node: &'a Value, base: &Value) -> bool {
        self.flattener.conjuncts(bundle, &[node]).iter().any(|each| std::ptr::eq(*each, base))
    }

    /// The use of all of `nodes` at once. Its shape is read later, so nothing here recurses.
    fn intern(&mut self, bundle: &'a Bundle, nodes: &[&'a Value]) -> Use<'a> {
        let all = self.flattener.conjuncts(bundle, nodes);
        self.reached.extend(all.iter().map(|each| from_ref(*each)));
        let parts: Vec<_> = all.iter().copied().filter(|each| constrains(bundle, each)).collect();
        let mut key: Vec<_> = parts.iter().map(|part| from_ref(*part)).collect();
        key.sort_unstable();
        let shape = *self.by_parts.entry(key).or_insert_with(|| {
            self.unread.push(self.shapes.len());
            self.shapes.push(Shape { parts, ..Shape::default() });
            self.shapes.len() - 1
        });
        let first = |test: &dyn Fn(&Value) -> bool| all.iter().copied().find(|each| test(each));
        let speaks = |each: &Value| {
            constrains(bundle, each)
                || ["nullable", "anyOf", "oneOf"].iter().any(|key| each.get(key).is_some())
        };
        Use {
            node: nodes[0],
            site: first(&speaks).unwrap_or(nodes[0]),
            shape,
            null: nodes.iter().all(|node| self.flattener.admits_null(bundle, node, 0)),
            default: first(&|each| each.get("default").is_some()),
            read_only: first(&|each| each["readOnly"] == true),
            write_only: first(&|each| each["writeOnly"] == true),
        }
    }

    fn read(&mut self, bundle: &'a Bundle, parts: Vec<&'a Value>) -> Shape<'a> {
        let mut shape = Shape::default();
        let mut slots: BTreeMap<Slot<'a>, Said<'a, Vec<&'a Value>>> = BTreeMap::new();
        for &part in &parts {
            facts::read(&mut shape.facts, bundle, part);
            for (slot, child) in children(bundle, part) {
                slots.entry(slot).or_insert(Said { value: Vec::new(), by: part }).value.push(child);
            }
            self.read_groups(&mut shape, bundle, part);
        }
        facts::settle(&mut shape.facts);

        // One part's `additionalProperties` also governs the keys that only other parts declare.
        let closing: Vec<_> = parts
            .iter()
            .filter(|part| part.get("patternProperties").is_none())
            .filter_map(|part| Some((&part["properties"], part.get("additionalProperties")?)))
            .collect();
        for (slot, Said { value: mut nodes, by }) in slots {
            if let Slot::Property(key) = slot {
                let others = closing.iter().filter(|(declared, _)| declared.get(key).is_none());
                nodes.extend(others.map(|(_, rest)| *rest));
            }
            let value = self.intern(bundle, &nodes);
            let says_nothing = value.null && self.shapes[value.shape].parts.is_empty();
            if !(says_nothing && matches!(slot, Slot::Keyword(_))) {
                shape.children.insert(slot, Said { value, by });
            }
        }
        Shape { parts, ..shape }
    }

    fn read_groups(&mut self, shape: &mut Shape<'a>, bundle: &'a Bundle, part: &'a Value) {
        for keyword in UNIONS {
            if !part[keyword].is_array() || sole_branch(bundle, &part[keyword]).is_some() {
                continue;
            }
            let branches = self.flattener.branches(bundle, part, keyword);
            // Null belongs to the use of the whole union, whichever branch brings it.
            let members: Vec<_> = branches
                .iter()
                .map(|branch| Use { null: false, ..self.intern(bundle, &[branch]) })
                .collect();
            let plain: Vec<_> =
                members.iter().map(|member| &self.shapes[member.shape].parts[..]).collect();
            if !facts::read_plain_union(&mut shape.facts, bundle, part, &plain) {
                shape.groups.push(Group { keyword, by: part, members });
            }
        }
        for keywords in [&["not"][..], &["contains"], &["if", "then", "else"]] {
            if part.get(keywords[0]).is_some() {
                let member = |keyword| self.intern(bundle, &[part.get(keyword).unwrap_or(&ANY)]);
                let members = keywords.iter().map(member).collect();
                shape.groups.push(Group { keyword: keywords[0], by: part, members });
            }
        }
    }
}

fn children<'a>(bundle: &'a Bundle, part: &'a Value) -> Vec<(Slot<'a>, &'a Value)> {
    let mut found = Vec::new();
    found.extend(entries(&part["properties"]).map(|(key, child)| (Slot::Property(key), child)));
    found.extend(
        entries(&part["patternProperties"]).map(|(key, child)| (Slot::Pattern(key), child)),
    );
    found.extend(
        entries(&part["dependentSchemas"]).map(|(key, child)| (Slot::Dependent(key), child)),
    );
    let prefix = elements(&part["prefixItems"]).iter().enumerate();
    found.extend(prefix.map(|(index, child)| (Slot::Prefix(index), child)));
    found.extend(MERGED.iter().filter_map(|key| Some((Slot::Keyword(key), part.get(key)?))));
    for (tag, target) in entries(&part["discriminator"]["mapping"]) {
        let target = target.as_str().and_then(|target| match target.strip_prefix('#') {
            Some(pointer) => bundle.get(pointer),
            None => bundle.get(&pointer::child("/components/schemas", target)),
        });
        found.push((Slot::Tag(tag), target.unwrap_or(&ANY)));
    }
    found
}
