//! What a session does with memory: it is primed, given tools, and observed (§9.1).

use std::sync::Arc;

use serde_json::{Value, json};
use specloom_generated::uhp::{MemoryContentPart, MemoryContentPartRole as Role};

use super::tools::{self, Reach};
use super::{Agent, Agents};
use crate::driver::{Context, Event, Failure, FailureKind, Sink, async_trait};
use crate::engine::{Admission, Engine, EngineError, Finish, Harness, Hook, Task};
use crate::store::Store;
use crate::uhp::memories::access::Access;
use crate::uhp::memories::clock;
use crate::uhp::memories::error::{Result, invalid, no_memory};
use crate::uhp::memories::member::{Groups, Privileges};
use crate::uhp::memories::record::{CONTENT_BYTES, Draft, version};
use crate::uhp::server::{METADATA, ids};

/// In a task's `meta`: when its session was primed. Each turn is told what stood then, so that the
/// instructions stay the same and yet lose at once what is erased or revoked.
const PRIMED_AT: &str = "memories_primed_at";
/// In a response's `metadata`: the tokens that priming placed, by memory.
const PRIMED: &str = "memory_primed";
/// In a request's and a response's `metadata`: the session's own default memory.
const MEMORY: &str = "memory";

pub struct Sessions {
    store: Store,
    groups: Groups,
    agents: Arc<Agents>,
}

impl Sessions {
    pub(in crate::uhp::memories) fn new(
        engine: &Engine,
        groups: Groups,
        agents: Arc<Agents>,
    ) -> Self {
        Self { store: engine.store().clone(), groups, agents }
    }

    /// The task's agent, with the session's default memory in place of the harness's.
    async fn agent(&self, task: &Task) -> Result<Option<(Agent, Access)>> {
        let Some(mut agent) = self.agents.find(&task.principal, &task.harness).await? else {
            return Ok(None);
        };
        agent.default_memory = own_memory(task).map(str::to_owned).or(agent.default_memory);
        let mut access = Access::new(self.store.clone(), &self.groups, agent.member.clone());
        access.load(agent.default_memory.as_slice()).await?;
        agent.default_memory.take_if(|memory| access.visible(memory).is_none());
        Ok(Some((agent, access)))
    }

    async fn start(&self, task: &mut Task, previous: Option<&Task>) -> Result<()> {
        let asked = own_memory(task).map(str::to_owned);
        if let Some(previous) = previous {
            if asked.is_some() && asked.as_deref() != own_memory(previous) {
                return Err(invalid(
                    "metadata.memory",
                    "A session keeps the memory that it started with.",
                ));
            }
            if let Some(memory) = own_memory(previous) {
                report(task, MEMORY, memory.into());
            }
        }
        let found = self.agent(task).await?;
        if asked.is_some() && found.as_ref().is_none_or(|(agent, _)| agent.default_memory.is_none())
        {
            return Err(no_memory().with_param("metadata.memory"));
        }
        let Some((agent, mut access)) = found else {
            return Ok(());
        };
        if let Some(instant) = previous.and_then(|previous| previous.request.meta.get(PRIMED_AT)) {
            task.request.meta.insert(PRIMED_AT.into(), instant.clone());
            return Ok(());
        }
        let given = access.given().await?;
        if !given.is_empty() {
            let now = clock::tick();
            let briefing = access.brief(&given, agent.default_memory.as_ref(), now).await?;
            task.request.meta.insert(PRIMED_AT.into(), now.into());
            report(task, PRIMED, briefing.tokens.into());
        }
        Ok(())
    }

    async fn equip(
        &self,
        task: &Task,
        harness: &Harness,
        context: &mut Context,
        sink: &Sink,
    ) -> Result<()> {
        let Some(primed_at) = task.request.meta.get(PRIMED_AT).and_then(Value::as_i64) else {
            return Ok(());
        };
        let Some((agent, mut access)) = self.agent(task).await? else {
            return Ok(());
        };
        let given = access.given().await?;
        if given.is_empty() {
            return Ok(());
        }
        context
            .instructions
            .push(access.brief(&given, agent.default_memory.as_ref(), primed_at).await?.text);
        if harness.driver.capabilities().tools {
            let held = given.iter().fold(Privileges::NONE, |held, id| held | access.privileges(id));
            // If the session's own memory is gone, its writes must not fall into another.
            let default = own_memory(task).map(str::to_owned).or(agent.default_memory);
            let reach = Reach {
                sink: sink.clone(),
                store: self.store.clone(),
                groups: self.groups.clone(),
                member: agent.member,
                default,
            };
            let offered = tools::offer(reach, held)
                .filter(|tool| !context.disabled_tools.iter().any(|name| name == tool.name()));
            context.tools.extend(offered.collect::<Vec<_>>());
        }
        Ok(())
    }

    async fn observe(&self, finish: &mut Finish<'_>) -> Result<()> {
        let task = &*finish.task;
        if !task.request.stored || !task.request.meta.contains_key(PRIMED_AT) {
            return Ok(());
        }
        let Some((Agent { default_memory: Some(memory), observe: true, .. }, access)) =
            self.agent(task).await?
        else {
            return Ok(());
        };
        if access.may(&memory, Privileges::WRITE) {
            let mut episode = access.episode(&memory, turn(task, &finish.input.prompt)?)?;
            episode.stamp = clock::stamp(clock::tick());
            finish.write.push(version::recount(&memory, 1));
            finish.write.push(episode.insert());
        }
        Ok(())
    }
}

#[async_trait]
impl Hook for Sessions {
    async fn admit(&self, admission: &mut Admission<'_>) -> std::result::Result<(), EngineError> {
        Ok(self.start(admission.task, admission.previous).await?)
    }

    async fn prepare(
        &self,
        task: &Task,
        harness: &Harness,
        context: &mut Context,
        sink: &Sink,
    ) -> std::result::Result<(), Failure> {
        self.equip(task, harness, context, sink).await.map_err(|_| {
            Failure::new(FailureKind::Storage, "The agent's memories cannot be read just now.")
        })
    }

    async fn finish(&self, finish: &mut Finish<'_>) -> std::result::Result<(), EngineError> {
        Ok(self.observe(finish).await?)
    }
}

fn own_memory(task: &Task) -> Option<&str> {
    task.request.meta.get(METADATA)?.get(MEMORY)?.as_str()
}

fn report(task: &mut Task, key: &str, value: Value) {
    task.request.meta.entry(METADATA).or_insert(Value::Null)[key] = value;
}

/// What was asked, which tools ran and what was answered. Tools' arguments and results stay out.
fn turn(task: &Task, prompt: &str) -> Result<Draft> {
    let mut tools = Vec::new();
    for event in task.ending.iter().flat_map(|ending| &ending.output) {
        if let Event::ToolCall(call) = event
            && !tools.contains(&call.name.as_str())
            && tools.len() < 100
        {
            tools.push(&call.name);
        }
    }
    let said = [
        (Role::User, prompt, 3),
        (Role::Tool, &tools.join(", "), 16),
        (Role::Assistant, &task.text(), 2),
    ];
    let content: Vec<_> = said
        .into_iter()
        .filter(|(role, text, _)| *role == Role::User || !text.is_empty())
        .map(|(role, text, share)| {
            MemoryContentPart::new("text")
                .with_role(role)
                .with_text(shortened(text, CONTENT_BYTES / share))
        })
        .collect();
    Draft::of(&json!({
        "content": content,
        "attributes": {"session_id": ids::session(task.session), "response_id": ids::response(task.id)},
        "time": {"valid_from": task.created_at.to_string()},
    }))
}

/// As much of `text` as takes `bytes` in JSON, marked if that is not all.
fn shortened(text: &str, bytes: usize) -> String {
    let mut size = 0;
    let end = text.char_indices().find(|(_, c)| {
        size += match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            ..' ' => 6,
            _ => c.len_utf8(),
        };
        size > bytes
    });
    end.map_or_else(|| text.into(), |(end, _)| format!("{} [cut short]", &text[..end]))
}
