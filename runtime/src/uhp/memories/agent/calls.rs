//! Runs one call of a memory tool, by the same operations as the routes.

use std::collections::HashSet;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use specloom_generated::uhp::operations::{ListMemoriesParams, ListMemoryRecordsParams};
use specloom_generated::uhp::{MemoryRecall, MemoryRecord};

use super::briefing::brief;
use crate::uhp::memories::access::Access;
use crate::uhp::memories::error::{Result, invalid, no_record};
use crate::uhp::memories::member::Privileges;
use crate::uhp::memories::record::Draft;
use crate::uhp::{ApiError, ErrorCode};

/// How many characters of each record a tool shows when it gives several.
const EXCERPT: usize = 2000;

#[derive(Clone, Copy)]
pub(super) enum Verb {
    List,
    Recall,
    Graph,
    Get,
    RunQuery,
    Query,
    Remember,
    Revise,
    Forget,
}

pub(super) struct Call {
    pub access: Access,
    pub arguments: Map<String, Value>,
    pub default: Option<String>,
}

impl Call {
    pub async fn run(mut self, verb: Verb) -> Result<Value> {
        let named: Option<String> = self.take("memory_id")?;
        match verb {
            Verb::List => self.list(named).await,
            Verb::Recall => {
                let request = self.rest()?;
                let found = match named {
                    Some(memory) => self.access.recall(memory, request).await?,
                    None => {
                        let given = self.given().await?;
                        self.access.recall_below(&given, request).await?
                    }
                };
                Ok(results(&found))
            }
            Verb::Graph => {
                self.arguments.entry("limit").or_insert(50.into());
                let memory =
                    match self.arguments.get("around").and_then(Value::as_str).map(str::to_owned) {
                        Some(record) => self.home(named, &record).await?,
                        None => self.memory(named, Privileges::READ).await?,
                    };
                let graph = self.access.graph(memory, self.rest()?).await?;
                let nodes = briefs(graph.nodes.iter().map(|node| &node.record));
                Ok(
                    json!({"nodes": nodes, "truncated": graph.truncated, "degraded": graph.degraded}),
                )
            }
            Verb::RunQuery => {
                let (name, params): (String, Option<_>) =
                    (self.take("name")?, self.take("params")?);
                let memory = self.memory(named, Privileges::READ).await?;
                Ok(results(
                    &self.access.run_query(memory, &name, params.unwrap_or_default()).await?,
                ))
            }
            Verb::Query => {
                let memory = self.memory(named, Privileges::READ).await?;
                Ok(results(&self.access.free_query(memory, self.rest()?).await?))
            }
            Verb::Remember => {
                let memory = self.memory(named, Privileges::WRITE).await?;
                Ok(brief(
                    &self.access.remember(&memory, Draft::of(&self.arguments)?, None, None).await?,
                    EXCERPT,
                ))
            }
            Verb::Get | Verb::Revise | Verb::Forget => {
                let (record, as_of): (String, Option<String>) =
                    (self.take("record_id")?, self.take("as_of")?);
                let memory = self.home(named, &record).await?;
                Ok(match verb {
                    Verb::Get => brief(
                        &self.access.get_record(&memory, &record, as_of.as_deref()).await?,
                        usize::MAX,
                    ),
                    Verb::Revise => brief(
                        &self
                            .access
                            .revise(&memory, &record, Draft::of(&self.arguments)?, None, None)
                            .await?,
                        EXCERPT,
                    ),
                    _ => brief(&self.access.forget(&memory, &record, None).await?, 0),
                })
            }
        }
    }

    async fn list(mut self, memory: Option<String>) -> Result<Value> {
        let (cursor, limit): (_, Option<i64>) = (self.take("cursor")?, self.take("limit")?);
        let Some(memory) = memory else {
            let params = ListMemoriesParams {
                granted: Some(true),
                cursor,
                limit,
                ..ListMemoriesParams::default()
            };
            let list = self.access.list_memories(params).await?;
            return Ok(json!({"memories": list.data, "next": list.next.value()}));
        };
        let params = ListMemoryRecordsParams {
            r#type: self.take("type")?,
            cursor,
            limit: limit.or(Some(20)),
            ..Default::default()
        };
        let page = self.access.list_records(memory.clone(), params).await?;
        let queries = self.access.list_queries(&memory).await?.data.into_iter().flatten();
        let queries: Vec<_> = queries
            .map(|it| json!({"name": it.name, "description": it.description, "params": it.params}))
            .collect();
        let records = briefs(page.data.iter().flatten());
        Ok(
            json!({"records": records, "next": page.next.value(), "parent": page.parent, "children": page.children, "queries": queries}),
        )
    }

    /// The memory that was named, or the default, or the only one where the agent may do `wanted`.
    async fn memory(&mut self, named: Option<String>, wanted: Privileges) -> Result<String> {
        if let Some(memory) = named.or(self.default.take()) {
            return Ok(memory);
        }
        let mut given = self.given().await?;
        given.retain(|id| self.access.may(id, wanted));
        let only = given.pop().filter(|_| given.is_empty());
        only.ok_or_else(|| invalid("memory_id", "You have no default memory; give `memory_id`."))
    }

    /// The memory that was named, or else the one that holds `record`.
    async fn home(&mut self, named: Option<String>, record: &String) -> Result<String> {
        if let Some(memory) = named {
            return Ok(memory);
        }
        let home = self.access.homes(HashSet::from([record])).await?.remove(record);
        home.filter(|home| self.access.visible(home).is_some()).ok_or_else(no_record)
    }

    async fn given(&mut self) -> Result<Vec<String>> {
        let given = Some(self.access.given().await?).filter(|given| !given.is_empty());
        given.ok_or_else(|| ApiError::new(ErrorCode::MemoriesNotAttached, "You hold no memory."))
    }

    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let value = self.arguments.shift_remove(name).unwrap_or_default();
        serde_json::from_value(value).map_err(|error| invalid(name, format!("`{name}`: {error}.")))
    }

    /// The arguments not yet taken, as the request that the route would get.
    fn rest<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_value(self.arguments.clone().into())
            .map_err(|error| invalid("arguments", format!("{error}.")))
    }
}

fn briefs<'a>(records: impl Iterator<Item = &'a MemoryRecord>) -> Value {
    records.map(|record| brief(record, EXCERPT)).collect()
}

fn results(recall: &MemoryRecall) -> Value {
    let results = recall.results.iter().map(|hit| json!({"memory": hit.memory.name, "why": hit.why, "record": brief(&hit.record, EXCERPT)}));
    json!({"results": results.collect::<Value>(), "parent": recall.parent, "children": recall.children, "degraded": recall.degraded})
}
