//! All that the client commands print. Whatever a server sent is made harmless here.

use std::cell::{Cell, RefCell};
use std::fmt::Write as _;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::pin::pin;
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use futures_util::FutureExt;
use serde::Serialize;

pub(super) const PLAIN: Style = Style::new();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(super) const RED: Style = AnsiColor::Red.on_default();

/// Standard output, for results, and standard error, for everything else.
pub(super) struct Screen {
    /// Whether results are to be JSON.
    pub(super) json: bool,
    /// Flushed before any wait or remark, so that a burst of deltas is one write.
    out: RefCell<BufWriter<Stdout>>,
    cursor: Cell<Cursor>,
}

/// What the last line holds, if it has not been ended.
#[derive(Clone, Copy, PartialEq)]
enum Cursor {
    Start,
    Result,
    Aside,
    Progress { width: usize },
}

impl Screen {
    pub(super) fn new(json: bool) -> Self {
        Self {
            json,
            out: RefCell::new(BufWriter::new(io::stdout())),
            cursor: Cell::new(Cursor::Start),
        }
    }

    /// Adds to the result.
    pub(super) fn text(&self, text: &str) -> io::Result<()> {
        self.move_to(Cursor::Result, text);
        self.out.borrow_mut().write_all(harmless(text).as_bytes())
    }

    pub(super) fn flush(&self) -> io::Result<()> {
        self.out.borrow_mut().flush()
    }

    /// Adds a line of JSON to the result.
    pub(super) fn value(&self, value: &impl Serialize) -> io::Result<()> {
        let mut line = String::new();
        for c in serde_json::to_string(value)?.chars() {
            // JSON need not escape DEL or the C1 controls, which some terminals obey.
            match c.is_control() {
                true => write!(line, "\\u{:04x}", u32::from(c)).map_err(io::Error::other)?,
                false => line.push(c),
            }
        }
        self.text(&(line + "\n"))
    }

    /// Adds to a running remark, such as an agent's reasoning.
    pub(super) fn aside(&self, style: Style, text: &str) {
        self.move_to(Cursor::Aside, text);
        let _ = self.flush();
        // anstream drops the style under NO_COLOR, or if this is no terminal.
        let _ =
            anstream::stderr().write_all(format!("{style}{}{style:#}", harmless(text)).as_bytes());
    }

    /// Prints a remark on a line of its own.
    pub(super) fn note(&self, style: Style, text: &str) {
        self.end_line();
        self.aside(style, text);
        self.end_line();
    }

    pub(super) fn end_line(&self) {
        let _ = match self.cursor.replace(Cursor::Start) {
            Cursor::Start => Ok(()),
            Cursor::Result => writeln!(self.out.borrow_mut()),
            Cursor::Aside => writeln!(io::stderr()),
            Cursor::Progress { width } => write!(io::stderr(), "\r{:width$}\r", ""),
        };
    }

    /// Notes that the user has ended the line, by typing on it.
    pub(super) fn line_was_entered(&self) {
        self.cursor.set(Cursor::Start);
    }

    /// Awaits `work`. On a terminal, what takes over a second is shown with its time so far.
    pub(super) async fn during<T, E>(
        &self,
        doing: &str,
        work: impl Future<Output = Result<T, E>>,
    ) -> anyhow::Result<T>
    where
        E: Into<anyhow::Error>,
    {
        let mut work = pin!(work.map(|outcome| outcome.map_err(E::into)));
        if let Some(outcome) = work.as_mut().now_or_never() {
            return outcome;
        }
        self.flush()?;
        let start = Instant::now();
        loop {
            if let Ok(outcome) = tokio::time::timeout(Duration::from_secs(1), &mut work).await {
                return outcome;
            }
            if matches!(self.cursor.get(), Cursor::Start | Cursor::Progress { .. })
                && io::stderr().is_terminal()
            {
                let line = format!("{doing}, {} s", start.elapsed().as_secs());
                self.end_line();
                let _ = write!(anstream::stderr(), "{DIM}{line}{DIM:#}");
                self.cursor.set(Cursor::Progress { width: line.len() });
            }
        }
    }

    fn move_to(&self, cursor: Cursor, text: &str) {
        if text.is_empty() {
            return;
        }
        if self.cursor.get() != cursor {
            self.end_line();
        }
        self.cursor.set(if text.ends_with('\n') { Cursor::Start } else { cursor });
    }
}

/// `text` with no control character but newline and tab. Each character is judged alone, so a
/// sequence that is split between two deltas is as harmless as a whole one.
fn harmless(text: &str) -> String {
    let shown = |c: char| match c {
        '\n' | '\t' => Some(c),
        '\r' => None,
        // Unicode has a picture for each of these, such as ␛.
        '\0'..'\x20' => char::from_u32(0x2400 + u32::from(c)),
        _ if c.is_control() => Some(char::REPLACEMENT_CHARACTER),
        _ => Some(c),
    };
    text.chars().filter_map(shown).collect()
}

/// The start of `text`, as one line of at most `width` characters.
pub(super) fn excerpt(text: &str, width: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
    let mut line: Vec<_> = words.skip(1).take(width + 1).collect();
    if line.len() > width {
        line.splice(width - 1.., ['…']);
    }
    line.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_control_character_gets_through() {
        let all: String = ('\0'..='\u{3000}').collect();
        let controls: String = harmless(&all).chars().filter(|c| c.is_control()).collect();
        assert_eq!(controls, "\t\n");
        assert_eq!(harmless("é\x1b]0;x\x07\r\n\u{9b}2J"), "é␛]0;x␇\n\u{fffd}2J");
    }

    #[test]
    fn excerpt_is_one_short_line() {
        assert_eq!(excerpt(" a\n\tb ", 3), "a b");
        assert_eq!(excerpt("ééé é", 3), "éé…");
    }
}
