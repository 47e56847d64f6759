//! `schemars::JsonSchema` from the original schemas, not from the Rust types.

use schemars::{Schema, SchemaGenerator};

use super::table::{self, Table};

/// The schema called `name`. Those that it needs are added to `generator`'s definitions.
pub fn describe(schemas: Table, name: &str, generator: &mut SchemaGenerator) -> Schema {
    let path = generator.settings().definitions_path.trim_matches(['#', '/']).to_owned();
    let closure = table::closure(schemas, name, &format!("#/{path}/"));
    let schema = closure[name].clone();
    let is_needed = |(other, _): &(String, _)| {
        other != name || schemas.iter().copied().flatten().any(|entry| entry.1.contains(&name))
    };
    for (other, definition) in closure.into_iter().filter(is_needed) {
        generator.definitions_mut().entry(other).or_insert(definition);
    }
    schema.try_into().expect("the generator writes schemas")
}

macro_rules! described {
    ($schemas:path, $($name:ident)*) => {$(
        impl ::schemars::JsonSchema for $name {
            #[inline]
            fn schema_name() -> ::std::borrow::Cow<'static, str> {
                ::std::borrow::Cow::Borrowed(stringify!($name))
            }
            #[inline]
            fn json_schema(generator: &mut ::schemars::SchemaGenerator) -> ::schemars::Schema {
                wire::describe($schemas, stringify!($name), generator)
            }
        }
    )*};
}
pub(crate) use described;
