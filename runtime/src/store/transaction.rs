//! Transactions, for writes that depend on what they read.

use std::sync::Arc;

use super::{
    Row, Statement, StoreError,
    dialect::Reply,
    pool::{Pool, Pooled},
};

/// An open transaction. Dropping it undoes it.
pub struct Transaction(Option<Pooled>);

impl Transaction {
    pub(super) async fn begin(pool: &Arc<Pool>) -> Result<Self, StoreError> {
        let mut connection = pool.acquire().await?;
        if connection.begin().await.is_err() {
            // The connection may only have been left over from before a restart.
            drop(connection);
            connection = pool.acquire().await?;
            connection.begin().await?;
        }
        Ok(Self(Some(connection)))
    }

    /// Waits until no other transaction, on any node, holds `name`, and holds it to the end.
    ///
    /// # Errors
    /// If the database is away.
    pub async fn lock(&mut self, name: &str) -> Result<(), StoreError> {
        match self.connection()?.dialect().lock(name) {
            Some(statement) => self.run(statement).await.map(drop),
            None => Ok(()),
        }
    }

    /// Runs a statement and returns its rows.
    ///
    /// # Errors
    /// If the database is away or rejects it. The transaction is then over.
    pub async fn all(&mut self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        Ok(self.run(statement).await?.rows)
    }

    /// Runs a statement that gives one row at most.
    ///
    /// # Errors
    /// As for [`Transaction::all`].
    pub async fn optional(&mut self, statement: Statement) -> Result<Option<Row>, StoreError> {
        Ok(self.all(statement).await?.pop())
    }

    /// Runs a statement and returns how many rows it changed.
    ///
    /// # Errors
    /// As for [`Transaction::all`], or [`StoreError::Conflict`] if it is required and changed none.
    pub async fn execute(&mut self, statement: Statement) -> Result<u64, StoreError> {
        Ok(self.run(statement).await?.changed)
    }

    /// Commits, and returns once that is on disk.
    ///
    /// # Errors
    /// If the database is away, or an earlier statement failed.
    pub async fn commit(mut self) -> Result<(), StoreError> {
        self.connection()?.commit().await?;
        self.0 = None;
        Ok(())
    }

    async fn run(&mut self, statement: Statement) -> Result<Reply, StoreError> {
        match self.connection()?.run(&statement).await {
            Ok(reply) if statement.required && reply.changed == 0 => Err(StoreError::Conflict),
            Ok(reply) => Ok(reply),
            Err(error) => {
                // PostgreSQL would ignore the rest and SQLite would not; this makes them alike.
                drop(Self(self.0.take()));
                Err(error)
            }
        }
    }

    fn connection(&mut self) -> Result<&mut Pooled, StoreError> {
        self.0.as_mut().ok_or_else(|| StoreError::rejected("an earlier statement failed"))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if let (Some(connection), Ok(runtime)) =
            (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(connection.roll_back());
        }
    }
}
