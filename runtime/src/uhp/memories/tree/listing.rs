//! Reading and listing memories, with nothing of those that the caller may not see (§2).

use std::collections::HashMap;

use specloom_generated::support::{Extra, Field};
use specloom_generated::uhp::operations::ListMemoriesParams;
use specloom_generated::uhp::{Memory, MemoryChildren, MemoryList, MemoryNeighbour, MemoryRecords};

use crate::store::Query;
use crate::uhp::memories::access::{Access, LEVELS, Node};
use crate::uhp::memories::error::{Result, count, invalid, no_memory};
use crate::uhp::memories::member::Privileges;
use crate::uhp::memories::provider;

/// How many children a recall or a list of records names.
const NEIGHBOURS: usize = 200;

/// Where a caller can go from a memory (§6.1).
#[derive(Default)]
pub struct Neighbours {
    pub parent: Option<MemoryNeighbour>,
    pub children: Vec<MemoryNeighbour>,
    pub degraded: Option<String>,
}

impl Access {
    pub async fn get_memory(&mut self, id: String) -> Result<Memory> {
        self.require(&id, Privileges::READ).await?;
        self.describe(&[id]).await?.pop().ok_or_else(no_memory)
    }

    pub async fn list_memories(&mut self, params: ListMemoriesParams) -> Result<MemoryList> {
        let limit = count("limit", params.limit, 200, 1000)?;
        let cursor = params.cursor.unwrap_or_default();
        let mut keyed: Vec<(String, String)> =
            match (params.parent, params.ancestor, params.granted == Some(true)) {
                (Some(parent), None, false) => {
                    self.require(&parent, Privileges::NONE).await?;
                    let children = self.children(&parent, &cursor, limit + 1).await?;
                    children.into_iter().map(|id| (id.clone(), id)).collect()
                }
                (None, Some(ancestor), false) => {
                    self.require(&ancestor, Privileges::NONE).await?;
                    let below = self.descendants(&[ancestor], LEVELS, usize::MAX).await?;
                    self.by_height(below.into_iter().filter(|id| self.may(id, Privileges::READ)))
                }
                (None, None, granted) => {
                    let given = self.given().await?;
                    let enters = |id: &String| {
                        self.visible(id).is_some_and(|node| self.visible_parent(node).is_none())
                    };
                    self.by_height(given.into_iter().filter(|id| granted || enters(id)))
                }
                _ => {
                    return Err(invalid(
                        "parent",
                        "Give only one of `parent`, `ancestor` and `granted`.",
                    ));
                }
            };
        keyed.retain(|(key, _)| *key > cursor);
        let next = (keyed.len() > limit).then(|| keyed[limit - 1].0.clone());
        let page: Vec<_> = keyed.into_iter().take(limit).map(|(_, id)| id).collect();
        let list = MemoryList::default().with_object("list").with_data(self.describe(&page).await?);
        Ok(MemoryList { next: next.into(), ..list })
    }

    /// Loads the memories where the member's privileges begin or change, highest first.
    pub async fn given(&mut self) -> Result<Vec<String>> {
        let query = self.query("SELECT DISTINCT memory_id FROM memory_grants WHERE principal");
        let ids = self.ids(query.among(&self.principals)).await?;
        let changes = |id: &String| {
            let above = |node: &Node| {
                node.parent.as_ref().map_or(Privileges::NONE, |id| self.privileges(id))
            };
            self.visible(id).is_some_and(|node| above(node) != self.privileges(id))
        };
        Ok(self.by_height(ids.into_iter().filter(changes)).into_iter().map(|(_, id)| id).collect())
    }

    /// The readable parent and children of a loaded memory.
    pub async fn neighbours(&mut self, id: &str) -> Result<Neighbours> {
        let mut ids = self.children(id, "", NEIGHBOURS + 1).await?;
        let degraded = (ids.len() > NEIGHBOURS).then(|| format!("children:capped_at_{NEIGHBOURS}"));
        ids.truncate(NEIGHBOURS);
        let parent = self.visible(id).and_then(|node| node.parent.clone());
        ids.extend(parent.clone());
        ids.retain(|id| self.may(id, Privileges::READ));
        let mut children: Vec<_> = self.describe(&ids).await?.into_iter().map(neighbour).collect();
        let parent = children.pop_if(|last| last.id == parent);
        Ok(Neighbours { parent, children, degraded })
    }

    /// Loaded memories as the member sees them.
    pub async fn describe(&self, ids: &[String]) -> Result<Vec<Memory>> {
        let mut children = HashMap::<String, i64>::new();
        if !ids.is_empty() {
            let query =
                self.query("SELECT parent_id, count(*) FROM memories m WHERE parent_id").among(ids);
            for row in
                self.store.all(self.only_visible(query).sql("GROUP BY parent_id").finish()).await?
            {
                children.insert(row.get(0)?, row.get(1)?);
            }
        }
        let describe = |node: &Node| {
            let privileges = self.privileges(&node.id);
            let mut ancestors: Vec<_> =
                self.visible_ancestors(node).map(|node| node.id.clone()).collect();
            let parent_id = ancestors.first().cloned().into();
            ancestors.reverse();
            let count = Field::from(privileges.allow(Privileges::READ).then_some(node.records));
            Memory { parent_id, ..Memory::new(&node.id, &node.name, privileges.names()) }
                .with_object("memory")
                .with_description(&node.description)
                .with_ancestors(ancestors)
                .with_restricted(node.restricted)
                .with_provider(provider::ID)
                .with_records(MemoryRecords { count, ..MemoryRecords::default() })
                .with_children(
                    MemoryChildren::default()
                        .with_count(children.get(&node.id).copied().unwrap_or(0)),
                )
                .with_created_at(node.created_at / 1000)
                .with_updated_at(node.updated_at / 1000)
        };
        Ok(ids.iter().filter_map(|id| self.lineage(id).next()).map(describe).collect())
    }

    /// Loads a page of the visible children of a visible memory, oldest first.
    async fn children(&mut self, parent: &str, after: &str, limit: usize) -> Result<Vec<String>> {
        let query = self
            .query("SELECT id FROM memories m WHERE parent_id =")
            .value(parent)
            .sql("AND id >")
            .value(after);
        let mut ids =
            self.ids(self.only_visible(query).sql("ORDER BY id LIMIT").value(limit)).await?;
        ids.retain(|id| self.visible(id).is_some());
        Ok(ids)
    }

    /// Narrows the children `m` of visible memories to those that are visible too.
    fn only_visible(&self, query: Query) -> Query {
        query
            .sql("AND (restricted = 0 OR EXISTS (SELECT 1 FROM memory_grants WHERE memory_id = m.id AND principal")
            .among(&self.principals)
            .sql("))")
    }

    /// Loads the memories that `query` names.
    async fn ids(&mut self, query: Query) -> Result<Vec<String>> {
        let rows = self.store.all(query.finish()).await?;
        let ids = rows.iter().map(|row| Ok(row.get(0)?)).collect::<Result<Vec<String>>>()?;
        self.load(&ids).await?;
        Ok(ids)
    }

    fn visible_ancestors<'a>(&'a self, node: &Node) -> impl Iterator<Item = &'a Node> {
        self.lineage(&node.id).skip(1).take_while(|node| self.privileges(&node.id).any())
    }

    /// Sorts memories highest first, and gives each with the cursor that stands for its place.
    fn by_height(&self, ids: impl Iterator<Item = String>) -> Vec<(String, String)> {
        let height =
            |id: &str| self.lineage(id).filter(|node| self.privileges(&node.id).any()).count();
        let mut keyed: Vec<_> = ids.map(|id| (format!("{:02}{id}", height(&id)), id)).collect();
        keyed.sort();
        keyed
    }
}

fn neighbour(memory: Memory) -> MemoryNeighbour {
    let counted = |count: Option<i64>| Some(Extra::from_iter([("count", count.into())]));
    MemoryNeighbour {
        id: Some(memory.id),
        name: Some(memory.name),
        description: memory.description,
        records: counted(memory.records.and_then(|records| records.count.into_option())),
        children: counted(memory.children.and_then(|children| children.count)),
        privileges: Some(memory.privileges),
        ..MemoryNeighbour::default()
    }
}
