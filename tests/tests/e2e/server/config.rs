//! Starting with a config, without one, and reloading it.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;
use specloom_server::config::Config;
use specloom_tests::harness::{Caller, ECHO, TestServer, listening, server_command};
use tempfile::TempDir;

use super::{slow, under_way};
use crate::uhp::{column, path, text};

const TOKEN: &str = "[[tokens]]\nprincipal = 'a'\ntoken = 'private'\n";

fn load(text: &str) -> Result<Config, String> {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("c.toml");
    std::fs::write(&file, text).unwrap();
    Config::load(&file).map_err(|error| error.to_string())
}

#[test]
fn fault_in_a_config_names_its_line() {
    let harness = |keys: &str| format!("{TOKEN}[[harnesses]]\nid = 'a'\n{keys}");
    for (config, expected) in [
        (format!("\nlisten_on = 1\n{TOKEN}"), "c.toml:2: unknown key `listen_on`"),
        (format!("listen = '0.0.0.0:1'\n{TOKEN}"), "c.toml:1: beyond loopback"),
        (ECHO.into(), "c.toml:1: no tokens"),
        (format!("{TOKEN}{TOKEN}"), "c.toml:6: this token is listed twice"),
        ("[[tokens]]\nprincipal = 'a'\ntoken = private".into(), "c.toml:3: "),
        (
            "[[tokens]]\nprincipal = 'a'\ntoken_env = 'SPECLOOM_UNSET'".into(),
            "c.toml:3: `SPECLOOM_UNSET`",
        ),
        ("tokens = ['private']".into(), "c.toml:1: expected a table, found a string"),
        (
            TOKEN.replace("[[tokens]]", "[tokens]"),
            "c.toml:1: expected a list, whose tables take [[",
        ),
        (format!("{TOKEN}token_file = 'a'"), "c.toml:1: give one of"),
        (TOKEN.replace("token = 'private'", "token_file = '/none'"), "c.toml:3: /none: No such"),
        (format!("listen = 'localhost:1'\n{TOKEN}"), "c.toml:1: invalid address: write it as"),
        (format!("{TOKEN}[limits]\nbody_bytes = 0"), "c.toml:5: "),
        (
            format!("{TOKEN}[tls]\ncertificate = 'none'\nkey = 'none'"),
            "c.toml:4: cannot read a certificate",
        ),
        (harness(""), "c.toml:4: missing key `kind`"),
        (harness("kind = 'magic'"), "c.toml:6: unknown value `magic`"),
        (harness("kind = 'scripted'\nrepeats = 2"), "c.toml:7: unknown key `repeats`"),
        (
            harness("kind = 'scripted'\nrepeat = 'x'"),
            "c.toml:7: expected a whole number, found a string",
        ),
        (harness("kind = 'scripted'\nmax_steps = 2"), "or for any kind `id`, `name`"),
        (harness("kind = 'acp'"), "c.toml:4: missing key `command`"),
        (harness("kind = 'acp'\ncommand = ['specloom-no-such-program']"), "c.toml:7: "),
        (format!("{TOKEN}{ECHO}{ECHO}"), "c.toml:8: the id `echo` is repeated"),
    ] {
        let error = load(&config).err().unwrap_or_else(|| panic!("accepted:\n{config}"));
        assert!(
            error.contains(expected) && !error.contains("private"),
            "{error}\nshould say: {expected}"
        );
    }
}

#[test]
fn config_saved_on_windows_loads() {
    let config = load(&format!("\u{feff}{TOKEN}{ECHO}").replace('\n', "\r\n")).unwrap();
    assert_eq!(config.harnesses[0].id, "echo");
}

#[test]
fn tilde_is_the_home_folder() {
    let config = load(&format!("data_dir = '~/a'\n{TOKEN}")).unwrap();
    assert_eq!(config.data_dir, std::env::home_dir().unwrap().join("a"));
}

#[tokio::test]
async fn reload_reads_a_token_file_again_and_names_what_it_cannot_change() {
    let mut server = TestServer::spawn(ECHO).await;
    let config = "drain_seconds = 1\n[[tokens]]\nprincipal = 'a'\ntoken_file = 'token'";
    for token in ["one", "two"] {
        std::fs::write(server.folder().join("token"), format!("\u{feff}{token}\r\n")).unwrap();
        assert!(server.reload(config).await);
        Caller::new(server.url(), Some(token)).get("/v1/harnesses").await.ok();
    }
    assert!(server.log().contains("the change to `drain_seconds` takes a restart"));
}

#[tokio::test]
async fn bad_config_exits_with_2() {
    let output =
        server_command().args(["serve", "--config", "/nonexistent.toml"]).output().await.unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("/nonexistent.toml"));
}

#[tokio::test]
async fn server_without_a_config_keeps_its_token_and_private_data() {
    let folder = TempDir::new().unwrap();
    let start = async || {
        let mut command = server_command();
        command.args(["serve", "--listen", "127.0.0.1:0"]).current_dir(folder.path());
        listening(command.stderr(std::process::Stdio::null())).await
    };
    let (mut child, url) = start().await.unwrap();
    let token = std::fs::read_to_string(folder.path().join("data/token")).unwrap();
    let caller = Caller::new(&url, Some(token.trim()));
    let response = caller.run(json!({"input": "hi"})).await;
    caller.upload("a.txt", "a").await.ok();
    check_private(&folder.path().join("data"));
    assert!(start().await.is_none(), "two servers share one data folder");

    child.kill().await.unwrap();
    let (_child, url) = start().await.unwrap();
    assert_eq!(Caller::new(&url, Some(token.trim())).get(&path(&response)).await.ok(), response);
}

fn check_private(path: &Path) {
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    for entry in std::fs::read_dir(path).into_iter().flatten() {
        check_private(&entry.unwrap().path());
    }
}

#[tokio::test]
async fn reload_changes_harnesses_and_leaves_running_turns_alone() {
    let mut server = TestServer::spawn(&format!("{}{ECHO}", slow(50))).await;
    let alice = server.alice();
    let ids = async || column(&alice.get("/v1/harnesses").await.ok()["harnesses"], "id");
    let (_, events) = under_way(&alice).await;

    let added = "[[harnesses]]\nid = 'new'\nkind = 'scripted'\nreply = 'new'\n";
    assert!(server.reload(&format!("{added}{ECHO}reply = 'changed'")).await);
    assert_eq!(ids().await, json!(["chrn_new", "chrn_echo"]));
    assert_eq!(text(&alice.run(json!({"input": "hi"})).await), "new");
    assert_eq!(
        text(&alice.run(json!({"input": "hi", "metadata": {"harness_id": "chrn_echo"}})).await),
        "changed"
    );
    assert_eq!(text(&events.rest().await.pop().unwrap()["response"]), "tick".repeat(50));

    assert!(!server.reload(&format!("{ECHO}{ECHO}")).await);
    assert_eq!(ids().await, json!(["chrn_new", "chrn_echo"]));
    assert!(server.reload(TOKEN).await);
    alice.get("/v1/harnesses").await.refused(401, "invalid_credential");
    Caller::new(server.url(), Some("private")).get("/v1/harnesses").await.ok();
}
