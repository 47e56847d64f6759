//! The support module, which is written into every output so that it needs no crate of ours.

macro_rules! files {
    ($($path:literal)*) => {
        &[$((concat!("support/", $path), include_str!(concat!("../../support/", $path)))),*]
    };
}

const TYPES: &[(&str, &str)] = files! {
    "builtin.rs" "decode.rs" "describe.rs" "encode.rs" "field.rs" "macros.rs" "map.rs" "mod.rs"
    "number.rs" "shape.rs" "table.rs" "tape.rs" "union.rs" "validate.rs"
};

/// Each file's path and text.
pub(crate) fn support() -> impl Iterator<Item = (String, String)> {
    TYPES
        .iter()
        .map(|&(path, text)| (path.to_owned(), text.replace("\r\n", "\n")))
}
