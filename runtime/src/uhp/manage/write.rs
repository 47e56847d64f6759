//! Creating and updating a harness. Each is one commit, so a refusal changes nothing.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use specloom_generated::support::Field;
use specloom_generated::uhp::HarnessCreate;

use super::bundle::{Bundle, Fault};
use super::plugin::Plugin;
use super::servers::Server;
use super::settings::{Settings, at_most};
use super::skills::Skill;
use super::table::{COLUMNS, Stored, bundle_in, runs_model};
use super::{Harnesses, fields, unfit};
use crate::auth::Principal;
use crate::engine::{Harness, Idempotency};
use crate::store::{Json, Statement, Store, StoreError, Write, sql};
use crate::uhp::server::{OWN_MODEL, idempotency, ids, too_large};
use crate::uhp::{ApiError, ErrorCode, environments};

const MOST_HARNESSES: i64 = 1000;
/// The most that a harness holds besides files. Every task and every list reads it.
const SETTINGS_BYTES: usize = 1 << 20;
/// The most that the skills and plugins of one harness hold together.
const FILES_BYTES: usize = 64 << 20;

impl Harnesses {
    pub(super) async fn create(
        &self,
        caller: &Principal,
        key: Option<String>,
        mut body: HarnessCreate,
    ) -> Result<Arc<Harness>, ApiError> {
        fields::respell(&mut body)?;
        let idempotency = key.map(|key| idempotency(key, json!(body))).transpose()?;
        let base = body.base.clone().unwrap_or_default();
        loop {
            if let Some(first) = self.first_result(caller, idempotency.as_ref()).await? {
                return Ok(first);
            }
            let (settings, bundles) =
                self.settle(caller, &base, body.clone(), &Settings::default()).await?;
            self.check_room(caller).await?;
            let id = uuid::Uuid::now_v7().simple().to_string();
            let insert = sql(format!(
                "INSERT INTO harnesses (id, principal, base, created_at, revision, \
                 idempotency_key, fingerprint, settings) \
                 VALUES ($1, $2, $3, $4, 1, $5, $6, $7) ON CONFLICT DO NOTHING RETURNING {COLUMNS}"
            ));
            let insert = (insert.bind(&id).bind(caller).bind(&base).bind(Timestamp::now()))
                .bind(idempotency.as_ref().map(|given| &given.key))
                .bind(idempotency.as_ref().map(|given| &given.fingerprint))
                .bind(Json(&settings));
            // It fails only if a request with the same key has just won.
            if let Some(harness) =
                self.commit(caller, insert, bundles.changes(&id, &Settings::default())).await?
            {
                return Ok(harness);
            }
        }
    }

    pub(super) async fn update(
        &self,
        caller: &Principal,
        id: &str,
        if_match: Option<&str>,
        mut body: HarnessCreate,
    ) -> Result<Arc<Harness>, ApiError> {
        fields::respell(&mut body)?;
        loop {
            let current = self.engine.harness(caller, ids::parse_harness(id)?).await?;
            let (stored, base) = (changeable(&current, if_match)?, current.driver.base());
            if body.base.as_ref().is_some_and(|other| other != base) {
                return Err(unfit(
                    "base",
                    "A harness keeps its base; create another for a different one.",
                ));
            }
            let (settings, bundles) =
                self.settle(caller, base, body.clone(), &stored.settings).await?;
            let update = sql(format!(
                "UPDATE harnesses SET settings = $3, revision = revision + 1 \
                 WHERE id = $1 AND revision = $2 AND restorable_until IS NULL RETURNING {COLUMNS}"
            ));
            let update = update.bind(&current.id).bind(stored.revision).bind(Json(&settings));
            if let Some(harness) =
                self.commit(caller, update, bundles.changes(&current.id, &stored.settings)).await?
            {
                return Ok(harness);
            }
        }
    }

    /// The harness that `first` wrote, or none if it changed no row and so nothing was written.
    async fn commit(
        &self,
        caller: &Principal,
        first: Statement,
        rest: Vec<Statement>,
    ) -> Result<Option<Arc<Harness>>, StoreError> {
        let mut write = Write::new();
        write.push(first.required());
        rest.into_iter().for_each(|statement| write.push(statement));
        match self.engine.store().commit(write).await {
            Err(StoreError::Conflict) => Ok(None),
            rows => rows?.first().map(|row| self.harness(caller, row)).transpose(),
        }
    }

    /// The harness that an earlier request with this key made, unless it has been deleted.
    async fn first_result(
        &self,
        caller: &Principal,
        given: Option<&Idempotency>,
    ) -> Result<Option<Arc<Harness>>, ApiError> {
        let Some(given) = given else { return Ok(None) };
        let find = sql(format!(
            "SELECT {COLUMNS}, fingerprint FROM harnesses WHERE principal = $1 \
             AND idempotency_key = $2"
        ));
        let Some(row) = self.engine.store().optional(find.bind(caller).bind(&given.key)).await?
        else {
            return Ok(None);
        };
        if row.get::<String>(5)? != given.fingerprint {
            return Err(crate::engine::EngineError::IdempotencyMismatch.into());
        }
        Ok(Some(self.harness(caller, &row)?))
    }

    pub(super) async fn check_room(&self, caller: &Principal) -> Result<(), ApiError> {
        let last = sql("SELECT id FROM harnesses WHERE principal = $1 \
             AND restorable_until IS NULL LIMIT 1 OFFSET $2");
        match self.engine.store().optional(last.bind(caller).bind(MOST_HARNESSES - 1)).await? {
            None => Ok(()),
            Some(_) => Err(ApiError::new(
                ErrorCode::QuotaExhausted,
                format!("You have reached the limit of {MOST_HARNESSES} harnesses."),
            )),
        }
    }

    /// The settings that `body` asks for in place of `earlier`, if all of them can be kept.
    async fn settle<'a>(
        &'a self,
        caller: &'a Principal,
        base: &str,
        body: HarnessCreate,
        earlier: &Settings,
    ) -> Result<(Settings, Bundles<'a>), ApiError> {
        let model = body.default_model.filter(|model| !["", OWN_MODEL].contains(&model.as_str()));
        let driver = self
            .driver(caller, base, model.as_deref())
            .ok_or_else(|| self.unsupported_base(caller))?;
        if !runs_model(&*driver, model.as_deref()) {
            let models: Vec<_> = driver.models().into_iter().map(|model| model.id).collect();
            let error = ApiError::new(
                ErrorCode::ModelNotAvailable,
                format!("The base `{base}` does not run that model."),
            );
            return Err(error.with_param("default_model").with_detail("supported", models));
        }
        let mut settings = Settings {
            name: body
                .name
                .filter(|name| !name.trim().is_empty())
                .unwrap_or_else(|| driver.base_label().into()),
            model,
            system_prompt: body.system_prompt.filter(|prompt| !prompt.is_empty()),
            environment: body.environment.filter(|id| !id.is_empty()),
            disabled_tools: body.disabled_tools.unwrap_or_default(),
            max_step: budget("max_step", &body.max_step)?,
            timeout_seconds: budget("timeout_seconds", &body.timeout_seconds)?,
            ..Settings::default()
        };

        let mut bundles =
            Bundles { store: self.engine.store(), caller, kept: BTreeMap::new(), size: 0 };
        for (index, given) in list("mcp_servers", body.mcp_servers, |server| Some(&server.name))? {
            settings
                .servers
                .push(Server::from_wire(index, given, &earlier.servers, &self.rules).await?);
        }
        for (index, given) in list("skills", body.skills, |skill| Some(&skill.name))? {
            settings
                .skills
                .push(Skill::from_wire(index, given, &earlier.skills, &mut bundles).await?);
        }
        for (index, given) in list("plugins", body.plugins, |_| None)? {
            let plugin =
                Plugin::from_wire(given, &earlier.plugins, &mut bundles, &self.rules).await;
            settings
                .plugins
                .push(plugin.map_err(|error| error.with_param(format!("plugins.{index}")))?);
        }
        settings.check_names()?;
        settings.check_delivery(&*driver)?;
        if let Some(id) = &settings.environment {
            environments::check_owner(self.engine.store(), caller, id).await?;
        }
        if json!(settings).to_string().len() > SETTINGS_BYTES {
            let message =
                format!("Apart from its files, a harness is limited to {SETTINGS_BYTES} bytes.");
            return Err(ApiError::new(ErrorCode::FileTooLarge, message)
                .with_detail("max_bytes", SETTINGS_BYTES));
        }
        Ok((settings, bundles))
    }

    fn unsupported_base(&self, caller: &Principal) -> ApiError {
        let mut seen = HashSet::new();
        let bases = self.drivers(caller).into_iter().map(|driver| driver.base().to_owned());
        let bases: Vec<_> = bases.filter(|base| seen.insert(base.clone())).collect();
        let message = format!("`base` must be one that this server runs: {}.", bases.join(", "));
        ApiError::new(ErrorCode::UnsupportedBase, message)
            .with_param("base")
            .with_detail("supported", bases)
    }
}

/// What is stored for `harness`, if a request with this `If-Match` may change it.
pub(super) fn changeable<'a>(
    harness: &'a Harness,
    if_match: Option<&str>,
) -> Result<&'a Stored, ApiError> {
    let configured = || {
        ApiError::new(
            ErrorCode::InsufficientScope,
            "This harness comes from the server's configuration, and is changed there.",
        )
    };
    let stored = Stored::of(harness).ok_or_else(configured)?;
    if if_match
        .is_none_or(|tags| tags.split(',').any(|tag| ["*", &stored.etag()].contains(&tag.trim())))
    {
        return Ok(stored);
    }
    Err(ApiError::new(ErrorCode::PreconditionFailed, "The harness has changed since it was read."))
}

/// The numbered entries of a list that is not too long and has no name twice.
fn list<T>(
    param: &str,
    given: Option<Vec<T>>,
    name: fn(&T) -> Option<&String>,
) -> Result<impl Iterator<Item = (usize, T)> + use<T>, ApiError> {
    let entries = given.unwrap_or_default();
    at_most(param, entries.len())?;
    let mut names = HashSet::new();
    if let Some(again) =
        entries.iter().position(|entry| name(entry).is_some_and(|name| !names.insert(name)))
    {
        return Err(unfit(
            format!("{param}.{again}.name"),
            format!("Two entries of `{param}` have the same name."),
        ));
    }
    Ok(entries.into_iter().enumerate())
}

fn budget(param: &str, given: &Field<i64>) -> Result<Option<u32>, ApiError> {
    let positive = |&number: &i64| u32::try_from(number).ok().filter(|&number| number > 0);
    let refuse = || unfit(param, format!("`{param}` must be null, or from 1 to {}.", u32::MAX));
    given.value().map(|number| positive(number).ok_or_else(refuse)).transpose()
}

/// The bundles of the settings that are being written.
pub(super) struct Bundles<'a> {
    store: &'a Store,
    caller: &'a Principal,
    kept: BTreeMap<String, Bundle>,
    size: usize,
}

impl Bundles<'_> {
    /// The bundle that a `blob` stands for, in any of the caller's harnesses.
    pub async fn load(&self, digest: &str) -> Result<Result<Bundle, Fault>, StoreError> {
        let find = sql("SELECT files FROM harness_bundles JOIN harnesses ON id = harness_id \
             WHERE digest = $1 AND principal = $2 LIMIT 1");
        let row = self.store.optional(find.bind(digest).bind(self.caller)).await?;
        let unknown = || Fault::new("blob", "it stands for no files of yours, so send the files");
        Ok(row.as_ref().map(bundle_in).transpose()?.ok_or_else(unknown))
    }

    /// Takes `bundle` for the harness, and gives its digest.
    pub fn keep(&mut self, bundle: Bundle) -> Result<String, ApiError> {
        self.size += bundle.size();
        if self.size > FILES_BYTES {
            return Err(too_large(FILES_BYTES as u64));
        }
        let digest = bundle.digest();
        self.kept.insert(digest.clone(), bundle);
        Ok(digest)
    }

    /// What turns the bundles of `earlier` into these.
    fn changes(mut self, harness: &str, earlier: &Settings) -> Vec<Statement> {
        let mut statements = Vec::new();
        for digest in earlier.digests().collect::<HashSet<_>>() {
            if self.kept.remove(digest).is_none() {
                let drop = sql("UPDATE harness_bundles SET dropped_at = $3 WHERE harness_id = $1 \
                     AND digest = $2");
                statements.push(drop.bind(harness).bind(digest).bind(Timestamp::now()));
            }
        }
        statements.extend(self.kept.into_iter().map(|(digest, bundle)| {
            let add =
                sql("INSERT INTO harness_bundles (harness_id, digest, files) VALUES ($1, $2, $3) \
                 ON CONFLICT (harness_id, digest) DO UPDATE SET dropped_at = NULL");
            add.bind(harness).bind(digest).bind(Json(bundle.into_wire()))
        }));
        statements
    }
}
