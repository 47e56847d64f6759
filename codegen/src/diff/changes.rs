//! Collects changes, lists each once, and works out whom it breaks.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use serde_json::Value;

use super::{Change, Location, Party};
use crate::bundle::Bundle;
use crate::compare::{Comparison, Effect, Flow, Pointers, Use, verb};
use crate::pointer;

/// The part of an operation that is being compared.
#[derive(Clone)]
pub(super) struct Scope {
    operation: Option<String>,
    part: String,
    request: Flow,
    flow: Flow,
}

impl Scope {
    pub(super) fn document() -> Self {
        Self { operation: None, part: String::new(), request: Flow::ToServer, flow: Flow::ToServer }
    }

    pub(super) fn operation(label: &str, request: Flow) -> Self {
        Self { operation: Some(label.to_owned()), part: String::new(), request, flow: request }
    }

    pub(super) fn within(&self, part: &str) -> Self {
        Self { part: format!("{} {part}", self.part).trim().to_owned(), ..self.clone() }
    }

    pub(super) fn reversed(&self) -> Self {
        Self { flow: self.flow.reversed(), ..self.clone() }
    }

    pub(super) fn as_request(&self) -> Self {
        Self { flow: self.request, ..self.clone() }
    }
}

pub(super) struct Changes<'a> {
    documents: [Document<'a>; 2],
    comparison: Comparison<'a>,
    changes: Vec<Change>,
    /// The index in `changes` of each difference between schemas.
    listed: HashMap<usize, usize>,
}

struct Document<'a> {
    bundle: &'a Bundle,
    /// Not needed while nothing has changed.
    pointers: OnceCell<Pointers<'a>>,
    /// The names of schemas, by pointer.
    names: HashMap<String, String>,
}

impl<'a> Changes<'a> {
    pub(super) fn new(bundles: [&'a Bundle; 2], comparison: Comparison<'a>) -> Self {
        let documents = bundles.map(|bundle| {
            let names = bundle.definitions().into_iter().map(|each| (each.pointer, each.name));
            Document { bundle, pointers: OnceCell::new(), names: names.collect() }
        });
        Self { documents, comparison, changes: Vec::new(), listed: HashMap::new() }
    }

    pub(super) fn class(&self, schema: &Use<'a>) -> usize {
        self.comparison.class(schema)
    }

    /// Lists a change that is not within a schema. `nodes` are its old and new places.
    pub(super) fn add(
        &mut self,
        scope: &Scope,
        kind: &'static str,
        message: String,
        effect: Effect,
        nodes: [Option<&'a Value>; 2],
    ) {
        let [old, new] = [0, 1].map(|side| {
            let document = &self.documents[side];
            Some(document.locate(&document.pointers().of(nodes[side]?)))
        });
        self.changes.push(Change {
            kind,
            subject: scope.operation.clone().unwrap_or_else(|| "document".to_owned()),
            part: scope.part.clone(),
            message,
            breaks: broken(effect, Some(scope.flow)).collect(),
            operations: scope.operation.iter().cloned().collect(),
            old,
            new,
        });
    }

    pub(super) fn schema_came_or_went(&mut self, name: &str, node: &'a Value, added: bool) {
        let kind = if added { "schema-added" } else { "schema-removed" };
        let nodes = [(!added).then_some(node), added.then_some(node)];
        self.add(&Scope::document(), kind, format!("{} schema", verb(added)), Effect::NONE, nodes);
        if let Some(change) = self.changes.last_mut() {
            change.subject = format!("schema {name}");
            change.breaks.extend(if added { &[][..] } else { &[Party::Writers, Party::Readers] });
        }
    }

    /// Compares the schemas of a parameter or a header, where a list of one is written as its item.
    pub(super) fn as_text(&mut self, scope: &Scope, mut old: Use<'a>, mut new: Use<'a>) {
        let nodes = [Some(old.node), Some(new.node)];
        let change = |this: &mut Self, text: &str, effect| {
            this.add(scope, "type-changed", text.into(), effect, nodes)
        };
        if let Some(item) = self.comparison.as_list_of(&old, &new) {
            change(self, "may now be a list", Effect::WIDENS);
            new = item;
        } else if let Some(item) = self.comparison.as_list_of(&new, &old) {
            change(self, "may no longer be a list", Effect::NARROWS);
            old = item;
        }
        self.directed(scope, old, new);
    }

    /// Compares the schemas of something that travels in the direction of `scope`.
    pub(super) fn directed(&mut self, scope: &Scope, old: Use<'a>, new: Use<'a>) {
        let root = self.comparison.link(old, new);
        let travels = |only: Option<Flow>| only.is_none_or(|only| only == scope.flow);
        let travelling = self.comparison.reach(&root, |link| travels(link.only()));
        for found in self.comparison.reach(&root, |_| true) {
            let applies =
                travelling.contains(&found) && travels(self.comparison.difference(found.0).only);
            let effect = self.effect(found);
            let change = self.list(found.0, scope);
            if applies {
                change.breaks.extend(broken(effect, Some(scope.flow)));
                if change.operations.last() != scope.operation.as_ref() {
                    change.operations.extend(scope.operation.clone());
                }
            }
        }
    }

    /// Compares schemas whose direction is not known. What an operation reaches is known better.
    pub(super) fn undirected(&mut self, old: Use<'a>, new: Use<'a>) {
        let root = self.comparison.link(old, new);
        for found in self.comparison.reach(&root, |_| true) {
            let effect = self.effect(found);
            let change = self.list(found.0, &Scope::document());
            if change.operations.is_empty() {
                change.breaks.extend(broken(effect, None));
            }
        }
    }

    /// All changes, grouped by subject, unless a limit cut the comparison short.
    pub(super) fn finish(self) -> Option<Vec<Change>> {
        let mut subjects: IndexMap<String, Vec<Change>> = IndexMap::new();
        for change in self.changes {
            subjects.entry(change.subject.clone()).or_default().push(change);
        }
        subjects
            .sort_by_cached_key(|subject, _| subject.strip_prefix("schema ").map(str::to_owned));
        (!self.comparison.is_cut_short()).then(|| subjects.into_values().flatten().collect())
    }

    fn effect(&self, (id, inverted): (usize, bool)) -> Effect {
        let effect = self.comparison.difference(id).effect;
        if inverted { Effect::BOTH } else { effect }
    }

    /// The change for a difference, under its named schema or else under where it was first met.
    fn list(&mut self, id: usize, scope: &Scope) -> &mut Change {
        let index = *self.listed.entry(id).or_insert(self.changes.len());
        if index == self.changes.len() {
            let difference = self.comparison.difference(id);
            let sites = [&difference.old, &difference.new];
            let pointers = [0, 1].map(|side| self.documents[side].pointers().of_site(sites[side]));
            let side = usize::from(difference.new.present);
            let (subject, part) = self.documents[side].describe(&pointers[side], scope);
            let [old, new] = [0, 1].map(|side| {
                sites[side].present.then(|| self.documents[side].locate(&pointers[side]))
            });
            let (kind, message) = (difference.kind, difference.text.clone());
            let (breaks, operations) = (BTreeSet::new(), Vec::new());
            self.changes.push(Change {
                kind,
                subject,
                part,
                message,
                breaks,
                operations,
                old,
                new,
            });
        }
        &mut self.changes[index]
    }
}

impl<'a> Document<'a> {
    fn pointers(&self) -> &Pointers<'a> {
        self.pointers.get_or_init(|| Pointers::new(&self.bundle.root))
    }

    fn locate(&self, pointer: &str) -> Location {
        let place = self.bundle.place(pointer);
        Location { file: place.file, pointer: place.pointer }
    }

    /// The subject and the part for a pointer into a schema.
    fn describe(&self, pointer: &str, scope: &Scope) -> (String, String) {
        let named = pointer::ancestors(pointer).find_map(|above| self.names.get_key_value(above));
        match (named, &scope.operation) {
            (Some((home, name)), _) => {
                (format!("schema {name}"), field_path(&pointer[home.len()..]))
            }
            (None, Some(operation)) => {
                let inside = pointer
                    .split_once("/schema/")
                    .map_or("", |(before, _)| &pointer[before.len() + "/schema".len()..]);
                (operation.clone(), scope.within(&field_path(inside)).part)
            }
            (None, None) => ("document".to_owned(), field_path(pointer)),
        }
    }
}

/// Spells a pointer into a schema as a path into its instances, such as `tags[].name`.
fn field_path(pointer: &str) -> String {
    let mut path = String::new();
    let mut tokens = pointer::tokens(pointer).peekable();
    while let Some(keyword) = tokens.next() {
        let is_last = tokens.peek().is_none();
        match &*keyword {
            "properties" => path.extend(tokens.next().map(|key| format!(".{key}"))),
            "prefixItems" => path.extend(tokens.next().map(|index| format!("[{index}]"))),
            "patternProperties" => path.extend(tokens.next().map(|_| ".*")),
            "additionalProperties" if !is_last => path += ".*",
            "items" => path += "[]",
            _ => {}
        }
    }
    path.strip_prefix('.').unwrap_or(&path).to_owned()
}

/// Narrowing breaks whoever sends the value, and widening whoever receives it.
fn broken(effect: Effect, flow: Option<Flow>) -> impl Iterator<Item = Party> {
    let (sender, receiver, caller) = match flow {
        Some(Flow::ToServer) => (Party::Clients, Party::Servers, Party::Clients),
        Some(Flow::ToClient) => (Party::Servers, Party::Clients, Party::Clients),
        None => (Party::Writers, Party::Readers, Party::Readers),
    };
    let parties = [(effect.narrows, sender), (effect.widens, receiver), (effect.withdraws, caller)];
    parties.into_iter().filter_map(|(is_broken, party)| is_broken.then_some(party))
}
