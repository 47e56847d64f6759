//! An environment's source: a tree in rows, with the bytes of its files in blobs.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::blobs::{adopt, doubt};
use super::table::{Record, Totals};
use super::{Options, Shared, invalid, not_found};
use crate::store::{Row, Statement, StoreError, Transaction, sql};
use crate::uhp::folders::{parents, relative};
use crate::uhp::server::too_large;
use crate::uhp::{ApiError, ErrorCode};

const COLUMNS: &str = "path, pack, start, size, executable, modified_at";
/// How many paths go into one statement.
const BATCH: usize = 128;

/// Where a file's bytes are in a blob.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub start: u64,
    pub size: u64,
    pub executable: bool,
}

/// A stored file, or a folder if it has no pack.
pub(super) struct Entry {
    pub path: String,
    pub pack: Option<String>,
    pub extent: Extent,
    pub modified_at: Timestamp,
}

impl Entry {
    fn read(row: &Row) -> Result<Self, StoreError> {
        let extent = Extent { start: row.get(2)?, size: row.get(3)?, executable: row.get(4)? };
        Ok(Self { path: row.get(0)?, pack: row.get(1)?, extent, modified_at: row.get(5)? })
    }
}

/// Files to write, all from one blob, and the folders around them.
#[derive(Default)]
pub(super) struct Tree(pub BTreeMap<String, Option<Extent>>);

impl Tree {
    /// A tree of one file, or of one folder if there is no extent.
    pub fn of(path: &str, extent: Option<Extent>) -> Result<Self, ApiError> {
        let mut tree = Self::default();
        tree.add(path, extent).map(|()| tree)
    }

    /// Adds a file or a folder, with its parents. A later file replaces an earlier one.
    pub fn add(&mut self, path: &str, extent: Option<Extent>) -> Result<(), ApiError> {
        for (path, extent) in
            [(path, extent)].into_iter().chain(parents(path).map(|folder| (folder, None)))
        {
            match self.0.insert(path.into(), extent) {
                Some(earlier) if earlier.is_some() != extent.is_some() => return Err(clash(path)),
                Some(_) => break,
                None => {}
            }
        }
        Ok(())
    }
}

/// Whether the files that a source has stay beside new ones.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Earlier {
    Kept,
    Removed,
}

impl Shared {
    /// The whole source, each folder before what it holds.
    pub(super) async fn entries(&self, id: &str) -> Result<Vec<Entry>, StoreError> {
        let all = sql(format!(
            "SELECT {COLUMNS} FROM environment_files WHERE environment_id = $1 ORDER BY path"
        ));
        self.store().all(all.bind(id)).await?.iter().map(Entry::read).collect()
    }

    pub(super) async fn entry(&self, id: &str, path: &str) -> Result<Option<Entry>, StoreError> {
        self.store().optional(at_paths(id, &[path])).await?.as_ref().map(Entry::read).transpose()
    }

    /// Writes all of `tree` or none of it. Its files are in `pack`, a new blob.
    pub(super) async fn write(
        &self,
        id: &str,
        tree: &Tree,
        pack: Option<&str>,
        earlier: Earlier,
    ) -> Result<Totals, ApiError> {
        let written = self.edit(id, tree, pack, earlier).await;
        // After a failure of the store the commit may have happened, so the blob stays.
        if let (Some(pack), Err(ApiError { status: ..500, .. })) = (pack, &written) {
            self.delete_blob(pack).await?;
        }
        written
    }

    async fn edit(
        &self,
        id: &str,
        tree: &Tree,
        pack: Option<&str>,
        earlier: Earlier,
    ) -> Result<Totals, ApiError> {
        let mut edit = Edit::begin(self, id).await?;
        if earlier == Earlier::Removed {
            let clear = sql(format!(
                "DELETE FROM environment_files WHERE environment_id = $1 RETURNING {COLUMNS}"
            ));
            edit.release(clear.bind(id)).await?;
        }
        let entries: Vec<_> = tree.0.iter().map(|(path, extent)| (&**path, *extent)).collect();
        for batch in entries.chunks(BATCH) {
            let paths: Vec<_> = batch.iter().map(|(path, _)| *path).collect();
            for old in edit.release(at_paths(id, &paths)).await? {
                if old.pack.is_some() != tree.0[&old.path].is_some() {
                    return Err(clash(&old.path));
                }
            }
            edit.insert(batch, pack).await?;
            self.options.check_size(edit.totals)?;
        }
        if let Some(pack) = pack {
            edit.transaction.execute(adopt(pack)).await?;
        }
        edit.commit().await
    }

    /// Removes a file, or a folder with all that it holds.
    pub(super) async fn remove(&self, id: &str, path: &str) -> Result<(), ApiError> {
        let mut edit = Edit::begin(self, id).await?;
        // `0` is the character after `/`.
        let remove = sql(format!(
            "DELETE FROM environment_files WHERE environment_id = $1 AND path >= $2 AND path < $4 \
             AND (path = $2 OR path > $3) RETURNING {COLUMNS}"
        ));
        match edit
            .release(remove.bind(id).bind(path).bind(format!("{path}/")).bind(format!("{path}0")))
            .await?
            .is_empty()
        {
            true => Err(no_file()),
            false => edit.commit().await.map(drop),
        }
    }
}

impl Options {
    pub(super) fn check_size(&self, totals: Totals) -> Result<(), ApiError> {
        if totals.files + totals.folders > self.source_entries {
            let message = format!(
                "An environment's source is limited to {} files and folders.",
                self.source_entries
            );
            let error = ApiError::new(ErrorCode::FileTooLarge, message)
                .with_detail("max_entries", self.source_entries);
            return Err(error.with_detail("max_bytes", self.source_bytes));
        }
        if totals.bytes > self.source_bytes { Err(too_large(self.source_bytes)) } else { Ok(()) }
    }
}

/// A change to one source, which it holds locked.
struct Edit<'a> {
    shared: &'a Shared,
    id: &'a str,
    transaction: Transaction,
    totals: Totals,
    released: BTreeSet<String>,
}

impl<'a> Edit<'a> {
    async fn begin(shared: &'a Shared, id: &'a str) -> Result<Self, ApiError> {
        let mut transaction = shared.store().begin().await?;
        let totals =
            Record::read(&transaction.optional(Record::touch(id)).await?.ok_or_else(not_found)?)?
                .totals;
        Ok(Self { shared, id, transaction, totals, released: BTreeSet::new() })
    }

    /// Takes the entries that `statement` returns out of the totals: they are gone or about to be.
    async fn release(&mut self, statement: Statement) -> Result<Vec<Entry>, StoreError> {
        let entries: Vec<_> = self
            .transaction
            .all(statement)
            .await?
            .iter()
            .map(Entry::read)
            .collect::<Result<_, _>>()?;
        for entry in &entries {
            *self.count(entry.pack.is_some()) -= 1;
            self.totals.bytes -= entry.extent.size;
            self.released.extend(entry.pack.clone());
        }
        Ok(entries)
    }

    async fn insert(
        &mut self,
        batch: &[(&str, Option<Extent>)],
        pack: Option<&str>,
    ) -> Result<(), StoreError> {
        let rows = (0..batch.len()).map(|index| format!("($1, {}, $2)", slots(3 + index * 5, 5)));
        let text = format!(
            "INSERT INTO environment_files (environment_id, {COLUMNS}) VALUES {} \
             ON CONFLICT (environment_id, path) \
             DO UPDATE SET pack = excluded.pack, start = excluded.start, size = excluded.size, \
             executable = excluded.executable, modified_at = excluded.modified_at",
            rows.collect::<Vec<_>>().join(", ")
        );
        let mut insert = sql(text).bind(self.id).bind(Timestamp::now());
        for &(path, extent) in batch {
            let Extent { start, size, executable } =
                extent.unwrap_or(Extent { start: 0, size: 0, executable: false });
            insert =
                insert.bind(path).bind(extent.and(pack)).bind(start).bind(size).bind(executable);
            *self.count(extent.is_some()) += 1;
            self.totals.bytes += size;
        }
        self.transaction.execute(insert).await.map(drop)
    }

    fn count(&mut self, is_file: bool) -> &mut u64 {
        if is_file { &mut self.totals.files } else { &mut self.totals.folders }
    }

    async fn commit(mut self) -> Result<Totals, ApiError> {
        let Totals { folders, files, bytes } = self.totals;
        let save =
            sql("UPDATE environments SET folders = $2, files = $3, bytes = $4 WHERE id = $1");
        self.transaction.execute(save.bind(self.id).bind(folders).bind(files).bind(bytes)).await?;
        for pack in &self.released {
            self.transaction.execute(doubt(pack)).await?;
        }
        self.transaction.commit().await?;
        if !self.released.is_empty() {
            self.shared.litter.notify_one();
        }
        Ok(self.totals)
    }
}

fn at_paths(id: &str, paths: &[&str]) -> Statement {
    let text = format!(
        "SELECT {COLUMNS} FROM environment_files WHERE environment_id = $1 AND path IN ({})",
        slots(2, paths.len())
    );
    paths.iter().copied().fold(sql(text).bind(id), Statement::bind)
}

/// `count` placeholders, numbered from `first`.
fn slots(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}

/// A caller's path, in the form in which it is stored.
pub(super) fn inside(path: &str) -> Result<String, ApiError> {
    relative(path).map_err(|reason| {
        invalid(format!("That path cannot be used: {reason}.")).with_param("path")
    })
}

pub(super) fn no_file() -> ApiError {
    ApiError::new(ErrorCode::FileNotFound, "The environment has no such file.")
}

fn clash(path: &str) -> ApiError {
    invalid(format!("`{path}` would be both a file and a folder.")).with_detail("path", path)
}
