//! Turns that go straight to a driver, with no server in between.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};
use specloom_drivers::AcpDriver;
use specloom_drivers::sandbox::{Sandbox, SandboxConfig};
use specloom_runtime::driver::{
    Cancel, Context, Driver, Event, FailureKind, Outcome, Rehearsal, Tool, Transcript, Workspace,
    async_trait,
};
use tempfile::TempDir;

use crate::harness::{eventually, program};

/// A maker of sandboxes that may reach `allow`, and in which `hidden` is out of sight.
pub fn sandbox(allow: &[String], hidden: &[&Path]) -> Sandbox {
    let allow = allow.iter().map(|it| it.parse().unwrap()).collect();
    let hidden = hidden.iter().map(PathBuf::from).collect();
    Sandbox::new(&SandboxConfig { allow }, hidden).unwrap().with_bridge(program())
}

/// A driver of the stand-in agent. `keys` is the TOML of its config, to which `command` is added
/// if it has none.
pub fn stand_in(keys: &str, sandbox: Sandbox) -> Arc<dyn Driver> {
    let mut table: toml::Table = keys.parse().unwrap();
    let command = [program().display().to_string(), "agent".into()];
    table.entry("command").or_insert(command.to_vec().into());
    Arc::new(AcpDriver::new(table.try_into().unwrap(), sandbox).unwrap())
}

/// One session of a driver, in folders of its own.
pub struct Stage {
    /// What runs its turns. Replacing it is what a restart of the server does.
    pub driver: Arc<dyn Driver>,
    /// Its working directory.
    pub work: PathBuf,
    rehearsal: Rehearsal,
    _folder: TempDir,
}

impl Stage {
    /// A new session of `driver`.
    pub fn new(driver: &Arc<dyn Driver>) -> Self {
        let folder = TempDir::new().unwrap();
        let [work, state] = ["work", "state"].map(|name| {
            std::fs::create_dir(folder.path().join(name)).unwrap();
            folder.path().join(name)
        });
        Self {
            driver: driver.clone(),
            work: work.clone(),
            rehearsal: Rehearsal::new(Workspace { work, state }),
            _folder: folder,
        }
    }

    /// Runs a turn.
    pub async fn turn(&mut self, prompt: &str) -> Transcript {
        self.turn_with(prompt, |_| {}).await
    }

    /// Runs a turn whose context `change` adds to.
    pub async fn turn_with(
        &mut self,
        prompt: &str,
        change: impl FnOnce(&mut Context),
    ) -> Transcript {
        let mut context = self.rehearsal.context(prompt);
        change(&mut context);
        self.rehearsal.run(&*self.driver, context, Cancel::new()).await
    }

    /// The answer of a turn that must complete.
    pub async fn say(&mut self, prompt: &str) -> String {
        completed(self.turn(prompt).await)
    }

    /// Runs a turn, and cancels it once the agent has made the file `sign`.
    pub async fn cancel_at(&mut self, sign: &str, prompt: &str) -> Transcript {
        let (context, cancel) = (self.rehearsal.context(prompt), Cancel::new());
        let turn = self.rehearsal.run(&*self.driver, context, cancel.clone());
        let watch = async {
            appears(&self.work.join(sign)).await;
            cancel.cancel();
            std::future::pending().await
        };
        tokio::select! {
            turn = turn => turn,
            never = watch => never,
        }
    }

    /// Closes the session's process, as the engine does when it is idle.
    pub async fn close(&self) {
        self.driver.close_session(self.rehearsal.session()).await;
    }
}

/// The answer of a turn that must have completed.
#[track_caller]
pub fn completed(turn: Transcript) -> String {
    assert_eq!(turn.result, Ok(Outcome::Completed), "{:?}", turn.events);
    turn.text
}

/// The message of a turn that must have failed in this way.
#[track_caller]
pub fn failed(turn: Transcript, kind: FailureKind) -> String {
    let failure = turn.result.expect_err(&turn.text);
    assert_eq!(failure.kind, kind, "{failure}");
    failure.message
}

/// What a turn told the client besides its answer.
pub fn notices(turn: &Transcript) -> String {
    let notices = turn.events.iter().filter_map(|event| match event {
        Event::Notice(text) => Some(text.as_str()),
        _ => None,
    });
    notices.collect()
}

/// Waits until `file` exists.
pub async fn appears(file: &Path) {
    eventually(async || file.exists().then_some(())).await;
}

/// A shell line that makes the file `started`, and leaves a command running in a session of its own
/// that holds a lock on the file `held` for as long as it lives.
pub const LINGER: &str =
    "setsid flock held sh -c 'touch started; sleep 600' </dev/null >/dev/null 2>&1";

/// Waits until the command that [`LINGER`] started in `work` is gone.
pub async fn lingerer_ends(work: &Path) {
    let held = std::fs::File::open(work.join("held")).unwrap();
    eventually(async || held.try_lock().ok()).await;
}

/// A tool of the server's, `shout`, that answers with its `text` in capitals.
pub struct Shout;

#[async_trait]
impl Tool for Shout {
    fn name(&self) -> &str {
        "shout"
    }

    fn description(&self) -> &str {
        "Shouts the text."
    }

    fn input_schema(&self) -> Map<String, Value> {
        let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
        serde_json::from_value(schema).unwrap()
    }

    async fn call(&self, arguments: Map<String, Value>) -> Result<String, String> {
        let text = arguments.get("text").and_then(Value::as_str);
        text.map(str::to_uppercase).ok_or_else(|| "no text".into())
    }
}
