//! How a task's status may move.

use super::wire::TaskStatus::{self, Cancelled, Completed, Failed, Pending, Running};

/// The rules for moving between statuses.
pub trait Lifecycle {
    /// Whether the status can never change again. An unfamiliar one is not final.
    fn is_final(&self) -> bool;

    /// Whether a task may go from this status straight to `next`.
    fn may_become(&self, next: &Self) -> bool;
}

impl Lifecycle for TaskStatus {
    fn is_final(&self) -> bool {
        matches!(self, Completed | Failed | Cancelled)
    }

    fn may_become(&self, next: &Self) -> bool {
        matches!(
            (self, next),
            (Pending, Running | Failed | Cancelled) | (Running, Completed | Failed | Cancelled)
        )
    }
}
