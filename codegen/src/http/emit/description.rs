//! Spells the static that describes an operation to the support code.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::ident;
use crate::http::model::{
    Case, Choice, Content, Location, Operation, Param, Payload, Record, Selector, Shape,
};

pub(super) fn operation(operation: &Operation) -> TokenStream {
    let Operation { id, method, path, .. } = operation;
    let constant = ident(&operation.constant);
    let docs = crate::emit::docs(&format!("`{method} {path}`"));
    let params = operation
        .path_params
        .iter()
        .chain(operation.params.iter().flat_map(|record| &record.fields));
    let lists = [
        (
            "security",
            operation.security.iter().map(|schemes| quote!(&[#(#schemes),*])).collect::<Vec<_>>(),
        ),
        ("selectors", operation.selectors.iter().map(selector).collect()),
        ("params", params.map(|field| param(&field.param)).collect()),
        ("bodies", cases(&operation.body)),
        ("outputs", cases(&operation.output)),
        ("headers", operation.headers.iter().flat_map(values).collect()),
        ("errors", cases(&operation.error)),
    ];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty()).map(|(name, items)| {
        let name = ident(name);
        quote!(#name: &[#(#items),*],)
    });
    let public = operation.is_public.then(|| quote!(public: true,));
    quote! {
        #docs
        pub static #constant: http::Operation = http::Operation {
            id: #id, method: #method, path: #path, #public #(#lists)* ..http::Operation::BARE
        };
    }
}

fn selector(Selector(place, name, value): &Selector) -> TokenStream {
    let place = location(*place);
    quote!((#place, #name, #value))
}

fn cases(choice: &Choice) -> Vec<TokenStream> {
    let case = |Case { statuses, media_type, payload, .. }: &Case| {
        let kind = match payload {
            Payload::Empty => quote!(Empty),
            Payload::Json(_) => quote!(Json),
            Payload::Text => quote!(Text),
            Payload::Form(_, params) => {
                let params = params.iter().map(param);
                quote!(Form(&[#(#params),*]))
            }
            Payload::Multipart(record) => {
                let params = values(record);
                quote!(Multipart(&[#(#params),*]))
            }
            Payload::Binary => quote!(Binary),
            Payload::Events(_) => quote!(Events),
            Payload::Lines(_) => quote!(Lines),
        };
        quote!(http::Case(#statuses, #media_type, http::Kind::#kind))
    };
    choice.cases.iter().map(case).collect()
}

/// The fields that are not files.
fn values(record: &Record) -> impl Iterator<Item = TokenStream> {
    let fields = record.fields.iter().filter(|field| matches!(field.content, Content::Value(..)));
    fields.map(|field| param(&field.param))
}

pub(super) fn location(location: Location) -> TokenStream {
    let location = format_ident!("{}", format!("{location:?}"));
    quote!(http::Location::#location)
}

fn param(param: &Param) -> TokenStream {
    let (name, location, shape) = (&param.name, location(param.location), shape(&param.shape));
    let style = param.style.map(|(style, explode)| {
        let style = format_ident!("{}", format!("{style:?}"));
        quote!(.style(http::Style::#style, #explode))
    });
    let reserved = param.is_reserved.then(|| quote!(.reserved()));
    quote!(http::Param::new(#location, #name, #shape) #style #reserved)
}

fn shape(shape: &Shape) -> TokenStream {
    let scalars = [(shape.text, "text"), (shape.number, "number"), (shape.boolean, "boolean")];
    let mut scalars =
        scalars.into_iter().filter_map(|(is_allowed, name)| is_allowed.then_some(name));
    let first = ident(&scalars.next().unwrap_or("none").to_uppercase());
    let others = scalars.map(|name| format_ident!("or_{name}"));
    let list = shape.items.as_deref().map(self::shape).map(|items| quote!(.or_list(&#items)));
    let object = shape.properties.as_ref().map(|properties| {
        let (names, shapes): (Vec<_>, Vec<_>) =
            properties.iter().map(|(name, each)| (name, self::shape(each))).unzip();
        quote!(.or_object(&[#((#names, #shapes)),*]))
    });
    quote!(http::Shape::#first #(.#others())* #list #object)
}
