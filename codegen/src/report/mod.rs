//! Problems with the input, as data and as text.

mod lines;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use self::lines::{Lines, Position};

/// Past this many, a report's text only counts its diagnostics.
const SHOWN: usize = 200;

/// Every problem that one run found. It displays as a compiler's output does.
#[derive(Clone, Default)]
pub struct Report {
    diagnostics: Vec<Diagnostic>,
}

/// One problem.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops the run.
    pub severity: Severity,
    /// A stable name for its kind, such as `dangling-ref`.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// Where it is.
    pub place: Option<Place>,
    /// A way out.
    pub help: Option<String>,
    /// Set when the file could not be parsed, so that no pointer leads to the fault.
    position: Option<Position>,
}

/// How bad a problem is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Nothing is written.
    Error,
    /// The run goes on.
    Warning,
}

/// A value in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// The file, as it was named.
    pub file: PathBuf,
    /// A JSON Pointer into it.
    pub pointer: String,
}

impl Place {
    pub(crate) fn new(file: &Path, pointer: impl Into<String>) -> Self {
        Self { file: file.to_owned(), pointer: pointer.into() }
    }

    pub(crate) fn child(&self, key: &str) -> Self {
        Self::new(&self.file, crate::pointer::child(&self.pointer, key))
    }
}

impl Diagnostic {
    pub(crate) fn at(&mut self, place: Place) -> &mut Self {
        self.place = Some(place);
        self
    }

    /// `line` and `column` count from 1.
    pub(crate) fn at_line(&mut self, file: &Path, line: usize, column: usize) -> &mut Self {
        self.position = Some(Position { line: line.max(1), column: column.saturating_sub(1) });
        self.at(Place::new(file, ""))
    }

    pub(crate) fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    fn group<'a>(&'a self, files: &'a HashMap<&Path, Lines>) -> Group<'a> {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message).id(self.code));
        if let Some(place) = &self.place {
            let path = printable(&place.file.to_string_lossy());
            let lines = &files[place.file.as_path()];
            let position = self.position.or_else(|| lines.position(&place.pointer));
            group = match position
                .and_then(|position| Some((position.line, lines.excerpt(position)?)))
            {
                Some((line, (text, span))) => {
                    let mark = AnnotationKind::Primary.span(span);
                    group
                        .element(Snippet::source(text).line_start(line).path(path).annotation(mark))
                }
                None => group.element(Origin::path(path)),
            };
        }
        group.elements(self.help.iter().map(|help| Level::HELP.message(printable(help))))
    }
}

/// Text from a spec must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl Report {
    /// The problems, in the order in which they were found.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Whether any problem is an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Adds the problems of `other`.
    pub fn merge(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
    }

    /// The problems as text with terminal colours.
    pub fn styled(&self) -> String {
        self.render(&Renderer::styled())
    }

    pub(crate) fn error(
        &mut self,
        code: &'static str,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.add(Severity::Error, code, message)
    }

    pub(crate) fn warning(
        &mut self,
        code: &'static str,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.add(Severity::Warning, code, message)
    }

    pub(crate) fn add(
        &mut self,
        severity: Severity,
        code: &'static str,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        let message = message.into();
        self.diagnostics.push_mut(Diagnostic {
            severity,
            code,
            message,
            place: None,
            help: None,
            position: None,
        })
    }

    fn render(&self, renderer: &Renderer) -> String {
        let mut seen = HashSet::new();
        let mut distinct: Vec<_> = self
            .diagnostics
            .iter()
            .filter(|each| seen.insert((&each.message, &each.place)))
            .collect();
        distinct.sort_by_key(|diagnostic| diagnostic.severity);
        let hidden = distinct.len().saturating_sub(SHOWN);
        distinct.truncate(SHOWN);

        let mut wanted: HashMap<&Path, Vec<&str>> = HashMap::new();
        for place in distinct.iter().filter_map(|diagnostic| diagnostic.place.as_ref()) {
            wanted.entry(&place.file).or_default().push(&place.pointer);
        }
        let files = wanted
            .into_iter()
            .map(|(file, pointers)| (file, Lines::find(file, &pointers)))
            .collect();
        let mut text: String =
            distinct.iter().map(|each| renderer.render(&[each.group(&files)]) + "\n\n").collect();
        if hidden > 0 {
            text += &format!("and {hidden} more\n");
        }
        text
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

/// The same as `Display`, so that `?` and `unwrap` in a build script show something readable.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Report {}
