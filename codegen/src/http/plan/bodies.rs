//! Plans the bodies of requests and replies.

use super::params::{name_fields, record};
use super::schema::Schema;
use super::{Planner, docs, skeleton};
use crate::http::model::{Case, Choice, Content, Field, Payload, Record};
use crate::lower::Node;
use crate::names::{self, Scope, Wish};
use crate::plan::Ty;

const LINES: [&str; 6] = ["x-ndjson", "ndjson", "jsonl", "jsonlines", "x-jsonlines", "stream+json"];

/// What an operation may answer.
pub(super) struct Replies {
    pub(super) output: Choice,
    pub(super) headers: Option<Record>,
    pub(super) error: Choice,
}

impl<'a> Planner<'a> {
    pub(super) fn request_body(&mut self, operation: &str, node: Option<&Node<'a>>) -> Choice {
        let cases = node.map(|node| self.cases(node, "", Some(operation))).unwrap_or_default();
        choice(format!("{operation}Body"), cases)
    }

    pub(super) fn replies(&mut self, name: &str, operation: &Node<'a>, method: &str) -> Replies {
        let (mut successes, mut failures) = (Vec::new(), Vec::new());
        for (key, node) in operation.members("responses") {
            match skeleton::status(key).or((key == "default").then(|| key.to_owned())) {
                Some(status) if status.as_str() < "4" => {
                    successes.push((status, node.follow(self.bundle)))
                }
                Some(status) => failures.push((status, node.follow(self.bundle))),
                None if key.starts_with("x-") => {}
                None => self.refuse(
                    "bad-status",
                    format!("`{key}` is not a status"),
                    &node,
                    "write a code such as 200, a range such as 4XX, or `default`",
                ),
            }
        }
        successes.sort_by(|one, other| one.0.cmp(&other.0));
        if successes.is_empty() {
            let default = failures.iter().find(|(status, _)| status == "default");
            successes.extend(default.map(|(_, node)| ("2XX".to_owned(), node.clone())));
        }

        let mut outputs = Vec::new();
        for (status, node) in &successes {
            let has_body = method != "HEAD" && !matches!(&**status, "204" | "304");
            let cases = if has_body { self.cases(node, status, None) } else { Vec::new() };
            let empty = cases.is_empty().then(|| bare(status, "", docs(node), Payload::Empty));
            outputs.extend(cases.into_iter().chain(empty));
        }
        if outputs.is_empty() {
            outputs.push(bare("2XX", "*/*", String::new(), Payload::Binary));
        }
        let nodes: Vec<_> = successes.into_iter().map(|(_, node)| node).collect();
        let headers = self.headers(&nodes);
        let errors = self.errors(&failures);
        Replies {
            output: choice(format!("{name}Output"), outputs),
            headers: record(format!("{name}Headers"), headers),
            error: choice(format!("{name}Error"), errors),
        }
    }

    /// One case for each type of error body. Bytes gain nothing from a case, so they get none.
    fn errors(&mut self, failures: &[(String, Node<'a>)]) -> Vec<Case> {
        let mut errors = Vec::<Case>::new();
        for (status, node) in failures {
            for case in self.cases(node, status, None) {
                let same = errors.iter_mut().find(|other| match (&other.payload, &case.payload) {
                    (Payload::Json(one), Payload::Json(other)) => one == other,
                    (Payload::Text, Payload::Text) => true,
                    _ => false,
                });
                match (same, &case.payload) {
                    (Some(same), _) if same.statuses.ends_with(status) => {}
                    (Some(same), _) => {
                        same.statuses = format!("{} {status}", same.statuses);
                        same.docs.clear();
                    }
                    (None, Payload::Json(_) | Payload::Text | Payload::Form(..)) => {
                        errors.push(case)
                    }
                    (None, _) => {}
                }
            }
        }
        errors
    }

    /// A case for each content type of `holder`, JSON first. Only a request has an `operation`.
    fn cases(&mut self, holder: &Node<'a>, status: &str, operation: Option<&str>) -> Vec<Case> {
        let mut cases = Vec::<Case>::new();
        let json = self.bundle.resolve(&holder.value["content"]["application/json"]).get("schema");
        for (media_type, media) in holder.members("content") {
            // ASP.NET lists every name that its JSON goes by.
            let is_alias = match media_type {
                "text/json" | "application/*+json" => true,
                "text/plain" => {
                    operation.is_none() && self.schema(media.child("schema")).is_container()
                }
                _ => false,
            };
            if is_alias && json.is_some() && media.value.get("schema") == json {
                continue;
            }
            // A second spelling of a multipart form would define its struct again.
            if cases.iter().any(|case| matches!(case.payload, Payload::Multipart(_)))
                && media_type.to_lowercase().starts_with("multipart/form-data")
            {
                continue;
            }
            if !media_type.contains('/')
                || media_type.chars().any(|c| !c.is_ascii() || c.is_control())
            {
                let message = format!("{media_type:?} is not a media type");
                self.refuse(
                    "bad-media-type",
                    message,
                    &media,
                    "write one such as application/json",
                );
                continue;
            }
            let payload = self.payload(media_type, &media.follow(self.bundle), operation);
            cases.push(bare(status, media_type, docs(holder), payload));
        }
        cases.sort_by_key(|case| !matches!(case.payload, Payload::Json(_)));
        let is_alone = cases.len() == 1;
        for case in &mut cases {
            let kind = match &case.payload {
                Payload::Json(_) if operation.is_some() => "Json",
                Payload::Json(_) | Payload::Empty => "",
                _ if is_alone && operation.is_none() => "",
                Payload::Form(..) => "Form",
                Payload::Multipart(_) => "Multipart",
                Payload::Events(_) => "Events",
                Payload::Lines(_) => "Lines",
                Payload::Text
                    if case.media_type.contains("plain") || case.media_type.contains('*') =>
                {
                    "Text"
                }
                _ if case.media_type.contains("octet-stream") || case.media_type.contains('*') => {
                    "Binary"
                }
                _ => &names::type_name(subtype(&case.media_type)),
            };
            case.variant += kind;
        }
        cases
    }

    fn payload(&mut self, media_type: &str, media: &Node<'a>, operation: Option<&str>) -> Payload {
        let media_type = media_type.to_lowercase();
        let essence = media_type.split(';').next().unwrap_or_default().trim();
        let node = media.child("schema");
        let schema = self.schema(node.clone());
        let is_json = essence.ends_with("/json") || essence.ends_with("+json");
        let item = media.child("x-specloom-item").or(media.child("itemSchema"));
        match (essence, operation) {
            ("text/event-stream", _) => Payload::Events(self.event_data(media, &schema)),
            _ if LINES.contains(&subtype(essence))
                || (is_json && (item.is_some() || media_type.contains("stream="))) =>
            {
                Payload::Lines(
                    self.ty(item.or_else(|| stream_item(node, &schema)).as_ref(), Ty::Any),
                )
            }
            ("application/x-www-form-urlencoded", _) => {
                let encodings = media.child("encoding");
                let declared = schema.properties().into_iter();
                let mut params: Vec<_> = declared
                    .map(|(name, nodes)| {
                        self.form_param(
                            name,
                            nodes,
                            encodings.as_ref().and_then(|all| all.child(name)),
                        )
                    })
                    .collect();
                params.extend(
                    schema
                        .keyword("additionalProperties")
                        .filter(|rest| rest.value.is_object())
                        .map(|rest| self.form_param("", vec![rest], None)),
                );
                Payload::Form(self.ty(node.as_ref(), Ty::Any), params)
            }
            ("multipart/form-data", Some(operation)) => {
                Payload::Multipart(self.form(operation, media, &schema))
            }
            _ if schema.is_binary() => Payload::Binary,
            _ if is_json || (essence == "*/*" && schema.is_container()) => {
                Payload::Json(self.ty(node.as_ref(), Ty::Any))
            }
            _ if essence.starts_with("text/") => Payload::Text,
            _ => Payload::Binary,
        }
    }

    /// The type of each event's data, if that is JSON.
    ///
    /// `itemSchema` describes the whole event. An older document's `schema` describes the data,
    /// unless its properties are those of an event.
    fn event_data(&self, media: &Node<'a>, schema: &Schema<'a>) -> Option<Ty> {
        let ty = |node: &Node<'a>| self.ty(Some(node), Ty::Any);
        if let Some(item) = media.child("x-specloom-item") {
            return Some(ty(&item));
        }
        let whole = media.child("itemSchema");
        let item = whole.clone().or_else(|| stream_item(media.child("schema"), schema))?;
        let event = self.schema([item.clone()]);
        let fields = event.properties();
        let is_event = fields.contains_key("data")
            && fields.keys().all(|key| matches!(*key, "data" | "event" | "id" | "retry"));
        if whole.is_none() && !is_event {
            return Some(ty(&item));
        }
        let json = |data: &Node<'a>| {
            let schema = self.schema([data.clone()]);
            schema.keyword("contentSchema").or_else(|| schema.is_container().then(|| data.clone()))
        };
        let types: Vec<_> = fields.get("data")?.iter().map(|it| Some(ty(&json(it)?))).collect();
        if !event.is_union() {
            return types.into_iter().flatten().next();
        }
        let types: Vec<_> = types.into_iter().collect::<Option<_>>()?;
        Some(if types.iter().all(|ty| *ty == types[0]) { types[0].clone() } else { Ty::Any })
    }

    /// Whether a part of this schema, with this `contentType` in its encoding, is a file.
    fn is_file(&self, schema: &Schema<'a>, content_type: &str) -> bool {
        let is_text = ["text/", "json", "xml"].iter().any(|word| content_type.contains(word));
        let is_encoded = schema.keyword("contentEncoding").or(schema.keyword("format")).is_some();
        // Since 3.1, bytes have no type.
        let is_dated = self.bundle.root["openapi"].as_str().is_some_and(|it| it.starts_with("3.0"));
        let is_bytes = match content_type {
            "" => schema.is_untyped() && !is_dated,
            _ => (schema.is_untyped() || schema.has_type("string")) && !is_text,
        };
        schema.is_binary() || (is_bytes && !is_encoded)
    }

    fn form(&mut self, operation: &str, media: &Node<'a>, schema: &Schema<'a>) -> Record {
        let mut fields = Vec::new();
        for (name, nodes) in schema.properties() {
            let encoding = media.child("encoding").and_then(|all| all.child(name));
            let own = self.schema(nodes.clone());
            let given = encoding.as_ref().map_or("", |encoding| encoding.text("contentType"));
            let content_type = Some(given).filter(|it| !it.is_empty()).or_else(|| {
                own.keyword("contentMediaType")
                    .or(own.items().keyword("contentMediaType"))?
                    .value
                    .as_str()
            });
            let content_type =
                content_type.filter(|it| it.contains('/') && !it.contains([',', '*']));
            let content_type = content_type.unwrap_or("application/octet-stream").to_owned();
            let mut is_required = schema.requires(name);
            let content = if self.is_file(&own.items(), given) {
                Content::Files(content_type)
            } else if self.is_file(&own, given) {
                Content::File(content_type)
            } else {
                // Branches of a union may each give the field another type.
                let is_agreed = nodes.iter().all(|node| node.value == nodes[0].value);
                let (ty, is_nullable) =
                    self.bare_ty(Some(&nodes[0]).filter(|_| is_agreed), Ty::Any);
                is_required &= !is_nullable;
                self.value(ty, &own)
            };
            let docs = docs(&nodes[0]);
            fields.push(Field {
                name: String::new(),
                docs,
                content,
                is_required,
                param: self.form_param(name, nodes, encoding),
            });
        }
        name_fields(&mut fields, &["extra"]);
        Record { name: format!("{operation}Form"), fields }
    }
}

fn choice(name: String, mut cases: Vec<Case>) -> Choice {
    let wishes = cases.iter().map(|case| Wish {
        name: case.variant.clone(),
        rank: u8::from(case.media_type != "application/json"),
        identity: &case.media_type,
    });
    let granted = Scope::default().grant(&Vec::from_iter(wishes), |index| {
        let Case { statuses, media_type, .. } = &cases[index];
        [subtype(media_type), media_type]
            .map(|words| status_name(statuses) + &names::type_name(words))
            .into()
    });
    cases.iter_mut().zip(granted).for_each(|(case, variant)| case.variant = variant);
    Choice { name, cases }
}

/// Before `itemSchema`, documents described a stream by one item, or as a list of them.
fn stream_item<'a>(node: Option<Node<'a>>, schema: &Schema<'a>) -> Option<Node<'a>> {
    schema.keyword("items").or(node.filter(|_| schema.is_container()))
}

fn bare(status: &str, media_type: &str, docs: String, payload: Payload) -> Case {
    Case {
        variant: status_name(status),
        statuses: status.to_owned(),
        media_type: media_type.to_owned(),
        docs,
        payload,
    }
}

fn subtype(media_type: &str) -> &str {
    media_type.split_once('/').map_or(media_type, |(_, subtype)| subtype)
}

/// The name of the first of `statuses`.
fn status_name(statuses: &str) -> String {
    let status = statuses.split(' ').next().unwrap_or_default();
    let reason =
        ::http::StatusCode::from_bytes(status.as_bytes()).ok().and_then(|it| it.canonical_reason());
    match (reason, status) {
        (Some(reason), _) => names::type_name(&reason.to_lowercase()),
        (_, "") => String::new(),
        (_, "2XX") => "Success".to_owned(),
        (_, "3XX") => "Redirection".to_owned(),
        (_, "4XX") => "ClientError".to_owned(),
        (_, "5XX") => "ServerError".to_owned(),
        (_, "default") => "Default".to_owned(),
        _ => format!("Status{}", status.to_lowercase()),
    }
}
