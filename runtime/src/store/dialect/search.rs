//! Full-text matching and lists of values, in queries whose shape depends on the request.
//!
//! The databases only find rows by their terms. Splitting text into terms and ranking are done by
//! the caller, so both give the same results.

use std::fmt::Write as _;

use super::Dialect;
use crate::store::{Statement, ToSql, Value, sql};

/// A condition on the terms of a row. No list in it may be empty.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Match {
    /// The row has this term, whose only ASCII characters are small letters and digits.
    Term(String),
    All(Vec<Match>),
    Any(Vec<Match>),
}

impl Match {
    fn spell(&self, dialect: Dialect) -> String {
        let (quote, and, or) = match dialect {
            Dialect::Sqlite => ('"', " AND ", " OR "),
            Dialect::Postgres => ('\'', " & ", " | "),
        };
        let (parts, joint) = match self {
            Self::Term(term) => return format!("{quote}{term}{quote}"),
            Self::All(parts) => (parts, and),
            Self::Any(parts) => (parts, or),
        };
        let parts: Vec<_> = parts.iter().map(|part| part.spell(dialect)).collect();
        format!("({})", parts.join(joint))
    }
}

impl Dialect {
    /// Whether the index of terms collects all of a term's rows before a limit applies, as GIN does.
    pub(crate) fn collects_every_match(self) -> bool {
        self == Self::Postgres
    }
}

/// A statement in the making. Its text can only come from literals.
#[must_use]
pub(crate) struct Query {
    dialect: Dialect,
    text: String,
    values: Vec<Value>,
}

impl Query {
    pub(crate) fn new(dialect: Dialect, text: &'static str) -> Self {
        Self { dialect, text: text.into(), values: Vec::new() }
    }

    pub(crate) fn sql(mut self, text: &'static str) -> Self {
        self.text.push(' ');
        self.text.push_str(text);
        self
    }

    pub(crate) fn value(self, value: impl ToSql) -> Self {
        self.place(value.to_sql())
    }

    /// Says that the column just named is one of `values`, which are texts or integers.
    ///
    /// They travel as one value, so that lists of all lengths share a prepared statement.
    pub(crate) fn among<T: ToSql>(self, values: impl IntoIterator<Item = T>) -> Self {
        let mut values: Vec<_> = values.into_iter().map(T::to_sql).collect();
        if values.len() == 1 {
            return self.sql("=").place(values.remove(0));
        }
        let list = values.into_iter().map(|value| match value {
            Value::Int(number) => number.into(),
            Value::Text(text) => text.into(),
            Value::Real(_) | Value::Bytes(_) => serde_json::Value::Null,
        });
        let (before, after) = match (self.dialect, T::NULL) {
            (Dialect::Sqlite, _) => ("IN (SELECT value FROM json_each(", "))"),
            (Dialect::Postgres, Value::Int(_)) => {
                ("= ANY (ARRAY(SELECT json_array_elements_text(", "::json)::bigint))")
            }
            (Dialect::Postgres, _) => {
                ("= ANY (ARRAY(SELECT json_array_elements_text(", "::json)))")
            }
        };
        self.sql(before).value(list.collect::<serde_json::Value>().to_string()).sql(after)
    }

    /// After `FROM`: the rows of `memory_versions` that match, with the stamp also as `found`.
    ///
    /// Both spellings make the database start from the index of terms, whatever its statistics.
    pub(crate) fn versions_matching(self, terms: &Match) -> Self {
        let (before, after) = match self.dialect {
            Dialect::Sqlite => (
                "(SELECT rowid AS found FROM memory_versions_search WHERE memory_versions_search MATCH",
                ") AS hits CROSS JOIN memory_versions ON stamp = found",
            ),
            Dialect::Postgres => (
                "(SELECT stamp AS found, * FROM memory_versions \
                 WHERE array_to_tsvector(string_to_array(terms, ' ')) @@",
                "::tsquery OFFSET 0) AS hits",
            ),
        };
        let terms = terms.spell(self.dialect);
        self.sql(before).value(terms).sql(after)
    }

    /// As [`Self::versions_matching`], but reads the newest `rows` of `memories` and not the index.
    ///
    /// Only for PostgreSQL; see [`Dialect::collects_every_match`].
    pub(crate) fn recent_versions_matching(
        self,
        memories: &[String],
        rows: usize,
        terms: &Match,
    ) -> Self {
        // A range in place of `=`, and a limit that the planner cannot see, leave it no better
        // plan than to walk `memory_versions_by_age` backwards, whatever its statistics.
        self.sql(
            "(SELECT * FROM (SELECT stamp AS found, *, ' ' || terms || ' ' AS spaced FROM \
             (SELECT v.* FROM memories m, LATERAL (SELECT * FROM memory_versions \
             WHERE memory_id BETWEEN m.id AND m.id ORDER BY memory_id DESC, stamp DESC \
             LIMIT (SELECT",
        )
        .value(rows)
        .sql(")) AS v WHERE m.id")
        .among(memories)
        .sql("ORDER BY stamp DESC LIMIT")
        .value(rows)
        .sql(") AS recent OFFSET 0) AS padded WHERE")
        .spaced_has(terms)
        .sql(") AS hits")
    }

    /// Searches the text itself, which is several times faster than making a `tsvector` of it.
    fn spaced_has(self, terms: &Match) -> Self {
        let (parts, start, joint) = match terms {
            Match::Term(term) => {
                return self.sql("strpos(spaced,").value(format!(" {term} ")).sql(") > 0");
            }
            Match::All(parts) => (parts, "(true", "AND"),
            Match::Any(parts) => (parts, "(false", "OR"),
        };
        parts.iter().fold(self.sql(start), |query, part| query.sql(joint).spaced_has(part)).sql(")")
    }

    pub(crate) fn finish(self) -> Statement {
        Statement { values: self.values, ..sql(self.text) }
    }

    fn place(mut self, value: Value) -> Self {
        self.values.push(value);
        write!(self.text, " ${}", self.values.len()).expect("a string takes any text");
        self
    }
}
