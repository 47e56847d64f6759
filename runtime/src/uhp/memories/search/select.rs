//! The one query that finds versions. It cannot be made without the memories that confine it.

use super::terms;
use crate::store::{Match, Query};
use crate::uhp::memories::access::{Access, Scope};
use crate::uhp::memories::clock::{self, Micros, Stamp};
use crate::uhp::memories::error::{Result, invalid};

/// Up to this many memories also narrow the search of the index. More would slow it down.
const FEW_MEMORIES: usize = 16;
/// How many of the newest versions are read through for a word that may be common.
const RECENT: usize = 1024;

/// Which versions of records a read sees (§5.3).
#[derive(Clone, Copy, Default)]
pub struct View {
    pub as_of: Option<Micros>,
    /// Superseded and forgotten ones too.
    history: bool,
}

impl View {
    pub fn new(as_of: Option<&str>, include: Option<&str>) -> Result<Self> {
        let history = match include {
            None | Some("active") => false,
            Some("all") => true,
            Some(_) => return Err(invalid("include", "`include` is active or all.")),
        };
        Ok(Self { as_of: as_of.map(|text| clock::parse("as_of", text)).transpose()?, history })
    }

    pub fn at(as_of: Option<Micros>) -> Self {
        Self { as_of, history: false }
    }
}

#[derive(Clone)]
pub struct Select<'a> {
    memories: &'a [String],
    terms: Vec<Match>,
    /// Conditions that each end in a comparison, and the numbers to compare with.
    bounds: Vec<(&'static str, i64)>,
    view: View,
    /// Whether enough matches are likely to be among the newest versions.
    recent_first: bool,
}

/// Where matches are looked for.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Index,
    Recent,
}

impl<'a> Select<'a> {
    pub fn new(memories: &'a [String], view: View) -> Self {
        Self { memories, terms: Vec::new(), bounds: Vec::new(), view, recent_first: false }
    }

    pub fn active(memories: &'a [String]) -> Self {
        Self::new(memories, View::default())
    }

    pub fn matching(mut self, terms: Match) -> Self {
        self.terms.push(terms);
        self
    }

    /// Narrows it to these types, if there are any.
    pub fn of_types(self, kinds: &[String]) -> Self {
        if kinds.is_empty() {
            return self;
        }
        self.matching(Match::Any(kinds.iter().map(|kind| terms::kind(kind)).collect()))
    }

    pub fn bounded(mut self, condition: &'static str, number: i64) -> Self {
        self.bounds.push((condition, number));
        self
    }

    /// Says that its terms may be in a large share of `scope`. That changes the cost alone.
    pub fn maybe_common(self, scope: &Scope) -> Self {
        let recent: usize = scope.sizes.iter().map(|size| RECENT.min(*size)).sum();
        Self { recent_first: scope.records() > 4 * recent, ..self }
    }

    /// Adds `SELECT stamp ... WHERE ...` to `query`, and names the column to order by.
    fn spell(&self, query: Query, source: Source) -> (Query, &'static str) {
        let query = query.sql("SELECT stamp FROM");
        let (query, order) = if self.terms.is_empty() {
            (query.sql("memory_versions"), "stamp")
        } else if source == Source::Recent {
            let all = Match::All(self.terms.clone());
            (query.recent_versions_matching(self.memories, RECENT, &all), "found")
        } else {
            let mut all = self.terms.clone();
            if (1..=FEW_MEMORIES).contains(&self.memories.len()) {
                all.push(Match::Any(self.memories.iter().map(|id| terms::memory(id)).collect()));
            }
            (query.versions_matching(&Match::All(all)), "found")
        };
        let mut query = query.sql("WHERE memory_id").among(self.memories);
        for (condition, number) in &self.bounds {
            query = query.sql(condition).value(*number);
        }
        if let Some(instant) = self.view.as_of {
            query = query.sql("AND stamp <").value(clock::first_stamp(instant + 1));
        }
        query = match self.view {
            View { history: true, .. } => query,
            View { as_of: None, .. } => query.sql("AND closed_at IS NULL"),
            View { as_of: Some(instant), .. } => {
                query.sql("AND (closed_at IS NULL OR closed_at >").value(instant).sql(")")
            }
        };
        (query, order)
    }
}

impl Access {
    /// The first `limit` versions that were written after the one stamped `after`.
    pub async fn oldest(
        &self,
        select: &Select<'_>,
        after: Stamp,
        limit: usize,
    ) -> Result<Vec<Stamp>> {
        let (query, order) = select.spell(self.query(""), Source::Index);
        let query = query.sql("AND").sql(order).sql(">").value(after).sql("ORDER BY").sql(order);
        self.numbers(query.sql("LIMIT").value(limit)).await
    }

    /// The last `limit` versions that were written before the one stamped `before`, newest first.
    pub async fn newest(
        &self,
        select: &Select<'_>,
        before: Option<Stamp>,
        limit: usize,
    ) -> Result<Vec<Stamp>> {
        let mut stamps = Vec::new();
        for &source in self.sources(select, limit) {
            let (mut query, order) = select.spell(self.query(""), source);
            if let Some(before) = before {
                query = query.sql("AND").sql(order).sql("<").value(before);
            }
            stamps = self
                .numbers(query.sql("ORDER BY").sql(order).sql("DESC LIMIT").value(limit))
                .await?;
            if stamps.len() == limit {
                break;
            }
        }
        Ok(stamps)
    }

    /// How many versions `select` finds, counting no further than `most`.
    pub async fn tally(&self, select: &Select<'_>, most: usize) -> Result<usize> {
        let mut count = 0;
        for &source in self.sources(select, most) {
            let (query, _) = select.spell(self.query("SELECT count(*) FROM ("), source);
            let query = query.sql("LIMIT").value(most).sql(") AS counted").finish();
            count = self.store.all(query).await?[0].get(0)?;
            if count == most {
                break;
            }
        }
        Ok(count)
    }

    /// Where to look in turn, until one place has `wanted` matches. If the newest versions do,
    /// those are the newest of all; if not, the terms are rare enough for the index.
    fn sources(&self, select: &Select<'_>, wanted: usize) -> &'static [Source] {
        let helps = self.store.dialect().collects_every_match() && wanted <= RECENT / 4;
        if helps && select.recent_first {
            &[Source::Recent, Source::Index]
        } else {
            &[Source::Index]
        }
    }

    async fn numbers(&self, query: Query) -> Result<Vec<i64>> {
        let rows = self.store.all(query.finish()).await?;
        rows.iter().map(|row| Ok(row.get(0)?)).collect()
    }
}
