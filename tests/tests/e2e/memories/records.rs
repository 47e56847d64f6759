use futures_util::future::join_all;
use serde_json::{Value, json};
use specloom_runtime::store::sql;
use specloom_tests::harness::{Method, Reply};

use super::{Memory, NOTHING, each, id, sorted, start};

#[tokio::test]
async fn record_is_kept_as_stated_with_the_servers_stamp() {
    let (_server, memory) = start().await;
    let stated = json!({
        "title": "Renewal", "content": "In March.\u{0}", "attributes": {"stated_at": "2024-05-01T12:00:00+02:00"},
        "written_by": {"kind": "member", "id": "bob"}, "time": {"written_at": "2000-01-01T00:00:00Z"},
    });
    let record = memory.post("/records", stated.clone()).await.ok();
    assert_eq!(record, memory.read(&id(&record)).await);
    assert_eq!(record["content"], json!([{"type": "text", "text": stated["content"]}]));
    assert_eq!(record["written_by"], json!({"kind": "member", "id": "alice", "type": "human"}));
    assert_eq!(
        json!([record["type"], record["version"], record["supersedes"], record["trust"]]),
        json!(["fact", 1, null, "untrusted"])
    );
    assert_eq!(record["time"]["valid_from"], "2024-05-01T10:00:00Z");
    assert!(record["time"]["written_at"].as_str() > Some("2026"));
}

#[tokio::test]
async fn bad_records_are_refused_by_field() {
    let (_server, memory) = start().await;
    let subjects =
        json!([{"rel": "subject", "record_id": "a"}, {"rel": "subject", "record_id": "b"}]);
    for (param, record) in [
        ("content", json!({})),
        ("content", json!({"content": " "})),
        ("content", json!({"content": "a".repeat(256 << 10)})),
        ("title", json!({"title": "a".repeat(301)})),
        ("type", json!({"title": "t", "type": "facts"})),
        ("content.0", json!({"content": [{"type": "image"}]})),
        ("content.0", json!({"content": [{"type": "text"}]})),
        ("content.0", json!({"content": [{"type": "file", "file": {}}]})),
        ("content.0", json!({"content": [{"type": "text", "text": "t", "role": "narrator"}]})),
        ("content.0.file.id", json!({"content": [{"type": "file", "file": {"id": "../file_1"}}]})),
        ("attributes", json!({"title": "t", "attributes": {"a": "a".repeat(16 << 10)}})),
        ("time.valid_from", json!({"title": "t", "time": {"valid_from": "2024-01-01T00:00:00"}})),
        (
            "time.valid_to",
            json!({"title": "t", "time": {"valid_from": "2024-01-02", "valid_to": "2024-01-01"}}),
        ),
        ("references", json!({"title": "t", "references": subjects})),
        (
            "references.0",
            json!({"title": "t", "references": [{"memory_id": memory.id, "record_id": "hrec_none"}]}),
        ),
    ] {
        assert_eq!(
            memory.post("/records", record).await.refused(422, "memory_invalid")["param"],
            param
        );
    }
    assert_eq!(memory.get("").await.ok()["records"]["count"], 0);
}

#[tokio::test]
async fn extension_types_and_parts_are_carried_unchanged() {
    let (_server, memory) = start().await;
    let content = json!([{"type": "x.chart", "points": [1, 2.5]}]);
    let record = json!({"type": "x.event", "title": "Review", "content": content, "attributes": {"room": "Orchid"}});
    assert_eq!(memory.read(&memory.add(record).await).await["content"], content);
    assert_eq!(memory.find(json!({"text": "orchid", "types": ["x.event"]})).await, ["Review"]);
}

#[tokio::test]
async fn nothing_is_overwritten_and_a_snapshot_reads_the_past() {
    let (_server, memory) = start().await;
    let record =
        memory.add(json!({"title": "Renews in March", "attributes": {"account": "acme"}})).await;
    let at = memory
        .post("/snapshots", json!({"name": "before", "message": "As signed"}))
        .await
        .ok()["at"]
        .clone();
    assert_eq!(memory.get("/snapshots").await.ok()["data"][0]["at"], at);
    let revised = memory.revise(&record, json!({"title": "Renews in April"})).await.ok();
    assert_eq!(
        json!([revised["version"], revised["supersedes"], revised["attributes"]]),
        json!([2, 1, {"account": "acme"}])
    );
    let later = memory.say("Renews twice").await;
    for _ in 0..2 {
        assert_eq!(memory.delete(&format!("/records/{record}")).await.ok()["status"], "forgotten");
    }
    memory.revise(&record, json!({"title": "Back"})).await.refused(422, "memory_invalid");

    let history = memory.get(&format!("/records/{record}/history")).await.ok();
    assert_eq!(each(&history["data"], "/status"), ["superseded", "forgotten"]);
    assert_eq!(
        history["data"][0]["time"]["invalidated_at"],
        history["data"][1]["time"]["written_at"]
    );
    assert_eq!(memory.get("").await.ok()["records"]["count"], 1);
    assert_eq!(memory.find(json!({"text": "renews"})).await, ["Renews twice"]);
    assert_eq!(memory.find(json!({"text": "renews", "as_of": at})).await, ["Renews in March"]);
    assert_eq!(memory.find(json!({"text": "renews", "include": "all"})).await.len(), 3);

    let as_of = format!("?as_of={}", at.as_str().unwrap());
    let then = memory.read(&format!("{record}{as_of}")).await;
    assert_eq!(
        json!([then["title"], then["status"], then["time"]["invalidated_at"]]),
        json!(["Renews in March", "active", null])
    );
    assert_eq!(memory.get(&format!("/records{as_of}")).await.ok()["data"], json!([then]));
    memory.get(&format!("/records/{later}{as_of}")).await.refused(404, "memory_record_not_found");
}

#[tokio::test]
async fn records_are_listed_in_pages_and_by_type() {
    let (_server, memory) = start().await;
    for (title, kind) in [("a", "fact"), ("b", "note"), ("c", "fact"), ("d", "fact")] {
        memory.add(json!({"title": title, "type": kind})).await;
    }
    for (query, first, second) in
        [("", &["a", "b"], &["c", "d"][..]), ("&type=fact", &["a", "c"], &["d"])]
    {
        let page = memory.get(&format!("/records?limit=2{query}")).await.ok();
        assert_eq!(each(&page["data"], "/title"), first);
        let page = memory
            .get(&format!("/records?limit=2{query}&cursor={}", page["next"].as_str().unwrap()))
            .await
            .ok();
        assert_eq!(each(&page["data"], "/title"), second);
        assert_eq!(page["next"], Value::Null);
    }
    for query in ["limit=0", "cursor=x", "as_of=yesterday", "include=some"] {
        memory.get(&format!("/records?{query}")).await.refused(422, "memory_invalid");
    }
}

#[tokio::test]
async fn concurrent_revisions_each_get_a_version() {
    let (_server, memory) = start().await;
    let record = memory.say("0").await;
    let revisions =
        (1..=6).map(|number| memory.revise(&record, json!({"title": number.to_string()})));
    assert!(join_all(revisions).await.iter().all(|reply| reply.status == 200));
    let history = memory.get(&format!("/records/{record}/history")).await.ok();
    assert_eq!(sorted(each(&history["data"], "/title")), ["0", "1", "2", "3", "4", "5", "6"]);
    assert_eq!(memory.get("/records").await.ok()["data"], json!([history["data"][6]]));
}

async fn keyed(memory: &Memory, method: Method, rest: &str, key: &str, body: Value) -> Reply {
    let request = memory.caller.request(method, &memory.path(rest));
    memory.caller.send(request.header("Idempotency-Key", key).json(&body)).await
}

#[tokio::test]
async fn write_with_a_key_happens_once() {
    let (_server, memory) = start().await;
    let remember = |title| keyed(&memory, Method::POST, "/records", "one", json!({"title": title}));
    let replies: Vec<_> =
        join_all(["a"; 4].map(remember)).await.into_iter().map(Reply::ok).collect();
    assert!(replies.iter().all(|reply| *reply == replies[0]));
    remember("b").await.refused(409, "idempotency_key_reused");
    let path = format!("/records/{}", id(&replies[0]));
    for _ in 0..2 {
        assert_eq!(
            keyed(&memory, Method::PATCH, &path, "two", json!({"title": "c"})).await.ok()["version"],
            2
        );
    }
    keyed(&memory, Method::DELETE, &path, "two", json!({}))
        .await
        .refused(409, "idempotency_key_reused");
    assert_eq!(each(&memory.get("/records").await.ok()["data"], "/title"), ["c"]);
}

#[tokio::test]
async fn episode_is_kept_once_and_never_revised() {
    let (_server, memory) = start().await;
    let content =
        json!([{"type": "text", "role": "user", "name": "Caroline", "text": "I adopted a dog."}]);
    let episode = json!({"content": content, "time": {"valid_from": "2023-05-08T13:56:00Z"}});
    let observe = async || {
        memory
            .post("/observe", json!({"episodes": [episode, {"content": "Later."}, episode]}))
            .await
            .ok()
    };
    let kept = observe().await;
    assert_eq!((&kept["data"][0]["content"], &kept["data"][0]), (&content, &kept["data"][2]));
    assert_eq!(observe().await, kept);
    assert_eq!(memory.get("").await.ok()["records"]["count"], 2);

    let first = id(&kept["data"][0]);
    assert_eq!(
        each(&memory.recall(json!({"text": "caroline dogs"})).await["results"], "/record/id"),
        [&*first]
    );
    memory.revise(&first, json!({"content": "A cat."})).await.refused(422, "memory_unsupported");
    memory.delete(&format!("/records/{first}")).await.ok();
    assert_eq!(observe().await["data"][0]["status"], "active");
    memory
        .post("/observe", json!({"episodes": [{"content": "Good."}, {"content": []}]}))
        .await
        .refused(422, "memory_invalid");
    assert_eq!(memory.get("").await.ok()["records"]["count"], 2);
}

#[tokio::test]
async fn file_outlives_revisions_and_goes_with_erasure() {
    let (server, memory) = start().await;
    memory.grant("bob", &["read", "write"]).await;
    let (bobs, upload) =
        (memory.by(server.bob()), id(&server.alice().upload("logo.html", "<b>").await.ok()));
    let part = json!({"type": "file", "file": {"id": upload, "name": "forged", "bytes": 9}, "text": "A blue circle"});
    bobs.post("/records", json!({"content": [part]})).await.refused(422, "memory_invalid");
    let record = memory.add(json!({"title": "Logo", "content": [part]})).await;

    let revised = bobs
        .revise(&record, json!({"content": [{"type": "text", "text": "Final"}, part]}))
        .await
        .ok();
    let kept = &revised["content"][1];
    assert_eq!(
        json!([kept["file"]["name"], kept["file"]["bytes"], kept["text_source"]]),
        json!(["logo.html", 3, "stated"])
    );
    assert_eq!(bobs.find(json!({"text": "circle"})).await, ["Logo"]);
    let download = bobs.get(&format!("/records/{record}/content/1")).await;
    assert_eq!(
        (download.text().as_str(), download.headers["x-content-type-options"].as_bytes()),
        ("<b>", &b"nosniff"[..])
    );
    bobs.get(&format!("/records/{record}/content/0")).await.refused(404, "file_not_found");

    let folder = server.folder().join("data/blobs/memories").join(&memory.id).join(&record);
    assert!(folder.exists());
    let erasure = memory.post("/erase", json!({"record_ids": [record]})).await.ok();
    assert_eq!(erasure, json!({"erased": [record], "unreachable": [upload]}));
    assert!(!folder.exists());
}

#[tokio::test]
async fn erasure_follows_derivation_and_names_what_it_cannot_reach() {
    let (server, memory) = start().await;
    let (other, bobs) =
        (memory.child("Other").await, Memory::create(server.bob(), json!({"name": "Bob's"})).await);
    let source = memory.say("Zanzibar source").await;
    let derived = other.link("Zanzibar summary", "derived_from", &source).await;
    other.revise(&derived, json!({"references": []})).await.ok();
    let further = memory.link("Zanzibar digest", "derived_from", &derived).await;
    let copy = bobs.link("Copy", "derived_from", &source).await;
    let opposed = memory.link("Opposed", "contradicts", &source).await;

    memory
        .post("/erase", json!({"record_ids": [source, "hrec_none"]}))
        .await
        .refused(404, "memory_record_not_found");
    let erasure = memory.post("/erase", json!({"record_ids": [source]})).await.ok();
    assert_eq!(erasure, json!({"erased": [source, derived, further], "unreachable": [copy]}));
    memory.get(&format!("/records/{source}/history")).await.refused(404, "memory_record_not_found");
    assert_eq!(memory.find(json!({"text": "zanzibar", "include": "all"})).await, NOTHING);
    assert_eq!(memory.read(&opposed).await["references"], json!([]));
    assert_eq!(memory.get("").await.ok()["records"]["count"], 1);
    let traces = sql("SELECT 1 FROM memory_versions WHERE body LIKE '%anzibar%'");
    assert!(server.engine().store().all(traces).await.unwrap().is_empty());
}

#[tokio::test]
async fn prime_gives_what_still_stands_newest_first() {
    let (_server, root) = start().await;
    let team = root.child("Team").await;
    let standing = json!({"standing": true});
    team.add(json!({"title": "Write dates in full", "attributes": standing})).await;
    team.add(json!({"title": "Be brief", "attributes": standing})).await;
    team.add(json!({"title": "Ended", "attributes": standing, "time": {"valid_to": "2020-01-01"}}))
        .await;
    team.add(json!({"title": "Plain", "attributes": {"standing": [true]}})).await;
    for (memory, query, titles, tokens, truncated) in [
        (&team, "", &["Be brief", "Write dates in full"][..], 7, false),
        (&team, "?budget=1", &["Be brief"], 2, true),
        (&root, "", &[], 0, false),
        (&root, "?depth=1&budget=7", &["Be brief", "Write dates in full"], 7, false),
    ] {
        let prime = memory.get(&format!("/prime{query}")).await.ok();
        assert_eq!(each(&prime["records"], "/title"), titles);
        assert_eq!((&prime["tokens"], &prime["truncated"]), (&json!(tokens), &json!(truncated)));
    }
}
