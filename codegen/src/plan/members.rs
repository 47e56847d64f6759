//! Names fields and variants.

use std::collections::HashMap;

use super::Item;
use crate::ir::{Body, Def, Field, Kinds, Literal, Origin, Presence, Ty, Union, Variant};
use crate::names::{self, Scope, Wish};

pub(super) fn name(defs: &[Def<'_>], items: &[Option<Item>], def: &Def<'_>) -> Vec<String> {
    match &def.body {
        Body::Object(object) => {
            let keys: Vec<_> = object.fields.iter().map(|field| field.key).collect();
            Scope::default().name_all(&keys, |key| {
                Some(names::field_name(key))
                    .filter(|name| name != "extra")
                    .unwrap_or_else(|| "extra_".to_owned())
            })
        }
        Body::Enum(choices) => {
            let texts: Vec<_> = choices.iter().map(|choice| choice.name).collect();
            Scope::default().name_all(&texts, variant_name)
        }
        Body::Union(union) => variants(defs, items, union),
        Body::Wrapper(_) => {
            let texts: Vec<_> = def.constants.iter().map(|constant| constant.name).collect();
            Scope::default().name_all(&texts, names::constant_name)
        }
        Body::Tuple(_) | Body::Alias(_) => Vec::new(),
    }
}

/// The index of the member that has this text on the wire, or this name.
pub(super) fn find(body: &Body<'_>, names: &[String], wanted: &str) -> Option<usize> {
    let on_the_wire = match body {
        Body::Object(object) => object.fields.iter().position(|field| field.key == wanted),
        Body::Enum(choices) => choices.iter().position(|choice| choice.text == wanted),
        _ => None,
    };
    on_the_wire.or_else(|| names.iter().position(|name| name == wanted))
}

/// `Unknown` is the variant for unfamiliar values.
fn variant_name(text: &str) -> String {
    Some(names::type_name(text))
        .filter(|name| name != "Unknown")
        .unwrap_or_else(|| "UnknownValue".to_owned())
}

/// Each variant takes the first of its labels that no other variant would take there.
fn variants(defs: &[Def<'_>], items: &[Option<Item>], union: &Union<'_>) -> Vec<String> {
    let fields = |variant: &Variant<'_>| match variant.ty.def().map(|id| &defs[id].body) {
        Some(Body::Object(object)) => &object.fields[..],
        _ => &[],
    };
    let mut holders: HashMap<&str, usize> = HashMap::new();
    union
        .variants
        .iter()
        .flat_map(fields)
        .for_each(|field| *holders.entry(field.key).or_default() += 1);
    let mut typed: HashMap<String, usize> = HashMap::new();
    for field in union.variants.iter().flat_map(fields) {
        *typed.entry(typed_key(defs, items, field)).or_default() += 1;
    }
    let labels: Vec<_> = union
        .variants
        .iter()
        .map(|variant| labels(defs, items, variant, fields(variant), &holders, &typed))
        .collect();
    let mut takers: HashMap<(usize, &str), usize> = HashMap::new();
    for (column, label) in labels.iter().flat_map(|own| own.iter().enumerate()) {
        label.iter().for_each(|label| *takers.entry((column, label)).or_default() += 1);
    }
    let usable = |index: usize| {
        let own = || {
            labels[index]
                .iter()
                .enumerate()
                .filter_map(|(column, label)| Some((column, label.as_deref()?)))
        };
        let distinct = own().filter(|label| takers[label] == 1);
        distinct.chain(own()).map(|(_, label)| label.to_owned()).collect::<Vec<_>>()
    };
    let identities: Vec<_> = union
        .variants
        .iter()
        .zip(0..)
        .map(|(variant, index)| {
            let keys: Vec<_> = fields(variant).iter().map(|field| field.key).collect();
            if keys.is_empty() { format!("{index:08}") } else { keys.join(" ") }
        })
        .collect();
    let wishes: Vec<_> = identities
        .iter()
        .enumerate()
        .map(|(index, identity)| Wish { name: usable(index).remove(0), rank: 0, identity })
        .collect();
    Scope::default().grant(&wishes, usable)
}

/// What a variant could be called, best first. The last is always there.
fn labels(
    defs: &[Def<'_>],
    items: &[Option<Item>],
    variant: &Variant<'_>,
    fields: &[Field<'_>],
    holders: &HashMap<&str, usize>,
    typed: &HashMap<String, usize>,
) -> [Option<String>; 10] {
    let tag = if let [Literal::Text(tag)] = &variant.tags[..] { Some(tag.clone()) } else { None };
    let reference =
        named(defs, items, &variant.ty).or_else(|| Some(variant.target.as_ref()?.1.clone()));
    let word = match variant.kinds.only() {
        _ if variant.ty.def().is_none() => type_word(variant.ty.bare()),
        Some(Kinds::STRING) => "String",
        Some(Kinds::ARRAY) => "Array",
        Some(Kinds::OBJECT) => "Object",
        _ => "Value",
    };
    let title =
        variant.notes.title.filter(|title| (1..=5).contains(&title.split_whitespace().count()));
    let constants: Vec<_> = fields
        .iter()
        .filter_map(|field| match field.values.as_deref()? {
            [Literal::Text(text)] => Some(text.clone()),
            [Literal::Bool(flag)] => Some(format!("{} {flag}", field.key)),
            [Literal::Integer(number)] => Some(format!("{} {number}", field.key)),
            _ => None,
        })
        .take(3)
        .collect();
    let required: Vec<_> = fields
        .iter()
        .filter(|field| field.presence == Presence::Required)
        .map(|field| field.key)
        .collect();
    let own_key = required
        .iter()
        .copied()
        .chain(fields.iter().map(|field| field.key))
        .find(|key| holders[key] == 1);
    let content = match fields {
        [] => Some(description(defs, items, &variant.ty, 2)),
        _ => (1..=3).contains(&required.len()).then(|| required.join(" ")),
    };
    let own_typed_key =
        fields.iter().map(|field| typed_key(defs, items, field)).find(|key| typed[key] == 1);
    let title = title.map(str::to_owned);
    let (early_title, late_title) = if fields.is_empty() { (None, title) } else { (title, None) };
    let constants = (!constants.is_empty()).then(|| constants.join(" "));
    let word = Some(word.to_owned());
    [
        tag,
        reference,
        early_title,
        word.clone(),
        constants,
        own_key.map(str::to_owned),
        content,
        late_title,
        own_typed_key,
        word,
    ]
    .map(|label| label.map(|label| variant_name(&label)))
}

/// The name of `ty`, if the spec gives it one.
fn named(defs: &[Def<'_>], items: &[Option<Item>], ty: &Ty) -> Option<String> {
    let id = ty.def().filter(|&id| defs[id].origin != Origin::Inline)?;
    Some(items[id].as_ref()?.name.clone())
}

/// For example "labels String Array".
fn typed_key(defs: &[Def<'_>], items: &[Option<Item>], field: &Field<'_>) -> String {
    format!("{} {}", field.key, description(defs, items, &field.ty, 1))
}

/// A few words for `ty`, and for what it holds down to `depth`.
fn description(defs: &[Def<'_>], items: &[Option<Item>], ty: &Ty, depth: usize) -> String {
    let inside = |ty| description(defs, items, ty, depth - 1);
    named(defs, items, ty).unwrap_or_else(|| match (ty.bare(), ty.def().map(|id| &defs[id].body)) {
        (outer @ (Ty::List(inner) | Ty::Map(inner)), _) if depth > 0 => {
            format!("{} {}", inside(inner), type_word(outer))
        }
        (_, Some(Body::Tuple(tuple))) if depth > 0 => match tuple.items.len() {
            ..=3 => tuple.items.iter().map(inside).collect::<Vec<_>>().join(" ") + " Tuple",
            length => format!("Tuple {length}"),
        },
        (_, Some(Body::Union(union))) if depth > 0 && union.variants.len() <= 2 => union
            .variants
            .iter()
            .map(|variant| inside(&variant.ty))
            .collect::<Vec<_>>()
            .join(" Or "),
        (_, Some(body)) => kind_word(body).to_owned(),
        (ty, None) => type_word(ty).to_owned(),
    })
}

pub(super) fn kind_word(body: &Body<'_>) -> &'static str {
    match body {
        Body::Object(_) => "Object",
        Body::Tuple(_) => "Tuple",
        Body::Enum(_) => "Enum",
        Body::Union(_) => "Union",
        Body::Wrapper(ty) => type_word(ty.bare()),
        Body::Alias(_) => "Alias",
    }
}

fn type_word(ty: &Ty) -> &'static str {
    match ty.unlisted() {
        Ty::Any | Ty::Other(_) => "Other",
        Ty::Null => "Null",
        Ty::Bool => "Boolean",
        Ty::Signed | Ty::Unsigned => "Integer",
        Ty::Number | Ty::Float => "Number",
        Ty::String | Ty::Foreign(_, Kinds::STRING) => "String",
        Ty::List(_) => "Array",
        Ty::Map(_) => "Map",
        _ => "Value",
    }
}
