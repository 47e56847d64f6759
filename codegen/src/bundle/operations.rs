//! Where the operations of a document are, and what they are called.

use serde::Deserialize;
use serde_json::Value;

use super::Bundle;
use crate::json::{elements, entries, strings};
use crate::names::{self, Scope, Wish};
use crate::pointer;
use crate::report::Report;

pub(super) const METHODS: [&str; 9] =
    ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/// The parts of a document to generate, with all that they need. Empty means everything.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Selection {
    pub(crate) schemas: Vec<String>,
    pub(crate) tags: Vec<String>,
    pub(crate) operations: Vec<String>,
}

impl Selection {
    pub(crate) fn is_everything(&self) -> bool {
        self.schemas.is_empty() && self.tags.is_empty() && self.operations.is_empty()
    }
}

/// One operation. References to it and to its path item have been followed.
#[derive(Clone, Debug)]
pub(crate) struct OperationSite<'a> {
    pub(crate) pointer: String,
    pub(crate) value: &'a Value,
    pub(crate) item_pointer: String,
    pub(crate) item: &'a Value,
    /// As the document spells it.
    pub(crate) method: &'a str,
    /// A path template; for a webhook or a callback, its name.
    pub(crate) path: &'a str,
    /// In UpperCamelCase, and unique in the document.
    pub(crate) name: String,
    /// False for a webhook or a callback.
    pub(crate) is_route: bool,
}

impl<'a> OperationSite<'a> {
    /// The parameters of the path item, then its own, each with its pointer and not followed.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (String, &'a Value)> {
        [(&self.item_pointer, self.item), (&self.pointer, self.value)].into_iter().flat_map(
            |(holder, node)| {
                let listed = elements(&node["parameters"]).iter().enumerate();
                listed.map(move |(index, parameter)| {
                    (format!("{holder}/parameters/{index}"), parameter)
                })
            },
        )
    }

    fn answers_to(&self, name: &str) -> bool {
        self.value["operationId"] == name
            || self.name == name
            || format!("{} {}", self.method, self.path).eq_ignore_ascii_case(name)
    }

    fn has_tag(&self, tag: &str) -> bool {
        strings(&self.value["tags"]).any(|own| own == tag)
    }

    /// `GET /pets/{id}` is "get pets by id".
    fn route_words(&self) -> String {
        format!(
            "{} {}",
            if self.is_route { self.method } else { "" },
            self.path.replace('{', " by ")
        )
    }
}

impl Bundle {
    /// The selected operations, in the document's order: routes, webhooks, then callbacks.
    pub(crate) fn operations(&self) -> Vec<OperationSite<'_>> {
        let mut sites = Vec::new();
        for (list, is_route) in [("paths", true), ("webhooks", false), ("x-webhooks", false)] {
            for (path, item) in
                entries(&self.root[list]).filter(|(path, _)| !is_route || !path.starts_with("x-"))
            {
                self.add_operations(
                    &pointer::child(&format!("/{list}"), path),
                    item,
                    path,
                    is_route,
                    &mut sites,
                );
            }
        }
        let Selection { tags, operations, .. } = &self.selection;
        name(&mut sites);
        sites.retain(|site| {
            self.selection.is_everything()
                || tags.iter().any(|tag| site.has_tag(tag))
                || operations.iter().any(|name| site.answers_to(name))
        });
        let mut callbacks = Vec::new();
        for site in &sites {
            let first = callbacks.len();
            for (name, callback) in entries(&site.value["callbacks"]) {
                let (at, callback) = self.follow(
                    &pointer::child(&format!("{}/callbacks", site.pointer), name),
                    callback,
                );
                for (url, item) in entries(callback).filter(|(url, _)| !url.starts_with("x-")) {
                    self.add_operations(
                        &pointer::child(&at, url),
                        item,
                        name,
                        false,
                        &mut callbacks,
                    );
                }
            }
            callbacks[first..].iter_mut().for_each(|callback| {
                callback.name = site.name.clone() + &names::camel(callback.path)
            });
        }
        sites.append(&mut callbacks);
        name(&mut sites);
        sites
    }

    /// Reports each tag and operation that is selected but not in the document.
    pub(crate) fn check_selection(&self, report: &mut Report) {
        let Selection { tags, operations, .. } = &self.selection;
        let sites = if self.selection.is_everything() { Vec::new() } else { self.operations() };
        for tag in tags.iter().filter(|tag| !sites.iter().any(|site| site.has_tag(tag))) {
            report
                .error("bad-option", format!("no operation has the tag `{tag}`"))
                .help("tags are case-sensitive");
        }
        for name in operations.iter().filter(|name| !sites.iter().any(|site| site.answers_to(name)))
        {
            report
                .error("bad-option", format!("there is no operation `{name}`"))
                .help("give its `operationId`, or its method and path: `GET /pets`");
        }
    }

    /// Adds the operations of the path item at `at`, yet to be named.
    pub(crate) fn add_operations<'a>(
        &'a self,
        at: &str,
        item: &'a Value,
        path: &'a str,
        is_route: bool,
        sites: &mut Vec<OperationSite<'a>>,
    ) {
        let (item_pointer, target) = self.follow(at, item);
        let own = (item_pointer != at).then_some((at, item));
        for (holder, node) in [(item_pointer.as_str(), target)].into_iter().chain(own) {
            let others = format!("{holder}/additionalOperations");
            let usual = entries(node).filter(|(key, _)| METHODS.contains(key));
            let all = (usual.map(|entry| (holder, entry)))
                .chain(entries(&node["additionalOperations"]).map(|entry| (&*others, entry)));
            for (holder, (method, value)) in all.filter(|(_, (_, value))| value.is_object()) {
                let (pointer, value) = self.follow(&pointer::child(holder, method), value);
                let (item_pointer, name) = (item_pointer.clone(), String::new());
                sites.push(OperationSite {
                    pointer,
                    value,
                    item_pointer,
                    item: target,
                    method,
                    path,
                    name,
                    is_route,
                });
            }
        }
    }
}

/// A server's URL, with each variable at its default.
pub(crate) fn server_url(server: &Value) -> Option<String> {
    let url = server["url"].as_str()?.to_owned();
    Some(entries(&server["variables"]).fold(url, |url, (name, variable)| {
        let default = &variable["default"];
        let text = default.as_str().map_or_else(|| default.to_string(), str::to_owned);
        if default.is_null() { url } else { url.replace(&format!("{{{name}}}"), &text) }
    }))
}

/// Makes the names distinct, giving one to each operation that has none.
fn name(sites: &mut [OperationSite<'_>]) {
    let identities: Vec<_> =
        sites.iter().map(|site| format!("{} {}", site.path, site.method)).collect();
    let wishes = sites.iter().zip(&identities).map(|(site, identity)| {
        let id = site.value["operationId"].as_str().filter(|id| !id.is_empty());
        let name = match id {
            _ if !site.name.is_empty() && (site.is_route || id.is_none()) => site.name.clone(),
            Some(id) => names::type_name(id),
            None => names::type_name(&site.route_words()),
        };
        Wish { name, rank: 2 * u8::from(!site.is_route) + u8::from(id.is_none()), identity }
    });
    let wishes: Vec<_> = wishes.collect();
    let granted = Scope::default().grant(&wishes, |index| {
        let site = &sites[index];
        vec![
            names::type_name(&site.route_words()),
            wishes[index].name.clone() + &names::camel(site.method),
        ]
    });
    sites.iter_mut().zip(granted).for_each(|(site, name)| site.name = name);
}
