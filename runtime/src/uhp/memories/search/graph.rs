//! Records as nodes and their references as edges (§6.6).

use std::collections::HashSet;

use specloom_generated::uhp::{
    MemoryGraph, MemoryGraphEdgesItem, MemoryGraphNodesItem, MemoryGraphNodesItemMemory,
    MemoryGraphRequest, MemoryRecord, MemoryRecordRef,
};

use super::select::Select;
use super::terms;
use crate::store::Match;
use crate::uhp::memories::access::Access;
use crate::uhp::memories::error::{Result, at_most, count, invalid, no_record};
use crate::uhp::memories::member::Privileges;
use crate::uhp::memories::record::version::Version;

/// The most records that one read visits, counting those of types that it only passes through.
const VISITS: usize = 2000;

impl Access {
    pub async fn graph(
        &mut self,
        memory: String,
        request: MemoryGraphRequest,
    ) -> Result<MemoryGraph> {
        self.require(&memory, Privileges::READ).await?;
        let hops = Some(request.hops.unwrap_or(1)).filter(|hops| (0..=3).contains(hops));
        let hops = hops.ok_or_else(|| invalid("hops", "`hops` must be from 0 to 3."))?;
        let limit =
            count("limit", request.limit.map(|limit| limit.min(VISITS as u64)), 200, VISITS)?;
        let types = request.types.unwrap_or_default();
        at_most("types", types.len(), 64, "types")?;
        let wanted = |kind: &String| types.is_empty() || types.contains(kind);
        let mut scope = self.scope(&[memory], None).await?;

        let mut frontier = match &request.around {
            Some(record) => {
                let homes = self.homes(HashSet::from([record])).await?;
                let home = homes
                    .get(record)
                    .filter(|home| scope.ids.contains(home))
                    .ok_or_else(no_record)?;
                vec![self.head(home, record, None).await?]
            }
            None => {
                self.stamped(
                    &self
                        .newest(&Select::active(&scope.ids).of_types(&types), None, limit + 1)
                        .await?,
                )
                .await?
            }
        };
        let (mut seen, mut records, mut truncated) = (HashSet::new(), Vec::new(), false);
        for hop in 0..=hops {
            frontier.retain(|version| seen.insert(version.id.clone()));
            let reached = self.show(frontier, None).await?;
            records.extend(reached.iter().filter(|record| wanted(&record.r#type)).cloned());
            if seen.len() > VISITS {
                scope.degraded.push(format!("graph:capped_at_{VISITS}_records"));
            }
            truncated = records.len() > limit || seen.len() > VISITS;
            if truncated || hop == hops {
                break;
            }
            // Of the newest so many, some may have been seen, but enough are new to pass the limit.
            let most = if types.is_empty() { limit + 1 } else { VISITS + 1 };
            let holders = if request.around.is_some() { &scope.ids[..] } else { &[] };
            frontier = self.next_to(&reached, holders, &seen, most).await?;
        }
        records.truncate(limit);
        let edges = edges(&records);
        let nodes = records.into_iter().map(|record| {
            let name = self.visible(&record.memory_id).map(|node| node.name.clone());
            let memory = MemoryGraphNodesItemMemory {
                name,
                ..MemoryGraphNodesItemMemory::new(&record.memory_id)
            };
            MemoryGraphNodesItem::new(record, memory)
        });
        Ok(MemoryGraph::new(nodes.collect(), edges, truncated)
            .with_object("memory.graph")
            .with_degraded(scope.degraded))
    }

    /// The readable records that `reached` refer to, and those in `holders` that refer to them.
    async fn next_to(
        &self,
        reached: &[MemoryRecord],
        holders: &[String],
        seen: &HashSet<String>,
        most: usize,
    ) -> Result<Vec<Version>> {
        let references = reached.iter().flat_map(|record| record.references.iter().flatten());
        let targets =
            references.filter(|it| it.available == Some(true) && !seen.contains(&it.record_id));
        let mut targets: Vec<_> = targets.map(|reference| reference.record_id.clone()).collect();
        targets.sort();
        targets.dedup();
        let mut next = Vec::new();
        for targets in targets.chunks(most) {
            if next.len() < most {
                next.extend(self.active(targets).await?);
            }
        }
        let mut stamps = HashSet::new();
        for reached in reached.chunks(64).filter(|_| !holders.is_empty()) {
            if stamps.len() < most {
                let terms =
                    Match::Any(reached.iter().map(|record| terms::refers_to(&record.id)).collect());
                stamps.extend(
                    self.newest(&Select::active(holders).matching(terms), None, most).await?,
                );
            }
        }
        let mut stamps = Vec::from_iter(stamps);
        stamps.sort_by(|one, other| other.cmp(one));
        next.extend(self.stamped(&stamps).await?);
        Ok(next)
    }
}

/// The references between `records`, and theirs to what the caller may not read.
fn edges(records: &[MemoryRecord]) -> Vec<MemoryGraphEdgesItem> {
    let nodes: HashSet<_> = records.iter().map(|record| &record.id).collect();
    let mut edges = Vec::new();
    for record in records {
        for reference in record.references.iter().flatten() {
            let available = reference.available == Some(true);
            if !available || nodes.contains(&reference.record_id) {
                let from = MemoryRecordRef::new(&record.id).with_memory_id(&record.memory_id);
                let to = MemoryRecordRef {
                    memory_id: reference.memory_id.clone(),
                    ..MemoryRecordRef::new(&reference.record_id)
                };
                edges.push(MemoryGraphEdgesItem {
                    rel: reference.rel.clone(),
                    ..MemoryGraphEdgesItem::new(from, to, available)
                });
            }
        }
    }
    edges
}
