//! An agent and its memories (§9).
//!
//! Principals share the configured harnesses, so a harness is a different member for each of them
//! (ruling `agents-belong-to-their-caller`).

mod briefing;
mod calls;
mod sessions;
mod tools;

use std::collections::HashSet;

use parking_lot::RwLock;
use specloom_generated::support::Field;
use specloom_generated::uhp::{HarnessMemories, HarnessMemoriesDataItem, HarnessMemorySettings};
use tokio::sync::OnceCell;

pub(super) use sessions::Sessions;

use super::Memories;
use super::error::{Result, invalid};
use super::member::{AGENT, Member, Privileges};
use crate::auth::Principal;
use crate::store::{Dialect, Row, Store, StoreError, sql};
use crate::uhp::server::ids;

/// A harness as one principal runs it.
struct Agent {
    member: Member,
    default_memory: Option<String>,
    observe: bool,
}

/// The agents that have been given an id. No other can hold a grant.
pub(super) struct Agents {
    store: Store,
    /// The principals that have one, if this is the only node. Others' tasks then cost no query.
    owners: OnceCell<RwLock<HashSet<Principal>>>,
}

impl Agents {
    pub fn new(store: Store) -> Self {
        Self { store, owners: OnceCell::new() }
    }

    async fn find(&self, owner: &Principal, harness: &str) -> Result<Option<Agent>> {
        if self.store.dialect() == Dialect::Sqlite && !self.owners().await?.read().contains(owner) {
            return Ok(None);
        }
        let find = sql(
            "SELECT member, default_memory, observe FROM memory_agents WHERE principal = $1 AND harness = $2",
        );
        self.store.optional(find.bind(owner).bind(harness)).await?.as_ref().map(read).transpose()
    }

    /// Finds the agent, giving it an id if it has none. The id cannot be guessed, so only those
    /// whom the owner tells can put a memory in front of it.
    async fn enrol(&self, owner: &Principal, harness: &str) -> Result<Agent> {
        if let Some(agent) = self.find(owner, harness).await? {
            return Ok(agent);
        }
        self.owners().await?.write().insert(owner.clone());
        let member = format!("{}.{:032x}", ids::harness(harness), rand::random::<u128>());
        let insert = sql(
            "INSERT INTO memory_agents (principal, harness, member, observe) VALUES ($1, $2, $3, 1) \
             ON CONFLICT (principal, harness) DO UPDATE SET member = memory_agents.member \
             RETURNING member, default_memory, observe",
        );
        read(&self.store.execute(insert.bind(owner).bind(harness).bind(member)).await?[0])
    }

    async fn owners(&self) -> Result<&RwLock<HashSet<Principal>>> {
        let load = || async {
            let rows = self.store.all(sql("SELECT DISTINCT principal FROM memory_agents")).await?;
            rows.iter()
                .map(|row| row.get(0))
                .collect::<std::result::Result<_, StoreError>>()
                .map(RwLock::new)
        };
        Ok(self.owners.get_or_try_init(load).await?)
    }
}

fn read(row: &Row) -> Result<Agent> {
    Ok(Agent {
        member: Member { id: row.get(0)? },
        default_memory: row.get(1)?,
        observe: row.get(2)?,
    })
}

impl Memories {
    /// Applies `settings`, which may be empty, and says what the agent holds.
    pub(super) async fn harness_memories(
        &self,
        caller: &Principal,
        harness: &str,
        settings: HarnessMemorySettings,
    ) -> Result<HarnessMemories> {
        let harness = self.engine.harness(caller, ids::parse_harness(harness)?).await?;
        let mut agent = self.agents.enrol(caller, &harness.id).await?;
        let mut access = self.access_of(agent.member.clone());
        if let Some(memory) = settings.default_memory_id.value() {
            access.load(&[memory]).await?;
            if !access.may(memory, Privileges::WRITE) {
                return Err(invalid(
                    "default_memory_id",
                    "The agent may not write to this memory; grant it `write` first.",
                ));
            }
        }
        if !settings.default_memory_id.is_absent() || settings.observe.is_some() {
            let update = sql("UPDATE memory_agents SET default_memory = CASE WHEN $2 = 1 THEN default_memory ELSE $3 END, \
                 observe = COALESCE($4, observe) WHERE member = $1 RETURNING member, default_memory, observe")
            .bind(&agent.member.id)
            .bind(settings.default_memory_id.is_absent())
            .bind(settings.default_memory_id.into_option())
            .bind(settings.observe);
            agent = read(&self.engine.store().execute(update).await?[0])?;
        }
        access.load(agent.default_memory.as_slice()).await?;
        let default = agent.default_memory.filter(|memory| access.may(memory, Privileges::WRITE));
        let given = access.given().await?;
        let data = given.iter().filter_map(|id| access.visible(id)).map(|node| {
            HarnessMemoriesDataItem::new(&node.id, access.privileges(&node.id).names())
                .with_name(&node.name)
                .with_default(default.as_ref() == Some(&node.id))
        });
        let memories = HarnessMemories::new(agent.member.principal(), data.collect());
        Ok(HarnessMemories {
            default_memory_id: Field::from(default),
            ..memories.with_object("harness.memories").with_observe(agent.observe)
        })
    }

    /// `principal` in full. `member:` and a harness's id is short for the caller's agent there.
    pub(super) async fn grantee(&self, caller: &Principal, principal: String) -> Result<String> {
        let Some(id) = principal.strip_prefix("member:").filter(|id| id.starts_with(AGENT)) else {
            return Ok(principal);
        };
        let known = sql("SELECT 1 FROM memory_agents WHERE member = $1").bind(id);
        if self.engine.store().optional(known).await?.is_some() {
            return Ok(principal);
        }
        let harness = self.engine.harness(caller, ids::parse_harness(id)?).await?;
        Ok(self.agents.enrol(caller, &harness.id).await?.member.principal())
    }
}
