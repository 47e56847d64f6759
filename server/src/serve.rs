//! The `serve` command: the process around a [`Server`], and its signals.

use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, Signal, getrlimit, setrlimit, umask};
use tokio::signal::unix::{SignalKind, signal};

use crate::config::Config;
use crate::{Server, observe, setup};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  specloom-server serve\n  specloom-server serve --config server.toml"
)]
pub(crate) struct Args {
    /// The config file. Without one: a scripted harness, and a token made in the data folder
    #[arg(long, value_name = "FILE", env = "SPECLOOM_CONFIG")]
    config: Option<PathBuf>,
    /// The loopback address to listen on without a config file [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDRESS", conflicts_with = "config")]
    listen: Option<SocketAddr>,
    /// The data folder to use without a config file [default: data]
    #[arg(long, value_name = "FOLDER", conflicts_with = "config")]
    data_dir: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    observe::start_logging();
    // Covers the files that libraries and agents make too.
    umask(rustix::fs::Mode::from_raw_mode(0o077));
    // Every open stream is a descriptor, and the usual soft limit is 1,024.
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    if let Err(error) = setrlimit(Resource::Nofile, files) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let config = match &args.config {
        Some(file) => Config::load(file)?,
        None => Config::starter(args.listen, args.data_dir.as_deref())?,
    };
    if args.config.is_none() && Path::new(setup::DEFAULT_FILE).exists() {
        tracing::warn!("{0} is not used without `--config {0}`", setup::DEFAULT_FILE);
    }
    if config.harnesses.is_empty() {
        tracing::warn!("the config has no [[harnesses]], so this server can run no task");
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(serve(config, args.config.as_deref()));
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    served
}

async fn serve(config: Config, file: Option<&Path>) -> anyhow::Result<()> {
    let mut hangup = signal(SignalKind::hangup())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // A write past a limit on file size then fails like one to a full disk, and kills nothing.
    let _too_large = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?;
    let mut stop = async || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };

    let mut server = Server::start(config).await?;
    // A server does not stop because nobody reads its output.
    let _ = writeln!(std::io::stdout(), "listening on {}", server.url());
    loop {
        tokio::select! {
            () = stop() => break,
            _ = hangup.recv() => match file {
                Some(file) => reload(&mut server, file),
                None => tracing::warn!("there is no config file to reload"),
            },
        }
    }
    tracing::info!("draining; a second signal stops at once");
    tokio::select! {
        () = server.drain() => tracing::info!("drained"),
        () = stop() => tracing::warn!("stopped before the drain ended"),
    }
    Ok(())
}

fn reload(server: &mut Server, file: &Path) {
    match Config::load(file).map_err(Into::into).and_then(|config| server.reload(&config)) {
        Ok(()) => tracing::info!("configuration reloaded"),
        Err(error) => tracing::error!("keeping the old configuration: {error:#}"),
    }
}
