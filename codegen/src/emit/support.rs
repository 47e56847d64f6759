//! The support module, which is written into every output so that it needs no crate of ours.

use quote::quote;

use super::{Root, print};
use crate::http::Sides;
use crate::names::ident;
use crate::plan::Needs;

macro_rules! files {
    ($($path:literal)*) => {
        &[$((concat!("support/", $path), include_str!(concat!("../../support/", $path)))),*]
    };
}

const TYPES: &[(&str, &str)] = files! {
    "builtin.rs" "decode.rs" "describe.rs" "encode.rs" "field.rs" "macros.rs" "map.rs" "mod.rs"
    "number.rs" "table.rs" "validate.rs"
};

const UNIONS: &[(&str, &str)] = files! { "shape.rs" "tape.rs" "union.rs" };

const TUPLES: &[(&str, &str)] = files! { "tuple.rs" };

const HTTP: &[(&str, &str)] = files! {
    "http/body.rs" "http/mod.rs" "http/operation.rs" "http/payload.rs" "http/rejection.rs"
    "http/template.rs" "http/write.rs"
};

const CLIENT: &[(&str, &str)] = files! {
    "http/client/call.rs" "http/client/error.rs" "http/client/mod.rs" "http/client/request.rs"
    "http/client/transport.rs"
};

const SERVER: &[(&str, &str)] = files! {
    "http/server/hooks.rs" "http/server/input.rs" "http/server/matcher.rs" "http/server/mod.rs"
    "http/server/reply.rs" "http/server/routes.rs"
};

/// Each file's path and text.
pub(crate) fn support(
    root: Root,
    sides: Sides,
    needs: Needs,
) -> impl Iterator<Item = (String, String)> {
    let groups = [
        (TYPES, true),
        (UNIONS, needs.unions),
        (TUPLES, needs.tuples),
        (HTTP, sides.any()),
        (CLIENT, sides.client),
        (SERVER, sides.server),
        (files! { "http/fields.rs" "http/read.rs" }, needs.fields),
        (files! { "http/events.rs" "http/lines.rs" }, needs.streams),
        (files! { "http/server/keep_alive.rs" }, needs.streams && sides.server),
        (files! { "http/parts.rs" }, needs.multipart),
        (files! { "http/client/multipart.rs" }, needs.multipart && sides.client),
        (files! { "http/server/multipart.rs" }, needs.multipart && sides.server),
    ];
    let files = groups.into_iter().filter(|(_, is_wanted)| *is_wanted).flat_map(|(files, _)| files);
    files.map(move |&(path, text)| {
        let mut text = trimmed(text, needs);
        let side = |name| {
            let (gate, name) = (Sides::gate(root, &[name]), ident(name));
            quote! { #gate mod #name; #gate pub use self::#name::*; }
        };
        let declarations = match path {
            "support/mod.rs" if sides.any() => {
                let gate = Sides::gate(root, &sides.names());
                Some(quote! { #gate pub mod http; })
            }
            "support/http/mod.rs" => Some(sides.names().into_iter().map(side).collect()),
            _ => None,
        };
        text.extend(declarations.map(|tokens| format!("\n{}", print::text(tokens))));
        (path.to_owned(), text)
    })
}

/// `text` without each stretch from `// #if PART` to `// #end` that is not needed, and with no marks.
fn trimmed(text: &str, needs: Needs) -> String {
    let (mut kept, mut is_needed) = (String::with_capacity(text.len()), true);
    for line in text.lines() {
        match line.trim_start() {
            "// #if unions" => is_needed = needs.unions,
            "// #if tuples" => is_needed = needs.tuples,
            "// #if streams" => is_needed = needs.streams,
            "// #if multipart" => is_needed = needs.multipart,
            "// #if fields" => is_needed = needs.fields,
            "// #end" => is_needed = true,
            _ if is_needed => kept.extend([line, "\n"]),
            _ => {}
        }
    }
    kept
}
