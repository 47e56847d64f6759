//! Files and folders that only the server's user can open.

use std::{
    fs::{DirBuilder, File, OpenOptions, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
};

use super::StoreError;

pub(crate) const FILE: u32 = 0o600;
pub(crate) const FOLDER: u32 = 0o700;

/// Makes `path` and its missing parents.
pub(crate) fn folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(FOLDER).create(path)
}

/// Opens `path` for reading and writing, making it if it is missing.
pub(crate) fn file(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(FILE).open(path)
}

/// Makes a data folder, and keeps other processes out of it until the file is closed.
pub(crate) fn lock(data_dir: &Path) -> Result<File, StoreError> {
    let shown = data_dir.display();
    let lock = folder(data_dir).and_then(|()| file(&data_dir.join("lock")));
    let lock = lock.map_err(|error| StoreError::Setup(format!("cannot use {shown}: {error}")))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => {
            Err(StoreError::Setup(format!("another server is using the data folder {shown}")))
        }
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
