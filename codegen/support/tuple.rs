//! Reads and writes generated tuples, one position at a time.

use serde::de;
use serde::ser::{Error, Serialize, SerializeSeq, Serializer};

use super::decode::{Decode, Items};

/// A tuple that is being read.
pub struct Positions<I> {
    items: I,
    read: usize,
    ended: bool,
}

impl<I: Items> Positions<I> {
    /// Starts at the first item.
    pub fn new(items: I) -> Self {
        Self { items, read: 0, ended: false }
    }

    /// The next item, if the list is that long.
    pub fn optional<T: Decode>(&mut self) -> Result<Option<T>, I::Error> {
        let item = if self.ended { None } else { self.items.item()? };
        self.ended = item.is_none();
        self.read += usize::from(!self.ended);
        Ok(item)
    }

    /// The next item.
    pub fn required<T: Decode>(&mut self) -> Result<T, I::Error> {
        self.optional()?.ok_or_else(|| de::Error::invalid_length(self.read, &"a longer array"))
    }

    /// All the other items.
    pub fn rest<T: Decode>(&mut self) -> Result<Vec<T>, I::Error> {
        std::iter::from_fn(|| self.optional().transpose()).collect()
    }

    /// Returns `tuple`, unless there are items left that it has no place for.
    pub fn end<T>(mut self, tuple: T) -> Result<T, I::Error> {
        match self.optional::<serde_json::Value>()? {
            Some(_) => Err(de::Error::invalid_length(self.read, &"a shorter array")),
            None => Ok(tuple),
        }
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
