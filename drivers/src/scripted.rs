//! A harness with no agent behind it, for trying clients and measuring the server.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use specloom_runtime::driver::{
    Cancel, Context, Driver, Failure, Model, Outcome, Sink, async_trait,
};

/// A harness that gives the same reply to every task.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScriptedConfig {
    /// The text of each delta.
    pub reply: String,
    /// How many deltas to send.
    pub repeat: u32,
    /// Milliseconds to wait before each delta.
    pub delay_ms: u64,
}

impl Default for ScriptedConfig {
    fn default() -> Self {
        Self { reply: "ok".into(), repeat: 1, delay_ms: 0 }
    }
}

/// Plays a [`ScriptedConfig`].
#[derive(Debug, Default)]
pub struct ScriptedDriver(ScriptedConfig);

impl ScriptedDriver {
    /// A driver that plays `config`.
    pub fn new(config: ScriptedConfig) -> Self {
        Self(config)
    }
}

#[async_trait]
impl Driver for ScriptedDriver {
    fn base(&self) -> &str {
        "scripted"
    }

    fn base_label(&self) -> &str {
        "Scripted"
    }

    fn models(&self) -> Vec<Model> {
        vec![Model::new("scripted")]
    }

    async fn run(&self, _: Context, sink: Sink, cancel: Cancel) -> Result<Outcome, Failure> {
        let delay = Duration::from_millis(self.0.delay_ms);
        let play = async {
            for _ in 0..self.0.repeat {
                // Even a sleep of zero would wait for the timer's next tick.
                if !delay.is_zero() {
                    tokio::time::sleep(delay).await;
                }
                sink.text(&*self.0.reply).await;
            }
            Outcome::Completed
        };
        Ok((cancel.run_until_cancelled(play).await).unwrap_or(Outcome::Cancelled))
    }
}
