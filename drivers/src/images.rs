//! Attached pictures, which a model can see only if they are in the prompt.

use std::io::{self, Read};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use specloom_runtime::driver::InputFile;

const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// Providers refuse larger ones. Such a file is still in the workspace, and is named like any other.
const MAX_BYTES: u64 = 5 << 20;

/// The media type and the Base64 of each picture among `files`.
pub(crate) async fn images<'a>(work: &Path, files: &'a [InputFile]) -> Vec<(&'a str, String)> {
    let mut blocks = Vec::new();
    for file in files.iter().filter(|it| MEDIA_TYPES.contains(&&*it.media_type)) {
        let (work, name) = (work.to_owned(), file.name.clone());
        if let Ok(Ok(Some(data))) = tokio::task::spawn_blocking(move || read(&work, &name)).await {
            blocks.push((&*file.media_type, data));
        }
    }
    blocks
}

/// The agent may have put a link or a pipe in the file's place by now.
fn read(work: &Path, name: &str) -> io::Result<Option<String>> {
    let no_waiting = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    let folder = Dir::open_ambient_dir(work, cap_std::ambient_authority())?;
    let file = folder.open_with(name, OpenOptions::new().read(true).custom_flags(no_waiting))?;
    let mut bytes = Vec::new();
    let length = file.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok((length as u64 <= MAX_BYTES).then(|| STANDARD.encode(bytes)))
}
