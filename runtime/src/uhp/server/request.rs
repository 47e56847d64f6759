//! From a `CreateResponseRequest` to what the engine runs.

use std::time::Duration;

use serde_json::{Map, Value, json};
use specloom_generated::support::Field;
use specloom_generated::uhp::{Capabilities, CreateResponseRequest, CreateResponseRequestInput};

use super::input::{Input, Special, invalid};
use super::{Face, METADATA, harnesses, ids};
use crate::auth::Principal;
use crate::driver::{Outcome, QuestionKind, TaskId, async_trait};
use crate::engine::{Admission, EngineError, Hook, Idempotency, Link, Submit};
use crate::uhp::ApiError;

/// The most `metadata`, as JSON. Every read of the task carries it.
const METADATA_BYTES: usize = 64 << 10;
/// The deepest nesting that is stored. It must be read back inside other JSON, which a parser
/// stops at 128 levels.
const DEPTH: usize = 64;
const KEY_BYTES: usize = 255;
const IGNORED: &str = "ignored_fields";
/// Keys of `metadata` that only the server writes.
const SERVER_KEYS: [&str; 10] = [
    "session_id",
    "branched_from",
    "requested_model",
    "model_fallback",
    "model_fallback_reason",
    "voided_input_requests",
    "notices",
    "environment_version",
    "memory_primed",
    IGNORED,
];

impl Face {
    pub(super) async fn submission(
        &self,
        caller: Principal,
        mut request: CreateResponseRequest,
        key: Option<String>,
    ) -> Result<Submit, ApiError> {
        let previous =
            request.previous_response_id.value().map(|id| ids::parse_response(id)).transpose()?;
        let branch = request.branch.value() == Some(&true);
        if branch && previous.is_none() {
            return Err(invalid("branch", "A branch needs `previous_response_id`."));
        }
        let secret = self.asked_for_secret(&caller, previous, &request.input).await?;
        let idempotency = key.map(|key| idempotency(key, work(&request, secret))).transpose()?;

        let mut input = match std::mem::replace(&mut request.input, String::new().into()) {
            CreateResponseRequestInput::String(prompt) => Input { prompt, ..Input::default() },
            CreateResponseRequestInput::Array(items) => {
                Input::read(items.into_iter().map(Map::from_iter).collect(), previous.is_none())?
            }
        };
        if input.prompt.is_empty() && input.files.is_empty() && input.special.is_none() {
            return Err(invalid("input", "The input holds neither text from the user nor a file."));
        }
        let link = match (input.special, previous) {
            (None, None) => Link::New { history: input.history },
            (None, Some(previous)) if branch => Link::Branch(previous),
            (None, Some(previous)) => Link::Continue(previous),
            (Some(_), None) => {
                return Err(invalid(
                    "input",
                    "An answer or a resume needs `previous_response_id`.",
                ));
            }
            (Some(_), Some(_)) if branch => {
                return Err(invalid("branch", "A branch neither answers nor resumes."));
            }
            (Some(Special::Resume), Some(previous)) => Link::Resume(previous),
            (Some(Special::Answer { item, question, text }), Some(previous)) => {
                if !secret {
                    input.echo[item]["answer"] = text.as_str().into();
                }
                let question =
                    ids::parse_question(&question).ok_or(EngineError::InputNotPending)?;
                Link::Answer { previous, question, text }
            }
        };

        let mut submit = Submit::new(caller, input.prompt);
        (submit.link, submit.files, submit.idempotency) = (link, input.files, idempotency);
        if !input.echo.is_empty() {
            submit.original = input.echo.into();
            shallow("input", &submit.original)?;
        }
        let harness = request.metadata.value().and_then(|metadata| metadata.harness_id.as_deref());
        submit.harness = harness.map(ids::parse_harness).transpose()?.map(str::to_owned);
        submit.model = request
            .model
            .value()
            .filter(|model| !["", harnesses::OWN_MODEL].contains(&model.as_str()))
            .cloned();
        let instructions: Vec<_> =
            request.instructions.value().cloned().into_iter().chain(input.instructions).collect();
        submit.instructions = (!instructions.is_empty()).then(|| instructions.join("\n\n"));
        submit.max_steps = budget("max_step", &request.max_step)?
            .map(|steps| steps.try_into().unwrap_or(u32::MAX));
        submit.max_output_tokens = budget("max_output_tokens", &request.max_output_tokens)?;
        submit.timeout =
            budget("timeout_seconds", &request.timeout_seconds)?.map(Duration::from_secs);
        submit.stored = request.store.value() != Some(&false);
        let metadata = metadata(request, input.ignored, &self.discovery.capabilities)?;
        if !metadata.is_empty() {
            submit.meta.insert(METADATA.into(), metadata.into());
        }
        Ok(submit)
    }

    /// Whether an answer in `input` must be kept out of everything stored.
    async fn asked_for_secret(
        &self,
        caller: &Principal,
        previous: Option<TaskId>,
        input: &CreateResponseRequestInput,
    ) -> Result<bool, ApiError> {
        let (Some(previous), CreateResponseRequestInput::Array(items)) = (previous, input) else {
            return Ok(false);
        };
        if items.iter().all(|item| item.get("answer").is_none()) {
            return Ok(false);
        }
        let asker = match self.engine.task(caller, previous).await {
            // A task that was not stored can still be answered.
            Err(EngineError::NotFound(_)) => return Ok(true),
            asker => asker?,
        };
        Ok(match asker.ending.as_ref().map(|ending| &ending.verdict) {
            Some(Ok(Outcome::InputRequired(question))) => question.kind == QuestionKind::Secret,
            // It may be about to end on one.
            _ => true,
        })
    }
}

/// Two requests are the same if they ask for the same work, however they want it delivered.
fn work(request: &CreateResponseRequest, secret: bool) -> Value {
    let mut work = json!(request);
    if let Some(fields) = work.as_object_mut() {
        fields.retain(|name, value| {
            !value.is_null() && !["stream", "background"].contains(&name.as_str())
        });
    }
    // A digest would give away a secret that can be guessed.
    let items = work["input"].as_array_mut().filter(|_| secret);
    for item in items.into_iter().flatten() {
        item["answer"] = Value::Null;
    }
    work
}

/// The `Idempotency-Key` of any request, with the `work` that it asks for.
pub(crate) fn idempotency(key: String, work: Value) -> Result<Idempotency, ApiError> {
    if !(1..=KEY_BYTES).contains(&key.len()) {
        let message = format!("An idempotency key is 1 to {KEY_BYTES} bytes.");
        return Err(invalid("Idempotency-Key", &message));
    }
    Ok(Idempotency::of(key, work))
}

/// The client's metadata as its response will show it, with the fields that had no effect.
fn metadata(
    request: CreateResponseRequest,
    mut ignored: Vec<String>,
    served: &Capabilities,
) -> Result<Map<String, Value>, ApiError> {
    ignored.extend(request.tools.value().map(|_| "tools".into()));
    ignored.extend(request.include.value().map(|_| "include".into()));
    ignored.extend(request.extra.into_iter().map(|(name, _)| name));

    let mut metadata = match request.metadata.value().map(|given| json!(given)) {
        Some(Value::Object(given)) => given,
        _ => Map::new(),
    };
    metadata.shift_remove("harness_id");
    let unserved = [("environment", served.environments), ("memory", served.memories)];
    let unserved = unserved.into_iter().filter_map(|(key, served)| (!served).then_some(key));
    for key in unserved.chain(SERVER_KEYS) {
        ignored.extend(metadata.shift_remove(key).map(|_| format!("metadata.{key}")));
    }
    if let Some(environment) = request.environment {
        if served.environments
            && metadata.get("environment").is_none_or(|other| *other == environment)
        {
            metadata.insert("environment".into(), environment.into());
        } else {
            ignored.push("environment".into());
        }
    }
    if !ignored.is_empty() {
        metadata.insert(IGNORED.into(), ignored.into());
    }

    metadata.values().try_for_each(|value| shallow("metadata", value))?;
    if json!(metadata).to_string().len() > METADATA_BYTES {
        let message = format!(
            "Metadata and the names of ignored fields are limited to {METADATA_BYTES} bytes."
        );
        return Err(invalid("metadata", &message).with_detail("max_bytes", METADATA_BYTES));
    }
    Ok(metadata)
}

fn budget(name: &str, given: &Field<i64>) -> Result<Option<u64>, ApiError> {
    let positive = |&number: &i64| u64::try_from(number).ok().filter(|&number| number > 0);
    let refuse = || invalid(name, &format!("`{name}` must be at least 1."));
    given.value().map(|number| positive(number).ok_or_else(refuse)).transpose()
}

/// How many lists and objects lie around the innermost part of `value`.
pub(crate) fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

pub(crate) fn shallow(param: &str, value: &Value) -> Result<(), ApiError> {
    if depth(value) <= DEPTH {
        return Ok(());
    }
    Err(invalid(param, &format!("`{param}` is nested more than {DEPTH} levels deep."))
        .with_detail("max_depth", DEPTH))
}

/// Names `max_output_tokens` among the ignored fields where the driver cannot keep to it. Which
/// driver that is, only the engine knows.
pub(super) struct NameIgnoredBudget;

#[async_trait]
impl Hook for NameIgnoredBudget {
    async fn admit(&self, admission: &mut Admission<'_>) -> Result<(), EngineError> {
        let request = &mut admission.task.request;
        if request.max_output_tokens.is_some()
            && !admission.harness.driver.capabilities().token_limit
        {
            let ignored = &mut request.meta.entry(METADATA).or_insert(Value::Null)[IGNORED];
            let earlier = ignored.as_array().into_iter().flatten().cloned();
            *ignored = earlier.chain(["max_output_tokens".into()]).collect();
        }
        Ok(())
    }
}
