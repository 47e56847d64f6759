//! A client for any UHP server.
//!
//! [`Client::call`] makes any operation of the generated client, in a version that the server
//! speaks and with the retries that are safe. [`Client::stream`] follows a task across dropped
//! connections.

mod error;
mod retry;
mod stream;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use specloom_generated::support::Field;
use specloom_generated::support::http::{self, Call};
pub use specloom_generated::uhp::client::Client as Api;
use specloom_generated::uhp::operations::CreateResponseOutput;
use specloom_generated::uhp::{CreateResponseRequest, Discovery, ErrorEnvelope, Response};
use tokio::sync::OnceCell;
use url::Url;

pub use self::error::ClientError;
pub use self::stream::TaskStream;
use super::{VERSIONS, is_loopback};

/// A connection pool to one server, with what has been learned of it. Clones share both.
#[derive(Clone, Debug)]
pub struct Client {
    api: Api,
    learned: Arc<Learned>,
    retries: usize,
    silence_limit: Duration,
}

#[derive(Debug)]
struct Learned {
    version: Mutex<&'static str>,
    discovery: OnceCell<Discovery>,
}

impl Client {
    /// A client of the server at `base_url`, which is what comes before `/v1`. Nothing is sent yet.
    ///
    /// # Errors
    /// [`ClientError::Invalid`] if that is no HTTP URL, or TLS cannot be set up.
    pub fn new(base_url: &str, token: impl Into<String>) -> Result<Self, ClientError> {
        let url = Url::parse(base_url)
            .map_err(|error| ClientError::invalid(format!("the base URL is not valid: {error}")))?;
        let mut http = reqwest::Client::builder().connect_timeout(Duration::from_secs(10));
        if is_loopback(&url) {
            // A proxy named in the environment would get the token, and could not reach the server.
            http = http.no_proxy();
        }
        if url.scheme() == "http" {
            // Loading the system's certificates is slow, and fails in an image that has none.
            http = http.tls_certs_only([]);
        }
        let api = Api::new(http.build().map_err(ClientError::invalid)?, base_url);
        Ok(api.map_err(ClientError::invalid)?.with_bearer_auth(token.into()).into())
    }

    /// Sets how often a request is repeated, and a stream reopened without progress. The default
    /// of 8 waits for half a minute or more in all, which outlasts a server's restart.
    #[must_use]
    pub fn with_retries(self, retries: usize) -> Self {
        Self { retries, ..self }
    }

    /// Sets how long a read or a stream may be silent before its connection counts as lost. The
    /// default is 90 seconds: three of the protocol's keep-alives.
    #[must_use]
    pub fn with_silence_limit(self, silence_limit: Duration) -> Self {
        Self { silence_limit, ..self }
    }

    /// The version that requests ask for: the newest, until the server refuses it.
    pub fn version(&self) -> &'static str {
        *self.learned.version.lock().expect("no holder panics")
    }

    /// What the server says of itself. It is asked once.
    ///
    /// # Errors
    /// As for [`call`](Self::call).
    pub async fn discover(&self) -> Result<&Discovery, ClientError> {
        self.learned.discovery.get_or_try_init(|| self.read_discovery()).await
    }

    /// Makes any operation. `make` builds the request, once for each attempt.
    ///
    /// An operation that takes an `Idempotency-Key` is given one unless it has one. A request that
    /// may have been carried out is repeated only if that cannot do its work twice.
    ///
    /// # Errors
    /// The last attempt's.
    pub async fn call<T, H>(
        &self,
        make: impl Fn(&Api) -> Call<T, ErrorEnvelope, H>,
    ) -> Result<T, ClientError> {
        Ok(self.send(make).await?.body)
    }

    /// Like [`call`](Self::call), and gives the reply's status and headers too.
    ///
    /// # Errors
    /// The last attempt's.
    pub async fn send<T, H>(
        &self,
        make: impl Fn(&Api) -> Call<T, ErrorEnvelope, H>,
    ) -> Result<http::Response<T, H>, ClientError> {
        self.repeat(make, |call| self.attempt(call)).await
    }

    /// Runs a task to its end, or only starts it if the request says `background`.
    ///
    /// A task that fails is not an error here: see the response's `status`. Dropping the future
    /// does not stop the task.
    ///
    /// # Errors
    /// As for [`call`](Self::call).
    pub async fn run(&self, mut request: CreateResponseRequest) -> Result<Response, ClientError> {
        request.stream = Field::Absent;
        match self.call(|api| api.create_response(&Default::default(), &request)).await? {
            CreateResponseOutput::Ok(response) => Ok(response),
            CreateResponseOutput::OkEvents(_) => {
                Err(ClientError::unexpected("the server sent a stream unasked"))
            }
        }
    }
}

/// Wraps a generated client that has its own certificates, proxy or headers.
impl From<Api> for Client {
    fn from(api: Api) -> Self {
        let learned = Learned { version: Mutex::new(VERSIONS[0]), discovery: OnceCell::new() };
        Self { api, learned: Arc::new(learned), retries: 8, silence_limit: Duration::from_secs(90) }
    }
}
