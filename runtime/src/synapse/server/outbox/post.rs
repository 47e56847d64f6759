//! One attempt at one callback.

use jiff::Timestamp;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder};
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP};
use url::Url;

use super::Outbox;
use super::rows::RESULT;
use crate::engine::{EngineError, Task};
use crate::net::AddressError;
use crate::synapse::server::{hook, view};
use crate::synapse::{Callback, EVENT_HEADER, TASK_HEADER};

/// The most that is read of a reply. It is read only so that its connection can be used again.
const LONGEST_REPLY: usize = 64 << 10;

/// Why a callback has not arrived.
pub(super) enum Undelivered {
    /// The endpoint's doing, as words that follow "the endpoint".
    Endpoint(String),
    Engine(EngineError),
}

impl From<EngineError> for Undelivered {
    fn from(error: EngineError) -> Self {
        Self::Engine(error)
    }
}

impl Outbox {
    pub(super) async fn post(
        &self,
        task: &Task,
        place: u64,
        callback: &Callback,
    ) -> Result<(), Undelivered> {
        let secret = self.secrets.of(&task.principal).await;
        let secret = secret.map_err(EngineError::from)?;
        let id = match place {
            RESULT => format!("msg_{}_result", task.id),
            place => format!("msg_{}_{place}", task.id),
        };
        let now = Timestamp::now().as_second();
        let body = serde_json::to_vec(callback).expect("wire types have a JSON form");
        let signature = secret.webhook.sign(&id, now, &body).expect("JSON is UTF-8");
        let request = (self.request(task))
            .map_err(|error| Undelivered::Endpoint(format!("cannot be used: {error}")))?
            .header(CONTENT_TYPE, "application/json")
            .header(HEADER_WEBHOOK_ID, id)
            .header(HEADER_WEBHOOK_TIMESTAMP, now)
            .header(HEADER_WEBHOOK_SIGNATURE, signature)
            .header(EVENT_HEADER, callback.kind())
            .header(TASK_HEADER, view::id(task))
            .timeout(self.timeout)
            .body(body);
        let sent = send(request).await;
        let outcome = if sent.is_ok() { "delivered" } else { "failed" };
        metrics::counter!("specloom_callbacks_total", "outcome" => outcome).increment(1);
        sent.map_err(Undelivered::Endpoint)
    }

    fn request(&self, task: &Task) -> Result<RequestBuilder, AddressError> {
        let url = hook::endpoint(task).and_then(|endpoint| Url::parse(endpoint.as_str()?).ok());
        (self.client).request(Method::POST, url.ok_or(AddressError::Malformed)?)
    }
}

async fn send(request: RequestBuilder) -> Result<(), String> {
    let mut reply = request.send().await.map_err(|error| match error.is_timeout() {
        true => "did not answer in time",
        false => "could not be reached",
    })?;
    let mut read = 0;
    while read < LONGEST_REPLY
        && let Ok(Some(part)) = reply.chunk().await
    {
        read += part.len();
    }
    match reply.status() {
        status if status.is_success() => Ok(()),
        status => Err(format!("answered {}", status.as_u16())),
    }
}
