//! A JSON object with typed values, in the order in which it was written.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::{fmt, mem, ops, vec};

use serde::{Serialize, Serializer};
use serde_json::Value;

/// The keys of an object that its schema does not declare.
pub type Extra = Map<Value>;

/// A map from text to `T` that keeps insertion order. Equality ignores order, as JSON does.
#[derive(Clone)]
pub struct Map<T> {
    entries: Vec<(String, T)>,
    // Boxed, because every generated struct holds a map and nearly all are small.
    #[allow(clippy::box_collection)]
    positions: Option<Box<HashMap<String, usize>>>,
}

/// Up to this many entries, a scan is quicker than hashing.
const SCANNED: usize = 24;

impl<T> Map<T> {
    /// An empty map, which does not allocate.
    pub const fn new() -> Self {
        Self { entries: Vec::new(), positions: None }
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The value at `key`.
    pub fn get(&self, key: &str) -> Option<&T> {
        Some(&self.entries[self.position(key)?].1)
    }

    /// The value at `key`, to change.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut T> {
        let position = self.position(key)?;
        Some(&mut self.entries[position].1)
    }

    /// Whether `key` has a value.
    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    /// Sets `key` and returns its old value. A new key goes last; an old one keeps its place.
    pub fn insert(&mut self, key: String, value: T) -> Option<T> {
        if let Some(old) = self.get_mut(&key) {
            return Some(mem::replace(old, value));
        }
        self.entries.push((key, value));
        if self.entries.len() > SCANNED {
            let positions = self.positions.get_or_insert_default();
            for at in positions.len()..self.entries.len() {
                positions.insert(self.entries[at].0.clone(), at);
            }
        }
        None
    }

    /// Takes `key` out, keeping the order of the rest, in time linear in their number.
    pub fn remove(&mut self, key: &str) -> Option<T> {
        let removed = self.position(key)?;
        if self.entries.len() <= SCANNED + 1 {
            self.positions = None;
        } else if let Some(positions) = &mut self.positions {
            positions.remove(key);
            for at in positions.values_mut() {
                *at -= usize::from(*at > removed);
            }
        }
        Some(self.entries.remove(removed).1)
    }

    /// The entries, in order.
    pub fn iter(&self) -> Iter<'_, T> {
        self.entries.iter().map(|(key, value)| (key, value))
    }

    /// The keys, in order.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.entries.iter().map(|entry| &entry.0)
    }

    /// The values, in order.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().map(|entry| &entry.1)
    }

    /// The values, to change.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.iter_mut().map(|entry| &mut entry.1)
    }

    fn position(&self, key: &str) -> Option<usize> {
        match &self.positions {
            Some(positions) => positions.get(key).copied(),
            None => self.entries.iter().position(|entry| entry.0 == key),
        }
    }
}

type Iter<'a, T> =
    std::iter::Map<std::slice::Iter<'a, (String, T)>, fn(&'a (String, T)) -> (&'a String, &'a T)>;

impl<T> Default for Map<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for Map<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl<T: PartialEq> PartialEq for Map<T> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl<T: Eq> Eq for Map<T> {}

impl<T: Hash> Hash for Map<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_unstable_by_key(|entry| &entry.0);
        entries.hash(state);
    }
}

impl<T> ops::Index<&str> for Map<T> {
    type Output = T;

    fn index(&self, key: &str) -> &T {
        self.get(key).expect("no such key")
    }
}

impl<K: Into<String>, T> Extend<(K, T)> for Map<T> {
    fn extend<I: IntoIterator<Item = (K, T)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key.into(), value);
        }
    }
}

impl<K: Into<String>, T> FromIterator<(K, T)> for Map<T> {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<T> IntoIterator for Map<T> {
    type Item = (String, T);
    type IntoIter = vec::IntoIter<(String, T)>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Map<T> {
    type Item = (&'a String, &'a T);
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl From<serde_json::Map<String, Value>> for Extra {
    #[inline]
    fn from(map: serde_json::Map<String, Value>) -> Self {
        map.into_iter().collect()
    }
}

impl From<Extra> for Value {
    #[inline]
    fn from(map: Extra) -> Self {
        map.into_iter().collect()
    }
}

impl<T: Serialize> Serialize for Map<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self)
    }
}
