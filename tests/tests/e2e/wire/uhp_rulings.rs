//! The rulings of spec/uhp that show in the types and the document.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use specloom_generated::support::Field;
use specloom_generated::uhp;
use specloom_runtime::uhp::{ErrorCode, EventKind};

use super::{document, elements, members, operations, resolved};

static UHP: LazyLock<Value> = LazyLock::new(|| document("uhp"));

fn decode<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn encode(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap()
}

fn property(schema: &str, name: &str) -> &'static Value {
    &UHP["components"]["schemas"][schema]["properties"][name]
}

fn examples(schema: &str, name: &str) -> BTreeSet<&'static str> {
    elements(&property(schema, name)["examples"]).filter_map(Value::as_str).collect()
}

fn operations_where(wanted: impl Fn(&Value) -> bool) -> Vec<&'static str> {
    let mut ids: Vec<_> = operations(&UHP).filter(|(_, it)| wanted(it)).map(|(id, _)| id).collect();
    ids.sort_unstable();
    ids
}

fn bare_response() -> Value {
    json!({"id": "resp_1", "object": "response", "created_at": 1, "status": "completed", "output": [], "model": "m"})
}

#[test]
fn event_variants_match_the_spec() {
    assert_eq!(EventKind::NAMES.len(), 18);
    assert_eq!(BTreeSet::from_iter(EventKind::NAMES.iter().copied()), examples("Event", "type"));
}

#[test]
fn error_codes_match_the_spec() {
    assert_eq!(
        BTreeSet::from_iter(ErrorCode::ALL.iter().map(|it| it.as_str())),
        examples("Error", "code")
    );
    let types = BTreeSet::from_iter(ErrorCode::ALL.iter().map(|it| it.error_type().to_string()));
    assert_eq!(types, decode(property("Error", "type")["enum"].clone()));
}

#[test]
fn response_always_writes_its_keys() {
    let written = encode(decode::<uhp::Response>(bare_response()));
    for key in ["error", "incomplete_details", "previous_response_id", "usage"] {
        assert_eq!(written.get(key), Some(&Value::Null), "{key}");
    }
    assert_eq!((&written["store"], &written["metadata"]), (&json!(true), &json!({})));
}

#[test]
fn capabilities_are_plain_booleans() {
    let capabilities: uhp::Capabilities = decode(json!({"streaming": true}));
    assert!(capabilities.streaming && !capabilities.memories);
    let written = encode(capabilities);
    for (name, _) in members(&UHP["components"]["schemas"]["Capabilities"]["properties"]) {
        assert_eq!(written[name], name == "streaming", "{name}");
    }
}

#[test]
fn session_list_always_writes_its_cursor() {
    assert_eq!(
        encode(uhp::SessionList::new(Vec::new())),
        json!({"sessions": [], "next_cursor": null})
    );
}

#[test]
fn task_request_accepts_nulls() {
    let mut sent = json!({"input": "hi"});
    for key in [
        "model",
        "instructions",
        "metadata",
        "stream",
        "branch",
        "store",
        "background",
        "tools",
        "include",
    ] {
        sent[key] = Value::Null;
    }
    let request: uhp::CreateResponseRequest = decode(sent.clone());
    assert_eq!(request.stream, Field::Null);
    assert_eq!(encode(request), sent);
}

#[test]
fn task_fields_of_the_prose_are_typed() {
    let request: uhp::CreateResponseRequest =
        decode(json!({"input": "hi", "environment": "e", "metadata": {"memory": "m"}}));
    assert_eq!(request.environment.as_deref(), Some("e"));
    assert_eq!(request.metadata.value().unwrap().memory.as_deref(), Some("m"));
    let metadata: uhp::ResponseMetadata = decode(json!({"harness_id": "chrn_a"}));
    assert_eq!(metadata.harness_id.as_deref(), Some("chrn_a"));
}

#[test]
fn download_url_may_be_relative() {
    let options = jsonschema::draft202012::options().should_validate_formats(true);
    let validator = options.build(property("Annotation", "download_url")).unwrap();
    assert!(validator.is_valid(&json!("/v1/containers/c/files/f/content")));
    assert!(!validator.is_valid(&json!("no url")));
}

#[test]
fn plugin_without_a_name_decodes() {
    assert_eq!(decode::<uhp::Plugin>(json!({"files": []})).name, None);
}

#[test]
fn record_with_only_a_title_decodes() {
    let created: uhp::MemoryRecordCreate = decode(json!({"title": "t"}));
    assert_eq!((created.title.as_deref(), created.content), (Some("t"), None));
    assert_eq!(
        decode::<uhp::MemoryRecordRevise>(json!({"title": "t"})).title.as_deref(),
        Some("t")
    );
}

#[test]
fn memory_list_has_a_cursor() {
    let list: uhp::MemoryList = decode(json!({"object": "list", "data": [], "next": "c"}));
    assert_eq!(list.next, Field::Value("c".into()));
    let mut parameters = elements(&UHP["paths"]["/v1/memories"]["get"]["parameters"]);
    assert!(parameters.any(|it| it["name"] == "cursor"));
}

#[test]
fn every_operation_can_fail_with_an_envelope() {
    for (id, operation) in operations(&UHP) {
        assert!(operation["responses"].get("default").is_some(), "{id}");
        for (status, reply) in
            members(&operation["responses"]).filter(|it| !it.0.starts_with(['2', '3']))
        {
            let schema = &resolved(&UHP, reply)["content"]["application/json"]["schema"];
            assert_eq!(schema["$ref"], "#/components/schemas/ErrorEnvelope", "{id} {status}");
        }
    }
}

#[test]
fn only_discovery_and_share_links_need_no_token() {
    assert_eq!(
        operations_where(|it| it["security"] == json!([])),
        ["getDiscovery", "getSharedSession"]
    );
}

#[test]
fn optional_features_have_their_own_tags() {
    let tagged = |tag| operations_where(|it| it["tags"] == json!([tag]));
    assert_eq!(
        tagged("Sharing"),
        ["getSessionShare", "getSharedSession", "revokeSessionShare", "shareSession"]
    );
    let management = tagged("HarnessManagement");
    for id in ["createHarness", "updateHarness", "deleteHarness", "getSkillFiles"] {
        assert!(management.contains(&id), "{id}");
    }
}

#[test]
fn writes_of_the_prose_take_an_idempotency_key() {
    let is_key = |parameter| resolved(&UHP, parameter)["name"] == "Idempotency-Key";
    let keyed = operations(&UHP).filter(|(_, it)| elements(&it["parameters"]).any(is_key));
    assert_eq!(
        BTreeSet::from_iter(keyed.map(|(id, _)| id)),
        [
            "createHarness",
            "createResponse",
            "forgetMemoryRecord",
            "observeMemory",
            "rememberRecord",
            "reviseMemoryRecord"
        ]
        .into()
    );
}
