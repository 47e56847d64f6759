//! What the generated types are built on.

// A spec seldom needs all of it, and a crate that holds it as a module may lack its features.
#![allow(dead_code, unexpected_cfgs, unused_imports, unused_macros)]

mod builtin;
mod decode;
#[cfg(feature = "schemars")]
mod describe;
mod encode;
mod field;
mod macros;
mod map;
mod number;
#[cfg(any(feature = "schemars", feature = "validate"))]
mod table;
#[cfg(feature = "validate")]
mod validate;
// #if unions

#[doc(hidden)]
pub mod shape;
mod tape;
mod union;
// #end
// #if tuples

mod tuple;
// #end

pub use field::Field;
pub use map::{Extra, Map};
pub use number::Number;
#[cfg(feature = "validate")]
pub use validate::{Invalid, Validate, Violation};

/// Everything that generated impls name.
pub(crate) mod wire {
    pub use std::convert::{From, Infallible, Into};
    pub use std::fmt;
    pub use std::ops::Deref;
    pub use std::option::Option::{None, Some};
    pub use std::result::Result::{self, Err, Ok};
    pub use std::str::FromStr;

    pub use serde::de::Error;
    pub use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub use super::Map;
    pub use super::builtin::{convert, literal, text};
    pub use super::decode::{Decode, Entries, Items, Token, field, fill, keep, visit};
    #[cfg(feature = "schemars")]
    pub(crate) use super::describe::{describe, described};
    pub use super::encode::ObjectWriter;
    pub(crate) use super::macros::*;
    #[cfg(any(feature = "schemars", feature = "validate"))]
    pub(crate) use super::table::{Entry, Table, with_schemas};
    #[cfg(feature = "validate")]
    pub(crate) use super::validate::{Lazy, validated};
    // #if unions

    pub use super::shape;
    pub use super::union::{Source, Union, from_scalar};
    // #end
    // #if tuples

    pub use super::tuple::{Positions, TupleWriter};
    // #end
}
