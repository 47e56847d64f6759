//! The versions of a session's files, as rows.

use std::collections::{HashMap, HashSet};

use super::{STATE, WORK, blob_key};
use crate::{
    driver::{FileId, SessionId},
    engine::{File, Task, deletion, rows},
    store::{Store, StoreError, Write, row, sql},
};

/// The `until_turn` of a version that is current.
const CURRENT: i64 = i64::MAX;

/// The current version of each path, from the session's root.
pub(in crate::engine) type Manifest = HashMap<Vec<u8>, Version>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    File,
    Executable,
    Folder,
    Link,
}

impl Kind {
    const ALL: [Self; 4] = [Self::File, Self::Executable, Self::Folder, Self::Link];

    pub fn has_bytes(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

#[derive(Clone)]
pub(in crate::engine) struct Version {
    pub(super) since: u32,
    pub(super) kind: Kind,
    /// The SHA-256 of a file, or the target of a link.
    pub(super) content: Vec<u8>,
    pub(super) size: u64,
    /// The blob that holds a file's bytes, and where they start in it.
    pub(super) pack: Option<String>,
    pub(super) start: u64,
    /// See [`Found::stamp`](super::walk::Found::stamp).
    pub(super) stamp: i64,
}

pub(super) async fn load(store: &Store, session: SessionId) -> Result<Manifest, StoreError> {
    let current = sql("SELECT path, since_turn, kind, content, size, pack, start, stamp FROM files
        WHERE session_id = $1 AND until_turn = $2");
    let rows = store.all(current.bind(session).bind(CURRENT)).await?;
    let versions = rows.iter().map(|row| {
        let kind = Kind::ALL.get(row.get::<usize>(2)?);
        let version = Version {
            since: row.get(1)?,
            kind: *kind.ok_or_else(|| StoreError::rejected("a file is of no known kind"))?,
            content: row.get(3)?,
            size: row.get(4)?,
            pack: row.get(5)?,
            start: row.get(6)?,
            stamp: row.get(7)?,
        };
        Ok((row.get(0)?, version))
    });
    versions.collect()
}

/// Adds to `write` a copy of the working directory's rows up to `point`, and returns their packs.
pub(super) async fn copy(
    store: &Store,
    point: &Task,
    session: SessionId,
    write: &mut Write,
) -> Result<Vec<Option<String>>, StoreError> {
    // Every path in the working directory sorts after its name, and the other folder's before it.
    let packs = sql("SELECT DISTINCT pack FROM files
        WHERE session_id = $1 AND since_turn <= $2 AND path > $3");
    let packs = packs.bind(point.session).bind(point.turn);
    let packs = store.all(packs.bind(WORK.as_bytes())).await?;
    let copy = sql("INSERT INTO files (session_id, path, since_turn, until_turn, kind, content,
            size, pack, start, stamp, artifact, created_at)
        SELECT $4, path, since_turn, CASE WHEN until_turn > $2 THEN $5 ELSE until_turn END, kind,
            content, size, pack, start, 0, artifact, created_at
        FROM files WHERE session_id = $1 AND since_turn <= $2 AND path > $3");
    let copy = copy.bind(point.session).bind(point.turn);
    write.push(copy.bind(WORK.as_bytes()).bind(session).bind(CURRENT));
    packs.iter().map(|row| row.get(0)).collect()
}

/// How the folders differ from a manifest.
#[derive(Default)]
pub(super) struct Changes {
    pub written: Vec<(Vec<u8>, Version)>,
    pub removed: Vec<Vec<u8>>,
    /// Files that were touched and hold the same bytes, with their new stamps.
    pub touched: Vec<(Vec<u8>, i64)>,
}

impl Changes {
    /// Records the changes in `manifest` and in `write`, and returns the new artifacts.
    pub fn apply(
        mut self,
        manifest: &mut Manifest,
        task: &Task,
        given: &HashSet<Vec<u8>>,
        write: &mut Write,
    ) -> Vec<File> {
        for (path, stamp) in self.touched {
            manifest.entry(path).and_modify(|old| old.stamp = stamp);
        }
        self.written.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let replaced = self.written.iter().map(|(path, _)| path);
        let mut spent = HashSet::new();
        for path in self.removed.iter().chain(replaced) {
            let Some(old) = manifest.remove(path) else {
                continue;
            };
            let close = row("UPDATE files SET until_turn = v.column4 FROM (VALUES {rows}) AS v
                WHERE files.session_id = v.column1 AND files.path = v.column2
                    AND files.since_turn = v.column3");
            let close = close.bind(task.session).bind(&path[..]);
            write.push(close.bind(old.since).bind(task.turn));
            spent.extend(old.pack.filter(|_| is_state(path)));
        }
        // No artifact or branch needs an earlier version of the agent's own records.
        if !spent.is_empty() {
            let drop = sql("DELETE FROM files
                WHERE session_id = $1 AND path < $2 AND until_turn <= $3");
            write.push(drop.bind(task.session).bind(WORK.as_bytes()).bind(task.turn));
            for pack in manifest.values().flat_map(|version| &version.pack) {
                spent.remove(pack);
            }
        }
        for pack in spent {
            deletion::discard_blob(write, &task.principal, blob_key(task.session, &pack));
        }
        let (now, mut artifacts) = (rows::now(), Vec::new());
        for (path, new) in self.written {
            let made = new.kind.has_bytes() && !given.contains(&gift(&path, &new.content));
            let id = (made && is_for_people(&path)).then(FileId::generate);
            artifacts.extend(id.map(|id| super::artifact(id, &path, new.size, now)));
            let insert = row("INSERT INTO files (session_id, path, since_turn, until_turn, kind,
                content, size, pack, start, stamp, artifact, created_at) VALUES {rows}");
            write.push(
                insert
                    .bind(task.session)
                    .bind(&path[..])
                    .bind(new.since)
                    .bind(CURRENT)
                    .bind(new.kind as i64)
                    .bind(&new.content[..])
                    .bind(new.size)
                    .bind(new.pack.as_ref())
                    .bind(new.start)
                    .bind(new.stamp)
                    .bind(id)
                    .bind(now),
            );
            manifest.insert(path, new);
        }
        artifacts
    }
}

/// Stands for a file with this digest at this path.
pub(super) fn gift(path: &[u8], digest: &[u8]) -> Vec<u8> {
    [digest, path].concat()
}

pub(super) fn is_state(path: &[u8]) -> bool {
    path.starts_with(STATE.as_bytes())
}

fn is_for_people(path: &[u8]) -> bool {
    let mut parts = path.split(|&byte| byte == b'/');
    parts.next() == Some(WORK.as_bytes()) && parts.all(|part| part != b".git")
}
