//! Instants, in microseconds, and the stamps that put versions in order.

use std::sync::LazyLock;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::error::{Result, invalid};

/// Microseconds since 1970.
pub(super) type Micros = i64;

/// The key of a version: when it was written, and below that a number that tells nodes apart.
pub(super) type Stamp = i64;

const NODES: i64 = 1024;

/// The present, but later than any instant that this process gave before, and than `after`.
///
/// `after` keeps a record's versions in order when another node's clock is ahead.
pub(super) fn tick_after(after: Micros) -> Micros {
    static LAST: Mutex<Micros> = Mutex::new(0);
    let mut last = LAST.lock();
    *last = Timestamp::now().as_microsecond().max(after.max(*last) + 1);
    *last
}

pub(super) fn tick() -> Micros {
    tick_after(0)
}

pub(super) fn stamp(tick: Micros) -> Stamp {
    static NODE: LazyLock<i64> = LazyLock::new(|| rand::random_range(0..NODES));
    first_stamp(tick) + *NODE
}

/// The least stamp of a version written at `instant`.
pub(super) fn first_stamp(instant: Micros) -> Stamp {
    instant.saturating_mul(NODES)
}

pub(super) fn written_at(stamp: Stamp) -> Micros {
    stamp / NODES
}

/// Reads an RFC 3339 time, or a date as its start in UTC.
pub(super) fn parse(param: &str, text: &str) -> Result<Micros> {
    let midnight = if text.len() == "2026-01-31".len() { "T00:00:00Z" } else { "" };
    let instant = format!("{text}{midnight}").parse::<Timestamp>();
    let message = || {
        format!("`{param}` must be a date, or a time with its offset such as 2026-01-31T09:00:00Z.")
    };
    instant.map(|instant| instant.as_microsecond()).map_err(|_| invalid(param, message()))
}

pub(super) fn spell(instant: Micros) -> String {
    // Only the last second that can be parsed is out of range here.
    Timestamp::from_microsecond(instant).unwrap_or(Timestamp::MAX).to_string()
}
