//! Creating, changing and deleting memories (§2).

mod grants;
mod listing;
mod purge;

use specloom_generated::support::Field;
use specloom_generated::uhp::{Memory, MemoryCreate, MemoryDeleted, MemoryUpdate};

pub(super) use purge::purge_in_background;

use super::access::{Access, LEVELS};
use super::error::{Result, at_most, invalid, named, no_memory};
use super::member::Privileges;
use super::{clock, new_id, provider};
use crate::store::{Blobs, Transaction, sql};

impl Access {
    pub async fn create_memory(&mut self, request: MemoryCreate) -> Result<Memory> {
        check_labels(Some(&request.name), request.description.as_deref())?;
        let mut change = self.hold_tree().await?;
        let parent = request.parent_id.into_option();
        if let Some(parent) = &parent {
            self.require(parent, Privileges::CREATE).await?;
            check_levels(self.lineage(parent).count() + 1)?;
        }
        provider::check(request.provider.as_deref())?;
        let id = new_id("hmem");
        let insert = sql("INSERT INTO memories (id, parent_id, name, description, restricted, records, created_at, updated_at) \
             VALUES ($1, $2, $3, $4, $5, 0, $6, $6)")
        .bind(&id)
        .bind(parent)
        .bind(request.name)
        .bind(request.description.unwrap_or_default())
        .bind(request.restricted.unwrap_or(false))
        .bind(clock::tick());
        change.execute(insert).await?;
        change.execute(grants::grant(&id, &self.member.principal(), Privileges::ALL, true)).await?;
        change.commit().await?;
        self.memory(&id).await
    }

    pub async fn update_memory(&mut self, id: &str, request: MemoryUpdate) -> Result<Memory> {
        let mut change = self.hold_tree().await?;
        let node = self.require(id, Privileges::NONE).await?;
        let (mut parent, restricted) = (node.parent.clone(), node.restricted);
        // Whoever sends back the null that stood for a hidden parent asks for no move.
        let shown = parent.clone().filter(|parent| self.visible(parent).is_some());
        let moved = match request.parent_id {
            Field::Absent => None,
            given => Some(given.into_option()).filter(|given| *given != shown),
        };
        let reaches_others =
            moved.is_some() || request.restricted.is_some_and(|given| given != restricted);
        let further = if reaches_others { Privileges::DELETE } else { Privileges::NONE };
        self.require(id, Privileges::WRITE | further).await?;
        check_labels(request.name.as_deref(), request.description.as_deref())?;
        provider::check(request.extra.get("provider").and_then(|provider| provider.as_str()))?;
        if let Some(moved) = moved {
            if let Some(under) = &moved {
                self.check_move(id, under).await?;
            }
            parent = moved;
        }
        let update = sql("UPDATE memories SET name = COALESCE($2, name), description = COALESCE($3, description), \
             restricted = $4, parent_id = $5, updated_at = $6 WHERE id = $1")
        .bind(id)
        .bind(request.name)
        .bind(request.description)
        .bind(request.restricted.unwrap_or(restricted))
        .bind(parent)
        .bind(clock::tick());
        change.execute(update).await?;
        change.commit().await?;
        self.refresh();
        self.memory(id).await
    }

    pub async fn delete_memory(&mut self, id: String, blobs: &Blobs) -> Result<MemoryDeleted> {
        let mut change = self.hold_tree().await?;
        self.require(&id, Privileges::DELETE).await?;
        let mut all = vec![id.clone()];
        let mut below = self.descendants(&all, LEVELS, usize::MAX).await?;
        below.sort();
        all.extend(below);
        let promise =
            self.query("INSERT INTO memory_purges (memory_id) SELECT id FROM memories WHERE id");
        change.execute(promise.among(&all).finish()).await?;
        change.execute(self.query("DELETE FROM memories WHERE id").among(&all).finish()).await?;
        change.commit().await?;
        purge_in_background(self.store.clone(), blobs.clone());
        all.retain(|id| self.visible(id).is_some());
        Ok(MemoryDeleted::default().with_id(id).with_deleted(true).with_memories(all))
    }

    /// One memory, as the reply to a change that may have cost the caller its privileges there.
    async fn memory(&mut self, id: &str) -> Result<Memory> {
        self.load(&[id]).await?;
        self.describe(&[id.to_owned()]).await?.pop().ok_or_else(no_memory)
    }

    /// Keeps every other change to a tree's shape waiting, so that what is read next stays true.
    async fn hold_tree(&mut self) -> Result<Transaction> {
        let mut change = self.store.begin().await?;
        change.lock("memory tree").await?;
        self.refresh();
        Ok(change)
    }

    async fn check_move(&mut self, id: &str, parent: &str) -> Result<()> {
        self.require(parent, Privileges::CREATE).await?;
        if self.lineage(parent).any(|node| node.id == id) {
            return Err(invalid(
                "parent_id",
                "A memory cannot move into itself or into one below it.",
            ));
        }
        let below = self.descendants(&[id.to_owned()], LEVELS, usize::MAX).await?;
        let distance =
            |below: &String| self.lineage(below).take_while(|node| node.id != id).count();
        check_levels(
            self.lineage(parent).count() + 1 + below.iter().map(distance).max().unwrap_or(0),
        )
    }
}

fn check_labels(name: Option<&str>, description: Option<&str>) -> Result<()> {
    name.map_or(Ok(()), |name| named("name", name))?;
    at_most("description", description.map_or(0, |text| text.chars().count()), 2000, "characters")
}

fn check_levels(levels: usize) -> Result<()> {
    if levels <= LEVELS {
        return Ok(());
    }
    Err(invalid("parent_id", format!("A tree of memories is limited to {LEVELS} levels.")))
}
