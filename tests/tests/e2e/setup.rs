//! `specloom-server init` and `check`.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use specloom_server::config::Config;
use specloom_tests::harness::{ECHO, program, server_command};
use specloom_tests::model::MockModel;
use tempfile::TempDir;

const PROGRAMS: [&str; 5] = ["opencode", "claude-agent-acp", "codex-acp", "pi-acp", "dsh"];
const KEYS: [&str; 4] =
    ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY", "OPENCODE_SERVER_PASSWORD"];
const TOKENS: &str = "[[tokens]]\nprincipal = 'alice'\ntoken = 'token'";

/// Runs the server's command line in `folder`, which is all of its `PATH`, with `keys` set.
async fn run(folder: &Path, keys: &[&str], args: &[&str]) -> (i32, String) {
    let mut command = server_command();
    command.args(args).current_dir(folder).env_clear().env("PATH", folder).env("HOME", folder);
    let output = command.envs(keys.iter().map(|it| (it, "key"))).output().await.unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

fn folder_with(programs: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    programs.iter().for_each(|it| symlink(program(), folder.path().join(it)).unwrap());
    folder
}

fn harness_ids(folder: &Path) -> Vec<String> {
    let config: toml::Table =
        std::fs::read_to_string(folder.join("server.toml")).unwrap().parse().unwrap();
    let harnesses = config["harnesses"].as_array().unwrap().iter();
    harnesses.map(|it| it["id"].as_str().unwrap().to_owned()).collect()
}

async fn check(harnesses: &str) -> (i32, String) {
    let folder = folder_with(&[]);
    std::fs::write(folder.path().join("server.toml"), format!("{TOKENS}\n{harnesses}")).unwrap();
    run(folder.path(), &[], &["check"]).await
}

fn agent(id: &str, keys: &str) -> String {
    format!(
        "[[harnesses]]\nid = '{id}'\nkind = 'acp'\ncommand = [{:?}, 'agent']\n{keys}\n",
        program()
    )
}

#[tokio::test]
async fn init_turns_on_the_agents_that_have_a_program_and_a_key() {
    let folder = folder_with(&["opencode", "codex-acp"]);
    let (code, said) = run(folder.path(), &KEYS[..1], &["init"]).await;
    assert_eq!((code, harness_ids(folder.path())), (0, vec!["opencode".into(), "echo".into()]));
    assert!(said.contains("codex: commented out, because OPENAI_API_KEY is not set"), "{said}");
    assert!(said.contains("pi: commented out, because `pi-acp` is not on the PATH"), "{said}");
    assert!(said.contains("Agents need bubblewrap"), "{said}");
}

#[tokio::test]
async fn every_preset_loads() {
    let folder = folder_with(&PROGRAMS);
    run(folder.path(), &KEYS, &["init"]).await;
    assert_eq!(harness_ids(folder.path()), ["opencode", "claude", "codex", "pi", "dsh", "echo"]);
    let (code, said) = run(folder.path(), &KEYS, &["check", "echo"]).await;
    assert!(code == 0 && said.starts_with("echo: ok in"), "{said}");
    assert_eq!(run(folder.path(), &KEYS, &["check", "ecko"]).await.0, 2);
}

#[tokio::test]
async fn the_manual_shows_every_preset_and_its_configs_load() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let page = std::fs::read_to_string(root.join("docs/agents.md")).unwrap();
    let blocks: Vec<_> = page.split("```").filter_map(|it| it.strip_prefix("toml\n")).collect();
    for preset in root.join("server/presets").read_dir().unwrap() {
        let preset = std::fs::read_to_string(preset.unwrap().path()).unwrap();
        assert!(blocks.contains(&&*preset), "docs/agents.md lacks:\n{preset}");
    }
    let folder = folder_with(&PROGRAMS);
    std::fs::create_dir(folder.path().join(".codex")).unwrap();
    std::fs::write(folder.path().join(".codex/auth.json"), "").unwrap();
    for block in blocks {
        let config = format!("{TOKENS}\n{ECHO}\n{block}");
        std::fs::write(folder.path().join("server.toml"), config).unwrap();
        let (code, said) = run(folder.path(), &KEYS, &["check", "echo"]).await;
        assert_eq!(code, 0, "{said}");
    }
}

#[tokio::test]
async fn a_relative_program_is_found_beside_the_config() {
    let (folder, elsewhere) = (folder_with(&["mine"]), folder_with(&[]));
    let harness =
        "[[harnesses]]\nid = 'a'\nkind = 'acp'\ncommand = ['./mine', 'agent']\nsandbox = false";
    let file = folder.path().join("server.toml");
    std::fs::write(&file, format!("{TOKENS}\n{harness}")).unwrap();
    let (code, said) =
        run(elsewhere.path(), &[], &["check", "--config", file.to_str().unwrap()]).await;
    assert_eq!(code, 0, "{said}");
}

#[tokio::test]
async fn init_keeps_its_token_private_and_overwrites_nothing() {
    let folder = folder_with(&[]);
    let file = folder.path().join("server.toml");
    run(folder.path(), &[], &["init"]).await;
    let token = folder.path().join("data/token");
    assert_eq!(token.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    // It is the one that the terminal commands find unasked.
    let served = Config::load(&file).unwrap().tokens.remove(0).token.unwrap();
    assert_eq!(served + "\n", std::fs::read_to_string(token).unwrap());
    let first = std::fs::read(&file).unwrap();
    let (code, said) = run(folder.path(), &[], &["init"]).await;
    assert!(code == 1 && said.contains("exists already"), "{said}");
    assert_eq!(std::fs::read(&file).unwrap(), first);
}

#[tokio::test]
async fn check_says_what_is_wrong_with_each_harness() {
    let model = MockModel::start().await;
    let backend = |id, keys| {
        format!(
            "[[harnesses]]\nid = '{id}'\nkind = 'opencode'\nbase_url = '{}'\n{keys}\n",
            model.url()
        )
    };
    let harnesses = [
        agent("fine", "sandbox = false\nmodels = ['huge']"),
        agent("boxed", ""),
        backend("closed", ""),
        backend("other", "principals = ['alice']"),
    ];
    let (code, said) = check(&harnesses.concat()).await;
    assert_eq!(code, 1);
    for line in [
        "on the model small. The agent has no model `huge`, and runs `small`.",
        "boxed: FAILED. This harness runs its agent in a sandbox, and the server cannot make one. Install bubblewrap",
        "or set `sandbox = false`",
        "closed: FAILED. Its `principals` names nobody who has a token.",
        "other: FAILED. The opencode server wants another `password`.",
    ] {
        assert!(said.contains(line), "{line} is not in {said}");
    }
}

#[tokio::test]
async fn check_names_the_line_of_a_missing_program() {
    let (code, said) =
        check("[[harnesses]]\nid = 'a'\nkind = 'acp'\ncommand = ['no-such-agent']").await;
    assert!(code == 2 && said.contains(":7: cannot find the program `no-such-agent`"), "{said}");
}
