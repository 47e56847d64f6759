//! When a request is sent again (ruling `retries-are-safe`).

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures_util::future::BoxFuture;
use specloom_generated::support::http::{self, Call, Operation};
use specloom_generated::uhp::{Discovery, ErrorEnvelope, operations as ops};
use tokio::time::{sleep, timeout};

use super::{Api, Client, ClientError};
use crate::uhp::{ErrorCode, VERSION_HEADER, VERSIONS};

const KEY_HEADER: &str = "idempotency-key";

/// A server that asks for a longer wait than this is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(super) const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

impl Client {
    /// Gives `attempt` a fresh call until it succeeds, or another try is useless or unsafe.
    pub(super) async fn repeat<T, H, U, F>(
        &self,
        make: impl Fn(&Api) -> Call<T, ErrorEnvelope, H>,
        attempt: impl Fn(Call<T, ErrorEnvelope, H>) -> F,
    ) -> Result<U, ClientError>
    where
        F: Future<Output = Result<U, ClientError>>,
    {
        let key = uuid::Uuid::new_v4().to_string();
        let mut delays = self.delays();
        let mut negotiated = false;
        let mut doubt = None;
        loop {
            let call = with_key(make(&self.api).header(VERSION_HEADER, self.version()), &key);
            let operation = call.operation();
            let error = match attempt(call).await {
                Ok(output) => return Ok(output),
                Err(error) => error,
            };
            if !negotiated && self.negotiate(&error) {
                negotiated = true;
                continue;
            }
            match delays.next().and_then(|backoff| wait_after(&error, backoff)) {
                Some(wait) if did_nothing(&error) => sleep(wait).await,
                Some(wait) if self.is_repeatable(operation).await => {
                    doubt = Some(error);
                    sleep(wait).await;
                }
                // An earlier attempt may have been carried out, whatever became of this one.
                _ if did_nothing(&error) => return Err(doubt.unwrap_or(error)),
                _ => return Err(error),
            }
        }
    }

    pub(super) async fn attempt<T, H>(
        &self,
        call: Call<T, ErrorEnvelope, H>,
    ) -> Result<http::Response<T, H>, ClientError> {
        // Anything else, a blocking task above all, may rightly be silent for long.
        let is_read = call.operation().method == "GET";
        let reply = async { Ok(call.send().await?) };
        if is_read { self.promptly(reply).await } else { reply.await }
    }

    pub(super) async fn promptly<T>(
        &self,
        work: impl Future<Output = Result<T, ClientError>>,
    ) -> Result<T, ClientError> {
        timeout(self.silence_limit, work)
            .await
            .map_err(|silence| ClientError::Lost(silence.into()))?
    }

    pub(super) fn delays(&self) -> ExponentialBackoff {
        let delays = ExponentialBuilder::new().with_min_delay(Duration::from_millis(200));
        delays.with_max_delay(LONGEST_BACKOFF).with_max_times(self.retries).with_jitter().build()
    }

    /// Boxed, because `repeat` both sends this and may need its answer.
    pub(super) fn read_discovery(&self) -> BoxFuture<'_, Result<Discovery, ClientError>> {
        Box::pin(self.call(Api::get_discovery))
    }

    /// Moves to the newest version that both sides speak, if `error` lists the server's.
    fn negotiate(&self, error: &ClientError) -> bool {
        let supported = match error {
            ClientError::Refused { error, .. }
                if error.code() == Some(ErrorCode::UnsupportedProtocolVersion) =>
            {
                error.error.detail.as_ref().and_then(|detail| detail.get("supported")?.as_array())
            }
            _ => None,
        };
        let is_shared = |ours: &&str| supported.into_iter().flatten().any(|theirs| theirs == ours);
        let Some(version) = VERSIONS.into_iter().find(is_shared) else {
            return false;
        };
        *self.learned.version.lock().expect("no holder panics") = version;
        true
    }

    /// Whether carrying out `operation` twice is the same as once. A second `PUT` could undo
    /// another's write and a second `DELETE` would fail, so they are not.
    async fn is_repeatable(&self, operation: &Operation) -> bool {
        let harmless = [&ops::CANCEL_RESPONSE, &ops::RECALL_MEMORY, &ops::GRAPH_MEMORY];
        if operation.method == "GET" || harmless.iter().any(|it| it.id == operation.id) {
            return true;
        }
        // A server that does not announce keys ignores them.
        takes_key(operation)
            && self.discover().await.is_ok_and(|Discovery { capabilities, .. }| {
                match operation.id {
                    id if id == ops::CREATE_RESPONSE.id => capabilities.idempotency,
                    id if id == ops::CREATE_HARNESS.id => capabilities.harness_idempotency,
                    _ => capabilities.memories,
                }
            })
    }
}

fn takes_key(operation: &Operation) -> bool {
    operation.params.iter().any(|param| param.name.eq_ignore_ascii_case(KEY_HEADER))
}

fn with_key<T, E, H>(call: Call<T, E, H>, key: &str) -> Call<T, E, H> {
    if !takes_key(call.operation()) {
        return call;
    }
    call.map(|request| match request.try_clone().map(|copy| copy.build()) {
        Some(Ok(built)) if built.headers().contains_key(KEY_HEADER) => request,
        _ => request.header(KEY_HEADER, key),
    })
}

/// How long to wait before another try, if one could succeed.
fn wait_after(error: &ClientError, backoff: Duration) -> Option<Duration> {
    match error {
        // Someone else is at work, and the caller must look at the outcome before it goes on.
        ClientError::Refused { error, .. } if error.status == 409 || !error.is_retryable() => None,
        ClientError::Refused { retry_after, .. } => {
            Some(retry_after.unwrap_or_default().max(backoff)).filter(|wait| *wait <= LONGEST_WAIT)
        }
        ClientError::Unreachable(_)
        | ClientError::Lost(_)
        | ClientError::Unexpected { status: Some(429 | 500 | 502..=504), .. } => Some(backoff),
        ClientError::Unexpected { .. } | ClientError::Invalid(_) => None,
    }
}

/// Whether the request was surely not carried out.
fn did_nothing(error: &ClientError) -> bool {
    match error {
        ClientError::Unreachable(_) => true,
        ClientError::Refused { error, .. } => error.status == 429,
        ClientError::Unexpected { status, .. } => *status == Some(429),
        ClientError::Lost(_) | ClientError::Invalid(_) => false,
    }
}
