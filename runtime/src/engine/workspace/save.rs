//! Finds what a turn changed, and stores the new bytes as one blob.

use std::{
    collections::HashSet,
    io::{self, BufWriter, Read, Write},
    path::Path,
};

use cap_std::fs::Dir;
use tokio_util::io::ReaderStream;

use super::{
    Opened, blob_key, blocking,
    manifest::{Changes, Kind, Manifest, Version},
    open_root,
    walk::{self, Found, PATH_BYTES},
};
use crate::{
    driver::FileId,
    engine::Limits,
    store::{StoreError, private},
};

/// Where the new bytes gather, beside the agent's folders and out of its sight.
const PACK: &str = "pack";
const BUFFER: usize = 256 << 10;

pub(super) async fn save(opened: &Opened) -> Result<Changes, StoreError> {
    let (root, manifest) = (opened.root.clone(), opened.manifest.clone());
    let (limits, turn) = (opened.engine.limits().clone(), opened.task.turn);
    let name = FileId::generate().to_string();
    let key = blob_key(opened.task.session, &name);
    let gathered = blocking(move || gather(&root, &manifest, &limits, turn, name));
    let (changes, pack) = gathered.await?;
    if let Some(pack) = pack {
        let bytes = ReaderStream::with_capacity(tokio::fs::File::from_std(pack), BUFFER);
        opened.engine.blobs().put(&key, bytes, u64::MAX).await?;
    }
    Ok(changes)
}

/// The changes and, if any of them is a file, a nameless file of their bytes.
fn gather(
    root: &Path,
    manifest: &Manifest,
    limits: &Limits,
    turn: u32,
    name: String,
) -> Result<(Changes, Option<std::fs::File>), StoreError> {
    let dir = open_root(root)?;
    let pack = private::file(&root.join(PACK))?;
    std::fs::remove_file(root.join(PACK))?;
    pack.set_len(0)?;
    let mut packer = Packer {
        dir: &dir,
        pack: BufWriter::with_capacity(BUFFER, &pack),
        name,
        length: 0,
        turn,
        changes: Changes::default(),
    };
    let (mut kept, mut files, mut bytes) = (HashSet::with_capacity(manifest.len()), 0, 0);
    walk::walk(&dir, &mut |found| {
        (files, bytes) = (files + 1, found.size.saturating_add(bytes));
        let too_long = found.path.len() > PATH_BYTES;
        if too_long || files > limits.workspace_files || bytes > limits.workspace_bytes {
            return Err(StoreError::OverLimit);
        }
        let old = manifest.get_key_value(found.path);
        if packer.add(&found, old.map(|(_, old)| old))? {
            kept.extend(old.map(|(path, _)| path));
        }
        Ok(true)
    })?;
    packer.pack.flush()?;
    let mut changes = std::mem::take(&mut packer.changes);
    drop(packer);
    if kept.len() < manifest.len() {
        let removed = manifest.keys().filter(|path| !kept.contains(path));
        changes.removed = removed.cloned().collect();
    }
    io::Seek::rewind(&mut &pack)?;
    let any = changes.written.iter().any(|(_, new)| new.pack.is_some());
    Ok((changes, any.then_some(pack)))
}

struct Packer<'a> {
    dir: &'a Dir,
    pack: BufWriter<&'a std::fs::File>,
    name: String,
    length: u64,
    turn: u32,
    changes: Changes,
}

impl Packer<'_> {
    /// Records `found` if it differs from `old`. Returns whether it still exists.
    fn add(&mut self, found: &Found<'_>, old: Option<&Version>) -> io::Result<bool> {
        let alike = old.filter(|old| old.kind == found.kind && old.size == found.size);
        if alike.is_some_and(|old| old.stamp == found.stamp && found.stamp != 0) {
            return Ok(true);
        }
        let mut new = Version {
            since: self.turn,
            kind: found.kind,
            content: Vec::new(),
            size: 0,
            pack: None,
            start: 0,
            stamp: found.stamp,
        };
        if found.kind == Kind::Link {
            let Some(target) = walk::link_target(self.dir, found.path)? else {
                return Ok(false);
            };
            new.content = target;
        }
        let same = match alike {
            Some(old) if found.kind.has_bytes() => {
                walk::has_digest(self.dir, found.path, &old.content)?
            }
            other => other.is_some_and(|old| old.content == new.content),
        };
        if same {
            self.changes.touched.push((found.path.into(), found.stamp));
            return Ok(true);
        }
        if found.kind.has_bytes() {
            let Some(file) = walk::open(self.dir, found.path)? else {
                return Ok(false);
            };
            (new.size, new.content) = walk::copy(file.take(found.size), &mut self.pack)?;
            (new.pack, new.start) = (Some(self.name.clone()), self.length);
            self.length += new.size;
        }
        self.changes.written.push((found.path.into(), new));
        Ok(true)
    }
}
