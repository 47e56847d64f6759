//! Spells the bodies of an operation: their types, and how they are encoded and decoded.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Emitter, ident};
use crate::emit::docs;
use crate::http::model::{Case, Choice, Payload};

impl Emitter<'_> {
    pub(super) fn payload(&self, payload: &Payload) -> TokenStream {
        match payload {
            Payload::Empty => quote!(()),
            Payload::Json(ty) | Payload::Form(ty, _) => self.ty(ty),
            Payload::Text => quote!(String),
            Payload::Multipart(record) => item(&record.name),
            Payload::Binary => quote!(http::Body),
            Payload::Events(None) => quote!(http::Events<http::Data>),
            Payload::Events(Some(ty)) => {
                let ty = self.ty(ty);
                quote!(http::Events<#ty>)
            }
            Payload::Lines(ty) => {
                let ty = self.ty(ty);
                quote!(http::Lines<#ty>)
            }
        }
    }

    /// The type that holds any of the cases.
    pub(super) fn choice(&self, choice: &Choice) -> TokenStream {
        match &choice.cases[..] {
            [] => quote!(std::convert::Infallible),
            [case] => self.payload(&case.payload),
            _ => item(&choice.name),
        }
    }

    pub(super) fn choice_enum(&self, choice: &Choice, summary: &str) -> TokenStream {
        let variant = |case: &Case| {
            let label = format!("{} {}", case.statuses, case.media_type);
            let docs = docs(&format!("`{}`\n\n{}", label.trim(), case.docs));
            let (name, ty) = (ident(&case.variant), self.payload(&case.payload));
            if matches!(case.payload, Payload::Empty) {
                quote!(#docs #name)
            } else {
                quote!(#docs #name(#ty))
            }
        };
        let is_held = |case: &Case| {
            matches!(
                case.payload,
                Payload::Empty | Payload::Json(_) | Payload::Text | Payload::Form(..)
            )
        };
        let derives = choice.cases.iter().all(is_held).then(|| quote!(Clone, PartialEq,));
        let (docs, name, variants) =
            (docs(summary), ident(&choice.name), choice.cases.iter().map(variant));
        quote! { #docs #[derive(#derives Debug)] pub enum #name { #(#variants,)* } }
    }
}

/// An item of the `operations` module.
pub(super) fn item(name: &str) -> TokenStream {
    let name = ident(name);
    quote!(operations::#name)
}

/// The function of `Incoming` and of `Outgoing` for a payload.
pub(super) fn codec(payload: &Payload) -> proc_macro2::Ident {
    ident(match payload {
        Payload::Empty => "empty",
        Payload::Json(_) => "json",
        Payload::Text => "text",
        Payload::Form(..) => "form",
        Payload::Multipart(_) => "multipart",
        Payload::Binary => "binary",
        Payload::Events(_) => "events",
        Payload::Lines(_) => "lines",
    })
}

/// Turns `body`, which is owned, into an `Outgoing`.
pub(super) fn encode(choice: &Choice) -> TokenStream {
    let outgoing = |payload: &Payload| {
        let codec = codec(payload);
        match payload {
            Payload::Empty => quote!(http::Outgoing::empty()),
            Payload::Json(_) | Payload::Form(..) => quote!(http::Outgoing::#codec(&body)),
            _ => quote!(http::Outgoing::#codec(body)),
        }
    };
    if let [case] = &choice.cases[..] {
        return outgoing(&case.payload);
    }
    let arms = choice.cases.iter().enumerate().map(|(index, case)| {
        let (name, variant, outgoing) =
            (item(&choice.name), ident(&case.variant), outgoing(&case.payload));
        let binding = (!matches!(case.payload, Payload::Empty)).then(|| quote!((body)));
        let index = proc_macro2::Literal::usize_unsuffixed(index);
        quote!(#name::#variant #binding => #outgoing.case(#index),)
    });
    quote!(match body { #(#arms)* })
}

/// Turns the `Incoming` called `body` into the enum of a choice. It may return a `Rejection`.
pub(super) fn decode_enum(choice: &Choice) -> TokenStream {
    let arms = choice.cases.iter().enumerate().map(|(index, case)| {
        let (name, variant, codec) =
            (item(&choice.name), ident(&case.variant), codec(&case.payload));
        let value = match case.payload {
            Payload::Empty => None,
            Payload::Multipart(_) => Some(quote!((body.multipart()?.collect().await?))),
            _ => Some(quote!((body.#codec()?))),
        };
        let literal = proc_macro2::Literal::usize_unsuffixed(index);
        let pattern = if index + 1 == choice.cases.len() { quote!(_) } else { quote!(#literal) };
        quote!(#pattern => #name::#variant #value,)
    });
    quote!(match body.case { #(#arms)* })
}
