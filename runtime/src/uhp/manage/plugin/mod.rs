//! Reading an Agent Plugins 1.0.0 package (Plugins §2).

mod manifest;
mod mcp;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use specloom_generated::uhp::{self as wire, PluginManifest, PluginSkipped};

pub(super) use self::manifest::{MANIFEST_FILE, MANIFEST_SCHEMA, NAME_LENGTH};
pub(super) use self::mcp::{MCP_FILE, MCP_SCHEMA, Places};
use super::bundle::{Bundle, Fault, File};
use super::servers::{Server, Transport};
use super::skills::{FrontMatter, SKILL_FILE};
use super::write::Bundles;
use crate::net::AddressRules;
use crate::uhp::{ApiError, ErrorCode};

/// What was found in a package.
#[derive(Serialize, Deserialize)]
pub(super) struct Plugin {
    pub enabled: bool,
    pub digest: String,
    manifest: PluginManifest,
    pub servers: Vec<Server>,
    pub skills: Vec<FrontMatter>,
    pub skipped: Vec<PluginSkipped>,
}

impl Plugin {
    /// Reads an entry of a write. One that brings no files keeps those of its namesake.
    pub async fn from_wire(
        given: wire::Plugin,
        earlier: &[Self],
        bundles: &mut Bundles<'_>,
        rules: &AddressRules,
    ) -> Result<Self, ApiError> {
        let files = given.files.unwrap_or_default();
        let namesake = earlier.iter().find(|old| Some(old.name()) == given.name.as_deref());
        let bundle = match given.blob.as_ref().or(namesake.map(|old| &old.digest)) {
            Some(digest) if files.is_empty() => bundles.load(digest).await?,
            _ => Bundle::from_wire(files),
        };
        let bundle = bundle.map_err(invalid)?;
        let plugin = Self::read(&bundle, rules).await?;
        if given.name.is_some_and(|name| name != plugin.name()) {
            return Err(invalid(Fault::new(
                "plugin.json#/name",
                "it differs from the `name` in the request",
            )));
        }
        Ok(Self { enabled: given.enabled != Some(false), digest: bundles.keep(bundle)?, ..plugin })
    }

    /// What is in `bundle`. Only a fault in the manifest is fatal.
    pub async fn read(bundle: &Bundle, rules: &AddressRules) -> Result<Self, ApiError> {
        let mut faults = Vec::new();
        let manifest = manifest::read(bundle, &mut faults)?;
        let servers = mcp::read(bundle, rules, &mut faults).await;
        let skills = skills(bundle, &mut faults);
        let skipped = faults.into_iter().map(|fault| {
            PluginSkipped::new(fault.path, format!("Left out because {}.", fault.reason))
        });
        Ok(Self {
            enabled: true,
            digest: String::new(),
            manifest,
            servers,
            skills,
            skipped: skipped.collect(),
        })
    }

    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    pub fn wire(&self) -> wire::Plugin {
        let skills = self
            .skills
            .iter()
            .map(|skill| wire::PluginSkill::new(&skill.name).with_description(&skill.description));
        wire::Plugin::default()
            .with_name(self.name())
            .with_enabled(self.enabled)
            .with_blob(&self.digest)
            .with_manifest(self.manifest.clone())
            .with_mcp_servers(self.servers.iter().map(server).collect())
            .with_skills(skills.collect())
            .with_skipped(self.skipped.clone())
    }
}

/// A package's server, as it is written there: a package holds no secrets (Agent Plugins §7.2.1).
fn server(server: &Server) -> wire::PluginMcpServer {
    let mut shown = wire::PluginMcpServer::new(&server.name)
        .with_transport(server.transport.name().into())
        .with_enabled(true);
    match server.transport.clone() {
        Transport::StreamableHttp(remote) | Transport::Sse(remote) => {
            shown.url = Some(remote.url);
            shown.headers =
                (!remote.headers.is_empty()).then(|| remote.headers.into_iter().collect());
        }
        Transport::Stdio(process) => {
            (shown.command, shown.cwd) = (Some(process.command), process.cwd);
            shown.args = (!process.args.is_empty()).then_some(process.args);
            shown.env = (!process.env.is_empty()).then(|| process.env.into_iter().collect());
        }
    }
    shown
}

fn skills(bundle: &Bundle, faults: &mut Vec<Fault>) -> Vec<FrontMatter> {
    let mut skills = Vec::new();
    for file in &bundle.0 {
        match *file.path.splitn(3, '/').collect::<Vec<_>>() {
            ["skills"] => faults.push(Fault::new("skills", "it is not a folder")),
            ["skills", folder, SKILL_FILE] => match FrontMatter::conforming(folder, file) {
                Ok(skill) => skills.push(skill),
                Err(reason) => faults.push(Fault::new(format!("skills/{folder}"), reason)),
            },
            _ => {}
        }
    }
    skills
}

fn json_object(file: &File) -> Result<Map<String, Value>, String> {
    const MOST_BYTES: usize = 256 << 10;
    let text = file.text()?;
    if text.len() > MOST_BYTES {
        return Err(format!("it is larger than {MOST_BYTES} bytes"));
    }
    serde_json::from_str(text).map_err(|error| format!("it is not a JSON object: {error}"))
}

/// The place of `key` in the object at `parent`, as a JSON Pointer.
pub(super) fn pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn invalid(fault: Fault) -> ApiError {
    let error = ApiError::new(ErrorCode::PluginInvalid, format!("In the plugin, {fault}"));
    error.with_detail("path", fault.path).with_detail("reason", fault.reason)
}
