//! `mcp.json` (Agent Plugins §7.2 and §9).

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::{Bundle, Fault, json_object, pointer};
use crate::driver::McpTransport;
use crate::net::AddressRules;
use crate::uhp::is_loopback;
use crate::uhp::manage::servers::{Process, Server, Transport, check_address, check_name};

pub const MCP_FILE: &str = "mcp.json";
pub const MCP_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json";
const ROOT: &str = "${PLUGIN_ROOT}";
const DATA: &str = "${PLUGIN_DATA}";

/// The valid servers. The others go to `faults`.
pub(super) async fn read(
    bundle: &Bundle,
    rules: &AddressRules,
    faults: &mut Vec<Fault>,
) -> Vec<Server> {
    let mut servers = Vec::new();
    let entries = entries(bundle).map_err(|reason| faults.push(Fault::new(MCP_FILE, reason)));
    for (name, entry) in entries.unwrap_or_default() {
        match transport(&name, entry, rules).await {
            Ok(transport) => servers.push(Server { name, enabled: true, auth: None, transport }),
            Err(reason) => faults.push(Fault::new(pointer("mcp.json#/mcpServers", &name), reason)),
        }
    }
    servers
}

fn entries(bundle: &Bundle) -> Result<Map<String, Value>, String> {
    let Some(file) = bundle.file(MCP_FILE) else {
        let is_folder = bundle.0.iter().any(|file| file.path.starts_with("mcp.json/"));
        return if is_folder { Err("it is not a file".into()) } else { Ok(Map::new()) };
    };
    let mut fields = json_object(file)?;
    if fields.shift_remove("$schema").is_none_or(|schema| schema != MCP_SCHEMA) {
        return Err(format!("its `$schema` must be {MCP_SCHEMA}"));
    }
    match fields.shift_remove("mcpServers") {
        Some(Value::Object(entries)) if fields.is_empty() => Ok(entries),
        _ => Err("it must hold `$schema`, the object `mcpServers`, and nothing else".into()),
    }
}

async fn transport(name: &str, entry: Value, rules: &AddressRules) -> Result<Transport, String> {
    check_name(name)?;
    if !entry.is_object() {
        return Err("it is not an object".into());
    }
    let transport = serde_json::from_value(entry)
        .map_err(|error| format!("it is not a valid entry: {error}"))?;
    match &transport {
        Transport::Stdio(process) => check_process(process)?,
        Transport::StreamableHttp(remote) | Transport::Sse(remote) => {
            let url = remote.check()?;
            if url.scheme() != "https" && !is_loopback(&url) {
                return Err("a plugin's server must use https unless it is on loopback".into());
            }
            check_address(&url, rules).await?;
        }
    }
    Ok(transport)
}

fn check_process(process: &Process) -> Result<(), &'static str> {
    let Process { command, args, env, cwd } = process;
    let is_token = match command.strip_prefix("./") {
        Some(path) => stays_inside(path),
        None => {
            !command.is_empty()
                && !command.contains(|c: char| "/=".contains(c) || c.is_whitespace())
        }
    };
    let is_contained = |cwd: &String| match cwd.split_once('/') {
        Some((start, rest)) => [".", ROOT, DATA].contains(&start) && stays_inside(rest),
        None => cwd == ROOT || cwd == DATA,
    };
    let is_settable = |name: &String| {
        !["", "PLUGIN_ROOT", "PLUGIN_DATA"].contains(&name.as_str()) && !name.contains('=')
    };
    let mut texts =
        [command].into_iter().chain(args).chain(env.keys()).chain(env.values()).chain(cwd);
    if !is_token {
        Err("its `command` is neither a program's name nor a `./` path inside the plugin")
    } else if !cwd.iter().all(is_contained) {
        Err("its `cwd` is not inside the plugin or its data folder")
    } else if !env.keys().all(is_settable) {
        Err("its `env` sets PLUGIN_ROOT, PLUGIN_DATA or a malformed name")
    } else if texts.any(|text| text.contains('\0')) {
        Err("it holds a NUL character")
    } else {
        Ok(())
    }
}

fn stays_inside(path: &str) -> bool {
    let step = |depth: usize, name| match name {
        "" | "." => Some(depth),
        ".." => depth.checked_sub(1),
        _ => Some(depth + 1),
    };
    path.split('/').try_fold(0, step).is_some()
}

/// Where an agent finds a plugin and its data.
pub struct Places {
    pub root: String,
    pub data: String,
}

impl Places {
    pub fn of(plugin: &str) -> Self {
        Self { root: format!("/opt/plugins/{plugin}"), data: format!("/opt/plugin-data/{plugin}") }
    }

    /// How the agent starts `process`.
    pub fn launch(&self, process: &Process) -> McpTransport {
        // Neither path can hold or complete a placeholder, so two passes do what one would.
        let expand = |text: &String| text.replace(ROOT, &self.root).replace(DATA, &self.data);
        let anchor = |path: String| {
            path.strip_prefix("./").map_or(path.clone(), |rest| format!("{}/{rest}", self.root))
        };
        let own =
            [("PLUGIN_ROOT".into(), self.root.clone()), ("PLUGIN_DATA".into(), self.data.clone())];
        McpTransport::Stdio {
            command: anchor(process.command.clone()),
            args: process.args.iter().map(expand).collect(),
            env: process
                .env
                .iter()
                .map(|(name, value)| (name.clone(), expand(value)))
                .chain(own)
                .collect(),
            cwd: Some(PathBuf::from(
                process.cwd.as_ref().map(expand).map_or(self.root.clone(), anchor),
            )),
        }
    }
}
