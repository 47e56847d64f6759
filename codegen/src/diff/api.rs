//! Reads a document's operations into plain values that compare directly.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::Value;

use crate::bundle::{Bundle, OperationSite};
use crate::compare::{Flow, Graph, Use, canonical};
use crate::json::{elements, entries};

/// Callbacks may refer back to the path items that hold them; real ones do not nest at all.
const MOST_CALLBACK_DEPTH: usize = 1;

static ANY: Value = Value::Bool(true);

/// What one document promises.
pub(super) struct Api<'a> {
    pub(super) servers: &'a Value,
    /// By method and path, without the names of path parameters.
    pub(super) operations: IndexMap<String, Operation<'a>>,
    /// The root of a JSON Schema document.
    pub(super) root: Option<Use<'a>>,
    pub(super) schemas: IndexMap<String, Named<'a>>,
}

pub(super) struct Named<'a> {
    pub(super) schema: Use<'a>,
    /// Whether an operation, or the root of a JSON Schema, leads to it.
    pub(super) is_used: bool,
}

pub(super) struct Operation<'a> {
    pub(super) label: String,
    pub(super) node: &'a Value,
    /// The direction of its request, which is to the client for webhooks and callbacks.
    pub(super) request: Flow,
    /// Its own servers, if it overrides the document's.
    pub(super) servers: &'a Value,
    /// The sets of credentials of which any one will do.
    pub(super) security: BTreeSet<BTreeSet<String>>,
    /// Parameters and the body.
    pub(super) inputs: Parts<'a>,
    pub(super) responses: IndexMap<String, Response<'a>>,
}

pub(super) struct Response<'a> {
    pub(super) node: &'a Value,
    /// Headers and the body.
    pub(super) outputs: Parts<'a>,
}

pub(super) type Parts<'a> = IndexMap<String, Part<'a>>;

/// A parameter, a header or a body.
pub(super) struct Part<'a> {
    pub(super) kind: PartKind,
    pub(super) label: String,
    pub(super) node: &'a Value,
    pub(super) required: bool,
    /// How a parameter or header is written.
    pub(super) style: Option<String>,
    pub(super) is_scalar: bool,
    /// By media type. A parameter that has a `schema` has it under the empty one.
    pub(super) content: IndexMap<String, Media<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PartKind {
    Parameter,
    Header,
    Body,
    /// A `$ref` that leads nowhere, and is compared as text.
    Dangling,
}

pub(super) struct Media<'a> {
    pub(super) node: &'a Value,
    pub(super) schema: Use<'a>,
    /// The schema of each item of a stream.
    pub(super) item: Use<'a>,
    /// How the parts of a form are written.
    pub(super) encoding: BTreeSet<String>,
}

impl<'a> Api<'a> {
    pub(super) fn read(bundle: &'a Bundle, graph: &mut Graph<'a>) -> Self {
        let mut reader = Reader { bundle, graph, operations: IndexMap::new() };
        let root = (!bundle.is_openapi()).then(|| reader.graph.add(bundle, &bundle.root));
        if root.is_none() {
            for (path, item) in members(&bundle.root["paths"]) {
                reader.path_item(("", ""), path, item, Flow::ToServer, 0);
            }
            let webhooks = ["webhooks", "x-webhooks"].map(|key| &bundle.root[key]);
            for (name, item) in webhooks.into_iter().flat_map(entries) {
                reader.path_item(("webhook ", "webhook "), name, item, Flow::ToClient, 0);
            }
        }
        let Reader { operations, .. } = reader;
        let definitions = bundle.definitions().into_iter().filter(|each| !each.pointer.is_empty());
        let nodes: Vec<_> = definitions
            .filter_map(|each| {
                bundle.get(&each.pointer).map(|node| (each.name, node, graph.reaches(node)))
            })
            .collect();
        let named =
            |(name, node, is_used)| (name, Named { schema: graph.add(bundle, node), is_used });
        let schemas = nodes.into_iter().map(named).collect();
        Self { servers: &bundle.root["servers"], operations, root, schemas }
    }
}

struct Reader<'r, 'a> {
    bundle: &'a Bundle,
    graph: &'r mut Graph<'a>,
    operations: IndexMap<String, Operation<'a>>,
}

impl<'a> Reader<'_, 'a> {
    /// `prefixes` go before the key and the label of each operation.
    fn path_item(
        &mut self,
        prefixes: (&str, &str),
        path: &'a str,
        item: &'a Value,
        request: Flow,
        depth: usize,
    ) {
        let bundle = self.bundle;
        let field = |key: &str| item.get(key).unwrap_or(&bundle.resolve(item)[key]);
        let (template, variables) = split_path(path);
        let mut sites = Vec::new();
        bundle.add_operations("/paths", item, path, true, &mut sites);
        for OperationSite { method, value: node, .. } in sites {
            let method = method.to_uppercase();
            let mut key = format!("{}{method} {template}", prefixes.0);
            let label = format!("{}{method} {path}", prefixes.1);
            // Some documents have paths that differ only in the names of their parameters.
            if self.operations.contains_key(&key) {
                key.clone_from(&label);
            }
            let parameters =
                elements(field("parameters")).iter().chain(elements(&node["parameters"]));
            let mut inputs: Parts<'a> =
                parameters.map(|each| self.parameter(each, &variables)).collect();
            inputs.extend(dangling(node));
            inputs.extend(node.get("requestBody").and_then(|body| self.body(body, "request body")));
            let operation = Operation {
                label: label.clone(),
                node,
                request,
                servers: node.get("servers").unwrap_or(field("servers")),
                security: self.security(node.get("security").unwrap_or(&bundle.root["security"])),
                inputs,
                responses: members(&node["responses"])
                    .map(|(status, each)| self.response(status, each))
                    .collect(),
            };
            self.operations.insert(key.clone(), operation);
            let callbacks = entries(&node["callbacks"]).filter(|_| depth < MOST_CALLBACK_DEPTH);
            for (url, item) in callbacks.flat_map(|(_, callback)| members(bundle.resolve(callback)))
            {
                let prefixes = (format!("{key} callback {url} "), format!("{label} callback "));
                self.path_item(
                    (&prefixes.0, &prefixes.1),
                    url,
                    item,
                    request.reversed(),
                    depth + 1,
                );
            }
        }
    }

    fn parameter(&mut self, node: &'a Value, variables: &[&str]) -> (String, Part<'a>) {
        let node = self.bundle.resolve(node);
        if let Some(dangling) = dangling(node) {
            return dangling;
        }
        let [place, name] = ["in", "name"].map(|key| node[key].as_str().unwrap_or_default());
        let key = match variables.iter().position(|variable| *variable == name) {
            Some(position) if place == "path" => format!("path {position}"),
            _ if place == "header" => format!("header {}", name.to_lowercase()),
            _ => format!("{place} {name}"),
        };
        (key, self.value(PartKind::Parameter, format!("{place} parameter `{name}`"), place, node))
    }

    fn value(&mut self, kind: PartKind, label: String, place: &str, node: &'a Value) -> Part<'a> {
        let mut content = self.content(node);
        let (mut style, mut is_scalar) = (None, false);
        if content.is_empty() {
            let media = self.media(node);
            (style, is_scalar) =
                (Some(self::style(node, place)), self.graph.is_scalar(&media.schema));
            content.insert(String::new(), media);
        }
        Part {
            kind,
            label,
            node,
            required: place == "path" || node["required"] == true,
            style,
            is_scalar,
            content,
        }
    }

    fn body(&mut self, node: &'a Value, label: &str) -> Option<(String, Part<'a>)> {
        let node = self.bundle.resolve(node);
        let content = self.content(node);
        if content.is_empty() {
            return dangling(node);
        }
        let required = node["required"] == true;
        let part = Part {
            kind: PartKind::Body,
            label: label.to_owned(),
            node,
            required,
            style: None,
            is_scalar: false,
            content,
        };
        Some(("body".to_owned(), part))
    }

    fn response(&mut self, status: &str, node: &'a Value) -> (String, Response<'a>) {
        let resolved = self.bundle.resolve(node);
        let mut outputs = Parts::new();
        for (name, header) in entries(&resolved["headers"]) {
            let header = self.bundle.resolve(header);
            let (key, part) = dangling(header).unwrap_or_else(|| {
                let part =
                    self.value(PartKind::Header, format!("header `{name}`"), "header", header);
                (String::new(), part)
            });
            outputs.insert(format!("header {} {key}", name.to_lowercase()), part);
        }
        let body = self.body(resolved, "body");
        outputs.extend(
            body.map(|(key, part)| (key, Part { required: part.kind == PartKind::Body, ..part })),
        );
        (status.replace('x', "X"), Response { node, outputs })
    }

    fn content(&mut self, holder: &'a Value) -> IndexMap<String, Media<'a>> {
        let spelling = |media_type: &str| media_type.to_lowercase().replace(' ', "");
        entries(&holder["content"])
            .map(|(media_type, node)| (spelling(media_type), self.media(self.bundle.resolve(node))))
            .collect()
    }

    fn media(&mut self, node: &'a Value) -> Media<'a> {
        let item = node.get("itemSchema").or(node.get("x-specloom-item"));
        let [schema, item] = [node.get("schema"), item].map(|schema| match schema {
            Some(schema) => self.graph.add(self.bundle, schema),
            None => self.graph.add(self.bundle, &ANY).written_at(node),
        });
        let mut encoding = BTreeSet::new();
        for (name, part) in entries(&node["encoding"]) {
            encoding.extend(
                part.get("contentType").map(|media_type| format!("`{name}` as {media_type}")),
            );
            let style = style(part, "query");
            encoding.extend(
                (style != self::style(&ANY, "query")).then(|| format!("`{name}` as {style}")),
            );
        }
        Media { node, schema, item, encoding }
    }

    /// Spells each scheme by what is sent, since its name is not on the wire.
    fn security(&self, requirements: &Value) -> BTreeSet<BTreeSet<String>> {
        let credentials = |(name, scopes): (&str, &Value)| {
            let scheme =
                self.bundle.resolve(&self.bundle.root["components"]["securitySchemes"][name]);
            let text = |key: &str| scheme[key].as_str().unwrap_or_default();
            let sent = match text("type") {
                "http" => text("scheme").to_lowercase(),
                "apiKey" if text("in") == "header" => {
                    format!("key in header {}", text("name").to_lowercase())
                }
                "apiKey" => format!("key in {} {}", text("in"), text("name")),
                "oauth2" => {
                    let urls = entries(&scheme["flows"]).flat_map(|(_, flow)| {
                        ["authorizationUrl", "tokenUrl"].map(|key| &flow[key])
                    });
                    let urls: BTreeSet<_> = urls.filter_map(Value::as_str).collect();
                    format!("OAuth 2 at {}", Vec::from_iter(urls).join(" "))
                }
                "openIdConnect" => format!("OpenID Connect at {}", text("openIdConnectUrl")),
                "" => format!("undefined scheme {name}"),
                other => other.to_owned(),
            };
            let scopes = elements(scopes).iter().map(|scope| format!("scope {}", canonical(scope)));
            scopes.chain([sent]).collect::<Vec<_>>()
        };
        let alternatives =
            elements(requirements).iter().map(|each| entries(each).flat_map(credentials).collect());
        let alternatives: BTreeSet<_> = alternatives.collect();
        if alternatives.is_empty() { BTreeSet::from([BTreeSet::new()]) } else { alternatives }
    }
}

/// The members of an object that may also have extensions.
fn members(node: &Value) -> impl Iterator<Item = (&str, &Value)> {
    entries(node).filter(|(key, _)| !key.starts_with("x-"))
}

fn dangling(node: &Value) -> Option<(String, Part<'_>)> {
    let label = format!("dangling $ref {}", node.get("$ref")?);
    let (kind, content) = (PartKind::Dangling, IndexMap::new());
    Some((
        label.clone(),
        Part { kind, label, node, required: false, style: None, is_scalar: false, content },
    ))
}

/// The path with its variables emptied, and their names.
fn split_path(path: &str) -> (String, Vec<&str>) {
    let pieces: Vec<_> = path.split(['{', '}']).collect();
    let literals: Vec<_> = pieces.iter().copied().step_by(2).collect();
    (literals.join("{}"), pieces.into_iter().skip(1).step_by(2).collect())
}

/// How a value is written, with the defaults filled in.
fn style(node: &Value, place: &str) -> String {
    let style = node["style"].as_str().unwrap_or(if matches!(place, "query" | "cookie") {
        "form"
    } else {
        "simple"
    });
    let exploded = node["explode"].as_bool().unwrap_or(style == "form");
    let explode = if exploded { " exploded" } else { "" };
    let reserved = if node["allowReserved"] == true { " unescaped" } else { "" };
    format!("{style}{explode}{reserved}")
}
