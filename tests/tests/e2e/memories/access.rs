use serde_json::{Value, json};
use specloom_tests::harness::{ECHO, Method, TestServer, operations};

use super::{Memory, NOTHING, each, id, start};

/// Sends every request that names a memory, with a body that is right for it.
async fn walk(memory: &Memory, record: &str, grant: &str, mut check: impl FnMut(&str, u16, Value)) {
    let body = json!({
        "name": "q", "title": "t", "text": "secret", "body": r#"{"text":"secret"}"#, "statement": r#"{"text":"secret"}"#,
        "principal": "member:bob", "privileges": ["read"], "episodes": [{"content": "e"}], "record_ids": [record],
    });
    for operation in operations().iter().filter(|operation| operation.path.contains("{memory_id}"))
    {
        let values = [
            ("{memory_id}", &*memory.id),
            ("{record_id}", record),
            ("{grant_id}", grant),
            ("{index}", "0"),
        ];
        let path = values
            .iter()
            .fold(operation.path.to_owned(), |path, (name, value)| path.replace(name, value));
        let path = ["{name}", "{job_id}", "{run_id}"]
            .iter()
            .fold(path, |path, name| path.replace(name, "q"));
        let request = memory.caller.request(operation.method.clone(), &path);
        let request = if operation.method == Method::GET { request } else { request.json(&body) };
        let reply = memory.caller.send(request).await;
        check(operation.id, reply.status, reply.json);
    }
}

#[tokio::test]
async fn second_principal_cannot_tell_a_memory_from_none() {
    let (server, memory) = start().await;
    let (record, grant) = (memory.say("secret").await, memory.grant("carol", &["read"]).await);
    memory.put("/queries/q", json!({"body": r#"{"text":"secret"}"#})).await.ok();
    let (bob, before) = (server.bob(), memory.get("").await.ok());
    let nothing = bob.get("/v1/memories/hmem_none").await.json;
    assert_eq!(nothing["error"]["code"], "memory_not_found");

    let mut walked = 0;
    walk(&memory.by(bob.clone()), &record, &grant, |operation, status, body| {
        assert_eq!((status, &body), (404, &nothing), "{operation}");
        walked += 1;
    })
    .await;
    assert_eq!(walked, 31);
    for query in ["parent", "ancestor"] {
        assert_eq!(bob.get(&format!("/v1/memories?{query}={}", memory.id)).await.json, nothing);
    }
    assert_eq!(
        bob.post("/v1/memories", json!({"name": "In", "parent_id": memory.id})).await.json,
        nothing
    );
    for path in ["/v1/memories", "/v1/memories?granted=true"] {
        assert_eq!(bob.get(path).await.ok()["data"], json!([]));
    }

    let own = Memory::create(bob, json!({"name": "Mine"})).await;
    assert_eq!(own.put("", json!({"parent_id": memory.id})).await.json, nothing);
    assert_eq!(own.find(json!({"text": "secret"})).await, NOTHING);
    own.get(&format!("/records/{record}")).await.refused(404, "memory_record_not_found");
    own.get(&format!("/records/{record}/history")).await.refused(404, "memory_record_not_found");
    own.post("/graph", json!({"around": record})).await.refused(404, "memory_record_not_found");
    own.post("/erase", json!({"record_ids": [record]}))
        .await
        .refused(404, "memory_record_not_found");
    own.delete(&format!("/grants/{grant}")).await.refused(404, "memory_not_found");
    assert_eq!(memory.get("").await.ok(), before);
}

#[tokio::test]
async fn each_operation_takes_its_own_privilege() {
    let (server, memory) = start().await;
    let record = memory.say("secret").await;
    let read = "getMemory getMemoryJob primeMemory listMemoryRecords getMemoryRecord getMemoryRecordFile \
        getMemoryRecordHistory recallMemory graphMemory listMemoryQueries runMemoryQuery freeMemoryQuery \
        listMemorySnapshots listMemoryConsolidations getMemoryConsolidation listMemoryConsolidationChanges";
    let write = "updateMemory observeMemory rememberRecord reviseMemoryRecord forgetMemoryRecord defineMemoryQuery \
        createMemorySnapshot startMemoryConsolidation";
    for (privilege, allowed) in [("create", ""), ("read", read), ("write", write)] {
        let grant = memory.grant("bob", &[privilege]).await;
        walk(&memory.by(server.bob()), &record, &grant, |operation, status, _| {
            let allowed = operation == "operateMemoryRecord"
                || allowed.split(' ').any(|name| name == operation);
            assert_eq!(status != 403, allowed, "{operation} with {privilege}");
        })
        .await;
        let child =
            server.bob().post("/v1/memories", json!({"name": "In", "parent_id": memory.id})).await;
        assert_eq!(child.status, if privilege == "create" { 200 } else { 403 });
    }
    memory
        .by(server.bob())
        .put("", json!({"restricted": true}))
        .await
        .refused(403, "memory_forbidden");
}

#[tokio::test]
async fn grants_flow_down_add_up_and_can_be_revoked() {
    let (server, root) = start().await;
    let (bob, sales) = (server.bob(), root.child("Sales").await);
    let acme = sales.child("Acme").await;
    let reading = root.grant("bob", &["read"]).await;
    sales.grant("bob", &["read"]).await;
    acme.grant("bob", &["write"]).await;
    assert_eq!(acme.by(bob.clone()).get("").await.ok()["privileges"], json!(["read", "write"]));
    assert_eq!(each(&bob.get("/v1/memories").await.ok()["data"], "/name"), ["Company"]);
    assert_eq!(
        each(&bob.get("/v1/memories?granted=true").await.ok()["data"], "/name"),
        ["Company", "Acme"]
    );

    let grants = sales.get("/grants").await.ok();
    let of = |id: &str| {
        grants["data"].as_array().unwrap().iter().find(|grant| grant["id"] == id).unwrap()
    };
    assert_eq!(
        (&of(&reading)["inherited"], &of(&reading)["memory_id"]),
        (&json!(true), &json!(root.id))
    );
    root.delete(&format!("/grants/{}", id(&grants["data"][0])))
        .await
        .refused(422, "memory_invalid");
    assert_eq!(root.delete(&format!("/grants/{reading}")).await.ok()["deleted"], true);
    root.by(bob).get("").await.refused(404, "memory_not_found");

    for (principal, privileges) in [
        ("user:bob", json!(["read"])),
        ("member:", json!(["read"])),
        ("member:bob", json!([])),
        ("member:bob", json!(["own"])),
    ] {
        root.post("/grants", json!({"principal": principal, "privileges": privileges}))
            .await
            .refused(422, "memory_invalid");
    }
}

#[tokio::test]
async fn granted_branch_shows_nothing_above_it() {
    let (server, root) = start().await;
    let sales = root.child("Sales").await;
    sales.grant("bob", &["read", "write", "delete"]).await;
    let bobs = sales.by(server.bob());
    let renamed = bobs.put("", json!({"name": "Deals", "parent_id": null})).await;
    for reply in [
        renamed,
        bobs.get("").await,
        bobs.get("/grants").await,
        bobs.get("/records").await,
        bobs.post("/recall", json!({"text": "a"})).await,
    ] {
        assert!(!reply.ok().to_string().contains(&root.id));
    }
    assert_eq!(sales.get("").await.ok()["parent_id"], root.id);
}

#[tokio::test]
async fn restricted_child_is_hidden_even_from_its_parents_owner() {
    let (server, root) = start().await;
    root.grant("bob", &["create"]).await;
    let private = root.by(server.bob()).restricted_child("Private").await;
    let shared = private.child("Shared").await;
    private.say("hidden plan").await;
    shared.say("shared plan").await;
    shared.grant("alice", &["read"]).await;

    private.by(server.alice()).get("").await.refused(404, "memory_not_found");
    assert_eq!(root.get("").await.ok()["children"]["count"], 0);
    let recall = root.recall(json!({"text": "plan"})).await;
    assert_eq!(each(&recall["results"], "/record/title"), ["shared plan"]);
    assert!(!recall.to_string().contains(&private.id));
    assert_eq!(root.delete("").await.ok()["memories"], json!([root.id, shared.id]));
    private.get("").await.refused(404, "memory_not_found");
}

#[tokio::test]
async fn group_holds_grants_for_its_members_until_a_reload() {
    let mut server = TestServer::spawn(&format!("[groups]\nsales = ['bob']\n{ECHO}")).await;
    let memory = Memory::create(server.alice(), json!({"name": "Sales"})).await;
    memory.post("/grants", json!({"principal": "group:sales", "privileges": ["read"]})).await.ok();
    memory.grant("bob", &["create"]).await;
    assert_eq!(memory.by(server.bob()).get("").await.ok()["privileges"], json!(["read", "create"]));
    assert!(server.reload(ECHO).await);
    memory.by(server.bob()).get("").await.refused(403, "memory_forbidden");
}

#[tokio::test]
async fn writer_who_may_not_read_is_shown_no_content() {
    let (server, memory) = start().await;
    let record = memory
        .add(json!({"title": "secret", "content": "secret", "attributes": {"a": "secret"}}))
        .await;
    memory.grant("bob", &["write"]).await;
    let bobs = memory.by(server.bob());
    let revised = bobs.revise(&record, json!({"time": {"valid_to": "2030-01-01"}})).await.ok();
    let forgotten = bobs.delete(&format!("/records/{record}")).await.ok();
    assert_eq!((&revised["version"], &forgotten["status"]), (&json!(2), &json!("forgotten")));
    assert!(!format!("{revised}{forgotten}").contains("secret"));
}
