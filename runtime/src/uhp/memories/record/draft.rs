//! What a writer states, checked and put into a version (§4, §4.3).

use serde::Deserialize;
use serde_json::{Value, json};
use specloom_generated::support::Extra;
use specloom_generated::uhp::{
    MemoryContentPart, MemoryContentPartRole, MemoryContentPartTextSource, MemoryReference,
};

use super::version::Version;
use crate::uhp::memories::clock::{self, Micros};
use crate::uhp::memories::error::{Result, at_most, invalid, modest};
use crate::uhp::memories::provider;

/// The most content of one record, as JSON. PostgreSQL indexes 1 MiB of terms for a row.
pub const CONTENT_BYTES: usize = 256 << 10;
const ATTRIBUTE_BYTES: usize = 16 << 10;
const NESTING: usize = 16;

/// The fields that remembering, revising and observing share. Each that is given replaces the old.
#[derive(Clone, Default, Deserialize)]
pub struct Draft {
    pub r#type: Option<String>,
    pub title: Option<String>,
    pub content: Option<Content>,
    pub attributes: Option<Extra>,
    pub references: Option<Vec<MemoryReference>>,
    pub time: Option<Extra>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "`content` must be text or a list of parts")]
pub enum Content {
    Text(String),
    Parts(Vec<MemoryContentPart>),
}

impl Draft {
    /// Reads any of the requests that write a record.
    pub fn of(request: &impl serde::Serialize) -> Result<Self> {
        serde_json::from_value(json!(request))
            .map_err(|error| invalid("content", error.to_string()))
    }

    pub fn is_empty(&self) -> bool {
        matches!(
            self,
            Self { title: None, content: None, attributes: None, references: None, time: None, .. }
        )
    }

    /// Puts all but the references into `version`, and returns those.
    pub fn apply(self, version: &mut Version) -> Result<Option<Vec<MemoryReference>>> {
        if self.r#type.is_some_and(|kind| kind != version.kind) {
            return Err(invalid("type", "A record keeps its type."));
        }
        if let Some(title) = self.title {
            at_most("title", title.chars().count(), 300, "characters")?;
            version.body.title = Some(title).filter(|title| !title.trim().is_empty());
        }
        if let Some(content) = self.content {
            version.body.content = parts(content)?;
        }
        if version.body.title.is_none() && version.body.content.is_empty() {
            return Err(invalid("content", "A record needs a title or some content."));
        }
        if let Some(attributes) = self.attributes {
            modest("attributes", &json!(attributes), ATTRIBUTE_BYTES, NESTING)?;
            version.body.attributes = attributes;
        }
        for (key, value) in self.time.unwrap_or_default() {
            match key.as_str() {
                "valid_from" => version.valid_from = instant("time.valid_from", &value)?,
                "valid_to" => version.valid_to = instant("time.valid_to", &value)?,
                // The server's own, sent back by a client that read the record.
                "written_at" | "invalidated_at" => {}
                _ => return Err(invalid("time", "`time` takes `valid_from` and `valid_to`.")),
            }
        }
        if let (None, "fact", Some(said)) =
            (version.valid_from, &*version.kind, version.body.attributes.get("stated_at"))
        {
            version.valid_from = instant("attributes.stated_at", said)?;
        }
        if version.valid_to.is_some() && version.valid_to < version.valid_from {
            return Err(invalid("time.valid_to", "`valid_to` is before `valid_from`."));
        }
        Ok(self.references)
    }
}

fn instant(param: &str, value: &Value) -> Result<Option<Micros>> {
    (!value.is_null()).then(|| clock::parse(param, value.as_str().unwrap_or_default())).transpose()
}

fn parts(content: Content) -> Result<Vec<MemoryContentPart>> {
    let mut parts = match content {
        Content::Text(text) if text.trim().is_empty() => Vec::new(),
        Content::Text(text) => vec![MemoryContentPart::new("text").with_text(text)],
        Content::Parts(parts) => parts,
    };
    modest("content", &json!(parts), CONTENT_BYTES, NESTING)?;
    for (index, part) in parts.iter_mut().enumerate() {
        if let Some(fault) = fault(part) {
            return Err(invalid(&format!("content.{index}"), fault));
        }
        if part.r#type == "file" {
            part.text_source = part.text.as_ref().map(|_| MemoryContentPartTextSource::Stated);
        }
    }
    Ok(parts)
}

fn fault(part: &MemoryContentPart) -> Option<&'static str> {
    if matches!(part.role, Some(MemoryContentPartRole::Unknown(_))) {
        return Some("A part's role is user, assistant, system or tool.");
    }
    if matches!(part.text_source, Some(MemoryContentPartTextSource::Unknown(_))) {
        return Some("A part's `text_source` is stated or derived.");
    }
    if (part.r#type == "file" || part.file.is_some())
        && part.file.as_ref().is_none_or(|file| file.id.is_none())
    {
        return Some("A file is named by the id of an upload, in `file.id`.");
    }
    match part.r#type.as_str() {
        "text" if part.text.is_none() => Some("A text part needs `text`."),
        "text" | "file" => None,
        other if provider::is_extension(other) => None,
        _ => Some("A part's type is text or file, or starts with `x.`."),
    }
}
