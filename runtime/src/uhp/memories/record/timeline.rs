//! Facts that hold one value at a time (§4.4).

use serde_json::Value;
use specloom_generated::uhp::MemoryWriter;

use super::change::{Change, Placed};
use super::references::Disputes;
use super::version::Version;
use crate::uhp::memories::access::Access;
use crate::uhp::memories::error::Result;
use crate::uhp::memories::search::{Select, terms, words};
use crate::uhp::memories::{clock, provider};

/// The subject and the predicate whose one value `version` gives, if it gives one.
pub fn slot(version: &Version) -> Option<(&String, String)> {
    let predicate =
        version.body.attributes.get("predicate")?.as_str().filter(|_| holds_one(version))?;
    let predicate =
        words::fold(predicate).replace(|c: char| c.is_whitespace() || "_-".contains(c), "");
    Some((version.targets("subject").next()?, predicate))
}

fn holds_one(version: &Version) -> bool {
    version.kind == "fact"
        && version.body.attributes.get("holds").is_some_and(|holds| holds == "one")
}

/// What two facts must share to say the same: their value, or their words if they give none.
fn value(fact: &Version) -> String {
    let text = match fact.body.attributes.get("value") {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Number(number)) if number.is_f64() => {
            number.as_f64().unwrap_or_default().to_string()
        }
        None | Some(Value::Null) => fact.texts().collect::<Vec<_>>().join(" "),
        Some(other) => other.to_string(),
    };
    text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Access {
    /// Places a new `fact` among the others of its memory: ends those that it replaces, disputes
    /// those that began with it, and ends it where the next one begins.
    pub(super) async fn place(
        &self,
        fact: &mut Version,
        disputes: &mut Disputes,
        change: &mut Change,
    ) -> Result<Option<Placed>> {
        if !holds_one(fact) {
            return Ok(None);
        }
        let mut placed = Placed::default();
        let Some(place) = slot(fact) else {
            return Ok(Some(placed));
        };
        let now = clock::tick().min(fact.valid_to.unwrap_or(i64::MAX));
        let start = fact.valid_from.unwrap_or(now);
        let memory = [fact.memory.clone()];
        let select = Select::active(&memory)
            .matching(terms::slot(&place))
            .bounded("AND COALESCE(valid_to, 9223372036854775807) >", start);
        let mut others = self.stamped(&self.oldest(&select, 0, usize::MAX).await?).await?;
        others.retain(|other| slot(other).as_ref() == Some(&place));

        fact.valid_from = Some(start);
        let writer =
            MemoryWriter::new("provider", provider::ID).with_on_behalf_of(self.member.principal());
        for other in others {
            match other.valid_from {
                Some(later) if later > start => {
                    fact.valid_to = Some(fact.valid_to.map_or(later, |end| end.min(later)))
                }
                _ if value(&other) == value(fact) => {}
                Some(same) if same == start => {
                    disputes.add(&other);
                    placed.conflicts.push(other.id);
                }
                _ => {
                    let mut ended =
                        Version { valid_to: Some(start), ..other.successor(writer.clone()) };
                    change.append(&mut ended, Some(&other));
                    placed.closed.push(other.id);
                }
            }
        }
        Ok(Some(placed))
    }
}
