//! An HTTP client that obeys the address rules.

use std::collections::hash_map::{Entry, HashMap};
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Method, RequestBuilder, redirect};
use url::Url;

use super::{AddressError, AddressRules};

/// Stands for every port that no entry of the allow list names.
const ANY_PORT: u16 = 0;

/// An HTTP client that dials only permitted addresses.
///
/// It follows no redirect and ignores the proxy variables, since either would let someone else
/// choose the address. Set a timeout on each request.
#[derive(Clone, Debug)]
pub struct GuardedClient {
    rules: AddressRules,
    // A resolver is not told the port, so each port that the allow list names has its own client.
    by_port: Arc<Mutex<HashMap<u16, Client>>>,
}

impl GuardedClient {
    /// A client bound by `rules`.
    pub fn new(rules: AddressRules) -> Self {
        let by_port = Arc::default();
        Self { rules, by_port }
    }

    /// The rules that bind this client.
    pub fn rules(&self) -> &AddressRules {
        &self.rules
    }

    /// Starts a request.
    ///
    /// # Errors
    /// A forbidden IP address is refused here; a name is checked when the request is sent.
    pub fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, AddressError> {
        let (_, port) = self.rules.check_literal(&url)?;
        let client = self.client(port).map_err(|error| AddressError::Unreachable {
            host: url.host_str().unwrap_or_default().to_owned(),
            source: io::Error::other(error),
        })?;
        Ok(client.request(method, url))
    }

    fn client(&self, port: u16) -> reqwest::Result<Client> {
        let named = self.rules.allow.iter().any(|it| it.port == Some(port));
        let port = if named { port } else { ANY_PORT };
        let mut by_port = self.by_port.lock();
        Ok(match by_port.entry(port) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                let rules = self.rules.clone();
                let client = Client::builder()
                    .dns_resolver(Resolver { rules, port })
                    .redirect(redirect::Policy::none())
                    .no_proxy()
                    .build()?;
                entry.insert(client).clone()
            }
        })
    }
}

#[derive(Clone)]
struct Resolver {
    rules: AddressRules,
    port: u16,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let Self { rules, port } = self.clone();
        Box::pin(async move {
            let addresses = rules.resolve(name.as_str(), port).await?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
