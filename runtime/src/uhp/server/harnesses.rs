//! Reading harnesses, their bases and their models.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use specloom_generated::support::Field;
use specloom_generated::support::http::Reply;
use specloom_generated::uhp::{
    self as wire, Base, BaseCatalog, BaseCatalogCapabilities, BaseCatalogRuntimeDefaults,
    BaseModel, BaseTool, BaseToolEnforcement, HarnessModels, ListHarnessesResponse, Model,
    ModelCatalog, ModelCatalogBackendsValue, operations as ops, server,
};

use super::{Face, ask, ids};
use crate::auth::Principal;
use crate::engine::Harness;
use crate::uhp::ApiError;

/// What stands for the model of an agent that picks its own and has not named it.
pub(crate) const OWN_MODEL: &str = "default";

/// A harness as clients see it.
pub struct Described {
    /// The object.
    pub wire: wire::Harness,
    /// Its version, quotes included, if it can be updated.
    pub etag: Option<String>,
    /// False if every task on it would be refused.
    pub runs: bool,
}

impl Described {
    /// What the engine knows of `harness`.
    pub fn new(harness: &Harness) -> Self {
        let mut wire =
            wire::Harness::new(ids::harness(&harness.id), &harness.name, harness.driver.base())
                .with_object("harness")
                .with_base_label(harness.driver.base_label())
                .with_default_model(default_model(harness))
                .with_mcp_servers(Vec::new())
                .with_skills(Vec::new())
                .with_plugins(Vec::new())
                .with_disabled_tools(Vec::new())
                .with_created_at(harness.created_at.as_millisecond());
        wire.system_prompt.clone_from(&harness.instructions);
        wire.max_step = harness.max_steps.map_or(Field::Null, |steps| Field::Value(steps.into()));
        wire.timeout_seconds =
            harness.timeout.map_or(Field::Null, |time| Field::Value(time.as_secs().cast_signed()));
        Self { wire, etag: None, runs: true }
    }
}

impl Face {
    fn describe(&self, harness: &Harness) -> Described {
        let mut described = Described::new(harness);
        for chapter in &self.chapters {
            chapter.describe(harness, &mut described);
        }
        described
    }

    /// The first harness of each base, with the models of all that base's harnesses.
    async fn bases(&self, caller: &Principal) -> Result<Vec<(Arc<Harness>, Vec<Model>)>, ApiError> {
        let mut bases = BTreeMap::new();
        let mut harnesses = self.engine.harnesses(caller).await?;
        // A stored harness borrows its base, and may outlast it.
        let configured = self.engine.configured_harnesses();
        harnesses.retain(|harness| configured.iter().any(|it| it.id == harness.id));
        for harness in harnesses {
            let base = bases.entry(harness.driver.base().to_owned());
            let (first, known): &mut (_, Vec<Model>) =
                base.or_insert_with(|| (harness.clone(), Vec::new()));
            for model in models(&harness, &default_model(first)) {
                if known.iter().all(|other| other.id != model.id) {
                    known.push(model);
                }
            }
        }
        Ok(bases.into_values().collect())
    }

    fn base(&self, harness: &Harness, models: Vec<Model>) -> Base {
        let (driver, served) = (&harness.driver, &self.discovery.capabilities);
        let takes = driver.capabilities();
        let models = models.into_iter().map(|model| BaseModel {
            default: model.default,
            ..BaseModel::new(model.id, model.available)
        });
        let tools = takes.tools.then(|| BaseTool::new(ask::NAME, BaseToolEnforcement::Hard));
        Base::new(
            driver.base(),
            driver.base_label(),
            driver.base(),
            "ready",
            models.collect(),
            tools.into_iter().collect(),
        )
        .with_default_model(default_model(harness))
        .with_takes_skills(takes.skills && served.harness_management)
        .with_takes_environments(takes.mounts && served.environments)
        .with_takes_input_requests(takes.tools)
    }
}

impl server::HarnessesApi for Face {
    type Caller = Principal;
    type Error = ApiError;

    async fn list_harnesses(
        &self,
        caller: Principal,
    ) -> Result<Reply<ListHarnessesResponse>, ApiError> {
        let harnesses = self.engine.harnesses(&caller).await?;
        let harnesses = harnesses.iter().map(|harness| self.describe(harness).wire);
        Ok(ListHarnessesResponse::new(harnesses.collect()).into())
    }

    async fn get_harness(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<wire::Harness, ops::GetHarnessHeaders>, ApiError> {
        let harness = self.engine.harness(&caller, ids::parse_harness(&id)?).await?;
        let Described { wire, etag, .. } = self.describe(&harness);
        Ok(Reply::new(wire, ops::GetHarnessHeaders { e_tag: etag }))
    }

    async fn list_harness_models(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<HarnessModels>, ApiError> {
        let harness = self.engine.harness(&caller, ids::parse_harness(&id)?).await?;
        let default = default_model(&harness);
        let available = self.describe(&harness).runs;
        let models = models(&harness, &default).into_iter().map(|it| Model { available, ..it });
        let listed = HarnessModels::new(models.collect()).with_harness_id(id);
        Ok(listed
            .with_backend(harness.driver.base())
            .with_fallback(&default)
            .with_default(default)
            .into())
    }

    async fn list_models(&self, caller: Principal) -> Result<Reply<ModelCatalog>, ApiError> {
        let bases = self.bases(&caller).await?;
        let mut seen = HashSet::new();
        let all = bases.iter().flat_map(|(_, models)| models);
        let flat = all.filter(|model| seen.insert(&model.id)).cloned().collect();
        let backends = bases.into_iter().map(|(harness, models)| {
            (
                harness.driver.base().to_owned(),
                ModelCatalogBackendsValue::new(default_model(&harness), models),
            )
        });
        Ok(ModelCatalog::new(backends.collect()).with_object("list").with_data(flat).into())
    }

    async fn list_bases(&self, caller: Principal) -> Result<Reply<BaseCatalog>, ApiError> {
        let bases = self.bases(&caller).await?;
        let bases = bases.into_iter().map(|(harness, models)| self.base(&harness, models));
        let timeout = self.engine.limits().task_timeout.as_secs().cast_signed();
        let served = &self.discovery.capabilities;
        let capabilities = BaseCatalogCapabilities::default()
            .with_input_history(served.input_history)
            .with_input_requests(served.input_requests);
        let catalog = BaseCatalog::new(bases.collect())
            .with_runtime_defaults(
                BaseCatalogRuntimeDefaults::default().with_timeout_seconds(timeout),
            )
            .with_capabilities(capabilities);
        Ok(catalog.into())
    }
}

fn default_model(harness: &Harness) -> String {
    let first = || harness.driver.models().into_iter().next().map(|model| model.id);
    harness.model.clone().or_else(first).unwrap_or_else(|| OWN_MODEL.into())
}

/// The models that the driver says it can run now. One that takes any lists just its default.
fn models(harness: &Harness, default: &str) -> Vec<Model> {
    let mut models = harness.driver.models();
    if models.is_empty() {
        models.push(crate::driver::Model::new(default_model(harness)));
    }
    let listed = models.into_iter().map(|model| {
        Model::new(&model.id, true)
            .with_label(model.label)
            .with_backend(harness.driver.base())
            .with_default(model.id == default)
    });
    listed.collect()
}
