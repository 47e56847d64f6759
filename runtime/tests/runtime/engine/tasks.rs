use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use serde_json::json;
use specloom_runtime::{
    driver::{Outcome, Shortfall, async_trait},
    engine::{Admission, Engine, EngineError, Finish, Hook, Idempotency, Status, Submit},
    store::sql,
};

use super::rig::*;

fn keyed(mut submit: Submit, key: &str) -> Submit {
    submit.idempotency = Some(Idempotency::of(key, json!(submit.prompt)));
    submit
}

async fn listed(engine: &Engine, statuses: &[Status]) -> (usize, u64) {
    let page = engine.tasks(&alice(), statuses, 100, 0).await.unwrap();
    (page.tasks.len(), page.total)
}

#[tokio::test]
async fn a_task_reads_back_as_it_was_returned_and_only_to_its_owner() {
    let (_rig, engine) = started().await;
    let prompt = format!("{}\0\nsay a; say b", "long ".repeat(1000));
    let task = run(&engine, new(&prompt)).await;
    assert_eq!((task.status, task.text().as_str()), (Status::Completed, "ab"));
    let read = engine.task(&alice(), task.id).await.unwrap();
    assert_eq!(format!("{read:?}"), format!("{task:?}"));
    assert_eq!(engine.input(&alice(), task.id).await.unwrap().prompt, prompt);

    let bob = "bob".into();
    assert!(engine.task(&bob, task.id).await.is_err());
    assert!(engine.cancel(&bob, task.id).await.is_err());
    assert!(engine.delete_session(&bob, task.session).await.is_err());
    let mut theft = after(&task, "history");
    theft.principal = bob;
    assert_eq!(refusal(&engine, theft).await, "NotFound(Task)");
}

#[tokio::test]
async fn racing_repeats_run_once_and_a_restart_changes_nothing() {
    let (rig, engine) = started().await;
    let first = run(&engine, new("")).await;
    let repeats = (0..8).map(|_| run(&engine, keyed(after(&first, "say a"), "k")));
    let tasks = join_all(repeats).await;
    assert!(tasks.iter().all(|task| task.id == tasks[0].id));
    engine.drain(Duration::ZERO).await;

    let engine = rig.start().await;
    let again = run(&engine, keyed(after(&first, "say a"), "k")).await;
    assert_eq!((again.id, rig.runs()), (tasks[0].id, 2));
    let other = keyed(new("say b"), "k");
    assert_eq!(refusal(&engine, other).await, "IdempotencyMismatch");
}

#[tokio::test]
async fn a_cancel_keeps_the_text_even_if_the_driver_ignores_it() {
    let (_rig, engine) = started().await;
    for script in ["say a; wait", "say a; hang"] {
        let log = begin(&engine, new(script)).await;
        engine.cancel(&alice(), log.task().id).await.unwrap();
        let task = log.finished().await.unwrap();
        assert_eq!((task.status, task.text().as_str()), (Status::Cancelled, "a"));
    }
    let done = run(&engine, new("")).await;
    let after = engine.cancel(&alice(), done.id).await.unwrap();
    assert_eq!(after.status, Status::Completed);
}

#[tokio::test]
async fn a_spent_budget_of_time_ends_even_a_busy_turn() {
    let mut rig = Rig::new().await;
    rig.options.limits.output_bytes = usize::MAX;
    let engine = rig.start().await;
    for script in ["wait", "count 2000000000"] {
        let mut submit = new(script);
        submit.timeout = Some(Duration::from_millis(20));
        let task = run(&engine, submit).await;
        assert_eq!(verdict(&task), Ok(Outcome::Incomplete(Shortfall::Timeout)));
    }
}

#[tokio::test]
async fn tasks_past_the_room_queue_and_those_past_the_limit_are_refused() {
    let mut rig = Rig::new().await;
    rig.options.limits.running_tasks = 1;
    rig.options.limits.tasks_per_principal = 3;
    let engine = rig.start().await;
    let running = begin(&engine, new("say a; wait")).await;
    let queued = engine.submit(new("say b")).await.unwrap();
    let dropped = engine.submit(new("say c")).await.unwrap();
    assert_eq!(queued.task.status, Status::Pending);
    assert_eq!(refusal(&engine, new("")).await, "TooManyTasks { limit: 3 }");
    assert_eq!(listed(&engine, &[Status::Pending]).await, (2, 2));

    let cancelled = engine.cancel(&alice(), dropped.task.id).await.unwrap();
    assert_eq!(cancelled.status, Status::Cancelled);
    assert_eq!(rest(dropped.log).await.len(), 1);
    rig.seen.gate.add_permits(1);
    running.finished().await.unwrap();
    assert_eq!(queued.log.finished().await.unwrap().text(), "b");
    assert_eq!(rig.runs(), 2);
}

#[tokio::test]
async fn a_caller_that_goes_away_does_not_strand_its_task() {
    let (_rig, engine) = started().await;
    let submit = futures_util::FutureExt::now_or_never(engine.submit(new("say a")));
    assert!(submit.is_none());
    eventually(async || listed(&engine, &[Status::Completed]).await == (1, 1)).await;
}

#[tokio::test]
async fn listing_is_newest_first_and_its_total_follows_deletions() {
    let (rig, engine) = started().await;
    let mut ids = Vec::new();
    for script in ["", "panic", "", ""] {
        ids.insert(0, run(&engine, new(script)).await.id);
    }
    let page = engine.tasks(&alice(), &[], 2, 1).await.unwrap();
    let paged: Vec<_> = page.tasks.iter().map(|task| task.id).collect();
    assert_eq!((&paged[..], page.total), (&ids[1..3], 4));
    assert_eq!(listed(&engine, &[Status::Failed]).await, (1, 1));

    engine.delete_task(&alice(), ids[0]).await.unwrap();
    assert_eq!(listed(&engine, &[]).await, (3, 3));
    let running = begin(&engine, new("say a; wait")).await;
    let session = running.task().session;
    engine.delete_task(&alice(), running.task().id).await.unwrap();
    rig.seen.gate.add_permits(1);
    assert_eq!(running.finished().await.unwrap().status, Status::Completed);
    engine.delete_session(&alice(), session).await.unwrap();
    assert_eq!(listed(&engine, &[]).await, (3, 3));
}

#[tokio::test]
async fn a_task_that_is_not_stored_is_unreadable_then_erased_and_can_be_continued() {
    let (rig, engine) = started().await;
    let mut submit = new("say private");
    submit.stored = false;
    let task = run(&engine, submit).await;
    assert_eq!(task.text(), "private");
    assert!(engine.task(&alice(), task.id).await.is_err());
    assert_eq!(listed(&engine, &[]).await, (0, 0));
    let session = engine.session(&alice(), task.session).await.unwrap();
    assert_eq!(session.title, "");

    let due = sql("UPDATE purges SET due_at = 0");
    engine.store().execute(due).await.unwrap();
    engine.drain(Duration::ZERO).await;
    let engine = rig.start().await;
    let left = "SELECT count(*) FROM tasks
        WHERE input IS NOT NULL OR tail IS NOT NULL OR ending LIKE '%private%'";
    eventually(async || number(&engine, left).await == 0).await;
    assert_eq!(run(&engine, after(&task, "history")).await.text(), "");
}

/// Writes a counter at both ends of a task; the prompt `bad` makes the second write invalid.
struct Marks;

#[async_trait]
impl Hook for Marks {
    async fn admit(&self, admission: &mut Admission<'_>) -> Result<(), EngineError> {
        let mark = sql("INSERT INTO counters VALUES ($1, 10)").bind(admission.task.id);
        admission.write.push(mark);
        match admission.input.prompt.as_str() {
            "refuse" => Err(EngineError::Refused("no".into())),
            _ => Ok(()),
        }
    }

    async fn finish(&self, finish: &mut Finish<'_>) -> Result<(), EngineError> {
        let mark = match finish.input.prompt.as_str() {
            "bad" => "UPDATE nowhere SET total = $1",
            _ => "UPDATE counters SET total = 20 WHERE name = $1",
        };
        finish.write.push(sql(mark).bind(finish.task.id));
        finish.task.request.meta.insert("seen".into(), true.into());
        Ok(())
    }
}

#[tokio::test]
async fn hooks_commit_with_the_task_and_cannot_keep_it_from_ending() {
    let (_rig, engine) = started().await;
    engine.add_hook(Arc::new(Marks));
    assert!(refusal(&engine, new("refuse")).await.starts_with("Refused"));
    let task = run(&engine, new("good")).await;
    assert_eq!(run(&engine, new("bad")).await.status, Status::Completed);
    let marks = "SELECT CAST(sum(total) AS BIGINT) FROM counters WHERE total >= 10";
    assert_eq!(number(&engine, marks).await, 30);
    let read = engine.task(&alice(), task.id).await.unwrap();
    assert_eq!(read.request.meta["seen"], true);
}
