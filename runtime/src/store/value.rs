//! Values on their way to and from either database.

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};

use super::StoreError;
use crate::{
    auth::Principal,
    driver::{FileId, SessionId, TaskId},
};

/// A SQL value. Null has a type, because PostgreSQL needs one.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// `BIGINT`.
    Int(Option<i64>),
    /// `DOUBLE PRECISION`.
    Real(Option<f64>),
    /// `TEXT`.
    Text(Option<String>),
    /// `BYTEA`.
    Bytes(Option<Bytes>),
}

impl Value {
    pub(super) fn is_null(&self) -> bool {
        matches!(self, Self::Int(None) | Self::Real(None) | Self::Text(None) | Self::Bytes(None))
    }

    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Text(Some(text)) => text.len(),
            Self::Bytes(Some(bytes)) => bytes.len(),
            _ => 8,
        }
    }
}

/// A value that is stored as JSON text.
#[derive(Clone, Copy, Debug)]
pub struct Json<T>(pub T);

/// A type that can be bound to a statement.
pub trait ToSql {
    /// The null of this type.
    const NULL: Value;

    /// The value to bind.
    fn to_sql(self) -> Value;
}

/// A type that can be read from a row.
pub trait FromSql: Sized {
    /// Reads `value`, or gives `None` if it does not fit.
    fn from_sql(value: &Value) -> Option<Self>;
}

/// One row of a result.
#[derive(Clone, Debug)]
pub struct Row(pub(super) Vec<Value>);

impl Row {
    /// The column at `index`, from 0.
    ///
    /// # Errors
    /// If there is no such column, or its value is not a `T`.
    pub fn get<T: FromSql>(&self, index: usize) -> Result<T, StoreError> {
        self.0.get(index).and_then(T::from_sql).ok_or_else(|| {
            StoreError::rejected(format!("column {index} is no {}", std::any::type_name::<T>()))
        })
    }
}

macro_rules! to_sql {
    ($($variant:ident: $($type:ty),+ => |$value:ident| $convert:expr;)*) => {$($(
        impl ToSql for $type {
            const NULL: Value = Value::$variant(None);

            fn to_sql(self) -> Value {
                let $value = self;
                Value::$variant(Some($convert))
            }
        }
    )+)*};
}

to_sql! {
    Int: i64 => |value| value;
    Int: i32, u32, bool => |value| i64::from(value);
    Int: u64, usize => |value| i64::try_from(value).unwrap_or(i64::MAX);
    Int: Timestamp => |value| value.as_millisecond();
    Real: f64 => |value| value;
    Text: String => |value| without_nul(value);
    Text: &str, &String => |value| without_nul(value.to_owned());
    Text: &Principal => |value| without_nul(value.as_str().to_owned());
    Text: TaskId, SessionId, FileId => |value| value.to_string();
    Bytes: Bytes => |value| value;
    Bytes: Vec<u8> => |value| value.into();
    Bytes: &[u8] => |value| Bytes::copy_from_slice(value);
}

/// PostgreSQL's text cannot hold NUL, and both databases must behave alike. JSON escapes it.
fn without_nul(text: String) -> String {
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }
}

impl<T: Serialize> ToSql for Json<T> {
    const NULL: Value = Value::Text(None);

    fn to_sql(self) -> Value {
        Value::Text(Some(serde_json::to_string(&self.0).expect("stored types have a JSON form")))
    }
}

impl ToSql for Value {
    const NULL: Value = Value::Text(None);

    fn to_sql(self) -> Value {
        self
    }
}

impl<T: ToSql> ToSql for Option<T> {
    const NULL: Value = T::NULL;

    fn to_sql(self) -> Value {
        self.map_or(T::NULL, T::to_sql)
    }
}

macro_rules! from_sql {
    ($($variant:ident: $($type:ty),+ => |$value:ident| $convert:expr;)*) => {$($(
        impl FromSql for $type {
            fn from_sql(value: &Value) -> Option<Self> {
                let Value::$variant(Some($value)) = value else { return None };
                $convert
            }
        }
    )+)*};
}

from_sql! {
    Int: i64 => |value| Some(*value);
    Int: i32, u32, u64, usize => |value| (*value).try_into().ok();
    Int: bool => |value| Some(*value != 0);
    Int: Timestamp => |value| Timestamp::from_millisecond(*value).ok();
    Real: f64 => |value| Some(*value);
    Text: String => |value| Some(value.clone());
    Text: Principal => |value| Some(Principal::new(value.as_str()));
    Text: TaskId, SessionId, FileId => |value| value.parse().ok();
    Bytes: Bytes => |value| Some(value.clone());
    Bytes: Vec<u8> => |value| Some(value.to_vec());
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn from_sql(value: &Value) -> Option<Self> {
        let Value::Text(Some(text)) = value else {
            return None;
        };
        serde_json::from_str(text).ok().map(Json)
    }
}

impl<T: FromSql> FromSql for Option<T> {
    fn from_sql(value: &Value) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::from_sql(value).map(Some) }
    }
}
