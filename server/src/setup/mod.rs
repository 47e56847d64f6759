//! The commands that get a server from nothing to working agents.

pub(crate) mod check;
pub(crate) mod init;

pub(crate) const DEFAULT_FILE: &str = "server.toml";
