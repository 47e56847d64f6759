//! Numbers a task's events and writes them as server-sent events.

use serde::Serialize;
use specloom_generated::uhp::OutputItem;

use super::output::Target;
use crate::uhp::{EventKind, StreamEvent};

#[derive(Default)]
pub(super) struct Framer {
    /// Whole events that have not been sent yet.
    pub bytes: Vec<u8>,
    first: u64,
    next: u64,
    /// On a stream that several tasks share, the response that these events belong to.
    shared: Option<String>,
}

impl Framer {
    /// Leaves out the events before number `first`.
    pub fn from_number(first: u64) -> Self {
        Self { first, ..Self::default() }
    }

    /// Names `response` in each event, and gives none an id to resume from.
    pub fn shared(response: String) -> Self {
        Self { shared: Some(response), ..Self::default() }
    }

    /// Frames the JSON object that `write` adds, given its number.
    fn frame(&mut self, write: impl FnOnce(&mut Vec<u8>, u64)) {
        let (out, number) = (&mut self.bytes, self.next);
        self.next += 1;
        if number < self.first {
            return;
        }
        if self.shared.is_none() {
            put(out, "id: ", &number);
            out.push(b'\n');
        }
        out.extend_from_slice(b"data: ");
        write(out, number);
        if let Some(response) = &self.shared {
            out.pop();
            put(out, r#","response_id":"#, response);
            out.push(b'}');
        }
        out.extend_from_slice(b"\n\n");
    }
}

impl Target for Framer {
    fn event(&mut self, make: impl FnOnce() -> EventKind) {
        self.frame(|out, number| put(out, "", &StreamEvent::new(number, make())));
    }

    fn item(&mut self, output_index: usize, item: OutputItem) {
        self.event(|| EventKind::OutputItemDone {
            output_index: Some(output_index),
            item: Box::new(item),
        });
    }

    /// Nearly every event is one of these, so it is written with no value built first.
    fn text(&mut self, id: &str, index: usize, delta: &str) {
        self.frame(|out, number| {
            put(out, r#"{"type":"response.output_text.delta","sequence_number":"#, &number);
            // The id is ours, and needs no escaping.
            out.extend_from_slice(br#","item_id":""#);
            out.extend_from_slice(id.as_bytes());
            put(out, r#"","output_index":"#, &index);
            put(out, r#","content_index":0,"delta":"#, delta);
            out.push(b'}');
        });
    }
}

fn put(out: &mut Vec<u8>, before: &str, value: &(impl Serialize + ?Sized)) {
    out.extend_from_slice(before.as_bytes());
    serde_json::to_writer(out, value).expect("writing JSON to memory cannot fail");
}
