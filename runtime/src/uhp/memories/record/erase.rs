//! Removing records for good, with all that was derived from them (§5.2).

use std::collections::{BTreeSet, HashSet};

use specloom_generated::uhp::MemoryErasure;

use super::files;
use crate::store::{Blobs, Match, sql};
use crate::uhp::memories::access::Access;
use crate::uhp::memories::error::{Result, at_most, invalid, no_record};
use crate::uhp::memories::member::Privileges;
use crate::uhp::memories::search::terms;
use crate::uhp::server::ids;

/// How many records one commit removes.
const BATCH: usize = 64;

/// A record and its memory.
type Address = (String, String);

impl Access {
    /// Ruling `erasing-follows-derivation`.
    pub async fn erase(
        &mut self,
        memory: &str,
        mut records: Vec<String>,
        blobs: &Blobs,
    ) -> Result<MemoryErasure> {
        self.require(memory, Privileges::DELETE).await?;
        if records.is_empty() {
            return Err(invalid("record_ids", "There is no record to erase."));
        }
        at_most("record_ids", records.len(), 1000, "ids")?;
        let homes = self.homes(records.iter().collect()).await?;
        if !records.iter().all(|id| homes.get(id).is_some_and(|home| home == memory)) {
            return Err(no_record());
        }
        let mut seen = HashSet::new();
        records.retain(|id| seen.insert(id.clone()));

        let mut found: Vec<Address> =
            records.into_iter().map(|id| (id, memory.to_owned())).collect();
        let mut followed = 0;
        while followed < found.len() {
            let sources = &found[followed..found.len().min(followed + BATCH)];
            followed += sources.len();
            let derived = self.derived_from(sources).await?;
            found.extend(derived.into_iter().filter(|(id, _)| seen.insert(id.clone())));
        }
        self.load(&found.iter().map(|(_, home)| home).collect::<Vec<_>>()).await?;
        let (doomed, kept): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|(_, home)| self.may(home, Privileges::DELETE));

        let mut unreachable: BTreeSet<_> = kept.into_iter().map(|(id, _)| id).collect();
        // Sources go last, so that a request that is cut off can be repeated.
        for run in doomed.chunk_by(|one, next| one.1 == next.1).rev() {
            for batch in run.rchunks(BATCH) {
                unreachable.extend(self.remove(batch, blobs).await?);
            }
        }
        Ok(MemoryErasure::new(
            doomed.into_iter().map(|(id, _)| id).collect(),
            unreachable.into_iter().collect(),
        ))
    }

    /// The records, in any memory, of which any version was derived from one of `sources`.
    async fn derived_from(&self, sources: &[Address]) -> Result<Vec<Address>> {
        let terms = Match::Any(sources.iter().map(|(id, _)| terms::derived_from(id)).collect());
        let query = self
            .query("SELECT DISTINCT record_id, memory_id FROM")
            .versions_matching(&terms)
            .sql("WHERE EXISTS (SELECT 1 FROM memories WHERE id = memory_id) ORDER BY memory_id, record_id");
        let rows = self.store.all(query.finish()).await?;
        rows.iter().map(|row| Ok((row.get(0)?, row.get(1)?))).collect()
    }

    /// Removes records of one memory, and gives the uploads that still hold their files' bytes.
    async fn remove(&self, records: &[Address], blobs: &Blobs) -> Result<Vec<String>> {
        let memory = &records[0].1;
        let mut uploads = Vec::new();
        for (id, _) in records {
            let chain = self.chain(memory, id).await?;
            let named: Vec<_> =
                chain.iter().flat_map(files::named_by).filter_map(|file| file.id.clone()).collect();
            // Even if no version names a file: a revision that failed may have copied one.
            blobs.delete_prefix(&files::of_record(memory, id)).await?;
            for id in named {
                let upload = sql("SELECT 1 FROM uploads WHERE id = $1").bind(ids::parse_file(&id)?);
                uploads.extend(self.store.optional(upload).await?.map(|_| id));
            }
        }
        let ids: Vec<_> = records.iter().map(|(id, _)| id.clone()).collect();
        let mut change = self.begin(memory).await?;
        change.removes(self.active(&ids).await?.len().try_into().unwrap_or(0));
        for delete in [
            "DELETE FROM memory_versions WHERE record_id",
            "DELETE FROM memory_contradictions WHERE record_id",
            "DELETE FROM memory_contradictions WHERE other_id",
        ] {
            change.push(self.query(delete).among(&ids).finish());
        }
        change.commit().await?;
        Ok(uploads)
    }
}
