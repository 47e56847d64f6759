//! The ACP driver, on the stand-in agent and with no sandbox.

mod asking;
mod faults;
mod processes;
mod served;
mod turns;

use std::sync::Arc;

use specloom_runtime::driver::Driver;
use specloom_tests::stage::{Stage, sandbox, stand_in};

fn driver(keys: &str) -> Arc<dyn Driver> {
    stand_in(&format!("sandbox = false\n{keys}"), sandbox(&[], &[]))
}

fn session(keys: &str) -> Stage {
    Stage::new(&driver(keys))
}

/// The id of the agent's process.
async fn pid(session: &mut Stage) -> String {
    session.say("Run: echo $PPID").await
}
