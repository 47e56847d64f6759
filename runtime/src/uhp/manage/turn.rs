//! What a stored harness gives to each of its turns (Plugins §4 and §6).

use std::path::PathBuf;

use super::Harnesses;
use super::plugin::{Places, Plugin};
use super::servers::{Server, Transport, identifier};
use super::settings::Settings;
use super::table::{LOST_BASE, Stored};
use crate::driver::{
    Context, Failure, FailureKind, McpServer, McpTransport, Mount, Sink, Skill, async_trait,
};
use crate::engine::{Admission, EngineError, Harness, Hook, Task};
use crate::store::{StoreError, private, sql};
use crate::uhp::folders::blocking;
use crate::uhp::{ApiError, ErrorCode};

#[async_trait]
impl Hook for Harnesses {
    async fn admit(&self, admission: &mut Admission<'_>) -> Result<(), EngineError> {
        let harness = admission.harness;
        if let Some(stored) = Stored::of(harness) {
            runnable(stored, harness)?;
            // Either this commit comes first and retirement sees the task, or the task is refused.
            let live = sql("UPDATE harnesses SET revision = revision WHERE id = $1 \
                 AND restorable_until IS NULL");
            admission.write.push(live.bind(&harness.id).required());
        }
        Ok(())
    }

    async fn prepare(
        &self,
        _: &Task,
        harness: &Harness,
        context: &mut Context,
        _: &Sink,
    ) -> Result<(), Failure> {
        let Some(stored) = Stored::of(harness) else {
            return Ok(());
        };
        // The configuration may have changed since the task was accepted, or be another node's.
        runnable(stored, harness)
            .map_err(|refusal| Failure::new(FailureKind::Unavailable, refusal.error.message))?;
        self.equip(harness, &stored.settings, context).await.map_err(|error| {
            tracing::error!(%error, harness = harness.id, "cannot unpack skills and plugins");
            Failure::new(
                FailureKind::Unavailable,
                "The harness's skills and plugins could not be read.",
            )
        })
    }
}

pub(super) fn runnable(stored: &Stored, harness: &Harness) -> Result<(), ApiError> {
    match stored.runs {
        true => stored.settings.check_delivery(&*harness.driver),
        false => Err(ApiError::new(ErrorCode::HarnessUnavailable, LOST_BASE)),
    }
}

impl Harnesses {
    async fn equip(
        &self,
        harness: &Harness,
        settings: &Settings,
        context: &mut Context,
    ) -> Result<(), StoreError> {
        context.disabled_tools.extend_from_slice(&settings.disabled_tools);
        let servers = settings.servers.iter().filter(|server| server.enabled);
        context.mcp_servers.extend(servers.filter_map(|server| offer(server, None)));
        for skill in &settings.skills {
            if let (true, Some(digest)) = (skill.enabled, &skill.digest) {
                let folder = self.unpacked(harness, digest).await?;
                context.skills.push(Skill {
                    name: skill.name.clone(),
                    description: skill.description.clone(),
                    folder,
                });
            }
        }
        for plugin in settings.enabled_plugins() {
            self.install(harness, plugin, context).await?;
        }
        Ok(())
    }

    async fn install(
        &self,
        harness: &Harness,
        plugin: &Plugin,
        context: &mut Context,
    ) -> Result<(), StoreError> {
        let (root, places) =
            (self.unpacked(harness, &plugin.digest).await?, Places::of(plugin.name()));
        context
            .mcp_servers
            .extend(plugin.servers.iter().filter_map(|server| offer(server, Some(&places))));
        context.skills.extend(plugin.skills.iter().map(|skill| Skill {
            name: skill.name.clone(),
            description: skill.description.clone(),
            folder: root.join("skills").join(&skill.name),
        }));
        if harness.driver.capabilities().mounts {
            context.instructions.push(format!(
                "The files of the plugin `{}` are in {}.",
                plugin.name(),
                places.root
            ));
            context.mounts.push(Mount {
                source: root,
                target: places.root.into(),
                writable: false,
            });
        }
        let has_process = plugin.servers.iter().any(|server| server.transport.remote().is_none());
        if let Some(workspace) = context.workspace.as_ref().filter(|_| has_process) {
            // No sandbox sees its parent, so none can swap it for a link.
            let data = workspace.state.join("plugins").join(plugin.name());
            private::folder(&data)?;
            context.mounts.push(Mount { source: data, target: places.data.into(), writable: true });
        }
        Ok(())
    }

    async fn unpacked(&self, harness: &Harness, digest: &str) -> Result<PathBuf, StoreError> {
        let folder = self.cache.folder(&harness.id, digest, |folder| async move {
            let bundle = self.bundle(&harness.id, digest).await?;
            Ok(blocking(move || bundle.unpack(folder.path())).await?)
        });
        folder.await
    }
}

/// A server as the agent is told of it. Only a plugin has the places that a process needs.
fn offer(server: &Server, places: Option<&Places>) -> Option<McpServer> {
    let transport = match &server.transport {
        Transport::StreamableHttp(remote) => {
            McpTransport::Http { url: remote.url.clone(), headers: server.headers(remote) }
        }
        Transport::Sse(remote) => {
            McpTransport::Sse { url: remote.url.clone(), headers: server.headers(remote) }
        }
        Transport::Stdio(process) => places?.launch(process),
    };
    Some(McpServer { name: identifier(&server.name), transport })
}
