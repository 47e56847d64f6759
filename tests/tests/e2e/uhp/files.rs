//! Files in and artifacts out.

use std::io::{Cursor, read_to_string};

use serde_json::{Value, json};
use specloom_tests::harness::Caller;

use super::{after, column, doer, session, text};

fn with_file(file: Value) -> Value {
    json!({"input": [{"role": "user", "content": [{"type": "input_text", "text": "attached"}, file]}]})
}

async fn archive(caller: &Caller, response: &Value) -> Vec<(String, String)> {
    let reply = caller.get(&format!("{}/files/archive", session(response))).await;
    let mut zip = zip::ZipArchive::new(Cursor::new(reply.bytes)).unwrap();
    let count = zip.len();
    let entry = |index| {
        let file = zip.by_index(index).unwrap();
        (file.enclosed_name().unwrap().display().to_string(), read_to_string(file).unwrap())
    };
    (0..count).map(entry).collect()
}

#[tokio::test]
async fn files_arrive_inline_or_by_upload() {
    let server = doer("").await;
    let alice = server.alice();
    let upload = alice.upload("résumé.txt", "uploaded").await.ok();
    assert_eq!((&upload["filename"], &upload["bytes"]), (&json!("résumé.txt"), &json!(8)));
    for (file, seen) in [
        (json!({"type": "input_file", "file_id": upload["id"]}), "résumé.txt=uploaded;"),
        (
            json!({"type": "input_file", "filename": "a.txt", "file_data": "data:text/plain;base64,aGk="}),
            "a.txt=hi;",
        ),
        (json!({"type": "input_file", "filename": "a.txt", "file_data": "aGk="}), "a.txt=hi;"),
        (
            json!({"type": "input_image", "image_url": "data:image/png;base64,aGk="}),
            "attachment-1.png=hi;",
        ),
    ] {
        assert_eq!(text(&alice.run(with_file(file)).await), seen);
    }
}

#[tokio::test]
async fn unknown_file_is_refused_and_no_url_is_fetched() {
    let server = doer("").await;
    let alice = server.alice();
    let of_bob = server.bob().upload("a.txt", "private").await.ok();
    for id in [json!("file_none"), of_bob["id"].clone()] {
        let request = with_file(json!({"type": "input_file", "file_id": id}));
        alice.post("/v1/responses", request).await.refused(404, "file_not_found");
    }
    let request =
        with_file(json!({"type": "input_image", "image_url": format!("{}/health", server.url())}));
    let refusal = alice.post("/v1/responses", request).await;
    assert_eq!(refusal.refused(400, "invalid_input")["param"], "input[0].content[1].image_url");
}

#[tokio::test]
async fn artifacts_are_cited_listed_served_and_archived() {
    let server = doer("").await;
    let alice = server.alice();
    let first =
        alice.run(json!({"input": "write out/页.html <b>\nwrite a.txt old\nsay done"})).await;
    let cited = &first["output"][0]["content"][0]["annotations"];
    assert_eq!(column(cited, "filename"), json!(["a.txt", "out/页.html"]));
    alice.run(after(&first, "write a.txt new")).await;

    let url = cited[1]["download_url"].as_str().unwrap();
    let page = alice.get(url).await;
    assert_eq!(page.text(), "<b>");
    assert_eq!(page.headers["x-content-type-options"], "nosniff");
    assert_eq!(
        page.headers["content-disposition"],
        "attachment; filename=\"_.html\"; filename*=UTF-8''%E9%A1%B5%2Ehtml"
    );
    assert_eq!(alice.get(cited[0]["download_url"].as_str().unwrap()).await.text(), "old");
    alice.get(&url.replace("/content", "/pdf")).await.refused(501, "preview_unavailable");

    let listed = alice.get(&format!("{}/files", session(&first))).await.ok();
    assert!(column(&listed["files"], "id").as_array().unwrap().contains(&cited[1]["file_id"]));
    let expected =
        [("a.txt", "new"), ("out/页.html", "<b>")].map(|(name, text)| (name.into(), text.into()));
    assert_eq!(archive(&alice, &first).await, expected);
}

#[tokio::test]
async fn no_name_or_link_leads_out_of_a_workspace() {
    let server = doer("").await;
    let alice = server.alice();
    let outside = server.folder().join("outside.txt");
    std::fs::write(&outside, "private").unwrap();
    let folder = server.folder().display();
    let linked = alice
        .run(json!({"input": format!("link a.txt {}\nlink b {folder}", outside.display())}))
        .await;
    assert_eq!(archive(&alice, &linked).await, []);

    let mut previous = linked;
    for name in [
        "a.txt",
        "b/outside.txt",
        "../../../../outside.txt",
        outside.to_str().unwrap(),
        "..",
        "a\0b",
    ] {
        let mut request =
            with_file(json!({"type": "input_file", "filename": name, "file_data": "aGk="}));
        request["previous_response_id"] = previous["id"].clone();
        let reply = alice.post("/v1/responses", request).await;
        assert!([200, 400].contains(&reply.status), "{name}: {}", reply.text());
        assert_eq!(std::fs::read_to_string(&outside).unwrap(), "private", "{name}");
        if reply.status == 200 {
            assert!(text(&reply.json).ends_with("=hi;"), "{name}: {}", reply.text());
            previous = reply.json;
        }
    }
    let container = session(&previous).replace("sessions/hsess", "containers/cntr");
    alice
        .get(&format!("{container}/files/..%2F..%2Foutside.txt/content"))
        .await
        .refused(404, "file_not_found");
}

#[tokio::test]
async fn archive_has_no_name_that_leads_out_on_windows() {
    let server = doer("").await;
    let alice = server.alice();
    let response = alice.run(json!({"input": "write ..\\a 1\nwrite C:/b 2\nwrite 12:00 3"})).await;
    let expected = [("..%5Ca", "1"), ("12:00", "3"), ("C%3A/b", "2")];
    let expected = expected.map(|(name, text)| (name.into(), text.into()));
    assert_eq!(archive(&alice, &response).await, expected);
}
