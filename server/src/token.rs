//! Bearer tokens as people keep them: in a config, a variable or a file.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

/// The file in the data folder that holds the token of a bare `serve`, and of `init`'s config.
pub(crate) const FILE: &str = "token";

/// The token in `text`, without what editors and shells put around it.
pub(crate) fn parse(text: &str) -> io::Result<String> {
    let token = text.trim_start_matches('\u{feff}').trim();
    match !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()) {
        true => Ok(token.to_owned()),
        false => Err(io::Error::other("a token is one or more ASCII characters, without spaces")),
    }
}

pub(crate) fn read(file: &Path) -> io::Result<String> {
    parse(&std::fs::read_to_string(file)?)
}

/// The token in `data_dir`, which is made on first use.
pub(crate) fn read_or_make(data_dir: &Path) -> io::Result<String> {
    DirBuilder::new().recursive(true).mode(0o700).create(data_dir)?;
    let path = data_dir.join(FILE);
    let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(&path)?;
    if file.metadata()?.len() == 0 {
        file.write_all((specloom_runtime::auth::random_token() + "\n").as_bytes())?;
        file.sync_all()?;
    }
    read(&path)
}
