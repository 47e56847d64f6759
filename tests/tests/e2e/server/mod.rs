//! The server as a process: its config, its signals, and what it survives.

mod config;
mod connections;
mod crashes;
mod data;
mod docs;
mod operating;

use serde_json::{Value, json};
use specloom_tests::harness::{Caller, EventReader, Method};

/// A harness, `chrn_slow`, that says `tick` `repeat` times, at 20 ms each.
fn slow(repeat: u32) -> String {
    format!(
        "[[harnesses]]\nid = 'slow'\nkind = 'scripted'\nreply = 'tick'\ndelay_ms = 20\nrepeat = {repeat}\n"
    )
}

/// Starts a task on the default harness, and reads its stream up to the first text.
async fn under_way(caller: &Caller) -> (Value, EventReader) {
    let request =
        caller.request(Method::POST, "/v1/responses").json(&json!({"input": "hi", "stream": true}));
    let mut events = caller.open(request).await;
    let response = events.until("response.created").await["response"].take();
    events.until("response.output_text.delta").await;
    (response, events)
}
