//! Chooses a union's variant: by JSON type and tag, then required keys, then contents.
//!
//! The choice is made on descriptions, not by trial decoding, and each comparison of a value with
//! a description is remembered. Nested unions therefore take time linear in their depth.

use serde::de::Error as _;

use super::decode::{Token, mismatch};
use super::tape::{Error, Node};

pub use Shape::{Bool, Except, Listed, Null, Same};
pub use Shape::{Float, List, Number, Object, OneOf, OrNull, Signed, Text, Tuple, Unsigned};
pub use Tag::{Decides, Narrows, Untagged};

/// What a type accepts. A value that fits a shape decodes as that type.
pub enum Shape {
    /// Any value whose JSON type is not that of one of these.
    Except(&'static [Shape]),
    /// Only `null`.
    Null,
    /// A boolean.
    Bool,
    /// An `i64`.
    Signed,
    /// A `u64`.
    Unsigned,
    /// Any number, exactly.
    Number,
    /// Any number, as an `f64`.
    Float,
    /// A string.
    Text,
    /// The inner shape, of which these values are familiar.
    Listed(&'static Shape, &'static [Literal]),
    /// The inner shape, under a name.
    Same(&'static Shape),
    /// The inner shape or `null`.
    OrNull(&'static Shape),
    /// A list of these.
    List(&'static Shape),
    /// Leading items, how many of them are required, and the other items if any are allowed.
    Tuple(&'static [&'static Shape], usize, &'static [&'static Shape]),
    /// Keys with whether each is required; other keys' values; and whether those are expected.
    Object(&'static [(&'static str, bool, &'static Shape)], &'static Shape, bool),
    /// A union.
    OneOf(&'static Choice),
}

/// Any value.
pub static ANY: Shape = Except(&[]);
/// Any list.
pub static ANY_LIST: Shape = List(&ANY);
/// Any object.
pub static ANY_OBJECT: Shape = Object(&[], &ANY, true);

/// A value that a schema lists.
pub enum Literal {
    /// A string.
    Text(&'static str),
    /// An integer.
    Integer(i64),
    /// A boolean.
    Bool(bool),
}

/// The key that tells a union's objects apart, and the shape of one whose tag is unfamiliar.
pub enum Tag {
    /// There is none.
    Untagged,
    /// Every object has it, and its value names one variant.
    Decides(&'static str, &'static Shape),
    /// It may be missing, or leave several variants.
    Narrows(&'static str, &'static Shape),
}

/// A union's variants. The one for unfamiliar tags has the index after the last.
pub struct Choice {
    /// The union's name, for errors.
    pub name: &'static str,
    /// The key that tells objects apart.
    pub tag: Tag,
    /// Each variant's tags, if it has any, and its shape.
    pub variants: &'static [(&'static [Literal], &'static Shape)],
}

/// How well a value fits; `None` if it would not decode.
pub(super) type Verdict = Option<Fit>;

#[derive(Clone, Copy)]
pub(super) struct Fit {
    /// Parts that decode although the schema does not allow them.
    misses: usize,
    /// Parts that the shape describes.
    hits: usize,
    /// For a union, the variant that fits best.
    variant: usize,
}

#[inline]
fn fit(misses: usize, hits: usize) -> Verdict {
    Some(Fit { misses, hits, variant: 0 })
}

#[inline]
fn lists(literals: &[Literal], token: &Token<'_>) -> bool {
    literals.iter().any(|literal| match (literal, token) {
        (Literal::Text(a), Token::Text(b)) => a == b,
        (Literal::Integer(a), Token::Number(b)) => b.as_i64() == Some(*a),
        (Literal::Bool(a), Token::Bool(b)) => a == b,
        _ => false,
    })
}

/// The one index below `count` that passes, if there is just one.
#[inline]
fn single(count: usize, passes: impl Fn(usize) -> bool) -> Option<usize> {
    let mut passing = (0..count).filter(|&index| passes(index));
    passing.next().filter(|_| passing.next().is_none())
}

impl Choice {
    /// The variant, if the token's JSON type leaves only one.
    #[inline]
    pub(super) fn only(&self, token: &Token<'_>) -> Option<usize> {
        single(self.variants.len(), |index| self.variants[index].1.takes(token))
    }

    /// The variant that a deciding tag names.
    #[inline]
    pub(super) fn tagged(&self, tag: &Token<'_>) -> Option<usize> {
        let familiar = self.variants.iter().position(|variant| lists(variant.0, tag));
        familiar.or(self.could_be_tag(tag).then_some(self.variants.len()))
    }

    #[inline]
    fn could_be_tag(&self, token: &Token<'_>) -> bool {
        self.variants.iter().flat_map(|variant| variant.0).any(|literal| {
            matches!(
                (literal, token),
                (Literal::Text(_), Token::Text(_))
                    | (Literal::Integer(_), Token::Number(_))
                    | (Literal::Bool(_), Token::Bool(_))
            )
        })
    }

    /// The value's tag, if it has one of the right JSON type.
    #[inline]
    fn tag_of<'t>(&self, node: Node<'_, 't>) -> Option<&'t Token<'t>> {
        match (&self.tag, node.token()) {
            (Decides(key, _) | Narrows(key, _), Token::Object(_)) => {
                node.get(key).map(Node::token).filter(|tag| self.could_be_tag(tag))
            }
            _ => None,
        }
    }

    /// Whether JSON type and tag allow the variant.
    #[inline]
    fn allows(&self, index: usize, node: Node<'_, '_>, tag: Option<&Token<'_>>) -> bool {
        let (tags, shape) = self.variants[index];
        match (node.token(), tag) {
            (_, Some(tag)) if !tags.is_empty() => lists(tags, tag),
            (Token::Object(_), None) if matches!(self.tag, Decides(..)) => false,
            (token, _) => shape.takes(token),
        }
    }

    /// The shape of the last variant, if the value may fall to it.
    #[inline]
    fn fallback(&self, node: Node<'_, '_>, tag: Option<&Token<'_>>) -> Option<&'static Shape> {
        let (Decides(_, shape) | Narrows(_, shape)) = self.tag else {
            return None;
        };
        let falls = match tag {
            Some(tag) => self.tagged(tag) == Some(self.variants.len()),
            // The base of an inheritance tree, unlike `Unknown`, is valid without a tag.
            None => matches!(shape, Object([_, ..], ..)) && shape.takes(node.token()),
        };
        falls.then_some(shape)
    }

    #[inline]
    pub(super) fn choose(&self, node: Node<'_, '_>) -> Result<usize, Error> {
        let count = self.variants.len();
        let tag = self.tag_of(node);
        let allowed = |index| self.allows(index, node, tag);
        let complete = |index| allowed(index) && self.variants[index].1.has_keys(node);
        let falls = self.fallback(node, tag).is_some();
        if let Some(index) =
            single(count, allowed).or_else(|| single(count, complete)).filter(|_| !falls)
        {
            return Ok(index);
        }
        if let Some(best) = remembered(node, self, || self.best(node)) {
            return Ok(best.variant);
        }
        // Nothing fits. Decoding the nearest variant gives the most useful error.
        match (falls.then_some(count).or((0..count).find(|&index| complete(index))), &self.tag) {
            (Some(index), _) => Ok(index),
            (None, Decides(key, _) | Narrows(key, _))
                if ANY_OBJECT.takes(node.token()) && tag.is_none() =>
            {
                Err(Error::custom(format_args!(
                    "`{key}` is missing or is not a tag of {}",
                    self.name
                )))
            }
            (None, _) if (0..count).any(allowed) => Err(Error::custom(format_args!(
                "no variant of {} has all its required keys",
                self.name
            ))),
            (None, _) => Err(mismatch(node.token().clone(), self.name)),
        }
    }

    /// Fewest misses, then a matching tag, then most hits, then the schema's order.
    #[inline]
    fn best(&self, node: Node<'_, '_>) -> Verdict {
        let tag = self.tag_of(node);
        let mut best: Option<((usize, bool, usize), Fit)> = None;
        let mut offer = |variant, shape: &Shape, untagged| {
            if let Some(fit) = shape.fit(node) {
                let rank = (fit.misses, untagged, usize::MAX - fit.hits);
                if best.is_none_or(|best| rank < best.0) {
                    best = Some((rank, Fit { variant, ..fit }));
                }
            }
        };
        let fallback = self.fallback(node, tag);
        if let (Some(base), None) = (fallback, tag) {
            offer(self.variants.len(), base, false);
        }
        for (index, (tags, shape)) in self.variants.iter().enumerate() {
            if self.allows(index, node, tag) {
                offer(index, shape, tags.is_empty());
            }
        }
        best.map(|best| best.1).or_else(|| {
            let fit = fallback?.fit(node)?;
            Some(Fit { misses: fit.misses + 1, variant: self.variants.len(), ..fit })
        })
    }
}

impl Shape {
    /// Whether the token has this shape's JSON type.
    #[inline]
    fn takes(&self, token: &Token<'_>) -> bool {
        match (self, token) {
            (Null | OrNull(_), Token::Null)
            | (Bool, Token::Bool(_))
            | (Signed | Unsigned | Number | Float, Token::Number(_))
            | (Text, Token::Text(_))
            | (List(_) | Tuple(..), Token::List(_))
            | (Object(..), Token::Object(_)) => true,
            (Except(others), _) => !others.iter().any(|other| other.takes(token)),
            (Listed(inner, _) | OrNull(inner) | Same(inner), _) => inner.takes(token),
            (OneOf(choice), _) => choice.variants.iter().any(|variant| variant.1.takes(token)),
            _ => false,
        }
    }

    #[inline]
    fn has_keys(&self, node: Node<'_, '_>) -> bool {
        let Object(fields, ..) = self else {
            return true;
        };
        fields.iter().all(|&(key, required, _)| !required || node.get(key).is_some())
    }

    #[inline]
    fn fit(&self, node: Node<'_, '_>) -> Verdict {
        match (self, node.token()) {
            (OneOf(choice), _) => remembered(node, *choice, || choice.best(node)),
            (_, token) if !self.takes(token) => None,
            (Except(_), _) => fit(0, 0),
            (Signed, Token::Number(n)) => n.as_i64().and(fit(0, 2)),
            (Unsigned, Token::Number(n)) => n.as_u64().and(fit(0, 2)),
            (Float, Token::Number(n)) => fit(usize::from(*n != n.as_f64().into()), 1),
            (Listed(inner, values), token) => {
                let familiar = lists(values, token);
                inner.fit(node).and(fit(usize::from(!familiar), 3 * usize::from(familiar)))
            }
            (OrNull(_), Token::Null) => fit(0, 1),
            (OrNull(inner) | Same(inner), _) => inner.fit(node),
            (List(_) | Tuple(..) | Object(..), _) => remembered(node, self, || self.contents(node)),
            _ => fit(0, 1),
        }
    }

    #[inline]
    fn contents(&self, node: Node<'_, '_>) -> Verdict {
        if !self.has_keys(node) {
            return None;
        }
        let (mut misses, mut hits, mut count) = (0, 1, 0);
        let mut children = node.children();
        while let Some(mut child) = children.child() {
            let shape = match (self, child.token()) {
                (Object(fields, rest, open), Token::Text(key)) => {
                    child = children.child()?;
                    let field = fields.iter().find(|field| field.0 == key);
                    hits += usize::from(field.is_some());
                    misses += usize::from(field.is_none() && !open);
                    field.map_or(rest, |field| &field.2)
                }
                (Tuple(leading, _, rest), _) => leading.get(count).or(rest.first())?,
                (List(item), _) => item,
                _ => return None,
            };
            let fit = shape.fit(child)?;
            (misses, hits, count) = (misses + fit.misses, hits + fit.hits, count + 1);
        }
        match self {
            Tuple(_, required, _) if count < *required => None,
            _ => fit(misses, hits),
        }
    }
}

#[inline]
fn remembered<T>(node: Node<'_, '_>, shape: &T, compare: impl FnOnce() -> Verdict) -> Verdict {
    if !matches!(node.token(), Token::List(1..) | Token::Object(1..)) {
        return compare();
    }
    let address = std::ptr::from_ref(shape).addr();
    let verdicts = &node.tape.verdicts;
    verdicts.borrow_mut().resize_with(node.tape.tokens.len(), Vec::new);
    if let Some(known) = verdicts.borrow()[node.at].iter().find(|known| known.0 == address) {
        return known.1;
    }
    let verdict = compare();
    verdicts.borrow_mut()[node.at].push((address, verdict));
    verdict
}
