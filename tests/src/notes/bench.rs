//! Generated routes beside the same routes written by hand, each server in its own process.

use anyhow::Context;
use serde_json::json;
use specloom_tests_generated::notes::{Draft, client::Client};
use tokio::process::{Child, Command};

use super::TOKEN;
use crate::bench::load::{Load, compare};
use crate::harness::{listening, program};

/// Prints the requests a second of both, and their ratio.
///
/// # Errors
/// If `wrk` is missing, or a server refuses any request.
pub async fn run() -> anyhow::Result<()> {
    let servers = [start(&[]).await?, start(&["--by-hand"]).await?];
    let draft = json!(draft());
    println!("| Route | Generated, /s | By hand, /s | Ratio |\n|---|--:|--:|--:|");
    for (method, path, body) in [
        ("GET", "/notes/7", None),
        ("GET", "/notes?limit=1&tag=food", None),
        ("GET", "/notes?limit=100", None),
        ("PUT", "/notes/7", Some(&draft)),
    ] {
        let loads = servers
            .each_ref()
            .map(|(_, url)| Load::new(method, format!("{url}{path}"), TOKEN, body));
        let [generated, by_hand] = compare(loads).await?;
        println!(
            "| `{method} {path}` | {generated:.0} | {by_hand:.0} | {:.2} |",
            generated / by_hand
        );
    }
    Ok(())
}

fn draft() -> Draft {
    Draft::new("Shopping")
        .with_text("Milk, eggs and bread. ".repeat(10))
        .with_tags(vec!["food".to_owned()])
}

/// A server that holds 100 notes, and its URL.
async fn start(options: &[&str]) -> anyhow::Result<(Child, String)> {
    let mut command = Command::new(program());
    command.arg("notes").args(options).kill_on_drop(true);
    let (server, url) = listening(&mut command).await.context("the service did not start")?;
    let client =
        Client::new(reqwest::Client::builder().no_proxy().build()?, &url)?.with_bearer(TOKEN);
    for _ in 0..100 {
        client.create_note(&draft()).await?;
    }
    Ok((server, url))
}
