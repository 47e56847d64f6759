//! Walks two schemas side by side, wherever they are not the same.

use std::collections::HashSet;
use std::ptr::from_ref;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::classes::Classes;
use super::facts::transition;
use super::graph::Graph;
use super::shape::{Said, Shape, Slot, Types, Use};
use super::{Difference, Effect, Flow, MOST_STEPS, Site};

/// The differences between pairs of schemas in a graph, each found and listed once.
pub(crate) struct Comparison<'a> {
    sides: Sides<'a>,
    found: Found<'a>,
    /// What was found for each of `found.pairs`, in the same order.
    steps: Vec<Step<'a>>,
    work: usize,
}

/// The old and the new schema of one position.
#[derive(Debug)]
pub(crate) struct Link<'a> {
    pub(crate) old: Use<'a>,
    pub(crate) new: Use<'a>,
    /// The position is under `not` or `if`, where allowing more may mean allowing less.
    pub(super) inverted: bool,
    differences: Vec<usize>,
    /// The pair of shapes, if they differ.
    step: Option<usize>,
}

impl Link<'_> {
    pub(crate) fn differs(&self) -> bool {
        self.step.is_some() || !self.differences.is_empty()
    }

    /// The one direction in which the position travels, if it is the same on both sides.
    pub(crate) fn only(&self) -> Option<Flow> {
        self.old.only().filter(|&flow| self.new.only() == Some(flow))
    }
}

#[derive(Default)]
struct Step<'a> {
    differences: Vec<usize>,
    links: Vec<Link<'a>>,
}

/// The shapes of both sides.
pub(super) struct Sides<'a> {
    pub(super) shapes: Vec<Shape<'a>>,
    pub(super) classes: Classes,
}

type Identity = (String, Effect, [Option<(*const Value, String)>; 2]);

#[derive(Default)]
struct Found<'a> {
    differences: IndexMap<Identity, Difference<'a>>,
    pairs: IndexSet<(usize, usize)>,
}

/// Two shapes while they are being compared.
pub(super) struct Pair<'c, 'a> {
    pub(super) sides: &'c Sides<'a>,
    pub(super) old: &'c Shape<'a>,
    pub(super) new: &'c Shape<'a>,
    pub(super) ids: (usize, usize),
    found: &'c mut Found<'a>,
    step: Step<'a>,
}

impl<'a> Comparison<'a> {
    pub(crate) fn new(graph: Graph<'a>) -> Self {
        let work = if graph.flattener.is_spent() { MOST_STEPS + 1 } else { 0 };
        let sides = Sides { classes: Classes::of(&graph.shapes), shapes: graph.shapes };
        Self { sides, found: Found::default(), steps: Vec::new(), work }
    }

    /// Whether a limit cut the comparison short, so that its results must not be used.
    pub(crate) fn is_cut_short(&self) -> bool {
        self.work > MOST_STEPS
    }

    /// A number that is equal for schemas that allow the same values other than null.
    pub(crate) fn class(&self, used: &Use<'_>) -> usize {
        self.sides.classes.class(used)
    }

    /// The items of `list`, if `one` is a scalar and `list` is an array that may have one item.
    pub(crate) fn as_list_of(&self, one: &Use<'a>, list: &Use<'a>) -> Option<Use<'a>> {
        let [one, list] = [one, list].map(|used| &self.sides.shapes[used.shape]);
        let is_short = list.facts.bounds.get("minItems").is_none_or(|it| it.value.number == "1");
        let applies = !self.sides.types(one).meets(Types::CONTAINERS)
            && list.facts.types() == Types::ARRAY
            && is_short;
        list.children.get(&Slot::Keyword("items")).filter(|_| applies).map(|items| items.value)
    }

    pub(crate) fn difference(&self, id: usize) -> &Difference<'a> {
        &self.found.differences[id]
    }

    /// Compares two schemas and all that they lead to.
    pub(crate) fn link(&mut self, old: Use<'a>, new: Use<'a>) -> Link<'a> {
        let link = self.found.link(&self.sides, old, new);
        while let Some(&ids) = self.found.pairs.get_index(self.steps.len()) {
            let (old, new) = (&self.sides.shapes[ids.0], &self.sides.shapes[ids.1]);
            self.work += 1 + old.children.len();
            let go_on = !self.is_cut_short();
            let (sides, found) = (&self.sides, &mut self.found);
            let mut pair = Pair { sides, old, new, ids, found, step: Step::default() };
            if go_on {
                pair.compare();
            }
            self.steps.push(pair.step);
        }
        link
    }

    /// The differences at or under `root`, through the links that `follow` accepts. Each comes with
    /// whether it was met under `not` or `if`.
    pub(crate) fn reach(
        &self,
        root: &Link<'a>,
        mut follow: impl FnMut(&Link<'a>) -> bool,
    ) -> IndexSet<(usize, bool)> {
        let mut reached = IndexSet::new();
        let mut seen = HashSet::new();
        let mut stack = vec![(root, false)];
        while let Some((link, inverted)) = stack.pop() {
            if !follow(link) {
                continue;
            }
            let inverted = inverted || link.inverted;
            reached.extend(link.differences.iter().map(|&id| (id, inverted)));
            if let Some(step) = link.step.filter(|&step| seen.insert((step, inverted))) {
                let step = &self.steps[step];
                reached.extend(step.differences.iter().map(|&id| (id, inverted)));
                stack.extend(step.links.iter().rev().map(|link| (link, inverted)));
            }
        }
        reached
    }
}

impl<'a> Sides<'a> {
    /// The types that a shape allows, given those of its unions' branches.
    pub(super) fn types(&self, shape: &Shape<'_>) -> Types {
        let unions = shape.groups.iter().filter(|group| group.is_union());
        unions.fold(shape.facts.types(), |types, union| {
            let branches =
                union.members.iter().map(|member| self.shapes[member.shape].facts.types());
            Types(types.0 & branches.fold(0, |all, types| all | types.0))
        })
    }

    pub(super) fn allows_nothing(&self, used: &Use<'a>) -> bool {
        !used.null && self.shapes[used.shape].facts.types() == Types::NONE
    }
}

impl<'a> Found<'a> {
    fn add(&mut self, difference: Difference<'a>) -> usize {
        let sites = [&difference.old, &difference.new]
            .map(|site| site.present.then(|| (from_ref(site.holders[0]), site.tail.clone())));
        let entry = self.differences.entry((difference.text.clone(), difference.effect, sites));
        let id = entry.index();
        entry.or_insert(difference);
        id
    }

    fn link(&mut self, sides: &Sides<'a>, old: Use<'a>, new: Use<'a>) -> Link<'a> {
        let mut link = Link { old, new, inverted: false, differences: Vec::new(), step: None };
        let mut differ = |kind, text: String, effect, tail: &str, by: [Option<&'a Value>; 2]| {
            let (old, new) = (
                Site::of(by[0], &[old.node, old.site], tail),
                Site::of(by[1], &[new.node, new.site], tail),
            );
            link.differences.push(self.add(Difference {
                kind,
                text,
                effect,
                only: None,
                old,
                new,
            }));
        };
        let sites = [Some(old.site), Some(new.site)];
        let [was_free, is_free] = [old, new].map(|used| sides.shapes[used.shape].parts.is_empty());
        let same = sides.classes.class(&old) == sides.classes.class(&new);
        if !same && (was_free || is_free) {
            let text = if is_free { "now allows any value" } else { "no longer allows any value" };
            differ("type-changed", text.to_owned(), Effect::imposed(was_free), "", sites);
        } else if old.null != new.null {
            let text = if new.null { "may now be null" } else { "may no longer be null" };
            differ("null-changed", text.to_owned(), Effect::imposed(old.null), "/type", sites);
        }
        let defaults = (old.default_text(), new.default_text());
        if defaults.0 != defaults.1 {
            let both = defaults.0.is_some() && defaults.1.is_some();
            let text = transition("default", defaults.0, defaults.1);
            differ(
                "default-changed",
                text,
                Effect::new(both, both),
                "/default",
                [old.default, new.default],
            );
        }
        for (keyword, by) in [
            ("readOnly", [old.read_only, new.read_only]),
            ("writeOnly", [old.write_only, new.write_only]),
        ] {
            if by[0].is_some() != by[1].is_some() {
                let (when, effect) = if by[1].is_some() {
                    ("now", Effect::WITHDRAWS)
                } else {
                    ("no longer", Effect::NONE)
                };
                differ(
                    "access-changed",
                    format!("is {when} {keyword}"),
                    effect,
                    &format!("/{keyword}"),
                    by,
                );
            }
        }
        if !same && !was_free && !is_free {
            link.step = Some(self.pairs.insert_full((old.shape, new.shape)).0);
        }
        link
    }
}

impl<'a> Pair<'_, 'a> {
    fn compare(&mut self) {
        if !self.compare_with_union() && self.compare_types() {
            self.compare_values();
            self.compare_bounds();
            self.compare_labels();
            self.compare_children();
            self.compare_groups();
        }
    }

    /// Records a difference in the keyword at `tail`, as each side states it or does not.
    pub(super) fn differ<T>(
        &mut self,
        kind: &'static str,
        text: String,
        effect: Effect,
        tail: &str,
        said: (Option<&Said<'a, T>>, Option<&Said<'a, T>>),
    ) {
        let old = Site::of(said.0.map(|said| said.by), &self.old.parts, tail);
        let new = Site::of(said.1.map(|said| said.by), &self.new.parts, tail);
        self.record(Difference { kind, text, effect, only: None, old, new });
    }

    pub(super) fn record(&mut self, difference: Difference<'a>) {
        self.step.differences.push(self.found.add(difference));
    }

    /// Goes on to the schemas of a position that both sides have.
    pub(super) fn descend(&mut self, old: Use<'a>, new: Use<'a>, inverted: bool) {
        let link = self.found.link(self.sides, old, new);
        if link.differs() {
            self.step.links.push(Link { inverted, ..link });
        }
    }
}
