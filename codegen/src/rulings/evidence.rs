//! Holds each ruling to code and tests that exist.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::Ruling;
use crate::report::Report;
use crate::sync::is_searched;

/// Reports each ruling that has no test, or names a test or path that is not under `workspace`.
pub fn check_evidence(rulings: &[Ruling], workspace: &Path) -> Report {
    let mut report = Report::default();
    let tests = if rulings.is_empty() { HashSet::new() } else { test_names(workspace) };
    for Ruling { id, lands_in, tests: named, place, .. } in rulings {
        if lands_in.is_empty() || !workspace.join(lands_in).exists() {
            report
                .error("missing-path", format!("{id} lands in `{lands_in}`, which does not exist"))
                .at(place.child("lands_in"))
                .help("name the file or folder that obeys it, from the workspace root");
        }
        if named.is_empty() {
            report
                .error("untested-ruling", format!("{id} has no test"))
                .at(place.clone())
                .help("list one under `tests`");
        }
        for (index, name) in named.iter().enumerate() {
            if !tests.contains(name.rsplit("::").next().unwrap_or(name)) {
                report
                    .error(
                        "missing-test",
                        format!("{id} names the test `{name}`, which does not exist"),
                    )
                    .at(place.child("tests").child(&index.to_string()))
                    .help("write the test, or give its present name");
            }
        }
    }
    report
}

/// Found in the text, so that tests inside macros count and nothing has to compile.
fn test_names(workspace: &Path) -> HashSet<String> {
    let files = WalkDir::new(workspace).into_iter().filter_entry(is_searched).flatten();
    let sources =
        files.filter(|file| file.path().extension().is_some_and(|extension| extension == "rs"));
    let mut names = HashSet::new();
    for source in sources.filter_map(|file| fs::read_to_string(file.path()).ok()) {
        let mut is_test = false;
        for line in source.lines().map(str::trim).filter(|line| !line.starts_with("//")) {
            let attribute = line.strip_prefix("#[").and_then(|rest| rest.split(['(', ']']).next());
            is_test |= attribute.is_some_and(|path| path.ends_with("test"));
            if let Some((_, rest)) = line.split_once("fn ")
                && std::mem::take(&mut is_test)
            {
                names.extend(rest.split(['(', '<']).next().map(str::to_owned));
            }
        }
    }
    names
}
