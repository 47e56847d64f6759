//! Writing and reading the records of one memory (§5).

mod change;
mod draft;
mod erase;
pub mod files;
mod references;
mod snapshots;
pub mod timeline;
pub mod version;

use std::collections::HashMap;

use specloom_generated::uhp::operations::ListMemoryRecordsParams;
use specloom_generated::uhp::{MemoryRecord, MemoryRecordList};

pub use draft::{CONTENT_BYTES, Draft};
pub use references::CONTRADICTS;

use self::change::Receipt;
use self::files::Uploads;
use self::references::Disputes;
use self::version::Version;
use super::access::Access;
use super::error::{Result, at_most, count, invalid, unsupported};
use super::member::Privileges;
use super::search::{Select, View, terms};
use super::{clock, digest, new_id, provider};
use crate::engine::Idempotency;

const EPISODES_AT_ONCE: usize = 256;

impl Access {
    pub async fn remember(
        &mut self,
        memory: &str,
        draft: Draft,
        retry: Option<Idempotency>,
        uploads: Option<Uploads<'_>>,
    ) -> Result<MemoryRecord> {
        self.require(memory, Privileges::WRITE).await?;
        if let Some(receipt) = self.earlier(memory, &retry).await? {
            return self.answer(receipt).await;
        }
        let kind = draft.r#type.as_deref().unwrap_or("fact");
        provider::check_type(kind)?;
        let mut version = Version::first(memory, new_id("hrec"), kind, self.member.writer());
        let mut disputes = self.state(draft, &mut version).await?;
        files::keep(&mut version, Vec::new(), uploads).await?;

        let mut change = self.begin(memory).await?;
        let placed = self.place(&mut version, &mut disputes, &mut change).await?;
        change.append(&mut version, None);
        disputes.write(&version, &mut change);
        let receipt =
            self.settle(change, &retry, Receipt { versions: vec![version.stamp], placed }).await?;
        self.answer(receipt).await
    }

    pub async fn revise(
        &mut self,
        memory: &str,
        record: &str,
        draft: Draft,
        retry: Option<Idempotency>,
        uploads: Option<Uploads<'_>>,
    ) -> Result<MemoryRecord> {
        self.require(memory, Privileges::WRITE).await?;
        let mut receipt = self.earlier(memory, &retry).await?;
        while receipt.is_none() {
            receipt = self.try_revise(memory, record, draft.clone(), &retry, uploads).await?;
        }
        let record = self.answer(receipt.unwrap_or_default()).await?;
        Ok(self.unless_unreadable(record))
    }

    /// Gives nothing if another write changed the record meanwhile. Files are copied first, and
    /// the memory is not held for as long as that takes.
    async fn try_revise(
        &mut self,
        memory: &str,
        record: &str,
        draft: Draft,
        retry: &Option<Idempotency>,
        uploads: Option<Uploads<'_>>,
    ) -> Result<Option<Receipt>> {
        let head = self.head(memory, record, None).await?;
        if head.kind == "episode" {
            return Err(unsupported(
                "An episode is kept as it happened; it can be forgotten but not revised.",
            ));
        } else if head.forgotten {
            return Err(invalid("record_id", "This record was forgotten; remember it anew."));
        } else if draft.is_empty() {
            return Err(invalid(
                "content",
                "A revision gives a title, content, attributes, references or a time.",
            ));
        }
        let mut version = head.successor(self.member.writer());
        let disputes = self.state(draft, &mut version).await?;
        if files::named_by(&version).next().is_some() {
            let chain = self.chain(memory, record).await?;
            let kept = chain.iter().flat_map(files::named_by).cloned().collect();
            files::keep(&mut version, kept, uploads).await?;
        }

        let mut change = self.begin(memory).await?;
        let still = self.head(memory, record, None).await?;
        if (still.stamp, still.closed_at) != (head.stamp, head.closed_at) {
            return Ok(None);
        }
        change.append(&mut version, Some(&head));
        disputes.write(&version, &mut change);
        let receipt = Receipt { versions: vec![version.stamp], placed: None };
        self.settle(change, retry, receipt).await.map(Some)
    }

    pub async fn forget(
        &mut self,
        memory: &str,
        record: &str,
        retry: Option<Idempotency>,
    ) -> Result<MemoryRecord> {
        self.require(memory, Privileges::WRITE).await?;
        let mut change = self.begin(memory).await?;
        let head = self.head(memory, record, None).await?;
        if !head.forgotten {
            change.forget(&head);
        }
        let receipt = self
            .settle(change, &retry, Receipt { versions: vec![head.stamp], placed: None })
            .await?;
        let record = self.answer(receipt).await?;
        Ok(self.unless_unreadable(record))
    }

    pub async fn observe(
        &mut self,
        memory: &str,
        episodes: Vec<Draft>,
        retry: Option<Idempotency>,
        uploads: Option<Uploads<'_>>,
    ) -> Result<MemoryRecordList> {
        self.require(memory, Privileges::WRITE).await?;
        if episodes.is_empty() {
            return Err(invalid("episodes", "There is no episode to observe."));
        }
        at_most("episodes", episodes.len(), EPISODES_AT_ONCE, "episodes")?;
        let receipt = match self.earlier(memory, &retry).await? {
            Some(receipt) => receipt,
            None => self.keep_episodes(memory, episodes, &retry, uploads).await?,
        };
        let versions = self.stamped(&receipt.versions).await?;
        Ok(MemoryRecordList::default().with_data(self.show(versions, None).await?))
    }

    async fn keep_episodes(
        &mut self,
        memory: &str,
        episodes: Vec<Draft>,
        retry: &Option<Idempotency>,
        uploads: Option<Uploads<'_>>,
    ) -> Result<Receipt> {
        let episodes = episodes.into_iter().map(|draft| self.episode(memory, draft));
        let mut episodes = episodes.collect::<Result<Vec<_>>>()?;
        for episode in &mut episodes {
            files::keep(episode, Vec::new(), uploads).await?;
        }
        let ids: Vec<_> = episodes.iter().map(|episode| episode.id.clone()).collect();

        let mut change = self.begin(memory).await?;
        let homes = self.homes(ids.iter().collect()).await?;
        let mut stamps = HashMap::new();
        for mut episode in episodes {
            if stamps.contains_key(&episode.id) {
                continue;
            }
            let known = match homes.contains_key(&episode.id) {
                true => self.find_head(memory, &episode.id, None).await?,
                false => None,
            };
            match known {
                Some(held) if !held.forgotten => episode = held,
                forgotten => {
                    episode.number += forgotten.as_ref().map_or(0, |head| head.number);
                    change.append(&mut episode, forgotten.as_ref());
                }
            }
            stamps.insert(episode.id, episode.stamp);
        }
        let versions = ids.iter().map(|id| stamps[id]).collect();
        self.settle(change, retry, Receipt { versions, placed: None }).await
    }

    /// An episode whose id follows from what it says, so that it is never kept twice.
    pub fn episode(&self, memory: &str, draft: Draft) -> Result<Version> {
        let mut episode = Version::first(memory, String::new(), "episode", self.member.writer());
        if draft.apply(&mut episode)?.is_some_and(|references| !references.is_empty()) {
            return Err(invalid(
                "references",
                "An observed episode has no references; remember it as a record.",
            ));
        }
        let body = &episode.body;
        let mut said = serde_json::json!([
            memory,
            body.title,
            body.content,
            body.attributes,
            episode.valid_from
        ]);
        said.sort_all_objects();
        episode.id = format!("hrec_{}", digest(&said));
        episode.valid_from = episode.valid_from.or_else(|| Some(clock::tick()));
        Ok(episode)
    }

    pub async fn get_record(
        &mut self,
        memory: &str,
        record: &str,
        as_of: Option<&str>,
    ) -> Result<MemoryRecord> {
        self.require(memory, Privileges::READ).await?;
        let as_of = View::new(as_of, None)?.as_of;
        let head = self.head(memory, record, as_of).await?;
        Ok(self.show(vec![head], as_of).await?.remove(0))
    }

    pub async fn history(&mut self, memory: &str, record: &str) -> Result<MemoryRecordList> {
        self.require(memory, Privileges::READ).await?;
        let chain = self.chain(memory, record).await?;
        Ok(MemoryRecordList::default().with_data(self.show(chain, None).await?))
    }

    pub async fn list_records(
        &mut self,
        memory: String,
        params: ListMemoryRecordsParams,
    ) -> Result<MemoryRecordList> {
        self.require(&memory, Privileges::READ).await?;
        let limit = count("limit", params.limit, 100, 1000)?;
        let view = View::new(
            params.as_of.as_deref(),
            params.include.as_ref().map(|include| include.as_str()),
        )?;
        let after = params
            .cursor
            .filter(|cursor| !cursor.is_empty())
            .map_or(Ok(0), |cursor| cursor.parse());
        let after = after
            .map_err(|_| invalid("cursor", "This is not a cursor that a list of records gave."))?;
        let memory = [memory];
        let mut select = Select::new(&memory, view);
        if let Some(kind) = &params.r#type {
            select = select.matching(terms::kind(kind));
        }
        let mut stamps = self.oldest(&select, after, limit + 1).await?;
        let next = (stamps.len() > limit).then(|| stamps[limit - 1].to_string());
        stamps.truncate(limit);
        let versions = self.stamped(&stamps).await?;
        let page = MemoryRecordList::default().with_data(self.show(versions, view.as_of).await?);
        let around = self.neighbours(&memory[0]).await?;
        Ok(MemoryRecordList {
            next: next.into(),
            parent: around.parent,
            ..page.with_children(around.children)
        })
    }

    async fn state(&mut self, draft: Draft, version: &mut Version) -> Result<Disputes> {
        match draft.apply(version)? {
            Some(references) => self.refer(version, references).await,
            None => Ok(Disputes::default()),
        }
    }

    /// Ruling `writing-is-not-reading`: a changed record holds what others wrote.
    fn unless_unreadable(&self, record: MemoryRecord) -> MemoryRecord {
        if self.may(&record.memory_id, Privileges::READ) {
            return record;
        }
        let MemoryRecord { id, memory_id, r#type, object, version, status, .. } = record;
        MemoryRecord { object, version, status, ..MemoryRecord::new(id, memory_id, r#type) }
    }
}
