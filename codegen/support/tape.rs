//! A flat recording of JSON, for unions that must look ahead.
//!
//! A value is recorded at most once: unions nested in a recorded value read the same tape.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::decode::{Decode, Entries, Items, Key, Token};
use super::shape::Verdict;
use super::union::{self, Union};

pub(super) struct Tape<'t> {
    pub(super) tokens: &'t [Token<'t>],
    /// For each token, the shapes that it has been compared with, by address.
    pub(super) verdicts: RefCell<Vec<Vec<(usize, Verdict)>>>,
}

impl<'t> Tape<'t> {
    #[inline]
    pub(super) fn new(tokens: &'t [Token<'t>]) -> Self {
        Self { tokens, verdicts: RefCell::default() }
    }
}

/// One value on a tape.
#[derive(Clone, Copy)]
pub(super) struct Node<'a, 't> {
    pub(super) tape: &'a Tape<'t>,
    pub(super) at: usize,
}

impl<'a, 't> Node<'a, 't> {
    #[inline]
    pub(super) fn token(self) -> &'t Token<'t> {
        &self.tape.tokens[self.at]
    }

    #[inline]
    fn end(self) -> usize {
        match self.token() {
            Token::List(inner) | Token::Object(inner) => self.at + 1 + inner,
            _ => self.at + 1,
        }
    }

    #[inline]
    pub(super) fn children(self) -> Children<'a, 't> {
        Children { parent: self, next: self.at + 1, end: self.end() }
    }

    /// The value of `key`, if this is an object that has it.
    #[inline]
    pub(super) fn get(self, key: &str) -> Option<Self> {
        let mut children = self.children();
        loop {
            let (name, value) = children.entry()?;
            if name == key {
                return Some(value);
            }
        }
    }

    #[inline]
    pub(super) fn decode<T: Decode>(self) -> Result<T, Error> {
        match self.token() {
            Token::List(_) => T::items(self.children()),
            Token::Object(_) => T::entries(self.children()),
            Token::Text(text) => T::scalar(Token::Text(Cow::Borrowed(text))),
            scalar => T::scalar(scalar.clone()),
        }
    }
}

/// The items of a recorded list, or the keys and values of a recorded object.
pub(super) struct Children<'a, 't> {
    parent: Node<'a, 't>,
    next: usize,
    end: usize,
}

impl<'a, 't> Children<'a, 't> {
    #[inline]
    pub(super) fn child(&mut self) -> Option<Node<'a, 't>> {
        if self.next == self.end {
            return None;
        }
        let child = Node { tape: self.parent.tape, at: self.next };
        self.next = child.end();
        Some(child)
    }

    #[inline]
    pub(super) fn name(&mut self) -> Option<&'t str> {
        match self.child()?.token() {
            Token::Text(name) => Some(name),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn entry(&mut self) -> Option<(&'t str, Node<'a, 't>)> {
        Some((self.name()?, self.child()?))
    }
}

impl Items for Children<'_, '_> {
    type Error = Error;

    fn item<T: Decode>(&mut self) -> Result<Option<T>, Error> {
        self.child().map(Node::decode).transpose()
    }

    fn union<U: Union>(self) -> Result<U, Error> {
        union::from_node(self.parent)
    }
}

impl<'t> Entries<'t> for Children<'_, 't> {
    type Error = Error;

    #[inline]
    fn key(&mut self) -> Result<Option<Cow<'t, str>>, Error> {
        Ok(self.name().map(Cow::Borrowed))
    }

    #[inline]
    fn value<T: Decode>(&mut self) -> Result<T, Error> {
        let value = self.child().expect("every recorded key has a value");
        value.decode().map_err(|error| error.under(&value.tape.tokens[value.at - 1]))
    }

    fn union<U: Union>(self) -> Result<U, Error> {
        union::from_node(self.parent)
    }
}

/// A fault in recorded input. The parser has moved on, so the keys say where it is.
#[derive(Debug)]
pub(super) struct Error(Box<(String, String)>);

impl Error {
    #[cold]
    #[inline]
    fn under(mut self, key: &Token<'_>) -> Self {
        if let Token::Text(key) = key {
            let (_, keys) = &mut *self.0;
            *keys = format!("{key}{}{keys}", if keys.is_empty() { "" } else { "." });
        }
        self
    }
}

impl fmt::Display for Error {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            (message, keys) if keys.is_empty() => f.write_str(message),
            (message, keys) => write!(f, "{message} in `{keys}`"),
        }
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    #[cold]
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Box::new((message.to_string(), String::new())))
    }
}

/// The methods of a visitor that hands each scalar to its own `push`.
macro_rules! scalars {
    () => {
        scalars! {
            visit_unit() Token::Null;
            visit_none() Token::Null;
            visit_bool(value: bool) Token::Bool(value);
            visit_i64(value: i64) Token::Number(value.into());
            visit_u64(value: u64) Token::Number(value.into());
            visit_f64(value: f64) Token::Number(value.into());
            visit_borrowed_str(value: &'de str) Token::Text(Cow::Borrowed(value));
            visit_str(value: &str) Token::Text(Cow::Owned(value.to_owned()));
        }
    };
    ($($visit:ident($($value:ident: $ty:ty)?) $token:expr;)+) => {$(
        #[inline]
        fn $visit<E>(self $(, $value: $ty)?) -> Result<Self::Value, E> {
            self.push($token)
        }
    )*};
}

/// Reads a tag, which is a scalar.
pub(super) struct TagValue;

impl TagValue {
    #[inline]
    fn push<E>(self, token: Token<'_>) -> Result<Token<'_>, E> {
        Ok(token)
    }
}

impl<'de> DeserializeSeed<'de> for TagValue {
    type Value = Token<'de>;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Token<'de>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for TagValue {
    type Value = Token<'de>;

    #[inline]
    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a tag")
    }

    scalars!();
}

/// Appends one value to a recording.
pub(super) struct Record<'a, 'de>(pub(super) &'a mut Vec<Token<'de>>);

impl<'de> Record<'_, 'de> {
    /// Records the unread entries of the object whose first token is at `start`.
    pub(super) fn rest<A: MapAccess<'de>>(self, start: usize, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key_seed(Key)? {
            self.0.push(Token::Text(key));
            map.next_value_seed(Record(self.0))?;
        }
        self.0[start] = Token::Object(self.0.len() - start - 1);
        Ok(())
    }

    #[inline]
    fn push<E>(self, token: Token<'de>) -> Result<(), E> {
        self.0.push(token);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Record<'_, 'de> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Record<'_, 'de> {
    type Value = ();

    #[inline]
    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    scalars!();

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let start = self.0.len();
        self.0.push(Token::List(0));
        while items.next_element_seed(Record(self.0))?.is_some() {}
        self.0[start] = Token::List(self.0.len() - start - 1);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        let start = self.0.len();
        self.0.push(Token::Object(0));
        self.rest(start, map)
    }
}
