//! From a caller's preferences to the transport in force.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Code;
use super::wire::TransportMode::{self, Callback, Hybrid, Polling, Sync, Unknown};
use super::wire::{SubmitRequest, SynapseError, TransportPreferences};

const LONGEST_INTERVAL: i64 = 24 * 60 * 60;

/// The transport in force for a task, with every default filled in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transport {
    /// One of the four known modes.
    pub mode: TransportMode,
    /// Where callbacks go: present in callback and hybrid, and only there.
    pub endpoint: Option<String>,
    /// The time between two polls.
    pub polling_interval: Duration,
    /// The least time between two progress events, if any are wanted.
    pub progress_interval: Option<Duration>,
    /// Whether chunks are delivered live.
    pub stream: bool,
}

impl Transport {
    /// Settles what `request` asks for. Server and client both call this, and so agree.
    ///
    /// # Errors
    /// 4003 if the mode needs an endpoint and has none, 4004 if it is unknown or cannot stream, and
    /// 400 for an interval out of range. Whether an endpoint is usable is for the server to say.
    pub fn negotiate(request: &SubmitRequest) -> Result<Self, SynapseError> {
        let polling = TransportPreferences::default().with_preferred(Polling);
        let wanted = request.transport.as_ref().unwrap_or(&polling);
        let endpoint = wanted.callback_endpoint.as_ref().filter(|e| !e.is_empty());
        let mode = mode(wanted, endpoint.is_some())?;
        let stream = request.stream_or_default();
        if stream && !streams(&mode) {
            let message = format!("`stream` needs sync or hybrid, and the mode would be {mode}.");
            return Err(Code::ModeNotSupported.error(message));
        }
        let polling_interval = interval(
            "polling_interval",
            wanted.polling_interval,
            polling.polling_interval_or_default(),
        )?;
        let progress_interval = interval(
            "progress_interval",
            wanted.progress_interval,
            polling.progress_interval_or_default(),
        )?;
        Ok(Self {
            endpoint: endpoint.filter(|_| needs_endpoint(&mode)).cloned(),
            mode,
            polling_interval,
            progress_interval: wanted.progress_updates_or_default().then_some(progress_interval),
            stream,
        })
    }

    /// Whether the mode can deliver chunks live.
    pub fn can_stream(&self) -> bool {
        streams(&self.mode)
    }
}

fn streams(mode: &TransportMode) -> bool {
    matches!(mode, Sync | Hybrid)
}

fn needs_endpoint(mode: &TransportMode) -> bool {
    matches!(mode, Callback | Hybrid)
}

fn mode(wanted: &TransportPreferences, has_endpoint: bool) -> Result<TransportMode, SynapseError> {
    let usable = |mode: &TransportMode| has_endpoint || !needs_endpoint(mode);
    match (wanted.preferred_or_default(), &wanted.fallback) {
        (Unknown(_), _) => Err(unknown("preferred")),
        (_, Some(Unknown(_))) => Err(unknown("fallback")),
        (Callback, Some(Polling)) if has_endpoint => Ok(Hybrid),
        (preferred, _) if usable(&preferred) => Ok(preferred),
        (_, Some(fallback)) if usable(fallback) => Ok(fallback.clone()),
        (preferred, _) => Err(Code::InvalidCallbackEndpoint
            .error(format!("`transport.callback_endpoint` is missing, and {preferred} needs it."))),
    }
}

fn unknown(field: &str) -> SynapseError {
    Code::ModeNotSupported
        .error(format!("`transport.{field}` must be callback, polling, sync or hybrid."))
}

fn interval(field: &str, seconds: Option<i64>, default: i64) -> Result<Duration, SynapseError> {
    match seconds.filter(|&seconds| seconds != 0).unwrap_or(default) {
        seconds @ 1..=LONGEST_INTERVAL => Ok(Duration::from_secs(seconds.unsigned_abs())),
        _ => Err(SynapseError::new(
            400,
            format!("`transport.{field}` must be from 0 to {LONGEST_INTERVAL} seconds."),
        )),
    }
}
