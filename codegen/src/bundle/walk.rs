//! Walks a document by its structure, so that a `$ref` in an example is never taken for one.

use std::collections::HashSet;

use serde_json::Value;

use super::keywords::{DEFINITIONS, Holds, constraint};
use super::operations::METHODS;
use super::upgrade::{Dialect, upgrade};
use crate::pointer;

/// What an object is in the document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Document,
    Components,
    Callback,
    PathItem,
    Operation,
    /// A parameter, header, request body, response or encoding.
    Message,
    Media,
    Example,
    Scheme,
    Schema,
}

/// How many objects of a role a key holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    One,
    List,
    Map,
    /// A map whose `x-` keys are extensions.
    Extended,
    /// A map of things that references commonly lead to.
    Named,
}

/// The keyword that makes a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    Ref,
    Dynamic,
    /// A value of a discriminator's `mapping`.
    Mapping,
}

/// A reference as it is written.
pub(super) struct Reference {
    /// The pointer of its text.
    pub(super) slot: String,
    pub(super) text: String,
    pub(super) link: Link,
    /// What it leads to.
    pub(super) layout: Layout,
    pub(super) role: Role,
    pub(super) dialect: Dialect,
}

/// Upgrades the schemas that it passes and collects references.
#[derive(Default)]
pub(super) struct Walk {
    pub(super) references: Vec<Reference>,
    /// Pointers of values that are of the wrong kind, and what each should be.
    pub(super) faults: Vec<(String, &'static str)>,
    /// Pointers that need no walk of their own.
    pub(super) covered: HashSet<String>,
    pub(super) schemas: usize,
    pointer: String,
}

impl Walk {
    pub(super) fn start(
        &mut self,
        pointer: &str,
        node: &mut Value,
        layout: Layout,
        role: Role,
        dialect: Dialect,
    ) {
        pointer.clone_into(&mut self.pointer);
        self.many(node, layout, role, dialect);
    }

    fn under(&mut self, key: &str, visit: impl FnOnce(&mut Self)) {
        let length = self.pointer.len();
        pointer::push(&mut self.pointer, key);
        visit(self);
        self.pointer.truncate(length);
    }

    fn refer(
        &mut self,
        key: &str,
        text: &str,
        link: Link,
        (layout, role, dialect): (Layout, Role, Dialect),
    ) {
        let slot = pointer::child(&self.pointer, key);
        self.references.push(Reference {
            slot,
            text: text.to_owned(),
            link,
            layout,
            role,
            dialect,
        });
    }

    fn many(&mut self, node: &mut Value, layout: Layout, role: Role, dialect: Dialect) {
        if layout == Layout::One {
            return self.one(node, role, dialect);
        }
        // Not in the standard, but common in documents that are split into files.
        if let Some(Value::String(text)) = node.get("$ref") {
            self.refer("$ref", text, Link::Ref, (layout, role, dialect));
            return;
        }
        match node {
            Value::Array(items) if layout == Layout::List => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.under(&index.to_string(), |walk| walk.one(item, role, dialect));
                }
            }
            Value::Object(members) if layout != Layout::List => {
                for (key, member) in members
                    .iter_mut()
                    .filter(|(key, _)| layout != Layout::Extended || !key.starts_with("x-"))
                {
                    self.under(key, |walk| {
                        if layout != Layout::Named || walk.covered.insert(walk.pointer.clone()) {
                            walk.one(member, role, dialect);
                        }
                    });
                }
            }
            _ if node.is_null() || role == Role::Example => {}
            _ => self.faults.push((
                self.pointer.clone(),
                if layout == Layout::List { "a list" } else { "a mapping" },
            )),
        }
    }

    fn one(&mut self, node: &mut Value, role: Role, dialect: Dialect) {
        if role == Role::Schema {
            return self.schema(node, dialect);
        }
        if role == Role::Callback && node.get("$ref").is_none() {
            return self.many(node, Layout::Extended, Role::PathItem, dialect);
        }
        for (key, value) in node.as_object_mut().into_iter().flatten() {
            if let ("$ref", Value::String(text)) = (key.as_str(), &*value) {
                self.refer(key, text, Link::Ref, (Layout::One, role, dialect));
            } else if let Some((layout, role)) = member(role, key) {
                self.under(key, |walk| walk.many(value, layout, role, dialect));
            }
        }
    }

    fn schema(&mut self, node: &mut Value, dialect: Dialect) {
        self.schemas += 1;
        if !Holds::Schema.admits(node) {
            self.faults.push((self.pointer.clone(), Holds::Schema.expected()));
            *node = true.into();
        }
        let dialect = dialect.of(node);
        let Value::Object(schema) = node else { return };
        for (keyword, holds) in upgrade(schema, dialect) {
            self.faults.push((pointer::child(&self.pointer, &keyword), holds.expected()));
        }
        let target = (Layout::One, Role::Schema, dialect);
        for (keyword, value) in schema {
            let layout = match (keyword.as_str(), &*value) {
                ("$ref" | "$dynamicRef" | "$recursiveRef", Value::String(text)) => {
                    self.refer(
                        keyword,
                        text,
                        if keyword == "$ref" { Link::Ref } else { Link::Dynamic },
                        target,
                    );
                    continue;
                }
                ("discriminator", _) => {
                    self.under(keyword, |walk| {
                        walk.under("mapping", |walk| walk.mapping(&value["mapping"], target))
                    });
                    continue;
                }
                ("contentSchema", _) => Layout::One,
                (keyword, _) if DEFINITIONS.contains(&keyword) => Layout::Named,
                (keyword, _) => match constraint(keyword) {
                    Some(Holds::Schema) => Layout::One,
                    Some(Holds::Schemas) => Layout::List,
                    Some(Holds::NamedSchemas) => Layout::Map,
                    _ => continue,
                },
            };
            self.under(keyword, |walk| walk.many(value, layout, Role::Schema, dialect));
        }
    }

    /// A mapping's value is a reference, or the bare name of a component.
    fn mapping(&mut self, mapping: &Value, target: (Layout, Role, Dialect)) {
        for (tag, value) in crate::json::entries(mapping) {
            let Some(text) = value.as_str() else { continue };
            let is_reference = text.contains(['#', '/'])
                || [".json", ".yaml", ".yml"].iter().any(|end| text.ends_with(end));
            let text = if is_reference {
                text.to_owned()
            } else {
                pointer::child("#/components/schemas", text)
            };
            self.refer(tag, &text, Link::Mapping, target);
        }
    }
}

/// What `key` holds in an object of `role`.
fn member(role: Role, key: &str) -> Option<(Layout, Role)> {
    use {Layout::*, Role::*};
    Some(match (role, key) {
        (Document, "components") => (One, Components),
        (Document, "paths") => (Extended, PathItem),
        (Document, "webhooks" | "x-webhooks") => (Map, PathItem),
        (Components, "schemas") => (Named, Schema),
        (Components, "responses" | "parameters" | "requestBodies" | "headers") => (Named, Message),
        (Components, "pathItems") => (Named, PathItem),
        (Components, "mediaTypes") => (Named, Media),
        (Components, "securitySchemes") => (Named, Scheme),
        (Components | Operation, "callbacks") => (Map, Callback),
        (PathItem, method) if METHODS.contains(&method) => (One, Operation),
        (PathItem, "additionalOperations") => (Map, Operation),
        (PathItem | Operation, "parameters") => (List, Message),
        (Operation, "requestBody") => (One, Message),
        (Operation, "responses") => (Extended, Message),
        (Message, "headers") | (Media, "encoding") => (Map, Message),
        (Message, "content") => (Map, Media),
        (Message | Media, "schema") | (Media, "itemSchema" | "x-specloom-item") => (One, Schema),
        (Components | Message | Media, "examples") => (Map, Example),
        _ => return None,
    })
}
