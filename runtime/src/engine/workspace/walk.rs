//! Looking through a session's folders, which an agent has had the run of.

use std::{
    ffi::OsStr,
    io::{self, Read, Write},
    os::unix::{ffi::OsStrExt, fs::PermissionsExt as _},
    path::Path,
};

use cap_std::fs::{
    Dir, File, Metadata, MetadataExt, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt,
};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::{STATE, WORK, as_path, manifest::Kind};
use crate::store::{StoreError, private};

/// The longest path that is saved; PostgreSQL cannot index much more.
pub(super) const PATH_BYTES: usize = 2000;

/// Folders that tools can fill again, and that stay on their node.
const LOCAL: [&[u8]; 5] = [b"node_modules", b".venv", b"venv", b"__pycache__", b".cache"];

/// A file changed this recently can change again and keep its times.
const CLOCK_TICK_NANOS: i128 = 20_000_000;

pub(super) struct Found<'a> {
    pub path: &'a [u8],
    pub kind: Kind,
    pub size: u64,
    /// Differs whenever the content may differ; 0 if that cannot be promised.
    pub stamp: i64,
}

type Visit<'a> = dyn FnMut(Found<'_>) -> Result<bool, StoreError> + 'a;

/// Shows `visit` each file, folder and link, and enters a folder if it returns true.
pub(super) fn walk(root: &Dir, visit: &mut Visit<'_>) -> Result<(), StoreError> {
    let now = Timestamp::now().as_nanosecond();
    for top in [STATE, WORK] {
        unlock(root, top.as_ref(), Kind::Folder, &root.metadata(top)?)?;
        enter(&root.open_dir(top)?, &mut top.into(), now, visit)?;
    }
    Ok(())
}

fn enter(
    dir: &Dir,
    path: &mut Vec<u8>,
    now: i128,
    visit: &mut Visit<'_>,
) -> Result<(), StoreError> {
    let parent = path.len();
    for entry in dir.entries()? {
        let entry = entry?;
        let name = entry.file_name();
        let Some(metadata) = unless_gone(entry.metadata())? else {
            continue;
        };
        let kind = match metadata.file_type() {
            kind if kind.is_symlink() => Kind::Link,
            kind if kind.is_dir() && !LOCAL.contains(&name.as_bytes()) => Kind::Folder,
            kind if kind.is_file() && metadata.mode() & 0o100 != 0 => Kind::Executable,
            kind if kind.is_file() => Kind::File,
            _ => continue,
        };
        unlock(dir, &name, kind, &metadata)?;
        path.truncate(parent);
        path.push(b'/');
        path.extend(name.as_bytes());
        let found = Found {
            path,
            kind,
            size: if kind.has_bytes() { metadata.len() } else { 0 },
            stamp: stamp(&metadata, now),
        };
        if visit(found)?
            && kind == Kind::Folder
            && let Some(inner) = unless_gone(entry.open_dir())?
        {
            enter(&inner, path, now, visit)?;
        }
    }
    Ok(())
}

/// Gives the owner back what saving and restoring need. Go, for one, makes its cache read-only.
fn unlock(dir: &Dir, name: &OsStr, kind: Kind, metadata: &Metadata) -> io::Result<()> {
    let needed = match kind {
        Kind::Folder => private::FOLDER,
        Kind::File | Kind::Executable => 0o400,
        Kind::Link => 0,
    };
    if metadata.mode() & needed != needed {
        let mode = Permissions::from_mode(metadata.mode() | needed);
        unless_gone(dir.set_permissions(name, mode))?;
    }
    Ok(())
}

/// An agent that stays between turns may remove a file at any moment.
pub(super) fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// No program can set the time of a file's last change, as it can that of its last write.
fn stamp(metadata: &Metadata, now: i128) -> i64 {
    let changed = i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec());
    let tick = match metadata.ctime_nsec() {
        0 => 100 * CLOCK_TICK_NANOS,
        _ => CLOCK_TICK_NANOS,
    };
    match now - changed > tick {
        true => (changed as i64) ^ metadata.ino().rotate_right(24).cast_signed(),
        false => 0,
    }
}

/// Opens a regular file. If it has just become a pipe, this does not wait for a writer.
pub(super) fn open(root: &Dir, path: &[u8]) -> io::Result<Option<File>> {
    let mut options = OpenOptions::new();
    let at_once = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    options.read(true).custom_flags(at_once);
    match unless_gone(root.open_with(as_path(path), &options))? {
        Some(file) if file.metadata()?.is_file() => Ok(Some(file)),
        _ => Ok(None),
    }
}

pub(super) fn link_target(root: &Dir, path: &[u8]) -> io::Result<Option<Vec<u8>>> {
    let target = unless_gone(root.read_link_contents(as_path(path)))?;
    Ok(target.map(|target| target.as_os_str().as_bytes().to_vec()))
}

/// Copies all of `from`, and returns its length and SHA-256.
pub(super) fn copy(mut from: impl Read, to: impl Write) -> io::Result<(u64, Vec<u8>)> {
    struct Hashing<W>(W, Sha256);

    impl<W: Write> Write for Hashing<W> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let written = self.0.write(bytes)?;
            self.1.update(&bytes[..written]);
            Ok(written)
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }

    let mut to = Hashing(to, Sha256::new());
    let length = io::copy(&mut from, &mut to)?;
    Ok((length, to.1.finalize().to_vec()))
}

/// Whether the file at `path` has this SHA-256.
pub(super) fn has_digest(root: &Dir, path: &[u8], digest: &[u8]) -> io::Result<bool> {
    let Some(file) = open(root, path)? else {
        return Ok(false);
    };
    Ok(copy(file, io::sink())?.1 == digest)
}

/// Removes a folder that no agent uses, even if tools made parts of it read-only.
pub(crate) fn remove_tree(root: &Path) -> io::Result<()> {
    match std::fs::remove_dir_all(root) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
        other => return unless_gone(other).map(drop),
    }
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(private::FOLDER))?;
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            folders.extend(entry.file_type()?.is_dir().then(|| entry.path()));
        }
    }
    std::fs::remove_dir_all(root)
}
