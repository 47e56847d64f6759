//! Finds the key that tells a union's objects apart, once every shape is known.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use serde_json::Value;

use super::Lowerer;
use crate::ir::{Body, Def, DefId, Kinds, Literal, Presence, Tag, Ty, Union};
use crate::json::entries;

/// What all the objects of a shape hold under one key.
#[derive(Clone, Default)]
struct Held<'d> {
    /// The values that it can have, if they are known.
    values: Option<Vec<Literal>>,
    is_required: bool,
    ty: Option<&'d Ty>,
}

impl Lowerer<'_, '_> {
    pub(super) fn tag_unions(&mut self) {
        // An edge leads from a shape to each one that its value may itself be.
        let mut graph = DiGraph::<(), (), usize>::default();
        let nodes: Vec<_> = self.api.defs.iter().map(|_| graph.add_node(())).collect();
        for (id, def) in self.api.defs.iter().enumerate() {
            if matches!(def.body, Body::Union(_) | Body::Wrapper(_) | Body::Alias(_)) {
                graph.extend_with_edges(
                    def.body.parts().iter().filter_map(|ty| Some((nodes[id], nodes[ty.def()?]))),
                );
            }
        }
        let order = kosaraju_scc(&graph);
        let cycles: Vec<_> = order
            .iter()
            .filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]))
            .collect();
        for cycle in &cycles {
            let first = cycle.iter().map(|node| self.api.defs[node.index()].pointer.clone()).min();
            self.refuse_cycle(&first.unwrap_or_default());
        }
        for id in order.iter().filter(|_| cycles.is_empty()).map(|group| group[0].index()) {
            let Body::Union(union) = &self.api.defs[id].body else {
                continue;
            };
            let Some((tag, values)) = find_tag(&self.api.defs, union) else {
                continue;
            };
            if let Body::Union(union) = &mut self.api.defs[id].body {
                union.tag = Some(tag);
                union
                    .variants
                    .iter_mut()
                    .zip(values)
                    .for_each(|(variant, tags)| variant.tags = tags);
            }
        }
        if cycles.is_empty() {
            mark_tags(&mut self.api.defs);
        }
    }
}

/// Gives each object the tag that its discriminators know it by, unless they know it by several.
fn mark_tags(defs: &mut [Def<'_>]) {
    let mut claims: HashMap<(DefId, &str), HashSet<Literal>> = HashMap::new();
    for def in defs.iter() {
        if let Body::Union(union @ Union { discriminator: Some(_), tag: Some(tag), .. }) = &def.body
        {
            for variant in &union.variants {
                if let Some(id) = unwrapped(defs, &variant.ty).def() {
                    claims.entry((id, tag.key)).or_default().extend(variant.tags.iter().cloned());
                }
            }
        }
    }
    for ((id, key), tags) in claims.into_iter().filter(|(_, tags)| tags.len() == 1) {
        if let Body::Object(object) = &mut defs[id].body
            && let Some(field) = object.fields.iter_mut().find(|field| field.key == key)
        {
            field.tag = tags.into_iter().next();
        }
    }
}

/// The tag, and its values for each variant.
fn find_tag<'a>(defs: &[Def<'a>], union: &Union<'a>) -> Option<(Tag<'a>, Vec<Vec<Literal>>)> {
    let objects = || union.variants.iter().filter(|variant| variant.kinds.meets(Kinds::OBJECT));
    let weigh = |key: &'a str, discriminator: Option<&Value>| {
        let mut known = HashMap::new();
        let held: Vec<_> =
            union.variants.iter().map(|variant| held(defs, &variant.ty, key, &mut known)).collect();
        let values = match discriminator {
            Some(discriminator) => discriminated(union, &held, discriminator),
            None => held
                .iter()
                .map(|held| held.as_ref().and_then(|held| held.values.clone()).unwrap_or_default())
                .collect(),
        };
        let mut owners: HashMap<&Literal, usize> = HashMap::new();
        values.iter().flatten().for_each(|value| *owners.entry(value).or_default() += 1);
        let told = values
            .iter()
            .filter(|own| !own.is_empty() && own.iter().all(|value| owners[value] == 1))
            .count();
        let decides =
            told == objects().count() && held.iter().flatten().all(|held| held.is_required);
        let tagged = values.iter().filter(|own| !own.is_empty()).count();
        let is_useful = if discriminator.is_some() {
            tagged > 0 || union.base.is_some()
        } else {
            tagged > 1 && told > 0
        };
        let is_constant = values.iter().all(|own| own.len() <= 1);
        is_useful.then_some(((decides, told, is_constant), Tag { key, decides }, values))
    };
    let declared = union.discriminator.and_then(|discriminator| {
        weigh(discriminator["propertyName"].as_str()?, Some(discriminator))
    });
    let best = declared.or_else(|| {
        let mut keys = IndexSet::new();
        // A key that tells two variants apart is in all but one at least, or it is of little use.
        objects().take(3).for_each(|variant| listed_keys(defs, &variant.ty, &mut keys));
        keys.into_iter().rev().filter_map(|key| weigh(key, None)).max_by_key(|(rank, ..)| *rank)
    });
    best.map(|(_, tag, values)| (tag, values))
}

/// Each variant has what the mapping gives it, or else its name; and any listed value that is not
/// another's.
fn discriminated(
    union: &Union<'_>,
    held: &[Option<Held<'_>>],
    discriminator: &Value,
) -> Vec<Vec<Literal>> {
    let mut mapped: HashMap<&str, Vec<&str>> = HashMap::new();
    for (tag, target) in entries(&discriminator["mapping"]) {
        mapped
            .entry(target.as_str().unwrap_or_default().trim_start_matches('#'))
            .or_default()
            .push(tag);
    }
    let claims = union.variants.iter().zip(held).map(|(variant, held)| {
        let (Some((pointer, name)), Some(held)) = (&variant.target, held) else {
            return Vec::new();
        };
        let typed = |text: &str| match held.ty.map(|ty| ty.bare().unlisted()) {
            Some(Ty::Signed | Ty::Unsigned | Ty::Number) => text.parse().ok().map(Literal::Integer),
            Some(Ty::Bool) => text.parse().ok().map(Literal::Bool),
            _ => Some(Literal::Text(text.to_owned())),
        };
        let is_valid =
            |tag: &Literal| held.values.as_ref().is_none_or(|values| values.contains(tag));
        let texts = mapped.get(pointer.as_str()).cloned().unwrap_or_else(|| vec![name]);
        texts.into_iter().filter_map(typed).filter(is_valid).collect()
    });
    let claims: Vec<Vec<_>> = claims.collect();
    let claimed: HashSet<_> = claims.iter().flatten().cloned().collect();
    let with_listed = |(mut own, held): (Vec<Literal>, &Option<Held<'_>>)| {
        let listed = held.iter().flat_map(|held| held.values.iter().flatten());
        let has_claim = !own.is_empty();
        own.extend(listed.filter(|value| !has_claim || !claimed.contains(value)).cloned());
        own
    };
    claims.into_iter().zip(held).map(with_listed).collect()
}

/// `None` if no value of `ty` is an object.
fn held<'d>(
    defs: &'d [Def<'_>],
    ty: &Ty,
    key: &str,
    known: &mut HashMap<DefId, Option<Held<'d>>>,
) -> Option<Held<'d>> {
    let id = match ty.bare() {
        Ty::Any | Ty::Map(_) => return Some(Held::default()),
        Ty::Other(kinds) | Ty::Foreign(_, kinds) => {
            return kinds.meets(Kinds::OBJECT).then(Held::default);
        }
        other => other.def()?,
    };
    if let Some(found) = known.get(&id) {
        return found.clone();
    }
    let found = match &defs[id].body {
        Body::Object(object) => {
            Some(object.fields.iter().find(|field| field.key == key).map_or_else(
                Held::default,
                |field| Held {
                    values: field.values.as_deref().map(<[_]>::to_vec),
                    is_required: field.presence == Presence::Required
                        && !matches!(field.ty, Ty::Nullable(_)),
                    ty: Some(unwrapped(defs, &field.ty)),
                },
            ))
        }
        Body::Union(union) => {
            let is_its_tag = union.tag.is_some_and(|tag| tag.key == key);
            let own = union
                .variants
                .iter()
                .map(|variant| (&variant.ty, &variant.tags[..]))
                .chain(union.base.iter().map(|base| (base, &[][..])));
            let each = own.filter_map(|(ty, tags)| {
                let held = held(defs, ty, key, known)?;
                Some(if is_its_tag && !tags.is_empty() {
                    Held { values: Some(tags.to_vec()), ..held }
                } else {
                    held
                })
            });
            let mut all = each.reduce(|mut all, next| {
                all.is_required &= next.is_required;
                all.values = all.values.zip(next.values).map(|(mut values, more)| {
                    values.extend(more);
                    values
                });
                all
            });
            if let Some(values) = all.as_mut().and_then(|all| all.values.as_mut()) {
                *values = values.drain(..).collect::<IndexSet<_>>().into_iter().collect();
            }
            all
        }
        Body::Wrapper(inner) | Body::Alias(inner) => held(defs, inner, key, known),
        Body::Tuple(_) | Body::Enum(_) => None,
    };
    known.insert(id, found.clone());
    found
}

fn unwrapped<'d>(defs: &'d [Def<'_>], ty: &'d Ty) -> &'d Ty {
    match ty.def().map(|id| &defs[id].body) {
        Some(Body::Wrapper(inner) | Body::Alias(inner)) => unwrapped(defs, inner),
        _ => ty,
    }
}

/// The keys under which the first object of `ty` lists its values.
fn listed_keys<'a>(defs: &[Def<'a>], ty: &Ty, keys: &mut IndexSet<&'a str>) {
    match unwrapped(defs, ty).def().map(|id| &defs[id].body) {
        Some(Body::Object(object)) => keys.extend(
            object.fields.iter().filter(|field| field.values.is_some()).map(|field| field.key),
        ),
        Some(Body::Union(union)) => {
            keys.extend(union.tag.map(|tag| tag.key));
            if let Some(first) =
                union.variants.iter().find(|variant| variant.kinds.meets(Kinds::OBJECT))
            {
                listed_keys(defs, &first.ty, keys);
            }
        }
        _ => {}
    }
}
