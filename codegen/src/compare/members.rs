//! Compares the properties of objects and the items of arrays.

use std::collections::BTreeSet;

use super::pairs::Pair;
use super::shape::{Said, Shape, Slot, Use};
use super::{Difference, Effect, Site};

impl<'a> Pair<'_, 'a> {
    pub(super) fn compare_children(&mut self) {
        let (old, new) = (self.old, self.new);
        let discriminated =
            [old, new].iter().all(|side| side.facts.labels.contains_key("discriminator"));
        for &slot in old.children.keys().chain(new.children.keys()).collect::<BTreeSet<_>>() {
            let said = (old.children.get(&slot), new.children.get(&slot));
            match (slot, said) {
                (_, (Some(old), Some(new))) => self.descend(old.value, new.value, false),
                (Slot::Property(key), _) => self.property_came_or_went(key),
                (Slot::Tag(tag), _) if discriminated => {
                    let added = said.1.is_some();
                    let text = format!("{} discriminator value {tag:?}", verb(added));
                    self.differ("tag-changed", text, Effect::imposed(!added), &slot.tail(), said);
                }
                (Slot::Tag(_), _) => {}
                (_, (Some(child), None) | (None, Some(child))) => {
                    self.slot_came_or_went(slot, child)
                }
                (_, (None, None)) => {}
            }
        }
        self.compare_required();
    }

    fn property_came_or_went(&mut self, key: &'a str) {
        let slot = Slot::Property(key);
        let said = (self.old.children.get(&slot), self.new.children.get(&slot));
        let added = said.1.is_some();
        let (with, without) = if added { (self.new, self.old) } else { (self.old, self.new) };
        let newly_required =
            with.facts.required.contains_key(key) && !without.facts.required.contains_key(key);
        let mut effect = if added { Effect::NONE } else { Effect::WITHDRAWS };
        if newly_required {
            effect = effect | Effect::imposed(added);
        }
        // On the side that does not declare the key, `additionalProperties` speaks for it.
        let declared = with.children[&slot].value;
        let mut why = "";
        match without.children.get(&Slot::REST).map(|rest| rest.value) {
            Some(rest) if self.sides.allows_nothing(&rest) => {
                effect = effect | Effect::imposed(!added);
                why = if added { ", which was refused" } else { ", which is now refused" };
            }
            Some(rest) if self.sides.classes.key(&rest) != self.sides.classes.key(&declared) => {
                effect = effect | Effect::BOTH;
            }
            _ => {}
        }
        let presence = if with.facts.required.contains_key(key) { "required" } else { "optional" };
        self.record(Difference {
            kind: if added { "property-added" } else { "property-removed" },
            text: format!("{} {presence} property{why}", verb(added)),
            effect,
            only: declared.only(),
            old: Site::of(said.0.map(|said| said.by), &self.old.parts, &slot.tail()),
            new: Site::of(said.1.map(|said| said.by), &self.new.parts, &slot.tail()),
        });
    }

    fn slot_came_or_went(&mut self, slot: Slot<'a>, child: &Said<'a, Use<'a>>) {
        let said = (self.old.children.get(&slot), self.new.children.get(&slot));
        let added = said.1.is_some();
        let without = if added { self.old } else { self.new };
        let fallback = match slot {
            Slot::Pattern(_) => without.children.get(&Slot::REST),
            Slot::Prefix(_) => without.children.get(&Slot::Keyword("items")),
            _ => None,
        };
        let effect = match fallback {
            Some(rest) if self.sides.allows_nothing(&rest.value) => Effect::imposed(!added),
            Some(_) => Effect::BOTH,
            None => Effect::imposed(added),
        };
        let subject = match slot {
            Slot::REST => "undeclared properties".to_owned(),
            Slot::Pattern(pattern) => format!("properties that match {pattern:?}"),
            Slot::Dependent(key) => format!("objects that have `{key}`"),
            Slot::Prefix(index) => format!("item {index}"),
            Slot::Keyword(name) | Slot::Property(name) | Slot::Tag(name) => format!("`{name}`"),
        };
        let when = if added { "now" } else { "no longer" };
        let does = if self.sides.allows_nothing(&child.value) { "refuses" } else { "constrains" };
        self.differ(
            "constraint-changed",
            format!("{when} {does} {subject}"),
            effect,
            &slot.tail(),
            said,
        );
    }

    fn compare_required(&mut self) {
        let (old, new) = (self.old, self.new);
        let property = |shape: &Shape<'a>, key| {
            shape.children.get(&Slot::Property(key)).map(|said| said.value)
        };
        for &key in
            old.facts.required.keys().chain(new.facts.required.keys()).collect::<BTreeSet<_>>()
        {
            let said = (old.facts.required.get(key), new.facts.required.get(key));
            let (was, is) = (property(old, key), property(new, key));
            let required = said.1.is_some();
            // A required property that came or went has been listed as such.
            let listed = was.is_some() != is.is_some() && is.is_some() == required;
            if said.0 != said.1 && !listed {
                self.record(Difference {
                    kind: "required-changed",
                    text: format!(
                        "`{key}` is {} required",
                        if required { "now" } else { "no longer" }
                    ),
                    effect: Effect::imposed(required),
                    only: is.and_then(|used| used.only()),
                    old: Site::of(said.0.map(|said| said.by), &old.parts, "/required"),
                    new: Site::of(said.1.map(|said| said.by), &new.parts, "/required"),
                });
            }
        }
    }
}

pub(crate) fn verb(added: bool) -> &'static str {
    if added { "added" } else { "removed" }
}
