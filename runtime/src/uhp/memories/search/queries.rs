//! Named and free queries (§6.4, §6.5).
//!
//! A statement is a recall request in which `{"$param": "name"}` stands for a parameter. It runs
//! as a recall of one memory, so nothing in it can reach further or write.

use jsonschema::{PatternOptions, Validator};
use serde_json::{Map, Value, json};
use specloom_generated::support::{Extra, Field};
use specloom_generated::uhp::{
    MemoryFreeQuery, MemoryQuery, MemoryQueryList, MemoryQueryRequires, MemoryRecall,
    MemoryRecallRequest,
};

use crate::store::{Json, sql};
use crate::uhp::memories::access::Access;
use crate::uhp::memories::error::{Result, invalid, modest, unsupported};
use crate::uhp::memories::member::Privileges;
use crate::uhp::memories::provider::LANGUAGE;
use crate::uhp::{ApiError, ErrorCode};

/// The most JSON in a definition, a statement, or the parameters of a run.
const BYTES: usize = 16 << 10;
const FIELDS: [&str; 7] = ["query", "text", "filters", "types", "as_of", "include", "limit"];

impl Access {
    pub async fn list_queries(&mut self, memory: &str) -> Result<MemoryQueryList> {
        self.require(memory, Privileges::READ).await?;
        let query = sql("SELECT definition FROM memory_queries WHERE memory_id = $1 ORDER BY name");
        let rows = self.store.all(query.bind(memory)).await?;
        let queries = rows.iter().map(|row| Ok(row.get::<Json<MemoryQuery>>(0)?.0));
        Ok(MemoryQueryList::default().with_data(queries.collect::<Result<Vec<_>>>()?))
    }

    pub async fn define_query(
        &mut self,
        memory: &str,
        name: String,
        mut query: MemoryQuery,
    ) -> Result<MemoryQuery> {
        self.require(memory, Privileges::WRITE).await?;
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        if !plain || name.len() > 64 || query.name.as_ref().is_some_and(|given| *given != name) {
            return Err(invalid(
                "name",
                "A query's name is the one in its path: up to 64 letters, digits, `_`, `-` and `.`.",
            ));
        }
        if let MemoryQueryRequires::Unknown(_) =
            query.requires.get_or_insert(MemoryQueryRequires::Read)
        {
            return Err(invalid("requires", "A query requires read or write."));
        }
        modest("params", &json!(query), BYTES, 8)?;
        let schema = json!(
            query.params.get_or_insert_with(|| Extra::from_iter([("type", "object".into())]))
        );
        validator(&schema)?;
        let mut body = statement("body", query.language.as_deref(), &query.body)?;
        fill(&mut body, &|name| schema["properties"].get(name).map(|_| Value::Null))?;

        let query = query.with_name(&name).with_language(LANGUAGE);
        let keep =
            sql("INSERT INTO memory_queries (memory_id, name, definition) VALUES ($1, $2, $3) \
             ON CONFLICT (memory_id, name) DO UPDATE SET definition = excluded.definition");
        let mut change = self.begin(memory).await?;
        change.push(keep.bind(memory).bind(name).bind(Json(&query)));
        change.commit().await?;
        Ok(query)
    }

    pub async fn run_query(
        &mut self,
        memory: String,
        name: &str,
        params: Extra,
    ) -> Result<MemoryRecall> {
        self.require(&memory, Privileges::READ).await?;
        let find = sql("SELECT definition FROM memory_queries WHERE memory_id = $1 AND name = $2");
        let Some(row) = self.store.optional(find.bind(&memory).bind(name)).await? else {
            return Err(ApiError::new(ErrorCode::MemoryNotFound, "No such query in this memory.")
                .with_param("name"));
        };
        let Json::<MemoryQuery>(query) = row.get(0)?;
        if query.requires == Some(MemoryQueryRequires::Write) {
            self.require(&memory, Privileges::WRITE).await?;
        }
        let (schema, params) = (json!(query.params), Value::from(params));
        modest("params", &params, BYTES, 8)?;
        if let Err(error) = validator(&schema)?.validate(&params) {
            return Err(invalid(
                "params",
                format!("The parameters do not fit the query: {error}."),
            ));
        }
        let mut body = statement("body", None, &query.body)?;
        fill(&mut body, &|name| {
            Some(params.get(name).unwrap_or(&schema["properties"][name]["default"]).clone())
        })?;
        self.run(memory, body).await
    }

    pub async fn free_query(
        &mut self,
        memory: String,
        query: MemoryFreeQuery,
    ) -> Result<MemoryRecall> {
        self.require(&memory, Privileges::READ).await?;
        if query.write == Some(true) {
            return Err(unsupported("A query can only read."));
        }
        let params = Value::from(query.params.unwrap_or_default());
        modest("params", &params, BYTES, 8)?;
        let mut body = statement("statement", query.language.as_deref(), &query.statement)?;
        fill(&mut body, &|name| params.get(name).cloned())?;
        self.run(memory, body).await
    }

    async fn run(&mut self, memory: String, mut body: Value) -> Result<MemoryRecall> {
        // An optional parameter that was left out takes its field with it.
        body.as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let request: MemoryRecallRequest = serde_json::from_value(body).map_err(|error| {
            invalid("params", format!("This makes no recall request: {error}."))
        })?;
        self.recall(memory, MemoryRecallRequest { depth: Field::Value(0), ..request }).await
    }
}

fn statement(param: &str, language: Option<&str>, text: &str) -> Result<Value> {
    if language.is_some_and(|language| language != LANGUAGE) {
        return Err(unsupported(&format!("The only query language here is `{LANGUAGE}`."))
            .with_param("language"));
    }
    let fields = serde_json::from_str::<Map<_, _>>(text).ok();
    let Some(fields) = fields.filter(|fields| {
        !fields.is_empty() && fields.keys().all(|key| FIELDS.contains(&key.as_str()))
    }) else {
        return Err(invalid(
            param,
            format!("`{param}` must be a JSON object with some of {}.", FIELDS.join(", ")),
        ));
    };
    let statement = fields.into();
    modest(param, &statement, BYTES, 16)?;
    Ok(statement)
}

/// Puts each parameter in its place as a value. What it holds is never searched for more places.
fn fill(statement: &mut Value, param: &impl Fn(&str) -> Option<Value>) -> Result<()> {
    if let Some(name) = statement.get("$param").and_then(Value::as_str) {
        *statement =
            param(name).ok_or_else(|| invalid("params", format!("`params` lacks `{name}`.")))?;
        return Ok(());
    }
    match statement {
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill(item, param)),
        Value::Object(fields) => fields.values_mut().try_for_each(|field| fill(field, param)),
        _ => Ok(()),
    }
}

/// With no references and only linear patterns, checking takes time in step with the schema.
fn validator(schema: &Value) -> Result<Validator> {
    let text = schema.to_string();
    if ["\"$ref\":", "\"$dynamicRef\":", "\"$recursiveRef\":"]
        .iter()
        .any(|keyword| text.contains(keyword))
    {
        return Err(invalid("params", "The schema of the parameters cannot hold references."));
    }
    let options = jsonschema::draft202012::options()
        .with_pattern_options(PatternOptions::regex().size_limit(1 << 18));
    options
        .build(schema)
        .map_err(|error| invalid("params", format!("`params` is not a JSON Schema: {error}.")))
}
