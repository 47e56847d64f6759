//! Writes generated objects, one call per key.
//!
//! The first error is held until the end, which keeps the code of each type short.

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{Field, Map};

/// An object that is being written.
pub struct ObjectWriter<S: Serializer>(Result<S::SerializeMap, S::Error>);

impl<S: Serializer> ObjectWriter<S> {
    /// Opens the object.
    #[inline]
    pub fn new(serializer: S) -> Self {
        Self(serializer.serialize_map(None))
    }

    /// Writes a key that is always there.
    #[inline]
    pub fn required<T: Serialize>(&mut self, key: &str, value: &T) {
        let Ok(map) = &mut self.0 else { return };
        if let Err(error) = map.serialize_entry(key, value) {
            self.0 = Err(error);
        }
    }

    /// Writes a key unless it is `None`.
    #[inline]
    pub fn optional<T: Serialize>(&mut self, key: &str, value: &Option<T>) {
        if let Some(value) = value {
            self.required(key, value);
        }
    }

    /// Writes a key unless it is absent.
    #[inline]
    pub fn field<T: Serialize>(&mut self, key: &str, value: &Field<T>) {
        if !value.is_absent() {
            self.required(key, value);
        }
    }

    /// Writes the undeclared keys and closes the object.
    #[inline]
    pub fn finish<T: Serialize>(self, extra: &Map<T>) -> Result<S::Ok, S::Error> {
        let mut map = self.0?;
        for (key, value) in extra.keys().zip(extra.values()) {
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}
