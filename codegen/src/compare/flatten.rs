//! Sees through `$ref`, `allOf` and the ways of saying "or null".

use std::collections::{HashMap, HashSet};
use std::ptr::from_ref;

use serde_json::Value;

use super::shape::names_type;
use super::{MOST_DEPTH, MOST_STEPS};
use crate::bundle::Bundle;
use crate::json::{elements, entries};

pub(super) const UNIONS: [&str; 2] = ["anyOf", "oneOf"];

/// Follows composition, within the limits of one comparison.
#[derive(Default)]
pub(super) struct Flattener {
    /// Whether each schema met so far admits null.
    nullable: HashMap<*const Value, bool>,
    steps: usize,
}

impl Flattener {
    /// Counts work against the limit, and says whether it may go on.
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        !self.is_spent()
    }

    pub(super) fn is_spent(&self) -> bool {
        self.steps > MOST_STEPS
    }

    /// Every schema that a value must satisfy in order to satisfy all of `nodes`, outermost first.
    pub(super) fn conjuncts<'a>(
        &mut self,
        bundle: &'a Bundle,
        nodes: &[&'a Value],
    ) -> Vec<&'a Value> {
        let mut stack: Vec<_> = nodes.iter().rev().copied().collect();
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        while let Some(node) = stack.pop() {
            if !self.spend(1) || !seen.insert(from_ref(node)) {
                continue;
            }
            found.push(node);
            stack.extend(UNIONS.iter().filter_map(|keyword| sole_branch(bundle, &node[keyword])));
            stack.extend(elements(&node["allOf"]).iter().rev());
            stack.extend(bundle.target(node).map(|(_, target)| target));
        }
        found
    }

    /// The branches of a union, without those for null and with nested unions opened.
    pub(super) fn branches<'a>(
        &mut self,
        bundle: &'a Bundle,
        node: &'a Value,
        keyword: &str,
    ) -> Vec<&'a Value> {
        let mut stack: Vec<_> = elements(&node[keyword]).iter().rev().collect();
        let mut opened = HashSet::from([from_ref(node)]);
        let mut found = Vec::new();
        while let Some(branch) = stack.pop() {
            let conjuncts = self.conjuncts(bundle, &[branch]);
            let parts: Vec<_> =
                conjuncts.into_iter().filter(|part| constrains(bundle, part)).collect();
            match parts[..] {
                _ if is_only_null(bundle, branch) => {}
                [part]
                    if keywords(part).all(|each| each == keyword) && part[keyword].is_array() =>
                {
                    if opened.insert(from_ref(part)) {
                        stack.extend(elements(&part[keyword]).iter().rev());
                    }
                }
                _ => found.push(branch),
            }
        }
        found
    }

    pub(super) fn admits_null(&mut self, bundle: &Bundle, node: &Value, depth: usize) -> bool {
        if let Some(&known) = self.nullable.get(&from_ref(node)) {
            return known;
        }
        if depth > MOST_DEPTH {
            return self.spend(MOST_STEPS + 1);
        }
        // A schema that composes itself adds nothing by doing so.
        self.nullable.insert(from_ref(node), false);
        let mut admits = |inner| self.admits_null(bundle, inner, depth + 1);
        let admitted = node["nullable"] == true
            || (*node != false
                && node.get("type").is_none_or(|types| names_type(types, "null"))
                && node.get("const").is_none_or(Value::is_null)
                && node.get("enum").is_none_or(|values| elements(values).contains(&Value::Null))
                && bundle.target(node).is_none_or(|(_, target)| admits(target))
                && elements(&node["allOf"]).iter().all(&mut admits)
                && UNIONS
                    .iter()
                    .filter_map(|keyword| node.get(keyword))
                    .all(|union| elements(union).iter().any(&mut admits)));
        self.nullable.insert(from_ref(node), admitted);
        admitted
    }
}

/// Whether a schema says anything of its own, beyond leading to other schemas.
pub(super) fn constrains(bundle: &Bundle, node: &Value) -> bool {
    *node == false
        || (node["$ref"].is_string() && bundle.target(node).is_none())
        || keywords(node).any(|keyword| {
            !UNIONS.contains(&keyword) || sole_branch(bundle, &node[keyword]).is_none()
        })
}

/// The keywords of a schema that constrain a value, other than `$ref` and `allOf`.
pub(super) fn keywords(node: &Value) -> impl Iterator<Item = &str> {
    entries(node).map(|(key, _)| key).filter(|key| CONSTRAINTS.binary_search(key).is_ok())
}

/// In byte order.
#[rustfmt::skip]
const CONSTRAINTS: [&str; 40] = [
    "$dynamicRef", "additionalProperties", "anyOf", "const", "contains", "contentEncoding",
    "contentMediaType", "contentSchema", "dependentRequired", "dependentSchemas", "discriminator",
    "enum", "exclusiveMaximum", "exclusiveMinimum", "format", "if", "items", "maxContains",
    "maxItems", "maxLength", "maxProperties", "maximum", "minContains", "minItems", "minLength",
    "minProperties", "minimum", "multipleOf", "not", "oneOf", "pattern", "patternProperties",
    "prefixItems", "properties", "propertyNames", "required", "type", "unevaluatedItems",
    "unevaluatedProperties", "uniqueItems",
];

/// The one branch of a union that is left when null is set aside.
pub(super) fn sole_branch<'a>(bundle: &Bundle, union: &'a Value) -> Option<&'a Value> {
    let mut branches = elements(union).iter().filter(|branch| !is_only_null(bundle, branch));
    branches.next().filter(|_| branches.next().is_none())
}

fn is_only_null(bundle: &Bundle, node: &Value) -> bool {
    let node = bundle.resolve(node);
    node["type"] == "null"
        || matches!(elements(&node["type"]), [only] if only == "null")
        || matches!(elements(&node["enum"]), [Value::Null])
        || node.get("const").is_some_and(Value::is_null)
}
