//! What takes the whole server: idle sessions, and its own death.

use std::path::PathBuf;

use serde_json::{Value, json};
use specloom_tests::harness::{TestServer, agent};
use specloom_tests::stage::{LINGER, lingerer_ends};

use crate::uhp::{after, text};

/// Leaves a command running in a new session. Gives the response and the working directory.
async fn linger(server: &TestServer) -> (Value, PathBuf) {
    let line = format!("{LINGER} & until test -e started; do sleep 0.02; done; pwd");
    let input = format!("Remember the word walrus. Run: {line}");
    let response = server.alice().run(json!({"input": input})).await;
    let work = text(&response).trim_end().into();
    (response, work)
}

async fn check_remembers(server: &TestServer, previous: &Value) {
    let next = server.alice().run(after(previous, "Which word did I ask you to remember")).await;
    assert_eq!((&*text(&next), next["metadata"].get("notices")), ("walrus", None));
}

#[tokio::test]
async fn an_idle_session_loses_its_process_and_nothing_else() {
    let server = TestServer::spawn(&(agent() + "\n[limits]\nsession_idle_seconds = 1")).await;
    let (response, work) = linger(&server).await;
    lingerer_ends(&work).await;
    check_remembers(&server, &response).await;
}

#[tokio::test]
async fn nothing_outlives_a_killed_server_and_the_session_goes_on() {
    let mut server = TestServer::spawn(&agent()).await;
    let (response, work) = linger(&server).await;
    server.restart().await;
    lingerer_ends(&work).await;
    check_remembers(&server, &response).await;
}

#[tokio::test]
async fn a_program_that_is_no_bridge_is_not_started_as_one() {
    let server = TestServer::start(&agent()).await;
    let response = server.alice().run(json!({"input": "Reply ok."})).await;
    assert_eq!(response["error"]["code"], "harness_unavailable");
}
