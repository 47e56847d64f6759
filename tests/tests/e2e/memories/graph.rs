use serde_json::json;

use super::{each, sorted, start};

#[tokio::test]
async fn graph_reaches_as_many_hops_as_asked_in_both_directions() {
    let (_server, root) = start().await;
    let accounts = root.child("Accounts").await;
    let dana = root.add(json!({"type": "entity", "title": "Dana"})).await;
    let acme = accounts.add(json!({"type": "entity", "title": "Acme"})).await;
    let references =
        json!([{"rel": "subject", "record_id": dana}, {"rel": "object", "record_id": acme}]);
    accounts.add(json!({"title": "Job", "references": references})).await;
    let old = root.link("Old", "about", &dana).await;
    root.delete(&format!("/records/{old}")).await.ok();
    root.say("Loose").await;

    for (memory, request, nodes, edges, truncated) in [
        (&root, json!({"around": dana, "hops": 0}), &["Dana"][..], &[][..], false),
        (&root, json!({"around": dana}), &["Dana", "Job"], &["subject"], false),
        (
            &root,
            json!({"around": dana, "hops": 2}),
            &["Acme", "Dana", "Job"],
            &["subject", "object"],
            false,
        ),
        (
            &root,
            json!({"around": dana, "hops": 2, "types": ["entity"]}),
            &["Acme", "Dana"],
            &[],
            false,
        ),
        (
            &root,
            json!({"around": dana, "hops": 3, "limit": 2}),
            &["Dana", "Job"],
            &["subject"],
            true,
        ),
        (
            &root,
            json!({"limit": 4}),
            &["Acme", "Dana", "Job", "Loose"],
            &["subject", "object"],
            false,
        ),
        (&accounts, json!({}), &["Acme", "Dana", "Job"], &["subject", "object"], false),
    ] {
        let graph = memory.post("/graph", request.clone()).await.ok();
        assert_eq!(sorted(each(&graph["nodes"], "/record/title")), nodes, "{request}");
        assert_eq!(each(&graph["edges"], "/rel"), edges, "{request}");
        assert_eq!(graph["truncated"], truncated, "{request}");
    }
    root.post("/graph", json!({"hops": 4})).await.refused(422, "memory_invalid");
}

#[tokio::test]
async fn unreadable_reference_shows_only_its_record_and_survives_a_revision() {
    let (server, root) = start().await;
    let shared = root.child("Shared").await;
    shared.grant("bob", &["read", "write"]).await;
    let source = root.say("Private source").await;
    let summary = shared.link("Summary", "derived_from", &source).await;
    let bobs = shared.by(server.bob());
    let unavailable = json!([{"record_id": source, "available": false}]);
    assert_eq!(bobs.read(&summary).await["references"], unavailable);
    let graph = bobs.post("/graph", json!({"around": summary})).await.ok();
    let from = json!({"memory_id": shared.id, "record_id": summary});
    assert_eq!(
        graph["edges"],
        json!([{"from": from, "to": {"record_id": source}, "available": false}])
    );
    assert_eq!(each(&graph["nodes"], "/record/title"), ["Summary"]);

    for references in
        [json!([]), unavailable.clone(), json!([{"rel": "about", "record_id": source}])]
    {
        assert_eq!(
            bobs.revise(&summary, json!({"references": references})).await.ok()["references"],
            unavailable
        );
    }
    let resolved = json!([{"rel": "derived_from", "memory_id": root.id, "record_id": source, "available": true}]);
    assert_eq!(shared.read(&summary).await["references"], resolved);
}
