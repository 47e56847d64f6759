//! Makes a node's folders equal a checkpoint, fetching only what differs. All of this blocks.

use std::{
    collections::HashSet,
    io::{self, Read},
    ops::Range,
    path::Path,
};

use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, File, OpenOptions, OpenOptionsExt};
use futures_util::TryStreamExt;
use tokio::runtime::Handle;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::{
    WORK, as_path, blob_key,
    manifest::{self, Kind, Manifest, Version},
    walk,
};
use crate::{
    driver::SessionId,
    engine::task::Attached,
    store::{Blobs, StoreError, private},
};

/// Reading this much between two files costs less than another request.
const GAP: u64 = 1 << 20;

pub(super) fn restore(
    root: &Path,
    dir: &Dir,
    blobs: &Blobs,
    session: SessionId,
    manifest: &mut Manifest,
) -> Result<(), StoreError> {
    let present = remove_strays(root, dir, manifest)?;
    let mut missing: Vec<_> =
        manifest.iter().filter(|(path, _)| !present.contains(*path)).collect();
    // Folders come first, each before what is in it, and then files in the order of their bytes.
    missing.sort_unstable_by_key(|(path, version)| {
        (&version.pack, version.start, version.size, *path)
    });
    let files = missing.split_off(missing.partition_point(|(_, version)| version.pack.is_none()));
    for (path, version) in missing {
        match version.kind {
            Kind::Link => dir.symlink_contents(as_path(&version.content), as_path(path))?,
            _ => dir.create_dir_with(as_path(path), DirBuilder::new().mode(private::FOLDER))?,
        }
    }
    let near = |(_, a): &(_, &Version), (_, b): &(_, &Version)| {
        a.pack == b.pack && b.start <= a.start + a.size + GAP
    };
    for run in files.chunk_by(near) {
        fetch(dir, blobs, session, run)?;
    }
    Ok(())
}

/// Removes whatever differs from `manifest`, and returns the paths that are left.
fn remove_strays(
    root: &Path,
    dir: &Dir,
    manifest: &mut Manifest,
) -> Result<HashSet<Vec<u8>>, StoreError> {
    let mut present = HashSet::new();
    walk::walk(dir, &mut |found| {
        let version = manifest.get_mut(found.path);
        let alike = version.filter(|it| it.kind == found.kind && it.size == found.size);
        let same = match &alike {
            None => false,
            Some(_) if found.kind == Kind::Folder => true,
            Some(it) if it.stamp == found.stamp && found.stamp != 0 => true,
            Some(it) if found.kind == Kind::Link => {
                walk::link_target(dir, found.path)?.as_ref() == Some(&it.content)
            }
            Some(it) => walk::has_digest(dir, found.path, &it.content)?,
        };
        match alike {
            Some(version) if same => {
                version.stamp = found.stamp;
                present.insert(found.path.to_vec());
            }
            _ if found.kind == Kind::Folder => walk::remove_tree(&root.join(as_path(found.path)))?,
            _ => dir.remove_file(as_path(found.path))?,
        }
        Ok(same)
    })?;
    Ok(present)
}

/// Writes files that lie close together in one pack.
fn fetch(
    dir: &Dir,
    blobs: &Blobs,
    session: SessionId,
    run: &[(&Vec<u8>, &Version)],
) -> Result<(), StoreError> {
    let (Some((_, first)), Some((_, last))) = (run.first(), run.last()) else {
        return Ok(());
    };
    let key = blob_key(session, first.pack.as_deref().unwrap_or_default());
    let mut pack = read(blobs, &key, Some(first.start..last.start + last.size))?;
    let mut at = first.start;
    for (path, version) in run {
        io::copy(&mut pack.by_ref().take(version.start - at), &mut io::sink())?;
        let file = create(dir, path, version.kind)?;
        if walk::copy(pack.by_ref().take(version.size), file)?.1 != version.content {
            return Err(StoreError::rejected("a saved file is damaged"));
        }
        at = version.start + version.size;
    }
    Ok(())
}

/// Puts a task's file into the working directory, in place of any file or link of its name.
pub(super) fn attach(dir: &Dir, blobs: &Blobs, file: &Attached) -> Result<Vec<u8>, StoreError> {
    let path = format!("{WORK}/{}", file.name).into_bytes();
    if dir.symlink_metadata(as_path(&path)).is_ok_and(|found| found.is_dir()) {
        return Err(StoreError::Conflict);
    }
    let bytes = read(blobs, &file.blob, None)?;
    walk::unless_gone(dir.remove_file(as_path(&path)))?;
    let (_, digest) = walk::copy(bytes, create(dir, &path, Kind::File)?)?;
    Ok(manifest::gift(&path, &digest))
}

/// Fails if the path exists, so it never writes through a link.
fn create(dir: &Dir, path: &[u8], kind: Kind) -> io::Result<File> {
    let mode = match kind {
        Kind::Executable => private::FOLDER,
        _ => private::FILE,
    };
    let mut options = OpenOptions::new();
    dir.open_with(as_path(path), options.write(true).create_new(true).mode(mode))
}

fn read(
    blobs: &Blobs,
    key: &str,
    range: Option<Range<u64>>,
) -> Result<impl Read + use<>, StoreError> {
    let bytes = Handle::current().block_on(blobs.get(key, range))?;
    let reader = SyncIoBridge::new(StreamReader::new(bytes.map_err(io::Error::other)));
    Ok(io::BufReader::with_capacity(256 << 10, reader))
}
