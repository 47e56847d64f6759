//! From configured harnesses to the engine's.

use std::sync::Arc;

use anyhow::anyhow;
use schemars::JsonSchema;
use serde::Deserialize;
use specloom_drivers::sandbox::Sandbox;
use specloom_drivers::{
    AcpConfig, AcpDriver, ConfigError, OpencodeConfig, OpencodeDriver, ScriptedConfig,
    ScriptedDriver,
};
use specloom_runtime::driver::Driver;
use specloom_runtime::engine::{Engine, Harness};

use crate::config;

/// What runs a harness's tasks.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(tag = "kind")]
pub enum Kind {
    /// The same reply to every task, with no agent: for trying clients and measuring the server.
    Scripted(ScriptedConfig),
    /// An agent that speaks the Agent Client Protocol, started by the server.
    Acp(Box<AcpConfig>),
    /// A running `opencode serve`.
    Opencode(Box<OpencodeConfig>),
}

impl Kind {
    /// The driver. It starts and connects to nothing before its first task.
    pub(crate) fn driver(&self, sandbox: &Sandbox) -> Result<Arc<dyn Driver>, ConfigError> {
        Ok(match self.clone() {
            Self::Scripted(config) => Arc::new(ScriptedDriver::new(config)),
            Self::Acp(config) => Arc::new(AcpDriver::new(*config, sandbox.clone())?),
            Self::Opencode(config) => Arc::new(OpencodeDriver::new(*config, sandbox.clone())?),
        })
    }
}

/// The configured harnesses that the engine has now.
pub(crate) struct Harnesses {
    sandbox: Sandbox,
    installed: Vec<(Kind, Harness)>,
}

impl Harnesses {
    pub fn new(sandbox: Sandbox) -> Self {
        Self { sandbox, installed: Vec::new() }
    }

    /// Gives the engine `wanted` in place of the earlier ones, or fails and changes nothing.
    ///
    /// A harness whose kind is set up as before keeps its driver, and so its agents.
    pub fn install(&mut self, engine: &Engine, wanted: &[config::Harness]) -> anyhow::Result<()> {
        let built = wanted.iter().map(|config| Ok((config.kind.clone(), self.build(config)?)));
        let built: Vec<_> = built.collect::<anyhow::Result<_>>()?;
        for (_, harness) in &built {
            engine.put_harness(harness.clone());
        }
        engine.order_harnesses(&Vec::from_iter(wanted.iter().map(|config| config.id.as_str())));
        for (_, old) in std::mem::replace(&mut self.installed, built) {
            if wanted.iter().all(|config| config.id != old.id) {
                engine.remove_harness(&old.id);
            }
        }
        Ok(())
    }

    fn build(&self, config: &config::Harness) -> anyhow::Result<Harness> {
        let id = &config.id;
        let same = self.installed.iter().find(|(kind, old)| old.id == *id && *kind == config.kind);
        let mut harness = match same {
            Some((_, old)) => old.clone(),
            None => {
                let driver = config.kind.driver(&self.sandbox);
                Harness::new(id, driver.map_err(|error| anyhow!("harness `{id}`: {error}"))?)
            }
        };
        harness.name.clone_from(config.name.as_ref().unwrap_or(id));
        harness.instructions.clone_from(&config.system_prompt);
        harness.max_steps = config.max_step.map(Into::into);
        harness.timeout = config.timeout_seconds.map(config::seconds);
        Ok(harness)
    }
}
