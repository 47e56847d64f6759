//! Which JSON types a schema admits.

use serde_json::Value;

use super::Lowerer;
use super::node::{address, listed};
use crate::ir::Kinds;
use crate::json::{elements, entries, strings};
use crate::limits;

/// What a schema admits by its letter, and what its author meant.
///
/// They differ in OpenAPI, where a schema with `properties` and no `type` is meant as an object,
/// or as whatever its own examples are.
/// `items` is no such sign: public documents put it on values that are not arrays.
#[derive(Clone, Copy, Debug)]
pub(super) struct Admitted {
    pub(super) stated: Kinds,
    pub(super) meant: Kinds,
}

impl Admitted {
    pub(super) const ALL: Self = Self::exactly(Kinds::ALL);

    pub(super) const fn exactly(kinds: Kinds) -> Self {
        Self { stated: kinds, meant: kinds }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self { stated: self.stated & other.stated, meant: self.meant & other.meant }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self { stated: self.stated | other.stated, meant: self.meant | other.meant }
    }

    /// A guess counts only where nothing is stated.
    pub(super) fn kinds(self) -> Kinds {
        if self.stated.is_open() && self.meant != Kinds::NONE { self.meant } else { self.stated }
    }
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn admitted(&mut self, schema: &'a Value, depth: usize) -> Admitted {
        if let Some(&known) = self.admitted.get(&address(schema)) {
            return known;
        }
        if depth > limits::NESTING {
            return Admitted::ALL;
        }
        // A schema that is part of itself rules nothing more out there.
        self.admitted.insert(address(schema), Admitted::ALL);
        let mut admitted = Admitted::exactly(own_kinds(schema));
        let (mut has_keys, mut has_items) = (false, false);
        for (keyword, value) in entries(schema) {
            match keyword {
                "$ref" => {
                    if let Some(target) = self.target(schema) {
                        admitted = admitted.and(self.admitted(target.value, depth + 1));
                    }
                }
                "allOf" => elements(value)
                    .iter()
                    .for_each(|member| admitted = admitted.and(self.admitted(member, depth + 1))),
                "anyOf" | "oneOf" => {
                    let branches =
                        elements(value).iter().map(|branch| self.admitted(branch, depth + 1));
                    admitted =
                        admitted.and(branches.fold(Admitted::exactly(Kinds::NONE), Admitted::or));
                }
                "properties" | "patternProperties" | "additionalProperties" => has_keys = true,
                "items" | "prefixItems" => has_items = true,
                _ => {}
            }
        }
        if self.is_openapi && has_keys && !has_items && admitted.meant.is_open() {
            let lone = ["default", "example"].iter().filter_map(|keyword| schema.get(keyword));
            let shown = lone.chain(elements(&schema["examples"])).map(Kinds::of);
            admitted.meant = admitted.meant & shown.fold(Kinds::OBJECT, |all, kind| all | kind);
        }
        if schema["nullable"] == true {
            admitted = admitted.or(Admitted::exactly(Kinds::NULL));
        }
        self.admitted.insert(address(schema), admitted);
        admitted
    }
}

/// By `type`, `enum` and `const` alone. Listed values that all contradict the type are ignored.
fn own_kinds(schema: &Value) -> Kinds {
    let named = |name: &str| match name {
        "null" => Kinds::NULL,
        "boolean" => Kinds::BOOL,
        "integer" => Kinds::INTEGER,
        "number" => Kinds::NUMBER,
        "string" => Kinds::STRING,
        "array" => Kinds::ARRAY,
        _ => Kinds::OBJECT,
    };
    let typed = match &schema["type"] {
        _ if schema == false => Kinds::NONE,
        Value::String(name) => named(name),
        names @ Value::Array(_) => {
            strings(names).map(named).fold(Kinds::NONE, |all, kind| all | kind)
        }
        _ => Kinds::ALL,
    };
    let values = listed(schema)
        .unwrap_or_default()
        .iter()
        .fold(Kinds::NONE, |all, value| all | Kinds::of(value));
    // `type: [string, "null"]` beside an enum that lacks null is a slip that servers do not notice.
    let null = if typed == Kinds::ALL { Kinds::NONE } else { typed & Kinds::NULL };
    if typed.meets(values) { (typed & values) | null } else { typed }
}
