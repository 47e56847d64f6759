//! Scripted, ACP and opencode harnesses, and the sandbox they run in.

mod acp;
mod briefing;
mod config;
mod exit;
mod failure;
mod images;
mod opencode;
mod permission;
mod resident;
pub mod sandbox;
mod scripted;

pub use acp::{AcpConfig, AcpDriver, ProcessMode};
pub use config::ConfigError;
pub use exit::ProviderConfig;
pub use opencode::{OpencodeConfig, OpencodeDriver};
pub use permission::Permissions;
pub use scripted::{ScriptedConfig, ScriptedDriver};
