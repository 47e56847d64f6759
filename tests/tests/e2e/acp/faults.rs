//! Each misbehaviour gives a true status with its cause, and the session carries on.

use specloom_runtime::driver::{Event, FailureKind, Outcome};
use specloom_tests::stage::{LINGER, appears, failed, lingerer_ends};

use super::{driver, session};

async fn check_fails(how: &str, kind: FailureKind, cause: &str) {
    let mut session = session("");
    session.say("Remember the word walrus").await;
    assert_eq!(failed(session.turn(&format!("Misbehave: {how}")).await, kind), cause);
    assert_eq!(session.say("Which word did I ask you to remember").await, "walrus");
}

async fn check_is_harmless(how: &str) {
    let prompt = format!("Reply one. Misbehave: {how}. Reply two.");
    assert_eq!(session("").say(&prompt).await, "onetwo");
}

#[tokio::test]
async fn a_crash_in_mid_turn() {
    check_fails("crash", FailureKind::Crashed, "The agent exited with code 3.").await;
}

#[tokio::test]
async fn an_error_is_quoted_without_its_paths() {
    let cause = "The agent reported an error: out of ideas in ...";
    check_fails("report an error", FailureKind::Harness, cause).await;
}

#[tokio::test]
async fn an_empty_end_turn() {
    let cause = "The agent ended its turn without a word, which usually hides a model error.";
    check_fails("say nothing", FailureKind::Harness, cause).await;
}

#[tokio::test]
async fn a_huge_line() {
    let cause = "The agent sent a message of over 32 MiB, and was stopped.";
    check_fails("send a huge line", FailureKind::Crashed, cause).await;
}

#[tokio::test]
async fn noise_on_standard_output() {
    check_is_harmless("print noise").await;
}

#[tokio::test]
async fn unknown_notifications_and_requests() {
    check_is_harmless("send unknown messages").await;
}

#[tokio::test]
async fn a_flood_of_standard_error() {
    check_is_harmless("flood stderr").await;
}

#[tokio::test]
async fn a_flood_of_a_commands_output() {
    let turn = session("").turn("Misbehave: print without end").await;
    let Some(Event::ToolResult(result)) = turn.events.last() else { panic!("no result") };
    assert_eq!(result.output.strip_suffix("\n[cut short]").map(str::len), Some((1 << 20) - 1));
}

#[tokio::test]
async fn updates_after_the_end_reach_no_turn() {
    let mut session = session("");
    assert_eq!(session.say("Reply one. Misbehave: talk after the end").await, "one");
    appears(&session.work.join("talked")).await;
    assert_eq!(session.say("Reply two.").await, "two");
}

#[tokio::test]
async fn a_stall() {
    let mut session = session("stall_seconds = 1");
    let cause = failed(session.turn("Misbehave: stall").await, FailureKind::Stalled);
    assert_eq!(cause, "The agent was silent for 1 s, and was stopped.");
    session.close().await;
    session.driver = driver("");
    assert_eq!(session.say("Reply ok.").await, "ok");
}

#[tokio::test]
async fn an_agent_that_ignores_cancel_is_killed() {
    let mut session = session("");
    let turn = session.cancel_at("a", "Create a containing x. Misbehave: ignore cancel").await;
    assert_eq!(turn.result, Ok(Outcome::Cancelled));
    assert_eq!(session.say("Reply ok.").await, "ok");
}

#[tokio::test]
async fn a_command_that_outlives_its_cancel_is_killed() {
    let mut session = session("");
    let turn = session.cancel_at("started", &format!("Run: {LINGER}")).await;
    assert_eq!(turn.result, Ok(Outcome::Cancelled));
    lingerer_ends(&session.work).await;
    assert_eq!(session.say("Reply ok.").await, "ok");
}

#[tokio::test]
async fn a_program_that_is_no_agent_is_unavailable() {
    let turn = session("command = ['sh', '-c', 'echo usage; exit 2']").turn("Reply ok.").await;
    assert_eq!(failed(turn, FailureKind::Unavailable), "The agent exited with code 2.");
}
