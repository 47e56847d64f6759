//! Reads a union, recording no more input than it takes to know the variant.

use std::borrow::Cow;

use serde::de::{self, MapAccess, SeqAccess, Visitor};

use super::decode::{Decode, Entries, Items, Key, Stream, visit};
use super::shape::{Choice, Tag};
use super::tape::{Children, Error, Node, Record, Tape, Token};

/// A generated `oneOf` or `anyOf`.
pub trait Union: Sized {
    /// How the variants differ on the wire.
    fn choice() -> &'static Choice;
    /// Reads `source` as the variant at `index`.
    fn variant<S: Source>(index: usize, source: S) -> Result<Self, S::Error>;
}

/// A value that is about to be read.
pub trait Source {
    /// What reading fails with.
    type Error;
    /// Reads it as a `T`.
    fn take<T: Decode>(self) -> Result<T, Self::Error>;
}

/// Enough for a typical message, so that a recording seldom grows.
const RESERVED_TOKENS: usize = 40;

/// Reads a scalar as one of `U`'s variants.
pub fn from_scalar<U: Union, E: de::Error>(token: Token<'_>) -> Result<U, E> {
    from_tokens(&[token])
}

pub(super) fn from_list<'de, U: Union, A: SeqAccess<'de>>(items: A) -> Result<U, A::Error> {
    if let Some(index) = U::choice().only(&Token::List(0)) {
        return U::variant(index, List(Stream::new(items)));
    }
    let mut tokens = Vec::with_capacity(RESERVED_TOKENS);
    Record(&mut tokens).visit_seq(items)?;
    from_tokens(&tokens)
}

pub(super) fn from_object<'de, U: Union, A: MapAccess<'de>>(mut map: A) -> Result<U, A::Error> {
    let choice = U::choice();
    let mut tokens = Vec::with_capacity(RESERVED_TOKENS);
    tokens.push(Token::Object(0));
    let index = match choice.tag {
        Tag::Decides(tag, _) => loop {
            let Some(key) = map.next_key_seed(Key)? else {
                return Err(de::Error::missing_field(tag));
            };
            let is_tag = key == tag;
            tokens.push(Token::Text(key));
            let value = tokens.len();
            map.next_value_seed(Record(&mut tokens))?;
            if is_tag {
                break choice.tagged(&tokens[value]);
            }
        },
        Tag::Narrows(..) => None,
        Tag::Untagged => choice.only(&tokens[0]),
    };
    let Some(index) = index else {
        Record(&mut tokens).rest(0, map)?;
        return from_tokens(&tokens);
    };
    tokens[0] = Token::Object(tokens.len() - 1);
    let tape = Tape::new(&tokens);
    let head = Node { tape: &tape, at: 0 }.children();
    U::variant(
        index,
        Resumed {
            tokens: &tokens,
            head,
            streaming: false,
            map,
        },
    )
}

fn from_tokens<U: Union, E: de::Error>(tokens: &[Token<'_>]) -> Result<U, E> {
    from_node(Node {
        tape: &Tape::new(tokens),
        at: 0,
    })
    .map_err(E::custom)
}

pub(super) fn from_node<U: Union>(node: Node<'_, '_>) -> Result<U, Error> {
    U::variant(U::choice().choose(node)?, node)
}

impl Source for Node<'_, '_> {
    type Error = Error;

    fn take<T: Decode>(self) -> Result<T, Error> {
        self.decode()
    }
}

struct List<I>(I);

impl<I: Items> Source for List<I> {
    type Error = I::Error;

    fn take<T: Decode>(self) -> Result<T, I::Error> {
        T::items(self.0)
    }
}

/// An object whose first entries were recorded, and whose other entries still stream.
struct Resumed<'a, 't, 'de, A> {
    tokens: &'t [Token<'de>],
    head: Children<'a, 't>,
    streaming: bool,
    map: A,
}

impl<'de, A: MapAccess<'de>> Source for Resumed<'_, '_, 'de, A> {
    type Error = A::Error;

    fn take<T: Decode>(self) -> Result<T, A::Error> {
        T::entries(self)
    }
}

impl<'t, 'de, A: MapAccess<'de>> Entries<'t> for Resumed<'_, 't, 'de, A> {
    type Error = A::Error;

    #[inline]
    fn key(&mut self) -> Result<Option<Cow<'t, str>>, A::Error> {
        if let Some(name) = self.head.name() {
            return Ok(Some(Cow::Borrowed(name)));
        }
        self.streaming = true;
        self.map.next_key_seed(Key)
    }

    #[inline]
    fn value<T: Decode>(&mut self) -> Result<T, A::Error> {
        if self.streaming {
            self.map.next_value_seed(visit())
        } else {
            self.head.value().map_err(de::Error::custom)
        }
    }

    fn union<U: Union>(self) -> Result<U, A::Error> {
        let mut tokens = self.tokens.to_vec();
        Record(&mut tokens).rest(0, self.map)?;
        from_tokens(&tokens)
    }
}
