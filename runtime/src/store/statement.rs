//! Statements, and the writes that are made of them.

use std::borrow::Cow;

use super::{Fence, ToSql, Value};

/// SQL text with its values.
#[derive(Clone, Debug)]
#[must_use]
pub struct Statement {
    pub(super) text: Cow<'static, str>,
    pub(super) values: Vec<Value>,
    pub(super) stage: Stage,
    pub(super) required: bool,
    pub(super) token: Option<Value>,
}

/// When in a commit a statement runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// Rows that other rows refer to.
    Parents,
    Rows,
    Plain,
}

/// A statement whose values are `$1`, `$2` and so on. Never put a user's text into `text`.
///
/// `{skip_locked}` after a subquery leaves out rows that another node is claiming.
pub fn sql(text: impl Into<Cow<'static, str>>) -> Statement {
    Statement {
        text: text.into(),
        values: Vec::new(),
        stage: Stage::Plain,
        required: false,
        token: None,
    }
}

/// One row of a statement that has `VALUES {rows}` in it, and no other values.
///
/// All rows of one text in a commit become one statement, which runs before the plain ones.
pub fn row(text: &'static str) -> Statement {
    Statement {
        text: text.into(),
        values: Vec::new(),
        stage: Stage::Rows,
        required: false,
        token: None,
    }
}

impl Statement {
    /// Adds the next value.
    pub fn bind(mut self, value: impl ToSql) -> Self {
        self.values.push(value.to_sql());
        self
    }

    /// Makes it a [`Conflict`](super::StoreError::Conflict) if the statement changes no row.
    pub fn required(mut self) -> Self {
        self.required = true;
        self
    }

    /// Makes a row required that other writes often want too. Its statement must return `token`
    /// for it, and depend on no other in the commit; a commit then tells the losers at one try.
    pub(crate) fn contested(mut self, token: impl ToSql) -> Self {
        self.token = Some(token.to_sql());
        self.required()
    }

    /// Runs this row before those that may refer to it.
    pub(crate) fn parent(mut self) -> Self {
        self.stage = Stage::Parents;
        self
    }
}

/// Changes that are committed together or not at all.
#[derive(Clone, Debug, Default)]
pub struct Write {
    pub(super) statements: Vec<Statement>,
    pub(super) counts: Vec<Count>,
    pub(super) hints: Vec<(String, String)>,
    pub(super) fence: Option<Fence>,
}

/// A change to a row of `counters`.
#[derive(Clone, Debug)]
pub(super) struct Count {
    pub(super) name: String,
    pub(super) change: i64,
    pub(super) limit: Option<i64>,
}

impl Write {
    /// A write that changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a statement.
    pub fn push(&mut self, statement: Statement) {
        self.statements.push(statement);
    }

    /// Adds everything in `other`.
    pub fn append(&mut self, other: Self) {
        self.statements.extend(other.statements);
        self.counts.extend(other.counts);
        self.hints.extend(other.hints);
        self.fence = self.fence.or(other.fence);
    }

    /// Whether committing it would do nothing.
    pub fn is_empty(&self) -> bool {
        self.statements.is_empty() && self.counts.is_empty() && self.hints.is_empty()
    }

    /// Tells every node's listeners on `topic`, once the write is committed. Keep both short.
    pub fn hint(&mut self, topic: impl Into<String>, payload: impl Into<String>) {
        self.hints.push((topic.into(), payload.into()));
    }

    /// Lets the write happen only while this node holds the lease `fence`.
    pub fn fenced(&mut self, fence: Fence) {
        self.fence = Some(fence);
    }

    /// Changes a counter, and fails the write if that takes it past `limit`.
    pub(crate) fn count(&mut self, name: String, change: i64, limit: Option<i64>) {
        self.counts.push(Count { name, change, limit });
    }

    pub(super) fn size(&self) -> usize {
        self.statements.iter().flat_map(|statement| &statement.values).map(Value::size).sum()
    }
}
