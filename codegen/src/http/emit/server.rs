//! Spells the traits that a server implements, and the functions that serve them.

use proc_macro2::TokenStream;
use quote::quote;

use super::choices::item;
use super::{Emitter, ident, routes};
use crate::emit::docs;
use crate::http::model::{Api, Operation, Payload, Tag};

/// The router over every tag.
pub(super) fn root(api: &Api) -> TokenStream {
    let traits = api.tags.iter().map(|tag| ident(&tag.trait_name));
    let routes = api.tags.iter().map(routes::function);
    let allow = api.tags.is_empty().then(|| quote!(#[allow(unused_variables)]));
    quote! {
        #![doc = " A trait for each tag, and the routes over it."]
        /// Every operation, served by `api`. The router has no fallback.
        #allow
        pub fn router<A, H>(api: ::std::sync::Arc<A>, hooks: H) -> support::http::Router
        where
            A: #(#traits<Caller = H::Caller> +)* 'static,
            H: support::http::Hooks,
        {
            let hooks = ::std::sync::Arc::new(hooks);
            support::http::Routes::default() #(.merge(#routes(api.clone(), hooks.clone())))* .into_router()
        }
    }
}

impl Emitter<'_> {
    /// `files` are those of the `routes` module that have operations of `tag`.
    pub(super) fn server(&self, tag: &Tag, files: &[String]) -> TokenStream {
        let (name, function) = (ident(&tag.trait_name), routes::function(tag));
        let (trait_docs, routes_docs) = (
            docs(&tag.docs),
            docs(&format!("The operations of `{}`, served by `api`.", tag.trait_name)),
        );
        let methods = tag.operations.iter().map(|operation| self.handler(operation));
        let files = files.iter().map(|stem| ident(stem));
        quote! {
            #trait_docs
            pub trait #name: Send + Sync + 'static {
                /// What the hooks found out about the caller.
                type Caller: Send + 'static;
                /// The reply to a request that fails.
                type Error: http::IntoResponse;
                #(#methods)*
            }
            #routes_docs
            pub fn #function<A: #name<Caller = H::Caller>, H: http::Hooks>(api: ::std::sync::Arc<A>, hooks: H) -> http::Routes {
                let mut binder = http::Binder::new(api, hooks);
                #(super::super::routes::#files::#function(&mut binder);)*
                binder.finish()
            }
        }
    }

    fn handler(&self, operation: &Operation) -> TokenStream {
        let mut arguments =
            Vec::from_iter((!operation.is_public).then(|| quote!(caller: Self::Caller)));
        for field in &operation.path_params {
            let (name, ty) = (ident(&field.name), self.content(&field.content));
            arguments.push(quote!(#name: #ty));
        }
        arguments.extend(
            operation.params.iter().map(|record| item(&record.name)).map(|ty| quote!(params: #ty)),
        );
        let ty = self.choice(&operation.body);
        let body = match &operation.body.cases[..] {
            [] => None,
            [case] if matches!(case.payload, Payload::Multipart(_)) => {
                Some(quote!(http::Multipart<#ty>))
            }
            _ => Some(ty),
        };
        arguments.extend(body.map(|ty| {
            if operation.is_body_required { quote!(body: #ty) } else { quote!(body: Option<#ty>) }
        }));

        let (docs, function, output) =
            (docs(&operation.docs), ident(&operation.function), self.choice(&operation.output));
        let headers = operation.headers.iter().map(|record| item(&record.name));
        quote! {
            #docs
            fn #function(&self, #(#arguments),*)
                -> impl std::future::Future<Output = Result<http::Reply<#output #(, #headers)*>, Self::Error>> + Send;
        }
    }
}
