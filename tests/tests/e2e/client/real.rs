//! The client against our own server.

use futures_util::TryStreamExt;
use serde_json::json;
use specloom_generated::uhp::ResponseStatus;
use specloom_generated::uhp::operations::GetResponseInputItemsParams;
use specloom_runtime::uhp::client::{Api, Client};
use specloom_runtime::uhp::{ErrorCode, Fold, output_text};
use specloom_tests::harness::{ECHO, TestServer};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};

use super::task;

async fn start(config: &str) -> (TestServer, Client) {
    let server = TestServer::start(config).await;
    let client = Client::new(server.url(), "token-of-alice").unwrap();
    (server, client)
}

/// A proxy that cuts each connection after passing on `limit` bytes of replies.
async fn unreliable(server: &TestServer, limit: u64) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let target = server.url().trim_start_matches("http://").to_owned();
    tokio::spawn(async move {
        while let Ok((near, _)) = listener.accept().await {
            let (mut requests, mut to_client) = near.into_split();
            let (replies, mut to_server) = TcpStream::connect(&target).await.unwrap().into_split();
            tokio::spawn(async move { tokio::io::copy(&mut requests, &mut to_server).await });
            tokio::spawn(
                async move { tokio::io::copy(&mut replies.take(limit), &mut to_client).await },
            );
        }
    });
    url
}

#[tokio::test]
async fn client_streams_a_task() {
    let (server, direct) = start(&format!("{ECHO}repeat = 60\ndelay_ms = 2\n")).await;
    let client = Client::new(&unreliable(&server, 3000).await, "token-of-alice").unwrap();
    // Spawned, to show that its futures are `Send`.
    let read =
        tokio::spawn(async move { client.stream(task("hi")).await?.try_collect::<Vec<_>>().await });
    let events = read.await.unwrap().unwrap();

    let mut fold = Fold::new();
    events.iter().for_each(|event| fold.push(event).unwrap());
    let response = fold.finish().unwrap();
    assert_eq!(output_text(&response), "ok".repeat(60));
    let replayed: Vec<_> = direct.follow(&response.id).await.unwrap().try_collect().await.unwrap();
    assert_eq!(replayed, events);
}

#[tokio::test]
async fn session_is_deleted_by_either_path() {
    let (_server, client) = start(ECHO).await;
    for delete in [Api::delete_session, Api::delete_trace] {
        let session = client.run(task("hi")).await.unwrap().metadata.session_id.unwrap();
        client.call(|api| delete(api, &session)).await.unwrap();
        let error = client.call(|api| api.get_session(&session)).await.unwrap_err();
        assert_eq!(error.code(), Some(ErrorCode::SessionNotFound));
    }
}

#[tokio::test]
async fn harness_feed_carries_a_task() {
    let (_server, client) = start(ECHO).await;
    let mut feed = client.call(|api| api.stream_harness_events("chrn_echo")).await.unwrap();
    let response = client.run(task("hi")).await.unwrap();
    assert_eq!(response.status, ResponseStatus::Completed);
    let first = feed.try_next().await.unwrap().unwrap().data;
    assert_eq!(first.response.unwrap().id, response.id);
}

#[tokio::test]
async fn input_items_come_in_pages() {
    let (_server, client) = start(ECHO).await;
    let input = ["user", "assistant", "user"].map(|role| json!({"role": role, "content": "hi"}));
    let id = client.run(serde_json::from_value(json!({"input": input})).unwrap()).await.unwrap().id;
    let mut params = GetResponseInputItemsParams::default().with_limit(2);
    for wanted in [(2, true), (1, false)] {
        let page = client.call(|api| api.get_response_input_items(&id, &params)).await.unwrap();
        assert_eq!((page.data.unwrap().len(), page.has_more), wanted);
        params.after = page.last_id;
    }
}

#[tokio::test]
async fn model_catalogue_has_a_flat_list() {
    let (_server, client) = start(ECHO).await;
    let catalogue = client.call(Api::list_models).await.unwrap();
    let grouped: Vec<_> =
        catalogue.backends.values().flat_map(|it| &it.models).map(|it| &it.id).collect();
    assert!(!grouped.is_empty());
    assert_eq!(catalogue.data.iter().flatten().map(|it| &it.id).collect::<Vec<_>>(), grouped);
}
