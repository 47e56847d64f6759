//! Spells the traits that a server implements, and the routes over them.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::choices::{codec, decode_enum, encode, item};
use super::records::read_fields;
use super::{Emitter, ident};
use crate::emit::docs;
use crate::http::model::{Api, Operation, Payload, Tag};

/// The router over every tag.
pub(super) fn root(api: &Api) -> TokenStream {
    let traits = api.tags.iter().map(|tag| ident(&tag.trait_name));
    let routes = api.tags.iter().map(routes_function);
    quote! {
        #![doc = " A trait for each tag, and the routes over it."]
        /// Every operation, served by `api`. The router has no fallback.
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

fn routes_function(tag: &Tag) -> proc_macro2::Ident {
    format_ident!("{}_routes", tag.stem.trim_end_matches('_'))
}

impl Emitter<'_> {
    pub(super) fn server(&self, tag: &Tag) -> TokenStream {
        let (name, function) = (ident(&tag.trait_name), routes_function(tag));
        let (trait_docs, routes_docs) = (
            docs(&tag.docs),
            docs(&format!("The operations of `{}`, served by `api`.", tag.trait_name)),
        );
        let methods = tag.operations.iter().map(|operation| self.handler(operation));
        let routes = tag.operations.iter().map(route);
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
                #(#routes)*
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
