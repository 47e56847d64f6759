//! Spells types and values, and remembers what a file must import for them.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote};
use serde_json::Value;

use super::is_unprintable;
use crate::ir::{Body, DefId, Field, Presence, Ty};
use crate::json::whole;
use crate::names::ident;
use crate::plan::Plan;

/// For one file. The file must have `support` in scope.
pub(crate) struct Speller<'p> {
    pub(crate) plan: &'p Plan<'p>,
    types: BTreeSet<&'p str>,
    support: BTreeSet<&'static str>,
    has_value: bool,
    /// Whether each name comes with its module, so that the file imports none.
    is_qualified: bool,
}

impl<'p> Speller<'p> {
    pub(crate) fn new(plan: &'p Plan<'p>) -> Self {
        Self {
            plan,
            types: BTreeSet::new(),
            support: BTreeSet::new(),
            has_value: false,
            is_qualified: false,
        }
    }

    /// For a file that has the module `types` in scope.
    pub(crate) fn qualified(plan: &'p Plan<'p>) -> Self {
        Self { is_qualified: true, ..Self::new(plan) }
    }

    /// The `use` items for all that was spelled, apart from `local`. `types` is the path of the
    /// module that exports the generated types.
    pub(crate) fn imports(&self, types: &TokenStream, local: &[DefId]) -> TokenStream {
        let local: BTreeSet<_> = local.iter().map(|&id| self.plan.item(id).name.as_str()).collect();
        let list = |from: &TokenStream, names: Vec<Ident>| {
            (!names.is_empty()).then(|| quote!(use #from::{#(#names),*};))
        };
        let value = self.has_value.then(|| {
            quote!(
                use serde_json::Value;
            )
        });
        let support =
            list(&quote!(super::support), self.support.iter().map(|name| ident(name)).collect());
        let types = list(types, self.types.difference(&local).map(|name| ident(name)).collect());
        quote!(#value #support #types)
    }

    pub(crate) fn name(&mut self, id: DefId) -> TokenStream {
        let name = &self.plan.item(id).name;
        self.types.insert(name);
        let (module, name) = (self.is_qualified.then(|| quote!(types::)), ident(name));
        quote!(#module #name)
    }

    /// A name of Rust's prelude, in full if a schema has taken it.
    pub(crate) fn std(&self, name: &str) -> TokenStream {
        let own = ident(name);
        match name {
            _ if self.is_qualified || !self.plan.has_type(name) => own.into_token_stream(),
            "Some" | "None" => quote!(::std::option::Option::#own),
            "Into" => quote!(::std::convert::Into),
            _ => {
                let module = name.to_lowercase();
                let module = ident(if module == "box" { "boxed" } else { &module });
                quote!(::std::#module::#own)
            }
        }
    }

    /// A type of the support module, likewise.
    pub(crate) fn support(&mut self, name: &'static str) -> TokenStream {
        let own = ident(name);
        if self.is_qualified || self.plan.has_type(name) {
            return quote!(super::support::#own);
        }
        self.support.insert(name);
        own.into_token_stream()
    }

    pub(crate) fn ty(&mut self, ty: &Ty) -> TokenStream {
        let around = |outer: TokenStream, inner: TokenStream| quote!(#outer<#inner>);
        match ty {
            Ty::Any | Ty::Other(_) if self.is_qualified || self.plan.has_type("Value") => {
                quote!(serde_json::Value)
            }
            Ty::Any | Ty::Other(_) => {
                self.has_value = true;
                quote!(Value)
            }
            Ty::Null => quote!(()),
            Ty::Bool => quote!(bool),
            Ty::Signed => quote!(i64),
            Ty::Unsigned => quote!(u64),
            Ty::Float => quote!(f64),
            Ty::Number => self.support("Number"),
            Ty::String => self.std("String"),
            Ty::Foreign(path, _) => path.parse().expect("options are checked before use"),
            Ty::Listed(inner, _) => self.ty(inner),
            Ty::Nullable(inner) => around(self.std("Option"), self.ty(inner)),
            Ty::List(inner) => around(self.std("Vec"), self.ty(inner)),
            Ty::Map(inner) if **inner == Ty::Any => self.support("Extra"),
            Ty::Map(inner) => around(self.support("Map"), self.ty(inner)),
            Ty::Def(id) => self.name(*id),
            Ty::Boxed(id) => around(self.std("Box"), self.name(*id)),
        }
    }

    /// The type of a struct's field, which also says whether its key is there.
    pub(crate) fn field(&mut self, field: &Field<'_>) -> TokenStream {
        let (outer, inner) = match (field.presence, &field.ty) {
            (Presence::Optional, Ty::Nullable(inner)) => (self.support("Field"), self.ty(inner)),
            (Presence::Optional, ty) => (self.std("Option"), self.ty(ty)),
            (_, ty) => return self.ty(ty),
        };
        quote!(#outer<#inner>)
    }

    /// The type of an argument that `.into()` turns into a `ty`, if that is not `ty` itself.
    pub(crate) fn argument(&mut self, ty: &Ty) -> Option<TokenStream> {
        let (into, string) = (self.std("Into"), self.std("String"));
        match ty.unlisted() {
            Ty::String => Some(quote!(impl #into<#string>)),
            Ty::Boxed(id) => Some(self.name(*id)),
            _ => None,
        }
    }

    /// An expression for a `value` that is known to fit `ty`.
    pub(crate) fn value(&mut self, ty: &Ty, value: &Value) -> TokenStream {
        let variant = ty.def().and_then(|id| match &self.plan.def(id).body {
            Body::Enum(choices) => {
                Some((id, choices.iter().position(|choice| value == choice.text)?))
            }
            _ => None,
        });
        match (ty.unlisted(), value, whole(value), variant) {
            (Ty::Nullable(_), Value::Null, ..) => self.std("None"),
            (Ty::Nullable(inner), ..) => {
                let (some, inner) = (self.std("Some"), self.value(inner, value));
                quote!(#some(#inner))
            }
            (Ty::Bool, Value::Bool(flag), ..) => flag.into_token_stream(),
            (Ty::Signed | Ty::Unsigned, _, Some(whole), _) => {
                Literal::i128_unsuffixed(whole).into_token_stream()
            }
            (Ty::String, Value::String(text), ..) => quote!(#text.to_owned()),
            (Ty::Def(_), _, _, Some((id, index))) => {
                let (name, variant) = (self.name(id), ident(&self.plan.item(id).members[index]));
                quote!(#name::#variant)
            }
            (Ty::Def(id), ..) if let Body::Wrapper(inner) = &self.plan.def(*id).body => {
                let (name, inner) = (self.name(*id), self.value(inner, value));
                quote!(#name(#inner))
            }
            _ => {
                let json = json_literal(&value.to_string());
                quote!(super::support::wire::literal(#json))
            }
        }
    }
}

/// A type of the user's without any `Vec` or `Option` around it, which the support module decodes.
pub(super) fn innermost(path: &str) -> &str {
    let path = path.trim().trim_start_matches("::");
    let is_known =
        |outer: &str| matches!(outer, "Vec" | "std::vec::Vec" | "Option" | "std::option::Option");
    match path.strip_suffix('>').and_then(|rest| rest.split_once('<')) {
        Some((outer, inner)) if is_known(outer.trim()) => innermost(inner),
        _ => path,
    }
}

/// JSON text as a raw string literal, which is easier to read than an escaped one.
pub(super) fn json_literal(json: &str) -> Literal {
    let escape = |each: char| {
        if is_unprintable(each) { format!("\\u{:04x}", u32::from(each)) } else { each.to_string() }
    };
    let escaped =
        json.contains(is_unprintable).then(|| json.chars().map(escape).collect::<String>());
    let json = escaped.as_deref().unwrap_or(json);
    let hashes = "#".repeat(
        json.split('"')
            .skip(1)
            .map(|rest| rest.len() - rest.trim_start_matches('#').len() + 1)
            .max()
            .unwrap_or(0),
    );
    format!("r{hashes}\"{json}\"{hashes}").parse().unwrap_or_else(|_| Literal::string(json))
}
