//! Spells planned operations as the modules `operations`, `client`, `server` and `routes`.

mod choices;
mod client;
mod description;
mod records;
mod routes;
mod server;

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;

use super::Sides;
use super::model::{Api, Operation, Payload, Tag};
use crate::emit::{Source, Speller};
use crate::names::ident;
use crate::plan::{Plan, Ty, partition};

#[derive(Clone, Copy)]
struct Emitter<'p> {
    plan: &'p Plan<'p>,
}

pub(crate) fn sources<'p>(plan: &'p Plan<'p>, api: &'p Api, sides: Sides) -> Vec<Source<'p>> {
    let emitter = Emitter { plan };
    let named: Vec<_> = api
        .tags
        .iter()
        .flat_map(|tag| {
            tag.operations
                .iter()
                .map(move |each| (format!("{} {}", tag.stem, each.function), tag, each))
        })
        .collect();
    let by_operation = |lines: fn(&Operation) -> usize| {
        partition(named.iter().map(|(name, tag, each)| (&**name, lines(each), (*tag, *each))))
    };
    let width =
        |each: &Operation| 20 + 12 * each.params.as_ref().map_or(0, |record| record.fields.len());

    let head = || quote!(#![doc = " The parameters, bodies and headers of each operation, and its description."]);
    let mut sources = module("operations", by_operation(width), head, move |all| {
        all.iter().map(|(_, each)| emitter.operation(each)).collect()
    });
    if sides.client {
        sources.extend(module(
            "client",
            by_operation(|_| 18),
            move || client::root(api),
            move |all| emitter.client(all.iter().map(|(_, each)| *each)),
        ));
    }
    if sides.server {
        let routes = by_operation(|each| 18 + each.params.as_ref().map_or(0, |it| it.fields.len()));
        let traits = api.tags.iter().map(|tag| {
            let has_tag = |all: &[(&Tag, _)]| all.iter().any(|(own, _)| own.stem == tag.stem);
            let files = routes.iter().filter(|(_, all)| has_tag(all));
            let files: Vec<_> = files.map(|(stem, _)| stem.clone()).collect();
            // People read traits, so even a small one counts for enough to get its own file.
            (&*tag.stem, 90 + 8 * tag.operations.len(), (tag, files))
        });
        sources.extend(module(
            "server",
            partition(traits),
            move || server::root(api),
            move |all| all.iter().map(|(tag, files)| emitter.server(tag, files)).collect(),
        ));
        sources.extend(routes::sources(routes));
    }
    sources
}

/// A module whose `mod.rs` has what `root` gives, with a file for each group of `files`.
fn module<'p, T: Sync + 'p>(
    name: &'static str,
    files: BTreeMap<String, Vec<T>>,
    root: impl Fn() -> TokenStream + Sync + 'p,
    spell: impl Fn(&[T]) -> TokenStream + Copy + Sync + 'p,
) -> Vec<Source<'p>> {
    let stems: Vec<_> = files.keys().cloned().collect();
    let root = Source::new(format!("{name}/mod.rs"), move || {
        let stems: Vec<_> = stems.iter().map(|stem| ident(stem)).collect();
        let root = root();
        quote! {
            #![allow(dead_code, deprecated, unused_imports, clippy::all)]
            #root
            #(mod #stems;)*
            use super::support;
            #(pub use self::#stems::*;)*
        }
    });
    let file = |(stem, things): (String, Vec<T>)| {
        Source::new(format!("{name}/{stem}.rs"), move || {
            let items = spell(&things);
            quote!(use super::super::{operations, support::http, types}; #items)
        })
    };
    files.into_iter().map(file).chain([root]).collect()
}

impl<'p> Emitter<'p> {
    fn speller(self) -> Speller<'p> {
        Speller::qualified(self.plan)
    }

    fn ty(&self, ty: &Ty) -> TokenStream {
        self.speller().ty(ty)
    }

    /// The type by which a caller lends a value.
    fn lent(&self, ty: &Ty) -> TokenStream {
        let (reference, spelled) = match ty.unlisted() {
            Ty::Bool | Ty::Signed | Ty::Unsigned | Ty::Float | Ty::Number => (None, self.ty(ty)),
            Ty::String => (Some(quote!(&)), quote!(str)),
            Ty::List(item) => {
                let item = self.ty(item);
                (Some(quote!(&)), quote!([#item]))
            }
            _ => (Some(quote!(&)), self.ty(ty)),
        };
        quote!(#reference #spelled)
    }

    /// All that the client and the server share of one operation.
    fn operation(&self, operation: &Operation) -> TokenStream {
        let Operation { id, body, output, error, .. } = operation;
        let description = description::operation(operation);
        let params = operation.params.iter().map(|record| self.params(record, id));
        let forms = body.cases.iter().filter_map(|case| match &case.payload {
            Payload::Multipart(record) => Some(self.form(record, id)),
            _ => None,
        });
        let headers = operation.headers.iter().map(|record| self.headers(record, id));
        let choices = [
            (body, "body that {} takes"),
            (output, "successful reply to {}"),
            (error, "documented error of {}"),
        ];
        let enums = choices.into_iter().filter(|(choice, _)| choice.cases.len() > 1).map(
            |(choice, what)| {
                self.choice_enum(choice, &format!("A {}.", what.replace("{}", &format!("`{id}`"))))
            },
        );
        quote!(#description #(#params)* #(#forms)* #(#enums)* #(#headers)*)
    }
}
