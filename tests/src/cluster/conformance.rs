//! UHP's official suite against two nodes, behind a proxy that takes turns between them.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::ensure;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;

use super::node::Node;
use super::services::{Services, free_ports};
use crate::harness::TOKEN;

pub(super) async fn run(services: &Services, xtask: &Path) -> anyhow::Result<()> {
    let [mcp, index] = free_ports()?.map(|port| port.to_string());
    let programs = crate::harness::program().with_file_name("");
    let chore = || {
        let mut chore = Command::new(xtask);
        chore.args(["conformance", "--mcp-port", &mcp, "--index-port", &index]);
        chore.arg("--bin-dir").arg(&programs);
        chore
    };
    let tables = String::from_utf8(chore().arg("--print-config").output().await?.stdout)?;
    let nodes = Node::start::<2>(&services.new_store().await?, &tables).await?;

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    let connections = Arc::new(AtomicUsize::new(0));
    let addresses = nodes.iter().map(|node| node.url().replace("http://", ""));
    tokio::spawn(proxy(listener, addresses.collect(), connections.clone()));
    let status = chore().args(["--url", &url, "--token", TOKEN]).status().await?;
    println!("{} connections went to two nodes in turn", connections.load(Relaxed));
    ensure!(status.success(), "the suite failed:\n{}", nodes.map(|node| node.log()).concat());
    Ok(())
}

/// The suite opens a connection for each request, so no two in a row meet the same node.
async fn proxy(listener: TcpListener, nodes: Vec<String>, connections: Arc<AtomicUsize>) {
    while let Ok((mut client, _)) = listener.accept().await {
        let node = nodes[connections.fetch_add(1, Relaxed) % nodes.len()].clone();
        tokio::spawn(async move {
            let mut node = TcpStream::connect(node).await?;
            tokio::io::copy_bidirectional(&mut client, &mut node).await
        });
    }
}
