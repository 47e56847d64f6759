//! Writes a diff as a page for a maintainer: the worst first, and each change on one line.

use std::fmt::{self, Display, Formatter};

use super::{Change, Diff, Party};

/// A change stands under the first of these that it breaks.
const SECTIONS: [(Option<Party>, &str); 5] = [
    (Some(Party::Clients), "Breaks clients"),
    (Some(Party::Servers), "Breaks servers"),
    (Some(Party::Writers), "Breaks writers"),
    (Some(Party::Readers), "Breaks readers"),
    (None, "Breaks nothing"),
];
const OPERATIONS_SHOWN: usize = 2;

impl Display for Diff {
    fn fmt(&self, page: &mut Formatter<'_>) -> fmt::Result {
        if self.changes.is_empty() {
            return writeln!(page, "No differences.");
        }
        let mut counts = Vec::new();
        for (party, title) in SECTIONS {
            let section: Vec<_> = self
                .changes
                .iter()
                .filter(|change| change.breaks.first() == party.as_ref())
                .collect();
            if !section.is_empty() {
                writeln!(page, "{title}")?;
                // New operations are often many, and must not bury changes to those in use.
                let (added, others): (Vec<&Change>, Vec<_>) =
                    section.iter().partition(|change| change.kind == "operation-added");
                for changes in others.chunk_by(|one, next| one.subject == next.subject) {
                    write_subject(page, changes)?;
                }
                if !added.is_empty() {
                    writeln!(page, "  added operations")?;
                }
                for change in added {
                    writeln!(page, "    {}", printable(&change.subject))?;
                }
                writeln!(page)?;
            }
            let breaking = self
                .changes
                .iter()
                .filter(|change| party.is_some_and(|party| change.breaks.contains(&party)));
            match party.map_or(section.len(), |_| breaking.count()) {
                0 => {}
                count => counts.push(format!("{}: {count}.", title)),
            }
        }
        writeln!(page, "Changes: {}. {}", self.changes.len(), counts.join(" "))
    }
}

impl Display for Party {
    fn fmt(&self, page: &mut Formatter<'_>) -> fmt::Result {
        page.write_str(match self {
            Self::Clients => "clients",
            Self::Servers => "servers",
            Self::Writers => "writers",
            Self::Readers => "readers",
        })
    }
}

fn write_subject(page: &mut Formatter<'_>, changes: &[&Change]) -> fmt::Result {
    let subject = &changes[0].subject;
    let operations = changes.iter().flat_map(|change| &change.operations);
    let others: indexmap::IndexSet<_> =
        operations.filter(|operation| *operation != subject).map(String::as_str).collect();
    let shown: Vec<_> = others.iter().copied().take(OPERATIONS_SHOWN).collect();
    let reach = match others.len() - shown.len() {
        _ if shown.is_empty() => String::new(),
        0 => format!(" (in {})", shown.join(", ")),
        more => format!(" (in {} and {more} more)", shown.join(", ")),
    };
    let heading = printable(&format!("{subject}{reach}"));
    if let [change] = changes
        && change.part.is_empty()
        && reach.is_empty()
    {
        return writeln!(page, "  {heading}: {}", line(change));
    }
    writeln!(page, "  {heading}")?;
    changes.iter().try_for_each(|change| writeln!(page, "    {}", line(change)))
}

fn line(change: &Change) -> String {
    let separator = if change.part.is_empty() { "" } else { ": " };
    let also: String =
        change.breaks.iter().skip(1).map(|party| format!(" (also breaks {party})")).collect();
    printable(&format!("{}{separator}{}{also}", change.part, change.message))
}

/// Keeps a document's text from adding lines or steering the terminal.
fn printable(text: &str) -> String {
    let spell = |c: char| {
        if c.is_control() { c.escape_default().to_string() } else { c.to_string() }
    };
    text.chars().map(spell).collect()
}
