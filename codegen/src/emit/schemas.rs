//! The embedded schemas, and the impls of the features that read them.

use quote::quote;

use super::Source;
use super::spell::json_literal;
use crate::names::ident;
use crate::plan::{Embedded, partition};

pub(super) fn sources(embedded: &[Embedded]) -> Vec<Source<'_>> {
    let mut files = partition(embedded.iter().map(|schema| (schema.name.as_str(), 6, schema)));
    files.values_mut().for_each(|schemas| schemas.sort_unstable_by_key(|schema| &schema.name));
    let stems: Vec<_> = files.keys().cloned().collect();
    let root = Source::new("schemas/mod.rs", move || {
        let modules: Vec<_> = stems.iter().map(|stem| ident(stem)).collect();
        let needed = quote!(#[cfg(any(feature = "schemars", feature = "validate"))]);
        quote! {
            #(#needed mod #modules;)*
            use super::{support, types};
            #needed
            static SCHEMAS: support::wire::Table = &[#(#modules::ENTRIES),*];
        }
    });
    let files = files.into_iter().map(|(stem, schemas)| {
        Source::new(format!("schemas/{stem}.rs"), move || {
            let entries = schemas.iter().map(|Embedded { name, needs, text, .. }| {
                let text = json_literal(text);
                quote!((#name, &[#(#needs),*], #text))
            });
            let names: Vec<_> = schemas
                .iter()
                .filter(|schema| schema.has_type)
                .map(|schema| ident(&schema.name))
                .collect();
            quote! {
                use super::support::{self, wire};
                use super::types::{#(#names),*};
                pub(super) static ENTRIES: &[wire::Entry] = &[#(#entries),*];
                wire::with_schemas! { super::SCHEMAS; #(#names;)* }
            }
        })
    });
    files.chain([root]).collect()
}
