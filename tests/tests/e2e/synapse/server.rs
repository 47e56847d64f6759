//! Synapse in `specloom-server`: harnesses, the config, and UHP's responses.

use serde_json::{Value, json};
use specloom_tests::harness::{Caller, ECHO, TestServer};
use specloom_tests::synapse::Endpoint;
use standardwebhooks::Webhook;

use super::{SUBMIT, check_refusal, each, mode, submit, total};

const LOOPBACK: &str = "[callbacks]\nallow = ['127.0.0.1']\n";

fn chat() -> Value {
    json!({"type": "echo", "input": "Say ok.", "transport": mode("sync")})
}

async fn secret(caller: &Caller) -> Value {
    let reply = caller.get("/v1/callbacks/secret").await;
    assert_eq!(reply.headers["cache-control"], "no-store");
    reply.ok()["secret"].take()
}

#[tokio::test]
async fn harness_result_has_text_and_response_id() {
    let server = TestServer::start(&format!("{ECHO}repeat = 2")).await;
    let alice = server.alice();
    let path = submit(&alice, chat()).await;
    let result = alice.get(&path).await.ok()["task"]["result"].take();
    assert_eq!(result["text"], "okok");
    let chunks = alice.get(&format!("{path}/chunks")).await.ok();
    assert_eq!(each(&chunks["chunks"], "data"), json!(["ok", "ok", ""]));

    let id = result["response_id"].as_str().unwrap();
    assert_eq!(alice.get(&format!("/v1/responses/{id}")).await.ok()["status"], "completed");
    let next = alice.run(json!({"input": "More.", "previous_response_id": id})).await;
    let task = alice.get(&format!("/v1/tasks/{}", next["id"].as_str().unwrap())).await.ok();
    assert_eq!(task["task"]["result"], json!({"text": "okok", "response_id": next["id"]}));

    let object = json!({"type": "echo", "input": {"text": "hello"}});
    check_refusal(&alice.post(SUBMIT, object).await, 400, 400, "`input`");
}

#[tokio::test]
async fn incomplete_turn_is_a_failed_task() {
    let server = TestServer::start(&format!("[limits]\noutput_bytes = 3\n{ECHO}repeat = 5")).await;
    let task = &server.alice().post(SUBMIT, chat()).await.ok()["task"];
    assert_eq!([&task["status"], &task["message"]], ["failed", "max_output_tokens"]);
    let failed = server.alice().get("/v1/tasks?status=failed").await.ok();
    assert_eq!(&failed["tasks"][0], task);
}

#[tokio::test]
async fn oversized_submission_is_413() {
    let server = TestServer::start(&format!("[limits]\nbody_bytes = 100\n{ECHO}")).await;
    let body = json!({"type": "echo", "input": "long".repeat(100)});
    check_refusal(&server.alice().post(SUBMIT, body).await, 413, 413, "100");
}

#[tokio::test]
async fn each_principal_has_its_own_lasting_secret() {
    let configured = format!("whsec_{}", "A".repeat(32));
    let config = format!("[callbacks.secrets]\nbob = '{configured}'\n{ECHO}");
    let mut server = TestServer::spawn(&config).await;
    let made = secret(&server.alice()).await;
    assert_ne!(made, configured);
    server.restart().await;
    assert_eq!(secret(&server.alice()).await, made);
    assert_eq!(secret(&server.bob()).await, configured);
    check_refusal(&server.anonymous().get("/v1/callbacks/secret").await, 401, 401, "token");
}

#[tokio::test]
async fn uhp_background_response_calls_back() {
    let server = TestServer::start(&format!("{LOOPBACK}{ECHO}")).await;
    let (alice, endpoint) = (server.alice(), Endpoint::start().await);
    let metadata = json!({"callback_endpoint": endpoint.url()});
    let response =
        alice.run(json!({"input": "Go.", "background": true, "metadata": metadata})).await;

    let [post] = &endpoint.results(1).await[..] else {
        panic!("more than the result was sent");
    };
    let webhook = Webhook::new(secret(&alice).await.as_str().unwrap()).unwrap();
    webhook.verify(&post.body, &post.headers).unwrap();
    let task = &post.json()["task"];
    assert_eq!(task["id"], response["id"]);
    assert_eq!(task["result"], json!({"text": "ok", "response_id": response["id"]}));
}

#[tokio::test]
async fn unusable_uhp_endpoint_is_invalid_input() {
    let endpoint = Endpoint::start().await;
    for (config, url, store) in [
        ("", json!(endpoint.url()), true),
        (LOOPBACK, json!(7), true),
        (LOOPBACK, json!(endpoint.url()), false),
    ] {
        let server = TestServer::start(&format!("{config}{ECHO}")).await;
        let body = json!({"input": "Go.", "store": store, "metadata": {"callback_endpoint": url}});
        let reply = server.alice().post("/v1/responses", body).await;
        assert_eq!(reply.refused(400, "invalid_input")["param"], "metadata.callback_endpoint");
        assert_eq!(total(&server.alice()).await, 0);
    }
    assert!(endpoint.posted().is_empty());
}

#[tokio::test]
async fn task_cut_off_by_a_kill_calls_back_as_failed() {
    let config = format!("[limits]\nlease_seconds = 5\n{LOOPBACK}{ECHO}delay_ms = 600000");
    let mut server = TestServer::spawn(&config).await;
    let endpoint = Endpoint::start().await;
    let transport = json!({"callback_endpoint": endpoint.url()});
    let body = json!({"type": "echo", "input": "Go.", "transport": transport});
    let path = submit(&server.alice(), body).await;
    super::once(&server.alice(), &path, "status", "running").await;
    server.restart().await;
    let task = &endpoint.results(1).await.pop().unwrap().json()["task"];
    assert_eq!((&task["status"], &task["error"]["code"]), (&json!("failed"), &json!(503)));
}

#[tokio::test]
async fn config_in_the_manual_is_taken_and_bad_ones_name_their_key() {
    let page = include_str!("../../../../docs/synapse.md");
    let block = page.split("```").find_map(|it| it.strip_prefix("toml")).unwrap();
    let folder = tempfile::TempDir::new().unwrap();
    let load = |table: &str| {
        let file = folder.path().join("config.toml");
        let tokens = "[[tokens]]\nprincipal = 'a'\ntoken = 't'";
        std::fs::write(&file, format!("{table}\n{tokens}")).unwrap();
        specloom_server::config::Config::load(&file)
    };
    assert_eq!(load(block).unwrap().callbacks.retry_seconds, [1.0, 10.0, 60.0]);
    for (line, mentions) in [
        ("allow = ['intranet']", "not a network"),
        ("retry_seconds = [1, -1]", "0.001 seconds"),
        ("timeout_seconds = nan", "0.001 seconds"),
        ("secrets = { a = 'short' }", "whsec_"),
        ("secrets_env = { a = 'NO_SUCH_VARIABLE' }", "NO_SUCH_VARIABLE"),
    ] {
        let error = load(&format!("[callbacks]\n{line}")).err().unwrap().to_string();
        assert!(error.contains(mentions), "{error}");
    }
}
