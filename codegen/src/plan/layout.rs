//! Decides where a box is needed, and which types can be compared exactly.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::ir::{Body, Def, DefId, Ty};

/// A field or variant larger than this is boxed, so that a deep type cannot overflow a stack.
const LARGEST: usize = 1024;

/// Boxes each field that is part of a cycle, then each part that is too large.
pub(super) fn add_boxes(defs: &mut [Def<'_>]) {
    let mut cycle_of = vec![0; defs.len()];
    for (index, group) in groups(defs).into_iter().enumerate() {
        group.into_iter().for_each(|id| cycle_of[id] = index);
    }
    // Every cycle passes through a struct or a tuple; lowering refuses any other.
    for (id, def) in defs
        .iter_mut()
        .enumerate()
        .filter(|(_, def)| matches!(def.body, Body::Object(_) | Body::Tuple(_)))
    {
        held(&mut def.body)
            .into_iter()
            .for_each(|ty| box_if(ty, |inner| cycle_of[inner] == cycle_of[id]));
    }
    let mut sizes = vec![0; defs.len()];
    for id in groups(defs).into_iter().flatten() {
        let body = &mut defs[id].body;
        let (is_sum, is_transparent) =
            (matches!(body, Body::Union(_)), matches!(body, Body::Wrapper(_) | Body::Alias(_)));
        let parts = held(body).into_iter().map(|ty| {
            box_if(ty, |inner| !is_transparent && sizes[inner] > LARGEST);
            size(ty, &sizes)
        });
        sizes[id] = if is_sum { parts.max().unwrap_or(0) + 8 } else { parts.sum::<usize>() + 32 };
    }
}

/// The cycles of types that hold each other by value, each after those that it holds.
fn groups(defs: &mut [Def<'_>]) -> Vec<Vec<DefId>> {
    let mut graph = DiGraph::<(), (), usize>::default();
    let nodes: Vec<_> = defs.iter().map(|_| graph.add_node(())).collect();
    for (id, def) in defs.iter_mut().enumerate() {
        let inner = held(&mut def.body)
            .into_iter()
            .filter_map(|ty| if let Ty::Def(inner) = ty.bare() { Some(*inner) } else { None });
        graph.extend_with_edges(inner.map(|inner| (nodes[id], nodes[inner])));
    }
    kosaraju_scc(&graph)
        .into_iter()
        .map(|group| group.into_iter().map(NodeIndex::index).collect())
        .collect()
}

fn held<'b>(body: &'b mut Body<'_>) -> Vec<&'b mut Ty> {
    match body {
        Body::Object(object) => object.fields.iter_mut().map(|field| &mut field.ty).collect(),
        Body::Tuple(tuple) => tuple.items.iter_mut().collect(),
        Body::Enum(_) => Vec::new(),
        Body::Union(union) => union
            .variants
            .iter_mut()
            .map(|variant| &mut variant.ty)
            .chain(&mut union.base)
            .collect(),
        Body::Wrapper(ty) | Body::Alias(ty) => vec![ty],
    }
}

fn box_if(ty: &mut Ty, needs_box: impl Fn(DefId) -> bool) {
    match ty {
        Ty::Nullable(inner) => box_if(inner, needs_box),
        Ty::Def(id) if needs_box(*id) => *ty = Ty::Boxed(*id),
        _ => {}
    }
}

/// Roughly, on a 64-bit machine.
fn size(ty: &Ty, sizes: &[usize]) -> usize {
    match ty.bare().unlisted() {
        Ty::Def(id) => sizes[*id],
        Ty::Null | Ty::Bool => 1,
        Ty::Boxed(_) => 8,
        Ty::Signed | Ty::Unsigned | Ty::Number | Ty::Float => 16,
        Ty::Any | Ty::Other(_) => 72,
        _ => 24,
    }
}

/// For each declaration, whether it holds no `f64` and no type of the user's, at any depth.
pub(super) fn exactness(defs: &[Def<'_>]) -> Vec<bool> {
    let mut users = vec![Vec::new(); defs.len()];
    let mut inexact = Vec::new();
    for (id, def) in defs.iter().enumerate() {
        for leaf in def.body.parts().into_iter().map(Ty::leaf) {
            match leaf {
                Ty::Float | Ty::Foreign(..) => inexact.push(id),
                Ty::Def(inner) | Ty::Boxed(inner) => users[*inner].push(id),
                _ => {}
            }
        }
    }
    let mut is_exact = vec![true; defs.len()];
    while let Some(id) = inexact.pop() {
        is_exact[id] = false;
        inexact.append(&mut users[id]);
    }
    is_exact
}
