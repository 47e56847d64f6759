//! Holds an OpenAPI document and its JSON Schema to one meaning for each name that both define.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::bundle::Bundle;
use crate::bundle::keywords::DEFINITIONS;
use crate::compare::{self, Comparison, Difference, Graph, Link, Pointers, Site};
use crate::json::entries;
use crate::pointer::{self, ancestors, below};
use crate::report::Report;
use crate::rulings::{Applied, Ruling};

/// The OpenAPI document and the schema file, as indexes and by the keys of a ruling's `prefer`.
const OPENAPI: usize = 0;
const SCHEMA: usize = 1;
const SIDES: [&str; 2] = ["openapi", "schema"];
/// Where a replaced definition is kept for the sake of references to its parts.
const REPLACED: &str = "x-specloom-replaced";

/// A name that both files define, and its definition in each.
struct Shared<'a> {
    name: &'a str,
    pointers: [String; 2],
    nodes: [&'a Value; 2],
}

/// Reports each difference that no ruling settles, then leaves one definition of each name: the
/// other becomes a reference to it.
pub(crate) fn reconcile(bundle: &mut Bundle, applied: &Applied, report: &mut Report) {
    let winners = judge(bundle, applied, report);
    if winners.is_empty() {
        return;
    }
    let mut kept = HashSet::new();
    redirect(&mut bundle.root, &winners, &mut kept);
    for (loser, winner) in &winners {
        if let Some(node) = bundle.root.pointer_mut(loser) {
            let replaced = std::mem::replace(node, json!({ "$ref": format!("#{winner}") }));
            if kept.contains(loser) {
                node[REPLACED] = replaced;
            }
        }
    }
}

/// Maps the pointer of each definition that gives way to that of the one that stands.
fn judge(bundle: &Bundle, applied: &Applied, report: &mut Report) -> HashMap<String, String> {
    let shared = shared_names(bundle);
    let mut graph = Graph::default();
    let uses: Vec<_> =
        shared.iter().map(|each| each.nodes.map(|node| graph.add(bundle, node))).collect();
    // A definition that is written in terms of its namesake is no second opinion.
    let is_derived = |&Shared { nodes: [one, other], .. }| {
        graph.builds_on(bundle, one, other) || graph.builds_on(bundle, other, one)
    };
    let derived: Vec<_> = shared.iter().map(is_derived).collect();
    let mut comparison = Comparison::new(graph);
    let links: Vec<_> = uses.iter().map(|&[old, new]| comparison.link(old, new)).collect();
    if comparison.is_cut_short() {
        compare::refuse(report);
        return HashMap::new();
    }

    let judge = Judge { bundle, applied, pointers: OnceCell::new() };
    let reached: Vec<_> = links.iter().map(|link| comparison.reach(link, |_| true)).collect();
    let homes: HashMap<_, _> = (shared.iter().zip(&reached))
        .flat_map(|(each, reached)| {
            each.pointers.iter().map(move |pointer| (pointer.as_str(), reached))
        })
        .collect();
    let mut disputed = HashSet::new();
    let mut winners = HashMap::new();
    for ((each, root), _) in shared.iter().zip(&links).zip(derived).filter(|(_, derived)| !derived)
    {
        let mended = each.pointers.each_ref().map(|pointer| judge.any_change(pointer, |_| true));
        let preferred =
            preferences(applied).find(|(.., name)| *name == each.name).map(|(_, side, _)| side);
        let winner = preferred.unwrap_or(if mended == [false, true] { SCHEMA } else { OPENAPI });
        winners.insert(each.pointers[1 - winner].clone(), each.pointers[winner].clone());

        for found in
            comparison.reach(root, |link| preferred.is_some() || !judge.is_recomposed(link, winner))
        {
            let difference = comparison.difference(found.0);
            let sites = [&difference.old, &difference.new];
            // What lies in another shared definition, and is a difference there too, is judged there.
            let at = judge.pointers().of(sites[usize::from(difference.new.present)].holders[0]);
            let home = ancestors(&at).find(|pointer| homes.contains_key(pointer));
            let is_elsewhere = home.is_some_and(|home| {
                each.pointers.iter().all(|own| own != home)
                    && homes[home].contains(&(found.0, false))
            });
            // JSON Schema has no `discriminator`, so the schema file may well lack it.
            if is_elsewhere || difference.kind == "discriminator-changed" {
                continue;
            }
            disputed.insert(each.name);
            if preferred.is_none() && !judge.is_mended(sites[winner]) {
                judge.dispute(each.name, difference, report);
            }
        }
    }
    check_preferences(applied, &disputed, report);
    winners
}

fn shared_names(bundle: &Bundle) -> Vec<Shared<'_>> {
    const COMPONENTS: &str = "/components/schemas";
    let (Some(file), Some(components)) = (&bundle.schema_file, bundle.get(COMPONENTS)) else {
        return Vec::new();
    };
    let share = |(name, ours)| {
        DEFINITIONS.iter().find_map(|keyword| {
            let pointer = pointer::child(&pointer::child(file, keyword), name);
            let nodes = [ours, bundle.get(&pointer)?];
            Some(Shared { name, nodes, pointers: [pointer::child(COMPONENTS, name), pointer] })
        })
    };
    entries(components).filter_map(share).collect()
}

/// Each name that a ruling prefers, with the ruling and the side that it prefers.
fn preferences(applied: &Applied) -> impl Iterator<Item = (&Ruling, usize, &str)> {
    applied.rulings.iter().flat_map(|ruling| {
        let sides = [(OPENAPI, &ruling.prefer.openapi), (SCHEMA, &ruling.prefer.schema)];
        sides.into_iter().flat_map(move |(side, names)| {
            names.iter().map(move |name| (ruling, side, name.as_str()))
        })
    })
}

fn check_preferences(applied: &Applied, disputed: &HashSet<&str>, report: &mut Report) {
    let mut settled = HashSet::new();
    for (ruling, side, name) in preferences(applied) {
        let reason = match (disputed.contains(name), settled.insert(name)) {
            (true, true) => continue,
            (true, false) => "an earlier preference has settled it",
            (false, _) => "the two files do not disagree on it",
        };
        let message =
            format!("{} prefers the {} file for `{name}`, but {reason}", ruling.id, SIDES[side]);
        report
            .error("stale-ruling", message)
            .at(ruling.place.clone())
            .help("take the name out of `prefer`, and delete the ruling if nothing is left of it");
    }
}

/// Relates differences to what the rulings changed.
struct Judge<'a> {
    bundle: &'a Bundle,
    applied: &'a Applied,
    /// Not needed while the files agree.
    pointers: OnceCell<Pointers<'a>>,
}

impl<'a> Judge<'a> {
    fn pointers(&self) -> &Pointers<'a> {
        self.pointers.get_or_init(|| Pointers::new(&self.bundle.root))
    }

    /// Whether a ruling wrote the whole node at `pointer`, or a part whose path passes `test`.
    fn any_change(&self, pointer: &str, test: impl Fn(&str) -> bool) -> bool {
        let place = self.bundle.place(pointer);
        self.applied.changed.iter().filter(|changed| changed.file == place.file).any(|changed| {
            below(&place.pointer, &changed.pointer).is_some()
                || below(&changed.pointer, &place.pointer).is_some_and(&test)
        })
    }

    fn is_mended(&self, site: &Site<'a>) -> bool {
        let wanted = path(&site.tail);
        let touches = |changed: &str| {
            let changed = path(changed);
            !is_wording(&changed) && changed.iter().zip(&wanted).all(|(one, other)| one == other)
        };
        site.holders.iter().any(|holder| self.any_change(&self.pointers().of(holder), touches))
    }

    /// Whether a ruling made the winner's schema of a position refer to, or consist of, other
    /// schemas. The differences that follow from that lie in those, where nothing was changed.
    fn is_recomposed(&self, link: &Link<'a>, winner: usize) -> bool {
        let composes = |changed: &str| {
            let changed = path(changed);
            matches!(
                changed[..],
                ["$ref" | "allOf" | "anyOf" | "oneOf"]
                    | ["allOf" | "anyOf" | "oneOf", _]
                    | ["allOf" | "anyOf" | "oneOf", _, "$ref" | "type"]
            )
        };
        link.differs()
            && self.any_change(&self.pointers().of([link.old, link.new][winner].node), composes)
    }

    fn dispute(&self, name: &str, difference: &Difference<'a>, report: &mut Report) {
        let [ours, theirs] = [&difference.old, &difference.new]
            .map(|site| self.bundle.place(&self.pointers().of_site(site)));
        let (here, there) = if difference.new.present { (theirs, ours) } else { (ours, theirs) };
        let message = format!(
            "`{name}` differs from the OpenAPI document to the schema file: {} (compare {}#{})",
            difference.text,
            there.file.display(),
            there.pointer,
        );
        report.error("unruled-conflict", message).at(here).help(format!(
            "add a ruling with `prefer: {{openapi: [{name}]}}` or `prefer: {{schema: [{name}]}}`, or one whose action mends it"
        ));
    }
}

/// The tokens of a pointer into a schema, the first under one name for keywords that the
/// comparison, or the upgrade to one dialect, folds together.
fn path(tail: &str) -> Vec<&str> {
    let mut tokens: Vec<_> = tail.split('/').skip(1).collect();
    if let Some(keyword) = tokens.first_mut() {
        *keyword = match *keyword {
            "nullable" | "enum" | "const" => "type",
            "exclusiveMinimum" => "minimum",
            "exclusiveMaximum" => "maximum",
            other => other,
        };
    }
    tokens
}

fn is_wording(path: &[&str]) -> bool {
    let is_note = |key: &str| {
        key.starts_with("x-") || matches!(key, "description" | "title" | "example" | "examples")
    };
    match path {
        [.., "properties", _] => false,
        [.., last] => is_note(last),
        [] => false,
    }
}

/// Points references to the parts of losing definitions at where those will be kept.
fn redirect(root: &mut Value, winners: &HashMap<String, String>, kept: &mut HashSet<String>) {
    let mut stack = vec![root];
    while let Some(node) = stack.pop() {
        if let Some(Value::String(reference)) = node.get_mut("$ref")
            && let Some(target) = reference.strip_prefix('#').map(str::to_owned)
            && let Some(loser) =
                ancestors(&target).skip(1).find(|above| winners.contains_key(*above))
        {
            kept.insert(loser.to_owned());
            *reference = format!("#{loser}/{REPLACED}{}", &target[loser.len()..]);
        }
        match node {
            Value::Object(members) => stack.extend(members.values_mut()),
            Value::Array(items) => stack.extend(items),
            _ => {}
        }
    }
}
