//! The page that lists rulings for people.

use super::Ruling;
use crate::sync::Header;

/// A Markdown page with a section for each `(title, rulings)`. `command` is what rebuilds it.
pub fn conflicts_page(sections: &[(&str, &[Ruling])], command: &str) -> String {
    let mut page = Header { source: "each rulings.yaml", command }.markdown();
    page += "# Spec conflicts\n\nWhere a protocol's sources disagree or are silent, a ruling decides.\n";
    let quoted = |names: &[String]| {
        names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
    };
    for (title, rulings) in sections {
        page += &format!("\n## {title}\n");
        for Ruling { id, conflict, decision, lands_in, tests, checks, .. } in *rulings {
            page += &format!(
                "\n### {id}\n\n{}\n\n**Decision.** {}\n\n",
                conflict.trim(),
                decision.trim()
            );
            page += &format!("- Lands in: `{lands_in}`\n- Tests: {}\n", quoted(tests));
            if !checks.is_empty() {
                page += &format!("- Official checks: {}\n", checks.join(", "));
            }
        }
    }
    page
}
