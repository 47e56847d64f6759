//! The actions of the OpenAPI Overlay Specification.

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json_path::JsonPath;

use super::Sources;
use crate::report::{Place, Report};
use crate::{limits, pointer};

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Action {
    target: String,
    #[serde(default)]
    document: Side,
    #[serde(default, deserialize_with = "present")]
    update: Option<Value>,
    copy: Option<String>,
    #[serde(default)]
    remove: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Side {
    #[default]
    Openapi,
    Schema,
}

/// Keeps `update: null` apart from no update.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Action {
    /// Edits a source and adds to `changed`. Returns the reason if the action had no effect.
    pub(super) fn apply(
        &self,
        place: &Place,
        sources: &mut Sources,
        changed: &mut Vec<Place>,
        report: &mut Report,
    ) -> Option<&'static str> {
        let document = match (self.document, &mut sources.schema) {
            (Side::Openapi, _) => &mut sources.spec,
            (Side::Schema, Some(schema)) => schema,
            (Side::Schema, None) => return Some("is for a schema file, and none was given"),
        };
        let root = &mut document.root;
        let mut targets = select(&self.target, root, place.child("target"), report)?;
        if targets.is_empty() {
            return Some("selects nothing");
        }
        let mut edits = Vec::new();
        if self.remove {
            // Last first, so that no removal shifts the index of another.
            targets.sort_by_cached_key(|target| {
                target.split('/').map(|token| (token.len(), token.to_owned())).collect::<Vec<_>>()
            });
            targets.dedup();
            edits.extend(targets.into_iter().rev().filter(|target| remove(root, target).is_some()));
        } else {
            let update = match &self.copy {
                Some(source) => match select(source, root, place.child("copy"), report)?.as_slice()
                {
                    [source] => root.pointer(source).cloned(),
                    _ => return Some("must copy from exactly one value"),
                },
                None => self.update.clone(),
            };
            for (target, update) in targets.iter().zip(update.iter().cycle()) {
                match root.pointer_mut(target) {
                    Some(Value::Array(items)) if !update.is_array() => {
                        append(items, update, target, &mut edits)
                    }
                    Some(node) => merge(node, update, target, &mut edits),
                    None => {}
                }
            }
        }
        let fault = edits.is_empty().then_some("changes nothing");
        changed.extend(edits.into_iter().map(|pointer| Place::new(&document.path, pointer)));
        fault
    }
}

/// The pointers of what `path` selects; `None` if it is not a JSONPath, which is reported.
fn select(path: &str, root: &Value, place: Place, report: &mut Report) -> Option<Vec<String>> {
    // The parser takes time exponential in the depth of a filter.
    const MAX_DEPTH: usize = 8;
    let is_too_deep = limits::too_deep_at(path, b"([", b")]", MAX_DEPTH).is_some();
    let parsed = match is_too_deep {
        true => Err(format!("its brackets nest more than {MAX_DEPTH} deep")),
        false => JsonPath::parse(path).map_err(|error| error.to_string()),
    };
    match parsed {
        Ok(path) => {
            Some(path.query_located(root).locations().map(|at| at.to_json_pointer()).collect())
        }
        Err(error) => {
            report
                .error("bad-ruling", format!("this is not a JSONPath (RFC 9535): {error}"))
                .at(place)
                .help("write keys that are not plain words in brackets: `$.paths['/pets'].get['x-internal']`");
            None
        }
    }
}

fn remove(root: &mut Value, target: &str) -> Option<Value> {
    let (parent, key) = pointer::split(target)?;
    match root.pointer_mut(parent)? {
        Value::Object(members) => members.shift_remove(&*key),
        Value::Array(items) => {
            key.parse().ok().filter(|&index| index < items.len()).map(|index| items.remove(index))
        }
        _ => None,
    }
}

fn merge(node: &mut Value, update: &Value, at: &str, edits: &mut Vec<String>) {
    match (node, update) {
        (Value::Object(members), Value::Object(updates)) => {
            for (key, update) in updates {
                let at = pointer::child(at, key);
                match members.get_mut(key) {
                    Some(member) => merge(member, update, &at, edits),
                    None => {
                        members.insert(key.clone(), update.clone());
                        edits.push(at);
                    }
                }
            }
        }
        (Value::Array(items), Value::Array(updates)) => {
            updates.iter().for_each(|update| append(items, update, at, edits))
        }
        (node, _) if node != update => {
            node.clone_from(update);
            edits.push(at.to_owned());
        }
        _ => {}
    }
}

/// An item that is already there is not added again, so a ruling that upstream adopts goes stale.
fn append(items: &mut Vec<Value>, item: &Value, at: &str, edits: &mut Vec<String>) {
    if !items.contains(item) {
        edits.push(format!("{at}/{}", items.len()));
        items.push(item.clone());
    }
}
