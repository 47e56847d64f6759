//! Recall (§6), and the other reads that select records by what they hold.

mod filter;
mod graph;
mod prime;
mod queries;
mod rank;
mod select;
pub mod terms;
pub mod words;

use std::collections::HashSet;

use serde_json::json;
use specloom_generated::support::Number;
use specloom_generated::uhp::{
    MemoryRecall, MemoryRecallRequest, MemoryRecallResultsItem, MemoryRecallResultsItemMemory,
    MemoryRecord,
};

pub use prime::{BUDGET, tokens};
pub use select::{Select, View};

use self::filter::Filter;
use self::rank::Search;
use super::access::Access;
use super::clock::Micros;
use super::error::{Result, at_most, count, invalid};
use super::member::Privileges;
use super::record::CONTRADICTS;

const TEXT_BYTES: usize = 16 << 10;
/// How many records one recall brings along for contradicting its results.
const OTHER_SIDES: usize = 100;

impl Access {
    pub async fn recall(
        &mut self,
        memory: String,
        request: MemoryRecallRequest,
    ) -> Result<MemoryRecall> {
        self.require(&memory, Privileges::READ).await?;
        let mut recall = self.recall_below(std::slice::from_ref(&memory), request).await?;
        let around = self.neighbours(&memory).await?;
        recall.degraded.extend(around.degraded);
        Ok(MemoryRecall { parent: around.parent, ..recall.with_children(around.children) })
    }

    /// Searches what is readable in and below loaded memories.
    pub async fn recall_below(
        &mut self,
        roots: &[String],
        request: MemoryRecallRequest,
    ) -> Result<MemoryRecall> {
        let (text, question) = (said("text", &request.text)?, said("query", &request.query)?);
        let filter = request
            .filters
            .as_ref()
            .map(|filter| json!(filter))
            .filter(|filter| *filter != json!({}));
        let filter = filter.as_ref().map(Filter::parse).transpose()?;
        if text.is_none() && question.is_none() && filter.is_none() {
            return Err(invalid("text", "A recall needs `query`, `text` or `filters`."));
        }
        let types = request.types.unwrap_or_default();
        at_most("types", types.len(), 64, "types")?;
        let view = View::new(
            request.as_of.value().map(String::as_str),
            request.include.as_ref().map(|include| include.as_str()),
        )?;
        let limit = count("limit", request.limit, 8, 100)?;
        let scope = self.scope(roots, request.depth.into_option()).await?;
        let search = Search {
            scope: &scope,
            view,
            types: &types,
            filter: filter.as_ref(),
            text,
            question,
            limit,
        };
        let ranking = self.rank(&search).await?;

        // Ruling `questions-are-matched-by-their-words`.
        let mut degraded = Vec::from_iter(question.map(|_| "query:not_supported".to_owned()));
        degraded.extend(request.extra.keys().map(|name| format!("{name}:not_supported")));
        degraded.extend(scope.degraded.into_iter().chain(ranking.degraded));
        let signals = [("text", text.or(question).is_some()), ("filters", filter.is_some())];
        let why: Vec<_> =
            signals.into_iter().filter_map(|(signal, used)| used.then_some(signal)).collect();
        let (scores, versions): (Vec<_>, Vec<_>) = ranking.hits.into_iter().unzip();
        let records = self.show(versions, view.as_of).await?;
        let others = self.other_sides(&records, view.as_of, &mut degraded).await?;

        let abstain = records.is_empty();
        let ranked = records
            .into_iter()
            .zip(scores)
            .map(|(record, score)| self.result(record, Some(score), &why));
        let others = others.into_iter().map(|record| self.result(record, None, &[CONTRADICTS]));
        Ok(MemoryRecall::new(ranked.chain(others).collect(), degraded, abstain))
    }

    /// The readable, active records that `records` contradict and that are not among them (§6.3).
    async fn other_sides(
        &mut self,
        records: &[MemoryRecord],
        as_of: Option<Micros>,
        degraded: &mut Vec<String>,
    ) -> Result<Vec<MemoryRecord>> {
        let mut seen: HashSet<_> = records.iter().map(|record| &record.id).collect();
        let mut others = Vec::new();
        for reference in records.iter().flat_map(|record| record.references.iter().flatten()) {
            let (Some(CONTRADICTS), Some(home)) = (reference.rel.as_deref(), &reference.memory_id)
            else {
                continue;
            };
            if !seen.insert(&reference.record_id) {
                continue;
            } else if others.len() == OTHER_SIDES {
                degraded.push(format!("{CONTRADICTS}:capped_at_{OTHER_SIDES}"));
                break;
            }
            let head = self.find_head(home, &reference.record_id, as_of).await?;
            others.extend(head.filter(|head| head.closed_at.is_none()));
        }
        self.show(others, as_of).await
    }

    fn result(
        &self,
        record: MemoryRecord,
        score: Option<f64>,
        why: &[&str],
    ) -> MemoryRecallResultsItem {
        let name = self.visible(&record.memory_id).map(|node| node.name.clone());
        let memory = MemoryRecallResultsItemMemory {
            name,
            ..MemoryRecallResultsItemMemory::new(&record.memory_id)
        };
        let why: Vec<_> = why.iter().map(ToString::to_string).collect();
        MemoryRecallResultsItem {
            score: score.map(Number::from).into(),
            ..MemoryRecallResultsItem::new(record, memory).with_why(why)
        }
    }
}

/// The text of a signal, unless it is blank.
fn said<'a>(param: &str, text: &'a Option<String>) -> Result<Option<&'a str>> {
    at_most(param, text.as_ref().map_or(0, String::len), TEXT_BYTES, "bytes")?;
    Ok(text.as_deref().filter(|text| !text.trim().is_empty()))
}
