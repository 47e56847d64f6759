use serde_json::json;
use specloom_runtime::store::sql;
use specloom_tests::harness::{ECHO, TestServer, eventually};

use super::{Memory, each, start};

#[tokio::test]
async fn memories_form_a_tree_that_is_listed_by_level() {
    let (server, root) = start().await;
    let sales = root.child("Sales").await;
    let acme = sales.child("Acme").await;
    root.child("Legal").await;
    acme.say("Renews in March").await;

    let read = acme.get("").await.ok();
    assert_eq!(read["ancestors"], json!([root.id, sales.id]));
    assert_eq!((&read["parent_id"], &read["records"]), (&json!(sales.id), &json!({"count": 1})));
    assert_eq!(read["privileges"], json!(["read", "write", "create", "delete"]));
    assert_eq!(root.get("").await.ok()["children"]["count"], 2);

    for (query, expected) in [
        (String::new(), &["Company"][..]),
        ("granted=true".into(), &["Company"]),
        (format!("parent={}", root.id), &["Sales", "Legal"]),
        (format!("ancestor={}", root.id), &["Sales", "Legal", "Acme"]),
    ] {
        let (mut names, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let page = server
                .alice()
                .get(&format!("/v1/memories?limit=1&cursor={after}&{query}"))
                .await
                .ok();
            names.extend(each(&page["data"], "/name"));
            cursor = page["next"].as_str().map(str::to_owned);
        }
        assert_eq!(names, expected, "{query}");
    }
}

#[tokio::test]
async fn memory_moves_with_its_subtree_but_never_into_it() {
    let (server, root) = start().await;
    let (sales, legal) = (root.child("Sales").await, root.child("Legal").await);
    let acme = sales.child("Acme").await;
    legal.grant("bob", &["read"]).await;
    for parent in [&sales, &acme] {
        sales.put("", json!({"parent_id": parent.id})).await.refused(422, "memory_invalid");
    }
    let moved = sales
        .put("", json!({"parent_id": legal.id, "name": "Deals", "description": "Open deals"}))
        .await
        .ok();
    assert_eq!((&moved["name"], &moved["description"]), (&json!("Deals"), &json!("Open deals")));
    assert_eq!(acme.by(server.bob()).get("").await.ok()["ancestors"], json!([legal.id, sales.id]));

    assert_eq!(sales.put("", json!({"parent_id": null})).await.ok()["name"], "Deals");
    acme.by(server.bob()).get("").await.refused(404, "memory_not_found");
}

#[tokio::test]
async fn tree_has_at_most_32_levels() {
    let (server, root) = start().await;
    let mut line = vec![root];
    while line.len() < 32 {
        line.push(line[line.len() - 1].child("Level").await);
    }
    let deeper = json!({"name": "Too deep", "parent_id": line[31].id});
    server.alice().post("/v1/memories", deeper).await.refused(422, "memory_invalid");
    let pair = Memory::create(server.alice(), json!({"name": "Pair"})).await;
    pair.child("Below").await;
    pair.put("", json!({"parent_id": line[30].id})).await.refused(422, "memory_invalid");
    pair.put("", json!({"parent_id": line[29].id})).await.ok();
    line[31].say("deepest").await;
    assert_eq!(line[0].find(json!({"text": "deepest"})).await, ["deepest"]);
}

#[tokio::test]
async fn deleting_a_memory_leaves_no_record_or_file_of_its_subtree() {
    let (server, root) = start().await;
    let child = root.child("Sales").await;
    let file = server.alice().upload("a.txt", "bytes").await.ok();
    child.add(json!({"content": [{"type": "file", "file": {"id": file["id"]}}]})).await;
    let episodes: Vec<_> = (0..70).map(|turn| json!({"content": format!("turn {turn}")})).collect();
    child.post("/observe", json!({"episodes": episodes})).await.ok();
    let folder = server.folder().join("data/blobs/memories").join(&child.id);
    assert!(folder.exists());

    assert_eq!(root.delete("").await.ok()["memories"], json!([root.id, child.id]));
    child.get("").await.refused(404, "memory_not_found");
    let left = "SELECT 1 FROM memory_versions UNION ALL SELECT 1 FROM memory_purges UNION ALL SELECT 1 FROM memory_grants";
    eventually(async || {
        server.engine().store().all(sql(left)).await.unwrap().is_empty().then_some(())
    })
    .await;
    assert!(!folder.exists());
}

#[tokio::test]
async fn memories_survive_a_crash() {
    let mut server = TestServer::spawn(ECHO).await;
    let memory = Memory::create(server.alice(), json!({"name": "Company"})).await;
    memory.say("Quillon renews in March").await;
    memory.grant("chrn_echo", &["read"]).await;
    server.restart().await;
    assert_eq!(
        memory.by(server.alice()).find(json!({"text": "quillon"})).await,
        ["Quillon renews in March"]
    );
    let response = server.alice().run(json!({"input": "Hello."})).await;
    assert!(response["metadata"]["memory_primed"][&memory.id].as_u64() > Some(0));
}

#[tokio::test]
async fn provider_declares_what_it_lacks_and_refuses_it() {
    let (server, memory) = start().await;
    let alice = server.alice();
    assert_eq!(alice.get("/v1/uhp").await.ok()["capabilities"]["memories"], true);
    let provider = &alice.get("/v1/memories/providers").await.ok()["data"][0];
    assert_eq!(
        json!([provider["derivation"], provider["consolidate"], provider["types"]]),
        json!(["none", false, false])
    );
    let types = alice.get("/v1/memories/types").await.ok();
    assert_eq!(
        each(&types["data"], "/type"),
        ["episode", "fact", "note", "procedure", "link", "entity"]
    );
    alice
        .post("/v1/memories", json!({"name": "Other", "provider": "other"}))
        .await
        .refused(422, "memory_invalid");

    assert_eq!(memory.get("/consolidations").await.ok()["data"], json!([]));
    for path in ["/jobs/hjob_1", "/consolidations/hcon_1", "/consolidations/hcon_1/changes"] {
        memory.get(path).await.refused(422, "memory_unsupported");
    }
    let operation = format!("/records/{}/operations/move", memory.say("Meeting").await);
    for path in ["/consolidations", "/consolidations/hcon_1/revert", &operation] {
        memory.post(path, json!({})).await.refused(422, "memory_unsupported");
    }
}
