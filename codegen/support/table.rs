//! The schemas that are embedded for `validate` and `schemars`.

use serde_json::{Map, Value};

/// A schema's name, the names that it refers to, and its JSON Schema 2020-12 text.
pub type Entry = (&'static str, &'static [&'static str], &'static str);

/// The entries of each file, by name.
pub type Table = &'static [&'static [Entry]];

/// How one embedded schema refers to another.
pub(super) const PREFIX: &str = "#/$defs/";

/// The schema called `name` and all that it needs, with references under `prefix`.
pub(super) fn closure(schemas: Table, name: &str, prefix: &str) -> Map<String, Value> {
    let reference = |prefix| format!(r#""$ref":"{prefix}"#);
    let mut found = Map::new();
    let mut pending = vec![name];
    while let Some(name) = pending.pop() {
        let find =
            |file: &&[Entry]| Some(file[file.binary_search_by_key(&name, |entry| entry.0).ok()?]);
        if let Some((_, needs, text)) =
            schemas.iter().find_map(find).filter(|_| !found.contains_key(name))
        {
            let text = text.replace(&reference(PREFIX), &reference(prefix));
            let schema = serde_json::from_str(&text).expect("the generator writes JSON");
            found.insert(name.to_owned(), schema);
            pending.extend(needs);
        }
    }
    found
}

/// The impls of each enabled feature that reads the schemas.
macro_rules! with_schemas {
    ($schemas:path; $($name:ident;)*) => {
        #[cfg(feature = "schemars")]
        wire::described!($schemas, $($name)*);
        #[cfg(feature = "validate")]
        wire::validated!($schemas, $($name)*);
    };
}
pub(crate) use with_schemas;
