//! Decides how much a union must know about its variants in order to choose one.

use crate::ir::{Body, Def, DefId, Kinds, Union};

/// How far the description of a type goes, for the unions that may hold it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Its JSON type is enough.
    #[default]
    Shallow,
    /// Some union compares values with all of its contents.
    Deep,
}

pub(super) fn depths(defs: &[Def<'_>], used: &[DefId]) -> Vec<Depth> {
    let mut depths = vec![Depth::Shallow; defs.len()];
    let mut pending: Vec<_> = used
        .iter()
        .copied()
        .filter(|&id| matches!(&defs[id].body, Body::Union(union) if !is_plain(union)))
        .collect();
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut depths[id], Depth::Deep) == Depth::Shallow {
            pending.extend(defs[id].body.parts().into_iter().filter_map(|ty| ty.leaf().def()));
        }
    }
    depths
}

/// Whether JSON type and tag always leave one variant.
fn is_plain(union: &Union<'_>) -> bool {
    Kinds::TYPES.into_iter().all(|kind| match union.tag {
        Some(tag) if kind == Kinds::OBJECT => tag.decides,
        _ => union.variants.iter().filter(|variant| variant.kinds.meets(kind)).count() <= 1,
    })
}
