//! Paths with parameters in them.

use percent_encoding::{AsciiSet, utf8_percent_encode};

use super::operation::{Location, Operation};
use super::write::COMPONENT;

/// Escapes what cannot stand in a path as it is.
const LITERAL: &AsciiSet = &COMPONENT
    .remove(b'%')
    .remove(b'!')
    .remove(b'$')
    .remove(b'&')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b'+')
    .remove(b',')
    .remove(b';')
    .remove(b'=')
    .remove(b':')
    .remove(b'@');

/// An operation's path, taken apart.
pub(super) struct Template {
    /// What stands between the slashes.
    pub(super) segments: Vec<Vec<Piece>>,
    /// The query that some documents put in a path to tell two operations apart.
    pub(super) query: &'static str,
}

#[derive(Clone, PartialEq)]
pub(super) enum Piece {
    /// Text as it is on the wire.
    Literal(String),
    /// The index of one of the operation's parameters.
    Param(usize),
}

impl Template {
    pub(super) fn new(operation: &Operation) -> Self {
        let path = operation.path.split('#').next().unwrap_or_default();
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let segments = path.split('/').skip(1).map(|segment| pieces(operation, segment)).collect();
        Self { segments, query }
    }
}

fn pieces(operation: &Operation, mut segment: &str) -> Vec<Piece> {
    let literal = |text: &str| {
        (!text.is_empty()).then(|| Piece::Literal(utf8_percent_encode(text, LITERAL).collect()))
    };
    let mut pieces = Vec::new();
    while let Some((before, rest)) = segment.split_once('{') {
        let Some((name, after)) = rest.split_once('}') else {
            break;
        };
        let mut params = operation.params.iter();
        let index = params.position(|it| it.location == Location::Path && it.name == name);
        pieces.extend(literal(before));
        pieces.extend(index.map(Piece::Param));
        segment = after;
    }
    pieces.extend(literal(segment));
    pieces
}
