//! What an update replaces, in the form in which it is stored.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use specloom_generated::uhp as wire;

use super::plugin::Plugin;
use super::servers::{Server, Transport, identifier};
use super::skills::Skill;
use super::unfit;
use crate::driver::Driver;
use crate::uhp::{ApiError, ErrorCode};

/// The owner of what was written to the harness itself and not to a plugin.
const HARNESS: &str = "harness";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Settings {
    pub name: String,
    pub model: Option<String>,
    pub system_prompt: Option<String>,
    pub servers: Vec<Server>,
    pub skills: Vec<Skill>,
    pub plugins: Vec<Plugin>,
    pub environment: Option<String>,
    pub disabled_tools: Vec<String>,
    pub max_step: Option<u32>,
    pub timeout_seconds: Option<u32>,
}

impl Settings {
    /// Adds to a harness object the fields that the engine does not know.
    pub fn show(&self, harness: &mut wire::Harness) {
        harness.system_prompt.get_or_insert_default();
        harness.mcp_servers = Some(self.servers.iter().filter_map(Server::masked).collect());
        harness.skills = Some(self.skills.iter().map(Skill::wire).collect());
        harness.plugins = Some(self.plugins.iter().map(Plugin::wire).collect());
        harness.environment = Some(self.environment.clone().unwrap_or_default());
        harness.disabled_tools = Some(self.disabled_tools.clone());
    }

    pub fn enabled_plugins(&self) -> impl Iterator<Item = &Plugin> {
        self.plugins.iter().filter(|plugin| plugin.enabled)
    }

    /// The digests of the bundles of all skills and plugins.
    pub fn digests(&self) -> impl Iterator<Item = &String> {
        let skills = self.skills.iter().filter_map(|skill| skill.digest.as_ref());
        skills.chain(self.plugins.iter().map(|plugin| &plugin.digest))
    }

    /// The servers that an agent gets, each with its owner (Plugins §4).
    fn effective_servers(&self) -> impl Iterator<Item = (&str, &Server)> {
        let own =
            self.servers.iter().filter(|server| server.enabled).map(|server| (HARNESS, server));
        own.chain(
            self.enabled_plugins()
                .flat_map(|plugin| plugin.servers.iter().map(|server| (plugin.name(), server))),
        )
    }

    /// The names of the skills that an agent gets, each after its owner.
    fn effective_skills(&self) -> impl Iterator<Item = (&str, &str)> {
        let own =
            self.skills.iter().filter(|skill| skill.enabled).map(|skill| (HARNESS, &*skill.name));
        own.chain(
            self.enabled_plugins()
                .flat_map(|plugin| plugin.skills.iter().map(|skill| (plugin.name(), &*skill.name))),
        )
    }

    /// Refuses two things of one name (Plugins §4.2), and more of them than an agent is given.
    pub fn check_names(&self) -> Result<(), ApiError> {
        let plugins = self.plugins.iter().map(|plugin| (plugin.name(), plugin.name()));
        unique("plugin", plugins, str::to_owned)?;
        let servers = self.effective_servers().map(|(owner, server)| (owner, &*server.name));
        unique("mcp_server", servers, identifier)?;
        unique("skill", self.effective_skills(), str::to_owned)?;
        at_most("mcp_servers", self.effective_servers().count())?;
        at_most("skills", self.effective_skills().count())
    }

    /// Refuses what `driver` would not get to its agent.
    pub fn check_delivery(&self, driver: &dyn Driver) -> Result<(), ApiError> {
        let (takes, base) = (driver.capabilities(), driver.base());
        for (_, server) in self.effective_servers() {
            // Only a driver that mounts folders has a sandbox for the process to run in.
            let sandboxed = takes.mounts && takes.workspace;
            if !takes.tools || matches!(server.transport, Transport::Stdio(_)) && !sandboxed {
                let transport = server.transport.name();
                let message = format!(
                    "The base `{base}` cannot run the MCP server `{}` over {transport}.",
                    server.name
                );
                let error = ApiError::new(ErrorCode::UnsupportedTransport, message);
                return Err(error.with_detail("transport", transport).with_detail("base", base));
            }
        }
        if !takes.skills && self.effective_skills().next().is_some() {
            return Err(unfit("skills", format!("The base `{base}` takes no skills.")));
        }
        Ok(())
    }
}

/// Refuses a list of servers, skills or plugins that is too long.
pub(super) fn at_most(param: &str, count: usize) -> Result<(), ApiError> {
    const MOST: usize = 256;
    if count <= MOST {
        return Ok(());
    }
    let message = format!("A harness has at most {MOST} `{param}`, those of its plugins included.");
    Err(unfit(param, message).with_detail("max_items", MOST))
}

fn unique<'a>(
    component: &str,
    named: impl Iterator<Item = (&'a str, &'a str)>,
    key: fn(&str) -> String,
) -> Result<(), ApiError> {
    let mut owners = HashMap::new();
    for (owner, name) in named {
        if let Some(first) = owners.insert(key(name), owner) {
            let message =
                format!("The name `{name}` is used twice; rename or disable one of the two.");
            return Err(ApiError::new(ErrorCode::PluginConflict, message)
                .with_detail("component", component)
                .with_detail("name", name)
                .with_detail("between", vec![first, owner]));
        }
    }
    Ok(())
}
