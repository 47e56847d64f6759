//! Reads a union, recording no more input than it takes to know the variant.

use std::borrow::Cow;

use serde::de::{self, MapAccess, SeqAccess, Visitor};

use super::decode::{Decode, Entries, Items, Key, Stream, Token, visit};
use super::shape::{Choice, Tag};
use super::tape::{Children, Error, Node, Record, TagValue, Tape};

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
const RESERVED_TOKENS: usize = 32;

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
    let Tag::Decides(tag, _) = choice.tag else {
        let head = [Token::Object(0)];
        let only = choice.only(&head[0]).filter(|_| matches!(choice.tag, Tag::Untagged));
        return resume(only, &head, map);
    };
    let mut tokens = Vec::new();
    while let Some(key) = map.next_key_seed(Key)? {
        let is_tag = key == tag;
        // A tag that comes first needs no recording on the heap.
        if is_tag && tokens.is_empty() {
            let value = map.next_value_seed(TagValue)?;
            return resume(
                choice.tagged(&value),
                &[Token::Object(2), Token::Text(key), value],
                map,
            );
        }
        if tokens.is_empty() {
            tokens.reserve_exact(RESERVED_TOKENS);
            tokens.push(Token::Object(0));
        }
        tokens.push(Token::Text(key));
        let value = tokens.len();
        map.next_value_seed(Record(&mut tokens))?;
        if is_tag {
            tokens[0] = Token::Object(tokens.len() - 1);
            return resume(choice.tagged(&tokens[value]), &tokens, map);
        }
    }
    Err(de::Error::missing_field(tag))
}

/// Reads on from an object's first entries: as the variant at `index`, if that is known by now.
fn resume<'de, U: Union, A: MapAccess<'de>>(
    index: Option<usize>,
    tokens: &[Token<'de>],
    map: A,
) -> Result<U, A::Error> {
    let tape = Tape::new(tokens);
    let head = Node { tape: &tape, at: 0 }.children();
    let rest = Resumed { tokens, head, streaming: false, map };
    match index {
        Some(index) => U::variant(index, rest),
        None => rest.union(),
    }
}

fn from_tokens<U: Union, E: de::Error>(tokens: &[Token<'_>]) -> Result<U, E> {
    from_node(Node { tape: &Tape::new(tokens), at: 0 }).map_err(E::custom)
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
        let mut tokens = Vec::with_capacity(RESERVED_TOKENS);
        tokens.extend_from_slice(self.tokens);
        Record(&mut tokens).rest(0, self.map)?;
        from_tokens(&tokens)
    }
}
