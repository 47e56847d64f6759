//! References: taken from a writer, and resolved for a reader with that reader's privileges (§4.2).

use std::collections::{HashMap, HashSet};

use serde_json::json;
use specloom_generated::uhp::{
    MemoryRecord, MemoryRecordStatus, MemoryRecordTime, MemoryReference,
};

use super::change::Change;
use super::version::Version;
use crate::store::sql;
use crate::uhp::memories::access::Access;
use crate::uhp::memories::clock::{self, Micros};
use crate::uhp::memories::error::{Result, at_most, invalid, modest, named};
use crate::uhp::memories::member::Privileges;

pub const CONTRADICTS: &str = "contradicts";
const PER_RECORD: usize = 256;

/// The memory of each record that exists, by the record's id.
type Homes = HashMap<String, String>;

/// A `contradicts` reference that a record holds or once held.
struct Contradiction {
    other: String,
    since: Micros,
    until: Option<Micros>,
}

/// The `contradicts` references that a write adds and removes.
#[derive(Default)]
pub(super) struct Disputes {
    /// Each other record, with its memory if the writer may mark that end too.
    added: Vec<(String, Option<String>)>,
    removed: Vec<(String, Option<String>)>,
}

impl Disputes {
    pub fn add(&mut self, other: &Version) {
        if self.added.iter().all(|(id, _)| *id != other.id) {
            self.added.push((other.id.clone(), Some(other.memory.clone())));
        }
    }

    /// Writes them as of `version`, which has been appended.
    pub fn write(self, version: &Version, change: &mut Change) {
        const ADD: &str = "INSERT INTO memory_contradictions (record_id, other_id, since, memory_id) \
            SELECT $1, $2, $3, id FROM memories WHERE id = $4";
        const REMOVE: &str = "UPDATE memory_contradictions SET until = $3 \
            WHERE record_id = $1 AND other_id = $2 AND memory_id = $4 AND until IS NULL";
        for (text, others) in [(ADD, self.added), (REMOVE, self.removed)] {
            for (other, home) in others {
                let near = (&version.id, &other, &version.memory);
                let far = home.as_ref().map(|home| (&other, &version.id, home));
                for (holder, target, memory) in far.into_iter().chain([near]) {
                    change.push(
                        sql(text).bind(holder).bind(target).bind(version.written_at()).bind(memory),
                    );
                }
            }
        }
    }
}

impl Access {
    /// Sets the references of `version` that the writer can see, and keeps those that it cannot.
    pub(super) async fn refer(
        &mut self,
        version: &mut Version,
        mut given: Vec<MemoryReference>,
    ) -> Result<Disputes> {
        modest("references", &json!(given), 64 << 10, 8)?;
        let disputed =
            self.contradictions(&[&version.id]).await?.remove(&version.id).unwrap_or_default();
        let disputed: Vec<_> =
            disputed.into_iter().filter(|it| it.until.is_none()).map(|it| it.other).collect();
        let held: HashSet<_> = version
            .body
            .references
            .iter()
            .map(|old| &old.record_id)
            .chain(&disputed)
            .cloned()
            .collect();
        let homes =
            self.homes(given.iter().map(|new| &new.record_id).chain(&held).collect()).await?;
        self.load(&given.iter().filter_map(|new| new.memory_id.as_ref()).collect::<Vec<_>>())
            .await?;
        let home =
            |id: &String, wanted| homes.get(id).filter(|home| self.may(home, wanted)).cloned();
        let seen = |id: &String| home(id, Privileges::READ).is_some();

        given.retain(|new| {
            new.available != Some(false) && (seen(&new.record_id) || !held.contains(&new.record_id))
        });
        version.body.references.retain(|old| !seen(&old.record_id));
        let mut stated = Vec::new();
        for (index, mut new) in given.into_iter().enumerate() {
            let param = format!("references.{index}");
            named(&param, &new.record_id)?;
            let claimed = new.memory_id.take().filter(|memory| self.may(memory, Privileges::READ));
            if claimed.is_some() && claimed.as_ref() != homes.get(&new.record_id) {
                return Err(invalid(&param, "That memory has no such record."));
            }
            new.available = None;
            if new.rel.as_deref() != Some(CONTRADICTS) {
                if !version.body.references.contains(&new) {
                    version.body.references.push(new);
                }
            } else if new.record_id == version.id {
                return Err(invalid(&param, "A record cannot contradict itself."));
            } else if !stated.contains(&new.record_id) {
                stated.push(new.record_id);
            }
        }
        at_most("references", version.body.references.len(), PER_RECORD, "references")?;
        if let Some(rel) =
            ["subject", "object"].into_iter().find(|rel| version.targets(rel).count() > 1)
        {
            return Err(invalid("references", format!("A record names at most one `{rel}`.")));
        }
        // Ruling `contradicting-takes-write`.
        let end = |id: &String| (id.clone(), home(id, Privileges::WRITE));
        Ok(Disputes {
            added: stated.iter().filter(|id| !disputed.contains(id)).map(end).collect(),
            removed: disputed
                .iter()
                .filter(|id| seen(id) && !stated.contains(id))
                .map(end)
                .collect(),
        })
    }

    /// Versions as the member reads them, now or at an instant.
    pub async fn show(
        &mut self,
        versions: Vec<Version>,
        as_of: Option<Micros>,
    ) -> Result<Vec<MemoryRecord>> {
        let mut versions: Vec<_> =
            versions.into_iter().map(|version| version.known_at(as_of)).collect();
        let contradictions = self
            .contradictions(&versions.iter().map(|version| &version.id).collect::<Vec<_>>())
            .await?;
        for version in &mut versions {
            let last = version.closed_at.map(|closed| closed - 1).or(as_of).unwrap_or(Micros::MAX);
            let held = contradictions.get(&version.id).into_iter().flatten();
            let held =
                held.filter(|it| it.since <= last && it.until.is_none_or(|until| until > last));
            let mut others = HashSet::new();
            let held = held.filter(|it| others.insert(&it.other));
            version
                .body
                .references
                .extend(held.map(|it| MemoryReference::new(&it.other).with_rel(CONTRADICTS)));
        }
        let references = versions.iter().flat_map(|version| &version.body.references);
        let homes = self.homes(references.map(|reference| &reference.record_id).collect()).await?;
        let resolve = |reference: MemoryReference| match homes.get(&reference.record_id) {
            Some(home) if self.may(home, Privileges::READ) => {
                reference.with_memory_id(home).with_available(true)
            }
            _ => MemoryReference::new(reference.record_id).with_available(false),
        };
        Ok(versions.into_iter().map(|version| record(version, resolve)).collect())
    }

    /// Finds where these records are, and loads those memories.
    pub async fn homes(&mut self, records: HashSet<&String>) -> Result<Homes> {
        let mut homes = Homes::new();
        if !records.is_empty() {
            let query = self.query(
                "SELECT record_id, memory_id FROM memory_versions WHERE version = 1 AND record_id",
            );
            for row in self.store.all(query.among(records).finish()).await? {
                homes.insert(row.get(0)?, row.get(1)?);
            }
        }
        self.load(&homes.values().collect::<Vec<_>>()).await?;
        Ok(homes)
    }

    async fn contradictions(
        &self,
        records: &[&String],
    ) -> Result<HashMap<String, Vec<Contradiction>>> {
        let mut found = HashMap::<_, Vec<_>>::new();
        if !records.is_empty() {
            let query = self.query("SELECT record_id, other_id, since, until FROM memory_contradictions WHERE record_id");
            let query = query.among(records.iter().copied()).sql("ORDER BY record_id, other_id");
            for row in self.store.all(query.finish()).await? {
                let contradiction =
                    Contradiction { other: row.get(1)?, since: row.get(2)?, until: row.get(3)? };
                found.entry(row.get(0)?).or_default().push(contradiction);
            }
        }
        Ok(found)
    }
}

fn record(version: Version, resolve: impl Fn(MemoryReference) -> MemoryReference) -> MemoryRecord {
    let spell = |instant: Option<Micros>| instant.map(clock::spell).into();
    let time = MemoryRecordTime {
        valid_from: spell(version.valid_from),
        valid_to: spell(version.valid_to),
        written_at: spell(Some(version.written_at())),
        invalidated_at: spell(version.closed_at),
        ..MemoryRecordTime::default()
    };
    let status = match version.closed_at {
        None => MemoryRecordStatus::Active,
        Some(_) if version.forgotten => MemoryRecordStatus::Forgotten,
        Some(_) => MemoryRecordStatus::Superseded,
    };
    let supersedes = Some(version.number - 1).filter(|number| *number > 0).into();
    let body = version.body;
    MemoryRecord {
        title: body.title,
        supersedes,
        ..MemoryRecord::new(version.id, version.memory, version.kind)
    }
    .with_object("memory.record")
    .with_content(body.content)
    .with_attributes(body.attributes)
    .with_version(version.number)
    .with_status(status)
    .with_time(time)
    .with_written_by(body.written_by)
    .with_references(body.references.into_iter().map(resolve).collect::<Vec<_>>())
}
