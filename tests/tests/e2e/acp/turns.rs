//! What goes into a turn, and what comes out.

use std::collections::BTreeMap;
use std::sync::Arc;

use specloom_drivers::{AcpConfig, AcpDriver};
use specloom_runtime::driver::{
    Context, Event, FailureKind, InputFile, McpServer, McpTransport, Outcome, Shortfall,
};
use specloom_tests::harness::program;
use specloom_tests::model::{KEY, MockModel};
use specloom_tests::stage::{Shout, completed, failed, notices, sandbox};

use super::session;

#[tokio::test]
async fn reasoning_tool_use_text_and_usage_arrive_in_order() {
    let mut session = session("");
    let turn =
        session.turn("Think: hm. Create a.txt containing x. Reply with exactly: all done").await;
    let [
        Event::Reasoning(thought),
        Event::ToolCall(call),
        Event::ToolResult(result),
        Event::Text(one),
        Event::Text(two),
    ] = &turn.events[..]
    else {
        panic!("{:?}", turn.events);
    };
    assert_eq!([thought, one, two], ["hm", "all ", "done"]);
    assert_eq!((&*call.name, &*call.arguments), ("write", r#"{"path":"a.txt","content":"x"}"#));
    assert_eq!((&result.call_id, &*result.output), (&call.call_id, "Wrote a.txt."));
    assert_eq!(turn.usage.map(|it| (it.input_tokens, it.output_tokens)), Some((11, 1)));
    assert_eq!(std::fs::read_to_string(session.work.join("a.txt")).unwrap(), "x");
}

#[tokio::test]
async fn a_failed_tool_is_marked_and_does_not_fail_the_turn() {
    let turn = session("").turn("Create no/such/a.txt containing x").await;
    assert!(matches!(&turn.events[1], Event::ToolResult(it) if it.is_error));
    completed(turn);
}

#[tokio::test]
async fn stop_reasons_become_shortfalls() {
    let mut session = session("");
    for (how, shortfall) in
        [("refuse", Shortfall::Refusal), ("run out of tokens", Shortfall::MaxOutputTokens)]
    {
        let turn = session.turn(&format!("Misbehave: {how}")).await;
        assert_eq!(turn.result, Ok(Outcome::Incomplete(shortfall)));
    }
}

#[tokio::test]
async fn the_model_is_switched_and_a_missing_one_is_owned_up_to() {
    let mut session = session("");
    let mut on = async |model: Option<&str>| {
        let turn = session.turn_with("Reply ok.", |it| it.model = model.map(Into::into)).await;
        (turn.model.clone(), notices(&turn))
    };
    assert_eq!(on(None).await, (Some("small".into()), String::new()));
    assert_eq!(on(Some("large")).await, (None, String::new()));
    let notice = "The agent has no model `huge`, and runs `large`.";
    assert_eq!(on(Some("huge")).await, (Some("large".into()), notice.into()));
}

#[tokio::test]
async fn instructions_reach_the_agent_and_are_replaced_when_they_change() {
    let mut session = session("");
    for (given, heard) in [
        (vec!["Be brief."], "\nBe brief.\n"),
        (vec!["A", "B"], "\nA\n\nB\n"),
        (vec![], "\nNone.\n"),
    ] {
        let give = |it: &mut Context| it.instructions = given.into_iter().map(Into::into).collect();
        let answer = completed(session.turn_with("Repeat your instructions", give).await);
        assert!(answer.contains(heard), "{answer}");
    }
}

#[tokio::test]
async fn attached_files_are_named_and_pictures_are_shown() {
    let mut session = session("");
    let files =
        [("notes.txt", "text/plain"), ("dot.png", "image/png")].map(|(name, media_type)| {
            std::fs::write(session.work.join(name), format!("<{name}>")).unwrap();
            InputFile { name: name.into(), media_type: media_type.into() }
        });
    let turn =
        session.turn_with("Reply with the attached file", |it| it.files = files.into()).await;
    assert_eq!(completed(turn), r#"<notes.txt><dot.png>[a picture of type "image/png"]"#);
}

#[tokio::test]
async fn the_servers_tools_are_offered_unless_disabled() {
    let mut session = session("");
    let prompt = "Call the tool shout with the text hello";
    let turn = session.turn_with(prompt, |it| it.tools.push(Arc::new(Shout))).await;
    assert_eq!(completed(turn), "HELLO");
    let disable = |it: &mut Context| {
        it.tools.push(Arc::new(Shout));
        it.disabled_tools.push("shout".into());
    };
    assert_eq!(completed(session.turn_with(prompt, disable).await), "I have no tool shout.");
}

#[tokio::test]
async fn an_mcp_server_that_the_rules_forbid_is_left_out_with_a_notice() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, headers) = (format!("http://{}/", listener.local_addr().unwrap()), BTreeMap::new());
    let server =
        McpServer { name: "private".into(), transport: McpTransport::Http { url, headers } };
    let turn = session("").turn_with("Reply ok.", |it| it.mcp_servers.push(server)).await;
    assert!(notices(&turn).contains("without the MCP server `private`"));
    assert_eq!(completed(turn), "ok");
}

#[tokio::test]
async fn a_callers_command_never_runs_outside_a_sandbox() {
    let (args, env, cwd) = Default::default();
    let transport = McpTransport::Stdio { command: "true".into(), args, env, cwd };
    let server = McpServer { name: "plugin".into(), transport };
    let turn = session("").turn_with("Reply ok.", |it| it.mcp_servers.push(server)).await;
    assert!(failed(turn, FailureKind::Unsupported).contains("no sandbox"));
}

#[tokio::test]
async fn the_agent_has_only_the_variables_and_files_of_its_config() {
    let mut session = session("env = { GREETING = 'hi ${HOME}' }\nfiles = { 'a/b.txt' = 'text' }");
    let names =
        session.say("Run: env | cut -d= -f1 | grep -vxE 'PWD|SHLVL|_' | sort | xargs").await;
    assert_eq!(names, "GREETING HOME LANG OPENCODE_SERVER_PASSWORD PATH\n");
    let check = r#"Run: test "$GREETING" = "hi $HOME" && cat ~/a/b.txt"#;
    assert_eq!(session.say(check).await, "text");
}

#[tokio::test]
async fn model_calls_are_forwarded_with_a_key_that_the_agent_never_sees() {
    let model = MockModel::start().await;
    let mut session = session(&model.harness_keys());
    assert_eq!(session.say("Ask the model: Reply with exactly: pong").await, "pong");
    assert!(!session.say("Run: env").await.contains(KEY));

    // The provider's count of both calls, and not the agent's own guess.
    let usage = session.turn("Ask the model: a\nAsk the model: b").await.usage.unwrap();
    assert_eq!((usage.input_tokens, usage.output_tokens), (200, 20));

    // The agent swallows the provider's error, and the provider repeats the key in it.
    let turn = session.turn("Ask the model: Misbehave: with a prompt longer than the last").await;
    let cause = "The model provider answered 400 Bad Request: no credit for [redacted]";
    assert_eq!(failed(turn, FailureKind::Provider), cause);
}

#[tokio::test]
async fn a_token_is_good_for_its_own_session_only() {
    let model = MockModel::start().await;
    let mut one = session(&model.harness_keys());
    let mut other = specloom_tests::stage::Stage::new(&one.driver);
    let url = one.say("Run: printf %s $MODEL_URL/v1/messages").await;
    let client = reqwest::Client::builder().tls_certs_only([]).build().unwrap();
    for (session, status) in [(&mut one, 200), (&mut other, 401)] {
        let token = session.say("Run: printf %s $MODEL_KEY").await;
        let call = client.post(&url).bearer_auth(token).json(&serde_json::json!({}));
        assert_eq!(call.send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn a_provider_that_is_down_fails_the_turn_with_that_cause() {
    let down = tokio::net::TcpSocket::new_v4().unwrap();
    down.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let model = MockModel::start().await;
    let keys = model
        .harness_keys()
        .replace(&model.address.to_string(), &down.local_addr().unwrap().to_string());
    let turn = session(&keys).turn("Ask the model: hello").await;
    assert!(failed(turn, FailureKind::Provider).ends_with("cannot reach the model provider"));
}

#[test]
fn a_config_that_cannot_work_names_its_key() {
    let agent = format!("command = [{:?}]", program());
    for (keys, key) in [
        ("command = []".to_owned(), "command"),
        ("command = ['no-such-agent']".to_owned(), "command"),
        (format!("{agent}\nprocess = 'shared'"), "process"),
        (format!("{agent}\nfiles = {{ '../x' = '' }}"), "files"),
        (format!("{agent}\nlogin = ['no/such/login']"), "login"),
        (format!("{agent}\nread_only = ['/no/such/folder']"), "read_only"),
        (format!("{agent}\nenv = {{ KEY = '${{MODEL_TOKEN}}' }}"), "command"),
        (format!("{agent}\nprovider = {{ base_url = 'http://provider.test' }}"), "provider"),
    ] {
        let config: AcpConfig = toml::from_str(&keys).unwrap();
        let error = AcpDriver::new(config, sandbox(&[], &[])).err();
        assert_eq!(error.map(|it| it.key), Some(key), "{keys}");
    }
}
