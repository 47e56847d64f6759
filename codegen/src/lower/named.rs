//! Schemas with names of their own, which always get a declaration.

use std::collections::HashSet;

use super::merge::{Key, Merged};
use super::node::Node;
use super::{Built, Job, Lowerer};
use crate::bundle::Definition;
use crate::ir::{Body, DefId, Origin, Ty};
use crate::json::elements;

pub(super) struct Named<'a> {
    node: Node<'a>,
    pub(super) name: String,
    is_listed: bool,
    def: Option<DefId>,
    /// Its key, and whether it is nullable.
    key: Option<(Key, bool)>,
}

impl<'a> Lowerer<'a, '_> {
    /// Notes every name, and asks for the selected schemas.
    pub(super) fn declare_named(&mut self, root_name: Option<&str>) {
        let mut definitions = self.bundle.definitions();
        if let Some(name) = root_name {
            let root =
                self.bundle.schema_file.clone().filter(|_| self.is_openapi).unwrap_or_default();
            definitions.retain(|definition| definition.pointer != root);
            definitions.push(Definition { pointer: root, name: name.to_owned() });
        }
        let listed: Vec<_> = definitions
            .into_iter()
            .filter_map(|each| Some((self.node(&each.pointer)?, each.name)))
            .collect();
        listed.iter().for_each(|(node, name)| self.add_name(node.clone(), name, true));
        let mut replaced = HashSet::new();
        for (node, name) in &listed {
            // `Pet: {$ref: pet.yaml}` names what it leads to; it is not a second type.
            let mut holder = node.clone();
            while let Some(target) = self.target(holder.value)
                && self.is_mere_reference(&holder)
                && self.named.contains_key(&holder.id())
                && !replaced.contains(&target.id())
                && target.id() != holder.id()
                && self.named.get(&target.id()).is_none_or(|other| other.name == *name)
            {
                replaced.insert(holder.id());
                self.named.swap_remove(&holder.id());
                self.add_name(target.clone(), name, true);
                holder = target;
            }
        }
        for pointer in &self.bundle.targets {
            if let Some(node) = self.node(pointer).filter(|node| !replaced.contains(&node.id()))
                && let Some(name) = self.bundle.name_of(pointer)
            {
                self.add_name(node, &name, false);
            }
        }
        self.find_heirs();
        let selection = &self.bundle.selection;
        for name in selection.schemas.iter().chain(self.foreign.schemas.keys()) {
            if !self.named.values().any(|named| named.name == *name) {
                self.report
                    .error("bad-option", format!("there is no schema `{name}`"))
                    .help("give its name as the spec spells it");
            }
        }
        let is_wanted = |named: &&Named<'_>| {
            (selection.is_everything() && named.is_listed)
                || selection.schemas.contains(&named.name)
        };
        let wanted: Vec<_> =
            self.named.values().filter(is_wanted).map(|named| named.node.id()).collect();
        for id in wanted {
            self.named_def(id);
        }
    }

    fn add_name(&mut self, node: Node<'a>, name: &str, is_listed: bool) {
        self.named.entry(node.id()).or_insert_with(|| Named {
            node,
            name: name.to_owned(),
            is_listed,
            def: None,
            key: None,
        });
    }

    /// Whether `node` says nothing but that it is another schema.
    fn is_mere_reference(&self, node: &Node<'a>) -> bool {
        let is_wrapper = || matches!(elements(&node.value["allOf"]), [member] if member.as_object().is_some_and(|all| all.len() == 1 && all.contains_key("$ref")));
        let constraints: Vec<_> = node.constraints().collect();
        node.value["nullable"] != true
            && (constraints == ["$ref"] || (constraints == ["allOf"] && is_wrapper()))
    }

    /// Finds the schemas that extend one with a discriminator and no union of its own.
    fn find_heirs(&mut self) {
        let is_base = |node: &Node<'_>| {
            node.value["discriminator"]["propertyName"].is_string()
                && node.value.get("oneOf").or(node.value.get("anyOf")).is_none()
        };
        let bases: HashSet<_> = self
            .named
            .values()
            .filter(|named| is_base(&named.node))
            .map(|named| named.node.id())
            .collect();
        let extends =
            |named: &&Named<'_>| !bases.is_empty() && named.node.value.get("allOf").is_some();
        let candidates: Vec<_> =
            self.named.values().filter(extends).map(|named| named.node.clone()).collect();
        for heir in candidates {
            let merged = self.merge(Merged::anything(), std::slice::from_ref(&heir));
            for base in merged.nodes.iter().skip(1).filter(|node| bases.contains(&node.id())) {
                self.heirs.entry(base.id()).or_default().push(heir.clone());
            }
        }
    }

    fn named_def(&mut self, id: usize) -> DefId {
        let Named { node, name, is_listed, def, .. } = &self.named[&id];
        if let Some(def) = def {
            return *def;
        }
        let (node, origin) = (
            node.clone(),
            if *is_listed { Origin::Listed } else { Origin::Referenced }(name.clone()),
        );
        let def = self.declare(&node.pointer, origin, node.notes());
        self.named[&id].def = Some(def);
        self.jobs.push_back((def, Job::Named(node)));
        def
    }

    /// The outermost named schema that `merged` is the same as. A nullable one has a declaration
    /// around its shape, so it is not the shape, only its home.
    pub(super) fn find_named(
        &mut self,
        merged: &Merged<'a>,
        key: &Key,
    ) -> Result<Ty, Option<Node<'a>>> {
        let mut home = None;
        for node in &merged.nodes {
            let Some(named) = self.named.get(&node.id()) else {
                continue;
            };
            if named.key.is_none() {
                let own = self.merge(Merged::anything(), std::slice::from_ref(node));
                self.named[&node.id()].key = Some((own.key(), own.is_nullable()));
            }
            let Named { key: Some((own, is_nullable)), name, .. } = &self.named[&node.id()] else {
                continue;
            };
            if own == key && (!is_nullable || self.foreign.schemas.contains_key(name)) {
                return Ok(Ty::Def(self.named_def(node.id())));
            } else if own == key {
                self.named_def(node.id());
                home = Some(node.clone());
            }
        }
        Err(home)
    }

    pub(super) fn define_named(&mut self, id: DefId, node: &Node<'a>) -> Body<'a> {
        let merged = self.merge(Merged::anything(), std::slice::from_ref(node));
        self.api.defs[id].notes = self.notes(&merged, 0);
        self.api.lowered.insert(node.id(), Ty::Def(id));
        if let Some(path) = self.foreign.schemas.get(&self.named[&node.id()].name) {
            return Body::Alias(Ty::Foreign(path.clone(), merged.core()));
        }
        // An heir that adds nothing is still a variant, not the whole family.
        let is_heir = node.value.get("allOf").is_some()
            && merged.nodes.iter().skip(1).any(|node| self.heirs.contains_key(&node.id()));
        let mut chain =
            merged.nodes.iter().skip(1).scan(self.is_mere_reference(node), |is_same, next| {
                let was_same = std::mem::replace(is_same, self.is_mere_reference(next));
                was_same.then_some(next)
            });
        if !is_heir && let Some(original) = chain.find(|next| self.named.contains_key(&next.id())) {
            return Body::Alias(Ty::Def(self.named_def(original.id())));
        }
        if merged.is_nullable() {
            return Body::Wrapper(self.shape(&merged));
        }
        if let Some(heirs) = self.heirs.get(&node.id()).cloned() {
            return self.family(&merged, node, &heirs);
        }
        match self.build(&merged) {
            Built::Body(Body::Wrapper(Ty::Listed(inner, _))) if *inner == Ty::String => {
                self.listing(&merged).into_enum()
            }
            built => self.body(id, built),
        }
    }
}
