//! Compares schemas by what goes over the wire.
//!
//! Both sides are read into one [`Graph`] of shapes, in which wording, order, `x-` keys and the
//! layout of `$ref` and `allOf` are gone. Shapes that mean the same fall into one class, whatever
//! cycles they lie on, and a [`Comparison`] then visits only the pairs whose classes differ.

mod classes;
mod facts;
mod flatten;
mod graph;
mod groups;
mod locate;
mod members;
mod pairs;
mod shape;

use std::ops::BitOr;

use serde_json::Value;

pub(crate) use self::facts::transition;
pub(crate) use self::graph::Graph;
pub(crate) use self::locate::Pointers;
pub(crate) use self::members::verb;
pub(crate) use self::pairs::{Comparison, Link};
pub(crate) use self::shape::{Use, canonical};
use crate::report::Report;

/// One way in which the new schema differs from the old.
#[derive(Debug)]
pub(crate) struct Difference<'a> {
    /// A stable name for the kind of difference, such as `property-added`.
    pub(crate) kind: &'static str,
    /// What happened on the way from old to new.
    pub(crate) text: String,
    pub(crate) effect: Effect,
    /// The one direction in which it matters, if `readOnly` or `writeOnly` rules out the other.
    pub(crate) only: Option<Flow>,
    pub(crate) old: Site<'a>,
    pub(crate) new: Site<'a>,
}

/// Where one side of a difference is written, or would be.
#[derive(Clone, Debug)]
pub(crate) struct Site<'a> {
    /// The schema that has the keyword or, if none has, every schema that could have had it.
    pub(crate) holders: Vec<&'a Value>,
    /// A JSON Pointer from a holder to the keyword.
    pub(crate) tail: String,
    pub(crate) present: bool,
}

impl<'a> Site<'a> {
    fn at(holder: &'a Value, tail: &str) -> Self {
        Self { holders: vec![holder], tail: tail.to_owned(), present: true }
    }

    fn of(holder: Option<&'a Value>, candidates: &[&'a Value], tail: &str) -> Self {
        match holder {
            Some(holder) => Self::at(holder, tail),
            None => Self { holders: candidates.to_vec(), tail: tail.to_owned(), present: false },
        }
    }
}

/// What a change does to the set of values that a schema allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Effect {
    /// Some value that was allowed no longer is.
    pub(crate) narrows: bool,
    /// Some value that was refused is now allowed.
    pub(crate) widens: bool,
    /// Something that callers could rely on is no longer described.
    pub(crate) withdraws: bool,
}

impl Effect {
    pub(crate) const NONE: Self = Self::new(false, false);
    pub(crate) const NARROWS: Self = Self::new(true, false);
    pub(crate) const WIDENS: Self = Self::new(false, true);
    pub(crate) const BOTH: Self = Self::new(true, true);
    pub(crate) const WITHDRAWS: Self = Self { withdraws: true, ..Self::NONE };

    pub(crate) const fn new(narrows: bool, widens: bool) -> Self {
        Self { narrows, widens, withdraws: false }
    }

    /// The effect of a constraint that was just imposed, or else just lifted.
    pub(crate) const fn imposed(imposed: bool) -> Self {
        Self::new(imposed, !imposed)
    }
}

impl BitOr for Effect {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            narrows: self.narrows || other.narrows,
            widens: self.widens || other.widens,
            withdraws: self.withdraws || other.withdraws,
        }
    }
}

/// The direction in which a value travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Flow {
    ToServer,
    ToClient,
}

impl Flow {
    pub(crate) fn reversed(self) -> Self {
        match self {
            Self::ToServer => Self::ToClient,
            Self::ToClient => Self::ToServer,
        }
    }
}

/// The most schemas that one comparison visits, each counted once for every schema that merges it.
const MOST_STEPS: usize = 5_000_000;
/// The deepest that `$ref`, `allOf`, `anyOf` and `oneOf` may nest around one value.
const MOST_DEPTH: usize = 200;

/// Reports that a comparison ran into [`MOST_STEPS`] or [`MOST_DEPTH`].
pub(crate) fn refuse(report: &mut Report) {
    let message = format!(
        "the schemas are too involved to compare: they combine in more than {MOST_STEPS} ways, \
         or compose more than {MOST_DEPTH} levels deep"
    );
    report.error("too-complex", message).help("simplify the `allOf`, `anyOf` and `oneOf` lists");
}

/// Spells a list for a message, cut short if it is long.
pub(crate) fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 12;
    let items: Vec<_> = items.into_iter().collect();
    let shown: Vec<&str> = items.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
