//! Puts a server together from its configuration.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::Router;
use specloom_drivers::sandbox::Sandbox;
use specloom_runtime::auth::Tokens;
use specloom_runtime::engine::Engine;
use specloom_runtime::net::AddressRules;
use specloom_runtime::synapse::server::Synapse;
use specloom_runtime::uhp::environments::Environments;
use specloom_runtime::uhp::manage::Management;
use specloom_runtime::uhp::memories::{Groups, Memories};
use specloom_runtime::uhp::server::Uhp;
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::config::{Config, Sandboxed, seconds};
use crate::harnesses::Harnesses;
use crate::listener::{self, Connections};
use crate::{observe, tls, transport};

/// How long, after the last turn has ended, clients get to read the rest of their replies.
const LAST_REPLIES: Duration = Duration::from_secs(3);

/// A running server. Dropping it stops it from serving; [`drain`](Self::drain) ends it in order.
pub struct Server {
    engine: Engine,
    tokens: Tokens,
    groups: Groups,
    harnesses: Harnesses,
    tls: watch::Sender<Option<TlsAcceptor>>,
    configured: SocketAddr,
    fixed: toml::Table,
    bound: SocketAddr,
    grace: Duration,
    closing: CancellationToken,
    serving: AbortOnDropHandle<()>,
    _metrics: AbortOnDropHandle<()>,
}

impl Server {
    /// Opens the store and starts listening.
    ///
    /// # Errors
    /// If the address, the certificate, the store or a harness's settings cannot be used.
    pub async fn start(config: Config) -> anyhow::Result<Self> {
        let metrics = AbortOnDropHandle::new(tokio::spawn(observe::start_metrics()));
        let listener = listener::bind(config.listen)
            .with_context(|| format!("cannot listen on {}", config.listen))?;
        let bound = listener.local_addr()?;
        let tls = watch::Sender::new(config.tls.as_ref().map(tls::acceptor).transpose()?);
        let tokens = Tokens::new(config.token_pairs());
        let groups = Groups::default();
        groups.replace(config.groups.clone());

        let engine = Engine::open(config.of_engine()).await.context("cannot open the store")?;
        let sandbox = config.open_sandbox()?;
        let mut harnesses = Harnesses::new(sandbox.clone());
        harnesses.install(&engine, &config.harnesses)?;
        let router = routes(&config, &engine, &tokens, &groups, sandbox);
        engine.start();

        let closing = CancellationToken::new();
        let connections = Connections {
            router: transport::wrap(router, &config),
            tls: tls.subscribe(),
            read_timeout: seconds(config.limits.read_seconds),
            closing: closing.clone(),
        };
        let serving = tokio::spawn(connections.accept(listener, config.limits.connections.get()));
        Ok(Self {
            engine,
            tokens,
            groups,
            harnesses,
            tls,
            configured: config.listen,
            fixed: config.fixed,
            bound,
            grace: Duration::from_secs(config.drain_seconds.into()),
            closing,
            serving: AbortOnDropHandle::new(serving),
            _metrics: metrics,
        })
    }

    /// The base URL, with the port that was really bound.
    pub fn url(&self) -> String {
        let scheme = if self.tls.borrow().is_some() { "https" } else { "http" };
        format!("{scheme}://{}", self.bound)
    }

    /// The engine behind the routes.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Takes over the tokens, groups, certificate and harnesses of `config`. Running turns carry on.
    /// Any other key that has changed is named in the log.
    ///
    /// # Errors
    /// If any of them cannot be used; then nothing has changed.
    pub fn reload(&mut self, config: &Config) -> anyhow::Result<()> {
        ensure!(
            config.listen == self.configured && config.tls.is_some() == self.tls.borrow().is_some(),
            "changing `listen`, or turning TLS on or off, takes a restart"
        );
        let tls = config.tls.as_ref().map(tls::acceptor).transpose()?;
        self.harnesses.install(&self.engine, &config.harnesses)?;
        self.tokens.replace(config.token_pairs());
        self.groups.replace(config.groups.clone());
        self.tls.send_replace(tls);
        let keys: BTreeSet<_> = self.fixed.keys().chain(config.fixed.keys()).collect();
        for key in keys.into_iter().filter(|key| self.fixed.get(*key) != config.fixed.get(*key)) {
            tracing::warn!("the change to `{key}` takes a restart");
        }
        Ok(())
    }

    /// Refuses new tasks, lets running turns end within `drain_seconds`, and stops.
    pub async fn drain(mut self) {
        self.engine.drain(self.grace).await;
        self.closing.cancel();
        if tokio::time::timeout(LAST_REPLIES, &mut self.serving).await.is_err() {
            tracing::info!("closing connections that are still open");
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

/// Every route. Chapters and faces add their engine hooks here, before the engine starts.
fn routes(
    config: &Config,
    engine: &Engine,
    tokens: &Tokens,
    groups: &Groups,
    sandbox: Sandbox,
) -> Router {
    let rules = AddressRules::new(config.sandbox.allow.iter().copied());
    let restore_window = seconds(config.restore_days) * 86_400;
    let builds = config.environments.options(rules.clone());
    let uhp = Uhp::new(engine.clone(), tokens.clone())
        .with(Management::new(engine.clone(), rules, restore_window))
        .with(Environments::new(engine.clone(), Sandboxed(sandbox), builds))
        .with(Memories::new(engine, groups.clone()))
        .body_limit(config.limits.body_bytes.get())
        .keep_alive(seconds(config.keep_alive_seconds));
    let synapse = Synapse::new(engine.clone(), tokens.clone(), config.callbacks.options())
        .with_body_limit(config.limits.body_bytes.get())
        .with_keep_alive(seconds(config.keep_alive_seconds));
    uhp.router().merge(synapse.router()).merge(observe::routes(engine.clone(), tokens.clone()))
}
