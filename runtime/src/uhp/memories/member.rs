//! Who acts on a memory, and with which privileges (§3).

use std::collections::HashMap;
use std::ops::BitOr;
use std::sync::Arc;

use parking_lot::RwLock;
use specloom_generated::uhp::{MemoryPrivilege, MemoryWriter, MemoryWriterType};

use super::error::{Result, invalid};
use crate::auth::Principal;

/// How the id of every agent starts.
pub(super) const AGENT: &str = "chrn_";

/// A person or an agent.
#[derive(Clone)]
pub(super) struct Member {
    pub id: String,
}

impl Member {
    pub fn person(principal: &Principal) -> Self {
        let name = principal.as_str();
        // Whatever a person is called, they are never taken for an agent.
        let escape = if name.starts_with(AGENT) || name.starts_with('~') { "~" } else { "" };
        Self { id: format!("{escape}{name}") }
    }

    /// What a grant calls this member.
    pub fn principal(&self) -> String {
        format!("member:{}", self.id)
    }

    pub fn writer(&self) -> MemoryWriter {
        let kind = if self.id.starts_with(AGENT) {
            MemoryWriterType::Agent
        } else {
            MemoryWriterType::Human
        };
        MemoryWriter::new("member", &self.id).with_type(kind)
    }
}

/// The groups that grants may name, as `group:NAME`. Clones share one table.
#[derive(Clone, Debug, Default)]
pub struct Groups(Arc<RwLock<HashMap<String, Vec<String>>>>);

impl Groups {
    /// Swaps the whole table for these `(group, ids of its members)`, from the next request on.
    pub fn replace(&self, groups: impl IntoIterator<Item = (String, Vec<String>)>) {
        let mut by_member = HashMap::<_, Vec<_>>::new();
        for (group, members) in groups {
            for member in members {
                by_member.entry(member).or_default().push(format!("group:{group}"));
            }
        }
        *self.0.write() = by_member;
    }

    /// Every principal whose grants `member` holds.
    pub(super) fn principals(&self, member: &Member) -> Vec<String> {
        let table = self.0.read();
        let groups = table.get(&member.id).into_iter().flatten().cloned();
        groups.chain([member.principal()]).collect()
    }
}

/// A set of privileges, as it is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Privileges(pub i64);

impl Privileges {
    pub const NONE: Self = Self(0);
    pub const READ: Self = Self(1);
    pub const WRITE: Self = Self(2);
    pub const CREATE: Self = Self(4);
    pub const DELETE: Self = Self(8);
    pub const ALL: Self = Self(15);

    const NAMED: [(Self, &str); 4] = [
        (Self::READ, "read"),
        (Self::WRITE, "write"),
        (Self::CREATE, "create"),
        (Self::DELETE, "delete"),
    ];

    pub fn parse(given: &[MemoryPrivilege]) -> Result<Self> {
        let one = |given: &MemoryPrivilege| {
            let known = Self::NAMED.into_iter().find(|(_, name)| *name == given.as_str());
            known.map(|(privilege, _)| privilege)
        };
        let all = given.iter().try_fold(Self::NONE, |all, given| Some(all | one(given)?));
        all.filter(|all| all.any()).ok_or_else(|| {
            invalid("privileges", "A grant gives one or more of read, write, create and delete.")
        })
    }

    pub fn any(self) -> bool {
        self != Self::NONE
    }

    pub fn allow(self, wanted: Self) -> bool {
        self.0 & wanted.0 == wanted.0
    }

    pub fn names<T: From<&'static str>>(self) -> Vec<T> {
        let held = Self::NAMED.into_iter().filter(|(privilege, _)| self.allow(*privilege));
        held.map(|(_, name)| name.into()).collect()
    }
}

impl BitOr for Privileges {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
