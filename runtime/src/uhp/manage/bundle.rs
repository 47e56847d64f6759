//! The files of a skill or a plugin.

use std::collections::HashSet;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};
use specloom_generated::uhp::SkillFile;

use crate::uhp::folders::{parents, relative};

const MOST_FILES: usize = 10_000;

/// Files whose paths stay inside one folder and do not clash.
#[derive(Clone, Default)]
pub(super) struct Bundle(pub Vec<File>);

#[derive(Clone)]
pub(super) struct File {
    pub path: String,
    pub content: Content,
}

/// A file reads back in the form in which it was sent.
#[derive(Clone)]
pub(super) enum Content {
    Text(String),
    Binary(Vec<u8>),
}

/// What is wrong with a package, and where.
#[derive(Debug, thiserror::Error)]
#[error("`{path}` cannot be used: {reason}.")]
pub(super) struct Fault {
    pub path: String,
    pub reason: String,
}

impl Fault {
    pub fn new(path: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { path: path.into(), reason: reason.into() }
    }
}

impl Bundle {
    pub fn from_wire(files: Vec<SkillFile>) -> Result<Self, Fault> {
        if let Some(extra) = files.get(MOST_FILES) {
            return Err(Fault::new(
                &extra.path,
                format!("a skill or a plugin has at most {MOST_FILES} files"),
            ));
        }
        let files: Vec<_> = files.into_iter().map(File::from_wire).collect::<Result<_, _>>()?;
        let mut paths = HashSet::new();
        if let Some(again) = files.iter().find(|file| !paths.insert(&*file.path)) {
            return Err(Fault::new(&again.path, "it is given twice"));
        }
        let clash =
            files.iter().flat_map(|file| parents(&file.path)).find(|folder| paths.contains(folder));
        if let Some(both) = clash {
            return Err(Fault::new(both, "it is both a file and a folder"));
        }
        Ok(Self(files))
    }

    pub fn into_wire(self) -> Vec<SkillFile> {
        let files = self.0.into_iter().map(|File { path, content }| match content {
            Content::Text(text) => SkillFile::new(path).with_content(text),
            Content::Binary(bytes) => SkillFile::new(path).with_content_b64(STANDARD.encode(bytes)),
        });
        files.collect()
    }

    pub fn file(&self, path: &str) -> Option<&File> {
        self.0.iter().find(|file| file.path == path)
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(|file| file.path.len() + file.bytes().len()).sum()
    }

    /// The `blob` by which clients know it.
    pub fn digest(&self) -> String {
        let mut hash = Sha256::new();
        for file in &self.0 {
            let binary = matches!(file.content, Content::Binary(_));
            hash.update(format!("{}\0{binary}\0{}\0", file.path, file.bytes().len()));
            hash.update(file.bytes());
        }
        format!("blob_{}", URL_SAFE_NO_PAD.encode(hash.finalize()))
    }

    /// Writes it into an empty folder. The wire has no modes, so every file can be run.
    pub fn unpack(&self, root: &Path) -> io::Result<()> {
        for file in &self.0 {
            fs::create_dir_all(root.join(parents(&file.path).next().unwrap_or_default()))?;
            let mut options = OpenOptions::new();
            options.write(true).create_new(true).mode(0o555);
            options.open(root.join(&file.path))?.write_all(file.bytes())?;
        }
        Ok(())
    }
}

impl File {
    pub fn of_text(path: &str, text: String) -> Self {
        Self { path: path.into(), content: Content::Text(text) }
    }

    fn from_wire(file: SkillFile) -> Result<Self, Fault> {
        let fault = |reason| Fault::new(&file.path, reason);
        let path = relative(&file.path).map_err(fault)?;
        let content = match (file.content, file.content_b64) {
            _ if file.path.ends_with('/') => return Err(fault("it names a folder")),
            (Some(text), None) => Content::Text(text),
            (None, Some(mut encoded)) => {
                // The `base64` program breaks its lines.
                encoded.retain(|c| !c.is_ascii_whitespace());
                Content::Binary(
                    STANDARD
                        .decode(encoded)
                        .map_err(|_| fault("its `content_b64` is not Base64"))?,
                )
            }
            _ => return Err(fault("a file has either `content` or `content_b64`")),
        };
        Ok(Self { path, content })
    }

    fn bytes(&self) -> &[u8] {
        match &self.content {
            Content::Text(text) => text.as_bytes(),
            Content::Binary(bytes) => bytes,
        }
    }

    /// Its text, less the byte order mark that some editors add.
    pub fn text(&self) -> Result<&str, String> {
        let text = str::from_utf8(self.bytes()).map_err(|_| "it is not saved as UTF-8")?;
        Ok(text.trim_start_matches('\u{feff}'))
    }
}
