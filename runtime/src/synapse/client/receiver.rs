//! Where callbacks arrive.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, RawQuery};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use standardwebhooks::HEADER_WEBHOOK_ID;
use tokio::sync::mpsc;
use url::{Url, form_urlencoded};

use super::Error;
use super::seen::{self, Seen};
use crate::synapse::wire::{SubmitRequest, TransportMode, TransportPreferences};
use crate::synapse::{Callback, EVENT_HEADER, Secret, TASK_HEADER};

/// The query parameter that leads a callback to the call that waits for it. The task's id would
/// not do: a callback can arrive before the reply that tells it.
const CALL: &str = "call";

const LARGEST_BODY: usize = 64 << 20;
const REMEMBERED: usize = 250_000;

/// Chunks that may wait for their reader. Beyond that, the sender waits.
const WAITING_CHUNKS: usize = 2;

type Failure = Box<dyn std::error::Error + Send + Sync>;
type Handler = dyn Fn(Delivery) -> BoxFuture<'static, Result<(), Failure>> + Send + Sync;

/// Verifies callbacks, drops repeats, and gives each to the call that waits for it.
#[derive(Clone)]
pub struct Receiver {
    endpoint: Url,
    secret: Secret,
    handler: Option<Arc<Handler>>,
    state: Arc<Mutex<State>>,
}

/// A verified callback.
#[derive(Clone, Debug)]
pub struct Delivery {
    /// Its `webhook-id`, which is the same on every retry.
    pub id: String,
    /// The id of the task that it is about.
    pub task: String,
    /// What it says.
    pub callback: Callback,
}

struct State {
    calls: HashMap<u128, mpsc::Sender<Callback>>,
    /// Calls that have had their answer.
    settled: Seen,
    handling: HashSet<u128>,
    handled: Seen,
}

impl Receiver {
    /// A receiver that the server reaches at `endpoint`, for callbacks signed with `secret`.
    ///
    /// # Errors
    /// If `endpoint` is not a URL.
    pub fn new(endpoint: &str, secret: Secret) -> Result<Self, Error> {
        let state = State {
            calls: HashMap::new(),
            settled: Seen::new(REMEMBERED),
            handling: HashSet::new(),
            handled: Seen::new(REMEMBERED),
        };
        Ok(Self {
            endpoint: endpoint.parse().map_err(Error::invalid)?,
            secret,
            handler: None,
            state: Arc::new(state.into()),
        })
    }

    /// Gives `handler` every event, and every other callback that no call waits for.
    ///
    /// If it fails, the server sends the callback again. Once it has succeeded, repeats are
    /// dropped for as long as this process lives and 250,000 later callbacks have not come.
    #[must_use]
    pub fn with_handler<F, R>(mut self, handler: F) -> Self
    where
        F: Fn(Delivery) -> R + Send + Sync + 'static,
        R: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        self.handler = Some(Arc::new(move |delivery| Box::pin(handler(delivery))));
        self
    }

    /// A router that takes callbacks at the endpoint's path.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let receiver = Arc::new(self.clone());
        let take = async move |RawQuery(query): RawQuery, headers: HeaderMap, body: Bytes| {
            let taken = receiver.take(&query.unwrap_or_default(), &headers, body).await;
            taken.err().unwrap_or(StatusCode::NO_CONTENT)
        };
        let route = post(take).layer(DefaultBodyLimit::max(LARGEST_BODY));
        let router = Router::new().without_v07_checks();
        router.route(self.endpoint.path(), route)
    }

    /// Aims the callbacks of `request` here, unless it names an endpoint of its own.
    pub(super) fn expect(&self, key: &str, request: &mut SubmitRequest) -> Option<Inbox> {
        let hybrid = || TransportPreferences::default().with_preferred(TransportMode::Hybrid);
        let endpoint = &mut request.transport.get_or_insert_with(hybrid).callback_endpoint;
        if endpoint.as_ref().is_some_and(|own| !own.is_empty()) {
            return None;
        }
        let call = seen::name(key);
        let mut url = self.endpoint.clone();
        url.query_pairs_mut().append_pair(CALL, &format!("{call:x}"));
        *endpoint = Some(url.into());
        let (sender, callbacks) = mpsc::channel(WAITING_CHUNKS);
        self.state.lock().calls.insert(call, sender);
        Some(Inbox { call, callbacks, state: self.state.clone() })
    }

    async fn take(&self, query: &str, headers: &HeaderMap, body: Bytes) -> Result<(), StatusCode> {
        (self.secret.webhook.verify(&body, headers)).map_err(|_| StatusCode::UNAUTHORIZED)?;
        let header = |name| {
            let value = headers.get(name).and_then(|value| value.to_str().ok());
            value.ok_or(StatusCode::BAD_REQUEST)
        };
        let decoded = Callback::decode(header(EVENT_HEADER)?, &body);
        drop(body);
        let Some(mut callback) = decoded.map_err(|_| StatusCode::BAD_REQUEST)? else {
            return Ok(());
        };
        if let Some(call) = call_in(query)
            && !matches!(callback, Callback::Event(_))
        {
            match self.pass_to(call, callback).await {
                Some(unwanted) => callback = unwanted,
                None => return Ok(()),
            }
        }
        // The body is signed, and the header is not.
        let task = callback.task().map_or(header(TASK_HEADER), Ok)?.to_owned();
        let id = header(HEADER_WEBHOOK_ID)?.to_owned();
        self.handle(Delivery { id, task, callback }).await
    }

    /// Gives `callback` back if `call` neither waits for it nor has had its answer.
    async fn pass_to(&self, call: u128, mut callback: Callback) -> Option<Callback> {
        let waiting = self.state.lock().calls.get(&call).cloned();
        if let Some(sender) = waiting {
            callback = sender.send(callback).await.err()?.0;
        }
        (!self.state.lock().settled.contains(call)).then_some(callback)
    }

    async fn handle(&self, delivery: Delivery) -> Result<(), StatusCode> {
        let Some(handler) = self.handler.clone() else {
            return Ok(());
        };
        let id = seen::name(&delivery.id);
        {
            let mut state = self.state.lock();
            if state.handled.contains(id) {
                return Ok(());
            }
            // The first attempt may still fail, so its repeat cannot be acknowledged yet.
            if !state.handling.insert(id) {
                return Err(StatusCode::CONFLICT);
            }
        }
        let mut handling = Handling { id, succeeded: false, state: self.state.clone() };
        // A task of its own, so that a sender who hangs up cannot stop the handler halfway.
        let handled = tokio::spawn(async move {
            handling.succeeded = handler(delivery).await.is_ok();
            handling.finish()
        });
        match handled.await {
            Ok(true) => Ok(()),
            _ => Err(StatusCode::INTERNAL_SERVER_ERROR),
        }
    }
}

impl fmt::Debug for Receiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").finish_non_exhaustive()
    }
}

fn call_in(query: &str) -> Option<u128> {
    let pairs = form_urlencoded::parse(query.as_bytes());
    let (_, call) = pairs.filter(|(name, _)| name == CALL).last()?;
    u128::from_str_radix(&call, 16).ok()
}

/// Marks a callback as being handled, until it is dropped: by the handler's end or its panic.
struct Handling {
    id: u128,
    succeeded: bool,
    state: Arc<Mutex<State>>,
}

impl Handling {
    fn finish(self) -> bool {
        self.succeeded
    }
}

impl Drop for Handling {
    fn drop(&mut self) {
        let mut state = self.state.lock();
        state.handling.remove(&self.id);
        if self.succeeded {
            state.handled.insert(self.id);
        }
    }
}

/// The callbacks of one call, other than events. It may see repeats.
pub(super) struct Inbox {
    call: u128,
    callbacks: mpsc::Receiver<Callback>,
    state: Arc<Mutex<State>>,
}

impl Inbox {
    pub(super) async fn next(&mut self) -> Option<Callback> {
        self.callbacks.recv().await
    }

    /// Says that the call has had its answer, so that nobody gets it again.
    pub(super) fn settle(self) {
        self.state.lock().settled.insert(self.call);
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.callbacks.close();
        let calls = &mut self.state.lock().calls;
        if calls.get(&self.call).is_some_and(mpsc::Sender::is_closed) {
            calls.remove(&self.call);
        }
    }
}
