//! Decodes a UHP stream that holds an event of an unknown type, and writes it back unchanged.
//!
//! It needs no optional feature: `cargo run -p specloom-runtime --example forward_stream`.

use specloom_runtime::uhp::{EventKind, Fold, StreamEvent, output_text};

const STREAM: &str = r#"
data: {"type":"response.created","sequence_number":0,"response":{"id":"resp_1","object":"response","created_at":1,"status":"in_progress","error":null,"incomplete_details":null,"previous_response_id":null,"model":"m","output":[],"store":true,"usage":null,"metadata":{}}}

data: {"type":"response.output_item.added","sequence_number":1,"output_index":0,"item":{"id":"msg_1","type":"message","content":[]}}

data: {"type":"acme.progress","sequence_number":2,"delta":{"percent":40},"eta":null}

data: {"type":"response.output_text.delta","sequence_number":3,"item_id":"msg_1","output_index":0,"content_index":0,"delta":"Hello"}
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut fold = Fold::new();
    for data in STREAM.lines().filter_map(|line| line.strip_prefix("data: ")) {
        let event: StreamEvent = serde_json::from_str(data)?;
        if let EventKind::Unknown { name } = &event.kind {
            eprintln!("forwarding {name}, which this version does not know");
        }
        fold.push(&event)?;

        let written = serde_json::to_string(&event)?;
        assert_eq!(written, data);
        println!("data: {written}\n");
    }
    eprintln!("text so far: {:?}", fold.response().map(output_text));
    Ok(())
}

#[test]
fn stream_is_written_back_unchanged() {
    main().unwrap();
}
