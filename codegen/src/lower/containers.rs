//! Objects, maps, lists and tuples.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::merge::Merged;
use super::node::Node;
use super::{Built, Lowerer};
use crate::ir::{Body, Field, Object, Presence, Tuple, Ty};
use crate::json::{entries, strings, whole};

static ANYTHING: Value = Value::Bool(true);

impl<'a> Lowerer<'a, '_> {
    pub(super) fn object_or_map(&mut self, merged: &Merged<'a>) -> Built<'a> {
        let has_keys = merged.values("properties").any(|all| entries(all).next().is_some())
            || merged.values("required").any(|all| all.get(0).is_some());
        // An object that allows no keys today is a struct, to which a later spec adds fields.
        let is_empty = merged.parts.iter().any(|part| {
            part.value["additionalProperties"] == false
                && part.value.get("patternProperties").is_none()
        });
        if has_keys || is_empty {
            Built::Object(merged.clone())
        } else {
            Ty::Map(Box::new(self.rest(merged))).into()
        }
    }

    pub(super) fn object(&mut self, merged: &Merged<'a>) -> Body<'a> {
        let mut declared: IndexMap<&str, Vec<Node<'a>>> = IndexMap::new();
        for (key, node) in merged.parts.iter().flat_map(|part| part.members("properties")) {
            declared.entry(key).or_default().push(node);
        }
        let listed = || merged.values("required").flat_map(strings);
        let required: HashSet<_> = listed().collect();
        for key in listed() {
            declared.entry(key).or_default();
        }
        declared.retain(|_, sources| sources.iter().all(|source| source.value != false));
        let rest = self.rest(merged);
        let fields = declared.iter().map(|(key, sources)| match sources.is_empty() {
            true => Field {
                key,
                ty: rest.clone(),
                presence: Presence::Required,
                values: None,
                tag: None,
                notes: Default::default(),
            },
            false => self.field(key, sources, required.contains(key)),
        });
        let fields = fields.collect();
        let is_closed = |part: &Node<'_>| {
            (part.value["additionalProperties"] == false
                || part.value["unevaluatedProperties"] == false)
                && part.value.get("patternProperties").is_none()
        };
        Body::Object(Object { fields, rest, is_open: !merged.parts.iter().any(is_closed) })
    }

    fn field(&mut self, key: &'a str, sources: &[Node<'a>], is_required: bool) -> Field<'a> {
        let merged = self.merge(Merged::anything(), sources);
        let presence = match is_required && !merged.flags("readOnly") && !merged.flags("writeOnly")
        {
            _ if merged.flags("x-always-write") => Presence::AlwaysWritten,
            true => Presence::Required,
            false => Presence::Optional,
        };
        let ty = self.lower_merged(&merged, sources);
        let values = self.closed_values(&merged);
        Field { key, ty, presence, values, tag: None, notes: self.notes(&merged, 0) }
    }

    /// The values of undeclared keys. Keys are not matched with patterns, so a value may be of any
    /// pattern's schema or of `additionalProperties`.
    fn rest(&mut self, merged: &Merged<'a>) -> Ty {
        let mut sources = Vec::new();
        let mut alternatives = Vec::new();
        for part in &merged.parts {
            let patterns = part.members("patternProperties");
            let covers_all = patterns.iter().any(|(pattern, _)| {
                matches!(*pattern, "" | ".*" | "^.*" | "^.*$" | "(.*)" | "^(.*)$")
            });
            let others = part
                .child("additionalProperties")
                .unwrap_or_else(|| Node { value: &ANYTHING, pointer: part.pointer.clone() });
            let mut own: Vec<_> = patterns
                .into_iter()
                .map(|(_, node)| node)
                .chain((!covers_all).then_some(others))
                .collect();
            own.retain(|node| node.value != false);
            match &own[..] {
                [] => {}
                [only] if only.value == true => {}
                [_] => sources.append(&mut own),
                _ => alternatives = own,
            }
        }
        match (sources.is_empty(), alternatives.is_empty()) {
            (true, true) => Ty::Any,
            (true, false) => self.any_of(&alternatives),
            (false, _) => self.lower(&sources),
        }
    }

    pub(super) fn array(&mut self, merged: &Merged<'a>) -> Built<'a> {
        let counts = |keyword| {
            merged
                .values(keyword)
                .filter_map(whole)
                .map(|count| usize::try_from(count).unwrap_or(usize::MAX))
        };
        let leading: Vec<_> = merged
            .parts
            .iter()
            .map(|part| (part.items("prefixItems"), part.child("items")))
            .collect();
        let length = leading.iter().map(|(items, _)| items.len()).max().unwrap_or(0);
        let sources = |at: usize| -> Vec<_> {
            leading
                .iter()
                .filter_map(|(items, rest)| items.get(at).or(rest.as_ref()))
                .cloned()
                .collect()
        };
        let rest = sources(length);
        if length == 0 {
            return Ty::List(Box::new(self.lower(&rest))).into();
        }
        let items = (0..length).map(|at| self.lower(&sources(at))).collect();
        let is_fixed = counts("maxItems").any(|most| most <= length)
            || rest.iter().any(|node| node.value == false);
        let rest = (!is_fixed).then(|| self.lower(&rest));
        Built::Body(Body::Tuple(Tuple {
            items,
            required: counts("minItems").max().unwrap_or(0).min(length),
            rest,
        }))
    }
}
