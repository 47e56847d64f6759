//! Wire shapes: what lowering makes of schemas. Nothing here has a Rust name.

use std::collections::HashMap;
use std::ops::{BitAnd, BitOr, Sub};
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::Value;

use crate::json;

/// Every shape of one spec.
#[derive(Debug, Default)]
pub(crate) struct Api<'a> {
    pub(crate) defs: Vec<Def<'a>>,
    /// The schemas that operations hold.
    pub(crate) sites: Vec<Site>,
    /// The shape of each schema that was lowered on its own, by the address of its value.
    pub(crate) lowered: HashMap<usize, Ty>,
    /// The pointer of each schema that says more than its shape, and why.
    pub(crate) fallbacks: IndexSet<(String, &'static str)>,
}

/// An index into [`Api::defs`].
pub(crate) type DefId = usize;

#[derive(Debug)]
pub(crate) struct Site {
    pub(crate) pointer: String,
    pub(crate) name: String,
    pub(crate) ty: Ty,
}

/// A shape that needs a declaration.
#[derive(Debug)]
pub(crate) struct Def<'a> {
    pub(crate) pointer: String,
    pub(crate) origin: Origin,
    pub(crate) notes: Notes<'a>,
    pub(crate) body: Body<'a>,
    /// For a wrapper of an integer, the values that the schema names.
    pub(crate) constants: Vec<Constant<'a>>,
}

/// Whether the spec names a shape.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Origin {
    /// The spec lists it under this name.
    Listed(String),
    /// A reference leads to it, and this is its key or its file.
    Referenced(String),
    Inline,
}

/// What a schema says that does not affect the wire.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Notes<'a> {
    pub(crate) title: Option<&'a str>,
    pub(crate) description: Option<&'a str>,
    pub(crate) default: Option<&'a Value>,
    pub(crate) is_deprecated: bool,
}

#[derive(Debug)]
pub(crate) enum Body<'a> {
    Object(Object<'a>),
    Tuple(Tuple),
    /// Any string, of which these are familiar.
    Enum(Vec<Choice<'a>>),
    Union(Union<'a>),
    /// A shape that needs no declaration, but has a name.
    Wrapper(Ty),
    /// A second name.
    Alias(Ty),
}

#[derive(Debug)]
pub(crate) struct Object<'a> {
    pub(crate) fields: Vec<Field<'a>>,
    /// The values of undeclared keys.
    pub(crate) rest: Ty,
    /// Whether the schema allows undeclared keys.
    pub(crate) is_open: bool,
}

#[derive(Debug)]
pub(crate) struct Field<'a> {
    pub(crate) key: &'a str,
    pub(crate) ty: Ty,
    pub(crate) presence: Presence,
    /// Its only valid values, if the schema lists them.
    pub(crate) values: Option<Arc<[Literal]>>,
    /// The one value by which discriminators know its object, if there is one.
    pub(crate) tag: Option<Literal>,
    pub(crate) notes: Notes<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Required,
    Optional,
    /// Read as its default, or as null, when it is missing.
    AlwaysWritten,
}

#[derive(Debug)]
pub(crate) struct Tuple {
    pub(crate) items: Vec<Ty>,
    /// How many of the items must be there.
    pub(crate) required: usize,
    pub(crate) rest: Option<Ty>,
}

/// A familiar value of a string enum.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice<'a> {
    pub(crate) text: &'a str,
    /// What the schema calls it, or else its text.
    pub(crate) name: &'a str,
    pub(crate) description: Option<&'a str>,
}

/// A named value of an integer enum.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Constant<'a> {
    pub(crate) value: i128,
    pub(crate) name: &'a str,
    pub(crate) description: Option<&'a str>,
}

#[derive(Debug, Default)]
pub(crate) struct Union<'a> {
    pub(crate) variants: Vec<Variant<'a>>,
    /// The schema's `discriminator`.
    pub(crate) discriminator: Option<&'a Value>,
    pub(crate) tag: Option<Tag<'a>>,
    /// For the base of an inheritance tree, its own shape, which takes unfamiliar tags.
    pub(crate) base: Option<Ty>,
}

impl Union<'_> {
    /// The shape of an object whose tag is unfamiliar.
    pub(crate) fn fallback(&self) -> Option<Ty> {
        self.base.clone().or_else(|| self.tag.map(|_| Ty::Map(Box::new(Ty::Any))))
    }
}

/// The key that tells a union's objects apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tag<'a> {
    pub(crate) key: &'a str,
    /// Whether every object has it, and no two variants share a value.
    pub(crate) decides: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Variant<'a> {
    pub(crate) ty: Ty,
    pub(crate) kinds: Kinds,
    pub(crate) tags: Vec<Literal>,
    /// The pointer and the name of the schema that the branch refers to.
    pub(crate) target: Option<(String, String)>,
    pub(crate) notes: Notes<'a>,
}

/// A shape where it is used.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    Any,
    /// Any value of these kinds: what a union's other variants leave.
    Other(Kinds),
    Null,
    Bool,
    Signed,
    Unsigned,
    Number,
    Float,
    String,
    /// A type of the user's, by its path.
    Foreign(String, Kinds),
    /// A scalar of which these values are familiar.
    Listed(Box<Ty>, Vec<Literal>),
    Nullable(Box<Ty>),
    List(Box<Ty>),
    Map(Box<Ty>),
    Def(DefId),
    /// A declared shape that is held behind a pointer. Only planning makes it.
    Boxed(DefId),
}

impl Ty {
    /// This shape without its null.
    pub(crate) fn bare(&self) -> &Self {
        if let Self::Nullable(inner) = self { inner } else { self }
    }

    /// This shape without its familiar values.
    pub(crate) fn unlisted(&self) -> &Self {
        if let Self::Listed(inner, _) = self { inner } else { self }
    }

    /// The declaration that a value of this shape is, null aside.
    pub(crate) fn def(&self) -> Option<DefId> {
        if let Self::Def(id) | Self::Boxed(id) = self.bare() { Some(*id) } else { None }
    }

    /// The shape inside any nulls, lists and maps.
    pub(crate) fn leaf(&self) -> &Self {
        if let Self::Nullable(inner) | Self::List(inner) | Self::Map(inner) = self {
            inner.leaf()
        } else {
            self
        }
    }
}

impl Body<'_> {
    /// The shapes that this one is made of.
    pub(crate) fn parts(&self) -> Vec<&Ty> {
        match self {
            Self::Object(object) => {
                object.fields.iter().map(|field| &field.ty).chain([&object.rest]).collect()
            }
            Self::Tuple(tuple) => tuple.items.iter().chain(&tuple.rest).collect(),
            Self::Enum(_) => Vec::new(),
            Self::Union(union) => {
                union.variants.iter().map(|variant| &variant.ty).chain(&union.base).collect()
            }
            Self::Wrapper(ty) | Self::Alias(ty) => vec![ty],
        }
    }
}

/// A scalar that a schema lists and that can serve as a tag.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Literal {
    Text(String),
    Integer(i64),
    Bool(bool),
}

impl Literal {
    pub(crate) fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Some(Self::Text(text.clone())),
            Value::Bool(flag) => Some(Self::Bool(*flag)),
            _ => json::whole(value)?.try_into().ok().map(Self::Integer),
        }
    }

    pub(crate) fn to_value(&self) -> Value {
        match self {
            Self::Text(text) => text.as_str().into(),
            Self::Integer(number) => (*number).into(),
            Self::Bool(flag) => (*flag).into(),
        }
    }
}

/// A set of JSON types, with whole numbers apart from the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const NULL: Self = Self(1);
    pub(crate) const BOOL: Self = Self(2);
    pub(crate) const INTEGER: Self = Self(4);
    pub(crate) const NUMBER: Self = Self(4 | 8);
    pub(crate) const STRING: Self = Self(16);
    pub(crate) const ARRAY: Self = Self(32);
    pub(crate) const OBJECT: Self = Self(64);
    pub(crate) const ALL: Self = Self(127);
    /// JSON's own types.
    pub(crate) const TYPES: [Self; 6] =
        [Self::BOOL, Self::NUMBER, Self::STRING, Self::ARRAY, Self::OBJECT, Self::NULL];

    pub(crate) fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOL,
            Value::Number(_) if json::whole(value).is_some() => Self::INTEGER,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub(crate) fn meets(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    /// Whether nothing but null is ruled out.
    pub(crate) fn is_open(self) -> bool {
        self | Self::NULL == Self::ALL
    }

    /// The one JSON type that these are of.
    pub(crate) fn only(self) -> Option<Self> {
        Self::TYPES.into_iter().find(|&kind| self.meets(kind) && self - kind == Self::NONE)
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Kinds {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
