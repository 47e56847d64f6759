//! Finds the lines that pointers lead to. It runs only when there is something to report.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use saphyr_parser::{Event, Parser};

use crate::{load, pointer};

#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    /// From 1.
    pub(super) line: usize,
    /// In characters, from 0.
    pub(super) column: usize,
}

/// A file's text and the positions of some of its values.
pub(super) struct Lines {
    text: String,
    positions: HashMap<String, Position>,
}

/// A list or mapping that is being read, with the length of its pointer.
enum Open {
    List { length: usize, next: usize },
    Mapping { length: usize, has_key: bool },
}

impl Lines {
    /// A file that cannot be read or parsed gives as many positions as come before the fault.
    pub(super) fn find(file: &Path, pointers: &[&str]) -> Self {
        let text = load::text(file).unwrap_or_default();
        let wanted: HashSet<_> =
            pointers.iter().flat_map(|each| pointer::ancestors(each)).collect();
        let mut positions = HashMap::new();
        let (mut path, mut stack) = (String::new(), Vec::new());
        for (event, span) in Parser::new_from_str(&text).map_while(Result::ok) {
            let starts_member = match (&event, stack.last_mut()) {
                (Event::SequenceEnd | Event::MappingEnd, _) => {
                    stack.pop();
                    continue;
                }
                (
                    Event::StreamStart
                    | Event::DocumentStart(_)
                    | Event::DocumentEnd
                    | Event::StreamEnd,
                    _,
                ) => continue,
                (_, None) => true,
                (_, Some(Open::List { length, next })) => {
                    path.truncate(*length);
                    pointer::push(&mut path, &next.to_string());
                    *next += 1;
                    true
                }
                (_, Some(Open::Mapping { length, has_key })) => {
                    *has_key = !*has_key;
                    if let (true, Event::Scalar(key, ..)) = (*has_key, &event) {
                        path.truncate(*length);
                        pointer::push(&mut path, key);
                    }
                    *has_key
                }
            };
            if starts_member && wanted.contains(path.as_str()) {
                positions.insert(
                    path.clone(),
                    Position { line: span.start.line(), column: span.start.col() },
                );
            }
            match event {
                Event::SequenceStart(..) => stack.push(Open::List { length: path.len(), next: 0 }),
                Event::MappingStart(..) => {
                    stack.push(Open::Mapping { length: path.len(), has_key: false })
                }
                _ => {}
            }
            if stack.len() > crate::limits::NESTING {
                break;
            }
        }
        Self { text, positions }
    }

    /// Where the value is or, if a ruling or an alias put it there, its nearest written ancestor.
    pub(super) fn position(&self, pointer: &str) -> Option<Position> {
        pointer::ancestors(pointer).find_map(|above| self.positions.get(above)).copied()
    }

    /// The line at `position` and the bytes of the word there.
    pub(super) fn excerpt(&self, position: Position) -> Option<(&str, Range<usize>)> {
        let line = self.text.split('\n').nth(position.line - 1)?.trim_end_matches('\r');
        let start = line.char_indices().nth(position.column).map_or(line.len(), |(at, _)| at);
        let word = line[start..].find([' ', ':', ',']).unwrap_or(line.len() - start);
        Some((line, start..start + word))
    }
}
