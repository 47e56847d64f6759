//! The type definitions that people read.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use serde_json::Value;

use super::{Source, Speller, docs};
use crate::ir::{Body, Choice, Constant, DefId, Object, Presence, Tuple, Ty, Union};
use crate::names::ident;
use crate::plan::{Item, Plan, partition};

pub(super) fn sources<'p>(plan: &'p Plan<'p>) -> Vec<Source<'p>> {
    let lines = |id: DefId| {
        8 + plan.item(id).members.len()
            * if matches!(plan.def(id).body, Body::Object(_)) { 3 } else { 1 }
    };
    let files =
        partition(plan.order.iter().map(|&id| (plan.item(id).name.as_str(), lines(id), id)));
    let index = files.clone();
    let root = Source::new("types/mod.rs", move || {
        let modules: Vec<_> = index.keys().map(|stem| ident(stem)).collect();
        let names = index.values().map(|ids| {
            let names = ids.iter().map(|&id| ident(&plan.item(id).name));
            quote!(#(#names),*)
        });
        quote!(#(mod #modules;)* use super::support; #(pub use self::#modules::{#names};)*)
    });
    let file = |(stem, ids): (String, Vec<DefId>)| {
        Source::new(format!("types/{stem}.rs"), move || {
            let mut speller = Speller::new(plan);
            let items: TokenStream = ids.iter().map(|&id| definition(&mut speller, id)).collect();
            let imports = speller.imports(&quote!(super), &ids);
            quote!(#imports #items)
        })
    };
    files.into_iter().map(file).chain([root]).collect()
}

fn definition(speller: &mut Speller<'_>, id: DefId) -> TokenStream {
    let (def, item) = (speller.plan.def(id), speller.plan.item(id));
    let name = ident(&item.name);
    let (traits, declaration) = match &def.body {
        Body::Object(object) => structure(speller, &name, item, object),
        Body::Tuple(items) => (None, tuple(speller, &name, items)),
        Body::Enum(choices) => enumeration(speller, &name, item, choices, def.notes.default),
        Body::Union(variants) => (None, union(speller, &name, item, variants)),
        Body::Wrapper(ty) => {
            let traits = match ty.unlisted() {
                Ty::Nullable(_) | Ty::List(_) | Ty::Map(_) => Some(quote!(Default,)),
                Ty::Bool | Ty::Signed | Ty::Unsigned | Ty::Number | Ty::Float => {
                    Some(quote!(Copy,))
                }
                _ => None,
            };
            let (ty, constants) = (speller.ty(ty), constants(&name, item, &def.constants));
            (traits, quote! { pub struct #name(pub #ty); #constants })
        }
        Body::Alias(ty) => {
            let ty = speller.ty(ty);
            (None, quote!(pub type #name = #ty;))
        }
    };
    let exact = item.is_exact.then(|| quote!(Eq, Hash,));
    let own = ["Clone", "Debug", "PartialEq"]
        .map(str::to_owned)
        .into_iter()
        .chain(traits.iter().chain(&exact).map(ToString::to_string))
        .collect::<Vec<_>>()
        .join(" ");
    let is_new = |path: &&String| !own.split([' ', ',']).any(|name| name == *path);
    let wished = item
        .derives
        .iter()
        .filter(is_new)
        .map(|path| path.parse::<TokenStream>().expect("options are checked before use"));
    let derive = (!matches!(def.body, Body::Alias(_)))
        .then(|| quote!(#[derive(Clone, Debug, #traits PartialEq, #exact #(#wished),*)]));
    let summary = docs(&match (
        def.notes.description.or(def.notes.title).filter(|text| !text.trim().is_empty()),
        &item.position,
    ) {
        (Some(text), _) => text.to_owned(),
        (None, Some(position)) => format!("{position}."),
        (None, None) => format!("The schema `{}`.", item.name),
    });
    let deprecated =
        (def.notes.is_deprecated && item.position.is_none()).then(|| quote!(#[deprecated]));
    quote!(#summary #deprecated #derive #declaration)
}

fn structure(
    speller: &mut Speller<'_>,
    name: &Ident,
    item: &Item,
    object: &Object<'_>,
) -> (Option<TokenStream>, TokenStream) {
    let (mut fields, mut arguments, mut values, mut accessors) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let is_derived = object.fields.iter().all(|field| field.presence == Presence::Optional);
    for (field, member) in object.fields.iter().zip(&item.members) {
        let (own, ty) = (ident(member), speller.field(field));
        let summary = docs(field.notes.description.or(field.notes.title).unwrap_or_default());
        let deprecated = field.notes.is_deprecated.then(|| quote!(#[deprecated]));
        fields.push(quote!(#summary #deprecated pub #own: #ty));
        let value = match (field.presence, speller.plan.filled(field)) {
            _ if is_derived => TokenStream::new(),
            (_, Some(value)) => speller.value(&field.ty, &value),
            (Presence::Optional, _) if matches!(field.ty, Ty::Nullable(_)) => {
                [speller.support("Field"), quote!(::Absent)].into_iter().collect()
            }
            (Presence::Optional, _) => speller.std("None"),
            _ => {
                let loose = speller.argument(&field.ty);
                let value = if loose.is_some() { quote!(#own.into()) } else { TokenStream::new() };
                let ty = loose.unwrap_or(ty);
                arguments.push(quote!(#own: #ty));
                value
            }
        };
        values.push(if value.is_empty() { quote!(#own) } else { quote!(#own: #value) });
        // A setter of another field could have the accessor's name.
        let is_free = !member
            .strip_prefix("with_")
            .is_some_and(|rest| item.members.contains(&format!("{rest}_or_default")));
        accessors.extend(
            field
                .notes
                .default
                .filter(|value| field.presence == Presence::Optional && !value.is_null() && is_free)
                .map(|value| accessor(speller, member, &field.ty, value)),
        );
    }
    let rest = speller.ty(&Ty::Map(Box::new(object.rest.clone())));
    let map = speller.support(if object.rest == Ty::Any { "Extra" } else { "Map" });
    let body = if is_derived {
        quote!(Self::default())
    } else {
        quote!(Self { #(#values,)* extra: #map::new() })
    };
    let default = (!is_derived && arguments.is_empty()).then(|| {
        let default = speller.std("Default");
        quote!(impl #default for #name { #[inline] fn default() -> Self { Self::new() } })
    });
    let declaration = quote! {
        pub struct #name {
            #(#fields,)*
            #[doc = " Keys that the schema does not declare."]
            pub extra: #rest,
        }
        impl #name {
            #[doc = " A value with only the required fields."]
            #[inline]
            pub fn new(#(#arguments),*) -> Self { #body }
            #(#accessors)*
        }
        #default
    };
    (is_derived.then(|| quote!(Default,)), declaration)
}

/// The method that gives the optional field called `member`, or else `default`.
pub(crate) fn accessor(
    speller: &mut Speller<'_>,
    member: &str,
    ty: &Ty,
    default: &Value,
) -> TokenStream {
    let (own, name) = (ident(member), format_ident!("{}_or_default", member.trim_end_matches('_')));
    let (ty, body) = match (ty.unlisted(), default) {
        (Ty::String, Value::String(text)) => {
            (quote!(&str), quote!(self.#own.as_deref().unwrap_or(#text)))
        }
        (ty, _) => {
            let value = speller.value(ty, default);
            let body = match ty {
                Ty::Bool | Ty::Signed | Ty::Unsigned => quote!(self.#own.unwrap_or(#value)),
                Ty::Nullable(_) => quote!(self.#own.clone().or_else(|| #value)),
                _ => quote!(self.#own.clone().unwrap_or_else(|| #value)),
            };
            (speller.ty(ty), body)
        }
    };
    let summary = format!(" `{member}`, or the schema's default if it is absent.");
    quote!(#[doc = #summary] #[inline] pub fn #name(&self) -> #ty { #body })
}

fn constants(name: &Ident, item: &Item, constants: &[Constant<'_>]) -> Option<TokenStream> {
    let each = constants.iter().zip(&item.members).map(|(constant, member)| {
        let (own, value) = (ident(member), Literal::i128_unsuffixed(constant.value));
        let summary = docs(constant.description.unwrap_or_default());
        quote! { #summary pub const #own: Self = Self(#value); }
    });
    (!constants.is_empty()).then(|| quote!(impl #name { #(#each)* }))
}

fn tuple(speller: &mut Speller<'_>, name: &Ident, tuple: &Tuple) -> TokenStream {
    let items = tuple.items.iter().enumerate().map(|(at, ty)| {
        if at < tuple.required { ty.clone() } else { Ty::Nullable(Box::new(ty.clone())) }
    });
    let items =
        items.chain(tuple.rest.clone().map(|ty| Ty::List(Box::new(ty)))).map(|ty| speller.ty(&ty));
    quote!(pub struct #name(#(pub #items),*);)
}

fn enumeration(
    speller: &Speller<'_>,
    name: &Ident,
    item: &Item,
    choices: &[Choice<'_>],
    default: Option<&Value>,
) -> (Option<TokenStream>, TokenStream) {
    let is_default = |choice: &Choice<'_>| default.is_some_and(|default| default == choice.text);
    let variants = choices.iter().zip(&item.members).map(|(choice, member)| {
        let (own, summary) = (ident(member), docs(choice.description.unwrap_or_default()));
        let default = is_default(choice).then(|| quote!(#[default]));
        quote!(#summary #default #own)
    });
    let string = speller.std("String");
    let declaration = quote! {
        pub enum #name {
            #(#variants,)*
            #[doc = " A value that the schema does not list."]
            Unknown(#string),
        }
    };
    (choices.iter().any(is_default).then(|| quote!(Default,)), declaration)
}

fn union(speller: &mut Speller<'_>, name: &Ident, item: &Item, union: &Union<'_>) -> TokenStream {
    let unknown = union.fallback().map(|ty| {
        let ty = speller.ty(&ty);
        quote!(#[doc = " An object whose tag the schema does not list."] Unknown(#ty),)
    });
    let variants = union.variants.iter().zip(&item.members).map(|(variant, member)| {
        let is_inline = variant.ty.def().is_some_and(|id| speller.plan.item(id).position.is_some());
        let (own, summary, ty) = (
            ident(member),
            docs(variant.notes.description.filter(|_| !is_inline).unwrap_or_default()),
            speller.ty(&variant.ty),
        );
        quote!(#summary #own(#ty))
    });
    quote!(pub enum #name { #(#variants,)* #unknown })
}
