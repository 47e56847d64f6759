//! The commands that look after stored data: `backup`, `move` and `prune`.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use specloom_runtime::engine::{Engine, Options};
use specloom_runtime::store::{back_up, move_to_postgres};

use crate::config::{Config, days};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Copy a SQLite store into a new data folder, even while a server is using it
    Backup {
        /// The folder to make
        to: PathBuf,
        #[command(flatten)]
        store: Store,
    },
    /// Copy the SQLite store in a config's `data_dir` to its `database_url` and `blob_url`
    Move {
        /// The config file
        #[arg(long, value_name = "FILE", env = "SPECLOOM_CONFIG")]
        config: PathBuf,
    },
    /// Delete idle sessions and old uploads once, from a stopped node's data folder and store
    Prune {
        /// How long they must have been idle
        #[arg(long)]
        days: NonZeroU32,
        #[command(flatten)]
        store: Store,
    },
}

/// Which store is meant.
#[derive(clap::Args)]
pub(crate) struct Store {
    /// The server's config file
    #[arg(long, value_name = "FILE", env = "SPECLOOM_CONFIG")]
    config: Option<PathBuf>,
    /// The data folder of a server without a config file [default: data]
    #[arg(long, value_name = "FOLDER", conflicts_with = "config")]
    data_dir: Option<PathBuf>,
}

impl Store {
    fn options(self) -> anyhow::Result<Options> {
        Ok(match self.config {
            Some(file) => Config::read(&file)?.0.of_engine(),
            None => Options::new(self.data_dir.unwrap_or_else(|| "data".into())),
        })
    }
}

/// Runs `command`, and returns the line that says what it did.
pub(crate) async fn run(command: Command) -> anyhow::Result<String> {
    match command {
        Command::Backup { to, store } => {
            let options = store.options()?;
            ensure!(options.database_url.is_none(), "this store is in PostgreSQL: use pg_dump");
            back_up(&options.data_dir, options.blob_url.as_deref(), &to).await?;
            Ok(format!("backed up to {}", to.display()))
        }
        Command::Move { config } => {
            let options = Config::read(&config)?.0.of_engine();
            let url = options.database_url.context("set `database_url` in the config first")?;
            let moved =
                move_to_postgres(&options.data_dir, &url, options.blob_url.as_deref()).await?;
            Ok(format!("copied {} rows and {} blobs", moved.rows, moved.blobs))
        }
        Command::Prune { days: count, store } => {
            let options = store.options()?;
            let folder = &options.data_dir;
            let exists = options.database_url.is_some() || folder.exists();
            ensure!(exists, "there is no data folder {}", folder.display());
            let engine = Engine::open(options).await?;
            let pruned = engine.prune(days(count)).await;
            engine.drain(Duration::ZERO).await;
            Ok(format!("deleted {} sessions", pruned?))
        }
    }
}
