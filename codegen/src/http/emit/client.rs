//! Spells the client.

use proc_macro2::TokenStream;
use quote::quote;

use super::choices::{codec, decode_enum, encode, item};
use super::description::location;
use super::{Emitter, ident};
use crate::emit::docs;
use crate::http::model::{Api, Choice, Content, Operation, Payload, Scheme, Secret};

/// The struct, and the methods that belong to no operation.
pub(super) fn root(api: &Api) -> TokenStream {
    let base_url = api.base_url.iter();
    let setters = api.schemes.iter().map(setter);
    quote! {
        #![doc = " A client with a method for each operation."]
        /// Calls the API. Its clones share connections, and `Debug` shows none of its secrets.
        #[derive(Clone, Debug)]
        pub struct Client(support::http::Transport);
        impl Client {
            #(
                /// The first server that the document names.
                pub const BASE_URL: &'static str = #base_url;
            )*
            /// Sends requests through `http`, to paths under `base_url`.
            ///
            /// # Errors
            /// If `base_url` is not an `http` or `https` URL.
            pub fn new(http: ::reqwest::Client, base_url: &str) -> Result<Self, support::http::InvalidRequest> {
                support::http::Transport::new(http, base_url).map(Self)
            }
            #(#setters)*
            /// Sends this header with every request.
            #[must_use]
            pub fn with_header(self, name: support::http::HeaderName, value: support::http::HeaderValue) -> Self {
                Self(self.0.with_header(name, value))
            }
            /// Sets the most bytes of a reply that are read into memory: 256 MiB by default.
            #[must_use]
            pub fn with_body_limit(self, bytes: u64) -> Self {
                Self(self.0.with_body_limit(bytes))
            }
        }
    }
}

fn setter(Scheme { name, setter, secret }: &Scheme) -> TokenStream {
    let (arguments, credential) = match secret {
        Secret::Token(word) => {
            (quote!(token: impl Into<String>), quote!(Token(#word, token.into())))
        }
        Secret::Basic => (
            quote!(user: impl Into<String>, password: impl Into<String>),
            quote!(Basic(user.into(), password.into())),
        ),
        Secret::Key(place, key) => {
            let place = location(*place);
            (quote!(key: impl Into<String>), quote!(Key(support::#place, #key, key.into())))
        }
    };
    let (docs, setter) =
        (docs(&format!("Authenticates by the security scheme `{name}`.")), ident(setter));
    quote! {
        #docs
        #[must_use]
        pub fn #setter(self, #arguments) -> Self {
            Self(self.0.with_credential(#name, support::http::Credential::#credential))
        }
    }
}

impl Emitter<'_> {
    pub(super) fn client<'o>(
        &self,
        operations: impl Iterator<Item = &'o Operation>,
    ) -> TokenStream {
        let methods = operations.map(|operation| self.method(operation));
        quote!(impl super::Client { #(#methods)* })
    }

    fn method(&self, operation: &Operation) -> TokenStream {
        let (mut arguments, mut values) = (Vec::new(), Vec::new());
        for field in &operation.path_params {
            if let Content::Value(ty, _) = &field.content {
                let (name, ty) = (ident(&field.name), self.lent(ty));
                arguments.push(quote!(#name: #ty));
                values.push(quote!(&#name));
            }
        }
        if let Some(record) = &operation.params {
            let ty = item(&record.name);
            arguments.push(quote!(params: &#ty));
            values.extend(
                record
                    .fields
                    .iter()
                    .map(|field| ident(&field.name))
                    .map(|name| quote!(&params.#name)),
            );
        }
        let (argument, body) = self.body(operation);
        arguments.extend(argument);

        let (docs, function, constant) =
            (docs(&operation.docs), ident(&operation.function), item(&operation.constant));
        let (output, error) = (self.choice(&operation.output), self.choice(&operation.error));
        let headers = operation.headers.iter().map(|record| item(&record.name));
        let (read_output, read_error) = (decoder(&operation.output), decoder(&operation.error));
        let deprecated = operation.is_deprecated.then(|| quote!(#[deprecated]));
        quote! {
            #docs
            #deprecated
            #[inline]
            pub fn #function(&self, #(#arguments),*) -> http::Call<#output, #error #(, #headers)*> {
                self.0.call(&#constant, &[#(#values),*], #body, #read_output, #read_error)
            }
        }
    }

    /// The argument for the body if there is one, and the `Option<Outgoing>` that it becomes.
    fn body(&self, operation: &Operation) -> (Option<TokenStream>, TokenStream) {
        let (choice, is_required) = (&operation.body, operation.is_body_required);
        let payload = match &choice.cases[..] {
            [] => return (None, quote!(None)),
            [case] => Some(&case.payload),
            _ => None,
        };
        let ty = match payload {
            Some(Payload::Json(ty) | Payload::Form(ty, _)) => self.lent(ty),
            Some(Payload::Text) if is_required => quote!(impl Into<String>),
            Some(Payload::Binary) if is_required => quote!(impl Into<http::Body>),
            _ => self.choice(choice),
        };
        let encoded = encode(choice);
        match payload {
            Some(Payload::Binary) if is_required => {
                (Some(quote!(body: #ty)), quote!(Some(http::Outgoing::binary(body.into()))))
            }
            _ if is_required => (Some(quote!(body: #ty)), quote!(Some(#encoded))),
            _ => (Some(quote!(body: Option<#ty>)), quote!(body.map(|body| #encoded))),
        }
    }
}

fn decoder(choice: &Choice) -> TokenStream {
    match &choice.cases[..] {
        [] => quote!(http::Incoming::never),
        [case] => {
            let codec = codec(&case.payload);
            quote!(http::Incoming::#codec)
        }
        _ => {
            let decoded = decode_enum(choice);
            quote!(|body| Ok(#decoded))
        }
    }
}
