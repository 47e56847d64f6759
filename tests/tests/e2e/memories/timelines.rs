use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Memory, each, id, start};

async fn home(memory: &Memory, subject: &str, predicate: &str, city: &str, from: &str) -> Value {
    let fact = json!({
        "title": format!("Lives in {city}"), "references": [{"rel": "subject", "record_id": subject}],
        "attributes": {"predicate": predicate, "value": city, "holds": "one", "stated_at": from},
    });
    memory.post("/records", fact).await.ok()
}

async fn end(memory: &Memory, fact: &Value) -> String {
    let end = &memory.read(&id(fact)).await["time"]["valid_to"];
    end.as_str().map_or("open", |time| &time[..7]).into()
}

fn effects(fact: &Value) -> Value {
    json!([fact["closed"], fact["conflicts"]])
}

#[tokio::test]
async fn fact_takes_its_place_on_the_timeline() {
    let (_server, memory) = start().await;
    let dana = memory.add(json!({"type": "entity", "title": "Dana"})).await;
    let lisbon = home(&memory, &dana, "home_city", "Lisbon", "2024-01-01").await;
    let porto = home(&memory, &dana, "Home City", "Porto", "2024-06-01").await;
    assert_eq!((effects(&lisbon), effects(&porto)), (json!([[], []]), json!([[lisbon["id"]], []])));
    let history = memory.get(&format!("/records/{}/history", id(&lisbon))).await.ok();
    assert_eq!(each(&history["data"], "/time/valid_to"), ["", "2024-06-01T00:00:00Z"]);
    assert_eq!(
        history["data"][1]["written_by"],
        json!({"kind": "provider", "id": "builtin", "on_behalf_of": "member:alice"})
    );
    assert!(history["data"][1].get("closed").is_none());

    let braga = home(&memory, &dana, "home_city", "Braga", "2024-06-01").await;
    assert_eq!(effects(&braga), json!([[], [porto["id"]]]));
    assert_eq!(memory.read(&id(&porto)).await["references"][1]["record_id"], braga["id"]);
    let faro = home(&memory, &dana, "home_city", "Faro", "2023-01-01").await;
    let coimbra = home(&memory, &dana, "home_city", "Coimbra", "2024-03-01").await;
    assert_eq!((effects(&faro), effects(&coimbra)), (json!([[], []]), json!([[lisbon["id"]], []])));
    let again = home(&memory, &dana, "home_city", "faro", "2023-05-01").await;
    let others = [
        home(&memory, "hrec_other", "home_city", "Oslo", "2025-01-01").await,
        home(&memory, &dana, "office", "Oslo", "2025-01-01").await,
    ];
    assert!(others.iter().chain([&again]).all(|fact| effects(fact) == json!([[], []])));

    let ends =
        join_all([&faro, &lisbon, &coimbra, &porto, &braga].map(|fact| end(&memory, fact))).await;
    assert_eq!(ends, ["2024-01", "2024-03", "2024-06", "open", "open"]);
}

#[tokio::test]
async fn concurrent_facts_make_one_timeline() {
    let (_server, memory) = start().await;
    let dates = [3, 1, 5, 2, 4].map(|month| format!("2024-0{month}-01"));
    let facts =
        join_all(dates.iter().map(|date| home(&memory, "hrec_dana", "home_city", date, date)))
            .await;
    let ends = join_all(facts.iter().map(|fact| end(&memory, fact))).await;
    assert_eq!(ends, ["2024-04", "2024-02", "open", "2024-03", "2024-05"]);
}

#[tokio::test]
async fn contradiction_is_kept_on_both_records_until_withdrawn() {
    let (_server, memory) = start().await;
    let signed = memory.say("Signed in May").await;
    let never = memory.link("Never agreed", "contradicts", &signed).await;
    memory.revise(&signed, json!({"title": "Signed in June"})).await.ok();
    let recall = memory.recall(json!({"text": "signed", "limit": 1})).await;
    assert_eq!(each(&recall["results"], "/record/title"), ["Signed in June", "Never agreed"]);
    assert_eq!(
        json!([recall["results"][1]["score"], recall["results"][1]["why"]]),
        json!([null, ["contradicts"]])
    );

    let at = memory.post("/snapshots", json!({"name": "disputed"})).await.ok()["at"].clone();
    memory.revise(&never, json!({"references": []})).await.ok();
    assert_eq!(memory.find(json!({"text": "signed"})).await, ["Signed in June"]);
    assert_eq!(
        memory.find(json!({"text": "signed", "as_of": at})).await,
        ["Signed in June", "Never agreed"]
    );
    let history = memory.get(&format!("/records/{never}/history")).await.ok();
    assert_eq!(each(&history["data"], "/references/0/record_id"), [&*signed, ""]);
}

#[tokio::test]
async fn reader_cannot_mark_a_record_as_contradicted() {
    let (server, memory) = start().await;
    let signed = memory.say("Signed in May").await;
    memory.grant("bob", &["read"]).await;
    let bobs = Memory::create(server.bob(), json!({"name": "Doubts"})).await;
    bobs.grant("alice", &["read"]).await;
    bobs.link("Never agreed", "contradicts", &signed).await;
    assert_eq!(bobs.find(json!({"text": "never"})).await, ["Never agreed", "Signed in May"]);
    assert_eq!(memory.find(json!({"text": "signed"})).await, ["Signed in May"]);
}
