//! One version of a record, as it is stored (§4, §5.3).

use serde::{Deserialize, Serialize};
use specloom_generated::support::Extra;
use specloom_generated::uhp::{MemoryContentPart, MemoryReference, MemoryWriter};

use crate::store::{Json, Row, Statement, sql};
use crate::uhp::memories::access::Access;
use crate::uhp::memories::clock::{self, Micros, Stamp};
use crate::uhp::memories::error::{Result, no_record};
use crate::uhp::memories::search::terms;

/// The columns that [`Version::read`] takes, which others may follow.
pub const COLUMNS: &str =
    "stamp, memory_id, record_id, version, kind, closed_at, forgotten, valid_from, valid_to, body";

#[derive(Clone)]
pub struct Version {
    pub stamp: Stamp,
    pub memory: String,
    pub id: String,
    pub number: i64,
    pub kind: String,
    /// When it was superseded or forgotten.
    pub closed_at: Option<Micros>,
    pub forgotten: bool,
    pub valid_from: Option<Micros>,
    pub valid_to: Option<Micros>,
    pub body: Body,
}

/// What no query looks into.
#[derive(Clone, Serialize, Deserialize)]
pub struct Body {
    pub title: Option<String>,
    pub content: Vec<MemoryContentPart>,
    pub attributes: Extra,
    /// Without `contradicts`, which has its own table, and without `memory_id`.
    pub references: Vec<MemoryReference>,
    pub written_by: MemoryWriter,
}

impl Version {
    /// The first version of a record, still empty and not yet stamped.
    pub fn first(memory: &str, id: String, kind: &str, written_by: MemoryWriter) -> Self {
        let body = Body {
            title: None,
            content: Vec::new(),
            attributes: Extra::default(),
            references: Vec::new(),
            written_by,
        };
        Self {
            stamp: 0,
            memory: memory.into(),
            id,
            number: 1,
            kind: kind.into(),
            closed_at: None,
            forgotten: false,
            valid_from: None,
            valid_to: None,
            body,
        }
    }

    /// A copy to be changed and written after this one.
    pub fn successor(&self, written_by: MemoryWriter) -> Self {
        let mut next =
            Self { number: self.number + 1, closed_at: None, forgotten: false, ..self.clone() };
        next.body.written_by = written_by;
        next
    }

    pub fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            stamp: row.get(0)?,
            memory: row.get(1)?,
            id: row.get(2)?,
            number: row.get(3)?,
            kind: row.get(4)?,
            closed_at: row.get(5)?,
            forgotten: row.get(6)?,
            valid_from: row.get(7)?,
            valid_to: row.get(8)?,
            body: row.get::<Json<_>>(9)?.0,
        })
    }

    pub fn written_at(&self) -> Micros {
        clock::written_at(self.stamp)
    }

    /// This version as it was known at `instant`, if one is given.
    pub fn known_at(mut self, instant: Option<Micros>) -> Self {
        if instant.is_some_and(|instant| self.closed_at > Some(instant)) {
            (self.closed_at, self.forgotten) = (None, false);
        }
        self
    }

    /// The records that it refers to as `rel`.
    pub fn targets(&self, rel: &str) -> impl Iterator<Item = &String> {
        let references = self.body.references.iter();
        references
            .filter(move |reference| reference.rel.as_deref() == Some(rel))
            .map(|reference| &reference.record_id)
    }

    /// Its title and the text of its parts.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let parts = self.body.content.iter().filter_map(|part| part.text.as_deref());
        self.body.title.as_deref().into_iter().chain(parts)
    }

    /// Adds it, unless its memory is gone. [`recount`] must come first in the same commit.
    pub fn insert(&self) -> Statement {
        let text = format!(
            "INSERT INTO memory_versions ({COLUMNS}, terms) \
             SELECT $1, id, $3, $4, $5, NULL, 0, $6, $7, $8, $9 FROM memories WHERE id = $2"
        );
        sql(text)
            .bind(self.stamp)
            .bind(&self.memory)
            .bind(&self.id)
            .bind(self.number)
            .bind(&self.kind)
            .bind(self.valid_from)
            .bind(self.valid_to)
            .bind(Json(&self.body))
            .bind(terms::of_version(self))
    }
}

/// Changes a memory's count of records, which also keeps it from being deleted until the commit.
pub fn recount(memory: &str, change: i64) -> Statement {
    sql("UPDATE memories SET records = records + $2, updated_at = $3 WHERE id = $1")
        .bind(memory)
        .bind(change)
        .bind(clock::tick())
}

impl Access {
    /// The last version of a record of `memory`, or the last at an instant.
    pub async fn head(&self, memory: &str, record: &str, as_of: Option<Micros>) -> Result<Version> {
        self.find_head(memory, record, as_of).await?.ok_or_else(no_record)
    }

    pub async fn find_head(
        &self,
        memory: &str,
        record: &str,
        as_of: Option<Micros>,
    ) -> Result<Option<Version>> {
        let before = as_of.map_or(Stamp::MAX, |instant| clock::first_stamp(instant + 1));
        let text = format!(
            "SELECT {COLUMNS} FROM memory_versions WHERE record_id = $1 AND stamp + 0 < $2 ORDER BY version DESC LIMIT 1"
        );
        let head = self.versions(sql(text).bind(record).bind(before)).await?.pop();
        Ok(head.filter(|head| head.memory == memory).map(|head| head.known_at(as_of)))
    }

    /// Every version of a record of `memory`, oldest first.
    pub async fn chain(&self, memory: &str, record: &str) -> Result<Vec<Version>> {
        let text =
            format!("SELECT {COLUMNS} FROM memory_versions WHERE record_id = $1 ORDER BY version");
        let chain = self.versions(sql(text).bind(record)).await?;
        Some(chain)
            .filter(|chain| chain.first().is_some_and(|first| first.memory == memory))
            .ok_or_else(no_record)
    }

    /// The active versions of these records, wherever they are. The caller checks who may read them.
    pub async fn active(&self, records: &[String]) -> Result<Vec<Version>> {
        if records.is_empty() {
            return Ok(Vec::new());
        }
        let query = self
            .query("SELECT")
            .sql(COLUMNS)
            .sql("FROM memory_versions WHERE closed_at IS NULL AND record_id");
        self.versions(query.among(records).sql("ORDER BY record_id").finish()).await
    }

    /// The versions with these stamps that still exist, in the same order.
    pub async fn stamped(&self, stamps: &[Stamp]) -> Result<Vec<Version>> {
        if stamps.is_empty() {
            return Ok(Vec::new());
        }
        let query = self.query("SELECT").sql(COLUMNS).sql("FROM memory_versions WHERE stamp");
        let found = self
            .versions(query.among(stamps.iter().copied()).sql("ORDER BY stamp").finish())
            .await?;
        let place = |stamp| found.binary_search_by_key(stamp, |version| version.stamp).ok();
        Ok(stamps.iter().filter_map(place).map(|place| found[place].clone()).collect())
    }

    async fn versions(&self, query: Statement) -> Result<Vec<Version>> {
        self.store.all(query).await?.iter().map(Version::read).collect()
    }
}
