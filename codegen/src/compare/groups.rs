//! Compares unions and conditions, whose order and position carry no meaning.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use super::members::verb;
use super::pairs::{Pair, Sides};
use super::shape::{Group, Shape, Slot, Use};
use super::{Difference, Effect, Site, list};

/// Above this many candidate pairs, branches that nothing else matched count as added and removed.
const MOST_GUESSES: usize = 10_000;

impl<'a> Pair<'_, 'a> {
    /// Compares a schema that is only a union with one that has none, as a union of one branch.
    /// Says whether the two were of those kinds.
    pub(super) fn compare_with_union(&mut self) -> bool {
        let branch = |shape: &Shape<'a>, id| {
            let node = shape.parts[0];
            let (default, read_only, write_only) = (None, None, None);
            let used =
                Use { node, site: node, shape: id, null: false, default, read_only, write_only };
            (!shape.groups.iter().any(Group::is_union)).then(|| vec![used])
        };
        let plain = |members: &[Use<'a>]| -> Vec<_> {
            members
                .iter()
                .map(|used| Use { default: None, read_only: None, write_only: None, ..*used })
                .collect()
        };
        let (old, new, keyword) = match (only_union(self.old), only_union(self.new)) {
            (None, Some(new)) => {
                (branch(self.old, self.ids.0), Some(plain(&new.members)), new.keyword)
            }
            (Some(old), None) => {
                (Some(plain(&old.members)), branch(self.new, self.ids.1), old.keyword)
            }
            _ => return false,
        };
        let (Some(old), Some(new)) = (old, new) else {
            return false;
        };
        self.compare_branches(keyword, old, new);
        true
    }

    pub(super) fn compare_groups(&mut self) {
        let classes = &self.sides.classes;
        let mut groups =
            Matching::new(self.old.groups.iter().collect(), self.new.groups.iter().collect());
        groups.by(|group| Some(classes.group_key(group)));
        groups.pairs.clear();
        groups.by(|group| Some((group.keyword, classes.class(group.members.first()?))));
        groups.by(|group| Some(if group.is_union() { "" } else { group.keyword }));
        for (old, new) in groups.pairs {
            if old.is_union() {
                self.compare_exclusivity(old, new);
                self.compare_branches(new.keyword, old.members.clone(), new.members.clone());
            } else {
                for (index, (&was, &is)) in old.members.iter().zip(&new.members).enumerate() {
                    self.descend(was, is, index == 0 && old.keyword != "contains");
                }
            }
        }
        for (added, group) in unmatched(groups.old, groups.new) {
            let (text, tail) =
                (format!("{} `{}`", verb(added), group.keyword), format!("/{}", group.keyword));
            self.came_or_went(
                "constraint-changed",
                text,
                Effect::imposed(added),
                added,
                Site::at(group.by, &tail),
                &tail,
            );
        }
    }

    /// `oneOf` and `anyOf` differ only where two branches can hold at once.
    fn compare_exclusivity(&mut self, old: &Group<'a>, new: &Group<'a>) {
        let overlaps = |(index, one): (usize, &Use<'a>)| {
            new.members[..index].iter().any(|other| self.sides.may_overlap(one, other))
        };
        if old.keyword != new.keyword && new.members.iter().enumerate().any(overlaps) {
            self.record(Difference {
                kind: "constraint-changed",
                text: format!("`{}` became `{}`", old.keyword, new.keyword),
                effect: Effect::imposed(new.keyword == "oneOf"),
                only: None,
                old: Site::at(old.by, &format!("/{}", old.keyword)),
                new: Site::at(new.by, &format!("/{}", new.keyword)),
            });
        }
    }

    fn compare_branches(&mut self, keyword: &str, old: Vec<Use<'a>>, new: Vec<Use<'a>>) {
        let sides = self.sides;
        let tags = |used: &Use<'a>| Some(sides.tags(used)).filter(|tags| !tags.is_empty());
        let [old, new] = [old, new].map(|branches| {
            let distinct: indexmap::IndexMap<_, _> =
                branches.into_iter().map(|used| (sides.classes.key(&used), used)).collect();
            distinct.into_values().collect()
        });
        let mut branches = Matching::new(old, new);
        branches.by(|used| Some(sides.classes.key(used)));
        branches.by(|used| Some(sides.classes.class(used)));
        branches.by(|used| Some((tags(used), name(used)?)));
        branches.by(|used| Some((tags(used), sides.classes.outline[used.shape])));
        branches.by(tags);
        branches.by(name);
        branches.by_likeness(|old, new| sides.likeness(old, new));
        for (old, new) in branches.pairs {
            self.descend(old, new, false);
        }
        for (added, used) in unmatched(branches.old, branches.new) {
            let text = format!("{} alternative {}", verb(added), sides.describe(&used));
            let kind = if added { "alternative-added" } else { "alternative-removed" };
            self.came_or_went(
                kind,
                text,
                Effect::imposed(!added),
                added,
                Site::at(used.node, ""),
                &format!("/{keyword}"),
            );
        }
    }

    fn came_or_went(
        &mut self,
        kind: &'static str,
        text: String,
        effect: Effect,
        added: bool,
        site: Site<'a>,
        tail: &str,
    ) {
        let missing = Site::of(None, if added { &self.old.parts } else { &self.new.parts }, tail);
        let (old, new) = if added { (missing, site) } else { (site, missing) };
        self.record(Difference { kind, text, effect, only: None, old, new });
    }
}

impl<'a> Sides<'a> {
    /// The properties that have one allowed value, with that value.
    fn tags(&self, used: &Use<'a>) -> Vec<(&'a str, &str)> {
        let children = self.shapes[used.shape].children.iter();
        children
            .filter_map(|(slot, child)| {
                let Slot::Property(key) = *slot else {
                    return None;
                };
                let values = &self.shapes[child.value.shape].facts.values.as_ref()?.value;
                Some((key, values.first().filter(|_| values.len() == 1)?.as_str()))
            })
            .collect()
    }

    fn may_overlap(&self, one: &Use<'a>, other: &Use<'a>) -> bool {
        let others = self.tags(other);
        let clashes = |(key, value): &(&str, &str)| {
            others.iter().any(|other| other.0 == *key && other.1 != *value)
        };
        self.types(&self.shapes[one.shape]).meets(self.types(&self.shapes[other.shape]))
            && !self.tags(one).iter().any(clashes)
    }

    /// How much two branches have in common, if they could be one branch before and after.
    fn likeness(&self, old: &Use<'a>, new: &Use<'a>) -> Option<usize> {
        let (was, is) = (&self.shapes[old.shape].children, &self.shapes[new.shape].children);
        let shared = was.keys().filter(|slot| is.contains_key(slot)).count();
        (self.may_overlap(old, new) && (shared > 0 || was.is_empty() || is.is_empty()))
            .then_some(shared)
    }

    fn describe(&self, used: &Use<'a>) -> String {
        let shape = &self.shapes[used.shape];
        match (name(used), self.tags(used).first(), &shape.facts.values) {
            (Some(name), ..) => format!("`{name}`"),
            (_, Some((key, value)), _) => format!("with {key} = {value}"),
            (.., Some(values)) => list(&values.value),
            _ => format!("of type {}", self.types(shape).describe()),
        }
    }
}

/// The name by which a branch refers to its schema.
fn name<'a>(used: &Use<'a>) -> Option<&'a str> {
    used.node["$ref"].as_str()?.rsplit('/').next()
}

fn only_union<'s, 'a>(shape: &'s Shape<'a>) -> Option<&'s Group<'a>> {
    let facts = &shape.facts;
    let bare = facts.values.is_none()
        && facts.bounds.is_empty()
        && facts.required.is_empty()
        && facts.labels.keys().all(|label| *label == "discriminator")
        && shape.children.keys().all(|slot| matches!(slot, Slot::Tag(_)));
    match &shape.groups[..] {
        [union] if bare && union.is_union() => Some(union),
        _ => None,
    }
}

/// Each item with whether it is new.
fn unmatched<T>(old: Vec<T>, new: Vec<T>) -> impl Iterator<Item = (bool, T)> {
    old.into_iter().map(|item| (false, item)).chain(new.into_iter().map(|item| (true, item)))
}

/// Pairs old items with new ones, by ever weaker signs that they are the same item.
struct Matching<T> {
    old: Vec<T>,
    new: Vec<T>,
    pairs: Vec<(T, T)>,
}

impl<T: Copy> Matching<T> {
    fn new(old: Vec<T>, new: Vec<T>) -> Self {
        Self { old, new, pairs: Vec::new() }
    }

    fn by<K: Hash + Eq>(&mut self, key: impl Fn(&T) -> Option<K>) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (index, new) in self.new.iter().enumerate() {
            if let Some(key) = key(new) {
                waiting.entry(key).or_default().push_back(index);
            }
        }
        let partner = |(index, old)| Some((index, waiting.get_mut(&key(old)?)?.pop_front()?));
        let found = self.old.iter().enumerate().filter_map(partner).collect();
        self.take(found);
    }

    fn by_likeness(&mut self, likeness: impl Fn(&T, &T) -> Option<usize>) {
        if self.old.len() * self.new.len() > MOST_GUESSES {
            return;
        }
        let mut found: Vec<_> = (0..self.old.len())
            .flat_map(|old| (0..self.new.len()).map(move |new| (old, new)))
            .filter_map(|(old, new)| Some((likeness(&self.old[old], &self.new[new])?, (old, new))))
            .collect();
        found.sort_by_key(|&(likeness, _)| std::cmp::Reverse(likeness));
        self.take(found.into_iter().map(|(_, pair)| pair).collect());
    }

    /// Moves the pairs at these indexes out of the lists; an item goes to the first that names it.
    fn take(&mut self, found: Vec<(usize, usize)>) {
        let [mut old, mut new] =
            [&self.old, &self.new].map(|items| items.iter().copied().map(Some).collect::<Vec<_>>());
        for (at_old, at_new) in found {
            if let Some(pair) = old[at_old].zip(new[at_new]) {
                self.pairs.push(pair);
                (old[at_old], new[at_new]) = (None, None);
            }
        }
        self.old = old.into_iter().flatten().collect();
        self.new = new.into_iter().flatten().collect();
    }
}
