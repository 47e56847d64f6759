//! The schemas that operations and components hold, with the names that their positions give.

use indexmap::IndexMap;
use serde_json::Value;

use super::{Bundle, OperationSite};
use crate::json::entries;
use crate::names::{camel, type_name};
use crate::pointer;

/// Names by the pointers of schemas.
type Sites = IndexMap<String, String>;

impl Bundle {
    /// The pointer of each schema of a parameter, body, response or header, and a name for it.
    pub(crate) fn sites(&self) -> Sites {
        let mut sites = Sites::new();
        if self.selection.is_everything() {
            for (list, role) in [
                ("requestBodies", "Request"),
                ("responses", "Response"),
                ("parameters", "Parameter"),
                ("headers", "Header"),
            ] {
                for (name, node) in entries(&self.root["components"][list]) {
                    let at = pointer::child(&format!("/components/{list}"), name);
                    self.add_message(&at, node, with_role(name, role), None, &mut sites);
                }
            }
        }
        self.operations().iter().for_each(|operation| self.add_operation(operation, &mut sites));
        sites
    }

    fn add_operation(&self, operation: &OperationSite<'_>, sites: &mut Sites) {
        let OperationSite { pointer: at, value, name, .. } = operation;
        for (at, parameter) in operation.parameters() {
            let own = camel(self.resolve(parameter)["name"].as_str().unwrap_or_default());
            self.add_message(&at, parameter, format!("{name}{own}"), Some("Parameter"), sites);
        }
        self.add_message(
            &format!("{at}/requestBody"),
            &value["requestBody"],
            format!("{name}Request"),
            Some("Request"),
            sites,
        );
        let responses =
            || entries(&value["responses"]).filter(|(status, _)| !status.starts_with("x-"));
        let main = responses()
            .filter(|(status, node)| {
                status.starts_with('2') && self.resolve(node).get("content").is_some()
            })
            .map(|(status, _)| status)
            .min();
        for (status, response) in responses() {
            let suffix = if Some(status) == main { String::new() } else { camel(status) };
            let at = pointer::child(&format!("{at}/responses"), status);
            self.add_message(
                &at,
                response,
                format!("{name}Response{suffix}"),
                Some("Response"),
                sites,
            );
        }
    }

    /// With a `role`, a message that is a reference takes the name of its target.
    fn add_message(
        &self,
        at: &str,
        node: &Value,
        name: String,
        role: Option<&str>,
        sites: &mut Sites,
    ) {
        let is_reference = node.get("$ref").is_some();
        let (at, node) = self.follow(at, node);
        let name = role
            .filter(|_| is_reference)
            .and_then(|role| Some(with_role(&self.name_of(&at)?, role)))
            .unwrap_or(name);
        if node.get("schema").is_some() {
            sites.entry(format!("{at}/schema")).or_insert_with(|| name.clone());
        }
        let content = || entries(&node["content"]);
        let main = content()
            .find(|(media, _)| media.contains("json"))
            .or_else(|| content().next())
            .map(|(media, _)| media);
        for (media, holder) in content() {
            let (at, holder) =
                self.follow(&pointer::child(&format!("{at}/content"), media), holder);
            let suffix = if Some(media) == main { String::new() } else { media_word(media) };
            for (key, suffix) in
                [("schema", &*suffix), ("itemSchema", "Item"), ("x-specloom-item", "Item")]
            {
                if holder.get(key).is_some() {
                    sites
                        .entry(pointer::child(&at, key))
                        .or_insert_with(|| format!("{name}{suffix}"));
                }
            }
            // An event's data is a string that holds JSON.
            let event = ["itemSchema", "schema"].into_iter().find(|key| holder.get(key).is_some());
            let data = [event.unwrap_or_default(), "properties", "data", "contentSchema"]
                .into_iter()
                .try_fold((at, holder), |(at, node), key| {
                    let (at, node) = self.follow(&at, node);
                    Some((pointer::child(&at, key), node.get(key)?))
                });
            if let Some((at, _)) = data.filter(|_| media.starts_with("text/event-stream")) {
                sites.entry(at).or_insert_with(|| format!("{name}Data"));
            }
        }
        for (header, node) in entries(&node["headers"]).filter(|_| role != Some("Header")) {
            let at = pointer::child(&format!("{at}/headers"), header);
            self.add_message(&at, node, format!("{name}{}", camel(header)), Some("Header"), sites);
        }
    }
}

fn with_role(name: &str, role: &str) -> String {
    let name = type_name(name);
    if name.ends_with(role) { name } else { name + role }
}

fn media_word(media: &str) -> String {
    camel(match media.split(';').next().unwrap_or_default().trim() {
        "application/x-www-form-urlencoded" => "form",
        "multipart/form-data" => "multipart",
        "text/plain" => "text",
        "*/*" => "any",
        other => other.rsplit('/').next().unwrap_or_default(),
    })
}
