//! Finds the JSON Pointers of many nodes for the price of one walk.

use std::collections::HashMap;
use std::ptr::from_ref;

use serde_json::Value;

use super::Site;
use crate::json::{elements, entries};
use crate::pointer;

/// Where each node of a document is.
pub(crate) struct Pointers<'a> {
    parents: HashMap<*const Value, (&'a Value, Token<'a>)>,
}

enum Token<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Pointers<'a> {
    pub(crate) fn new(root: &'a Value) -> Self {
        let mut parents = HashMap::new();
        let mut stack = vec![root];
        while let Some(node) = stack.pop() {
            let members = entries(node).map(|(key, child)| (Token::Key(key), child));
            let items =
                elements(node).iter().enumerate().map(|(at, child)| (Token::Index(at), child));
            for (token, child) in members.chain(items) {
                parents.insert(from_ref(child), (node, token));
                stack.push(child);
            }
        }
        Self { parents }
    }

    pub(crate) fn of(&self, mut node: &'a Value) -> String {
        let mut tokens = Vec::new();
        while let Some((parent, token)) = self.parents.get(&from_ref(node)) {
            tokens.push(token);
            node = parent;
        }
        tokens.iter().rev().fold(String::new(), |above, token| match token {
            Token::Key(key) => pointer::child(&above, key),
            Token::Index(index) => format!("{above}/{index}"),
        })
    }

    /// The keyword of a site if it is written there, or else the schema that lacks it.
    pub(crate) fn of_site(&self, site: &Site<'a>) -> String {
        let holder = site.holders[0];
        let tail = if holder.pointer(&site.tail).is_some() { site.tail.as_str() } else { "" };
        self.of(holder) + tail
    }
}
