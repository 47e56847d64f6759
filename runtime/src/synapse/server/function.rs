//! Task types that are async functions.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::auth::Principal;
use crate::driver::{
    Cancel, Capabilities, ChunkKind, Context, Driver, Failure, FailureKind, Outcome, Progress,
    Sink, async_trait,
};
use crate::engine::Harness;

/// Inputs and results are stored and sent inside other JSON, and parsers stop at 128 levels.
const DEEPEST: usize = 100;

/// Why a function failed. Any error converts to it with `?`, and a string with `into()`.
pub type FunctionError = Box<dyn std::error::Error + Send + Sync>;

/// How a function tells of its work. The methods wait for the store at most, never for a client.
#[derive(Clone)]
pub struct Reporter {
    sink: Sink,
    principal: Principal,
}

impl Reporter {
    /// Who submitted the task.
    pub fn principal(&self) -> &Principal {
        &self.principal
    }

    /// Sets the task's progress and message. Its ETA follows from the pace so far.
    pub async fn progress(&self, percent: u8, message: impl Into<String>) {
        self.report(percent, message.into(), None).await;
    }

    /// As [`Reporter::progress`], for a function that knows how long it still needs.
    pub async fn progress_with_eta(&self, percent: u8, message: impl Into<String>, left: Duration) {
        self.report(percent, message.into(), Some(left)).await;
    }

    /// Adds a `log` event.
    pub async fn log(&self, text: impl Into<String>) {
        self.sink.log(text).await;
    }

    /// Adds a text chunk to the task's stream.
    pub async fn text(&self, text: impl Into<String>) {
        self.chunk(ChunkKind::Text, text.into()).await;
    }

    /// Adds a chunk to the task's stream. More than 1 MiB becomes several.
    pub async fn chunk(&self, kind: ChunkKind, data: impl Into<Bytes>) {
        self.sink.chunk(kind, data).await;
    }

    async fn report(&self, percent: u8, message: String, remaining: Option<Duration>) {
        let progress = Progress {
            percent,
            message: Some(message).filter(|message| !message.is_empty()),
            remaining,
            announce: true,
        };
        self.sink.progress(progress).await;
    }
}

/// Attached to a function's harness, so that a bad input is refused before a task is made.
pub(super) struct InputCheck(pub(super) fn(&Value) -> Result<(), String>);

pub(super) fn harness<I, O, F, R>(name: &str, function: F) -> Harness
where
    F: Fn(I, Reporter) -> R + Send + Sync + 'static,
    R: Future<Output = Result<O, FunctionError>> + Send,
    I: DeserializeOwned + Send + 'static,
    O: Serialize,
{
    let mut harness = Harness::new(name, Arc::new(Function(function, PhantomData)));
    harness.attachment = Some(Arc::new(InputCheck(|json| decode::<I>(json).map(drop))));
    harness
}

struct Function<F, I>(F, PhantomData<fn(I)>);

#[async_trait]
impl<I, O, F, R> Driver for Function<F, I>
where
    F: Fn(I, Reporter) -> R + Send + Sync + 'static,
    R: Future<Output = Result<O, FunctionError>> + Send,
    I: DeserializeOwned + Send + 'static,
    O: Serialize,
{
    fn base(&self) -> &str {
        "function"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { function: true, ..Capabilities::default() }
    }

    async fn run(&self, context: Context, sink: Sink, cancel: Cancel) -> Result<Outcome, Failure> {
        let input =
            decode(&context.json).map_err(|why| Failure::new(FailureKind::Unsupported, why))?;
        let principal = context.principal;
        let call = (self.0)(input, Reporter { sink, principal });
        match cancel.run_until_cancelled(call).await {
            None => Ok(Outcome::Cancelled),
            Some(returned) => (returned.and_then(encode).map(Outcome::Returned))
                .map_err(|error| Failure::new(FailureKind::Harness, error.to_string())),
        }
    }
}

fn decode<I: DeserializeOwned>(json: &Value) -> Result<I, String> {
    if !is_within(json, DEEPEST) {
        return Err(format!("`input` is nested more than {DEEPEST} levels deep."));
    }
    serde_path_to_error::deserialize(json).map_err(|error| {
        let path = format!(".{}", error.path());
        let path = path.trim_end_matches('.').replace(".[", "[");
        format!("`input{path}`: {}.", error.inner())
    })
}

fn encode(result: impl Serialize) -> Result<Value, FunctionError> {
    let json = serde_json::to_value(result)?;
    if !is_within(&json, DEEPEST) {
        return Err(format!("The result is nested more than {DEEPEST} levels deep.").into());
    }
    Ok(json)
}

fn is_within(json: &Value, levels: usize) -> bool {
    let inner = |item| is_within(item, levels - 1);
    match json {
        Value::Array(items) => levels > 0 && items.iter().all(inner),
        Value::Object(members) => levels > 0 && members.values().all(inner),
        _ => true,
    }
}
