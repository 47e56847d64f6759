//! Decoding in one pass, straight from a serde deserializer.
//!
//! A type says what it makes of a scalar, a list and an object. The same code then serves input
//! that streams and input that a union had to put on a tape.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Unexpected, Visitor};

use super::{Field, Map, Number};
// #if unions

use super::union::{self, Union};
// #end

/// A type that is read from JSON without loss.
pub trait Decode: Sized {
    /// Completes "expected ..." in an error.
    const EXPECTED: &'static str = "an object";

    /// Asks `deserializer` for this type's kind of value.
    fn stream<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(visit())
    }

    /// Reads null, a boolean, a number or a string.
    fn scalar<E: de::Error>(token: Token<'_>) -> Result<Self, E> {
        Err(mismatch(token, Self::EXPECTED))
    }

    /// Reads a list.
    fn items<I: Items>(_: I) -> Result<Self, I::Error> {
        Err(de::Error::invalid_type(Unexpected::Seq, &Self::EXPECTED))
    }

    /// Reads an object.
    fn entries<'de, E: Entries<'de>>(_: E) -> Result<Self, E::Error> {
        Err(de::Error::invalid_type(Unexpected::Map, &Self::EXPECTED))
    }
}

/// A scalar, or the start of a list or an object.
#[derive(Clone)]
pub enum Token<'de> {
    /// `null`.
    Null,
    /// A boolean.
    Bool(bool),
    /// A number.
    Number(Number),
    /// A string or a key.
    Text(Cow<'de, str>),
    /// A list, whose items take this many of the following tokens.
    List(usize),
    /// An object, whose keys and values take this many of the following tokens.
    Object(usize),
}

/// The unread items of a list.
pub trait Items {
    /// What reading fails with.
    type Error: de::Error;
    /// The next item, or `None` at the end.
    fn item<T: Decode>(&mut self) -> Result<Option<T>, Self::Error>;
    // #if unions
    /// Reads the whole list as one of `U`'s variants.
    fn union<U: Union>(self) -> Result<U, Self::Error>;
    // #end
}

/// The unread entries of an object.
pub trait Entries<'de> {
    /// What reading fails with.
    type Error: de::Error;
    /// The next key, whose value must be read before the key after it.
    fn key(&mut self) -> Result<Option<Cow<'de, str>>, Self::Error>;
    /// The value of the last key.
    fn value<T: Decode>(&mut self) -> Result<T, Self::Error>;
    // #if unions
    /// Reads the whole object as one of `U`'s variants.
    fn union<U: Union>(self) -> Result<U, Self::Error>;
    // #end
}

/// Reads the value of a declared key. If the key repeats, the last value wins.
#[inline]
pub fn fill<'de, E: Entries<'de>, T: Decode>(
    entries: &mut E,
    slot: &mut Option<T>,
) -> Result<(), E::Error> {
    *slot = Some(entries.value()?);
    Ok(())
}

/// Reads the value of an undeclared key.
pub fn keep<'de, E: Entries<'de>, T: Decode>(
    entries: &mut E,
    key: Cow<'de, str>,
    extra: &mut Map<T>,
) -> Result<(), E::Error> {
    extra.insert(key.into_owned(), entries.value()?);
    Ok(())
}

/// An optional, nullable field, from the slot that holds it if its key was read.
#[inline]
pub fn field<T>(slot: Option<Option<T>>) -> Field<T> {
    slot.map_or(Field::Absent, Field::from)
}

#[cold]
pub(super) fn mismatch<E: de::Error>(token: Token<'_>, expected: &str) -> E {
    let found = match &token {
        Token::Null => Unexpected::Unit,
        Token::Bool(value) => Unexpected::Bool(*value),
        Token::Number(_) => Unexpected::Other("number"),
        Token::Text(text) => Unexpected::Str(text),
        Token::List(_) => Unexpected::Seq,
        Token::Object(_) => Unexpected::Map,
    };
    E::invalid_type(found, &expected)
}

/// A list or an object that is still being parsed.
pub(super) struct Stream<'de, A>(pub(super) A, PhantomData<&'de ()>);

impl<A> Stream<'_, A> {
    pub(super) fn new(access: A) -> Self {
        Self(access, PhantomData)
    }
}

impl<'de, A: SeqAccess<'de>> Items for Stream<'de, A> {
    type Error = A::Error;

    #[inline]
    fn item<T: Decode>(&mut self) -> Result<Option<T>, A::Error> {
        self.0.next_element_seed(visit())
    }
    // #if unions

    fn union<U: Union>(self) -> Result<U, A::Error> {
        union::from_list(self.0)
    }
    // #end
}

impl<'de, A: MapAccess<'de>> Entries<'de> for Stream<'de, A> {
    type Error = A::Error;

    #[inline]
    fn key(&mut self) -> Result<Option<Cow<'de, str>>, A::Error> {
        self.0.next_key_seed(Key)
    }

    #[inline]
    fn value<T: Decode>(&mut self) -> Result<T, A::Error> {
        self.0.next_value_seed(visit())
    }
    // #if unions

    fn union<U: Union>(self) -> Result<U, A::Error> {
        union::from_object(self.0)
    }
    // #end
}

/// Serde's visitor and seed for every [`Decode`] type.
pub struct Visit<T>(PhantomData<T>);

/// The visitor for `T`.
pub fn visit<T>() -> Visit<T> {
    Visit(PhantomData)
}

impl<'de, T: Decode> DeserializeSeed<'de> for Visit<T> {
    type Value = T;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        T::stream(deserializer)
    }
}

impl<'de, T: Decode> Visitor<'de> for Visit<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    #[inline]
    fn visit_unit<E: de::Error>(self) -> Result<T, E> {
        T::scalar(Token::Null)
    }

    #[inline]
    fn visit_none<E: de::Error>(self) -> Result<T, E> {
        T::scalar(Token::Null)
    }

    #[inline]
    fn visit_bool<E: de::Error>(self, value: bool) -> Result<T, E> {
        T::scalar(Token::Bool(value))
    }

    #[inline]
    fn visit_i64<E: de::Error>(self, value: i64) -> Result<T, E> {
        T::scalar(Token::Number(Number::from(value)))
    }

    #[inline]
    fn visit_u64<E: de::Error>(self, value: u64) -> Result<T, E> {
        T::scalar(Token::Number(Number::from(value)))
    }

    #[inline]
    fn visit_f64<E: de::Error>(self, value: f64) -> Result<T, E> {
        T::scalar(Token::Number(Number::from(value)))
    }

    #[inline]
    fn visit_str<E: de::Error>(self, value: &str) -> Result<T, E> {
        T::scalar(Token::Text(Cow::Borrowed(value)))
    }

    #[inline]
    fn visit_string<E: de::Error>(self, value: String) -> Result<T, E> {
        T::scalar(Token::Text(Cow::Owned(value)))
    }

    #[inline]
    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<T, A::Error> {
        T::items(Stream::new(items))
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<T, A::Error> {
        T::entries(Stream::new(entries))
    }
}

/// Reads a key, borrowing it from the input where it can.
pub(super) struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = Cow<'de, str>;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for Key {
    type Value = Cow<'de, str>;

    #[inline]
    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    #[inline]
    fn visit_borrowed_str<E>(self, key: &'de str) -> Result<Self::Value, E> {
        Ok(Cow::Borrowed(key))
    }

    #[inline]
    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(Cow::Owned(key.to_owned()))
    }

    #[inline]
    fn visit_string<E>(self, key: String) -> Result<Self::Value, E> {
        Ok(Cow::Owned(key))
    }
}
