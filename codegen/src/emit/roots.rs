//! The files that declare the others. Each item tells rustfmt to skip it, so that the bytes do not
//! depend on the installed version.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Source, docs, print};
use crate::http::Sides;
use crate::names::ident;
use crate::plan::Plan;

/// What the root of a spec's module is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    /// The root of a crate.
    Crate,
    /// A module of the user's crate, with its own support module.
    Module,
    /// One of several modules that share their crate's support module.
    Member,
}

pub(super) fn root<'p>(plan: &'p Plan<'p>, root: Root, sides: Sides) -> Source<'p> {
    Source::new(if root == Root::Crate { "lib.rs" } else { "mod.rs" }, move || {
        let title =
            plan.bundle.root["info"]["title"].as_str().or(plan.bundle.root["title"].as_str());
        let head = match root {
            Root::Crate => crate_head(&title.map_or_else(
                || "Wire types.".to_owned(),
                |title| format!("Wire types of {title}."),
            )),
            // `include!` takes no inner attribute.
            Root::Module => quote! { #[rustfmt::skip] pub mod support; },
            Root::Member => quote! { #[rustfmt::skip] use super::support; },
        };
        let helpers = ["Extra", "Field", "Map", "Number"]
            .into_iter()
            .filter(|name| !plan.has_type(name))
            .map(ident);
        let ends = sides.modules(root);
        quote! {
            #head
            #ends
            #[rustfmt::skip]
            #[allow(deprecated, unexpected_cfgs, unused_imports)]
            mod schemas;
            #[rustfmt::skip]
            #[allow(unused_imports)]
            mod shapes;
            #[rustfmt::skip]
            #[allow(dead_code, deprecated, missing_docs, unused_imports)]
            #[allow(clippy::clone_on_copy, clippy::derivable_impls, clippy::disallowed_names, clippy::unnecessary_lazy_evaluations)]
            #[allow(clippy::doc_lazy_continuation, clippy::doc_overindented_list_items, clippy::enum_variant_names)]
            #[allow(clippy::large_enum_variant, clippy::too_many_arguments, clippy::type_complexity)]
            #[allow(clippy::just_underscores_and_digits, clippy::upper_case_acronyms, clippy::wrong_self_convention)]
            mod types;
            #[rustfmt::skip]
            #[allow(dead_code, deprecated, unused_imports)]
            mod wire;
            #[rustfmt::skip]
            #[allow(unused_imports)]
            pub use self::{support::{#(#helpers),*}, types::*};
        }
    })
}

/// The text of `lib.rs` for a crate of several modules, each with its name and its summary.
pub(crate) fn package_root(summary: &str, modules: &[(&str, &str)]) -> String {
    let head = crate_head(summary);
    let modules = modules.iter().map(|(name, summary)| {
        let (name, summary) = (ident(name), docs(summary));
        quote!(#summary #[rustfmt::skip] pub mod #name;)
    });
    print::text(quote!(#head #(#modules)*))
}

fn crate_head(summary: &str) -> TokenStream {
    let summary = super::docs::lines(summary);
    // The compiler follows a type's fields to any depth to learn whether it is `Send` or needs a drop.
    quote!(#(#![doc = #summary])* #![recursion_limit = "1024"] #[rustfmt::skip] pub mod support;)
}
