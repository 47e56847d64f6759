//! Sorts shapes into classes that mean the same, by partition refinement.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::shape::{Group, Shape, Use};

/// What must be equal for two uses to be the same: the shape's class, null, the default, and
/// `readOnly` and `writeOnly`.
pub(super) type UseKey = (usize, bool, Option<String>, bool, bool);

/// A class for each shape.
pub(super) struct Classes {
    /// Equal for shapes that mean the same.
    exact: Vec<usize>,
    /// Equal for shapes that have the same facts and slots, whatever is in the slots.
    pub(super) outline: Vec<usize>,
}

impl Classes {
    /// Starts from outlines and splits classes until none has members whose children differ. Each
    /// round looks only at the parents of shapes that just moved, so long chains stay linear.
    pub(super) fn of(shapes: &[Shape<'_>]) -> Self {
        let mut outlines = HashMap::new();
        let mut parents = vec![Vec::new(); shapes.len()];
        let mut outline = Vec::with_capacity(shapes.len());
        for (id, shape) in shapes.iter().enumerate() {
            let next = outlines.len();
            let key = (&shape.facts, shape.children.keys().collect::<Vec<_>>());
            outline.push(*outlines.entry(key).or_insert(next));
            let members = shape.groups.iter().flat_map(|group| &group.members);
            for child in shape.children.values().map(|child| &child.value).chain(members) {
                parents[child.shape].push(id);
            }
        }
        let mut sizes = vec![0; outlines.len()];
        outline.iter().for_each(|&class| sizes[class] += 1);
        let mut classes = Self { exact: outline.clone(), outline };
        let mut unsure: Vec<usize> = (0..shapes.len()).collect();
        while !unsure.is_empty() {
            let moved = classes.split(shapes, &unsure, &mut sizes);
            unsure = moved.iter().flat_map(|&id| &parents[id]).copied().collect();
            unsure.sort_unstable();
            unsure.dedup();
        }
        classes
    }

    /// Regroups `unsure` by their children's classes, and returns those that changed class.
    fn split(
        &mut self,
        shapes: &[Shape<'_>],
        unsure: &[usize],
        sizes: &mut Vec<usize>,
    ) -> Vec<usize> {
        let mut splits: IndexMap<usize, IndexMap<_, Vec<usize>>> = IndexMap::new();
        for &id in unsure.iter().filter(|&&id| sizes[self.exact[id]] > 1) {
            let shape = &shapes[id];
            let children: Vec<_> =
                shape.children.values().map(|child| self.key(&child.value)).collect();
            let mut groups: Vec<_> =
                shape.groups.iter().map(|group| self.group_key(group)).collect();
            groups.sort_unstable();
            splits
                .entry(self.exact[id])
                .or_default()
                .entry((children, groups))
                .or_default()
                .push(id);
        }
        let mut moved = Vec::new();
        for (class, split) in splits {
            let mut parts: Vec<_> = split.into_values().collect();
            // Members that were not looked at keep the class; if there are none, the most do.
            if parts.iter().map(Vec::len).sum::<usize>() == sizes[class] {
                parts.sort_by_key(Vec::len);
                parts.pop();
            }
            for part in parts {
                sizes[class] -= part.len();
                part.iter().for_each(|&id| self.exact[id] = sizes.len());
                sizes.push(part.len());
                moved.extend(part);
            }
        }
        moved
    }

    pub(super) fn class(&self, used: &Use<'_>) -> usize {
        self.exact[used.shape]
    }

    pub(super) fn key(&self, used: &Use<'_>) -> UseKey {
        let (read_only, write_only) = (used.read_only.is_some(), used.write_only.is_some());
        (self.class(used), used.null, used.default_text(), read_only, write_only)
    }

    pub(super) fn group_key(&self, group: &Group<'_>) -> (&'static str, Vec<UseKey>) {
        let mut members: Vec<_> = group.members.iter().map(|member| self.key(member)).collect();
        if group.is_union() {
            members.sort_unstable();
            members.dedup();
        }
        (group.keyword, members)
    }
}
