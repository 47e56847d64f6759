//! MCP servers: a harness's own, and the form that they share with those of plugins.

use std::collections::{BTreeMap, HashSet};

use axum::http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use specloom_generated::uhp as wire;
use url::Url;

use super::{fields, unfit};
use crate::net::AddressRules;
use crate::uhp::ApiError;

/// What a stored credential reads as (ruling `credentials-are-masked`).
const MASK: &str = "********";
/// The name under which agents get the server's own tools.
const RESERVED: &str = "specloom";
const FIELDS: [&str; 6] = ["name", "url", "transport", "enabled", "headers", "auth"];

#[derive(Serialize, Deserialize)]
pub(super) struct Server {
    pub name: String,
    pub enabled: bool,
    pub auth: Option<String>,
    pub transport: Transport,
}

/// An entry of `mcp.json` (Agent Plugins §7.2.1).
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub(super) enum Transport {
    StreamableHttp(Remote),
    Sse(Remote),
    Stdio(Process),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Remote {
    pub url: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Process {
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
}

impl Server {
    /// Reads entry `index` of a write. A masked value is taken from its namesake in `earlier`.
    pub async fn from_wire(
        index: usize,
        given: wire::McpServer,
        earlier: &[Self],
        rules: &AddressRules,
    ) -> Result<Self, ApiError> {
        let place = format!("mcp_servers.{index}.");
        let refuse = |field: &str, reason: &str| {
            unfit(
                format!("{place}{field}"),
                format!("MCP server {index} cannot be used: {reason}."),
            )
        };
        if let Some(key) = given.extra.keys().next() {
            return Err(fields::unknown(&place, key, &FIELDS));
        }
        check_name(&given.name).map_err(|reason| refuse("name", reason))?;

        // Sending a credential to another URL would be a way to read it back.
        let same = |old: &&Self| {
            old.name == given.name && old.transport.remote().is_some_and(|old| old.url == given.url)
        };
        let old = earlier.iter().find(same);
        let unmask = |field, value: String, old: Option<&String>| match value == MASK {
            true => old.cloned().ok_or_else(|| {
                refuse(
                    field,
                    "a masked value is kept only while the name and URL stay, so send it again",
                )
            }),
            false => Ok(value),
        };
        let auth = given.auth.filter(|auth| !auth.is_empty());
        let auth = auth
            .map(|auth| unmask("auth", auth, old.and_then(|old| old.auth.as_ref())))
            .transpose()?;
        if auth.as_deref().is_some_and(|auth| HeaderValue::try_from(auth).is_err()) {
            return Err(refuse("auth", "its `auth` cannot be sent in a header"));
        }
        let mut headers = BTreeMap::new();
        for (name, value) in given.headers.into_iter().flatten() {
            let value = unmask(
                "headers",
                value,
                old.and_then(|old| old.transport.remote()?.headers.get(&name)),
            )?;
            headers.insert(name, value);
        }

        let (remote, enabled) = (Remote { url: given.url, headers }, given.enabled != Some(false));
        let url = remote.check().map_err(|reason| refuse("url", reason))?;
        if enabled {
            check_address(&url, rules).await.map_err(|reason| refuse("url", reason))?;
        }
        let transport =
            match given.transport.as_ref().map_or("http", wire::McpServerTransport::as_str) {
                "http" => Transport::StreamableHttp(remote),
                "sse" => Transport::Sse(remote),
                _ => {
                    return Err(refuse(
                        "transport",
                        "its transport must be `http` or `sse`; a process is declared in a plugin",
                    ));
                }
            };
        Ok(Self { name: given.name, enabled, auth, transport })
    }

    /// A remote server as a read shows it.
    pub fn masked(&self) -> Option<wire::McpServer> {
        let Remote { url, headers } = self.transport.remote()?;
        let mut shown = wire::McpServer::new(&self.name, url)
            .with_transport(self.transport.name().into())
            .with_enabled(self.enabled);
        shown.auth = self.auth.as_ref().map(|_| MASK.into());
        shown.headers = (!headers.is_empty())
            .then(|| headers.keys().map(|name| (name.clone(), MASK.into())).collect());
        Some(shown)
    }

    /// The headers of every request to `remote`, which is this server.
    pub fn headers(&self, remote: &Remote) -> BTreeMap<String, String> {
        let mut headers = remote.headers.clone();
        if let Some(auth) = &self.auth {
            headers.retain(|name, _| !name.eq_ignore_ascii_case("authorization"));
            let token = auth.strip_prefix("Bearer ").unwrap_or(auth);
            headers.insert("Authorization".into(), format!("Bearer {token}"));
        }
        headers
    }
}

impl Transport {
    /// UHP's word for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::StreamableHttp(_) => "http",
            Self::Sse(_) => "sse",
            Self::Stdio(_) => "stdio",
        }
    }

    pub fn remote(&self) -> Option<&Remote> {
        match self {
            Self::StreamableHttp(remote) | Self::Sse(remote) => Some(remote),
            Self::Stdio(_) => None,
        }
    }
}

impl Remote {
    /// Its URL, if that and its headers are well formed.
    pub fn check(&self) -> Result<Url, &'static str> {
        let url =
            Url::parse(&self.url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.filter(|_| self.url.bytes().all(|byte| byte.is_ascii_graphic()));
        let url = url.ok_or("its URL is not an absolute http or https URL in ASCII")?;
        if !url.username().is_empty() || url.password().is_some() || url.fragment().is_some() {
            return Err("its URL holds a user name, a password or a fragment");
        }
        let mut names = HashSet::new();
        let sound = |(name, value): (&String, &String)| {
            HeaderValue::try_from(value).is_ok()
                && HeaderName::try_from(name).is_ok_and(|name| names.insert(name))
        };
        match self.headers.iter().all(sound) {
            true => Ok(url),
            false => Err("one of its headers is malformed or given twice"),
        }
    }
}

/// Refuses an address that is plainly out of bounds.
///
/// A name is judged each time it is dialled and not here, so that saving a harness tells nobody.
pub(super) async fn check_address(url: &Url, rules: &AddressRules) -> Result<(), &'static str> {
    if url.domain().is_some_and(|name| name != "localhost")
        || rules.check_url(url.as_str()).await.is_ok()
    {
        return Ok(());
    }
    Err("its address is private, and the server's `[sandbox] allow` does not list it")
}

pub(super) fn check_name(name: &str) -> Result<(), &'static str> {
    if name.is_empty() || name.chars().count() > 64 {
        Err("its name must have 1 to 64 characters")
    } else if identifier(name) == RESERVED {
        Err("its name is that of the server's own tools")
    } else {
        Ok(())
    }
}

/// The name by which an agent knows a server, which is safe on a command line (Harnesses §4.1).
pub(super) fn identifier(name: &str) -> String {
    deunicode::deunicode(name).replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
