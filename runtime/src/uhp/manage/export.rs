//! A harness's own servers and skills, as a plugin (Plugins §5).

use serde_json::{Map, json};
use specloom_generated::uhp::{self as wire, PluginSkipped};

use super::Harnesses;
use super::bundle::{Bundle, File};
use super::plugin::{
    MANIFEST_FILE, MANIFEST_SCHEMA, MCP_FILE, MCP_SCHEMA, NAME_LENGTH, Plugin, pointer,
};
use super::servers::Transport;
use super::settings::Settings;
use super::table::Stored;
use crate::engine::Harness;
use crate::uhp::ApiError;
use crate::uhp::server::ids;

impl Harnesses {
    pub(super) async fn export(&self, harness: &Harness) -> Result<wire::Plugin, ApiError> {
        let none = Settings::default();
        let settings = Stored::of(harness).map_or(&none, |stored| &stored.settings);
        let name = plugin_name(&harness.name).or_else(|| plugin_name(&ids::harness(&harness.id)));
        let manifest = json!({"$schema": MANIFEST_SCHEMA, "name": name});
        let mut files = vec![File::of_text(MANIFEST_FILE, format!("{manifest:#}\n"))];

        let (mut servers, mut omitted) = (Map::new(), Vec::new());
        for server in settings.servers.iter().filter(|server| server.enabled) {
            let mut transport = server.transport.clone();
            if let Transport::StreamableHttp(remote) | Transport::Sse(remote) = &mut transport {
                let secrets = [
                    ("auth", server.auth.is_some()),
                    ("headers", !std::mem::take(&mut remote.headers).is_empty()),
                ];
                omitted.extend(secrets.into_iter().filter(|(_, given)| *given).map(
                    |(field, _)| {
                        let reason = format!(
                            "Its `{field}` is left out, because credentials do not \
                        travel in a package."
                        );
                        PluginSkipped::new(pointer("mcp.json#/mcpServers", &server.name), reason)
                    },
                ));
            }
            servers.insert(server.name.clone(), json!(transport));
        }
        if !servers.is_empty() {
            let config = json!({"$schema": MCP_SCHEMA, "mcpServers": servers});
            files.push(File::of_text(MCP_FILE, format!("{config:#}\n")));
        }
        for skill in &settings.skills {
            if let (true, Some(digest)) = (skill.enabled, &skill.digest) {
                let folder = self.bundle(&harness.id, digest).await?.0.into_iter();
                files.extend(folder.map(|file| File {
                    path: format!("skills/{}/{}", skill.name, file.path),
                    ..file
                }));
            }
        }

        let bundle = Bundle(files);
        let mut plugin = Plugin::read(&bundle, &self.rules).await?;
        plugin.skipped.append(&mut omitted);
        Ok(wire::Plugin { blob: None, ..plugin.wire() }.with_files(bundle.into_wire()))
    }
}

/// Ruling `exported-names-are-valid`.
fn plugin_name(label: &str) -> Option<String> {
    let mut name = String::new();
    for c in label.to_lowercase().chars() {
        let c = if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
        if c.is_ascii_alphanumeric() || !name.is_empty() && !name.ends_with(c) {
            name.push(c);
        }
    }
    name.truncate(NAME_LENGTH);
    Some(name.trim_end_matches(['-', '.']).to_owned()).filter(|name| !name.is_empty())
}
