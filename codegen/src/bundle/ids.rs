//! The `$id`s and anchors of the files that have been read.

use std::collections::HashMap;

use serde_json::Value;
use url::Url;

use super::upgrade::Dialect;
use crate::pointer;

/// A resource is a file, or a schema with an `$id`. Each is known by its pointer in the bundle.
#[derive(Default)]
pub(super) struct Ids {
    bases: HashMap<String, Url>,
    resources: HashMap<Url, String>,
    anchors: HashMap<(String, String), String>,
    /// For each dynamic anchor's name, the resources that have it.
    dynamic: HashMap<String, Vec<String>>,
}

impl Ids {
    /// Indexes the file that will be at `pointer`.
    pub(super) fn add_file(&mut self, pointer: &str, url: &Url, root: &Value, dialect: Dialect) {
        self.add_resource(pointer, url.clone());
        self.scan(root, &mut pointer.to_owned(), pointer, false, dialect.of(root));
    }

    fn add_resource(&mut self, pointer: &str, url: Url) {
        self.resources.entry(url.clone()).or_insert_with(|| pointer.to_owned());
        self.bases.insert(pointer.to_owned(), url);
    }

    /// `is_map` says that the keys of `node` are names, not keywords.
    fn scan(
        &mut self,
        node: &Value,
        at: &mut String,
        resource: &str,
        is_map: bool,
        dialect: Dialect,
    ) {
        let declared = if is_map { None } else { self.declare(node, at, resource, dialect) };
        let resource = declared.as_deref().unwrap_or(resource);
        let length = at.len();
        let is_nested =
            |value: &Value| value.is_object() || value.get(0).is_some_and(Value::is_object);
        for (index, item) in
            crate::json::elements(node).iter().enumerate().filter(|(_, item)| is_nested(item))
        {
            pointer::push(at, &index.to_string());
            self.scan(item, at, resource, false, dialect);
            at.truncate(length);
        }
        for (key, value) in
            crate::json::entries(node).filter(|(_, value)| value.is_object() || value.is_array())
        {
            if is_map
                || !matches!(
                    key,
                    "enum" | "const" | "default" | "example" | "examples" | "required"
                )
            {
                let holds_names = matches!(
                    key,
                    "properties"
                        | "patternProperties"
                        | "$defs"
                        | "definitions"
                        | "schemas"
                        | "responses"
                );
                pointer::push(at, key);
                self.scan(value, at, resource, holds_names && !is_map, dialect);
                at.truncate(length);
            }
        }
    }

    /// Records the identifiers of one schema. Returns its pointer if it starts a resource.
    fn declare(
        &mut self,
        node: &Value,
        at: &str,
        resource: &str,
        dialect: Dialect,
    ) -> Option<String> {
        let id_keyword = if dialect == Dialect::Draft4 { "id" } else { "$id" };
        if !crate::json::entries(node)
            .any(|(key, _)| key == id_keyword || (key.starts_with('$') && key.ends_with("nchor")))
        {
            return None;
        }
        let is_ignored =
            dialect != Dialect::Current && node.get("$ref").is_some() && at != resource;
        let id = node[id_keyword].as_str().filter(|_| !is_ignored).unwrap_or_default();
        let (uri, fragment) = id.split_once('#').unwrap_or((id, ""));
        let url = self.bases[resource].join(uri).ok().filter(|_| !uri.is_empty());
        let resource = if url.is_some() { at } else { resource };
        let dynamic =
            node["$dynamicAnchor"].as_str().or((node["$recursiveAnchor"] == true).then_some(""));
        for name in
            [Some(fragment).filter(|name| !name.is_empty()), node["$anchor"].as_str(), dynamic]
                .into_iter()
                .flatten()
        {
            self.anchors.insert((resource.to_owned(), name.to_owned()), at.to_owned());
        }
        if let Some(name) = dynamic {
            self.dynamic.entry(name.to_owned()).or_default().push(resource.to_owned());
        }
        self.add_resource(at, url?);
        Some(at.to_owned())
    }

    /// The resources that hold `pointer`, innermost first, with their base URIs.
    pub(super) fn enclosing<'a>(
        &'a self,
        pointer: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a Url)> {
        pointer::ancestors(pointer).filter_map(|above| Some((above, self.bases.get(above)?)))
    }

    pub(super) fn resource(&self, url: &Url) -> Option<&str> {
        self.resources.get(url).map(String::as_str)
    }

    pub(super) fn anchor(&self, resource: &str, name: &str) -> Option<&str> {
        self.anchors.get(&(resource.to_owned(), name.to_owned())).map(String::as_str)
    }

    /// Where a dynamic reference that statically leads to `target` ends up, if that is the same on
    /// every path from the root.
    pub(super) fn dynamic_target<'a>(&'a self, target: &'a str, name: &str) -> Option<&'a str> {
        let holders = self.dynamic.get(name).map_or(&[][..], Vec::as_slice);
        let is_dynamic = holders.iter().any(|resource| self.anchor(resource, name) == Some(target));
        match holders {
            _ if !is_dynamic => Some(target),
            [_] => Some(target),
            _ => self.anchor("", name).filter(|_| holders.iter().any(String::is_empty)),
        }
    }
}
