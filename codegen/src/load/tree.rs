//! Builds a JSON value from either format, applying merge keys and noting repeated ones.

use std::fmt;

use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use serde_json::{Map, Value};

use crate::{limits, pointer};

/// What a value costs against the budget, apart from its text.
const NODE_BYTES: usize = 16;

pub(super) struct Tree {
    /// The pointers of keys that their mapping already had.
    pub(super) repeated: Vec<String>,
    /// The limit that ended the reading.
    pub(super) exceeded: Option<String>,
    has_merge_keys: bool,
    budget: usize,
    depth: usize,
}

impl Tree {
    pub(super) fn new(text: &str, has_merge_keys: bool) -> Self {
        let budget =
            text.len().saturating_mul(limits::ALIAS_GROWTH).saturating_add(limits::ALIAS_ALLOWANCE);
        Self { repeated: Vec::new(), exceeded: None, has_merge_keys, budget, depth: 0 }
    }

    pub(super) fn too_deep(&mut self) -> String {
        self.exceeded.insert(format!("it nests more than {} levels deep", limits::NESTING)).clone()
    }

    fn spend<E: de::Error>(&mut self, bytes: usize) -> Result<(), E> {
        self.budget =
            self.budget.checked_sub(bytes).ok_or_else(|| {
                E::custom(self.exceeded.insert(format!(
                    "its aliases expand it more than {} times",
                    limits::ALIAS_GROWTH
                )))
            })?;
        Ok(())
    }

    /// Puts `key` in front of the pointers that were noted while its value was read.
    fn place_repeats(&mut self, from: usize, key: impl fmt::Display) {
        for repeat in &mut self.repeated[from..] {
            repeat.insert_str(0, &pointer::child("", &key.to_string()));
        }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Tree {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.spend(NODE_BYTES)?;
        if self.depth > limits::NESTING {
            return Err(de::Error::custom(self.too_deep()));
        }
        self.depth += 1;
        let value = deserializer.deserialize_any(&mut *self);
        self.depth -= 1;
        value
    }
}

macro_rules! scalars {
    ($($visit:ident($($value:ident: $ty:ty)?) => $json:expr;)*) => {$(
        fn $visit<E>(self $(, $value: $ty)?) -> Result<Value, E> {
            Ok($json.into())
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Tree {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    scalars! {
        visit_unit() => ();
        visit_none() => ();
        visit_bool(value: bool) => value;
        visit_i64(value: i64) => value;
        visit_u64(value: u64) => value;
        visit_f64(value: f64) => value;
        visit_i128(value: i128) => value as f64;
        visit_u128(value: u128) => value as f64;
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.spend(text.len()).map(|()| text.into())
    }

    /// A YAML tag such as `!secret` says nothing about the wire.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Value, A::Error> {
        tagged.variant::<de::IgnoredAny>()?.1.newtype_variant_seed(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        loop {
            let noted = self.repeated.len();
            let Some(item) = access.next_element_seed(&mut *self)? else {
                return Ok(items.into());
            };
            self.place_repeats(noted, items.len());
            items.push(item);
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        // A key that came from a merge gives way to a local one without being a repeat.
        let mut merged = std::collections::HashSet::new();
        // Read as a string, an unquoted key such as `200` keeps its spelling.
        while let Some(key) = access.next_key::<String>()? {
            self.spend(key.len())?;
            let noted = self.repeated.len();
            let value = access.next_value_seed(&mut *self)?;
            self.place_repeats(noted, &key);
            if self.has_merge_keys && key == "<<" && (value.is_object() || value[0].is_object()) {
                let sources = if let Value::Array(sources) = value { sources } else { vec![value] };
                let objects = sources
                    .into_iter()
                    .filter_map(|source| serde_json::from_value::<Map<_, _>>(source).ok());
                for (key, value) in objects.flatten() {
                    if !members.contains_key(&key) {
                        merged.insert(key.clone());
                        members.insert(key, value);
                    }
                }
                continue;
            }
            match members.entry(key) {
                serde_json::map::Entry::Vacant(entry) => drop(entry.insert(value)),
                serde_json::map::Entry::Occupied(mut entry) => {
                    if !merged.remove(entry.key()) {
                        self.repeated.push(pointer::child("", entry.key()));
                    }
                    entry.insert(value);
                }
            }
        }
        Ok(members.into())
    }
}
