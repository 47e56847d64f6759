//! [`Decode`] for the types that are not generated.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, Deserialize, Deserializer, Visitor};
use serde_json::Value;

use super::decode::{Decode, Entries, Items, Token, keep, mismatch, visit};
use super::{Map, Number, wire};

macro_rules! scalars {
    ($($ty:ty, $expected:literal, $hint:ident, $token:pat => $value:expr;)*) => {$(
        impl Decode for $ty {
            const EXPECTED: &'static str = $expected;

            #[inline]
            fn stream<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.$hint(visit())
            }

            // So that the token is never built.
            #[inline(always)]
            fn scalar<E: de::Error>(token: Token<'_>) -> Result<Self, E> {
                match token {
                    $token => $value,
                    other => Err(mismatch(other, $expected)),
                }
            }
        }
    )*};
}

scalars! {
    (), "null", deserialize_unit, Token::Null => Ok(());
    bool, "a boolean", deserialize_bool, Token::Bool(value) => Ok(value);
    String, "a string", deserialize_string, Token::Text(text) => Ok(text.into_owned());
    i64, "an integer", deserialize_i64, Token::Number(n) => n.as_i64().ok_or_else(|| inexact(n, "a signed"));
    u64, "an integer", deserialize_u64, Token::Number(n) => n.as_u64().ok_or_else(|| inexact(n, "an unsigned"));
    f64, "a number", deserialize_f64, Token::Number(n) => Ok(n.as_f64());
    Number, "a number", deserialize_f64, Token::Number(n) => Ok(n);
}

#[cold]
fn inexact<E: de::Error>(n: Number, sign: &str) -> E {
    E::custom(format_args!("{n} is not exactly {sign} 64-bit integer"))
}

/// Reads a string enum.
#[inline]
pub fn text<T: for<'a> From<&'a str>, E: de::Error>(token: Token<'_>) -> Result<T, E> {
    match token {
        Token::Text(text) => Ok(T::from(&text)),
        other => Err(mismatch(other, "a string")),
    }
}

impl Decode for Value {
    const EXPECTED: &'static str = "any JSON value";

    fn stream<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(visit())
    }

    fn scalar<E: de::Error>(token: Token<'_>) -> Result<Self, E> {
        Ok(match token {
            Token::Bool(value) => Self::Bool(value),
            Token::Number(n) => n.into(),
            Token::Text(text) => Self::String(text.into_owned()),
            Token::Null | Token::List(_) | Token::Object(_) => Self::Null,
        })
    }

    fn items<I: Items>(items: I) -> Result<Self, I::Error> {
        Vec::items(items).map(Self::Array)
    }

    fn entries<'de, E: Entries<'de>>(mut entries: E) -> Result<Self, E::Error> {
        let mut map = serde_json::Map::new();
        while let Some(key) = entries.key()? {
            map.insert(key.into_owned(), entries.value()?);
        }
        Ok(Self::Object(map))
    }
}

impl<T: Decode> Decode for Vec<T> {
    const EXPECTED: &'static str = "an array";

    fn stream<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(visit())
    }

    fn items<I: Items>(mut items: I) -> Result<Self, I::Error> {
        let mut list = Self::new();
        while let Some(item) = items.item()? {
            list.push(item);
        }
        Ok(list)
    }
}

impl<T: Decode> Decode for Map<T> {
    fn entries<'de, E: Entries<'de>>(mut entries: E) -> Result<Self, E::Error> {
        let mut map = Self::new();
        while let Some(key) = entries.key()? {
            keep(&mut entries, key, &mut map)?;
        }
        Ok(map)
    }
}

impl<T: Decode> Decode for Box<T> {
    wire::delegate!(T, Box::new);
}

impl<T: Decode> Decode for Option<T> {
    #[inline]
    fn stream<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_option(OrNull(PhantomData))
    }

    fn scalar<E: de::Error>(token: Token<'_>) -> Result<Self, E> {
        match token {
            Token::Null => Ok(None),
            other => T::scalar(other).map(Some),
        }
    }

    fn items<I: Items>(items: I) -> Result<Self, I::Error> {
        T::items(items).map(Some)
    }

    fn entries<'de, E: Entries<'de>>(entries: E) -> Result<Self, E::Error> {
        T::entries(entries).map(Some)
    }
}

struct OrNull<T>(PhantomData<T>);

impl<'de, T: Decode> Visitor<'de> for OrNull<T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} or null", T::EXPECTED)
    }

    fn visit_none<E>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    fn visit_unit<E>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    #[inline]
    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<T>, D::Error> {
        T::stream(deserializer).map(Some)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::stream(deserializer)
    }
}

impl<'de, T: Decode> Deserialize<'de> for Map<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::stream(deserializer)
    }
}

/// Hands a value to the `Deserialize` of a type that the user chose.
pub fn convert<T: de::DeserializeOwned, E: de::Error>(value: Result<Value, E>) -> Result<T, E> {
    T::deserialize(value?).map_err(E::custom)
}

/// Decodes a default that the generator has checked against its type.
pub fn literal<T: Decode>(json: &str) -> T {
    T::stream(&mut serde_json::Deserializer::from_str(json)).expect("the default fits its type")
}
