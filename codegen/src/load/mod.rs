//! Reads YAML and JSON files. Nothing here reaches the network.

mod tree;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeSeed;
use serde_json::Value;

use self::tree::Tree;
use crate::limits;
use crate::report::{Place, Report};

/// A parsed file.
#[derive(Clone, Debug)]
pub(crate) struct Document {
    pub(crate) path: PathBuf,
    pub(crate) root: Value,
}

/// Why a text is not a document.
struct Fault {
    message: String,
    line: usize,
    column: usize,
}

impl Fault {
    /// A parser notices some faults only a line after their cause.
    fn help(&self, text: &str, is_json: bool) -> &'static str {
        let is_near = |test: fn(&str) -> bool| {
            text.lines().skip(self.line.saturating_sub(2)).take(2).any(test)
        };
        match () {
            () if text.trim().is_empty() => "the file is empty",
            () if self.message.starts_with("repetition limit") => {
                "its aliases expand too many times; use `$ref` for what repeats"
            }
            () if text.trim_start().starts_with("```") => "remove the Markdown fence around it",
            () if is_near(|line| line.contains('\u{a0}')) => {
                "there is a no-break space here; replace it with a plain one"
            }
            () if is_json => {
                "JSON has no comments or trailing commas; YAML needs a name that ends in `.yaml`"
            }
            () if is_near(|line| line.trim_start_matches(' ').starts_with('\t')) => {
                "YAML is indented with spaces, not tabs"
            }
            () => {
                "look at the indentation, and quote text that holds `: ` or ` #` or starts with a symbol"
            }
        }
    }
}

impl Document {
    /// `None` if the file cannot be read or parsed, which is reported.
    pub(crate) fn read(path: &Path, report: &mut Report) -> Option<Self> {
        let text = read_text(path, report)?;
        let is_json = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "yaml" || extension == "yml" => false,
            Some(extension) if extension == "json" => true,
            _ => text.trim_start().starts_with('{'),
        };
        let mut tree = Tree::new(&text, !is_json);
        let parsed = if is_json { json(&text, &mut tree) } else { yaml(&text, &mut tree) };
        let root = match (parsed, tree.exceeded) {
            (Ok(root), _) => root,
            (Err(fault), Some(limit)) => {
                report
                    .error("over-limit", format!("the document is past a limit: {limit}"))
                    .at_line(path, fault.line, fault.column)
                    .help(
                        "move repeated or deeply nested parts into named schemas, and use `$ref`",
                    );
                return None;
            }
            (Err(fault), None) => {
                let format = if is_json { "JSON" } else { "YAML" };
                let help = fault.help(&text, is_json);
                let message = format!("this is not valid {format}: {}", fault.message);
                report.error("syntax", message).at_line(path, fault.line, fault.column).help(help);
                return None;
            }
        };
        for pointer in tree.repeated {
            let key = crate::pointer::tokens(&pointer).last().unwrap_or_default().into_owned();
            report
                .warning(
                    "repeated-key",
                    format!("`{key}` is given more than once; the last one wins"),
                )
                .at(Place::new(path, pointer))
                .help("remove the others");
        }
        Some(Self { path: path.to_owned(), root })
    }
}

/// A file's text; `None` if it cannot be read, which is reported.
pub(crate) fn read_text(path: &Path, report: &mut Report) -> Option<String> {
    let reported = |error: io::Error| {
        let help = match error.kind() {
            io::ErrorKind::InvalidData => "save it as UTF-8",
            io::ErrorKind::FileTooLarge => "split it into files joined by `$ref`",
            _ => "check the path; specloom reads local files only",
        };
        report.error("unreadable", format!("cannot read {}: {error}", path.display())).help(help);
    };
    text(path).map_err(reported).ok()
}

pub(crate) fn text(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut bytes = Vec::new();
    if length <= limits::FILE_BYTES {
        bytes.reserve_exact(length as usize + 1);
        file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
    }
    if length.max(bytes.len() as u64) > limits::FILE_BYTES {
        let message = format!("it is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, _, true) => {
            let line = text
                .lines()
                .position(|line| line.contains(char::REPLACEMENT_CHARACTER))
                .unwrap_or(0)
                + 1;
            Err(io::Error::new(io::ErrorKind::InvalidData, format!("line {line} is not UTF-8")))
        }
    }
}

fn json(text: &str, tree: &mut Tree) -> Result<Value, Fault> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let parsed = tree.deserialize(&mut parser).and_then(|root| parser.end().map(|()| root));
    parsed.map_err(|error| Fault {
        message: error.to_string(),
        line: error.line(),
        column: error.column(),
    })
}

fn yaml(text: &str, tree: &mut Tree) -> Result<Value, Fault> {
    // The scanner reads the whole text before any limit applies, and takes time quadratic in the
    // depth of brackets. Brackets in prose count here too, hence the margin.
    if let Some(at) = limits::too_deep_at(text, b"[{", b"]}", 30 * limits::NESTING) {
        return Err(Fault {
            message: tree.too_deep(),
            line: text[..at].split('\n').count(),
            column: 1,
        });
    }
    tree.deserialize(serde_yaml::Deserializer::from_str(text)).map_err(|error| {
        let (line, column) = error.location().map_or((1, 1), |at| (at.line(), at.column()));
        Fault { message: error.to_string(), line, column }
    })
}
