//! A session's artifacts as one zip file, made as it is sent.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::mpsc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use zip::ZipWriter;
use zip::write::{SimpleFileOptions, StreamWriter};

use crate::auth::Principal;
use crate::driver::SessionId;
use crate::engine::{Engine, File};
use crate::store::ByteStream;

/// How many files are opened ahead, for the blob store may be far away.
const AHEAD: usize = 8;

/// Zips `files`, oldest first; of several with one name, the last is the one kept.
pub(super) fn zip(
    engine: Engine,
    principal: Principal,
    session: SessionId,
    files: Vec<File>,
) -> impl Stream<Item = io::Result<Bytes>> + Send + 'static {
    let files: BTreeMap<_, _> = files.into_iter().map(|file| (member(&file.name), file)).collect();
    let (sender, written) = mpsc::channel();
    let opened = stream::iter(files).map(move |(name, file)| {
        let (engine, principal) = (engine.clone(), principal.clone());
        // A task of its own: left unpolled by a stalled reader, it would keep a database connection.
        let open =
            tokio::spawn(async move { engine.open_artifact(&principal, session, file.id).await });
        async { Ok((name, open.await?.map_err(io::Error::other)?)) }
    });
    let archive = Archive {
        waiting: opened.buffered(AHEAD).boxed(),
        reading: None,
        writer: Some(ZipWriter::new_stream(Outlet(sender))),
        written,
    };
    stream::try_unfold(archive, async |mut archive| {
        let more = archive.advance().await?;
        let piece: Bytes = archive.written.try_iter().collect::<Vec<_>>().concat().into();
        Ok(more.then_some((piece, archive)))
    })
}

/// An agent chooses the name, and on Windows `..\a` and `C:a` would lead out of the folder that
/// the archive is unpacked in (Security §3).
fn member(name: &str) -> String {
    let name = name.replace('\\', "%5C");
    match name.as_bytes() {
        [drive, b':', ..] if drive.is_ascii_alphabetic() => name.replacen(':', "%3A", 1),
        _ => name,
    }
}

struct Archive {
    waiting: BoxStream<'static, io::Result<(String, (File, ByteStream))>>,
    reading: Option<ByteStream>,
    writer: Option<ZipWriter<StreamWriter<Outlet>>>,
    written: mpsc::Receiver<Vec<u8>>,
}

impl Archive {
    /// Writes one more piece, so that a slow reader holds back the work. False once it is done.
    async fn advance(&mut self) -> io::Result<bool> {
        let Some(mut writer) = self.writer.take() else {
            return Ok(false);
        };
        if let Some(reading) = &mut self.reading {
            match reading.try_next().await.map_err(io::Error::other)? {
                Some(bytes) => writer.write_all(&bytes)?,
                None => self.reading = None,
            }
        } else if let Some(opened) = self.waiting.next().await {
            let (name, (file, bytes)) = opened?;
            self.reading = Some(bytes);
            let options = SimpleFileOptions::default()
                .compression_level(Some(1))
                .large_file(file.bytes > u64::from(u32::MAX / 2));
            writer.start_file(name, options)?;
        } else {
            writer.finish()?;
            return Ok(true);
        }
        self.writer = Some(writer);
        Ok(true)
    }
}

/// Gets bytes out of the zip writer, which owns what it writes to.
struct Outlet(mpsc::Sender<Vec<u8>>);

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // With the reader gone, the writer still finishes itself as it is dropped.
        let _ = self.0.send(bytes.to_vec());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
