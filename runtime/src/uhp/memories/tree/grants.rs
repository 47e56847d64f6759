//! Who holds what on a memory (§3.1).

use specloom_generated::uhp::{Deleted, MemoryGrant, MemoryGrantCreate, MemoryGrantList};

use crate::store::{Row, Statement, sql};
use crate::uhp::memories::access::Access;
use crate::uhp::memories::error::{Result, invalid, named, no_memory};
use crate::uhp::memories::member::Privileges;
use crate::uhp::memories::new_id;
use crate::uhp::{ApiError, ErrorCode};

impl Access {
    pub async fn list_grants(&mut self, id: &str) -> Result<MemoryGrantList> {
        self.require(id, Privileges::DELETE).await?;
        let holders =
            self.inheritance(id).map(|node| &node.id).filter(|id| self.visible(id).is_some());
        let query = self
            .query("SELECT id, memory_id, principal, privileges, implicit FROM memory_grants WHERE memory_id")
            .among(holders)
            .sql("ORDER BY id");
        let rows = self.store.all(query.finish()).await?;
        let grants = rows.iter().map(|row| describe(row, id)).collect::<Result<Vec<_>>>()?;
        Ok(MemoryGrantList::default().with_data(grants))
    }

    pub async fn create_grant(
        &mut self,
        id: &str,
        request: MemoryGrantCreate,
    ) -> Result<MemoryGrant> {
        self.require(id, Privileges::DELETE).await?;
        let Some(("member" | "group", name)) = request.principal.split_once(':') else {
            return Err(invalid("principal", "A principal is `member:ID` or `group:NAME`."));
        };
        named("principal", name)?;
        if name.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')) {
            return Err(invalid("principal", "A principal is one line of printable text."));
        }
        let privileges = Privileges::parse(&request.privileges)?;
        let row = self.store.execute(grant(id, &request.principal, privileges, false)).await?.pop();
        describe(&row.ok_or_else(no_memory)?, id)
    }

    pub async fn delete_grant(&mut self, id: &str, grant: String) -> Result<Deleted> {
        self.require(id, Privileges::DELETE).await?;
        let find = sql("SELECT implicit FROM memory_grants WHERE id = $1 AND memory_id = $2");
        let Some(row) = self.store.optional(find.bind(&grant).bind(id)).await? else {
            return Err(ApiError::new(ErrorCode::MemoryNotFound, "No such grant on this memory."));
        };
        if row.get(0)? {
            return Err(invalid(
                "grant_id",
                "Whoever created a memory keeps every privilege on it.",
            ));
        }
        self.store.execute(sql("DELETE FROM memory_grants WHERE id = $1").bind(&grant)).await?;
        Ok(Deleted::default().with_id(grant).with_deleted(true))
    }
}

/// Sets a principal's privileges on a memory, and returns the grant if the memory still exists.
pub(super) fn grant(
    memory: &str,
    principal: &str,
    privileges: Privileges,
    implicit: bool,
) -> Statement {
    sql("INSERT INTO memory_grants (id, memory_id, principal, privileges, implicit) \
         SELECT $1, id, $3, $4, $5 FROM memories WHERE id = $2 {locked} \
         ON CONFLICT (memory_id, principal, implicit) DO UPDATE SET privileges = excluded.privileges \
         RETURNING id, memory_id, principal, privileges, implicit")
    .bind(new_id("hgrt"))
    .bind(memory)
    .bind(principal)
    .bind(privileges.0)
    .bind(implicit)
}

fn describe(row: &Row, asked: &str) -> Result<MemoryGrant> {
    let (id, memory, principal): (String, String, String) = (row.get(0)?, row.get(1)?, row.get(2)?);
    let mut grant = MemoryGrant::new(id, &memory, principal, Privileges(row.get(3)?).names())
        .with_object("memory.grant")
        .with_inherited(memory != asked);
    grant.extra.insert("implicit".into(), row.get::<bool>(4)?.into());
    Ok(grant)
}
