//! What the built-in provider says of itself (§8, §10.2).

use serde_json::json;
use specloom_generated::uhp::{MemoryProvider, MemoryType};

use super::error::{Result, invalid};

pub(super) const ID: &str = "builtin";
/// The language of named and free queries: a recall request with places for parameters.
pub(super) const LANGUAGE: &str = "recall";

const CORE_TYPES: [(&str, &str); 6] = [
    ("episode", "Something that happened, kept as it arrived. It cannot be revised."),
    ("fact", "A single statement."),
    ("note", "A document that someone keeps up to date."),
    ("procedure", "How to do something, and when."),
    ("link", "The address of something kept elsewhere."),
    ("entity", "Someone or something that other records are about."),
];

pub(super) fn capabilities() -> MemoryProvider {
    let document = json!({
        "id": ID,
        "isolation": "enforced_filter",
        "derivation": "none",
        "observe": {"keeps_episodes": true, "answers": "records"},
        "recall": {"signals": ["text", "filters"], "abstain": false},
        "history": {"content": "versions", "structure": "none"},
        "revise": "native",
        "forget": "native",
        "erase": {"unreachable": "reported"},
        "prime": true,
        "consolidate": false,
        "holds": true,
        "snapshots": true,
        "queries": {"named": true, "free": {"languages": [LANGUAGE], "write": false}},
        "types": false,
        "graph": {"entities": "stated"},
        "content": {"media": ["*/*"], "bytes": "kept", "describes": []},
    });
    serde_json::from_value(document).expect("the document fits its schema")
}

pub(super) fn types() -> Vec<MemoryType> {
    let described = |(name, text)| MemoryType::new(name).with_core(true).with_description(text);
    CORE_TYPES.into_iter().map(described).collect()
}

/// Refuses a provider other than this one.
pub(super) fn check(provider: Option<&str>) -> Result<()> {
    match provider {
        None | Some(ID) => Ok(()),
        Some(_) => Err(invalid("provider", format!("The only provider here is `{ID}`."))),
    }
}

/// Ruling `record-types-are-core-or-prefixed`.
pub(super) fn check_type(kind: &str) -> Result<()> {
    let core = CORE_TYPES.map(|(name, _)| name);
    if core.contains(&kind) || is_extension(kind) {
        return Ok(());
    }
    Err(invalid("type", format!("A record's type is {}, or starts with `x.`.", core.join(", "))))
}

/// Whether this names a type of record or of part that is the writer's own.
pub(super) fn is_extension(kind: &str) -> bool {
    kind.starts_with("x.") && (3..=128).contains(&kind.len()) && !kind.contains('\0')
}
