//! The shipped server as one node of a cluster.

use std::sync::{Arc, Mutex};

use anyhow::Context;
use rustix::process::Signal;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::services::{Store, signal};
use crate::harness::{Caller, TOKEN, listening, server_command};

/// Where a node listens now, if it runs.
pub(super) type Address = Arc<Mutex<Option<String>>>;

pub(super) struct Node {
    pub address: Address,
    /// Further variables for the process.
    variables: Vec<(&'static str, String)>,
    child: Option<Child>,
    folder: TempDir,
}

impl Node {
    /// A node that has yet to be launched. `tables` is the rest of its config.
    pub fn new(store: &Store, tables: &str) -> anyhow::Result<Self> {
        let node = Self {
            address: Address::default(),
            variables: store.variables.clone(),
            child: None,
            folder: TempDir::new()?,
        };
        node.configure(store, tables)?;
        Ok(node)
    }

    pub fn configure(&self, store: &Store, tables: &str) -> std::io::Result<()> {
        let token = format!("[[tokens]]\nprincipal = 'alice'\ntoken = '{TOKEN}'");
        let config = format!("listen = '127.0.0.1:0'\n{}{tables}\n{token}\n", store.config);
        std::fs::write(self.folder.path().join("config.toml"), config)
    }

    /// Starts `N` nodes at the same moment.
    pub async fn start<const N: usize>(store: &Store, tables: &str) -> anyhow::Result<[Self; N]> {
        let nodes = (0..N).map(async |_| {
            let mut node = Self::new(store, tables)?;
            node.launch().await.map(|()| node)
        });
        let nodes = futures_util::future::try_join_all(nodes).await?;
        nodes.try_into().ok().context("a node is missing")
    }

    /// A subcommand of the server, with this node's config.
    pub fn command(&self, name: &str) -> Command {
        let mut command = server_command();
        command.args([name, "--config", "config.toml"]).current_dir(self.folder.path());
        command.envs(self.variables.iter().cloned());
        command
    }

    pub async fn launch(&mut self) -> anyhow::Result<()> {
        let path = self.folder.path().join("log");
        let log = std::fs::File::options().create(true).append(true).open(path)?;
        let ready = listening(self.command("serve").stderr(log)).await;
        let (child, url) =
            ready.with_context(|| format!("a node did not start:\n{}", self.log()))?;
        (self.child, *self.address.lock().unwrap()) = (Some(child), Some(url));
        Ok(())
    }

    pub fn url(&self) -> String {
        self.address.lock().unwrap().clone().expect("the node runs")
    }

    pub fn caller(&self) -> Caller {
        Caller::new(&self.url(), Some(TOKEN))
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    pub fn signal(&self, which: Signal) {
        self.child.iter().for_each(|child| signal(child, which));
    }

    /// Sends a signal that ends the node, and waits for that.
    pub async fn stop(&mut self, how: Signal) -> anyhow::Result<()> {
        *self.address.lock().unwrap() = None;
        self.signal(how);
        self.child.take().context("the node does not run")?.wait().await?;
        Ok(())
    }

    /// The value of a metric without labels.
    pub async fn metric(&self, name: &str) -> anyhow::Result<f64> {
        let text = self.caller().get("/metrics").await.text();
        let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        Ok(value.with_context(|| format!("no metric {name}"))?.parse()?)
    }
}

/// The config of a scripted harness that says `ok` `repeat` times, `delay_ms` apart.
pub(super) fn scripted(id: &str, repeat: u32, delay_ms: u32) -> String {
    format!(
        "[[harnesses]]\nid = '{id}'\nkind = 'scripted'\nrepeat = {repeat}\ndelay_ms = {delay_ms}\n"
    )
}
