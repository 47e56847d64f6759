//! Permission requests and questions, none of which may hang a turn.

use specloom_runtime::driver::{Outcome, Question, QuestionKind, Transcript};
use specloom_tests::stage::{completed, notices};

use super::session;

const ASK: &str = "Ask permission to use hammer";

#[track_caller]
fn question(turn: Transcript) -> Question {
    match turn.result {
        Ok(Outcome::InputRequired(question)) => question,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn outside_a_sandbox_permission_is_refused_unless_the_config_grants_it() {
    let turn = session("").turn(ASK).await;
    assert!(notices(&turn).contains("`hammer`, which this harness refuses"));
    assert_eq!(completed(turn), "Answered as reject_once");
    assert_eq!(session("permissions = 'allow'").say(ASK).await, "Answered as allow_once");
}

#[tokio::test]
async fn a_disabled_tool_is_refused_whatever_the_policy() {
    let mut session = session("permissions = 'allow'");
    let turn = session.turn_with(ASK, |it| it.disabled_tools.push("Hammer".into())).await;
    assert_eq!(completed(turn), "Answered as reject_once");
}

#[tokio::test]
async fn under_ask_the_turn_ends_and_the_answer_applies_in_the_next() {
    let mut session = session("permissions = 'ask'");
    for (answer, effect) in [("yes", "allow_once"), ("no", "reject_once")] {
        let asked = question(session.turn(ASK).await);
        assert_eq!(asked.kind, QuestionKind::Confirm);
        assert_eq!(asked.prompt, "May the agent use `hammer`?\n{\"careful\":false}");
        assert_eq!(session.say(answer).await, format!("Answered as {effect}"));
    }
}

#[tokio::test]
async fn an_answer_outlives_the_process_and_grants_one_request() {
    let mut session = session("permissions = 'ask'");
    question(session.turn(ASK).await);
    session.close().await;
    let turn = session.turn_with("yes", |it| it.prompt = format!("{ASK}. {ASK}")).await;
    assert!(format!("{:?}", turn.events).contains("Answered as allow_once"));
    question(turn);
}

#[tokio::test]
async fn the_agents_own_question_becomes_a_choice() {
    let mut session = session("");
    let asked = question(session.turn("Ask me to choose between tea and coffee").await);
    let ids: Vec<_> = asked.options.iter().map(|it| &*it.id).collect();
    assert_eq!((asked.kind, ids), (QuestionKind::Choice, vec!["tea", "coffee"]));
    assert_eq!(session.say("coffee").await, "You chose coffee");
}

#[tokio::test]
async fn a_new_prompt_withdraws_the_question() {
    let mut session = session("");
    question(session.turn("Ask me to choose between tea and coffee").await);
    let turn = session.turn_with("Reply ok.", |it| it.answer = None).await;
    assert_eq!(completed(turn), "ok");
}
