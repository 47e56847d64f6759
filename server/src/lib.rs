//! A durable UHP and Synapse server, with client commands.
//!
//! [`run`] is the whole program. To embed the configured server instead, give a
//! [`Config`](config::Config) to [`Server::start`].

mod assembly;
mod cli;
pub mod config;
mod data;
mod harnesses;
mod listener;
mod observe;
mod serve;
mod setup;
mod terminal;
mod tls;
mod token;
mod transport;

pub use assembly::Server;
pub use cli::run;
