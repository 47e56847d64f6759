//! The tools through which an agent uses its memories (§9.1). Each call checks its grants anew.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::briefing::fence;
use super::calls::{Call, Verb};
use crate::driver::{Sink, Tool, async_trait};
use crate::store::Store;
use crate::uhp::memories::access::Access;
use crate::uhp::memories::member::{Groups, Member, Privileges};

/// Whose tools these are.
pub(super) struct Reach {
    pub sink: Sink,
    pub store: Store,
    pub groups: Groups,
    pub member: Member,
    /// Where a call goes that names no memory.
    pub default: Option<String>,
}

struct Definition {
    verb: Verb,
    name: &'static str,
    takes: Privileges,
    description: &'static str,
    /// Its arguments; the required ones end in `!`.
    arguments: &'static str,
}

static TOOLS: [Definition; 9] = [
    Definition {
        verb: Verb::List,
        name: "memory_list",
        takes: Privileges::NONE,
        description: "Without memory_id, lists the memories that you were given. With it, lists that memory's \
            records, oldest first, and its parent, children and named queries.",
        arguments: "memory_id type limit cursor",
    },
    Definition {
        verb: Verb::Recall,
        name: "memory_recall",
        takes: Privileges::READ,
        description: "Searches a memory and all below it; without memory_id, all your memories. It matches words, \
            not meaning, so try other words if nothing fits. A record whose valid_to has passed is no longer true.",
        arguments: "query text memory_id filters types depth as_of limit",
    },
    Definition {
        verb: Verb::Graph,
        name: "memory_graph",
        takes: Privileges::READ,
        description: "Shows records with the references between them, around one record or for a whole memory.",
        arguments: "memory_id around hops types limit",
    },
    Definition {
        verb: Verb::Get,
        name: "memory_get",
        takes: Privileges::READ,
        description: "Reads one record in full.",
        arguments: "record_id! memory_id as_of",
    },
    Definition {
        verb: Verb::RunQuery,
        name: "memory_run_query",
        takes: Privileges::READ,
        description: "Runs one of the named queries that memory_list shows for a memory.",
        arguments: "name! params memory_id",
    },
    Definition {
        verb: Verb::Query,
        name: "memory_query",
        takes: Privileges::READ,
        description: "Runs a statement on one memory alone. The language, `recall`, is a JSON object with the \
            query, text, filters, types, as_of and limit of memory_recall. `\"include\": \"all\"` adds old versions, \
            and {\"$param\": NAME} stands for one of params.",
        arguments: "statement! params memory_id",
    },
    Definition {
        verb: Verb::Remember,
        name: "memory_remember",
        takes: Privileges::WRITE,
        description: "Keeps one record for later sessions, by default a fact in your default memory. Give a title, \
            content or both.",
        arguments: "content title type memory_id attributes references time",
    },
    Definition {
        verb: Verb::Revise,
        name: "memory_revise",
        takes: Privileges::WRITE,
        description: "Writes a new version of a record. Each field that you give replaces the old one whole.",
        arguments: "record_id! memory_id content title attributes references time",
    },
    Definition {
        verb: Verb::Forget,
        name: "memory_forget",
        takes: Privileges::WRITE,
        description: "Takes a record out of searches and lists. Its history stays.",
        arguments: "record_id! memory_id",
    },
];

fn argument(name: &str) -> Value {
    let (kind, description) = match name {
        "memory_id" => ("string", "The id of a memory."),
        "record_id" | "around" => ("string", "The id of a record."),
        "query" => {
            ("string", "A question or keywords. Records that share its rarer words come first.")
        }
        "text" => ("string", "Words that must all occur."),
        "filters" => (
            "object",
            "{field, op, value}, or {and: [...]}, {or: [...]}, {not: ...}. Fields: type, \
            attributes.NAME, time.valid_from, time.valid_to, time.written_at. Ops: eq, ne, gt, gte, lt, lte, in, nin, contains.",
        ),
        "type" => ("string", "fact, note, procedure, entity, link or episode."),
        "types" => {
            return json!({"type": "array", "items": {"type": "string"}, "description": "Only records of these types."});
        }
        "depth" => ("integer", "How many levels of children to search; all by default."),
        "hops" => ("integer", "How many references away to go, 0 to 3."),
        "limit" => ("integer", "The most records to give."),
        "cursor" => ("string", "The `next` of the page before."),
        "as_of" => ("string", "Reads the memory as it stood at this RFC 3339 time."),
        "name" => ("string", "The query's name."),
        "statement" => ("string", "The query, as JSON text."),
        "params" => ("object", "The query's parameters."),
        "title" => ("string", "One line that names the record."),
        "content" => ("string", "What the record says."),
        "attributes" => (
            "object",
            "Fields to filter on. `standing: true` marks a lasting preference. A fact with \
            `predicate`, `value`, `holds: \"one\"` and a subject ends the value that it replaces.",
        ),
        "references" => {
            let text = json!({"type": "string"});
            let item = json!({"type": "object", "properties": {"rel": text, "record_id": text}, "required": ["rel", "record_id"]});
            let description = "Other records; rel is about, subject, object, derived_from, part_of or contradicts.";
            return json!({"type": "array", "items": item, "description": description});
        }
        _ => ("object", "When it was true: valid_from and valid_to, as RFC 3339 times."),
    };
    json!({"type": kind, "description": description})
}

/// The tools for an agent that holds `held` somewhere.
pub(super) fn offer(reach: Reach, held: Privileges) -> impl Iterator<Item = Arc<dyn Tool>> {
    let reach = Arc::new(reach);
    let usable = TOOLS.iter().filter(move |definition| held.allow(definition.takes));
    usable.map(move |definition| Arc::new(MemoryTool { definition, reach: reach.clone() }) as _)
}

struct MemoryTool {
    definition: &'static Definition,
    reach: Arc<Reach>,
}

#[async_trait]
impl Tool for MemoryTool {
    fn name(&self) -> &str {
        self.definition.name
    }

    fn description(&self) -> &str {
        self.definition.description
    }

    fn input_schema(&self) -> Map<String, Value> {
        let required: Vec<_> = self
            .definition
            .arguments
            .split(' ')
            .filter_map(|name| name.strip_suffix('!'))
            .collect();
        let properties: Map<_, _> =
            self.arguments().map(|name| (name.to_owned(), argument(name))).collect();
        let schema = [
            ("type", json!("object")),
            ("properties", properties.into()),
            ("required", json!(required)),
        ];
        schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    async fn call(&self, mut arguments: Map<String, Value>) -> Result<String, String> {
        // Models often write null for what they mean to leave out.
        arguments.retain(|_, value| !value.is_null());
        if let Some(unknown) =
            arguments.keys().find(|given| self.arguments().all(|name| name != *given))
        {
            return Err(format!("{} takes no `{unknown}`.", self.name()));
        }
        let Reach { sink, store, groups, member, default } = &*self.reach;
        // A person's secret answer must not be stored, even if the agent asks for that.
        let mut arguments = Value::Object(arguments);
        sink.redact(&mut arguments);
        let arguments = arguments.as_object_mut().map(std::mem::take).unwrap_or_default();
        let access = Access::new(store.clone(), groups, member.clone());
        let call = Call { access, arguments, default: default.clone() };
        call.run(self.definition.verb)
            .await
            .map(|data| fence(&data))
            .map_err(|error| error.to_string())
    }
}

impl MemoryTool {
    fn arguments(&self) -> impl Iterator<Item = &'static str> {
        self.definition.arguments.split(' ').map(|name| name.trim_end_matches('!'))
    }
}
