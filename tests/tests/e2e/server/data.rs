//! `backup`, `move` and `prune`.

use std::path::Path;

use serde_json::json;
use specloom_tests::harness::{Caller, ECHO, TestServer, listening, server_command};

/// Runs a command line in `folder`, and gives its output or else its complaint.
async fn run(folder: &Path, line: &str) -> Result<String, String> {
    let mut command = server_command();
    let output = command.args(line.split(' ')).current_dir(folder).output();
    let output = output.await.unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout).unwrap()),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}

#[tokio::test]
async fn a_backup_of_a_running_server_can_be_pruned_and_served() {
    let server = TestServer::start(ECHO).await;
    let (folder, response) = (server.folder(), server.alice().run(json!({"input": "hi"})).await);
    // A scheduled job has none of the server's secrets.
    let unset = "[[tokens]]\nprincipal = 'a'\ntoken_env = 'SPECLOOM_UNSET'";
    std::fs::write(folder.join("job.toml"), unset).unwrap();
    run(folder, "backup copy --config job.toml").await.unwrap();
    for (line, complaint) in [
        ("backup copy", "already exists"),
        ("backup other --data-dir nowhere", "has no SQLite store"),
        ("move --config config.toml", "set `database_url`"),
        ("prune --days 1", "another server is using"),
    ] {
        let said = run(folder, line).await.unwrap_err();
        assert!(said.contains(complaint), "{line}: {said}");
    }
    let pruned = run(folder, "prune --days 1 --data-dir copy").await;
    assert_eq!(pruned.unwrap(), "deleted 0 sessions\n");

    let config = std::fs::read_to_string(folder.join("config.toml")).unwrap();
    std::fs::write(folder.join("copy.toml"), format!("data_dir = 'copy'\n{config}")).unwrap();
    let mut serve = server_command();
    serve.args(["serve", "--config", "copy.toml"]).current_dir(folder);
    let (_copy, url) = listening(&mut serve).await.unwrap();
    let caller = Caller::new(&url, Some("token-of-alice"));
    assert_eq!(caller.get(&crate::uhp::path(&response)).await.ok(), response);
}
