//! Counting tokens as model replies pass by.
//!
//! Some agents report no usage, and some only that of their last call. The provider's own figures
//! cover every call, whichever agent made it.

use std::sync::Arc;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use futures_util::TryStreamExt;
use parking_lot::Mutex;
use serde_json::Value;
use specloom_runtime::driver::Usage;

/// A line or a body that is longer than this goes uncounted.
const MAX_HELD: usize = 8 << 20;

/// The tokens of the calls since the meter was last read.
#[derive(Clone, Default)]
pub(crate) struct Meter(Arc<Mutex<Option<Counts>>>);

/// Fresh input, input read from a cache, input written to one, output, and reasoning.
type Counts = [u64; 5];

/// One reply on its way to the agent.
struct Reading {
    meter: Meter,
    is_stream: bool,
    held: Vec<u8>,
    /// A stream may give its figures several times, each time as totals.
    counted: Counts,
}

impl Meter {
    /// `response` as it is, counted as the agent reads it.
    pub(super) fn watch(&self, response: Response) -> Response {
        let media_type = response.headers().get(CONTENT_TYPE);
        let is_stream =
            media_type.is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"));
        let mut reading = self.reading(is_stream);
        response.map(|body| {
            Body::from_stream(body.into_data_stream().inspect_ok(move |it| reading.feed(it)))
        })
    }

    /// What has been used, if any reply said, and starts again from nothing.
    pub(crate) fn take(&self) -> Option<Usage> {
        let [fresh, cached, stored, output, reasoning] = self.0.lock().take()?;
        Some(Usage {
            input_tokens: fresh.saturating_add(cached).saturating_add(stored),
            output_tokens: output,
            cached_tokens: Some(cached),
            reasoning_tokens: Some(reasoning),
        })
    }

    fn reading(&self, is_stream: bool) -> Reading {
        Reading { meter: self.clone(), is_stream, held: Vec::new(), counted: Counts::default() }
    }
}

impl Reading {
    fn feed(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.held.len() < MAX_HELD {
                self.held.extend_from_slice(piece);
            }
            if self.is_stream && piece.ends_with(b"\n") {
                self.count_held();
            }
        }
    }

    fn count_held(&mut self) {
        let text = str::from_utf8(&self.held).unwrap_or_default();
        if text.contains("_tokens\"")
            && let Ok(json) = serde_json::from_str(text.trim_start_matches("data:"))
            && let Some(counts) = counts(&json)
        {
            let mut totals = self.meter.0.lock();
            for ((total, counted), now) in
                totals.get_or_insert_default().iter_mut().zip(&mut self.counted).zip(counts)
            {
                *total = total.saturating_add(now.saturating_sub(*counted));
                *counted = now.max(*counted);
            }
        }
        self.held.clear();
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.count_held();
    }
}

/// Reads Chat Completions, Responses and Messages. Only the last keeps cached input apart.
fn counts(event: &Value) -> Option<Counts> {
    let holders = [event, &event["message"], &event["response"]];
    let usage = holders.iter().map(|it| &it["usage"]).find(|it| it.is_object())?;
    let at = |paths: &[&str]| paths.iter().find_map(|it| usage.pointer(it)?.as_u64()).unwrap_or(0);
    let within =
        at(&["/prompt_tokens_details/cached_tokens", "/input_tokens_details/cached_tokens"]);
    let is_messages = usage.get("prompt_tokens").is_none() && within == 0;
    let apart = |path| if is_messages { at(&[path]) } else { 0 };
    Some([
        at(&["/prompt_tokens", "/input_tokens"]).saturating_sub(within),
        within.max(apart("/cache_read_input_tokens")),
        apart("/cache_creation_input_tokens"),
        at(&["/completion_tokens", "/output_tokens"]),
        at(&[
            "/completion_tokens_details/reasoning_tokens",
            "/output_tokens_details/reasoning_tokens",
        ]),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Feeds `reply` twice, as two calls, in pieces of every size.
    fn check(reply: &str, [input, cached, output, reasoning]: [u64; 4]) {
        let meter = Meter::default();
        for size in 1..=reply.len() {
            for _ in 0..2 {
                let mut reading = meter.reading(reply.contains("data:"));
                reply.as_bytes().chunks(size).for_each(|it| reading.feed(it));
            }
            let expected = Usage {
                input_tokens: 2 * input,
                output_tokens: 2 * output,
                cached_tokens: Some(2 * cached),
                reasoning_tokens: Some(2 * reasoning),
            };
            assert_eq!(meter.take(), Some(expected));
        }
        assert_eq!(meter.take(), None);
    }

    #[test]
    fn messages_give_running_totals_and_keep_the_cache_apart() {
        let reply = r#"event: message_start
data: {"message":{"usage":{"input_tokens":5,"cache_read_input_tokens":70,"cache_creation_input_tokens":25,"output_tokens":1}}}

data: {"delta":{"text":"\"usage\":{\"output_tokens\":999}"}}

data:{"usage":{"input_tokens":5,"output_tokens":12}}
"#;
        check(reply, [100, 70, 12, 0]);
    }

    #[test]
    fn responses_count_the_cache_within_the_input() {
        let usage = r#"{"input_tokens":100,"input_tokens_details":{"cached_tokens":70},"output_tokens":12,"output_tokens_details":{"reasoning_tokens":4}}"#;
        check(&format!("data: {{\"response\":{{\"usage\":{usage}}}}}\r\n\r\n"), [100, 70, 12, 4]);
    }

    #[test]
    fn a_whole_completion_may_span_lines() {
        let reply = "{\n\"usage\": {\"prompt_tokens\": 100,\n\"completion_tokens\": 12}\n}";
        check(reply, [100, 0, 12, 0]);
    }
}
