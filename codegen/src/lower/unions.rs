//! `oneOf`, `anyOf`, lists of types, and families that share a discriminator.

use std::collections::HashSet;
use std::slice;

use indexmap::IndexMap;

use super::kinds::Admitted;
use super::merge::Merged;
use super::node::Node;
use super::{Built, Job, Lowerer};
use crate::ir::{Body, Kinds, Notes, Origin, Ty, Union, Variant};
use crate::json::{elements, entries, strings};
use crate::limits;

/// One branch of a union, merged with all that holds around it.
pub(super) struct Branch<'a> {
    pub(super) merged: Merged<'a>,
    target: Option<(String, String)>,
    notes: Notes<'a>,
}

impl<'a> Lowerer<'a, '_> {
    /// The branches of `choice` that some value of `merged` can take.
    pub(super) fn branches(
        &mut self,
        merged: &Merged<'a>,
        choice: &(Node<'a>, &'static str),
    ) -> Vec<Branch<'a>> {
        let (holder, keyword) = choice;
        let mut around = merged.clone();
        around.choices.retain(|(other, list)| (other.id(), list) != (holder.id(), keyword));
        if merged.is_nullable() {
            around.admitted = around.admitted.and(Admitted::exactly(Kinds::ALL - Kinds::NULL));
        }
        let mut branches = Vec::new();
        for node in holder.items(keyword) {
            // A union that lists itself has no further values for that.
            if self.target(node.value).is_none_or(|target| target.id() != holder.id()) {
                branches.push(self.branch(around.clone(), &node));
            }
        }
        branches.retain(|branch| branch.merged.kinds().meets(merged.core()));
        branches
    }

    fn branch(&mut self, mut around: Merged<'a>, node: &Node<'a>) -> Branch<'a> {
        let alone = self.merge(Merged::anything(), slice::from_ref(node));
        let wraps = |inner: &&Node<'a>| {
            inner.id() == node.id() || inner.constraints().all(|keyword| keyword == "$ref")
        };
        let named = alone.nodes.iter().find(|inner| self.named.contains_key(&inner.id()));
        let is_reference = alone
            .nodes
            .iter()
            .take_while(|inner| !self.named.contains_key(&inner.id()))
            .all(|inner| wraps(&inner));
        let adds_nothing =
            node.value.get("properties").is_none() && elements(&node.value["allOf"]).len() <= 1;
        let named =
            named.filter(|_| node.value.get("$ref").is_some() || (is_reference && adds_nothing));
        let target =
            named.map(|named| (named.pointer.to_string(), self.named[&named.id()].name.clone()));
        if target.is_some() {
            around.parts.retain(|part| alone.has(part.id()) || !self.is_repeated(part, &alone));
        }
        let notes = self.notes(&alone, 0);
        Branch { merged: self.merge(around, slice::from_ref(node)), target, notes }
    }

    /// Whether `branch` declares all that `part` does, so that its named type can serve as it is.
    fn is_repeated(&mut self, part: &Node<'a>, branch: &Merged<'a>) -> bool {
        let is_plain = part.constraints().all(|keyword| match keyword {
            "additionalProperties" => part.value[keyword].is_boolean(),
            keyword => matches!(
                keyword,
                "type" | "properties" | "required" | "oneOf" | "anyOf" | "unevaluatedProperties"
            ),
        });
        let required: HashSet<_> = branch.values("required").flat_map(strings).collect();
        is_plain
            && strings(&part.value["required"]).all(|key| required.contains(key))
            && entries(&part.value["properties"]).all(|(key, schema)| {
                let is_scalar =
                    !self.admitted(schema, 0).kinds().meets(Kinds::ARRAY | Kinds::OBJECT);
                is_scalar && branch.values("properties").any(|declared| declared.get(key).is_some())
            })
    }

    /// A union of one branch is that branch.
    pub(super) fn sole_branch(&mut self, merged: &Merged<'a>) -> Built<'a> {
        if merged.is_nullable() || !matches!(self.find_named(merged, &merged.key()), Err(None)) {
            return self.shape(merged).into();
        }
        self.depth += 1;
        let built = self.build(merged);
        self.depth -= 1;
        built
    }

    pub(super) fn choice(&mut self, merged: &Merged<'a>) -> Built<'a> {
        let mut merged = merged.clone();
        let mut combinations = 1usize;
        let count = merged.choices.len();
        merged.choices.retain(|(holder, keyword)| {
            let is_first = combinations == 1;
            combinations = combinations.saturating_mul(elements(&holder.value[*keyword]).len());
            is_first || combinations <= limits::COMBINATIONS
        });
        if merged.choices.len() < count {
            self.fall_back(
                &merged,
                "its unions have too many combinations, so some of their keys are kept in `extra`",
            );
        }
        let choice = &merged.choices[0];
        let branches = self.branches(&merged, choice);
        let discriminator = [&choice.0]
            .into_iter()
            .chain(&merged.nodes)
            .find_map(|node| node.value.get("discriminator"));
        let discriminator = discriminator.filter(|all| all["propertyName"].is_string());
        let is_tagged =
            choice.0.value.get("discriminator").is_some() && merged.core() == Kinds::OBJECT;
        match &branches[..] {
            [] => self.fall_back(&merged, "no branch can hold together with the rest of it").into(),
            [only] if !is_tagged => self.sole_branch(&only.merged),
            _ => {
                let variants = self.variants(&merged, branches);
                self.union(Union { variants, discriminator, ..Union::default() }, merged.core())
            }
        }
    }

    /// A variant for each branch, but only one for each type of scalar.
    fn variants(&mut self, merged: &Merged<'a>, branches: Vec<Branch<'a>>) -> Vec<Variant<'a>> {
        let scalar = |branch: &Branch<'_>| {
            branch
                .merged
                .kinds()
                .only()
                .filter(|kind| !kind.meets(Kinds::ARRAY | Kinds::OBJECT | Kinds::NULL))
        };
        let scalars: Vec<_> = branches.iter().filter_map(scalar).collect();
        let is_shared =
            |kind: &Kinds| scalars.iter().filter(|other| *other == kind).nth(1).is_some();
        let shared: Vec<_> = Kinds::TYPES.into_iter().filter(is_shared).collect();
        let mut done = HashSet::new();
        let mut variants = Vec::new();
        for branch in branches {
            match scalar(&branch).filter(|kind| shared.contains(kind)) {
                Some(kind) if done.insert(kind) => {
                    variants.push(self.variant_of_kind(merged, kind))
                }
                Some(_) => {}
                None => {
                    let known = self.api.defs.len();
                    let variant = self.variant(branch);
                    // An inline union in a union adds nothing but depth.
                    match variant.ty {
                        Ty::Def(id)
                            if id >= known
                                && merged.choices.len() == 1
                                && self.api.defs[id].origin == Origin::Inline =>
                        {
                            match &self.api.defs[id].body {
                                Body::Union(inner)
                                    if inner.discriminator.is_none()
                                        && variant.target.is_none() =>
                                {
                                    variants.extend(inner.variants.iter().cloned())
                                }
                                _ => variants.push(variant),
                            }
                        }
                        _ => variants.push(variant),
                    }
                }
            }
        }
        variants
    }

    fn variant(&mut self, Branch { merged, target, notes }: Branch<'a>) -> Variant<'a> {
        Variant { ty: self.shape(&merged), kinds: merged.kinds(), tags: Vec::new(), target, notes }
    }

    fn variant_of_kind(&mut self, merged: &Merged<'a>, kind: Kinds) -> Variant<'a> {
        let mut merged = merged.narrowed(kind);
        merged.pointer = format!("{}/type", merged.pointer).into();
        self.variant(Branch { merged, target: None, notes: Notes::default() })
    }

    /// Drops repeated variants, and adds one for null if only `nullable` admits it.
    fn union(&mut self, mut union: Union<'a>, kinds: Kinds) -> Built<'a> {
        let mut distinct: IndexMap<Ty, Variant<'a>> = IndexMap::new();
        for variant in union.variants {
            distinct.entry(variant.ty.clone()).or_insert(variant);
        }
        union.variants = distinct.into_values().collect();
        let covered = union.variants.iter().fold(Kinds::NONE, |all, variant| all | variant.kinds);
        if kinds.meets(Kinds::NULL) && !covered.meets(Kinds::NULL) {
            union.variants.push(plain(Ty::Null, Kinds::NULL));
        }
        match &union.variants[..] {
            [only] if union.discriminator.is_none() => only.ty.clone().into(),
            _ => Built::Body(Body::Union(union)),
        }
    }

    /// A value of several JSON types. Where any type is allowed, only objects and arrays that the
    /// schema describes get a variant.
    pub(super) fn by_kind(&mut self, merged: &Merged<'a>) -> Built<'a> {
        let kinds = merged.core();
        let mut variants = Vec::new();
        let mut others = kinds;
        for kind in Kinds::TYPES.into_iter().filter(|kind| kinds.meets(*kind)) {
            let is_described = || {
                kind.meets(Kinds::ARRAY | Kinds::OBJECT) && !merged.narrowed(kind).parts.is_empty()
            };
            if !kinds.is_open() || is_described() {
                variants.push(self.variant_of_kind(merged, kind));
                others = others - kind;
            }
        }
        if variants.is_empty() {
            let says_more = |node: &Node<'_>| {
                node.constraints().any(|keyword| {
                    !matches!(keyword, "$ref" | "allOf" | "anyOf" | "oneOf" | "type")
                        && (keyword != "additionalProperties" || node.value[keyword] != true)
                })
            };
            if merged.nodes.iter().any(|node| {
                says_more(node)
                    || node.value.get("$dynamicRef").or(node.value.get("$recursiveRef")).is_some()
            }) {
                self.fall_back(
                    merged,
                    "it has no type, and only `validate()` can check what it says",
                );
            }
            return Ty::Any.into();
        }
        variants.extend((others != Kinds::NONE).then(|| plain(Ty::Other(others), others)));
        Built::Body(Body::Union(Union { variants, ..Union::default() }))
    }

    /// A value that fits any of `sources`.
    pub(super) fn any_of(&mut self, sources: &[Node<'a>]) -> Ty {
        let variants = sources.iter().map(|source| {
            let branch = self.branch(Merged::anything(), source);
            self.variant(branch)
        });
        let union = Union { variants: variants.collect(), ..Union::default() };
        match self.union(union, Kinds::NONE) {
            Built::Body(Body::Union(union)) => {
                let id = self.declare(&sources[0].pointer, Origin::Inline, Notes::default());
                self.api.defs[id].body = Body::Union(union);
                Ty::Def(id)
            }
            _ => self.lower(&sources[..1]),
        }
    }

    /// A schema with a discriminator stands for any of the schemas that extend it.
    pub(super) fn family(
        &mut self,
        merged: &Merged<'a>,
        base: &Node<'a>,
        heirs: &[Node<'a>],
    ) -> Body<'a> {
        let variants = heirs.iter().map(|heir| {
            let mut branch = self.branch(Merged::anything(), heir);
            branch.target = Some((heir.pointer.to_string(), self.named[&heir.id()].name.clone()));
            branch.notes = Notes::default();
            self.variant(branch)
        });
        let variants = variants.collect();
        let own = self.declare(&base.pointer, Origin::Inline, Notes::default());
        self.jobs.push_back((own, Job::Object(merged.clone())));
        Body::Union(Union {
            variants,
            discriminator: base.value.get("discriminator"),
            tag: None,
            base: Some(Ty::Def(own)),
        })
    }
}

fn plain<'a>(ty: Ty, kinds: Kinds) -> Variant<'a> {
    Variant { ty, kinds, tags: Vec::new(), target: None, notes: Notes::default() }
}
