//! Checking that a stream arrived whole (ruling `checksum`).

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::wire::{ChunkType, StreamChunk, StreamComplete};

/// What comes before the digest in `full_content_checksum`.
pub(super) const CHECKSUM_PREFIX: &str = "sha256:";

/// Decodes a stream's chunks in order, and checks them against its end. It keeps no data.
#[derive(Clone, Debug, Default)]
pub struct Verifier {
    received: u64,
    digest: Sha256,
}

/// How a stream differs from what its sender says it sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StreamError {
    /// The chunk of this sequence number was skipped: code 4005.
    #[error("chunk {0} of the stream is missing")]
    Gap(u64),
    /// The data of the chunk of this sequence number is not base64.
    #[error("chunk {0} of the stream is not base64")]
    Encoding(u64),
    /// More chunks arrived than the stream is said to have.
    #[error("the stream has {received} chunks, but its end counts {stated}")]
    Count {
        /// How many arrived.
        received: u64,
        /// What `total_chunks` says.
        stated: u64,
    },
    /// The bytes are not the ones that were sent.
    #[error("the stream's checksum is {computed}, but its end states {stated}")]
    Checksum {
        /// The checksum of what arrived.
        computed: String,
        /// What `full_content_checksum` says.
        stated: String,
    },
}

impl Verifier {
    /// The sequence number of the last chunk accepted, or 0.
    pub fn received(&self) -> u64 {
        self.received
    }

    /// Returns the bytes of `chunk`, or `None` if it is a repeat.
    ///
    /// # Errors
    /// If it skips a sequence number or does not decode. The verifier is then unchanged.
    pub fn accept(&mut self, chunk: StreamChunk) -> Result<Option<Vec<u8>>, StreamError> {
        let next = self.received + 1;
        if chunk.sequence < next {
            return Ok(None);
        }
        if chunk.sequence > next {
            return Err(StreamError::Gap(next));
        }
        let bytes = match chunk.chunk_type {
            ChunkType::Text => chunk.data.into_bytes(),
            _ => (BASE64_STANDARD.decode(chunk.data)).map_err(|_| StreamError::Encoding(next))?,
        };
        self.digest.update(&bytes);
        self.received = next;
        Ok(Some(bytes))
    }

    /// Checks the count of chunks, and then their checksum.
    ///
    /// # Errors
    /// If either differs from what `complete` states.
    pub fn finish(&self, complete: &StreamComplete) -> Result<(), StreamError> {
        let (received, stated) = (self.received, complete.total_chunks);
        if received < stated {
            return Err(StreamError::Gap(received + 1));
        }
        if received > stated {
            return Err(StreamError::Count { received, stated });
        }
        let digest = hex::encode(self.digest.clone().finalize());
        let computed = format!("{CHECKSUM_PREFIX}{digest}");
        if computed != complete.full_content_checksum {
            let stated = complete.full_content_checksum.clone();
            return Err(StreamError::Checksum { computed, stated });
        }
        Ok(())
    }
}
