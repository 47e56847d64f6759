//! A bounded memory of names.

use std::collections::HashSet;
use std::mem;

use sha2::{Digest, Sha256};

/// Remembers at least the last `room` names, and at most twice as many.
pub(super) struct Seen {
    room: usize,
    newer: HashSet<u128>,
    older: HashSet<u128>,
}

impl Seen {
    pub(super) fn new(room: usize) -> Self {
        let (newer, older) = Default::default();
        Self { room, newer, older }
    }

    pub(super) fn contains(&self, name: u128) -> bool {
        self.newer.contains(&name) || self.older.contains(&name)
    }

    pub(super) fn insert(&mut self, name: u128) {
        if self.newer.len() >= self.room {
            self.older = mem::take(&mut self.newer);
        }
        self.newer.insert(name);
    }
}

/// A name of fixed size for `text`.
pub(super) fn name(text: impl AsRef<[u8]>) -> u128 {
    let digest = Sha256::digest(text);
    u128::from_be_bytes(std::array::from_fn(|index| digest[index]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_names_are_kept_and_older_ones_forgotten() {
        let mut seen = Seen::new(3);
        for last in 0..20 {
            seen.insert(last);
            assert!((last.saturating_sub(2)..=last).all(|name| seen.contains(name)));
            assert!(last < 6 || !seen.contains(last - 6));
        }
    }
}
