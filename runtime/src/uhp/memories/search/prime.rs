//! Standing records: what a memory tells an agent unasked (§9.1).

use serde_json::Value;
use specloom_generated::uhp::MemoryPrime;

use super::select::{Select, View};
use super::terms;
use crate::uhp::memories::access::Access;
use crate::uhp::memories::clock::{self, Micros};
use crate::uhp::memories::error::{Result, count};
use crate::uhp::memories::member::Privileges;

/// In tokens, unless the caller gives another.
pub const BUDGET: usize = 4000;
const MOST_TOKENS: usize = 1_000_000;
const PAGE: usize = 64;

impl Access {
    pub async fn prime(
        &mut self,
        memory: String,
        budget: Option<u64>,
        depth: Option<u64>,
    ) -> Result<MemoryPrime> {
        self.require(&memory, Privileges::READ).await?;
        let budget = count(
            "budget",
            budget.map(|budget| budget.min(MOST_TOKENS as u64)),
            BUDGET,
            MOST_TOKENS,
        )?;
        let scope = self.scope(&[memory], depth.or(Some(0))).await?;
        let mut prime = self.standing(&scope.ids, budget, None).await?;
        prime.truncated |= !scope.degraded.is_empty();
        Ok(prime)
    }

    /// The newest standing records of readable memories that fit `budget`, now or at an instant.
    pub async fn standing(
        &mut self,
        memories: &[String],
        budget: usize,
        as_of: Option<Micros>,
    ) -> Result<MemoryPrime> {
        // Ruling `ended-records-do-not-stand`.
        let select = Select::new(memories, View::at(as_of))
            .matching(terms::holds("standing", &Value::Bool(true)))
            .bounded(
                "AND COALESCE(valid_to, 9223372036854775807) >",
                as_of.unwrap_or_else(clock::tick),
            );
        let (mut chosen, mut spent, mut before) = (Vec::new(), 0, None);
        let truncated = 'pages: loop {
            let stamps = self.newest(&select, before, PAGE).await?;
            for version in self.stamped(&stamps).await? {
                if version.body.attributes.get("standing") != Some(&Value::Bool(true)) {
                    continue;
                }
                let cost = version.texts().map(tokens).sum::<usize>().max(1);
                if !chosen.is_empty() && spent + cost > budget {
                    break 'pages true;
                }
                spent += cost;
                chosen.push(version);
            }
            if stamps.len() < PAGE {
                break false;
            }
            before = stamps.last().copied();
        };
        Ok(MemoryPrime::new(
            self.show(chosen, as_of).await?,
            spent.try_into().unwrap_or(i64::MAX),
            truncated,
        ))
    }
}

/// An estimate: four ASCII characters to a token, and one for any other character.
pub fn tokens(text: &str) -> usize {
    text.chars().map(|c| if c.is_ascii() { 1 } else { 4 }).sum::<usize>().div_ceil(4)
}
