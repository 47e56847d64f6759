//! The impls of each type, as calls of the support module's macros.

use std::collections::{BTreeSet, HashMap};

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::shapes::Statics;
use super::spell::innermost;
use super::{Source, Speller};
use crate::ir::{Body, DefId, Object, Presence, Ty, Union};
use crate::names::ident;
use crate::plan::{Item, Plan, partition};

/// Types that the support module decodes already, should a user map something to one.
const BUILT_IN: [&str; 7] =
    ["String", "std::string::String", "bool", "i64", "u64", "f64", "serde_json::Value"];

pub(super) fn sources<'p>(plan: &'p Plan<'p>, statics: &'p Statics<'p>) -> Vec<Source<'p>> {
    let implemented = plan.order.iter().filter(|&&id| !matches!(plan.def(id).body, Body::Alias(_)));
    let files = partition(
        implemented.map(|&id| (plan.item(id).name.as_str(), 6 + plan.item(id).members.len(), id)),
    );
    let stems: Vec<_> = files.keys().cloned().collect();
    let root = Source::new("wire/mod.rs", move || {
        let modules = stems.iter().map(|stem| ident(stem));
        let held = plan
            .order
            .iter()
            .flat_map(|&id| plan.def(id).body.parts())
            .chain(plan.api.sites.iter().map(|site| &site.ty));
        let paths: BTreeSet<_> = held
            .filter_map(|ty| {
                if let Ty::Foreign(path, _) = ty.leaf() { Some(innermost(path)) } else { None }
            })
            .collect();
        let paths: Vec<TokenStream> = paths
            .into_iter()
            .filter(|path| !BUILT_IN.contains(path))
            .flat_map(str::parse)
            .collect();
        let foreign = (!paths.is_empty())
            .then(|| quote! { use support::wire; wire::foreign! { #(#paths;)* } });
        quote!(#(mod #modules;)* use super::{shapes, support, types}; #foreign)
    });
    let file = |(stem, ids): (String, Vec<DefId>)| {
        Source::new(format!("wire/{stem}.rs"), move || {
            let mut speller = Speller::new(plan);
            let items: TokenStream =
                ids.iter().map(|&id| impls(&mut speller, statics, id)).collect();
            let imports = speller.imports(&quote!(super::types), &[]);
            quote!(use super::support::wire; #imports #items)
        })
    };
    files.into_iter().map(file).chain([root]).collect()
}

fn impls(speller: &mut Speller<'_>, statics: &Statics<'_>, id: DefId) -> TokenStream {
    let (name, item) = (speller.name(id), speller.plan.item(id));
    match &speller.plan.def(id).body {
        Body::Object(fields) => object(speller, &name, item, fields),
        Body::Tuple(tuple) => {
            let mode = |at| {
                if at < tuple.required {
                    "required"
                } else if at < tuple.items.len() {
                    "optional"
                } else {
                    "rest"
                }
            };
            let all = 0..tuple.items.len() + usize::from(tuple.rest.is_some());
            let (modes, places) =
                (all.clone().map(|at| ident(mode(at))), all.map(Literal::usize_unsuffixed));
            quote!(wire::tuple! { #name; #(#modes #places;)* })
        }
        Body::Enum(choices) => {
            let (variants, texts) = (
                item.members.iter().map(|member| ident(member)),
                choices.iter().map(|choice| choice.text),
            );
            quote!(wire::text_enum! { #name; #(#variants #texts;)* })
        }
        Body::Union(variants) => union(speller, &name, item, variants, &statics.choice(id)),
        Body::Wrapper(ty) => {
            let mode = ident(match ty.unlisted() {
                Ty::String => "text",
                Ty::Bool | Ty::Signed | Ty::Unsigned | Ty::Number | Ty::Float => "scalar",
                _ => "plain",
            });
            let ty = speller.ty(ty);
            quote!(wire::newtype! { #name #mode #ty })
        }
        Body::Alias(_) => TokenStream::new(),
    }
}

fn object(
    speller: &mut Speller<'_>,
    name: &TokenStream,
    item: &Item,
    object: &Object<'_>,
) -> TokenStream {
    let (mut fields, mut setters) = (Vec::new(), Vec::new());
    for (field, member) in object.fields.iter().zip(&item.members) {
        let (own, key, is_nullable) =
            (ident(member), field.key, matches!(field.ty, Ty::Nullable(_)));
        let (mode, wrap) = match field.presence {
            Presence::Optional if is_nullable => {
                ("field", Some([speller.support("Field"), quote!(::Value)].into_iter().collect()))
            }
            Presence::Optional => ("optional", Some(speller.std("Some"))),
            _ => ("required", is_nullable.then(|| speller.std("Some"))),
        };
        let absent = field
            .notes
            .default
            .filter(|_| field.presence == Presence::AlwaysWritten)
            .map(|value| speller.value(&field.ty, value));
        let (mode, absent) = (ident(mode), absent.iter());
        fields.push(quote!(#mode #own #key #(= #absent)*));
        if field.presence != Presence::Required {
            let setter = format_ident!("with_{}", member.trim_start_matches('_'));
            let ty =
                speller.argument(field.ty.bare()).unwrap_or_else(|| speller.ty(field.ty.bare()));
            let wrap: Vec<TokenStream> = wrap.into_iter().collect();
            setters.push(quote!(#setter #own #ty #(=> #wrap)*));
        }
    }
    let setters = (!setters.is_empty()).then(|| quote!(wire::setters! { #name; #(#setters;)* }));
    quote!(wire::object! { #name; #(#fields;)* } #setters)
}

fn union(
    speller: &mut Speller<'_>,
    name: &TokenStream,
    item: &Item,
    union: &Union<'_>,
    choice: &TokenStream,
) -> TokenStream {
    let variants: Vec<_> = item
        .members
        .iter()
        .map(|member| ident(member))
        .chain(union.fallback().map(|_| ident("Unknown")))
        .collect();
    let indexes = (1..variants.len())
        .map(|next| Literal::usize_unsuffixed(next - 1))
        .map(|index| quote!(#index))
        .chain([quote!(_)]);
    let canonical: Vec<_> =
        union.variants.iter().map(|variant| speller.plan.canonical(&variant.ty)).collect();
    let mut holders: HashMap<&Ty, usize> = HashMap::new();
    canonical.iter().for_each(|ty| *holders.entry(ty).or_default() += 1);
    let mut conversions = Vec::new();
    for (ty, own) in canonical
        .iter()
        .zip(&variants)
        .filter(|(ty, _)| holders[ty] == 1 && !matches!(ty.leaf(), Ty::Foreign(..)))
    {
        let is_boxed_inside = |variant: &crate::ir::Variant<'_>| matches!(&variant.ty, Ty::Nullable(inner) if matches!(**inner, Ty::Boxed(_)));
        if *ty == Ty::String {
            conversions.push(quote!(&str => Self::#own));
        }
        if !matches!(ty, Ty::Nullable(_)) || !union.variants.iter().any(is_boxed_inside) {
            let ty = speller.ty(ty);
            conversions.push(quote!(#ty => Self::#own));
        }
    }
    let conversions =
        (!conversions.is_empty()).then(|| quote!(wire::from! { #name; #(#conversions;)* }));
    quote!(wire::union! { #name by #choice; #(#indexes => #variants;)* } #conversions)
}
