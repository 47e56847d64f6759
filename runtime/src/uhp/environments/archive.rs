//! Reading a zip or a tar into one pack. No member's name ever reaches the file system.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use super::source::{Extent, Tree};
use super::table::Totals;
use super::{Options, invalid};
use crate::store::StoreError;
use crate::uhp::ApiError;
use crate::uhp::folders::relative;
use crate::uhp::server::too_large;

/// The most that may precede a member of a tar. The reader holds long names in memory.
const HEADER_BYTES: u64 = 64 << 10;

/// What an archive held.
pub(super) struct Contents {
    pub tree: Tree,
    pub skipped: i64,
}

enum Kind {
    File { executable: bool },
    Folder,
    Other,
}

/// Writes the files of `archive` one after another into `pack`.
pub(super) fn read(
    archive: &Path,
    pack: &Path,
    options: &Options,
    file_bytes: u64,
) -> Result<Contents, ApiError> {
    let mut packer = Packer {
        pack: BufWriter::with_capacity(1 << 18, File::create(pack).map_err(storage)?),
        contents: Contents { tree: Tree::default(), skipped: 0 },
        options,
        file_bytes,
        packed: 0,
        seen: Totals::default(),
        buffer: vec![0; 1 << 16],
    };
    let mut input = BufReader::new(File::open(archive).map_err(storage)?);
    match input.fill_buf().map_err(storage)? {
        [] => return Err(unreadable("it is empty")),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => packer.zip(input)?,
        [0x1f, 0x8b, ..] => packer.tar(MultiGzDecoder::new(input))?,
        _ => packer.tar(input)?,
    }
    packer.pack.flush().map_err(storage)?;
    Ok(Contents { tree: unwrapped(packer.contents.tree), ..packer.contents })
}

struct Packer<'a> {
    pack: BufWriter<File>,
    contents: Contents,
    options: &'a Options,
    file_bytes: u64,
    packed: u64,
    /// Skipped members count too, since they cost as much to get past.
    seen: Totals,
    buffer: Vec<u8>,
}

impl Packer<'_> {
    fn zip(&mut self, input: BufReader<File>) -> Result<(), ApiError> {
        let mut archive = zip::ZipArchive::new(input).map_err(unreadable)?;
        for index in 0..archive.len() {
            let mut member = archive.by_index(index).map_err(unreadable)?;
            // Some programs on Windows write backslashes, and many write UTF-8 without saying so.
            let name = match str::from_utf8(member.name_raw()) {
                Ok(name) => name.replace('\\', "/"),
                Err(_) => member.name().map_err(unreadable)?.replace('\\', "/"),
            };
            let mode = member.unix_mode().unwrap_or_default();
            let kind = match mode & 0o170_000 {
                _ if name.ends_with('/') => Kind::Folder,
                0o040_000 => Kind::Folder,
                0 | 0o100_000 => Kind::File { executable: mode & 0o100 != 0 },
                _ => Kind::Other,
            };
            self.member(Some(&name), kind, &mut member)?;
        }
        Ok(())
    }

    fn tar(&mut self, input: impl Read) -> Result<(), ApiError> {
        let allowed = Cell::new(HEADER_BYTES);
        let mut archive = tar::Archive::new(Metered { input, allowed: &allowed });
        for member in archive.entries().map_err(not_a_tar)? {
            let mut member = member.map_err(not_a_tar)?;
            allowed.set(u64::MAX);
            if is_pax_sparse(&mut member) {
                return Err(unreadable(
                    "it holds a sparse file in pax form, so send a zip instead",
                ));
            }
            let header = member.header();
            let name = String::from_utf8(member.path_bytes().into_owned()).ok();
            let (name, kind) = match header.entry_type() {
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => (
                    name,
                    Kind::File { executable: header.mode().is_ok_and(|mode| mode & 0o100 != 0) },
                ),
                EntryType::Directory => (name, Kind::Folder),
                // `git archive` notes its commit in one of these. It is about the root.
                EntryType::XGlobalHeader => (Some(".".into()), Kind::Folder),
                _ => (name, Kind::Other),
            };
            let (size, before) = (member.size(), self.seen.bytes);
            self.member(name.as_deref(), kind, &mut member)?;
            if self.seen.bytes - before != size {
                return Err(unreadable("it is cut off"));
            }
            allowed.set(HEADER_BYTES);
        }
        // A gzip's checksum is checked only at its end.
        allowed.set(1 << 20);
        io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop).map_err(unreadable)
    }

    fn member(
        &mut self,
        name: Option<&str>,
        kind: Kind,
        bytes: &mut impl Read,
    ) -> Result<(), ApiError> {
        self.seen.files += 1;
        let path = name.and_then(|name| relative(name).ok());
        let start = self.packed;
        match (path, kind) {
            (Some(path), _) if is_clutter(&path) => self.copy(bytes, false)?,
            (Some(path), Kind::File { executable }) => {
                self.copy(bytes, true)?;
                self.contents
                    .tree
                    .add(&path, Some(Extent { start, size: self.packed - start, executable }))?;
            }
            (Some(path), Kind::Folder) => {
                self.copy(bytes, false)?;
                self.contents.tree.add(&path, None)?;
            }
            _ => {
                self.copy(bytes, false)?;
                self.contents.skipped += i64::from(!matches!(name, Some("." | "./")));
            }
        }
        self.options
            .check_size(Totals { folders: self.contents.tree.0.len() as u64, ..Totals::default() })
    }

    /// Reads a member to its end, whatever size it claims, and stops at the first limit.
    fn copy(&mut self, bytes: &mut impl Read, keep: bool) -> Result<(), ApiError> {
        let before = self.seen.bytes;
        loop {
            let count = bytes.read(&mut self.buffer).map_err(unreadable)?;
            self.seen.bytes += count as u64;
            self.options.check_size(self.seen)?;
            if self.seen.bytes - before > self.file_bytes {
                return Err(too_large(self.file_bytes));
            } else if count == 0 {
                return Ok(());
            } else if keep {
                self.pack.write_all(&self.buffer[..count]).map_err(storage)?;
                self.packed += count as u64;
            }
        }
    }
}

/// A reader that ends when its allowance does.
struct Metered<'a, R> {
    input: R,
    allowed: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (&mut self.input).take(self.allowed.get()).read(buffer)?;
        self.allowed.update(|allowed| allowed - count as u64);
        Ok(count)
    }
}

/// The reader would take the map of such a file's holes for its content.
fn is_pax_sparse(member: &mut tar::Entry<impl Read>) -> bool {
    // For any other type of member, asking would read its data.
    member.header().entry_type().is_file() && {
        let mut notes = member.pax_extensions().into_iter().flatten().flatten().flatten();
        notes.any(|note| note.key_bytes().starts_with(b"GNU.sparse."))
    }
}

/// What macOS adds to an archive. It is no part of the project, and would hide a wrapping folder.
fn is_clutter(path: &str) -> bool {
    path.split('/').any(|name| name == "__MACOSX" || name == ".DS_Store" || name.starts_with("._"))
}

/// `tree` without the one folder that holds all the rest, if it has one.
fn unwrapped(tree: Tree) -> Tree {
    let prefix = match tree.0.first_key_value() {
        Some((folder, None)) => format!("{folder}/"),
        _ => return tree,
    };
    if !tree.0.keys().skip(1).all(|path| path.starts_with(&prefix)) {
        return tree;
    }
    Tree(
        tree.0
            .into_iter()
            .skip(1)
            .map(|(path, extent)| (path[prefix.len()..].into(), extent))
            .collect(),
    )
}

/// The reader's own message would quote the bytes that it took for a header.
fn not_a_tar(_: io::Error) -> ApiError {
    unreadable("it is damaged, or is no zip, tar or gzipped tar")
}

fn unreadable(cause: impl std::fmt::Display) -> ApiError {
    invalid(format!("The archive cannot be read: {cause}."))
}

pub(super) fn storage(error: io::Error) -> ApiError {
    StoreError::from(error).into()
}
