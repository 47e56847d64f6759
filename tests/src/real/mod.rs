//! Real agents on the mock model, set up as `specloom-server init` sets them up.
//!
//! The agents' programs must be on the `PATH`; `cargo xtask agents` sees to that.

mod direct;
pub mod overhead;

use std::path::Path;
use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use toml::{Table, Value};

use crate::harness::TestServer;
use crate::model::{KEY, MockModel};

const PASSWORD: &str = "password-of-a-throwaway-opencode";

/// The harness in the preset `name`, with `model` as its provider.
fn preset(name: &str, model: &MockModel) -> Table {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../server/presets/{name}.toml"));
    let config: Table = std::fs::read_to_string(file).unwrap().parse().unwrap();
    let mut harness = config["harnesses"][0].as_table().unwrap().clone();
    let url = model.url();
    harness["provider"] = toml::toml! { base_url = url api_key = KEY }.into();
    // Some agents run npm of their own accord.
    harness["env"].as_table_mut().unwrap().insert("npm_config_offline".into(), "true".into());
    harness
}

/// A server's config whose only harness is the preset `name`, with `model` as its provider.
pub fn config(name: &str, model: &MockModel) -> String {
    let harnesses = Value::from(vec![preset(name, model)]);
    Table::from_iter([("harnesses".to_owned(), harnesses)]).to_string()
}

/// The command of the preset `name`, to be run with no server around it and `home` as its home.
fn bare_command(name: &str, model: &MockModel, home: &Path) -> Command {
    let harness = preset(name, model);
    let expand = |text: &Value| {
        let text = text.as_str().unwrap().replace("${HOME}", home.to_str().unwrap());
        text.replace("${MODEL_URL}", &model.url()).replace("${MODEL_TOKEN}", KEY)
    };
    let table = |key| harness.get(key).and_then(Value::as_table).into_iter().flatten();
    for (path, text) in table("files") {
        std::fs::create_dir_all(home.join(path).parent().unwrap()).unwrap();
        std::fs::write(home.join(path), expand(text)).unwrap();
    }
    let mut words = harness["command"].as_array().unwrap().iter().map(expand);
    let mut command = Command::new(words.next().unwrap());
    command.args(words).env_clear().envs(table("env").map(|(name, it)| (name, expand(it))));
    command.env("HOME", home).env("PATH", std::env::var_os("PATH").unwrap());
    command.env("OPENCODE_SERVER_PASSWORD", PASSWORD);
    command.current_dir(home).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    command
}

/// A running `opencode serve`. Dropping it kills it.
pub struct OpencodeServe {
    url: String,
    process: Child,
    command: Command,
    _home: TempDir,
}

impl OpencodeServe {
    /// Starts one that asks before it runs `rm`.
    pub async fn start(model: &MockModel) -> Self {
        let home = TempDir::new().unwrap();
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let acp = bare_command("opencode", model, home.path());
        let mut command = Command::new("opencode");
        command.args(["serve", "--port", &port.to_string()]).env_clear();
        command.envs(acp.as_std().get_envs().filter_map(|(name, it)| Some((name, it?))));
        command.env("OPENCODE_PERMISSION", r#"{"bash": {"*": "allow", "rm *": "ask"}}"#);
        command.current_dir(home.path()).stdout(Stdio::piped()).kill_on_drop(true);
        let process = listening(&mut command).await;
        Self { url: format!("http://127.0.0.1:{port}"), process, command, _home: home }
    }

    /// A server's config whose only harness is this, for alice. More keys may follow.
    pub fn config(&self) -> String {
        format!(
            "[[harnesses]]\nid = 'served'\nkind = 'opencode'\nbase_url = '{}'\npassword = '{PASSWORD}'\n\
             principals = ['alice']\nmodels = ['anthropic/claude-sonnet-4-6']\n",
            self.url
        )
    }

    /// Ends it as `kill -9` does.
    pub async fn kill(&mut self) {
        self.process.kill().await.unwrap();
    }

    /// Starts it again, on the same port and data.
    pub async fn revive(&mut self) {
        self.process = listening(&mut self.command).await;
    }
}

async fn listening(command: &mut Command) -> Child {
    let mut process = command.spawn().expect("opencode is not on the PATH");
    let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
    while !lines.next_line().await.unwrap().expect("opencode exited").contains("listening on") {}
    process
}

/// Runs a server with one real agent until standard input closes, and prints its URL and a token.
#[derive(clap::Args)]
pub struct Serve {
    /// The name of a preset
    agent: String,
}

impl Serve {
    /// Serves until standard input closes.
    pub async fn run(self) -> anyhow::Result<()> {
        let model = MockModel::paced(overhead::PACE).await;
        let server = TestServer::spawn(&config(&self.agent, &model)).await;
        println!("{} {}", server.url(), server.alice().token.unwrap_or_default());
        tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await?;
        Ok(())
    }
}
