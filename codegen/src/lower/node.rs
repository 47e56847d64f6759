//! A value of a bundle, and where it is.

use std::rc::Rc;

use serde_json::Value;

use crate::bundle::Bundle;
use crate::bundle::keywords::constraint;
use crate::ir::Notes;
use crate::json::{elements, entries};
use crate::pointer;

#[derive(Clone, Debug)]
pub(crate) struct Node<'a> {
    pub(crate) pointer: Rc<str>,
    pub(crate) value: &'a Value,
}

/// What tells one value of a bundle from every other.
pub(crate) fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

impl<'a> Node<'a> {
    pub(super) fn id(&self) -> usize {
        address(self.value)
    }

    pub(crate) fn child(&self, keyword: &str) -> Option<Self> {
        Some(Self {
            value: self.value.get(keyword)?,
            pointer: pointer::child(&self.pointer, keyword).into(),
        })
    }

    /// The node itself or, if it is a reference, the end of its chain.
    pub(crate) fn follow(&self, bundle: &'a Bundle) -> Self {
        let (pointer, value) = bundle.follow(&self.pointer, self.value);
        Self { pointer: pointer.into(), value }
    }

    /// The string under `keyword`, or an empty one.
    pub(crate) fn text(&self, keyword: &str) -> &'a str {
        self.value[keyword].as_str().unwrap_or_default()
    }

    /// The schemas in the list under `keyword`.
    pub(crate) fn items(&self, keyword: &str) -> Vec<Self> {
        let node = |(index, value)| Self {
            value,
            pointer: format!("{}/{keyword}/{index}", self.pointer).into(),
        };
        elements(&self.value[keyword]).iter().enumerate().map(node).collect()
    }

    /// The schemas in the mapping under `keyword`.
    pub(crate) fn members(&self, keyword: &str) -> Vec<(&'a str, Self)> {
        let holder = format!("{}/{keyword}", self.pointer);
        entries(&self.value[keyword])
            .map(|(key, value)| (key, Self { value, pointer: pointer::child(&holder, key).into() }))
            .collect()
    }

    /// The keywords that limit its values.
    pub(super) fn constraints(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        entries(self.value).map(|(key, _)| key).filter(|key| constraint(key).is_some())
    }

    /// The values of `const` or `enum`.
    pub(super) fn listed(&self) -> Option<&'a [Value]> {
        listed(self.value)
    }

    pub(super) fn notes(&self) -> Notes<'a> {
        let mut notes = Notes::default();
        for (key, value) in entries(self.value) {
            match key {
                "title" => notes.title = value.as_str(),
                "description" => notes.description = value.as_str(),
                "default" => notes.default = Some(value),
                "deprecated" => notes.is_deprecated = value == true,
                _ => {}
            }
        }
        notes
    }
}

pub(super) fn listed(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or_else(|| Some(schema.get("enum")?.as_array()?))
}
