//! Spells the private module that ties each operation's request to its handler.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::choices::{codec, decode_enum, encode, item};
use super::ident;
use super::records::read_fields;
use crate::emit::Source;
use crate::http::model::{Operation, Payload, Tag};

/// Each file has a function for each tag that has operations in it.
pub(super) fn sources<'p>(
    files: BTreeMap<String, Vec<(&'p Tag, &'p Operation)>>,
) -> impl Iterator<Item = Source<'p>> {
    let stems: Vec<_> = files.keys().cloned().collect();
    let root = Source::new("routes/mod.rs", move || {
        let stems = stems.iter().map(|stem| ident(stem));
        quote! {
            #![allow(deprecated, unused_imports, clippy::all)]
            #![doc = " Reads each operation's arguments, calls its handler and writes the reply."]
            #(pub(super) mod #stems;)*
        }
    });
    let file = |(stem, operations): (String, Vec<(&'p Tag, &'p Operation)>)| {
        Source::new(format!("routes/{stem}.rs"), move || {
            let mut tags = IndexMap::<_, (_, Vec<_>)>::new();
            for &(tag, operation) in &operations {
                tags.entry(&tag.stem).or_insert((tag, Vec::new())).1.push(route(operation));
            }
            let functions = tags.into_values().map(|(tag, routes)| {
                let (function, name) = (function(tag), ident(&tag.trait_name));
                quote! {
                    pub(crate) fn #function<A: server::#name<Caller = H::Caller>, H: http::Hooks>(binder: &mut http::Binder<A, H>) {
                        #(#routes)*
                    }
                }
            });
            quote! { use super::super::{operations, server, support::http}; #(#functions)* }
        })
    };
    files.into_iter().map(file).chain([root])
}

/// The name of the function that adds a tag's routes.
pub(super) fn function(tag: &Tag) -> Ident {
    format_ident!("{}_routes", tag.stem.trim_end_matches('_'))
}

fn route(operation: &Operation) -> TokenStream {
    let mut locals: Vec<_> = operation
        .path_params
        .iter()
        .map(|field| (ident(&field.name), quote!(input.fields.required()?)))
        .collect();
    locals.extend(operation.params.iter().map(|record| {
        let (name, fields) = (item(&record.name), read_fields(record, &quote!(input.fields)));
        (ident("params"), quote!(#name { #fields }))
    }));
    locals.extend(read_body(operation).map(|body| (ident("body"), body)));
    let (names, values): (Vec<_>, Vec<_>) = locals.into_iter().unzip();

    let input = if names.is_empty() { quote!(_) } else { quote!(mut input) };
    let (bind, caller) = if operation.is_public {
        (quote!(public), None)
    } else {
        (quote!(route), Some(quote!(caller,)))
    };
    let (constant, function, encoded) =
        (item(&operation.constant), ident(&operation.function), encode(&operation.output));
    let is_empty =
        matches!(&operation.output.cases[..], [case] if matches!(case.payload, Payload::Empty));
    let output = if is_empty { quote!(()) } else { quote!(body) };
    quote! {
        binder.#bind(&#constant, |api, #caller #input| Box::pin(async move {
            #(let #names = #values;)*
            let reply = A::#function(&api, #caller #(#names),*).await;
            Ok(http::respond(&#constant, reply, |#output| #encoded))
        }));
    }
}

fn read_body(operation: &Operation) -> Option<TokenStream> {
    let decoded = match &operation.body.cases[..] {
        [] => return None,
        [case] if operation.is_body_required => {
            let codec = codec(&case.payload);
            return Some(quote!(input.body().await?.#codec()?));
        }
        [case] => {
            let codec = codec(&case.payload);
            return Some(
                quote!(input.optional_body().await?.map(http::Incoming::#codec).transpose()?),
            );
        }
        _ => decode_enum(&operation.body),
    };
    Some(match operation.is_body_required {
        true => quote!({ let body = input.body().await?; #decoded }),
        false => {
            quote!(match input.optional_body().await? { Some(body) => Some(#decoded), None => None })
        }
    })
}
