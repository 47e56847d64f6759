//! Matches paths that axum cannot take as they are written.
//!
//! axum only narrows a request down to the operations whose paths have the same outline.

use std::cmp::Reverse;

use axum::extract::Request;

use super::super::operation::{Location, Operation};
use super::super::read::Escaping;
use super::super::template::{Piece, Template};

/// A segment as axum sees it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outline {
    Literal(String),
    Any,
    /// All remaining segments.
    Rest,
}

/// The route that axum is given for `outline`. Parameters are named by position, since axum
/// refuses two routes that differ only in their names.
pub(super) fn route(outline: &[Outline]) -> String {
    let segment = |(position, segment): (usize, &Outline)| match segment {
        Outline::Literal(text) => format!("/{text}"),
        Outline::Any => format!("/{{p{position}}}"),
        Outline::Rest => format!("/{{*p{position}}}"),
    };
    outline.iter().enumerate().map(segment).collect()
}

pub(super) struct Matcher {
    operation: &'static Operation,
    /// The segments before the first that may hold slashes.
    segments: Vec<Vec<Piece>>,
    /// That segment and all after it, with their slashes.
    tail: Vec<Piece>,
    captures: usize,
}

impl Matcher {
    pub(super) fn new(operation: &'static Operation) -> Self {
        let mut segments = Template::new(operation).segments;
        let has_slashes =
            |it: &Piece| matches!(it, Piece::Param(at) if operation.params[*at].reserved);
        let fixed = segments
            .iter()
            .take_while(|it| !it.iter().any(has_slashes))
            .count();
        let mut tail = Vec::new();
        for piece in segments
            .split_off(fixed)
            .join(&Piece::Literal("/".to_owned()))
        {
            match (tail.last_mut(), piece) {
                (Some(Piece::Literal(text)), Piece::Literal(more)) => text.push_str(&more),
                (_, piece) => tail.push(piece),
            }
        }
        let captures = operation
            .params
            .iter()
            .filter(|it| it.location == Location::Path)
            .count();
        Self {
            operation,
            segments,
            tail,
            captures,
        }
    }

    pub(super) fn outline(&self) -> Vec<Outline> {
        let segment = |pieces: &Vec<Piece>| match &pieces[..] {
            [] => Outline::Literal(String::new()),
            [Piece::Literal(text)] if !text.starts_with([':', '*']) => {
                Outline::Literal(text.clone())
            }
            _ => Outline::Any,
        };
        let rest = (!self.tail.is_empty()).then_some(Outline::Rest);
        self.segments.iter().map(segment).chain(rest).collect()
    }

    /// Sorts the operation that says the most about its path first.
    pub(super) fn precedence(&self) -> impl Ord + use<> {
        let length = |piece: &Piece| {
            if let Piece::Literal(text) = piece {
                text.len()
            } else {
                0
            }
        };
        let pieces = || self.segments.iter().flatten().chain(&self.tail);
        let literal: usize = pieces().map(length).sum();
        (
            Reverse(literal),
            !self.tail.is_empty(),
            Reverse(self.operation.selectors.len()),
            self.operation.path.contains('#'),
        )
    }

    pub(super) fn has_path_of(&self, other: &Self) -> bool {
        (&self.segments, &self.tail) == (&other.segments, &other.tail)
    }

    /// Whether this has the path of `other`, and `request` has what selects this operation.
    pub(super) fn serves(&self, other: &Self, request: &Request) -> bool {
        let is_given = |&(location, name, wanted): &(Location, &str, &str)| {
            let decoded = |text: &str| Escaping::Form.undo(text).ok().map(|it| it.into_owned());
            if location == Location::Header {
                return request.headers().get(name).is_some_and(|it| wanted.is_empty() || it == wanted);
            }
            let mut pairs = Escaping::Form.pairs(request.uri().query().unwrap_or_default(), '&');
            pairs.any(|(key, text)| Some(key.into_owned()) == decoded(name) && (wanted.is_empty() || decoded(text) == decoded(wanted)))
        };
        self.has_path_of(other) && self.operation.selectors.iter().all(is_given)
    }

    /// The text of each path parameter, if `path` fits.
    pub(super) fn capture(&self, path: &str) -> Option<Vec<String>> {
        let mut texts = vec![String::new(); self.captures];
        let mut parts = path.strip_prefix('/')?.splitn(self.segments.len() + 1, '/');
        for pieces in &self.segments {
            self.fit(pieces, parts.next()?, &mut texts)?;
        }
        match parts.next() {
            Some(rest) if !self.tail.is_empty() => self.fit(&self.tail, rest, &mut texts)?,
            None if self.tail.is_empty() => {}
            _ => return None,
        }
        Some(texts)
    }

    /// Matches from the right and never backtracks, so `{name}.{extension}` splits at the last dot.
    fn fit(&self, mut pieces: &[Piece], mut text: &str, texts: &mut [String]) -> Option<()> {
        while let Some((last, before)) = pieces.split_last() {
            match last {
                Piece::Literal(literal) => text = text.strip_suffix(literal)?,
                Piece::Param(at) => {
                    let start = match before {
                        [] => 0,
                        [Piece::Literal(prefix)] => prefix.len(),
                        [.., Piece::Literal(mark)] => text.rfind(mark)? + mark.len(),
                        [.., Piece::Param(_)] => text.rfind(['.', ';'])?,
                    };
                    let own;
                    (text, own) = text.split_at_checked(start)?;
                    if own.is_empty() || (own.contains('/') && !self.operation.params[*at].reserved)
                    {
                        return None;
                    }
                    own.clone_into(&mut texts[*at]);
                }
            }
            pieces = before;
        }
        text.is_empty().then_some(())
    }
}
