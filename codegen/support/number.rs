//! JSON numbers that stay exact.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Serialize, Serializer, ser};

/// A JSON number. Whole numbers within 64 bits stay exact; the rest are `f64`.
///
/// Numbers compare by value, so `7` equals `7.0`. Each is written back in the form it was read.
#[derive(Clone, Copy)]
pub struct Number(Repr);

#[derive(Clone, Copy)]
enum Repr {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

impl Number {
    /// The nearest `f64`.
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self.0 {
            Repr::Signed(n) => n as f64,
            Repr::Unsigned(n) => n as f64,
            Repr::Float(n) => n,
        }
    }

    /// The number, if it is whole and an `i64` holds it.
    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        self.whole()?.try_into().ok()
    }

    /// The number, if it is whole and a `u64` holds it.
    #[inline]
    pub fn as_u64(self) -> Option<u64> {
        self.whole()?.try_into().ok()
    }

    /// The whole number that was written, if that is certain.
    #[inline]
    fn whole(self) -> Option<i128> {
        match self.0 {
            Repr::Signed(n) => Some(n.into()),
            Repr::Unsigned(n) => Some(n.into()),
            Repr::Float(n) => whole(n),
        }
    }

    #[inline]
    fn identity(self) -> Result<i128, u64> {
        self.whole().ok_or(self.as_f64().to_bits())
    }
}

/// Past 2^53 a float may be a rounded neighbour of what was written, unless it has at most 15
/// significant digits, as in `1e18`.
#[cold]
fn whole(n: f64) -> Option<i128> {
    if n.fract() != 0.0 {
        return None;
    }
    if n.abs() <= (1u64 << 53) as f64 {
        return Some(n as i128);
    }
    let short: i128 = format!("{n}").parse().ok()?;
    let digits = short.unsigned_abs().ilog10() + 1;
    (short % 10i128.pow(digits - 15) == 0).then_some(short)
}

macro_rules! from {
    ($($ty:ty => $repr:ident),*) => {$(
        impl From<$ty> for Number {
            #[inline]
            fn from(n: $ty) -> Self {
                Self(Repr::$repr(n.into()))
            }
        }
    )*};
}
from!(i32 => Signed, i64 => Signed, u32 => Unsigned, u64 => Unsigned, f64 => Float);

impl From<Number> for f64 {
    #[inline]
    fn from(n: Number) -> Self {
        n.as_f64()
    }
}

impl From<Number> for serde_json::Value {
    #[inline]
    fn from(n: Number) -> Self {
        match n.0 {
            Repr::Signed(n) => n.into(),
            Repr::Unsigned(n) => n.into(),
            Repr::Float(n) => n.into(),
        }
    }
}

impl Default for Number {
    #[inline]
    fn default() -> Self {
        Self(Repr::Signed(0))
    }
}

impl PartialEq for Number {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for Number {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Signed(n) => n.fmt(f),
            Repr::Unsigned(n) => n.fmt(f),
            Repr::Float(n) => n.fmt(f),
        }
    }
}

impl fmt::Debug for Number {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::str::FromStr for Number {
    type Err = serde_json::Error;

    #[inline]
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(text)
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Repr::Signed(n) => serializer.serialize_i64(n),
            Repr::Unsigned(n) => serializer.serialize_u64(n),
            Repr::Float(n) if n.is_finite() => serializer.serialize_f64(n),
            Repr::Float(_) => Err(ser::Error::custom("JSON has no infinity or NaN")),
        }
    }
}
