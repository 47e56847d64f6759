//! Writes generated objects and tuples, one call per part.
//!
//! The first error is held until the end, which keeps the code of each type short.

use serde::ser::{Error, Serialize, SerializeMap, SerializeSeq, Serializer};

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

/// A tuple that is being written.
pub struct TupleWriter<S: Serializer> {
    list: Result<S::SerializeSeq, S::Error>,
    ended: bool,
}

impl<S: Serializer> TupleWriter<S> {
    /// Opens the list.
    pub fn new(serializer: S) -> Self {
        Self { list: serializer.serialize_seq(None), ended: false }
    }

    /// Writes an item. After a missing one it would take the wrong position, which is an error.
    pub fn required<T: Serialize>(&mut self, item: &T) {
        if self.ended {
            self.list = Err(Error::custom("a tuple has an item after a missing one"));
        }
        let Ok(list) = &mut self.list else { return };
        if let Err(error) = list.serialize_element(item) {
            self.list = Err(error);
        }
    }

    /// Writes an item unless it is `None`.
    pub fn optional<T: Serialize>(&mut self, item: &Option<T>) {
        match item {
            Some(item) => self.required(item),
            None => self.ended = true,
        }
    }

    /// Writes the items that follow the positional ones.
    pub fn rest<T: Serialize>(&mut self, items: &[T]) {
        items.iter().for_each(|item| self.required(item));
    }

    /// Closes the list.
    pub fn finish(self) -> Result<S::Ok, S::Error> {
        self.list?.end()
    }
}
