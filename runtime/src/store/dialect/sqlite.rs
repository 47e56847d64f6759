//! SQLite: a write-ahead log that is synced at every commit.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use sqlx::{
    ConnectOptions, Row as _, SqliteConnection, TypeInfo, ValueRef,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteRow, SqliteSynchronous},
};

use super::{Backend, Connection, Dialect, PATIENCE, Reply, Role, run_on};
use crate::store::{Row, StoreError, Value, migrations, private};

struct Sqlite(PathBuf);

pub(in crate::store) fn open(path: &Path) -> Result<Arc<dyn Backend>, StoreError> {
    // SQLite gives its other files the mode of this one. Closing a file drops the process's locks
    // on it, so one that may be in use is left alone.
    if !path.exists() {
        private::file(path)?;
    }
    Ok(Arc::new(Sqlite(path.to_owned())))
}

impl Sqlite {
    async fn open(&self, role: Role) -> Result<SqliteConnection, StoreError> {
        let options = SqliteConnectOptions::new()
            .filename(&self.0)
            .busy_timeout(PATIENCE)
            .disable_statement_logging();
        let options = match role {
            Role::Reader => options.read_only(true),
            Role::Writer => options
                .journal_mode(SqliteJournalMode::Wal)
                .synchronous(SqliteSynchronous::Full)
                .statement_cache_capacity(512)
                .pragma("fullfsync", "ON")
                // Statements of many rows keep their undo log here, not in a temporary file.
                .pragma("temp_store", "MEMORY")
                // What was deleted must not linger in free pages.
                .pragma("secure_delete", "ON")
                .pragma("cache_size", "-4096")
                .pragma("wal_autocheckpoint", "4096")
                .pragma("journal_size_limit", "67108864"),
        };
        options.connect().await.map_err(classify)
    }
}

#[async_trait]
impl Backend for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    async fn migrate(&self) -> Result<(), StoreError> {
        let mut connection = self.open(Role::Writer).await?;
        migrations::migrator(Dialect::Sqlite).run_direct(None, &mut connection, false).await?;
        Box::new(connection).close().await;
        Ok(())
    }

    async fn connect(&self, role: Role) -> Result<Box<dyn Connection>, StoreError> {
        Ok(Box::new(self.open(role).await?))
    }
}

#[async_trait]
impl Connection for SqliteConnection {
    async fn run(&mut self, text: &str, values: &[&Value]) -> Result<Reply, StoreError> {
        run_on!(self, text, values, cell).await.map_err(classify)
    }

    async fn close(self: Box<Self>) {
        sqlx::Connection::close(*self).await.ok();
    }
}

fn cell(row: &SqliteRow, index: usize) -> Result<Value, sqlx::Error> {
    let raw = row.try_get_raw(index)?;
    if raw.is_null() {
        return Ok(Value::Int(None));
    }
    Ok(match raw.type_info().name() {
        "TEXT" => Value::Text(Some(row.try_get_unchecked(index)?)),
        "BLOB" => Value::Bytes(Some(row.try_get_unchecked::<Vec<u8>, _>(index)?.into())),
        "REAL" => Value::Real(Some(row.try_get_unchecked(index)?)),
        _ => Value::Int(Some(row.try_get_unchecked(index)?)),
    })
}

fn classify(error: sqlx::Error) -> StoreError {
    /// A plain error, too big, constraint, type mismatch and range: faults of the statement.
    const OF_THE_STATEMENT: [u32; 5] = [1, 18, 19, 20, 25];
    let code = error.as_database_error().and_then(|error| error.code()?.parse::<u32>().ok());
    match code {
        Some(code) if OF_THE_STATEMENT.contains(&(code & 0xff)) => StoreError::rejected(error),
        _ => StoreError::away(error),
    }
}
