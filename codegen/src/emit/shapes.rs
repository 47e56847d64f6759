//! The descriptions by which unions choose a variant.

use std::collections::{BTreeMap, HashMap};

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Source;
use crate::ir::{Body, DefId, Kinds, Literal, Presence, Ty, Union};
use crate::names::ident;
use crate::plan::{Depth, Plan, partition};

/// Which file holds the static of each union, and of each type that a union looks into.
pub(super) struct Statics<'p> {
    plan: &'p Plan<'p>,
    files: BTreeMap<String, Vec<DefId>>,
    stems: HashMap<DefId, String>,
}

impl<'p> Statics<'p> {
    pub(super) fn new(plan: &'p Plan<'p>) -> Self {
        let has_static = |&&id: &&DefId| match plan.def(id).body {
            Body::Union(_) => true,
            Body::Alias(_) => false,
            _ => plan.item(id).depth == Depth::Deep,
        };
        let files = partition(
            plan.order
                .iter()
                .filter(has_static)
                .map(|&id| (plan.item(id).name.as_str(), 6 + plan.item(id).members.len(), id)),
        );
        let stems =
            files.iter().flat_map(|(stem, ids)| ids.iter().map(|&id| (id, stem.clone()))).collect();
        Self { plan, files, stems }
    }

    pub(super) fn sources(&'p self) -> Vec<Source<'p>> {
        let root = Source::new("shapes/mod.rs", || {
            let modules = self.files.keys().map(|stem| ident(stem));
            quote!(#(pub(super) mod #modules;)* use super::support;)
        });
        let file = |(stem, ids): (&String, &'p Vec<DefId>)| {
            Source::new(format!("shapes/{stem}.rs"), move || {
                let statics = ids.iter().map(|&id| self.definition(id));
                quote!(use super::support::shape::*; #(#statics)*)
            })
        };
        self.files.iter().map(file).chain([root]).collect()
    }

    /// The path of a union's static, from a file of impls.
    pub(super) fn choice(&self, id: DefId) -> TokenStream {
        let (stem, name) = (ident(&self.stems[&id]), self.name(id));
        quote!(super::shapes::#stem::#name)
    }

    /// Distinct types get distinct names, since a word starts exactly at each capital.
    fn name(&self, id: DefId) -> Ident {
        let mut name = String::from("OF");
        for each in self.plan.item(id).name.chars() {
            match each {
                '_' => name += "_0_",
                'A'..='Z' => name.extend(['_', each]),
                _ => name.push(each.to_ascii_uppercase()),
            }
        }
        ident(&name)
    }

    fn definition(&self, id: DefId) -> TokenStream {
        let (name, item) = (self.name(id), self.plan.item(id));
        let shape = |ty| self.shape(ty, id);
        let value = match &self.plan.def(id).body {
            Body::Union(union) => {
                let choice = self.union(id, &item.name, union);
                return quote!(pub static #name: Choice = #choice;);
            }
            Body::Object(object) => {
                let fields = object.fields.iter().map(|field| {
                    let (key, is_required, shape) =
                        (field.key, field.presence == Presence::Required, shape(&field.ty));
                    quote!((#key, #is_required, #shape))
                });
                let (rest, is_open) = (shape(&object.rest), object.is_open);
                quote!(Object(&[#(#fields),*], #rest, #is_open))
            }
            Body::Tuple(tuple) => {
                let (items, rest) = (tuple.items.iter().map(shape), tuple.rest.iter().map(shape));
                let required = proc_macro2::Literal::usize_unsuffixed(tuple.required);
                quote!(Tuple(&[#(#items),*], #required, &[#(#rest),*]))
            }
            Body::Enum(choices) => {
                let texts = choices.iter().map(|choice| choice.text);
                quote!(Listed(&Text, &[#(Literal::Text(#texts)),*]))
            }
            Body::Wrapper(ty) | Body::Alias(ty) => {
                let inner = shape(ty);
                quote!(Same(#inner))
            }
        };
        quote!(pub static #name: Shape = #value;)
    }

    fn union(&self, id: DefId, name: &str, union: &Union<'_>) -> TokenStream {
        let tag = union.tag.zip(union.fallback()).map_or(quote!(Untagged), |(tag, fallback)| {
            let (key, mode, fallback) = (
                tag.key,
                ident(if tag.decides { "Decides" } else { "Narrows" }),
                self.shape(&fallback, id),
            );
            quote!(#mode(#key, #fallback))
        });
        let variants = union.variants.iter().map(|variant| {
            let (tags, shape) = (literals(&variant.tags), self.shape(&variant.ty, id));
            quote!((#tags, #shape))
        });
        quote!(Choice { name: #name, tag: #tag, variants: &[#(#variants),*] })
    }

    /// A reference to the shape of `ty`, for the static of `user`.
    fn shape(&self, ty: &Ty, user: DefId) -> TokenStream {
        let is_deep = self.plan.item(user).depth == Depth::Deep;
        let around = |outer: &str, inner| {
            let (outer, inner) = (ident(outer), self.shape(inner, user));
            quote!(&#outer(#inner))
        };
        match ty {
            Ty::Any => quote!(&ANY),
            Ty::Other(kinds) | Ty::Foreign(_, kinds) => {
                let names =
                    ["Bool", "Number", "Text", "List(&ANY)", "Object(&[], &ANY, true)", "Null"];
                let others = Kinds::TYPES
                    .iter()
                    .zip(names)
                    .filter(|(kind, _)| !kinds.meets(**kind))
                    .flat_map(|(_, name)| name.parse::<TokenStream>());
                quote!(&Except(&[#(#others),*]))
            }
            Ty::Null => quote!(&Null),
            Ty::Bool => quote!(&Bool),
            Ty::Signed => quote!(&Signed),
            Ty::Unsigned => quote!(&Unsigned),
            Ty::Number => quote!(&Number),
            Ty::Float => quote!(&Float),
            Ty::String => quote!(&Text),
            Ty::Listed(inner, values) => {
                let (inner, values) = (self.shape(inner, user), literals(values));
                quote!(&Listed(#inner, #values))
            }
            Ty::Nullable(inner) => around("OrNull", inner),
            Ty::List(inner) if is_deep => around("List", inner),
            Ty::List(_) => quote!(&ANY_LIST),
            Ty::Map(inner) if is_deep && **inner != Ty::Any => {
                let inner = self.shape(inner, user);
                quote!(&Object(&[], #inner, true))
            }
            Ty::Map(_) => quote!(&ANY_OBJECT),
            Ty::Def(id) | Ty::Boxed(id) => {
                let path = || {
                    let (stem, name) = (ident(&self.stems[id]), self.name(*id));
                    if self.stems[id] == self.stems[&user] {
                        quote!(&#name)
                    } else {
                        quote!(&super::#stem::#name)
                    }
                };
                match &self.plan.def(*id).body {
                    Body::Union(_) => {
                        let path = path();
                        quote!(&OneOf(#path))
                    }
                    Body::Alias(inner) => self.shape(inner, user),
                    _ if is_deep => path(),
                    Body::Wrapper(inner) => self.shape(inner, user),
                    Body::Object(_) => quote!(&ANY_OBJECT),
                    Body::Tuple(_) => quote!(&ANY_LIST),
                    Body::Enum(_) => quote!(&Text),
                }
            }
        }
    }
}

fn literals(values: &[Literal]) -> TokenStream {
    let values = values.iter().map(|value| match value {
        Literal::Text(text) => quote!(Literal::Text(#text)),
        Literal::Bool(flag) => quote!(Literal::Bool(#flag)),
        Literal::Integer(number) => {
            let number = proc_macro2::Literal::i64_unsuffixed(*number);
            quote!(Literal::Integer(#number))
        }
    });
    quote!(&[#(#values),*])
}
