//! Names for instants (§5.3).

use specloom_generated::uhp::{MemorySnapshot, MemorySnapshotCreate, MemorySnapshotList};

use crate::store::{Row, sql};
use crate::uhp::memories::access::Access;
use crate::uhp::memories::clock::{self, Micros};
use crate::uhp::memories::error::{Result, at_most, named};
use crate::uhp::memories::member::Privileges;
use crate::uhp::memories::new_id;

impl Access {
    pub async fn create_snapshot(
        &mut self,
        memory: &str,
        request: MemorySnapshotCreate,
    ) -> Result<MemorySnapshot> {
        self.require(memory, Privileges::WRITE).await?;
        let (id, name, message) =
            (new_id("hsnap"), request.name, request.message.unwrap_or_default());
        named("name", &name)?;
        at_most("message", message.chars().count(), 2000, "characters")?;
        // While the memory is held, no write from before this instant is still on its way.
        let mut change = self.begin(memory).await?;
        let at = clock::tick();
        let insert = sql(
            "INSERT INTO memory_snapshots (memory_id, id, name, message, taken_at) VALUES ($1, $2, $3, $4, $5)",
        );
        change.push(insert.bind(memory).bind(&id).bind(&name).bind(&message).bind(at));
        change.commit().await?;
        Ok(snapshot(memory, id, name, message, at))
    }

    pub async fn list_snapshots(&mut self, memory: &str) -> Result<MemorySnapshotList> {
        self.require(memory, Privileges::READ).await?;
        let query = sql(
            "SELECT id, name, message, taken_at FROM memory_snapshots WHERE memory_id = $1 ORDER BY taken_at",
        );
        let read =
            |row: &Row| Ok(snapshot(memory, row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?));
        let snapshots = self
            .store
            .all(query.bind(memory))
            .await?
            .iter()
            .map(read)
            .collect::<Result<Vec<_>>>()?;
        Ok(MemorySnapshotList::default().with_data(snapshots))
    }
}

fn snapshot(memory: &str, id: String, name: String, message: String, at: Micros) -> MemorySnapshot {
    MemorySnapshot::new(id, name, clock::spell(at))
        .with_object("memory.snapshot")
        .with_memory_id(memory)
        .with_message(message)
}
