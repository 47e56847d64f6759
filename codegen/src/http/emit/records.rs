//! Spells the structs of parameters, headers and parts.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{Emitter, ident};
use crate::emit::{accessor, docs};
use crate::http::model::{Content, Field, Record};
use crate::plan::Ty;

impl Emitter<'_> {
    pub(super) fn params(&self, record: &Record, id: &str) -> TokenStream {
        self.record(record, &format!("The parameters of `{id}` that are not in its path."), false)
    }

    pub(super) fn headers(&self, record: &Record, id: &str) -> TokenStream {
        let definition =
            self.record(record, &format!("The documented headers of a successful `{id}`."), false);
        let (name, reads) = (ident(&record.name), read_fields(record, &quote!(fields)));
        let fields = record.fields.iter().map(|field| ident(&field.name));
        quote! {
            #definition
            impl http::Headers for #name {
                fn read(fields: &mut http::Fields) -> Result<Self, http::Rejection> {
                    Ok(Self { #reads })
                }
                fn values(&self) -> Vec<&dyn http::Argument> {
                    Vec::from([#(&self.#fields as _),*])
                }
            }
        }
    }

    pub(super) fn form(&self, record: &Record, id: &str) -> TokenStream {
        let definition =
            self.record(record, &format!("The multipart form that `{id}` takes."), true);
        let (writes, reads): (Vec<_>, Vec<_>) = record.fields.iter().map(part).unzip();
        let name = ident(&record.name);
        quote! {
            #definition
            impl http::Form for #name {
                fn write(self, parts: &mut http::Parts) {
                    #(#writes)*
                    parts.put_others(self.extra);
                }
                fn read(parts: &mut http::Parts) -> Result<Self, http::Rejection> {
                    Ok(Self { #(#reads,)* extra: parts.others() })
                }
            }
        }
    }

    fn record(&self, record: &Record, summary: &str, is_form: bool) -> TokenStream {
        let (name, summary) = (ident(&record.name), docs(summary));
        let (required, optional): (Vec<_>, Vec<_>) =
            record.fields.iter().partition(|field| field.is_required);
        let fields = record.fields.iter().map(|field| {
            let (docs, name, ty) =
                (field_docs(field), ident(&field.name), self.content(&field.content));
            if is_optional(field) {
                quote!(#docs pub #name: Option<#ty>,)
            } else {
                quote!(#docs pub #name: #ty,)
            }
        });
        let extra = is_form.then(|| {
            quote! {
                /// The parts that the document does not name.
                pub extra: Vec<(String, http::Upload)>,
            }
        });
        let held = (!is_form).then(|| quote!(Clone, PartialEq,));
        let default = required.is_empty().then(|| quote!(Default,));

        let (arguments, values): (Vec<_>, Vec<_>) = required
            .iter()
            .map(|field| {
                let name = ident(&field.name);
                let (ty, into) = self.argument(&field.content);
                (
                    quote!(#name: #ty),
                    into.map_or_else(|| quote!(#name), |into| quote!(#name: #name #into)),
                )
            })
            .unzip();
        let unset = optional.iter().map(|field| {
            let name = ident(&field.name);
            if is_optional(field) { quote!(#name: None) } else { quote!(#name: Vec::new()) }
        });
        let no_extra = is_form.then(|| quote!(extra: Vec::new()));
        let methods = optional.iter().map(|field| self.methods(field));
        quote! {
            #summary
            #[derive(#held Debug, #default)]
            pub struct #name { #(#fields)* #extra }
            impl #name {
                /// Only what is required.
                #[inline]
                pub fn new(#(#arguments),*) -> Self {
                    Self { #(#values,)* #(#unset,)* #no_extra }
                }
                #(#methods)*
            }
        }
    }

    /// The setter of an optional field, and the accessor for its default.
    fn methods(&self, field: &Field) -> TokenStream {
        let (name, stem) = (ident(&field.name), field.name.trim_matches('_'));
        let setter = format_ident!("with_{stem}");
        let (ty, into) = self.argument(&field.content);
        let value = if is_optional(field) { quote!(Some(value #into)) } else { quote!(value) };
        let accessor = match &field.content {
            Content::Value(ty, Some(default)) => {
                Some(accessor(&mut self.speller(), &field.name, ty, default))
            }
            _ => None,
        };
        quote! {
            /// Sets the field of this name.
            #[inline]
            pub fn #setter(mut self, value: #ty) -> Self {
                self.#name = #value;
                self
            }
            #accessor
        }
    }

    pub(super) fn content(&self, content: &Content) -> TokenStream {
        match content {
            Content::Value(ty, _) => self.ty(ty),
            Content::File(_) => quote!(http::Upload),
            Content::Files(_) => quote!(Vec<http::Upload>),
        }
    }

    /// The type that a constructor takes for a field, and what converts it.
    fn argument(&self, content: &Content) -> (TokenStream, Option<TokenStream>) {
        match content {
            Content::Value(ty, _) if *ty.unlisted() == Ty::String => {
                (quote!(impl Into<String>), Some(quote!(.into())))
            }
            _ => (self.content(content), None),
        }
    }
}

/// Whether the field is an `Option`. A list of files is empty instead.
fn is_optional(field: &Field) -> bool {
    !field.is_required && !matches!(field.content, Content::Files(_))
}

fn field_docs(field: &Field) -> TokenStream {
    if field.docs.is_empty() { docs(&format!("`{}`", field.param.name)) } else { docs(&field.docs) }
}

/// The fields of a struct literal, each taken from the `Fields` at `source`.
pub(super) fn read_fields(record: &Record, source: &TokenStream) -> TokenStream {
    let read = |field: &Field| {
        let name = ident(&field.name);
        if field.is_required {
            quote!(#name: #source.required()?,)
        } else {
            quote!(#name: #source.optional()?,)
        }
    };
    record.fields.iter().map(read).collect()
}

/// How a form's field is written, and how it is read.
fn part(field: &Field) -> (TokenStream, TokenStream) {
    let (name, key) = (ident(&field.name), &field.param.name);
    let (write, read) = match (&field.content, field.is_required) {
        (Content::Value(..), true) => (quote!(put(#key, &self.#name)), quote!(required(#key)?)),
        (Content::Value(..), false) => (quote!(put(#key, &self.#name)), quote!(optional(#key)?)),
        (Content::File(kind), true) => {
            (quote!(put_files(#key, #kind, [self.#name])), quote!(required_file(#key)?))
        }
        (Content::File(kind), false) => {
            (quote!(put_files(#key, #kind, self.#name)), quote!(optional_file(#key)?))
        }
        (Content::Files(kind), _) => {
            (quote!(put_files(#key, #kind, self.#name)), quote!(files(#key)))
        }
    };
    (quote!(parts.#write;), quote!(#name: parts.#read))
}
