//! Decides all that is Rust's concern: names, boxes, derives, defaults and files.

mod choosers;
mod defaults;
mod embedded;
mod files;
mod layout;
mod members;
mod naming;

use std::collections::{BTreeMap, HashSet};

pub(crate) use self::choosers::Depth;
pub(crate) use self::embedded::Embedded;
pub(crate) use self::files::partition;
use crate::bundle::Bundle;
pub(crate) use crate::ir::Ty;
use crate::ir::{Api, Body, Def, DefId};
use crate::lower::address;
use crate::report::Report;

/// What the user asks for, by a schema's name or a generated type's.
#[derive(Clone, Copy)]
pub(crate) struct Wishes<'a> {
    pub(crate) rename: &'a BTreeMap<String, String>,
    pub(crate) derive: &'a BTreeMap<String, Vec<String>>,
}

/// The parts of the support module that are written only where they are used.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Needs {
    pub(crate) unions: bool,
    pub(crate) tuples: bool,
    /// Server-sent events and JSON Lines.
    pub(crate) streams: bool,
    pub(crate) multipart: bool,
    /// Reading parameters, headers and forms.
    pub(crate) fields: bool,
}

impl std::ops::BitOrAssign for Needs {
    fn bitor_assign(&mut self, other: Self) {
        self.unions |= other.unions;
        self.tuples |= other.tuples;
        self.streams |= other.streams;
        self.multipart |= other.multipart;
        self.fields |= other.fields;
    }
}

/// Shapes with their Rust names.
pub(crate) struct Plan<'a> {
    pub(crate) bundle: &'a Bundle,
    pub(crate) api: Api<'a>,
    /// For each of the shapes' declarations; `None` if nothing uses it.
    items: Vec<Option<Item>>,
    /// The used declarations, by name.
    pub(crate) order: Vec<DefId>,
    names: HashSet<String>,
}

/// The Rust side of one declaration.
#[derive(Debug, Default)]
pub(crate) struct Item {
    pub(crate) name: String,
    /// The name of the type that it is part of, at any depth; or its own.
    pub(crate) family: String,
    /// Says where an inline type is used.
    pub(crate) position: Option<String>,
    /// The names of its fields or variants.
    pub(crate) members: Vec<String>,
    /// The pointer of its schema, if it has `validate()`: it is named, or an operation holds it.
    pub(crate) schema: Option<String>,
    /// Whether it can be `Eq` and `Hash`.
    pub(crate) is_exact: bool,
    pub(crate) derives: Vec<String>,
    pub(crate) depth: Depth,
}

pub(crate) fn plan<'a>(
    bundle: &'a Bundle,
    mut api: Api<'a>,
    wishes: Wishes<'_>,
    report: &mut Report,
) -> Plan<'a> {
    let mut items = naming::name(bundle, &api, wishes.rename, report);
    let mut order: Vec<_> = (0..items.len()).filter(|&id| items[id].is_some()).collect();
    order.sort_unstable_by_key(|&id| items[id].as_ref().map(|item| &item.name));
    defaults::settle(bundle, &mut api, &order, report);
    layout::add_boxes(&mut api.defs);
    let (exact, depths) = (layout::exactness(&api.defs), choosers::depths(&api.defs, &order));
    for (id, item) in items.iter_mut().enumerate() {
        let Some(item) = item else { continue };
        (item.is_exact, item.depth) = (exact[id], depths[id]);
        item.derives = ["*", &item.name]
            .iter()
            .filter_map(|name| wishes.derive.get(*name))
            .flatten()
            .cloned()
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect();
    }
    let names: HashSet<_> = items.iter().flatten().map(|item| item.name.clone()).collect();
    for name in wishes.derive.keys().filter(|name| *name != "*" && !names.contains(*name)) {
        report
            .error("bad-option", format!("there is no type `{name}` to add derives to"))
            .help("give its Rust name, or `*` for every type");
    }
    Plan { bundle, api, items, order, names }
}

impl<'a> Plan<'a> {
    /// The type of the schema at `pointer`, if it is a site or was lowered on its own.
    pub(crate) fn ty(&self, pointer: &str) -> Option<&Ty> {
        let ty = self.api.lowered.get(&address(self.bundle.get(pointer)?))?;
        ty.leaf().def().is_none_or(|id| self.items[id].is_some()).then_some(ty)
    }

    pub(crate) fn def(&self, id: DefId) -> &Def<'a> {
        &self.api.defs[id]
    }

    pub(crate) fn item(&self, id: DefId) -> &Item {
        self.items[id].as_ref().expect("what a used type is made of is used")
    }

    /// Whether a generated type has this name.
    pub(crate) fn has_type(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// `ty` as the compiler sees it: without aliases, boxes or familiar values.
    pub(crate) fn canonical(&self, ty: &Ty) -> Ty {
        let inside = |inner| Box::new(self.canonical(inner));
        match ty {
            Ty::Def(id) | Ty::Boxed(id) => match &self.def(*id).body {
                Body::Alias(original) => self.canonical(original),
                _ => Ty::Def(*id),
            },
            Ty::Other(_) => Ty::Any,
            Ty::Listed(inner, _) => self.canonical(inner),
            Ty::Nullable(inner) => Ty::Nullable(inside(inner)),
            Ty::List(inner) => Ty::List(inside(inner)),
            Ty::Map(inner) => Ty::Map(inside(inner)),
            other => other.clone(),
        }
    }

    pub(crate) fn needs(&self) -> Needs {
        let bodies = || self.order.iter().map(|&id| &self.def(id).body);
        Needs {
            unions: bodies().any(|body| matches!(body, Body::Union(_))),
            tuples: bodies().any(|body| matches!(body, Body::Tuple(_))),
            ..Needs::default()
        }
    }

    /// How many properties the types declare.
    pub(crate) fn properties(&self) -> usize {
        self.order
            .iter()
            .map(|&id| {
                if let Body::Object(object) = &self.def(id).body { object.fields.len() } else { 0 }
            })
            .sum()
    }
}
