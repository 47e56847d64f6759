//! How sessions map to processes, and what survives them.

use specloom_tests::harness::program;
use specloom_tests::stage::{LINGER, Stage, appears, completed, lingerer_ends, notices};

use super::{driver, pid, session};

const RECALL: &str = "Which word did I ask you to remember";

#[tokio::test]
async fn each_session_keeps_a_process_of_its_own() {
    let mut one = session("");
    let mut other = Stage::new(&one.driver);
    let first = pid(&mut one).await;
    assert_ne!(pid(&mut other).await, first);
    assert_eq!(pid(&mut one).await, first);
}

#[tokio::test]
async fn at_the_limit_the_longest_idle_process_makes_room() {
    let driver = driver("max_processes = 2");
    let [mut old, mut recent, mut new] = [(); 3].map(|()| Stage::new(&driver));
    let before = (pid(&mut old).await, pid(&mut recent).await);
    pid(&mut new).await;
    assert_eq!(pid(&mut recent).await, before.1);
    assert_ne!(pid(&mut old).await, before.0);
}

#[tokio::test]
async fn more_turns_than_processes_all_get_theirs() {
    let driver = driver("max_processes = 2");
    let mut turns = tokio::task::JoinSet::new();
    for number in 0..6 {
        let mut session = Stage::new(&driver);
        turns.spawn(async move {
            assert_eq!(session.say(&format!("Reply n{number}.")).await, format!("n{number}"));
            session
        });
    }
    turns.join_all().await;
}

#[tokio::test]
async fn a_session_continues_in_another_process_without_its_replay() {
    let mut session = session("");
    session.say("Remember the word walrus").await;
    session.driver.close().await;
    session.driver = driver("");
    let turn = session.turn(RECALL).await;
    assert_eq!(notices(&turn), "");
    assert_eq!(completed(turn), "walrus");
}

#[tokio::test]
async fn an_agent_that_cannot_resume_is_given_the_text_and_the_client_is_told() {
    let mut session = session(&format!("command = [{:?}, 'agent', '--forgetful']", program()));
    session.say("Remember the word walrus").await;
    session.close().await;
    let turn = session.turn(RECALL).await;
    assert!(notices(&turn).contains("could not resume its session"));
    assert_eq!(completed(turn), "walrus");
}

#[tokio::test]
async fn nothing_outlives_its_session() {
    let mut session = session("");
    session.say(&format!("Run: {LINGER} &")).await;
    appears(&session.work.join("started")).await;
    session.close().await;
    lingerer_ends(&session.work).await;
}

#[tokio::test]
async fn a_shared_process_takes_one_turn_at_a_time() {
    let mut one = session("process = 'shared'");
    let mut other = Stage::new(&one.driver);
    assert_eq!(pid(&mut one).await, pid(&mut other).await);
    let alone = "Run: mkdir ~/turn && sleep 0.2 && rmdir ~/turn && printf alone";
    assert_eq!(tokio::join!(one.say(alone), other.say(alone)), ("alone".into(), "alone".into()));
}

#[tokio::test]
async fn a_parallel_process_overlaps_turns_without_crosstalk() {
    let mut one = session("process = 'parallel'");
    let mut other = Stage::new(&one.driver);
    let meet = |me, you| {
        format!("Run: touch ~/{me}; until test -e ~/{you}; do sleep 0.02; done; printf {me}")
    };
    let prompts = (meet("one", "other"), meet("other", "one"));
    let answers = tokio::join!(one.say(&prompts.0), other.say(&prompts.1));
    assert_eq!(answers, ("one".into(), "other".into()));
}
