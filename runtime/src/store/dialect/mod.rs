//! The few things that differ between the databases: connecting, locking, notifying and searching.

#[cfg(feature = "postgres")]
mod postgres;
pub(super) mod search;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::{borrow::Cow, fmt::Write as _, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::future::BoxFuture;

use super::{Row, Statement, StoreError, Value, hints::Hints, pool::Pool, sql};

/// How long a connection or a statement may take before the database counts as away.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

/// The SQLite file in the data folder.
pub(super) const SQLITE_FILE: &str = "specloom.db";

/// Which database a store is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A file, for one node.
    Sqlite,
    /// A server, for any number of nodes.
    Postgres,
}

impl Dialect {
    /// Fills in the markers of a statement that has `rows` rows of `columns` values.
    pub(super) fn spell(self, text: &str, rows: usize, columns: usize) -> Cow<'_, str> {
        if !text.contains('{') {
            return text.into();
        }
        if let Some((before, after)) = text.split_once("{rows}") {
            let mut text = String::from(before);
            for index in 0..rows * columns {
                text.push_str(match index {
                    0 => "(",
                    _ if index % columns == 0 => "),(",
                    _ => ",",
                });
                match self {
                    // SQLite looks numbered values up one by one, in time that grows as their square.
                    Self::Sqlite => text.push('?'),
                    Self::Postgres => drop(write!(text, "${}", index + 1)),
                }
            }
            return (text + ")" + after).into();
        }
        let (locked, skip_locked) = match self {
            Self::Sqlite => ("", ""),
            Self::Postgres => ("FOR UPDATE", "FOR UPDATE SKIP LOCKED"),
        };
        text.replace("{locked}", locked).replace("{skip_locked}", skip_locked).into()
    }

    pub(super) fn begin(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres => "BEGIN",
        }
    }

    /// What takes a named lock; SQLite's transactions already run one at a time.
    pub(super) fn lock(self, name: &str) -> Option<Statement> {
        (self == Self::Postgres)
            .then(|| sql("SELECT 1 FROM pg_advisory_xact_lock(hashtextextended($1, 0))").bind(name))
    }

    /// Lists a SQLite database's tables in the order in which they were made.
    pub(super) fn sqlite_tables() -> Statement {
        sql("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY rowid")
    }

    /// Lists the table, name and type of each column that can be written in PostgreSQL.
    pub(super) fn postgres_columns() -> Statement {
        sql("SELECT table_name::text, column_name::text, data_type::text
            FROM information_schema.columns
            WHERE table_schema = current_schema() AND is_generated = 'NEVER'")
    }

    /// What carries `hints` to the other nodes. There is always one, as a sign of life.
    pub(super) fn notify(self, origin: u32, hints: &[&(String, String)]) -> Vec<Statement> {
        /// PostgreSQL refuses a payload of 8,000 bytes.
        const MOST_BYTES: usize = 7900;
        if self == Self::Sqlite {
            return Vec::new();
        }
        let payload = serde_json::json!([origin, hints]).to_string();
        if payload.len() > MOST_BYTES && hints.len() > 1 {
            let (front, back) = hints.split_at(hints.len() / 2);
            return [self.notify(origin, front), self.notify(origin, back)].concat();
        }
        // An empty payload cannot be read, so its hearers take it that they missed something.
        let payload = if payload.len() > MOST_BYTES { String::new() } else { payload };
        vec![sql("SELECT 1 FROM pg_notify('specloom', $1)").bind(payload)]
    }
}

/// What a connection is used for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Reader,
    Writer,
}

/// What a statement gave.
#[derive(Default)]
pub(super) struct Reply {
    pub(super) rows: Vec<Row>,
    pub(super) changed: u64,
}

#[async_trait]
pub(super) trait Backend: Send + Sync {
    fn dialect(&self) -> Dialect;

    async fn migrate(&self) -> Result<(), StoreError>;

    async fn connect(&self, role: Role) -> Result<Box<dyn Connection>, StoreError>;

    /// What passes other nodes' hints on to `hints`, if there can be other nodes. It misses none
    /// that is committed after this returns, or says that it has.
    async fn relay(
        &self,
        _hints: Arc<Hints>,
    ) -> Result<Option<BoxFuture<'static, ()>>, StoreError> {
        Ok(None)
    }
}

#[async_trait]
pub(super) trait Connection: Send {
    async fn run(&mut self, text: &str, values: &[&Value]) -> Result<Reply, StoreError>;

    async fn close(self: Box<Self>);
}

/// Runs a statement on a connection of either `sqlx` driver, whose traits are unwieldy as bounds.
#[cfg(any(feature = "sqlite", feature = "postgres"))]
macro_rules! run_on {
    ($connection:expr, $text:expr, $values:expr, $cell:path) => {
        async {
            use futures_util::TryStreamExt;
            use sqlx::{Executor, Row as _};

            let mut query = sqlx::query(sqlx::AssertSqlSafe($text));
            for value in $values {
                query = match value {
                    Value::Int(value) => query.bind(*value),
                    Value::Real(value) => query.bind(*value),
                    Value::Text(value) => query.bind(value.as_deref()),
                    Value::Bytes(value) => query.bind(value.as_deref()),
                };
            }
            let mut reply = Reply::default();
            let mut results = $connection.fetch_many(query);
            while let Some(result) = results.try_next().await? {
                match result {
                    sqlx::Either::Left(done) => reply.changed += done.rows_affected(),
                    sqlx::Either::Right(row) => {
                        let cells = (0..row.len()).map(|index| $cell(&row, index));
                        reply.rows.push(Row(cells.collect::<Result<_, _>>()?));
                    }
                }
            }
            Ok::<_, sqlx::Error>(reply)
        }
    };
}
#[cfg(any(feature = "sqlite", feature = "postgres"))]
use run_on;

/// The connections of one node.
pub(super) struct Pools {
    pub(super) backend: Arc<dyn Backend>,
    pub(super) readers: Arc<Pool>,
    /// For the group commit.
    pub(super) writer: Arc<Pool>,
    pub(super) transactions: Arc<Pool>,
}

impl Pools {
    /// Migrates the database at `url`, or else the SQLite file in `data_dir`.
    pub(super) async fn open(
        data_dir: &Path,
        url: Option<&str>,
        term: Duration,
    ) -> Result<Self, StoreError> {
        let backend = match url {
            Some(url) => open_postgres(url, term)?,
            None => open_sqlite(&data_dir.join(SQLITE_FILE))?,
        };
        backend.migrate().await?;
        let writer = Pool::new(&backend, Role::Writer, 1);
        let (readers, transactions) = match backend.dialect() {
            Dialect::Sqlite => (4, writer.clone()),
            Dialect::Postgres => (6, Pool::new(&backend, Role::Reader, 2)),
        };
        let readers = Pool::new(&backend, Role::Reader, readers);
        Ok(Self { backend, readers, writer, transactions })
    }

    pub(super) async fn close(&self) {
        for pool in [&self.readers, &self.transactions, &self.writer] {
            pool.close().await;
        }
    }
}

#[cfg(feature = "postgres")]
use postgres::open as open_postgres;
#[cfg(feature = "sqlite")]
pub(super) use sqlite::open as open_sqlite;

#[cfg(not(feature = "postgres"))]
fn open_postgres(_url: &str, _term: Duration) -> Result<Arc<dyn Backend>, StoreError> {
    Err(StoreError::Setup("`database_url` needs the feature `postgres`".into()))
}

#[cfg(not(feature = "sqlite"))]
pub(super) fn open_sqlite(_path: &Path) -> Result<Arc<dyn Backend>, StoreError> {
    Err(StoreError::Setup("set `database_url`, or build with the feature `sqlite`".into()))
}
