use serde_json::{Value, json};

use super::{NOTHING, each, sorted, start};

#[tokio::test]
async fn recall_looks_down_and_says_where_to_go_next() {
    let (_server, root) = start().await;
    let sales = root.child("Sales").await;
    let acme = sales.child("Acme").await;
    for (memory, title) in [(&root, "plan top"), (&sales, "plan middle"), (&acme, "plan bottom")] {
        memory.say(title).await;
    }
    let recall = sales.recall(json!({"text": "plan"})).await;
    assert_eq!(each(&recall["results"], "/memory/name"), ["Acme", "Sales"]);
    assert_eq!(
        json!([recall["parent"]["name"], recall["children"][0]["records"]]),
        json!(["Company", {"count": 1}])
    );
    assert_eq!(
        json!([recall["degraded"], recall["abstain"], recall["results"][0]["why"]]),
        json!([[], false, ["text"]])
    );
    assert_eq!(root.find(json!({"text": "plan", "depth": 0})).await, ["plan top"]);
    assert_eq!(root.find(json!({"text": "plan", "depth": 1})).await, ["plan middle", "plan top"]);

    let nothing = root.recall(json!({"text": "absent", "boost": 2})).await;
    assert_eq!(
        json!([nothing["abstain"], nothing["degraded"], nothing.get("parent")]),
        json!([true, ["boost:not_supported"], null])
    );
    for request in
        [json!({}), json!({"text": " ", "filters": {}}), json!({"text": "plan", "limit": 101})]
    {
        root.post("/recall", request).await.refused(422, "memory_invalid");
    }
}

#[tokio::test]
async fn text_finds_records_with_all_its_words_in_any_script() {
    let (_server, memory) = start().await;
    let cases = [
        ("Acme renewed its contracts", &["renewal", "ACME contract", "Acme's"][..]),
        ("Café Zürich Straße", &["cafe", "zu\u{308}rich", "STRASSE"]),
        ("客户希望在三月续约", &["续约", "三月", "约", "客户 续约"]),
        ("東京タワーでiPhone15を買いました", &["東京", "タワー", "ﾀﾜｰ", "ｉｐｈｏｎｅ１５"]),
        ("京都のガイド", &["京都", "ガイド", "カ\u{3099}イト\u{3099}"]),
        ("서울에서 만나요", &["서울"]),
        ("Договор подписан", &["договор"]),
        ("नमस्ते दुनिया", &["नमस्ते"]),
        ("Either this OR that, NEAR \"quotes\"", &["OR", "near(\"quotes\")*", "-that & !this:'"]),
    ];
    for (title, _) in cases {
        memory.say(title).await;
    }
    for (title, texts) in cases {
        for text in texts {
            assert_eq!(memory.find(json!({"text": text})).await, [title], "{text}");
        }
    }
    for text in ["acme zurich", "東京都", "カイト", "月三", "?!", "\u{0}"] {
        assert_eq!(memory.find(json!({"text": text})).await, NOTHING, "{text}");
    }
}

#[tokio::test]
async fn matches_are_ranked_by_title_repeats_and_length() {
    let (_server, memory) = start().await;
    memory.add(json!({"title": "Discount", "content": "Kept for a year."})).await;
    memory.add(json!({"title": "Short", "content": "Discount kept."})).await;
    memory.add(json!({"title": "Long", "content": "A discount is one of the many things that came up in a long call."})).await;
    assert_eq!(memory.find(json!({"text": "discount"})).await, ["Discount", "Short", "Long"]);
}

#[tokio::test]
async fn question_is_ranked_by_its_rare_words_and_reported_as_degraded() {
    let (server, memory) = start().await;
    memory.say("Quillon ships in March").await;
    memory.say("她养了一只猫").await;
    memory.say("What is the weather").await;
    for batch in 0..2 {
        let episodes: Vec<_> =
            (0..150).map(|n| json!({"content": format!("Contract {batch} {n} renews")})).collect();
        memory.post("/observe", json!({"episodes": episodes})).await.ok();
    }
    let question = json!({"query": "When is the Quillon contract?", "limit": 2});
    let recall = memory.recall(question.clone()).await;
    assert_eq!(each(&recall["results"], "/record/type"), ["fact", "episode"]);
    assert_eq!(recall["results"][0]["record"]["title"], "Quillon ships in March");
    assert_eq!(
        recall["degraded"],
        json!(["query:not_supported", "ranking:common_words_capped_at_32_newest"])
    );
    assert_eq!(memory.find(json!({"query": "我的猫叫什么？"})).await, ["她养了一只猫"]);
    assert_eq!(
        memory.find(json!({"query": "contract renewal", "text": "march"})).await,
        ["Quillon ships in March"]
    );

    // What another principal knows does not move a score.
    super::Memory::create(server.bob(), json!({"name": "Bob's"})).await.say("Quillon").await;
    assert_eq!(memory.recall(question).await, recall);
}

#[tokio::test]
async fn filters_select_by_field() {
    let (_server, memory) = start().await;
    for (title, kind, attributes, from) in [
        (
            "a",
            "fact",
            json!({"account": "acme", "seats": 5, "tags": ["eu", "vip"], "owner": {"name": "Dana"}}),
            "2024-01-01",
        ),
        ("b", "fact", json!({"account": "Acme", "seats": 50.0, "tags": ["us"]}), "2024-06-01"),
        ("c", "note", json!({"seats": "5"}), "2025-01-01"),
    ] {
        memory.add(json!({"title": title, "type": kind, "attributes": attributes, "time": {"valid_from": from}})).await;
    }
    let is =
        |field: &str, op: &str, value: Value| json!({"field": field, "op": op, "value": value});
    let (note, few) = (is("type", "eq", json!("note")), is("attributes.seats", "lt", json!(10)));
    for (filter, expected) in [
        (is("attributes.account", "eq", json!("acme")), "a"),
        (is("attributes.account", "ne", json!("acme")), "bc"),
        (is("attributes.account", "eq", json!(null)), "c"),
        (is("attributes.seats", "eq", json!(50)), "b"),
        (is("attributes.seats", "gte", json!(5)), "ab"),
        (is("attributes.seats", "gt", json!(5)), "b"),
        (is("attributes.seats", "in", json!([5.0, "5"])), "ac"),
        (is("attributes.seats", "in", json!([])), ""),
        (is("attributes.seats", "nin", json!([5])), "bc"),
        (is("attributes.tags", "contains", json!("vip")), "a"),
        (is("attributes.tags", "eq", json!(["us"])), "b"),
        (is("attributes.owner.name", "eq", json!("Dana")), "a"),
        (is("time.valid_from", "lte", json!("2024-06-01T02:00:00+02:00")), "ab"),
        (is("time.valid_from", "gt", json!("2024-06-01")), "c"),
        (is("time.valid_to", "eq", json!(null)), "abc"),
        (is("time.written_at", "lt", json!("9999-01-01")), "abc"),
        (json!({"or": [note, few]}), "ac"),
        (json!({"or": [note, is("time.valid_from", "eq", json!("2024-01-01"))]}), "ac"),
        (json!({"and": [{"not": note}, {"not": few}]}), "b"),
    ] {
        assert_eq!(
            sorted(memory.find(json!({"filters": filter})).await).concat(),
            expected,
            "{filter}"
        );
    }
    // The one match lies beyond the first page of candidates.
    assert_eq!(memory.find(json!({"filters": few, "limit": 1})).await, ["a"]);
    assert_eq!(
        memory.recall(json!({"text": "c", "filters": note})).await["results"][0]["why"],
        json!(["text", "filters"])
    );
    for filter in [
        is("title", "eq", json!("a")),
        is("type", "like", json!("f%")),
        is("time.valid_to", "lt", json!(1)),
        json!({"and": []}),
    ] {
        memory.post("/recall", json!({"filters": filter})).await.refused(422, "memory_invalid");
    }
}

#[tokio::test]
async fn named_and_free_queries_read_one_memory_with_checked_parameters() {
    let (server, memory) = start().await;
    for (memory, title, account) in [
        (&memory, "ours", "acme"),
        (&memory, "other", "zeta"),
        (&memory.child("Below").await, "below", "acme"),
    ] {
        memory.add(json!({"title": title, "attributes": {"account": account}})).await;
    }
    let body = json!({"filters": {"field": "attributes.account", "op": "eq", "value": {"$param": "account"}}}).to_string();
    let params = json!({"type": "object", "required": ["account"], "properties": {"account": {"type": "string"}}});
    let defined = memory.put("/queries/deals", json!({"body": body, "params": params})).await.ok();
    assert_eq!(
        json!([defined["name"], defined["language"], defined["requires"]]),
        json!(["deals", "recall", "read"])
    );
    assert_eq!(memory.get("/queries").await.ok()["data"], json!([defined]));

    let acme = json!({"params": {"account": "acme"}});
    assert_eq!(
        each(&memory.post("/queries/deals", acme.clone()).await.ok()["results"], "/record/title"),
        ["ours"]
    );
    let free =
        memory.post("/query", json!({"statement": body, "params": acme["params"]})).await.ok();
    assert_eq!(each(&free["results"], "/record/title"), ["ours"]);
    memory
        .post("/queries/deals", json!({"params": {"account": 1}}))
        .await
        .refused(422, "memory_invalid");
    memory.post("/queries/none", acme.clone()).await.refused(404, "memory_not_found");
    memory
        .post("/query", json!({"statement": r#"{"text":"below","depth":1}"#}))
        .await
        .refused(422, "memory_invalid");
    memory
        .post("/query", json!({"statement": body, "write": true}))
        .await
        .refused(422, "memory_unsupported");
    memory
        .put("/queries/deals", json!({"body": "MATCH (n)", "language": "cypher"}))
        .await
        .refused(422, "memory_unsupported");
    for params in [
        json!({}),
        json!({"properties": {"account": {"$ref": "#"}}}),
        json!({"properties": {"account": {"type": 1}}}),
    ] {
        memory
            .put("/queries/deals", json!({"body": body, "params": params}))
            .await
            .refused(422, "memory_invalid");
    }

    memory.grant("bob", &["read"]).await;
    memory
        .put("/queries/deals", json!({"body": body, "params": params, "requires": "write"}))
        .await
        .ok();
    memory.by(server.bob()).post("/queries/deals", acme).await.refused(403, "memory_forbidden");
}

#[tokio::test]
async fn large_memory_ranks_common_words_alike_whether_they_are_recent_or_old() {
    let (_server, memory) = start().await;
    for batch in 0..17 {
        // In the end no recent record has the one word, and all have the other.
        let word = if batch < 2 { "early" } else { "late" };
        let episode = |n| json!({"title": format!("{word} {}", batch * 250 + n), "content": "x"});
        let episodes: Vec<_> = (0..250).map(episode).collect();
        memory.post("/observe", json!({"episodes": episodes})).await.ok();
    }
    memory.say("Quillon").await;
    let mut scores = Vec::new();
    for (word, newest) in [("early", 499), ("late", 4249)] {
        let recall = memory.recall(json!({"query": format!("Quillon {word}"), "limit": 3})).await;
        assert_eq!(
            each(&recall["results"], "/record/title"),
            ["Quillon".into(), format!("{word} {newest}"), format!("{word} {}", newest - 1)]
        );
        scores.push(recall["results"][1]["score"].clone());
    }
    assert_eq!(scores[0], scores[1]);
    let both = memory.find(json!({"query": "Quillon early late", "limit": 2})).await;
    assert_eq!(both, ["Quillon", "late 4249"]);
    assert_eq!(memory.find(json!({"query": "Quillon lat"})).await, ["Quillon"]);
}
