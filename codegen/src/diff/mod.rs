//! What changed between two documents, and whom it breaks.

mod api;
mod changes;
mod operations;
mod text;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use self::api::Api;
use self::changes::Changes;
use crate::bundle::{Bundle, BundleOptions, Dangling};
use crate::compare::{self, Comparison, Graph};
use crate::load::Document;
use crate::report::Report;

/// The changes from one document to another. It displays as a page of text, and serializes as the
/// output of `specloom diff --format json`.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// Changes to operations in the order of the documents, then changes to named schemas.
    pub changes: Vec<Change>,
    /// Warnings about either document, such as a dangling `$ref`.
    #[serde(skip)]
    pub warnings: Report,
}

/// One change in what goes over the wire.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// A stable name for the kind of change, such as `property-added`.
    pub kind: &'static str,
    /// The operation or named schema that changed, such as `GET /pets` or `schema Pet`.
    pub subject: String,
    /// The part of the subject that changed, such as `response 200` or `owner.name`; may be empty.
    pub part: String,
    /// What happened to it.
    pub message: String,
    /// Who may fail if they follow the old document while the other end follows the new one.
    pub breaks: BTreeSet<Party>,
    /// The operations that the change reaches.
    pub operations: Vec<String>,
    /// Where it is in the old document, unless it is only in the new one.
    pub old: Option<Location>,
    /// Where it is in the new document, unless it is only in the old one.
    pub new: Option<Location>,
}

/// Someone whom a change can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    /// Programs that call the API.
    Clients,
    /// Programs that implement the API.
    Servers,
    /// Programs that write instances of a schema that no operation uses.
    Writers,
    /// Programs that read instances of a schema that no operation uses.
    Readers,
}

/// A place in a document.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Location {
    /// The file, which may be one that the document refers to.
    #[serde(serialize_with = "displayed")]
    pub file: PathBuf,
    /// A JSON Pointer into that file.
    pub pointer: String,
}

/// A path that is not Unicode must not keep the changes from being printed.
fn displayed<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// Compares two OpenAPI documents, or two JSON Schemas, by what goes over the wire.
///
/// # Errors
/// Every reason why either cannot be read, or why the two cannot be compared.
pub fn diff(old: impl AsRef<Path>, new: impl AsRef<Path>) -> Result<Diff, Report> {
    let mut report = Report::default();
    let options = BundleOptions { dangling: Dangling::Warn, ..BundleOptions::default() };
    let mut read = |path: &Path| {
        Bundle::build(Document::read(path, &mut report)?, None, &options, &mut report)
    };
    let changes = match (read(old.as_ref()), read(new.as_ref())) {
        (Some(old), Some(new)) if !report.has_errors() => compare([&old, &new], &mut report),
        _ => Vec::new(),
    };
    if report.has_errors() { Err(report) } else { Ok(Diff { changes, warnings: report }) }
}

fn compare(bundles: [&Bundle; 2], report: &mut Report) -> Vec<Change> {
    if bundles[0].is_openapi() != bundles[1].is_openapi() {
        let schema = bundles[usize::from(bundles[0].is_openapi())];
        report
            .error(
                "mixed-documents",
                "this is a JSON Schema, and the other file is an OpenAPI document",
            )
            .at(schema.place(""))
            .help("compare two of a kind; `generate --schema` checks one against the other");
        return Vec::new();
    }
    let mut graph = Graph::default();
    let [old, new] = bundles.map(|bundle| Api::read(bundle, &mut graph));
    let mut changes = Changes::new(bundles, Comparison::new(graph));
    operations::compare(&old, &new, &mut changes);
    if let Some((old, new)) = old.root.zip(new.root) {
        changes.undirected(old, new);
    }
    compare_unused(&old, &new, &mut changes);
    changes.finish().unwrap_or_else(|| {
        compare::refuse(report);
        Vec::new()
    })
}

/// Compares, by name, the schemas that nothing leads to. Names are not on the wire, so a schema
/// that is still there under another name has not gone.
fn compare_unused<'a>(old: &Api<'a>, new: &Api<'a>, changes: &mut Changes<'a>) {
    for (name, was) in &old.schemas {
        if let Some(is) = new.schemas.get(name).filter(|is| !(was.is_used && is.is_used)) {
            changes.undirected(was.schema, is.schema);
        }
    }
    for (added, these, those) in [(false, old, new), (true, new, old)] {
        let classes: HashSet<_> =
            those.schemas.values().map(|named| changes.class(&named.schema)).collect();
        for (name, named) in
            these.schemas.iter().filter(|(name, _)| !those.schemas.contains_key(*name))
        {
            if !named.is_used && !classes.contains(&changes.class(&named.schema)) {
                changes.schema_came_or_went(name, named.schema.node, added);
            }
        }
    }
}
