//! What an event's `data` holds (ruling `event-data`).

use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{
    CompleteData, LogData, ProgressData, StatusUpdateData, SynapseError, TaskEvent, TaskEventType,
};

/// The `type` and `data` of a [`TaskEvent`], taken together.
#[derive(Clone, Debug, PartialEq)]
pub enum EventData {
    /// The task's status changed.
    StatusUpdate(StatusUpdateData),
    /// The task came further.
    Progress(ProgressData),
    /// The task logged a line.
    Log(LogData),
    /// The task, or its callback, failed.
    Error(SynapseError),
    /// The task completed.
    Complete(CompleteData),
    /// A type that this version does not know, kept whole.
    Unknown {
        /// The event's `type`.
        name: String,
        /// The event's `data`.
        data: Value,
    },
}

impl EventData {
    /// Reads the data of `event`.
    ///
    /// # Errors
    /// If the type is a familiar one and the data does not fit it.
    pub fn of(event: &TaskEvent) -> serde_json::Result<Self> {
        let data = &event.data;
        Ok(match &event.r#type {
            TaskEventType::StatusUpdate => Self::StatusUpdate(Deserialize::deserialize(data)?),
            TaskEventType::Progress => Self::Progress(Deserialize::deserialize(data)?),
            TaskEventType::Log => Self::Log(Deserialize::deserialize(data)?),
            TaskEventType::Error => Self::Error(Deserialize::deserialize(data)?),
            TaskEventType::Complete => Self::Complete(Deserialize::deserialize(data)?),
            TaskEventType::Unknown(name) => {
                Self::Unknown { name: name.clone(), data: data.clone() }
            }
        })
    }

    /// The event that carries this data.
    pub fn into_event(self, id: impl Into<String>, timestamp: impl Into<String>) -> TaskEvent {
        let (kind, data) = match self {
            Self::StatusUpdate(data) => (TaskEventType::StatusUpdate, json!(data)),
            Self::Progress(data) => (TaskEventType::Progress, json!(data)),
            Self::Log(data) => (TaskEventType::Log, json!(data)),
            Self::Error(data) => (TaskEventType::Error, json!(data)),
            Self::Complete(data) => (TaskEventType::Complete, json!(data)),
            Self::Unknown { name, data } => (TaskEventType::Unknown(name), data),
        };
        TaskEvent::new(id, kind, timestamp, data)
    }
}
