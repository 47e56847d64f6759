//! The parts of Synapse that need no transport.

use std::time::Duration;

use serde_json::{Value, from_value, json};
use specloom_runtime::synapse::wire::{
    ChunkType, StreamChunk, StreamComplete, SynapseError, TaskEvent, TaskStatus, TransportMode,
};
use specloom_runtime::synapse::{Code, EventData, Lifecycle, StreamError, Transport, Verifier};

fn negotiate(transport: Value) -> Result<Transport, SynapseError> {
    let request = json!({"type": "t", "input": 1, "transport": transport});
    Transport::negotiate(&from_value(request).unwrap())
}

#[test]
fn absent_and_zero_preferences_are_the_defaults() {
    let defaults = Ok(Transport {
        mode: TransportMode::Callback,
        endpoint: Some("e".into()),
        polling_interval: Duration::from_secs(5),
        progress_interval: Some(Duration::from_secs(10)),
        stream: false,
    });
    assert_eq!(negotiate(json!({"callback_endpoint": "e"})), defaults);
    let zeros = json!({"callback_endpoint": "e", "polling_interval": 0, "progress_interval": 0});
    assert_eq!(negotiate(zeros), defaults);
}

#[test]
fn codes_are_told_from_http_statuses() {
    let missing = negotiate(json!({"preferred": "hybrid"})).unwrap_err();
    assert_eq!(missing.code, 4003);
    assert_eq!(Code::of(&missing), Some(Code::InvalidCallbackEndpoint));
    assert_eq!(Code::of(&SynapseError::new(404, "")), None);
}

#[test]
fn statuses_move_only_forward() {
    let all = ["pending", "running", "completed", "failed", "cancelled"].map(TaskStatus::from);
    let moves = all.each_ref().map(|from| {
        let next = all.iter().filter(|to| from.may_become(to));
        next.map(TaskStatus::as_str).collect::<Vec<_>>().join(" ")
    });
    let (pending, running) = ("running failed cancelled", "completed failed cancelled");
    assert_eq!(moves, [pending, running, "", "", ""]);
    assert_eq!(all.map(|s| s.is_final()), [false, false, true, true, true]);
}

fn event(kind: &str, data: Value) -> TaskEvent {
    from_value(json!({"id": "1", "type": kind, "timestamp": "t", "data": data})).unwrap()
}

#[test]
fn each_event_type_of_the_spec_has_its_data() {
    let schema = include_str!("../../../spec/synapse/schema.json");
    let schema: Value = serde_json::from_str(schema).unwrap();
    let data = json!({"status": "failed", "progress": 1, "text": "", "code": 1, "message": "", "result": null});
    for kind in schema["$defs"]["TaskEventType"]["enum"].as_array().unwrap() {
        let kind = kind.as_str().unwrap();
        let good = event(kind, data.clone());
        let typed = EventData::of(&good).unwrap();
        assert!(!matches!(typed, EventData::Unknown { .. }), "{kind}");
        assert_eq!(typed.into_event("1", "t"), good);
        assert!(EventData::of(&event(kind, json!({}))).is_err(), "{kind}");
    }
}

#[test]
fn unfamiliar_event_is_kept_whole() {
    let event = event("acme.ping", json!([null, {"a": 1}]));
    assert_eq!(EventData::of(&event).unwrap().into_event("1", "t"), event);
}

#[test]
fn checksum_covers_the_decoded_bytes() {
    let chunk = |sequence, kind, data| StreamChunk::new("t", sequence, kind, data, false, "t");
    let abc = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let end = |total| StreamComplete::new("t", total, abc);

    let mut verifier = Verifier::default();
    let mut accept = |sequence, kind, data| verifier.accept(chunk(sequence, kind, data));
    assert_eq!(accept(1, ChunkType::Text, "a"), Ok(Some(b"a".into())));
    assert_eq!(accept(1, ChunkType::Text, "a"), Ok(None));
    assert_eq!(accept(3, ChunkType::Text, "c"), Err(StreamError::Gap(2)));
    assert_eq!(accept(2, ChunkType::Audio, "!"), Err(StreamError::Encoding(2)));
    assert_eq!(accept(2, ChunkType::Audio, "YmM="), Ok(Some(b"bc".into())));

    assert_eq!(verifier.finish(&end(2)), Ok(()));
    assert_eq!(verifier.finish(&end(3)), Err(StreamError::Gap(3)));
    assert!(matches!(verifier.finish(&end(1)), Err(StreamError::Count { .. })));
    verifier.accept(chunk(3, ChunkType::Text, "d")).unwrap();
    assert!(matches!(verifier.finish(&end(3)), Err(StreamError::Checksum { .. })));
}
