//! The parameters of a request, and the headers of a reply, as typed values.

use http::header::{COOKIE, HeaderMap};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::operation::{Kind, Location, Param};
use super::payload::Incoming;
use super::read::{self, Escaping, Reader};
use super::rejection::{Rejection, from_value};
use super::write::Argument;

/// Hands out the values of a list of parameters, in its order.
#[derive(Debug)]
pub struct Fields {
    pub(super) params: &'static [Param],
    pub(super) next: usize,
    /// The text of each path parameter, still escaped.
    pub(super) path: Vec<String>,
    pub(super) uri: http::Uri,
    pub(super) headers: HeaderMap,
}

impl Fields {
    /// The next value, which must be there.
    ///
    /// # Errors
    /// If it is absent or is not a `T`.
    pub fn required<T: DeserializeOwned>(&mut self) -> Result<T, Rejection> {
        let Param { location, name, .. } = self.params[self.next];
        self.optional()?.ok_or_else(|| Rejection::missing(location, name))
    }

    /// The next value, if it is there.
    ///
    /// # Errors
    /// If it is not a `T`.
    pub fn optional<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Rejection> {
        let Param { location, name, .. } = self.params[self.next];
        let value = self.read().map_err(|reason| Rejection::invalid(location, name, reason))?;
        self.next += 1;
        value.map(|value| from_value(location, name, value)).transpose()
    }

    fn read(&mut self) -> Result<Option<Value>, String> {
        let param = self.params[self.next];
        let reader = |escaping| Reader { name: param.name, param, escaping };
        match param.location {
            Location::Path => reader(Escaping::Percent).inline(&self.path[self.next]),
            Location::Header => {
                let lines = self.headers.get_all(param.name).into_iter();
                let lines: Result<Vec<_>, _> =
                    lines.map(|it| str::from_utf8(it.as_bytes())).collect();
                match &lines.map_err(|_| "it is not UTF-8")?[..] {
                    [] => Ok(None),
                    lines => reader(Escaping::None).inline(&lines.join(", ")),
                }
            }
            Location::Cookie => {
                let lines = self.headers.get_all(COOKIE).into_iter();
                let lines: Vec<_> =
                    lines.map(|it| String::from_utf8_lossy(it.as_bytes())).collect();
                let pairs: Vec<_> =
                    lines.iter().flat_map(|it| Escaping::Percent.pairs(it, ';')).collect();
                reader(Escaping::Percent).among(&pairs, self.params)
            }
            Location::Query | Location::Body => {
                let Some(query) = self.uri.query() else {
                    return Ok(None);
                };
                let pairs: Vec<_> = Escaping::Form.pairs(query, '&').collect();
                reader(Escaping::Form).among(&pairs, self.params)
            }
        }
    }
}

/// The documented headers of an operation's successful replies.
pub trait Headers: Sized {
    /// Takes each header from `fields`.
    ///
    /// # Errors
    /// If one is missing or has the wrong type.
    fn read(fields: &mut Fields) -> Result<Self, Rejection>;

    /// Each header's value, in the same order.
    fn values(&self) -> Vec<&dyn Argument>;
}

impl Headers for () {
    fn read(_: &mut Fields) -> Result<Self, Rejection> {
        Ok(())
    }

    fn values(&self) -> Vec<&dyn Argument> {
        Vec::new()
    }
}

#[allow(clippy::missing_errors_doc)]
impl Incoming {
    /// A URL-encoded form.
    pub fn form<T: DeserializeOwned>(self) -> Result<T, Rejection> {
        from_value(Location::Body, "", self.form_value()?)
    }

    fn form_value(&self) -> Result<Value, Rejection> {
        let fields = if let Kind::Form(fields) = self.kind { fields } else { &[] };
        let pairs: Vec<_> = Escaping::Form.pairs(self.utf8()?, '&').collect();
        read::form(fields, &pairs, Escaping::Form).map(Value::Object)
    }
}
