//! Rulings and overlays: recorded decisions, and the edits to the documents that carry them out.

mod actions;
mod evidence;
mod page;

use std::collections::HashSet;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::actions::Action;
pub use self::evidence::check_evidence;
pub use self::page::conflicts_page;
use crate::json::elements;
use crate::load::Document;
use crate::report::{Place, Report, Severity};

/// A decision on a point where a protocol's sources disagree or are silent.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Ruling {
    /// Its name, unique in its file.
    pub id: String,
    /// What the sources say.
    pub conflict: String,
    /// What holds.
    pub decision: String,
    /// The file or folder that obeys it, from the workspace root.
    pub lands_in: String,
    /// The names of the test functions that hold it.
    #[serde(default)]
    pub tests: Vec<String>,
    /// The official conformance checks that guard it.
    #[serde(default)]
    pub checks: Vec<String>,
    /// Where it is written.
    #[serde(skip)]
    pub place: Place,
    #[serde(default)]
    pub(crate) prefer: Prefer,
    #[serde(default)]
    actions: Vec<Action>,
}

/// Names that both files define differently, under the file whose definition stands.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Prefer {
    pub(crate) openapi: Vec<String>,
    pub(crate) schema: Vec<String>,
}

/// The documents that actions edit.
pub(crate) struct Sources {
    pub(crate) spec: Document,
    pub(crate) schema: Option<Document>,
}

/// The rulings that were applied, and the values that they and the overlays wrote or removed.
#[derive(Debug, Default)]
pub(crate) struct Applied {
    pub(crate) rulings: Vec<Ruling>,
    pub(crate) changed: Vec<Place>,
}

impl Applied {
    /// Applies a list of rulings. An action that has no effect is an error.
    pub(crate) fn rulings(&mut self, file: &Document, sources: &mut Sources, report: &mut Report) {
        if file.root.is_null() {
            report
                .warning("bad-ruling", "the rulings file is empty")
                .at(Place::new(&file.path, ""))
                .help("write `[]` if there are no rulings yet");
        } else if !file.root.is_array() {
            report
                .error("bad-ruling", "a rulings file is a list of rulings")
                .at(Place::new(&file.path, ""))
                .help("pass an OpenAPI Overlay with `--overlay`");
        }
        let help = "a ruling has `id`, `conflict`, `decision`, `lands_in` and `tests`, and may have `checks`, `prefer` and `actions`";
        let mut ids = HashSet::new();
        for (mut ruling, place) in parse::<Ruling>(&file.path, "", &file.root, help, report) {
            if !ids.insert(ruling.id.clone()) {
                report
                    .error("bad-ruling", format!("two rulings are called {}", ruling.id))
                    .at(place.child("id"))
                    .help("rename one");
            }
            for (index, action) in ruling.actions.iter().enumerate() {
                let place = place.child("actions").child(&index.to_string());
                if let Some(fault) = action.apply(&place, sources, &mut self.changed, report) {
                    report
                        .error("stale-ruling", format!("{} {fault}", ruling.id))
                        .at(place.child("target"))
                        .help(
                            "if upstream fixed this, delete the ruling; otherwise mend the target",
                        );
                }
            }
            ruling.place = place;
            self.rulings.push(ruling);
        }
    }

    /// Applies an OpenAPI Overlay, in which an action may have no effect.
    pub(crate) fn overlay(&mut self, file: &Document, sources: &mut Sources, report: &mut Report) {
        if !file.root["actions"].is_array() {
            report
                .error("bad-ruling", "an overlay has a list of `actions`")
                .at(Place::new(&file.path, ""))
                .help("pass a list of rulings with `--rulings`");
        }
        let help = "an action has a `target`, and one of `update`, `copy` and `remove`";
        for (action, place) in
            parse::<Action>(&file.path, "/actions", &file.root["actions"], help, report)
        {
            if let Some(fault) = action.apply(&place, sources, &mut self.changed, report) {
                report
                    .add(Severity::Warning, "stale-action", format!("this action {fault}"))
                    .at(place.child("target"))
                    .help("delete it, or mend its target");
            }
        }
    }
}

/// The items of `list` that can be read; the others are reported.
fn parse<T: DeserializeOwned>(
    file: &Path,
    pointer: &str,
    list: &Value,
    help: &str,
    report: &mut Report,
) -> Vec<(T, Place)> {
    let read = |(index, item): (usize, &Value)| {
        let place = Place::new(file, format!("{pointer}/{index}"));
        match T::deserialize(item) {
            Ok(item) => Some((item, place)),
            Err(error) => {
                report.error("bad-ruling", error.to_string()).at(place).help(help);
                None
            }
        }
    };
    elements(list).iter().enumerate().filter_map(read).collect()
}
