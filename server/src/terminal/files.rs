//! Attaching files, and saving artifacts.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use cap_std::fs::Dir;
use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use serde_json::{Value, json};
use specloom_generated::support::http::{Body, Upload};
use specloom_generated::uhp::File;
use specloom_generated::uhp::operations::UploadFileForm;
use specloom_runtime::uhp::client::ClientError;
use tokio::io::AsyncReadExt;
use tokio::time::timeout;
use tokio_util::io::ReaderStream;

use super::{Exit, Terminal, Usage};

const PARALLEL_DOWNLOADS: usize = 8;
/// How often a download that is cut is begun again.
const RESTARTS: usize = 3;
/// How long a download may be silent before it counts as cut.
const SILENCE: Duration = Duration::from_secs(90);
const UPLOAD_CHUNK: usize = 256 << 10;

#[derive(clap::Args)]
pub(crate) struct Download {
    /// The session, or any of its tasks
    id: String,
    /// The files to save [default: all]
    names: Vec<String>,
    /// The folder to save them in
    #[arg(long, short, default_value = "artifacts", value_name = "FOLDER")]
    out: PathBuf,
    /// Replace files that are already there
    #[arg(long)]
    force: bool,
}

impl Terminal<'_> {
    /// Uploads a file, and gives the part of a message that names it.
    pub(super) async fn attach(&self, path: &Path) -> anyhow::Result<Value> {
        let unreadable =
            |error: std::io::Error| Usage(format!("cannot attach {}: {error}", path.display()));
        let metadata = path.metadata().map_err(unreadable)?;
        ensure!(
            metadata.is_file(),
            Usage(format!("cannot attach {}: it is not a file", path.display()))
        );
        std::fs::File::open(path).map_err(unreadable)?;

        ensure!(
            self.client.discover().await?.capabilities.files_input,
            "this server takes no files"
        );
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let media_type = mime_guess::from_path(path).first_or_octet_stream();
        let form = || {
            // A log that is still growing is sent as far as it had come. The system's own files,
            // such as those in /proc, claim to be empty.
            let length = Some(metadata.len()).filter(|length| *length > 0);
            let file = tokio::fs::File::open(path.to_owned());
            let chunks = file.map_ok(move |file| {
                ReaderStream::with_capacity(file.take(length.unwrap_or(u64::MAX)), UPLOAD_CHUNK)
            });
            let body = Body::from_stream(chunks.try_flatten_stream());
            let body = length.into_iter().fold(body, Body::with_length);
            let upload = Upload::new(body.with_content_type(media_type.as_ref()))
                .with_file_name(name.as_ref());
            UploadFileForm::new(upload).with_purpose("user_data")
        };
        let file =
            self.screen.during("uploading", self.client.call(|api| api.upload_file(form()))).await;
        let file = file.with_context(|| format!("cannot attach {}", path.display()))?;
        // The kinds of picture that models take. An SVG is better read as text.
        let is_picture =
            ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&media_type.as_ref());
        Ok(
            json!({"type": if is_picture { "input_image" } else { "input_file" }, "file_id": file.id}),
        )
    }

    pub(super) async fn download(&self, args: &Download) -> anyhow::Result<Exit> {
        ensure!(
            self.client.discover().await?.capabilities.files_output,
            "this server keeps no files"
        );
        let session = self.session_id(&args.id).await?;
        let mut listed = self.client.call(|api| api.list_session_files(&session)).await?.files;
        // A server may list each version of a file. The newest is kept.
        listed.sort_by_key(|file| file.created_at);
        let mut files: BTreeMap<_, _> = listed.iter().map(|file| (&file.filename, file)).collect();
        if let Some(name) = args.names.iter().find(|name| !files.contains_key(name)) {
            bail!("the session has no file {name}");
        }
        files.retain(|name, _| args.names.is_empty() || args.names.contains(name));
        ensure!(!files.is_empty(), "the session has no files");

        // An agent chose the names. No name or link leads out of a `Dir`.
        let opened = std::fs::create_dir_all(&args.out)
            .and_then(|()| Dir::open_ambient_dir(&args.out, cap_std::ambient_authority()));
        let folder =
            opened.with_context(|| format!("cannot use the folder {}", args.out.display()))?;
        if let Some(name) =
            files.keys().find(|name| !args.force && folder.symlink_metadata(name).is_ok())
        {
            bail!("{} exists; pass --force to replace it", args.out.join(name).display());
        }

        let saves = stream::iter(files.into_values()).map(async |file| {
            let saved = self.save(file, &folder).await;
            saved.map(|()| file).with_context(|| format!("cannot save {}", file.filename))
        });
        let mut saves = saves.buffered(PARALLEL_DOWNLOADS);
        while let Some(file) = self.screen.during("downloading", saves.try_next()).await? {
            let path = args.out.join(&file.filename).display().to_string();
            match self.screen.json {
                true => self.screen.value(&json!({"path": path, "file": file}))?,
                false => self.screen.text(&format!("{path}\n"))?,
            }
        }
        Ok(Exit::Success)
    }

    async fn save(&self, file: &File, folder: &Dir) -> anyhow::Result<()> {
        let container =
            file.container_id.as_deref().context("the server names no container for it")?;
        let path = Path::new(&file.filename);
        folder.create_dir_all(path.parent().unwrap_or(path))?;
        let partial = Partial {
            folder,
            path: path.with_file_name(format!(".{}.part", uuid::Uuid::new_v4())),
        };
        let mut restarts = 0..RESTARTS;
        loop {
            let body = self.client.call(|api| api.download_file(container, &file.id)).await?;
            match receive(body, file.bytes, folder.create(&partial.path)?).await {
                Ok(()) => return Ok(folder.rename(&partial.path, folder, path)?),
                Err(error) if error.is::<ClientError>() && restarts.next().is_some() => {}
                Err(error) => return Err(error),
            }
        }
    }
}

/// Writes all of `body` to disk. `listed` is the size that the server's list of files gave.
async fn receive(
    mut body: Body,
    listed: Option<u64>,
    mut out: cap_std::fs::File,
) -> anyhow::Result<()> {
    // A reply without a length may just end with its connection, and then a cut looks like its end.
    let (expected, mut received) = (body.length().or(listed).unwrap_or(0), 0);
    loop {
        let next = timeout(SILENCE, body.try_next()).await;
        match next.map_err(|it| ClientError::Lost(it.into()))?.map_err(ClientError::from)? {
            Some(chunk) => {
                out.write_all(&chunk)?;
                received += chunk.len() as u64;
            }
            None if received < expected => {
                bail!(ClientError::Lost(format!("{received} of {expected} bytes came").into()))
            }
            None => return Ok(tokio::fs::File::from_std(out.into_std()).sync_all().await?),
        }
    }
}

/// A file that is removed unless it was renamed, so that a cut download leaves nothing.
struct Partial<'a> {
    folder: &'a Dir,
    path: PathBuf,
}

impl Drop for Partial<'_> {
    fn drop(&mut self) {
        let _ = self.folder.remove_file(&self.path);
    }
}
