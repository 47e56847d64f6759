//! Compares operations: their servers, security, parameters, bodies and responses.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::api::{Api, Media, Operation, Part, PartKind, Parts, Response};
use super::changes::{Changes, Scope};
use crate::bundle::server_url;
use crate::compare::{Effect, Flow, list, transition, verb};
use crate::json::elements;

pub(super) fn compare<'a>(old: &Api<'a>, new: &Api<'a>, changes: &mut Changes<'a>) {
    compare_servers(&Scope::document(), old.servers, new.servers, changes);
    for pair in paired(&old.operations, &new.operations) {
        let (operation, nodes) = (pair.latest, pair.map(|operation| operation.node));
        let scope = Scope::operation(&operation.label, operation.request);
        match (pair.old, pair.new) {
            (Some(old), Some(new)) => compare_operation(&scope, old, new, changes),
            (_, new) => {
                let effect = match (new, operation.request) {
                    (Some(_), Flow::ToServer) => Effect::WIDENS,
                    // A client that knows of no such call never asks for it.
                    (Some(_), Flow::ToClient) => Effect::NONE,
                    (None, _) => Effect::WITHDRAWS,
                };
                let kind = if new.is_some() { "operation-added" } else { "operation-removed" };
                changes.add(
                    &scope,
                    kind,
                    format!("{} operation", verb(new.is_some())),
                    effect,
                    nodes,
                );
            }
        }
    }
}

fn compare_operation<'a>(
    scope: &Scope,
    old: &Operation<'a>,
    new: &Operation<'a>,
    changes: &mut Changes<'a>,
) {
    compare_servers(scope, old.servers, new.servers, changes);
    let admits = |these: &Operation<'_>, those: &Operation<'_>| {
        those.security.iter().all(|held| these.security.iter().any(|needed| needed.is_subset(held)))
    };
    if old.security != new.security {
        let [was, is] = [old, new].map(|operation| {
            let spell = |needed: &BTreeSet<_>| {
                if needed.is_empty() { "none".to_owned() } else { list(needed) }
            };
            Some(operation.security.iter().map(spell).collect::<Vec<_>>().join(" or "))
        });
        let effect = Effect::new(!admits(new, old), !admits(old, new));
        changes.add(
            scope,
            "security-changed",
            transition("security", was, is),
            effect,
            [Some(old.node), Some(new.node)],
        );
    }
    compare_parts(scope, &old.inputs, &new.inputs, changes);
    for pair in paired(&old.responses, &new.responses) {
        let scope = scope.reversed().within(&format!("response {}", pair.key));
        // A status that one side does not list may fall under its range or its default.
        let (was, is) = (covering(&old.responses, pair.key), covering(&new.responses, pair.key));
        if pair.old.is_none() || pair.new.is_none() {
            let added = pair.new.is_some();
            // Any client must cope with a failure that it has not been told of.
            let is_success = pair.key.starts_with(['2', '3']);
            let in_range = [&old.responses, &new.responses]
                .iter()
                .all(|side| side.contains_key(&range(pair.key)));
            let effect =
                if is_success && !in_range { Effect::imposed(!added) } else { Effect::NONE };
            let kind = if added { "response-added" } else { "response-removed" };
            changes.add(
                &scope,
                kind,
                verb(added).to_owned(),
                effect,
                pair.map(|response| response.node),
            );
            if is_success && !in_range {
                continue;
            }
        }
        if let Some((was, is)) = was.zip(is) {
            compare_parts(&scope, &was.outputs, &is.outputs, changes);
        }
    }
}

fn range(status: &str) -> String {
    status.chars().take(1).chain(['X', 'X']).collect()
}

fn covering<'r, 'a>(
    responses: &'r IndexMap<String, Response<'a>>,
    status: &str,
) -> Option<&'r Response<'a>> {
    [status, &range(status), "default"].iter().find_map(|key| responses.get(*key))
}

fn compare_servers<'a>(scope: &Scope, old: &'a Value, new: &'a Value, changes: &mut Changes<'a>) {
    let [old, new] = [old, new].map(|servers| -> IndexMap<_, _> {
        let url = |server: &'a Value| {
            Some((server_url(server)?.trim_end_matches('/').to_owned(), server))
        };
        elements(servers).iter().filter_map(url).collect()
    });
    for pair in paired(&old, &new).filter(|pair| pair.old.is_none() || pair.new.is_none()) {
        let added = pair.new.is_some();
        let (kind, effect) = if added {
            ("server-added", Effect::NONE)
        } else {
            ("server-removed", Effect::WITHDRAWS)
        };
        changes.add(
            scope,
            kind,
            format!("{} server {:?}", verb(added), pair.key),
            effect,
            pair.map(|server| *server),
        );
    }
}

fn compare_parts<'a>(scope: &Scope, old: &Parts<'a>, new: &Parts<'a>, changes: &mut Changes<'a>) {
    for pair in paired(old, new) {
        let (part, nodes) = (pair.latest, pair.map(|part| part.node));
        let scope = scope.within(&part.label);
        if let (Some(old), Some(new)) = (pair.old, pair.new) {
            compare_part(&scope, old, new, changes);
            continue;
        }
        let added = pair.new.is_some();
        let [if_added, if_removed] = match part.kind {
            PartKind::Parameter => ["parameter-added", "parameter-removed"],
            PartKind::Header => ["header-added", "header-removed"],
            PartKind::Body => ["body-added", "body-removed"],
            PartKind::Dangling => ["reference-added", "reference-removed"],
        };
        let mut effect = if added { Effect::NONE } else { Effect::WITHDRAWS };
        let mut text = verb(added).to_owned();
        if part.required {
            effect = effect | Effect::imposed(added);
            text += if added { ", required" } else { "" };
        }
        changes.add(&scope, if added { if_added } else { if_removed }, text, effect, nodes);
    }
}

fn compare_part<'a>(scope: &Scope, old: &Part<'a>, new: &Part<'a>, changes: &mut Changes<'a>) {
    let nodes = [Some(old.node), Some(new.node)];
    if old.required != new.required {
        let text = if new.required { "is now required" } else { "is no longer required" };
        changes.add(
            scope,
            "required-changed",
            text.to_owned(),
            Effect::imposed(new.required),
            nodes,
        );
    }
    // `explode` does nothing to a scalar.
    let is_scalar = old.is_scalar || new.is_scalar;
    let [was, is] = [old, new].map(|part| {
        let style = part.style.as_ref()?;
        Some(if is_scalar { style.replace(" exploded", "") } else { style.clone() })
    });
    if was != is {
        changes.add(scope, "style-changed", transition("style", was, is), Effect::BOTH, nodes);
    }
    for pair in paired(&old.content, &new.content) {
        let (was, is) = (accepting(old, pair.key), accepting(new, pair.key));
        if !pair.key.is_empty() && (pair.old.is_none() || pair.new.is_none()) {
            let added = pair.new.is_some();
            // The caller picks the media type in both directions, by `Content-Type` or `Accept`.
            let effect =
                if was.is_some() && is.is_some() { Effect::NONE } else { Effect::imposed(!added) };
            let kind = if added { "media-type-added" } else { "media-type-removed" };
            let text = format!("{} media type {}", verb(added), pair.key);
            changes.add(&scope.as_request(), kind, text, effect, pair.map(|media| media.node));
        }
        let Some((was, is)) = was.zip(is) else {
            continue;
        };
        let scope = if new.content.len() > 1 {
            scope.within(&format!("({})", pair.key))
        } else {
            scope.clone()
        };
        if was.encoding != is.encoding {
            let [old, new] = [&was.encoding - &is.encoding, &is.encoding - &was.encoding];
            let [old, new] = [old, new].map(|parts| (!parts.is_empty()).then(|| list(parts)));
            changes.add(
                &scope,
                "style-changed",
                transition("encoding", old, new),
                Effect::BOTH,
                [Some(was.node), Some(is.node)],
            );
        }
        if pair.key.is_empty() {
            changes.as_text(&scope, was.schema, is.schema);
        } else {
            changes.directed(&scope, was.schema, is.schema);
        }
        changes.directed(&scope.within("item"), was.item, is.item);
    }
}

/// The most specific entry that covers a media type.
fn accepting<'p, 'a>(part: &'p Part<'a>, media_type: &str) -> Option<&'p Media<'a>> {
    let essence = media_type.split(';').next()?;
    let family = format!("{}/*", essence.split('/').next()?);
    [media_type, essence, &family, "*/*"].iter().find_map(|key| part.content.get(*key))
}

/// What one key names on each side. At least one side has it.
struct Paired<'m, T> {
    key: &'m str,
    old: Option<&'m T>,
    new: Option<&'m T>,
    latest: &'m T,
}

impl<T> Paired<'_, T> {
    fn map<U>(&self, part: impl Fn(&T) -> U) -> [Option<U>; 2] {
        [self.old.map(&part), self.new.map(&part)]
    }
}

/// What is gone, then what is in the new map, in its order.
fn paired<'m, T>(
    old: &'m IndexMap<String, T>,
    new: &'m IndexMap<String, T>,
) -> impl Iterator<Item = Paired<'m, T>> {
    let gone = old.iter().filter(|(key, _)| !new.contains_key(*key));
    gone.chain(new).map(|(key, latest)| Paired {
        key,
        old: old.get(key),
        new: new.get(key),
        latest,
    })
}
