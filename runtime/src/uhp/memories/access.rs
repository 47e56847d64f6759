//! The tree as one member sees it during one request (§3.1 to §3.3).

use std::collections::{HashMap, HashSet};

use super::clock::Micros;
use super::error::{Result, no_memory};
use super::member::{Groups, Member, Privileges};
use crate::store::{Query, Store};
use crate::uhp::{ApiError, ErrorCode};

/// How many levels a tree may have.
pub(super) const LEVELS: usize = 32;
/// How many descendants one search covers, nearest first.
const SUBTREE: usize = 5000;

/// A row of `memories`, with what the member was granted on that very memory.
pub(super) struct Node {
    pub id: String,
    pub parent: Option<String>,
    pub name: String,
    pub description: String,
    pub restricted: bool,
    pub records: i64,
    pub created_at: Micros,
    pub updated_at: Micros,
    granted: Privileges,
}

/// The readable memories that a search covers.
#[derive(Default)]
pub(super) struct Scope {
    pub ids: Vec<String>,
    /// How many active records each holds.
    pub sizes: Vec<usize>,
    /// What to tell the caller was left out.
    pub degraded: Vec<String>,
}

impl Scope {
    pub fn records(&self) -> usize {
        self.sizes.iter().sum()
    }
}

/// Every operation is a method of this, and first asks it what the member may do.
///
/// It remembers the memories that it has read, each with its ancestors, so it must not outlive a
/// request or a call of a tool.
pub(super) struct Access {
    pub store: Store,
    pub member: Member,
    pub principals: Vec<String>,
    nodes: HashMap<String, Node>,
}

impl Access {
    pub fn new(store: Store, groups: &Groups, member: Member) -> Self {
        Self { store, principals: groups.principals(&member), member, nodes: HashMap::new() }
    }

    pub fn query(&self, text: &'static str) -> Query {
        Query::new(self.store.dialect(), text)
    }

    /// The memory `id`, if the member may do `wanted` there.
    pub async fn require(&mut self, id: &str, wanted: Privileges) -> Result<&Node> {
        self.load(&[id]).await?;
        let held = self.privileges(id);
        let node = self.visible(id).ok_or_else(no_memory)?;
        if !held.allow(wanted) {
            let wanted = wanted.names::<&str>().join("` and `");
            let message = format!("This takes `{wanted}` on the memory.");
            return Err(ApiError::new(ErrorCode::MemoryForbidden, message));
        }
        Ok(node)
    }

    /// What the member may do in a memory that has been loaded; nothing in any other.
    pub fn privileges(&self, id: &str) -> Privileges {
        self.inheritance(id).fold(Privileges::NONE, |held, node| held | node.granted)
    }

    pub fn may(&self, id: &str, wanted: Privileges) -> bool {
        self.privileges(id).allow(wanted)
    }

    /// A loaded memory, unless the member must not learn that it exists.
    pub fn visible(&self, id: &str) -> Option<&Node> {
        self.nodes.get(id).filter(|_| self.privileges(id).any())
    }

    pub fn visible_parent(&self, node: &Node) -> Option<&Node> {
        self.visible(node.parent.as_ref()?)
    }

    /// A loaded memory and its ancestors, upwards, visible or not.
    pub fn lineage(&self, id: &str) -> impl Iterator<Item = &Node> {
        let parent = |node: &&Node| self.nodes.get(node.parent.as_ref()?);
        // Rows read on both sides of a move could form a loop.
        std::iter::successors(self.nodes.get(id), parent).take(LEVELS)
    }

    /// The memories whose grants reach `id`: itself, and its ancestors up to the cutoff.
    pub fn inheritance(&self, id: &str) -> impl Iterator<Item = &Node> {
        let mut open = true;
        self.lineage(id).take_while(move |node| std::mem::replace(&mut open, !node.restricted))
    }

    /// Drops what was loaded, after a change to the tree.
    pub fn refresh(&mut self) {
        self.nodes.clear();
    }

    /// Loads these memories, if they exist, with their ancestors.
    pub async fn load(&mut self, ids: &[impl AsRef<str> + Sync]) -> Result<()> {
        let mut missing: Vec<&str> = ids.iter().map(AsRef::as_ref).collect();
        missing.retain(|id| !self.nodes.contains_key(*id));
        if missing.is_empty() {
            return Ok(());
        }
        let wanted = self
            .query("WITH RECURSIVE wanted (id) AS (SELECT id FROM memories WHERE id")
            .among(missing)
            .sql(
                "UNION SELECT m.parent_id FROM wanted JOIN memories m ON m.id = wanted.id \
             WHERE m.parent_id IS NOT NULL)",
            );
        self.read(wanted).await.map(drop)
    }

    /// Loads up to `most` descendants of loaded memories, nearest first, visible or not.
    pub async fn descendants(
        &mut self,
        roots: &[String],
        depth: usize,
        most: usize,
    ) -> Result<Vec<String>> {
        if depth == 0 {
            return Ok(Vec::new());
        }
        let wanted = self
            .query("WITH RECURSIVE under (id, depth) AS (SELECT id, 1 FROM memories WHERE parent_id")
            .among(roots)
            .sql("UNION ALL SELECT m.id, depth + 1 FROM under JOIN memories m ON m.parent_id = under.id WHERE depth <")
            .value(depth.min(LEVELS))
            .sql("), wanted (id) AS (SELECT id FROM under LIMIT")
            .value(most)
            .sql(")");
        self.read(wanted).await
    }

    /// What a search of loaded memories covers, `depth` levels down or else all the way (§6.1).
    pub async fn scope(&mut self, roots: &[String], depth: Option<u64>) -> Result<Scope> {
        let depth = depth.and_then(|depth| depth.try_into().ok()).unwrap_or(LEVELS);
        let below = self.descendants(roots, depth, SUBTREE + 1).await?;
        let mut scope = Scope::default();
        if below.len() > SUBTREE {
            scope.degraded.push(format!("subtree:capped_at_{SUBTREE}_memories"));
        }
        let all: HashSet<_> = roots.iter().cloned().chain(below).collect();
        scope.ids = all.into_iter().filter(|id| self.may(id, Privileges::READ)).collect();
        let size = |id| self.nodes[id].records.try_into().unwrap_or(0);
        scope.sizes = scope.ids.iter().map(size).collect();
        Ok(scope)
    }

    /// Reads the memories in `wanted`, a common table expression, and gives their ids.
    async fn read(&mut self, wanted: Query) -> Result<Vec<String>> {
        let query = wanted
            .sql(
                "SELECT m.id, parent_id, name, description, restricted, records, created_at, updated_at, privileges \
                 FROM wanted CROSS JOIN memories m LEFT JOIN memory_grants g ON g.memory_id = m.id AND g.principal",
            )
            .among(&self.principals)
            .sql("WHERE m.id = wanted.id");
        let mut found = HashMap::<String, Node>::new();
        for row in self.store.all(query.finish()).await? {
            let id: String = row.get(0)?;
            let earlier = found.get(&id).map_or(Privileges::NONE, |node| node.granted);
            let node = Node {
                id: id.clone(),
                parent: row.get(1)?,
                name: row.get(2)?,
                description: row.get(3)?,
                restricted: row.get(4)?,
                records: row.get(5)?,
                created_at: row.get(6)?,
                updated_at: row.get(7)?,
                granted: earlier | Privileges(row.get::<Option<i64>>(8)?.unwrap_or(0)),
            };
            found.insert(id, node);
        }
        let ids = found.keys().cloned().collect();
        self.nodes.extend(found);
        Ok(ids)
    }
}
