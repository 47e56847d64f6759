//! Gathers all that applies to one value: through `$ref` and `allOf`, and into a union's branch.

use std::rc::Rc;

use serde_json::Value;

use super::Lowerer;
use super::kinds::Admitted;
use super::node::Node;
use super::scalars::is_huge;
use crate::ir::{Kinds, Notes};
use crate::json::{elements, entries};
use crate::limits;

/// Schemas that must all hold.
#[derive(Clone, Debug)]
pub(super) struct Merged<'a> {
    /// Every schema, outermost first.
    pub(super) nodes: Vec<Node<'a>>,
    /// Those whose own keywords affect the shape, inherited ones first.
    pub(super) parts: Vec<Node<'a>>,
    /// The `oneOf` and `anyOf` lists from which a branch is still to be chosen.
    pub(super) choices: Vec<(Node<'a>, &'static str)>,
    pub(super) admitted: Admitted,
    /// Where it was asked for.
    pub(super) pointer: Rc<str>,
}

/// Equal for merged schemas that have the same shape for the same reasons, null aside.
pub(super) type Key = (Vec<(usize, &'static str)>, Kinds);

impl<'a> Merged<'a> {
    pub(super) fn anything() -> Self {
        Self {
            nodes: Vec::new(),
            parts: Vec::new(),
            choices: Vec::new(),
            admitted: Admitted::ALL,
            pointer: "".into(),
        }
    }

    pub(super) fn kinds(&self) -> Kinds {
        self.admitted.kinds()
    }

    /// Whether null is best kept outside the shape, as in `Option`.
    pub(super) fn is_nullable(&self) -> bool {
        let kinds = self.kinds();
        kinds.meets(Kinds::NULL) && kinds != Kinds::NULL && !kinds.is_open()
    }

    /// The kinds that the shape itself must hold.
    pub(super) fn core(&self) -> Kinds {
        if self.is_nullable() { self.kinds() - Kinds::NULL } else { self.kinds() }
    }

    pub(super) fn key(&self) -> Key {
        let choices = self.choices.iter().map(|(node, keyword)| (node.id(), *keyword));
        let mut ids: Vec<_> =
            self.parts.iter().map(|part| (part.id(), "")).chain(choices).collect();
        ids.sort_unstable();
        (ids, self.core())
    }

    /// The same schemas, for values of `kinds` only.
    pub(super) fn narrowed(&self, kinds: Kinds) -> Self {
        let mut narrowed =
            Self { admitted: Admitted::exactly(self.kinds() & kinds), ..self.clone() };
        narrowed.parts.retain(|part| shapes(part.value, self.kinds() & kinds));
        narrowed
    }

    pub(super) fn has(&self, id: usize) -> bool {
        self.nodes.iter().any(|node| node.id() == id)
    }

    /// The values of `keyword` in the parts.
    pub(super) fn values(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.value.get(keyword))
    }

    /// Whether any schema sets `keyword` to true.
    pub(super) fn flags(&self, keyword: &str) -> bool {
        self.nodes.iter().any(|node| node.value[keyword] == true)
    }
}

impl<'a> Lowerer<'a, '_> {
    /// `sources` on top of `merged`.
    pub(super) fn merge(&mut self, mut merged: Merged<'a>, sources: &[Node<'a>]) -> Merged<'a> {
        let known = merged.nodes.len();
        for source in sources {
            merged.admitted = merged.admitted.and(self.admitted(source.value, 0));
            merged.pointer = source.pointer.clone();
            self.gather(&mut merged, source.clone(), &mut Vec::new());
        }
        // Inside a cycle of inheritance, one schema alone may have seen too little.
        for node in &merged.nodes[known..] {
            merged.admitted = merged
                .admitted
                .and(self.admitted(node.value, 0).or(Admitted::exactly(Kinds::NULL)));
        }
        let kinds = merged.kinds();
        merged.parts.retain(|part| shapes(part.value, kinds));
        let mut choices = std::mem::take(&mut merged.choices);
        choices.retain(|(node, keyword)| self.is_choice(&merged, node, keyword));
        Merged { choices, ..merged }
    }

    fn gather(&mut self, merged: &mut Merged<'a>, node: Node<'a>, path: &mut Vec<usize>) {
        if path.contains(&node.id()) {
            return self.refuse_cycle(&node.pointer);
        }
        if merged.has(node.id()) || !self.spend(&node, merged.nodes.len(), path.len()) {
            return;
        }
        merged.nodes.push(node.clone());
        path.push(node.id());
        for inherited in self.target(node.value).into_iter().chain(node.items("allOf")) {
            self.gather(merged, inherited, path);
        }
        path.pop();
        let keywords =
            ["oneOf", "anyOf"].into_iter().filter(|keyword| node.value.get(keyword).is_some());
        merged.choices.extend(keywords.map(|keyword| (node.clone(), keyword)));
        merged.parts.push(node);
    }

    /// Counts one merge against the limits. False once any limit is passed.
    fn spend(&mut self, node: &Node<'a>, merged: usize, depth: usize) -> bool {
        self.budget = self.budget.saturating_sub(
            1 + merged / 16 + node.value["properties"].as_object().map_or(0, |all| all.len()),
        );
        let passed = match () {
            () if depth.max(self.depth) > limits::NESTING => {
                format!("more than {} levels of `$ref`, `allOf`, lists and unions", limits::NESTING)
            }
            () if merged >= limits::MERGED_SCHEMAS => {
                format!("more than {} schemas merged into one", limits::MERGED_SCHEMAS)
            }
            () if self.budget == 0 => {
                "`allOf` and unions that multiply into too many types".to_owned()
            }
            () => return !self.is_cut_short,
        };
        if !std::mem::replace(&mut self.is_cut_short, true) {
            self.report
                .error("over-limit", format!("the document is past a limit: {passed}"))
                .at(self.bundle.place(&node.pointer))
                .help("simplify this schema with a ruling or an overlay, or map it to a type of your own");
        }
        false
    }

    /// A list is no choice if this value inherits from one of its branches, or if the branches
    /// differ only in what `validate()` checks.
    fn is_choice(&mut self, merged: &Merged<'a>, holder: &Node<'a>, keyword: &str) -> bool {
        let branches = elements(&holder.value[keyword]);
        let is_inherited = |branch: &'a Value| {
            self.target(branch)
                .is_some_and(|target| target.id() != holder.id() && merged.has(target.id()))
        };
        if branches.iter().any(is_inherited) {
            return false;
        }
        branches.iter().any(|branch| {
            entries(branch).any(|(keyword, value)| match keyword {
                "type" => value != "object" || merged.core() != Kinds::OBJECT,
                "required" | "minimum" | "maximum" | "exclusiveMinimum" | "minItems"
                | "maxItems" | "format" => false,
                "$ref" | "allOf" | "oneOf" | "anyOf" => true,
                keyword => shaped_by(keyword, value).meets(merged.kinds()),
            })
        })
    }

    /// The notes of the schemas that were asked for. Only a default comes from a named schema too.
    pub(super) fn notes(&self, merged: &Merged<'a>, from: usize) -> Notes<'a> {
        let mut notes = Notes::default();
        for (index, node) in merged.nodes.iter().enumerate().skip(from) {
            let own = node.notes();
            notes.default = notes.default.or(own.default);
            if index == from || !self.named.contains_key(&node.id()) {
                notes.title = notes.title.or(own.title);
                notes.description = notes.description.or(own.description);
                notes.is_deprecated |= own.is_deprecated;
            }
        }
        notes
    }
}

/// Whether the keywords of `schema` itself affect the shape of values of `kinds`.
fn shapes(schema: &Value, kinds: Kinds) -> bool {
    entries(schema).any(|(keyword, value)| shaped_by(keyword, value).meets(kinds))
}

/// The kinds of value whose shape depends on a keyword.
fn shaped_by(keyword: &str, value: &Value) -> Kinds {
    let is_empty = || {
        value == true
            || value.as_object().is_some_and(|all| all.is_empty())
            || value.as_array().is_some_and(Vec::is_empty)
    };
    match keyword {
        "const" | "enum" => Kinds::ALL - Kinds::NULL - Kinds::ARRAY - Kinds::OBJECT,
        "default" | "example" | "examples" if is_huge(value) => Kinds::INTEGER,
        "format" => Kinds::STRING | Kinds::NUMBER,
        "minimum" | "exclusiveMinimum" | "maximum" => Kinds::INTEGER,
        "properties" | "required" | "patternProperties" | "additionalProperties" if !is_empty() => {
            Kinds::OBJECT
        }
        "items" | "prefixItems" | "minItems" | "maxItems" if !is_empty() => Kinds::ARRAY,
        _ => Kinds::NONE,
    }
}
