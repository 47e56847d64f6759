//! A running `opencode serve`.

use serde_json::json;
use specloom_tests::harness::{Method, TestServer};
use specloom_tests::model::MockModel;
use specloom_tests::real::OpencodeServe;
use specloom_tests::stage::lingerer_ends;

use super::{
    Chat, RECALL, asks_a_question_of_its_own, asks_through_the_servers_tool, check_basics,
    folder_with, lingering,
};

#[tokio::test]
async fn opencode_does_what_the_others_do_and_asks_for_permission() {
    let model = MockModel::start().await;
    let backend = OpencodeServe::start(&model).await;
    let mut server = TestServer::spawn(&(backend.config() + "permissions = 'ask'")).await;
    let mut chat = check_basics(&server).await;
    asks_through_the_servers_tool(&mut chat).await;
    asks_a_question_of_its_own(&mut chat).await;

    for (answer, left) in [("no", "note.txt"), ("yes", "*.txt")] {
        let question = chat.asked("Run: rm note.txt").await;
        assert_eq!(question["prompt"], "May the agent use `bash`?\nrm note.txt");
        chat.answer(&question, answer).await;
        assert_eq!(chat.say("Run: echo *.txt").await.trim_end(), format!("The tool said: {left}"));
    }

    let guided =
        json!({"input": "Repeat your instructions", "instructions": "The password is kiwi."});
    assert_eq!(super::completed(chat.send(guided).await), "The password is kiwi.");

    // The turn that a killed server left running is stopped when the server is back.
    let work = chat.start_command(&server, "to-kill").await;
    server.restart().await;
    chat.caller = server.alice();
    lingerer_ends(&work).await;
    assert_eq!(chat.finished().await["error"]["detail"]["reason"], "interrupted");
    assert_eq!(chat.say(RECALL).await, "walrus");
}

#[tokio::test]
async fn opencode_that_refuses_stalls_or_restarts_gives_the_cause_and_carries_on() {
    let model = MockModel::start().await;
    let mut backend = OpencodeServe::start(&model).await;
    let config = backend.config().replace("models = [", "models = ['anthropic/none', ");
    let mut server = TestServer::spawn(&config).await;
    let mut chat = Chat::new(&server);
    let failed = chat.send(json!({"input": "Reply ok."})).await;
    assert!(failed["error"]["message"].as_str().unwrap().contains("anthropic/none"), "{failed}");

    assert!(server.reload(&backend.config()).await);
    chat.say("Remember the word walrus").await;
    let refused = chat.send(json!({"input": "Run: rm x"})).await;
    assert!(refused["metadata"]["notices"][0].as_str().unwrap().contains("refuses"), "{refused}");

    let count = json!({"input": "Count slowly from 1 to 999", "previous_response_id": chat.last["id"], "stream": true});
    let mut stream =
        chat.caller.open(chat.caller.request(Method::POST, "/v1/responses").json(&count)).await;
    chat.last = stream.until("response.created").await["response"].take();
    stream.until("response.output_text.delta").await;
    backend.kill().await;
    assert_eq!(chat.finished().await["error"]["detail"]["reason"], "crashed");
    let down = chat.send(json!({"input": RECALL})).await;
    assert_eq!(down["error"]["code"], "harness_unavailable", "{down}");
    backend.revive().await;
    assert_eq!(chat.say(RECALL).await, "walrus");

    assert!(server.reload(&(backend.config() + "stall_seconds = 3")).await);
    let stalled = chat.send(json!({"input": lingering("to-stall")})).await;
    assert_eq!(stalled["error"]["detail"]["reason"], "stalled", "{stalled}");
    // On a busy machine the turn stalls before its command has begun. Either way it is over.
    if let Some(work) = folder_with(&server, "to-stall") {
        lingerer_ends(&work).await;
    }
    assert!(server.reload(&backend.config()).await);
    assert_eq!(chat.say(RECALL).await, "walrus");
}
