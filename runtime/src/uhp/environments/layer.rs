//! A version on disk: laid out from the source, packed when built, and unpacked for sessions.
//!
//! Every function here blocks.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use tar::{Header, HeaderMode};
use tokio::runtime::Handle;
use tokio_util::io::{StreamReader, SyncIoBridge};
use walkdir::WalkDir;

use super::source::Entry;
use super::table::Totals;
use crate::store::{Blobs, StoreError};

/// Dependencies that were installed elsewhere, which a build never takes over.
const INSTALLED: [&str; 2] = ["node_modules", ".venv"];
/// The most files and folders in a version.
pub(super) const MOST_ENTRIES: u64 = 2_000_000;

/// Writes the source into the empty folder `root`.
pub(super) fn lay_out(
    blobs: &Blobs,
    mut entries: Vec<Entry>,
    root: &Path,
) -> Result<(), StoreError> {
    entries.retain(|entry| !entry.path.split('/').any(|name| INSTALLED.contains(&name)));
    // Folders come first, and each pack is then read once from front to back.
    entries.sort_by(|a, b| {
        (&a.pack, a.extent.start, a.extent.size).cmp(&(&b.pack, b.extent.start, b.extent.size))
    });
    for group in entries.chunk_by(|a, b| a.pack == b.pack) {
        let (first, last) = (&group[0], group[group.len() - 1].extent);
        let Some(pack) = &first.pack else {
            group.iter().try_for_each(|folder| fs::create_dir_all(root.join(&folder.path)))?;
            continue;
        };
        let mut at = first.extent.start;
        let mut input = open(blobs, pack, Some(at..last.start + last.size))?;
        for Entry { path, extent, .. } in group {
            io::copy(&mut (&mut input).take(extent.start - at), &mut io::sink())?;
            let (mut bytes, mut head) = ((&mut input).take(extent.size), Vec::new());
            (&mut bytes).take(4).read_to_end(&mut head)?;
            // A file that was sent alone, or zipped on Windows, has no mode.
            let runs = extent.executable || head.starts_with(b"#!") || head == b"\x7fELF";
            let mut file = OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(if runs { 0o755 } else { 0o644 })
                .open(root.join(path))?;
            if io::copy(&mut head.chain(bytes), &mut file)? != extent.size {
                return Err(StoreError::NoBlob);
            }
            at = extent.start + extent.size;
        }
    }
    Ok(())
}

/// Writes the tree at `root` as a tar. Links are kept as links, and special files left out.
///
/// # Errors
/// [`StoreError::OverLimit`] past `limit` bytes or [`MOST_ENTRIES`].
pub(super) fn pack(root: &Path, archive: &Path, limit: u64) -> Result<Totals, StoreError> {
    let mut builder = tar::Builder::new(BufWriter::with_capacity(1 << 18, File::create(archive)?));
    let mut totals = Totals::default();
    for entry in WalkDir::new(root).min_depth(1) {
        let entry = entry.map_err(io::Error::from)?;
        let (metadata, path) = (entry.metadata().map_err(io::Error::from)?, entry.path());
        let name = path.strip_prefix(root).unwrap_or(path);
        let mut header = Header::new_gnu();
        header.set_metadata_in_mode(&metadata, HeaderMode::Deterministic);
        // Python's compiled files are valid only while their sources keep their times.
        header.set_mtime(metadata.mtime().try_into().unwrap_or_default());
        if metadata.is_dir() {
            totals.folders += 1;
            builder.append_data(&mut header, name, io::empty())?;
        } else if metadata.is_symlink() {
            totals.files += 1;
            builder.append_link(&mut header, name, fs::read_link(path)?)?;
        } else if metadata.is_file() {
            (totals.files, totals.bytes) = (totals.files + 1, totals.bytes + metadata.len());
            if totals.bytes <= limit {
                builder.append_data(&mut header, name, File::open(path)?)?;
            }
        }
        if totals.bytes > limit || totals.files + totals.folders > MOST_ENTRIES {
            return Err(StoreError::OverLimit);
        }
    }
    builder.into_inner()?.flush()?;
    Ok(totals)
}

/// Unpacks the blob `archive`, which [`pack`] made, into the empty folder `root`.
pub(super) fn unpack(blobs: &Blobs, archive: &str, root: &Path) -> Result<(), StoreError> {
    Ok(tar::Archive::new(open(blobs, archive, None)?).unpack(root)?)
}

fn open(
    blobs: &Blobs,
    name: &str,
    range: Option<Range<u64>>,
) -> Result<impl Read + use<>, StoreError> {
    use futures_util::TryStreamExt;
    let bytes = Handle::current().block_on(blobs.get(name, range))?;
    Ok(io::BufReader::with_capacity(
        1 << 16,
        SyncIoBridge::new(StreamReader::new(bytes.map_err(io::Error::other))),
    ))
}
