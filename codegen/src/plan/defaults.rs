//! Keeps only the defaults that are sure to decode as their type.

use serde_json::Value;

use super::Plan;
use crate::bundle::Bundle;
use crate::ir::{Api, Body, Def, DefId, Field, Kinds, Literal, Presence, Ty};
use crate::json::{elements, entries, whole};
use crate::report::Report;

/// Comparisons that one default may take. One that needs more gets no accessor.
const EFFORT: usize = 10_000;

pub(super) fn settle(bundle: &Bundle, api: &mut Api<'_>, used: &[DefId], report: &mut Report) {
    for &id in used {
        let Body::Object(object) = &api.defs[id].body else {
            continue;
        };
        let fits = |ty, value| Fitter { defs: &api.defs, effort: EFFORT }.fits(ty, value);
        let usable: Vec<_> = object
            .fields
            .iter()
            .map(|field| field.notes.default.filter(|value| fits(&field.ty, value)))
            .collect();
        let Def { body: Body::Object(object), pointer, .. } = &mut api.defs[id] else {
            continue;
        };
        for (field, default) in object.fields.iter_mut().zip(usable) {
            field.notes.default = default;
            if field.presence == Presence::AlwaysWritten && default.is_none() {
                if matches!(field.ty, Ty::Nullable(_) | Ty::Any | Ty::Null) {
                    field.notes.default = Some(&Value::Null);
                } else {
                    report
                        .error("always-write", format!("`{}` is always written, but has no value to write when it is missing", field.key))
                        .at(bundle.place(&crate::pointer::child(&format!("{pointer}/properties"), field.key)))
                        .help("give it a `default` of its own type, or make it nullable");
                }
            }
        }
    }
}

impl Plan<'_> {
    /// The value that `new` gives a field which it does not ask for.
    pub(crate) fn filled(&self, field: &Field<'_>) -> Option<Value> {
        let only = match (field.presence, field.values.as_deref()) {
            (Presence::AlwaysWritten, _) => return field.notes.default.cloned(),
            (Presence::Required, _) if field.tag.is_some() => field.tag.as_ref(),
            (Presence::Required, Some([only])) if field.ty == *field.ty.bare() => Some(only),
            _ => None,
        };
        only.map(Literal::to_value).filter(|value| self.fits(&field.ty, value))
    }

    /// Whether `value` is sure to decode as `ty`.
    pub(crate) fn fits(&self, ty: &Ty, value: &Value) -> bool {
        Fitter { defs: &self.api.defs, effort: EFFORT }.fits(ty, value)
    }
}

struct Fitter<'p, 'a> {
    defs: &'p [Def<'a>],
    effort: usize,
}

impl Fitter<'_, '_> {
    fn fits(&mut self, ty: &Ty, value: &Value) -> bool {
        self.effort = self.effort.saturating_sub(1);
        match ty {
            _ if self.effort == 0 => false,
            Ty::Any => true,
            Ty::Other(kinds) => kinds.meets(Kinds::of(value)),
            Ty::Null => value.is_null(),
            Ty::Bool => value.is_boolean(),
            Ty::Signed => whole(value).is_some_and(|whole| i64::try_from(whole).is_ok()),
            Ty::Unsigned => whole(value).is_some_and(|whole| whole >= 0),
            Ty::Number | Ty::Float => value.is_number(),
            Ty::String => value.is_string(),
            Ty::Foreign(..) => false,
            Ty::Listed(inner, _) => self.fits(inner, value),
            Ty::Nullable(inner) => value.is_null() || self.fits(inner, value),
            Ty::List(item) => {
                value.is_array() && elements(value).iter().all(|each| self.fits(item, each))
            }
            Ty::Map(item) => {
                value.is_object() && entries(value).all(|(_, each)| self.fits(item, each))
            }
            Ty::Def(id) | Ty::Boxed(id) => self.fits_body(&self.defs[*id].body, value),
        }
    }

    fn fits_body(&mut self, body: &Body<'_>, value: &Value) -> bool {
        match body {
            Body::Object(object) => {
                let ty = |key| {
                    object
                        .fields
                        .iter()
                        .find(|field| field.key == key)
                        .map_or(&object.rest, |field| &field.ty)
                };
                value.is_object()
                    && object.fields.iter().all(|field| {
                        field.presence != Presence::Required || value.get(field.key).is_some()
                    })
                    && entries(value).all(|(key, each)| self.fits(ty(key), each))
            }
            Body::Tuple(tuple) => {
                let ty = |at: usize| tuple.items.get(at).or(tuple.rest.as_ref());
                value.as_array().is_some_and(|items| {
                    items.len() >= tuple.required
                        && items
                            .iter()
                            .enumerate()
                            .all(|(at, each)| ty(at).is_some_and(|ty| self.fits(ty, each)))
                })
            }
            Body::Enum(_) => value.is_string(),
            Body::Union(union) => {
                let tag = union.tag.and_then(|tag| Literal::of(value.get(tag.key)?));
                union.variants.iter().any(|variant| {
                    let is_allowed = !value.is_object()
                        || variant.tags.is_empty()
                        || tag.as_ref().is_some_and(|tag| variant.tags.contains(tag));
                    is_allowed && self.fits(&variant.ty, value)
                })
            }
            Body::Wrapper(ty) | Body::Alias(ty) => self.fits(ty, value),
        }
    }
}
