//! Finds the best matches, at a cost that follows how many records match and not how many there are.
//!
//! Scores are BM25, scaled to lie between 0 and 1. How rare a word is counts only within the
//! memories searched, so a score says nothing of records that the caller may not read.

use std::collections::{BTreeMap, HashSet};

use futures_util::future::try_join_all;

use super::filter::Filter;
use super::select::{Select, View};
use super::{terms, words};
use crate::store::Match;
use crate::uhp::memories::access::{Access, Scope};
use crate::uhp::memories::clock::Stamp;
use crate::uhp::memories::error::{Result, at_most};
use crate::uhp::memories::record::version::{COLUMNS, Version};

const MOST_WORDS: usize = 128;
/// A word in this many records is common, and its records are not counted further.
const COMMON: usize = 256;
/// How many matches of one condition are scored, newest first.
const CANDIDATES: usize = 1000;
/// How many versions are in memory at once.
const BATCH: usize = 128;

/// BM25's usual constants, but a fixed length of record in place of the average.
const SATURATION: f64 = 1.2;
const LENGTH_PENALTY: f64 = 0.5;
const USUAL_WORDS: f64 = 40.0;

/// What is looked for.
pub struct Search<'a> {
    pub scope: &'a Scope,
    pub view: View,
    pub types: &'a [String],
    pub filter: Option<&'a Filter>,
    /// Words that must all occur.
    pub text: Option<&'a str>,
    /// Words of which any may.
    pub question: Option<&'a str>,
    pub limit: usize,
}

/// The best matches so far, best first, and newest first among equals.
#[derive(Default)]
pub struct Ranking {
    pub hits: Vec<(f64, Version)>,
    pub degraded: Vec<String>,
    weights: BTreeMap<String, f64>,
    seen: HashSet<Stamp>,
}

impl Access {
    pub(super) async fn rank(&self, search: &Search<'_>) -> Result<Ranking> {
        let mut select = Select::new(&search.scope.ids, search.view).of_types(search.types);
        if let Some(filter) = search.filter {
            select = filter.narrow(select);
        }
        let mut ranking = Ranking::default();
        let required: HashSet<_> = search.text.map(words::required).into_iter().flatten().collect();
        at_most("text", required.len(), MOST_WORDS, "different words")?;
        if search.text.is_some() && required.is_empty() {
            return Ok(ranking);
        }
        ranking.weights.extend(required.iter().map(|word| (word.clone(), 1.0)));
        for (word, weight) in search.question.map(words::suggested).unwrap_or_default() {
            if ranking.weights.len() == MOST_WORDS {
                ranking.degraded.push(format!("query:capped_at_{MOST_WORDS}_words"));
                break;
            }
            ranking.weights.entry(word).or_insert(weight);
        }

        // Without a question every match has every word, and their rarity hardly changes the order.
        if search.question.is_some() {
            let counts = self.weigh(search, &mut ranking.weights).await?;
            if required.is_empty() {
                self.score_any(search, select, counts, &mut ranking).await?;
                return Ok(ranking);
            }
        }
        let wanted = if required.is_empty() { search.limit } else { CANDIDATES };
        let select = required.into_iter().map(Match::Term).fold(select, Select::matching);
        self.score(search, &select, wanted, &mut ranking).await?;
        Ok(ranking)
    }

    /// Weighs each word by its rarity. Gives those that occur with their counts, the rarest first.
    async fn weigh(
        &self,
        search: &Search<'_>,
        weights: &mut BTreeMap<String, f64>,
    ) -> Result<Vec<(usize, String)>> {
        let within = Select::new(&search.scope.ids, search.view).maybe_common(search.scope);
        let records = search.scope.records() as f64;
        let selects: Vec<_> =
            weights.keys().map(|word| within.clone().matching(Match::Term(word.clone()))).collect();
        let tallies: Vec<_> = selects.iter().map(|select| self.tally(select, COMMON)).collect();
        let mut counts: Vec<_> =
            try_join_all(tallies).await?.into_iter().zip(weights.keys().cloned()).collect();
        for (count, word) in &counts {
            // All that is known of a common word is that it lies between these two.
            let count =
                if *count == COMMON { (COMMON as f64 * records).sqrt() } else { *count as f64 };
            let rarity = (1.0 + ((records - count).max(0.0) + 0.5) / (count + 0.5)).ln();
            weights.entry(word.clone()).and_modify(|weight| *weight *= rarity);
        }
        counts.retain(|(count, _)| *count > 0);
        counts.sort();
        Ok(counts)
    }

    /// Scores the records with a rare word, and those with only common ones if they could win.
    async fn score_any(
        &self,
        search: &Search<'_>,
        select: Select<'_>,
        counts: Vec<(usize, String)>,
        ranking: &mut Ranking,
    ) -> Result<()> {
        let (mut rare, mut common, mut total, mut reach) = (Vec::new(), Vec::new(), 0, 0.0);
        for (count, word) in counts {
            total += count;
            if count < COMMON && total < CANDIDATES {
                rare.push(Match::Term(word));
            } else {
                reach += ranking.weights[&word];
                common.push(Match::Term(word));
            }
        }
        if !rare.is_empty() {
            self.score(search, &select.clone().matching(Match::Any(rare)), CANDIDATES, ranking)
                .await?;
        }
        let reach = reach / ranking.weights.values().sum::<f64>();
        let rounds = match common.len() {
            0 => Vec::new(),
            1 => common,
            _ => vec![Match::All(common.clone()), Match::Any(common)],
        };
        // Once a rare word has matched, the others only fill the page.
        let wanted = if ranking.hits.is_empty() { CANDIDATES } else { search.limit.max(32) };
        let select = select.maybe_common(search.scope);
        for terms in rounds {
            if ranking.hits.get(search.limit - 1).is_none_or(|(last, _)| *last < reach) {
                self.score(search, &select.clone().matching(terms), wanted, ranking).await?;
            }
        }
        Ok(())
    }

    /// Scores the newest `wanted` versions of `select` that pass the filter.
    async fn score(
        &self,
        search: &Search<'_>,
        select: &Select<'_>,
        wanted: usize,
        ranking: &mut Ranking,
    ) -> Result<()> {
        let (mut before, mut page, mut passed) = (None, wanted + 1, 0);
        loop {
            let stamps = self.newest(select, before, page).await?;
            for batch in stamps.chunks(BATCH) {
                let query = self
                    .query("SELECT")
                    .sql(COLUMNS)
                    .sql(", terms FROM memory_versions WHERE stamp");
                for row in self
                    .store
                    .all(query.among(batch.iter().copied()).sql("ORDER BY stamp DESC").finish())
                    .await?
                {
                    let version = Version::read(&row)?.known_at(search.view.as_of);
                    if search.filter.is_some_and(|filter| !filter.admits(&version)) {
                        continue;
                    } else if passed == wanted {
                        ranking.cut_short(wanted);
                        ranking.keep_best(search.limit);
                        return Ok(());
                    }
                    passed += 1;
                    ranking.add(version, &row.get::<String>(10)?);
                }
                ranking.keep_best(search.limit);
            }
            if stamps.len() < page {
                return Ok(());
            }
            (before, page) = (stamps.last().copied(), page.saturating_mul(8));
        }
    }
}

impl Ranking {
    fn add(&mut self, version: Version, terms: &str) {
        if !self.seen.insert(version.stamp) {
            return;
        }
        let words: Vec<_> = terms::words_in(terms).collect();
        let damping =
            SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * words.len() as f64 / USUAL_WORDS);
        let earned = |repeats: &[&str]| {
            let count = repeats.len() as f64;
            Some(self.weights.get(repeats[0])? * count / (count + damping))
        };
        let score = match self.weights.is_empty() {
            true => 1.0,
            false => {
                words.chunk_by(|one, next| one == next).filter_map(earned).sum::<f64>()
                    / self.weights.values().sum::<f64>()
            }
        };
        self.hits.push((score, version));
    }

    fn keep_best(&mut self, limit: usize) {
        self.hits.sort_by(|(score, one), (other_score, other)| {
            other_score.total_cmp(score).then(other.stamp.cmp(&one.stamp))
        });
        self.hits.truncate(limit);
    }

    /// Notes that older matches were not scored. With no words to score, the newest are the best.
    fn cut_short(&mut self, scored: usize) {
        let note = format!("ranking:common_words_capped_at_{scored}_newest");
        if !self.weights.is_empty() && !self.degraded.contains(&note) {
            self.degraded.push(note);
        }
    }
}
