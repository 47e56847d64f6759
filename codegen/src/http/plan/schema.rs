//! What a schema means for a value that is not sent as JSON.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;

use crate::bundle::Bundle;
use crate::http::model::Shape;
use crate::json::elements;
use crate::lower::Node;

/// The most schemas that one parameter's shape describes. Values past them are read as text.
const MOST_SHAPES: usize = 2_000;

/// A schema with all those that it is composed of.
pub(super) struct Schema<'a> {
    bundle: &'a Bundle,
    /// Each schema, and whether it always applies: a union's branch does not.
    parts: Vec<(Node<'a>, bool)>,
}

impl<'a> Schema<'a> {
    pub(super) fn new(bundle: &'a Bundle, nodes: impl IntoIterator<Item = Node<'a>>) -> Self {
        let mut stack: Vec<_> = nodes.into_iter().map(|node| (node, true)).collect();
        stack.reverse();
        let (mut parts, mut seen) = (Vec::new(), HashSet::new());
        while let Some((node, applies)) = stack.pop() {
            if !seen.insert(std::ptr::from_ref(node.value)) {
                continue;
            }
            for (keyword, applies) in [("oneOf", false), ("anyOf", false), ("allOf", applies)] {
                stack.extend(node.items(keyword).into_iter().rev().map(|each| (each, applies)));
            }
            if let Some((pointer, value)) = bundle.target(node.value) {
                stack.push((Node { pointer: pointer.into(), value }, applies));
            }
            parts.push((node, applies));
        }
        Self { bundle, parts }
    }

    fn values(&self) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().map(|(node, _)| node.value)
    }

    /// Whether any part allows the JSON type called `name`, by naming it or a value of it.
    pub(super) fn has_type(&self, name: &str) -> bool {
        let is_instance = |value: &Value| match value {
            Value::String(_) => name == "string",
            Value::Number(_) => name == "number",
            Value::Bool(_) => name == "boolean",
            _ => false,
        };
        self.values().any(|part| match (&part["type"], name) {
            (Value::Null, "object") => {
                ["properties", "additionalProperties"].iter().any(|key| part.get(key).is_some())
            }
            (Value::Null, "array") => {
                ["items", "prefixItems"].iter().any(|key| part.get(key).is_some())
            }
            (Value::Null, _) => {
                is_instance(&part["const"]) || elements(&part["enum"]).iter().any(is_instance)
            }
            (types, _) => types == name || elements(types).iter().any(|each| each == name),
        })
    }

    pub(super) fn is_container(&self) -> bool {
        self.has_type("object") || self.has_type("array")
    }

    /// Whether there is a schema, and it names no type.
    pub(super) fn is_untyped(&self) -> bool {
        let types = ["string", "number", "integer", "boolean", "object", "array"];
        !self.parts.is_empty() && !types.iter().any(|name| self.has_type(name))
    }

    pub(super) fn is_union(&self) -> bool {
        self.parts.iter().any(|(_, applies)| !applies)
    }

    /// Whether it stands for bytes as they are.
    pub(super) fn is_binary(&self) -> bool {
        self.values().any(|part| {
            let is_raw = part.get("contentEncoding").is_none_or(|encoding| encoding == "binary");
            let has_bytes =
                part.get("contentMediaType").is_some() && part.get("contentSchema").is_none();
            part["format"] == "binary"
                || part["contentEncoding"] == "binary"
                || (has_bytes && is_raw)
        })
    }

    /// The value of `keyword` in the first part that has it and always applies.
    pub(super) fn keyword(&self, keyword: &str) -> Option<Node<'a>> {
        self.parts.iter().filter(|(_, applies)| *applies).find_map(|(node, _)| node.child(keyword))
    }

    /// What any part says of the items of a list.
    pub(super) fn items(&self) -> Self {
        let items = self
            .parts
            .iter()
            .flat_map(|(node, _)| node.items("prefixItems").into_iter().chain(node.child("items")));
        Self::new(self.bundle, items)
    }

    /// Each property, with every part's schema for it.
    pub(super) fn properties(&self) -> IndexMap<&'a str, Vec<Node<'a>>> {
        let mut properties = IndexMap::<_, Vec<_>>::new();
        for (name, node) in self.parts.iter().flat_map(|(node, _)| node.members("properties")) {
            properties.entry(name).or_default().push(node);
        }
        properties
    }

    pub(super) fn requires(&self, name: &str) -> bool {
        let applying = self.parts.iter().filter(|(_, applies)| *applies);
        applying.flat_map(|(node, _)| elements(&node.value["required"])).any(|each| each == name)
    }

    /// What undeclared properties hold, if the schema expects any.
    pub(super) fn others(&self) -> Option<Self> {
        let patterns = self.parts.iter().flat_map(|(node, _)| node.members("patternProperties"));
        let rest = self.parts.iter().filter_map(|(node, _)| node.child("additionalProperties"));
        let nodes: Vec<_> = patterns.map(|(_, node)| node).chain(rest).collect();
        let is_expected = nodes.iter().any(|node| *node.value != false);
        (is_expected || (nodes.is_empty() && self.properties().is_empty()))
            .then(|| Self::new(self.bundle, nodes))
    }

    /// The types that its text may stand for, down to `depth` levels of lists and objects.
    pub(super) fn shape(&self, depth: usize) -> Shape {
        self.shape_within(depth, &mut { MOST_SHAPES })
    }

    fn shape_within(&self, depth: usize, budget: &mut usize) -> Shape {
        *budget = budget.saturating_sub(1);
        let below = depth.checked_sub(1).filter(|_| *budget > 0);
        let text = || Shape { text: true, ..Shape::default() };
        let mut inner =
            |schema: Self| below.map_or_else(text, |depth| schema.shape_within(depth, budget));
        let items = self.has_type("array").then(|| Box::new(inner(self.items())));
        let properties = self.has_type("object").then(|| {
            let declared = self
                .properties()
                .into_iter()
                .map(|(name, nodes)| (name, Self::new(self.bundle, nodes)));
            let all = declared
                .chain(self.others().map(|others| ("", others)))
                .filter(|_| below.is_some());
            all.map(|(name, schema)| (name.to_owned(), inner(schema))).collect()
        });
        let shape = Shape {
            text: self.has_type("string"),
            number: self.has_type("number") || self.has_type("integer"),
            boolean: self.has_type("boolean"),
            items,
            properties,
        };
        if shape == Shape::default() { text() } else { shape }
    }
}
