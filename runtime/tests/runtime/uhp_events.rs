//! The UHP event union, and folding events into a response.

use serde_json::{Value, json};
use specloom_runtime::uhp::{EventKind, Fold, FoldError, StreamEvent, output_text};

fn response(status: &str, output: Value) -> Value {
    json!({
        "id": "resp_1", "object": "response", "created_at": 1, "status": status, "model": "m",
        "error": null, "incomplete_details": null, "previous_response_id": null, "usage": null,
        "store": true, "metadata": {}, "output": output,
    })
}

fn created() -> Value {
    json!({"type": "response.created", "response": response("in_progress", json!([]))})
}

fn added(index: usize, id: &str, kind: &str) -> Value {
    json!({"type": "response.output_item.added", "output_index": index, "item": {"id": id, "type": kind}})
}

/// Decodes an event, having checked that it is written back as it came.
fn decode(number: usize, mut event: Value) -> StreamEvent {
    event["sequence_number"] = number.into();
    let decoded: StreamEvent = serde_json::from_str(&event.to_string()).unwrap();
    assert_eq!(serde_json::to_value(&decoded).unwrap(), event);
    decoded
}

fn fold(events: impl IntoIterator<Item = Value>) -> Result<Fold, FoldError> {
    let mut fold = Fold::new();
    for (number, event) in events.into_iter().enumerate() {
        fold.push(&decode(number, event))?;
    }
    Ok(fold)
}

fn output(fold: &Fold) -> Value {
    serde_json::to_value(&fold.response().unwrap().output).unwrap()
}

#[test]
fn every_known_event_round_trips_and_keeps_the_keys_it_does_not_carry() {
    for name in EventKind::NAMES {
        let event = decode(
            3,
            json!({
                "type": name, "response": response("completed", json!([])), "item": {"type": "message"},
                "part": {"type": "output_text"}, "annotation": {"type": "container_file_citation"},
                "delta": "d", "text": "t", "arguments": "{}", "item_id": "i", "output_index": 1,
                "content_index": 2, "summary_index": null, "annotation_index": 4, "code": "c",
                "message": "m", "param": null, "acme": [1],
            }),
        );
        assert_eq!(event.kind.name(), *name);
        assert!(!matches!(event.kind, EventKind::Unknown { .. }));
    }
}

#[test]
fn unknown_event_is_forwarded_unchanged() {
    let text =
        r#"{"type":"acme.ping","sequence_number":3,"z":null,"delta":{"a":1.5},"response":{}}"#;
    let event: StreamEvent = serde_json::from_str(text).unwrap();
    assert_eq!(event.kind, EventKind::Unknown { name: "acme.ping".into() });
    assert_eq!(serde_json::to_string(&event).unwrap(), text);
}

#[test]
fn known_event_with_a_bad_body_names_the_field() {
    for (text, wanted) in [
        (r#"{"type":"response.output_text.delta","sequence_number":0}"#, "missing field `delta`"),
        (
            r#"{"delta":7,"sequence_number":0,"type":"response.output_text.delta"}"#,
            "delta: invalid type",
        ),
        (r#"{"type":"acme.ping"}"#, "missing field `sequence_number`"),
    ] {
        let error = serde_json::from_str::<StreamEvent>(text).unwrap_err().to_string();
        assert!(error.contains(wanted), "{error}");
    }
}

#[test]
fn cancelled_task_ends_with_response_failed() {
    for (status, name) in [
        ("completed", "response.completed"),
        ("incomplete", "response.incomplete"),
        ("failed", "response.failed"),
        ("cancelled", "response.failed"),
    ] {
        let kind =
            EventKind::for_final(serde_json::from_value(response(status, json!([]))).unwrap());
        assert_eq!(kind.name(), name);
        assert_eq!(kind.final_response().unwrap().status.as_str(), status);
    }
}

#[test]
fn interleaved_deltas_build_their_items() {
    let citation = json!({"type": "container_file_citation", "filename": "a.txt"});
    let fold = fold([
        created(),
        added(0, "rs", "reasoning"),
        json!({"type": "response.reasoning_summary_part.added", "output_index": 0, "summary_index": 0, "part": {"type": "summary_text", "text": ""}}),
        added(1, "fc", "function_call"),
        added(2, "msg", "message"),
        json!({"type": "response.content_part.added", "output_index": 2, "content_index": 0, "part": {"type": "output_text", "text": ""}}),
        json!({"type": "response.output_text.delta", "output_index": 2, "content_index": 0, "delta": "He"}),
        json!({"type": "response.function_call_arguments.delta", "output_index": 1, "delta": "{"}),
        json!({"type": "response.reasoning_summary_text.delta", "output_index": 0, "summary_index": 0, "delta": "hm"}),
        json!({"type": "acme.ping"}),
        json!({"type": "response.in_progress", "response": response("in_progress", json!([]))}),
        json!({"type": "response.function_call_arguments.delta", "output_index": 1, "delta": "}"}),
        json!({"type": "response.output_text.delta", "output_index": 2, "content_index": 0, "delta": "llo"}),
        json!({"type": "response.output_text.annotation.added", "output_index": 2, "content_index": 0, "annotation": citation}),
    ]).unwrap();
    assert_eq!(
        output(&fold),
        json!([
            {"id": "rs", "type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}]},
            {"id": "fc", "type": "function_call", "arguments": "{}"},
            {"id": "msg", "type": "message", "content": [{"type": "output_text", "text": "Hello", "annotations": [citation]}]},
        ])
    );
    assert_eq!(fold.finish(), Err(FoldError::Unfinished));
}

#[test]
fn deltas_need_no_indexes_and_no_part_events() {
    let fold = fold([
        created(),
        added(0, "a", "message"),
        added(1, "b", "message"),
        json!({"type": "response.output_text.delta", "item_id": "a", "delta": "one"}),
        json!({"type": "response.output_text.delta", "delta": "tw"}),
        json!({"type": "response.output_text.delta", "delta": "o"}),
    ])
    .unwrap();
    assert_eq!(output_text(fold.response().unwrap()), "one\n\ntwo");
}

#[test]
fn items_and_parts_need_no_positions() {
    let call = json!({"id": "a", "type": "function_call", "status": "completed"});
    let fold = fold([
        created(),
        json!({"type": "response.output_item.added", "item": {"id": "a", "type": "function_call"}}),
        json!({"type": "response.output_item.added", "item": {"id": "b", "type": "message"}}),
        json!({"type": "response.content_part.added"}),
        json!({"type": "response.output_text.delta", "item_id": "b", "delta": "ok"}),
        json!({"type": "response.output_item.done", "item": call}),
    ]);
    let content = json!([{"type": "output_text", "text": "ok"}]);
    let message = json!({"id": "b", "type": "message", "content": content});
    assert_eq!(output(&fold.unwrap()), json!([call, message]));
}

#[test]
fn terminal_event_has_the_last_word() {
    let last = response("cancelled", json!([{"type": "reasoning"}]));
    let ending = json!({"type": "response.failed", "response": last});
    let fold = fold([created(), added(0, "a", "message"), ending]).unwrap();
    assert!(fold.is_finished());
    assert_eq!(serde_json::to_value(fold.finish().unwrap()).unwrap(), last);
}

#[test]
fn gaps_and_repeats_are_refused_and_the_fold_can_go_on() {
    let mut fold = fold([created()]).unwrap();
    for found in [0, 2] {
        let refused = fold.push(&decode(found, added(0, "a", "message")));
        assert_eq!(refused, Err(FoldError::Gap { expected: 1, found: found as u64 }));
    }
    fold.push(&decode(1, added(0, "a", "message"))).unwrap();
    assert_eq!(output(&fold), json!([{"id": "a", "type": "message"}]));
}

#[test]
fn events_out_of_place_are_refused() {
    let delta = json!({"type": "response.output_text.delta", "output_index": 0, "delta": "x"});
    let done = json!({"type": "response.completed", "response": response("completed", json!([]))});
    for events in [
        vec![added(0, "a", "message")],
        vec![created(), created()],
        vec![created(), delta],
        vec![created(), added(usize::MAX, "a", "message")],
        vec![created(), done, json!({"type": "acme.ping"})],
    ] {
        let last = events.len() as u64 - 1;
        assert_eq!(fold(events).unwrap_err(), FoldError::OutOfPlace(last));
    }
}
