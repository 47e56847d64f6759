//! Splits named things into files of readable size, by the first words of their names.

use std::collections::BTreeMap;

use crate::names;

/// Roughly the lines of code, comments aside, above which a file is split.
const LARGEST: usize = 450;
/// A group smaller than this stays with its neighbours.
const SMALLEST: usize = 90;

struct Entry<T> {
    words: Vec<String>,
    lines: usize,
    thing: T,
}

/// File stems with their things, from each thing's name and its length in lines.
pub(crate) fn partition<'n, T>(
    things: impl IntoIterator<Item = (&'n str, usize, T)>,
) -> BTreeMap<String, Vec<T>> {
    let words = |name| names::snake(name).split('_').map(str::to_owned).collect();
    let entries: Vec<_> = things
        .into_iter()
        .map(|(name, lines, thing)| Entry { words: words(name), lines, thing })
        .collect();
    let mut files = BTreeMap::new();
    split(&[], entries, &mut files);
    files
}

fn split<T>(prefix: &[&str], entries: Vec<Entry<T>>, files: &mut BTreeMap<String, Vec<T>>) {
    let lines = |entries: &[Entry<T>]| entries.iter().map(|entry| entry.lines).sum::<usize>();
    if lines(&entries) <= LARGEST {
        return add(prefix, if prefix.is_empty() { "all" } else { "" }, entries, files);
    }
    let mut groups: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for entry in entries {
        groups
            .entry(entry.words.get(prefix.len()).cloned().unwrap_or_default())
            .or_default()
            .push(entry);
    }
    add(prefix, "", groups.remove("").unwrap_or_default(), files);
    let (large, small): (Vec<_>, Vec<_>) =
        groups.into_iter().partition(|(_, group)| lines(group) >= SMALLEST);
    for (word, group) in large {
        split(&[prefix, &[&word]].concat(), group, files);
    }
    // The rest share files by fixed ranges of the alphabet, so that a new name moves no other.
    let total: usize = small.iter().map(|(_, group)| lines(group)).sum();
    let letters = (26 * LARGEST / 2 / total.max(1)).max(1);
    let letters = if total <= LARGEST {
        26
    } else {
        [13, 7, 4, 2, 1].into_iter().find(|&width| width <= letters).unwrap_or(1)
    } as u8;
    for (word, group) in small {
        let first = b'a' + word.as_bytes()[0].saturating_sub(b'a') / letters * letters;
        let (first, last) = (char::from(first), char::from((first + letters - 1).min(b'z')));
        add(
            prefix,
            &if letters == 26 { "other".to_owned() } else { format!("{first}_to_{last}") },
            group,
            files,
        );
    }
}

fn add<T>(
    prefix: &[&str],
    suffix: &str,
    entries: Vec<Entry<T>>,
    files: &mut BTreeMap<String, Vec<T>>,
) {
    let mut stem = [prefix, &[suffix]].concat().join("_").trim_end_matches('_').to_owned();
    if stem.starts_with(|first: char| first.is_ascii_digit()) {
        stem.insert(0, 'n');
    }
    let device = stem.trim_end_matches(|last: char| last.is_ascii_digit());
    // Windows keeps these names for devices, and the modules around the files use the others.
    let is_taken = matches!(
        device,
        "con"
            | "prn"
            | "aux"
            | "nul"
            | "com"
            | "lpt"
            | "self"
            | "super"
            | "crate"
            | "support"
            | "types"
            | "shapes"
            | "wire"
    );
    if is_taken || names::is_keyword(&stem) {
        stem.push('_');
    }
    if !entries.is_empty() {
        files.entry(stem).or_default().extend(entries.into_iter().map(|entry| entry.thing));
    }
}
