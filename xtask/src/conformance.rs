//! Runs UHP's official conformance suite, which is installed apart from this project.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::serve::{Background, Programs, Server, run as run_program, stand_in_agent};

const SUITE: &str = "uhp-conformance";

/// The check of progressive streams skips a task that takes under half a second.
const THINK_MS: u32 = 600;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The class to check. Each includes those before it
    #[arg(long, default_value = "full", value_parser = ["core", "extended", "full"])]
    class: String,
    /// Keep the suite's JSON report in this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Run only these checks, such as D-01,ME-01
    #[arg(long, value_name = "IDS")]
    only: Option<String>,
    /// Check this server instead of starting one. It needs the config of --print-config
    #[arg(long, requires = "token")]
    url: Option<String>,
    /// The token for --url
    #[arg(long, requires = "url")]
    token: Option<String>,
    /// The loopback port of the suite's MCP server [default: a free one]
    #[arg(long, value_name = "PORT")]
    mcp_port: Option<u16>,
    /// The loopback port of the stand-in package index [default: a free one]
    #[arg(long, value_name = "PORT")]
    index_port: Option<u16>,
    /// Print the config tables that a server needs for the suite, and stop
    #[arg(long, requires_all = ["mcp_port", "index_port"])]
    print_config: bool,
    #[command(flatten)]
    programs: Programs,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let (mcp, index) = (loopback(args.mcp_port)?, loopback(args.index_port)?);
    let config = |programs: &Path| {
        format!(
            "[sandbox]\nallow = ['{mcp}']\n\n[environments]\npip_index = 'http://{index}'\n\n{}",
            stand_in_agent(programs, THINK_MS)
        )
    };
    if args.print_config {
        print!("{}", config(&args.programs.folder()?));
        return Ok(());
    }
    which::which(SUITE).with_context(|| {
        format!("{SUITE} is not on PATH: install protocol/conformance of HarnessRouter/harnessrouter with its `fixture` extra")
    })?;

    let folder = TempDir::new()?;
    let _services = match args.class.as_str() {
        "full" => Some((mcp_server(mcp)?, package_index(index, folder.path())?)),
        _ => None,
    };
    let report = args.json.clone().unwrap_or_else(|| folder.path().join("report.json"));
    if let (Some(url), Some(token)) = (&args.url, &args.token) {
        return check(args, url, token, mcp, &report);
    }
    let programs = args.programs.folder()?;
    let server = Server::start(&programs, &config(&programs))?;
    server.explain(check(args, &server.url, Server::TOKEN, mcp, &report))
}

fn check(
    args: &Args,
    url: &str,
    token: &str,
    mcp: SocketAddr,
    report: &Path,
) -> anyhow::Result<()> {
    let mut suite = Command::new(SUITE);
    suite.args(["--plain", "--base-url", url, "--class", &args.class]);
    // Its own default is a public host, which a test has no business calling.
    suite.args(["--plugin-mcp-url", &format!("http://{mcp}/mcp")]);
    suite.args(args.only.iter().flat_map(|ids| ["--only", ids]));
    run_program(
        suite.arg("--json").arg(report).env("UHP_API_KEY", token).env("no_proxy", "127.0.0.1"),
    )?;
    verdict(&serde_json::from_slice(&std::fs::read(report)?)?, args.only.is_some())
}

/// The suite exits with 0 despite skips, so its report decides.
fn verdict(report: &Value, is_partial: bool) -> anyhow::Result<()> {
    let checks = report["checks"].as_array().context("the report lists no checks")?;
    let others = checks.iter().filter(|check| check["outcome"] != "pass");
    let others: Vec<_> = others.filter_map(|check| check["id"].as_str()).collect();
    ensure!(others.is_empty(), "these checks did not pass: {}", others.join(", "));
    ensure!(is_partial || report["conformant"] == true, "some checks of the class did not run");
    Ok(())
}

fn loopback(port: Option<u16>) -> std::io::Result<SocketAddr> {
    match port {
        Some(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        None => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr(),
    }
}

fn mcp_server(address: SocketAddr) -> anyhow::Result<Background> {
    let mut command = Command::new("uhp-conformance-fixture");
    command.args(["--host", &address.ip().to_string(), "--port", &address.port().to_string()]);
    listening(command, address)
}

/// A Python package index that knows one release of `pip`.
fn package_index(address: SocketAddr, folder: &Path) -> anyhow::Result<Background> {
    let wheel = "pip-24.0-py3-none-any.whl";
    std::fs::create_dir(folder.join("pip"))?;
    std::fs::write(folder.join("pip/index.html"), format!("<a href=\"{wheel}\">{wheel}</a>"))?;
    let mut command = Command::new("python3");
    command.args([
        "-m",
        "http.server",
        "--bind",
        &address.ip().to_string(),
        &address.port().to_string(),
    ]);
    command.current_dir(folder);
    listening(command, address)
}

fn listening(mut command: Command, address: SocketAddr) -> anyhow::Result<Background> {
    // Otherwise whatever holds the port would be taken for this program.
    TcpListener::bind(address).with_context(|| format!("{address} is not free"))?;
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let mut process = Background(child.with_context(|| format!("cannot run {command:?}"))?);
    let deadline = Instant::now() + Duration::from_secs(60);
    while TcpStream::connect(address).is_err() {
        let waiting = process.0.try_wait()?.is_none() && Instant::now() < deadline;
        ensure!(waiting, "this never listened, so run it to see why: {command:?}");
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(process)
}

#[test]
fn skipped_or_missing_check_is_not_a_pass() {
    let report = |outcome, conformant| serde_json::json!({"conformant": conformant, "checks": [{"id": "S-09", "outcome": outcome}]});
    assert!(verdict(&report("pass", true), false).is_ok());
    assert!(verdict(&report("pass", false), true).is_ok());
    assert!(verdict(&report("pass", false), false).is_err());
    assert!(verdict(&report("skip", false), true).unwrap_err().to_string().contains("S-09"));
}
