//! Blobs: in a folder by default, or in S3.

use std::{
    fs::Permissions,
    io,
    ops::Range,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    pin::pin,
    sync::Arc,
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream::BoxStream};
use object_store::{
    GetOptions, ObjectStore, ObjectStoreExt, buffered::BufWriter, local::LocalFileSystem,
    path::Path as Key,
};
use tokio::io::AsyncWriteExt;
use url::Url;

use super::{StoreError, private};

/// The bytes of a blob or a file, as they are read.
pub type ByteStream = BoxStream<'static, Result<Bytes, StoreError>>;

/// A store of blobs. A key is a relative path, and a blob is durable once its `put` returns.
#[derive(Clone)]
pub struct Blobs {
    store: Arc<dyn ObjectStore>,
    /// Where the blobs are, if they are files on this machine.
    folder: Option<PathBuf>,
}

impl Blobs {
    /// Opens the store at `url`, or else the one in `data_dir`.
    pub(crate) fn open(data_dir: &Path, url: Option<&str>) -> Result<Self, StoreError> {
        let invalid =
            || StoreError::Setup("`blob_url` must be s3://BUCKET/PREFIX or file:///PATH".into());
        let folder = match url.map(Url::parse).transpose().map_err(|_| invalid())? {
            None => data_dir.join("blobs"),
            #[cfg(feature = "postgres")]
            Some(url) if url.scheme() == "s3" => return Self::s3(&url),
            Some(url) if url.scheme() == "file" => url.to_file_path().map_err(|()| invalid())?,
            Some(_) => return Err(invalid()),
        };
        private::folder(&folder)?;
        let store = LocalFileSystem::new_with_prefix(&folder)?.with_fsync(true);
        Ok(Self { store: Arc::new(store), folder: Some(folder) })
    }

    /// The endpoint, region and credentials come from the usual `AWS_` variables.
    #[cfg(feature = "postgres")]
    fn s3(url: &Url) -> Result<Self, StoreError> {
        use object_store::ClientConfigKey::{ReadTimeout, Timeout};
        use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey::Client};
        use object_store::{RetryConfig, prefix::PrefixStore};

        // A client is waiting, and would rather be told to try again.
        let retry = RetryConfig { max_retries: 3, ..RetryConfig::default() };
        let bucket = AmazonS3Builder::from_env().with_url(url.as_str()).with_retry(retry);
        // A download goes at its reader's pace, so what is limited is silence and not its length.
        let bucket =
            bucket.with_config(Client(Timeout), "24h").with_config(Client(ReadTimeout), "30s");
        let bucket =
            bucket.build().map_err(|error| StoreError::Setup(format!("`blob_url`: {error}")))?;
        Ok(Self { store: Arc::new(PrefixStore::new(bucket, url.path())), folder: None })
    }

    /// Fails if the store is on another machine and does not answer.
    pub(crate) async fn answers(&self) -> Result<(), StoreError> {
        if self.folder.is_some() {
            return Ok(());
        }
        match self.store.head(&"none".into()).await {
            Ok(_) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Stores `body` under `key` and returns its length. After an error nothing is stored.
    ///
    /// # Errors
    /// [`StoreError::OverLimit`] past `limit` bytes; [`StoreError::Away`] if either end fails.
    pub async fn put<E>(
        &self,
        key: &str,
        body: impl Stream<Item = Result<Bytes, E>> + Send,
        limit: u64,
    ) -> Result<u64, StoreError>
    where
        E: Into<Box<dyn std::error::Error + Send + Sync>> + Send,
    {
        // The least that S3 takes as one part.
        const PART: usize = 5 << 20;
        let mut writer =
            BufWriter::with_capacity(self.store.clone(), key.into(), PART).with_max_concurrency(2);
        let copy = async {
            let (mut body, mut length) = (pin!(body), 0);
            while let Some(bytes) = body.next().await {
                let bytes = bytes.map_err(StoreError::away)?;
                length += bytes.len() as u64;
                if length > limit {
                    return Err(StoreError::OverLimit);
                }
                writer.put(bytes).await?;
            }
            Ok(length)
        };
        let copied = copy.await;
        if copied.is_ok() {
            writer.shutdown().await?;
            self.restrict(key).await?;
        } else {
            writer.abort().await.ok();
        }
        copied
    }

    /// Stores `bytes` under `key`.
    ///
    /// # Errors
    /// If the store is away or full.
    pub async fn put_bytes(&self, key: &str, bytes: Bytes) -> Result<(), StoreError> {
        self.store.put(&key.into(), bytes.into()).await?;
        self.restrict(key).await
    }

    /// Reads a blob, or a range of it.
    ///
    /// # Errors
    /// [`StoreError::NoBlob`] if there is none.
    pub async fn get(
        &self,
        key: &str,
        range: Option<Range<u64>>,
    ) -> Result<ByteStream, StoreError> {
        if range.as_ref().is_some_and(Range::is_empty) {
            return Ok(futures_util::stream::empty().boxed());
        }
        let options = GetOptions { range: range.map(Into::into), ..GetOptions::default() };
        Ok(self.store.get_opts(&key.into(), options).await?.into_stream().err_into().boxed())
    }

    /// Copies a blob without reading it.
    ///
    /// # Errors
    /// [`StoreError::NoBlob`] if there is none.
    pub async fn copy(&self, from: &str, to: &str) -> Result<(), StoreError> {
        self.store.copy(&from.into(), &to.into()).await?;
        self.restrict(to).await
    }

    /// Deletes a blob if it exists.
    ///
    /// # Errors
    /// If the store is away.
    pub async fn delete(&self, key: &str) -> Result<(), StoreError> {
        match self.store.delete(&key.into()).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Deletes every blob whose key starts with `prefix` and a slash.
    ///
    /// # Errors
    /// If the store is away.
    pub async fn delete_prefix(&self, prefix: &str) -> Result<(), StoreError> {
        let prefix = Key::from(prefix);
        let Some(folder) = &self.folder else {
            let keys = self.store.list(Some(&prefix)).map_ok(|blob| blob.location).boxed();
            return Ok(self.store.delete_stream(keys).try_for_each(async |_| Ok(())).await?);
        };
        match tokio::fs::remove_dir_all(folder.join(prefix.as_ref())).await {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Copies the blobs that `other` lacks, and returns how many. One deleted meanwhile is skipped.
    pub(super) async fn copy_missing_to(&self, other: &Self) -> Result<u64, StoreError> {
        let copies = self.store.list(None).map(|blob| async move {
            let blob = blob?;
            match other.store.head(&blob.location).await {
                Ok(there) if there.size == blob.size => return Ok(0),
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(error.into()),
            }
            let key = percent_encoding::percent_decode_str(blob.location.as_ref());
            let key = key.decode_utf8_lossy();
            match self.get(&key, None).await {
                Ok(bytes) => other.put(&key, bytes, u64::MAX).await.map(|_| 1),
                Err(StoreError::NoBlob) => Ok(0),
                Err(error) => Err(error),
            }
        });
        let sum = async |total, one| Ok(total + one);
        copies.buffer_unordered(8).try_fold(0, sum).await
    }

    /// Makes a local blob, and the folders made for it, private.
    async fn restrict(&self, key: &str) -> Result<(), StoreError> {
        let Some(folder) = &self.folder else {
            return Ok(());
        };
        let path = folder.join(Key::from(key).as_ref());
        let mut mode = private::FILE;
        for path in path.ancestors().take_while(|path| path != folder) {
            tokio::fs::set_permissions(path, Permissions::from_mode(mode)).await?;
            mode = private::FOLDER;
        }
        Ok(())
    }
}
