//! A turn's MCP servers, as an agent is to reach them.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use axum::http::{HeaderName, HeaderValue};
use futures_util::future::join_all;
use specloom_runtime::driver::{Context, McpServer, McpTransport, Sink};
use specloom_runtime::net::AddressRules;
use url::Url;

use super::tools::{OWN_SERVER, Toolbox};
use super::{Exit, Mcp, McpRoute};

const PROBE_WAIT: Duration = Duration::from_secs(5);

/// The MCP servers of a turn. An agent that holds an equal set need not be told again.
#[derive(PartialEq)]
pub(crate) struct Servers {
    pub toolbox: Toolbox,
    others: Vec<McpServer>,
}

impl Servers {
    /// The turn's servers, less those that cannot be reached, of which the client is told: a third
    /// party being down must not cost the turn.
    pub(crate) async fn reachable(context: &Context, rules: &AddressRules, sink: &Sink) -> Self {
        let probes = context.mcp_servers.iter().map(|it| answers(it, rules));
        let mut others = Vec::new();
        for (server, up) in context.mcp_servers.iter().zip(join_all(probes).await) {
            match up {
                true => others.push(server.clone()),
                false => left_out(sink, &server.name, "it cannot be reached").await,
            }
        }
        let toolbox = Toolbox::new(context);
        Self { toolbox, others }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.toolbox.is_empty() && self.others.is_empty()
    }

    /// The list for an agent that finds `exit` at `address`, and the routes that keep it working.
    ///
    /// Streamable HTTP servers are put behind the exit, which adds their headers.
    pub(crate) fn offer(
        &self,
        exit: &Exit,
        address: SocketAddr,
    ) -> (Vec<McpServer>, Vec<McpRoute>) {
        let mut routes = Vec::new();
        let mut behind_exit = |name: &str, target| {
            let route = exit.route(target);
            let (url, headers) = (route.url(address), BTreeMap::new());
            routes.push(route);
            McpServer { name: name.to_owned(), transport: McpTransport::Http { url, headers } }
        };
        let mut offered = Vec::new();
        if !self.toolbox.is_empty() {
            offered.push(behind_exit(OWN_SERVER, Mcp::Own(self.toolbox.router())));
        }
        for server in &self.others {
            offered.extend(match &server.transport {
                McpTransport::Http { url, headers } => {
                    remote(url, headers).map(|target| behind_exit(&server.name, target))
                }
                _ => Some(server.clone()),
            });
        }
        (offered, routes)
    }
}

/// Tells the client that the turn goes on without an MCP server.
pub(crate) async fn left_out(sink: &Sink, server: &str, why: &str) {
    let notice = format!("The turn runs without the MCP server `{server}`: {why}.");
    sink.notice(notice).await;
}

fn remote(url: &str, headers: &BTreeMap<String, String>) -> Option<Mcp> {
    let header = |(name, value): (&String, &String)| {
        HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok())
    };
    Some(Mcp::Remote {
        url: url.parse().ok()?,
        headers: headers.iter().map(header).collect::<Option<_>>()?,
    })
}

async fn answers(server: &McpServer, rules: &AddressRules) -> bool {
    let (McpTransport::Http { url, headers } | McpTransport::Sse { url, headers }) =
        &server.transport
    else {
        return true;
    };
    let probe = async {
        remote(url, headers)?;
        let url = Url::parse(url).ok()?;
        let (host, port) = (url.host_str()?, url.port_or_known_default()?);
        rules.connect(host, port).await.ok()
    };
    matches!(tokio::time::timeout(PROBE_WAIT, probe).await, Ok(Some(_)))
}
