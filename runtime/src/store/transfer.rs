//! Copying a SQLite store: to a backup, or into PostgreSQL.

use std::{collections::HashMap, path::Path, time::Duration};

use super::{
    Blobs, Dialect, Statement, StoreError, Value, batch,
    dialect::{self, Pools, Role, SQLITE_FILE},
    pool::{Pool, Pooled},
    private, sql,
};

/// Rows read at once. A row can hold megabytes.
const PAGE: usize = 64;
/// No other node is waiting, so the one transaction may take its time.
const TERM: Duration = Duration::from_hours(1);

/// What a move copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moved {
    /// Rows of all tables.
    pub rows: u64,
    /// Blobs.
    pub blobs: u64,
}

/// Copies the SQLite store in `data_dir`, as of one moment, into the new data folder `to`.
///
/// A server may be using the store. `blob_url` is the one that it is configured with.
///
/// # Errors
/// If there is no such store, or `to` exists. A backup that failed has no database in it.
pub async fn back_up(data_dir: &Path, blob_url: Option<&str>, to: &Path) -> Result<(), StoreError> {
    let source = Pool::new(&dialect::open_sqlite(&existing(data_dir)?)?, Role::Reader, 1);
    if to.exists() {
        let shown = to.display();
        return Err(StoreError::Setup(format!("{shown} already exists")));
    }
    let (from, into) = (Blobs::open(data_dir, blob_url)?, Blobs::open(to, None)?);
    let partial = std::path::absolute(to.join("partial.db"))?;
    let name = partial.to_str();
    let name = name.ok_or_else(|| StoreError::Setup("the backup's path is not UTF-8".into()))?;
    private::file(&partial)?;
    // A blob is written before its row and deleted after it. So what the snapshot names was there
    // before the snapshot, or is there after it.
    from.copy_missing_to(&into).await?;
    let snapshot = sql("VACUUM INTO $1").bind(name);
    source.acquire().await?.run(&snapshot).await?;
    source.close().await;
    from.copy_missing_to(&into).await?;
    private::file(&partial)?.sync_all()?;
    std::fs::rename(&partial, to.join(SQLITE_FILE))?;
    Ok(std::fs::File::open(to)?.sync_all()?)
}

/// Copies the SQLite store in `data_dir` into an empty PostgreSQL database, in one transaction,
/// and the blobs in `data_dir` to `blob_url`. The SQLite store is left in place.
///
/// # Errors
/// If a server is using either store, or the database is not empty. It is safe to try again.
pub async fn move_to_postgres(
    data_dir: &Path,
    database_url: &str,
    blob_url: Option<&str>,
) -> Result<Moved, StoreError> {
    existing(data_dir)?;
    let _lock = private::lock(data_dir)?;
    let from = Pools::open(data_dir, None, TERM).await?;
    let into = Pools::open(data_dir, Some(database_url), TERM).await?;
    let (mut source, mut target) = (from.readers.acquire().await?, into.writer.acquire().await?);
    target.begin().await?;
    let tables = shared_tables(&mut source, &mut target).await?;
    ensure_empty(&mut target, &tables).await?;

    let mut moved = Moved { rows: 0, blobs: 0 };
    if blob_url.is_some() {
        let (from, into) = (Blobs::open(data_dir, None)?, Blobs::open(data_dir, blob_url)?);
        moved.blobs = from.copy_missing_to(&into).await?;
    }
    // Without their nodes, turns that were running end as interrupted.
    for table in tables.iter().filter(|table| table.name != "nodes") {
        moved.rows += table.copy(&mut source, &mut target).await?;
    }
    target.commit().await?;
    drop((source, target));
    from.close().await;
    into.close().await;
    Ok(moved)
}

fn existing(data_dir: &Path) -> Result<std::path::PathBuf, StoreError> {
    let file = Some(data_dir.join(SQLITE_FILE)).filter(|file| file.exists());
    file.ok_or_else(|| StoreError::Setup(format!("{} has no SQLite store", data_dir.display())))
}

/// A table of the migrations, whose names are safe in a query.
struct Table {
    name: String,
    /// Each column's name, and its null.
    columns: Vec<(String, Value)>,
}

/// The tables that both databases have, each after those that it refers to.
async fn shared_tables(source: &mut Pooled, target: &mut Pooled) -> Result<Vec<Table>, StoreError> {
    let mut columns: HashMap<String, Vec<_>> = HashMap::new();
    for row in target.run(&Dialect::postgres_columns()).await?.rows {
        let null = match row.get::<String>(2)?.as_str() {
            "bigint" => Value::Int(None),
            "double precision" => Value::Real(None),
            "bytea" => Value::Bytes(None),
            _ => Value::Text(None),
        };
        let table = columns.entry(row.get(0)?).or_default();
        table.push((row.get(1)?, null));
    }
    columns.remove("_sqlx_migrations");
    let mut tables = Vec::new();
    for row in source.run(&Dialect::sqlite_tables()).await?.rows {
        let shared = columns.remove_entry(&row.get::<String>(0)?);
        tables.extend(shared.map(|(name, columns)| Table { name, columns }));
    }
    Ok(tables)
}

async fn ensure_empty(target: &mut Pooled, tables: &[Table]) -> Result<(), StoreError> {
    // All that is left of a node that was started on the empty database and stopped again.
    let forget = sql("DELETE FROM counters WHERE name = 'fence'");
    target.run(&forget).await?;
    for Table { name, .. } in tables {
        let any = sql(format!("SELECT 1 FROM \"{name}\" LIMIT 1"));
        if !target.run(&any).await?.rows.is_empty() {
            return Err(StoreError::Setup(format!(
                "the PostgreSQL database is in use or not empty: it has rows in `{name}`"
            )));
        }
    }
    Ok(())
}

impl Table {
    async fn copy(&self, source: &mut Pooled, target: &mut Pooled) -> Result<u64, StoreError> {
        let names = self.columns.iter().map(|(name, _)| format!("\"{name}\""));
        let (table, names) = (&self.name, names.collect::<Vec<_>>().join(", "));
        let select = format!(
            "SELECT {names}, rowid FROM \"{table}\" WHERE rowid > $1 ORDER BY rowid LIMIT $2"
        );
        let insert = sql(format!("INSERT INTO \"{table}\" ({names}) VALUES {{rows}}"));
        let (mut after, mut copied) = (i64::MIN, 0);
        loop {
            let page = sql(select.clone()).bind(after).bind(PAGE);
            let rows = source.run(&page).await?.rows;
            let Some(last) = rows.last() else {
                return Ok(copied);
            };
            after = last.get(self.columns.len())?;
            copied += rows.len() as u64;
            let inserts = rows.into_iter().map(|row| {
                let values = row.0.into_iter().zip(&self.columns);
                values.fold(insert.clone(), |insert, (value, (_, null))| {
                    insert.bind(if value.is_null() { null.clone() } else { value })
                })
            });
            let inserts: Vec<Statement> = inserts.collect();
            batch::merged(target, &inserts.iter().collect::<Vec<_>>()).await?;
        }
    }
}
