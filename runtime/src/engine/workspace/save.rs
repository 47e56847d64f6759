//! Finds what a turn changed, and stores the new bytes as blobs.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufWriter, Read, Seek},
    path::Path,
};

use cap_std::fs::Dir;
use futures_util::future::try_join_all;
use tokio_util::io::ReaderStream;

use super::{
    Opened, blob_key, blocking,
    manifest::{Changes, Kind, Manifest, Version, is_state},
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
    let (changes, packs) = blocking(move || gather(&root, &manifest, &limits, turn)).await?;
    let puts = packs.into_iter().flatten().map(async |pack| {
        let mut file = pack.file.into_inner().map_err(io::Error::from)?;
        file.rewind()?;
        let bytes = ReaderStream::with_capacity(tokio::fs::File::from_std(file), BUFFER);
        let key = blob_key(opened.task.session, &pack.name);
        opened.engine.blobs().put(&key, bytes, u64::MAX).await
    });
    try_join_all(puts).await?;
    Ok(changes)
}

/// The bytes of a blob to be, in a file with no name.
struct Pack {
    name: String,
    file: BufWriter<File>,
    length: u64,
}

impl Pack {
    fn new(root: &Path) -> io::Result<Self> {
        let file = private::file(&root.join(PACK))?;
        std::fs::remove_file(root.join(PACK))?;
        file.set_len(0)?;
        Ok(Self {
            name: FileId::generate().to_string(),
            file: BufWriter::with_capacity(BUFFER, file),
            length: 0,
        })
    }
}

/// One for the working directory, and one for the agent's records, which is not kept as long.
type Packs = [Option<Pack>; 2];

fn gather(
    root: &Path,
    manifest: &Manifest,
    limits: &Limits,
    turn: u32,
) -> Result<(Changes, Packs), StoreError> {
    let dir = open_root(root)?;
    let mut packer =
        Packer { root, dir: &dir, packs: Packs::default(), turn, changes: Changes::default() };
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
    if kept.len() < manifest.len() {
        let removed = manifest.keys().filter(|path| !kept.contains(path));
        packer.changes.removed = removed.cloned().collect();
    }
    Ok((packer.changes, packer.packs))
}

struct Packer<'a> {
    root: &'a Path,
    dir: &'a Dir,
    packs: Packs,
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
            let pack = match &mut self.packs[usize::from(is_state(found.path))] {
                Some(pack) => pack,
                none => none.insert(Pack::new(self.root)?),
            };
            (new.size, new.content) = walk::copy(file.take(found.size), &mut pack.file)?;
            (new.pack, new.start) = (Some(pack.name.clone()), pack.length);
            pack.length += new.size;
        }
        self.changes.written.push((found.path.into(), new));
        Ok(true)
    }
}
