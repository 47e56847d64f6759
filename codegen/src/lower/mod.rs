//! Turns schemas into wire shapes. It knows no Rust.
//!
//! A shape never refuses a valid instance: where a keyword cannot be expressed, the shape is wider
//! and `validate()` has the last word.

mod containers;
mod kinds;
mod merge;
mod named;
mod node;
mod scalars;
mod tags;
mod unions;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use self::kinds::Admitted;
use self::merge::{Key, Merged};
use self::named::Named;
pub(crate) use self::node::{Node, address};
use crate::bundle::Bundle;
use crate::ir::{Api, Body, Constant, Def, DefId, Kinds, Literal, Notes, Origin, Site, Ty};
use crate::limits;
use crate::report::Report;

/// Types of the user's, by what they stand for.
#[derive(Clone, Copy)]
pub(crate) struct Foreign<'a> {
    pub(crate) formats: &'a BTreeMap<String, String>,
    pub(crate) schemas: &'a BTreeMap<String, String>,
}

/// The shapes of the selected schemas and operations, and of all that they need.
pub(crate) fn lower<'a>(
    bundle: &'a Bundle,
    root_name: Option<&str>,
    foreign: Foreign<'a>,
    report: &mut Report,
) -> Api<'a> {
    let mut lowerer = Lowerer {
        bundle,
        foreign,
        report,
        is_openapi: bundle.is_openapi(),
        api: Api::default(),
        named: Default::default(),
        heirs: HashMap::new(),
        targets: HashMap::new(),
        admitted: HashMap::new(),
        shapes: HashMap::new(),
        closed: HashMap::new(),
        jobs: VecDeque::new(),
        depth: 0,
        budget: limits::MERGE_ALLOWANCE + limits::MERGES_PER_SCHEMA * bundle.schemas,
        is_cut_short: false,
    };
    lowerer.declare_named(root_name);
    for (pointer, name) in bundle.sites() {
        if let Some(node) = lowerer.node(&pointer) {
            let ty = lowerer.lower(&[node]);
            lowerer.api.sites.push(Site { pointer, name, ty });
        }
    }
    while let Some((id, job)) = lowerer.jobs.pop_front() {
        lowerer.api.defs[id].body = match job {
            Job::Named(node) => lowerer.define_named(id, &node),
            Job::Object(merged) => lowerer.object(&merged),
        };
    }
    lowerer.tag_unions();
    lowerer.api
}

struct Lowerer<'a, 'r> {
    bundle: &'a Bundle,
    foreign: Foreign<'a>,
    report: &'r mut Report,
    is_openapi: bool,
    api: Api<'a>,
    /// These maps are keyed by a value's address.
    named: indexmap::IndexMap<usize, Named<'a>>,
    heirs: HashMap<usize, Vec<Node<'a>>>,
    admitted: HashMap<usize, Admitted>,
    targets: HashMap<&'a str, Option<Node<'a>>>,
    shapes: HashMap<Key, Slot>,
    closed: HashMap<Key, Option<Arc<[Literal]>>>,
    /// Declarations wait here, so that a long chain of references needs no stack.
    jobs: VecDeque<(DefId, Job<'a>)>,
    depth: usize,
    budget: usize,
    is_cut_short: bool,
}

enum Job<'a> {
    Named(Node<'a>),
    Object(Merged<'a>),
}

enum Slot {
    /// Being lowered. If it turns out to contain itself, it gets this declaration.
    Busy(Option<DefId>),
    Done(Ty),
}

/// A shape, or a struct whose fields are still to be lowered.
enum Built<'a> {
    Body(Body<'a>),
    Object(Merged<'a>),
    /// An integer, with the values that its schema names.
    Constants(Ty, Vec<Constant<'a>>),
}

impl From<Ty> for Built<'_> {
    fn from(ty: Ty) -> Self {
        Self::Body(Body::Wrapper(ty))
    }
}

impl<'a> Lowerer<'a, '_> {
    /// The shape of a value for which all of `sources` hold.
    fn lower(&mut self, sources: &[Node<'a>]) -> Ty {
        let merged = self.merge(Merged::anything(), sources);
        self.lower_merged(&merged, sources)
    }

    fn lower_merged(&mut self, merged: &Merged<'a>, sources: &[Node<'a>]) -> Ty {
        let ty = self.shape(merged);
        if let [source] = sources {
            self.api.lowered.insert(source.id(), ty.clone());
        }
        ty
    }

    fn shape(&mut self, merged: &Merged<'a>) -> Ty {
        let core = self.core(merged);
        if merged.is_nullable() && !matches!(core, Ty::Any | Ty::Nullable(_)) {
            Ty::Nullable(Box::new(core))
        } else {
            core
        }
    }

    /// The shape without its null. Equal schemas share one, and a named schema's is its own.
    fn core(&mut self, merged: &Merged<'a>) -> Ty {
        let key = merged.key();
        let home = match self.find_named(merged, &key) {
            Ok(ty) => return ty,
            Err(nullable) => nullable,
        };
        let declare = |lowerer: &mut Self| {
            let only = merged
                .parts
                .iter()
                .chain(merged.choices.iter().map(|(node, _)| node))
                .next()
                .filter(|_| key.0.len() == 1);
            let own = only.filter(|only| !lowerer.named.contains_key(&only.id()));
            let node = home
                .as_ref()
                .or(own)
                .or_else(|| merged.nodes.iter().find(|node| node.pointer == merged.pointer));
            let (pointer, notes) = node
                .map_or((&merged.pointer, Notes::default()), |node| (&node.pointer, node.notes()));
            lowerer.declare(pointer, Origin::Inline, notes)
        };
        match self.shapes.get(&key) {
            Some(Slot::Done(ty)) => return ty.clone(),
            Some(Slot::Busy(Some(id))) => return Ty::Def(*id),
            Some(Slot::Busy(None)) => {
                let id = declare(self);
                self.shapes.insert(key, Slot::Busy(Some(id)));
                return Ty::Def(id);
            }
            // With no parts there is nothing to share, and a name should come from each place.
            None if key.0.is_empty() => {}
            None => drop(self.shapes.insert(key.clone(), Slot::Busy(None))),
        }
        self.depth += 1;
        let built = self.build(merged);
        self.depth -= 1;
        let recursive = if let Some(Slot::Busy(id)) = self.shapes.get(&key) { *id } else { None };
        let ty = match (built, recursive) {
            (Built::Body(Body::Wrapper(ty)), None) => ty,
            (built, _) => {
                let id = recursive.unwrap_or_else(|| declare(self));
                match built {
                    Built::Object(merged) => self.jobs.push_back((id, Job::Object(merged))),
                    built => self.api.defs[id].body = self.body(id, built),
                }
                Ty::Def(id)
            }
        };
        if !key.0.is_empty() {
            self.shapes.insert(key, Slot::Done(ty.clone()));
        }
        ty
    }

    fn build(&mut self, merged: &Merged<'a>) -> Built<'a> {
        let kinds = merged.core();
        match kinds.only() {
            _ if self.is_cut_short => Ty::Any.into(),
            _ if kinds == Kinds::NONE => {
                let is_forbidden = merged.nodes.iter().any(|node| node.value == false);
                if is_forbidden {
                    Ty::Any.into()
                } else {
                    self.fall_back(merged, "no value satisfies all of it").into()
                }
            }
            Some(Kinds::NULL) => Ty::Null.into(),
            Some(Kinds::BOOL | Kinds::NUMBER | Kinds::STRING) => self.scalar(merged),
            _ if !merged.choices.is_empty() => self.choice(merged),
            Some(Kinds::ARRAY) => self.array(merged),
            Some(_) => self.object_or_map(merged),
            None => self.by_kind(merged),
        }
    }

    /// A declaration whose body is still to be set.
    fn declare(&mut self, pointer: &str, origin: Origin, notes: Notes<'a>) -> DefId {
        self.api.defs.push(Def {
            pointer: pointer.to_owned(),
            origin,
            notes,
            body: Body::Wrapper(Ty::Any),
            constants: Vec::new(),
        });
        self.api.defs.len() - 1
    }

    /// Completes what was built for the declaration `id`.
    fn body(&mut self, id: DefId, built: Built<'a>) -> Body<'a> {
        match built {
            Built::Body(body) => body,
            Built::Object(merged) => self.object(&merged),
            Built::Constants(ty, constants) => {
                self.api.defs[id].constants = constants;
                Body::Wrapper(ty)
            }
        }
    }

    fn fall_back(&mut self, merged: &Merged<'a>, reason: &'static str) -> Ty {
        self.api.fallbacks.insert((merged.pointer.to_string(), reason));
        Ty::Any
    }

    fn refuse_cycle(&mut self, pointer: &str) {
        self.report
            .error(
                "reference-cycle",
                "this schema is defined as itself, with no object or array in between",
            )
            .at(self.bundle.place(pointer))
            .help("remove the reference that leads back to it");
    }

    fn node(&self, pointer: &str) -> Option<Node<'a>> {
        Some(Node { value: self.bundle.get(pointer)?, pointer: pointer.into() })
    }

    /// Where the `$ref` of `schema` leads.
    fn target(&mut self, schema: &'a Value) -> Option<Node<'a>> {
        let (text, bundle) = (schema.get("$ref")?.as_str()?, self.bundle);
        let find = || {
            bundle.target(schema).map(|(pointer, value)| Node { pointer: pointer.into(), value })
        };
        self.targets.entry(text).or_insert_with(find).clone()
    }
}
