//! A pool of connections to either database.
//!
//! The pool in `sqlx` makes a round trip each time a connection comes back, which doubles the
//! cost of a primary-key read. This one takes back only connections whose last call ended cleanly.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    Statement, StoreError, Value,
    dialect::{Backend, Connection, Dialect, PATIENCE, Reply, Role},
};

pub(super) struct Pool {
    backend: Arc<dyn Backend>,
    role: Role,
    idle: Mutex<Vec<Box<dyn Connection>>>,
    room: Arc<Semaphore>,
}

impl Pool {
    pub(super) fn new(backend: &Arc<dyn Backend>, role: Role, size: usize) -> Arc<Self> {
        let room = Arc::new(Semaphore::new(size));
        Arc::new(Self { backend: backend.clone(), role, idle: Mutex::default(), room })
    }

    pub(super) async fn acquire(self: &Arc<Self>) -> Result<Pooled, StoreError> {
        let permit = tokio::time::timeout(PATIENCE, self.room.clone().acquire_owned())
            .await
            .map_err(|_| StoreError::away("no database connection became free"))?
            .map_err(|_| StoreError::Closed)?;
        let idle = self.idle.lock().pop();
        let connection = match idle {
            Some(connection) => connection,
            None => self.backend.connect(self.role).await?,
        };
        let pool = self.clone();
        Ok(Pooled { pool, connection: Some(connection), in_transaction: false, _permit: permit })
    }

    pub(super) async fn close(&self) {
        let idle = std::mem::take(&mut *self.idle.lock());
        for connection in idle {
            connection.close().await;
        }
    }
}

/// A connection on loan. One dropped in mid-call or mid-transaction is closed, which rolls back.
pub(super) struct Pooled {
    pool: Arc<Pool>,
    connection: Option<Box<dyn Connection>>,
    in_transaction: bool,
    _permit: OwnedSemaphorePermit,
}

impl Pooled {
    pub(super) fn dialect(&self) -> Dialect {
        self.pool.backend.dialect()
    }

    pub(super) async fn run(&mut self, statement: &Statement) -> Result<Reply, StoreError> {
        let values: Vec<_> = statement.values.iter().collect();
        let text = self.dialect().spell(&statement.text, 1, values.len());
        self.run_text(&text, &values).await
    }

    pub(super) async fn run_text(
        &mut self,
        text: &str,
        values: &[&Value],
    ) -> Result<Reply, StoreError> {
        let mut connection =
            self.connection.take().ok_or_else(|| StoreError::away("the connection broke"))?;
        metrics::counter!("specloom_queries_total").increment(1);
        let reply = connection.run(text, values).await;
        match reply {
            // What broke this connection has most likely broken the idle ones too.
            Err(StoreError::Away(_)) => self.pool.idle.lock().clear(),
            _ => self.connection = Some(connection),
        }
        reply
    }

    pub(super) async fn begin(&mut self) -> Result<(), StoreError> {
        self.in_transaction = true;
        self.run_text(self.dialect().begin(), &[]).await.map(drop)
    }

    pub(super) async fn commit(&mut self) -> Result<(), StoreError> {
        self.end("COMMIT").await
    }

    /// Undoes the transaction; if that fails, closing the connection does.
    pub(super) async fn roll_back(mut self) {
        self.end("ROLLBACK").await.ok();
    }

    async fn end(&mut self, command: &str) -> Result<(), StoreError> {
        self.run_text(command, &[]).await?;
        self.in_transaction = false;
        Ok(())
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        if !self.in_transaction {
            self.pool.idle.lock().extend(self.connection.take());
        }
    }
}
