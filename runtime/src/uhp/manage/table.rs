//! The stored harnesses, which the engine reads on every use so that all nodes agree.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Harnesses;
use super::bundle::Bundle;
use super::settings::Settings;
use crate::auth::Principal;
use crate::driver::{Cancel, Context, Driver, Failure, FailureKind, Outcome, Sink, async_trait};
use crate::engine::{EngineError, Harness, HarnessSource};
use crate::store::{Json, Row, Statement, StoreError, sql};

/// The columns that [`Harnesses::harness`] reads.
pub(super) const COLUMNS: &str = "id, base, created_at, revision, settings";

/// What a stored harness carries as its attachment.
pub(super) struct Stored {
    pub revision: i64,
    pub settings: Settings,
    /// False if the server's configuration has lost the harness's base.
    pub runs: bool,
}

impl Stored {
    pub fn of(harness: &Harness) -> Option<&Self> {
        harness.attachment.as_ref()?.downcast_ref()
    }

    pub fn etag(&self) -> String {
        format!("\"{}\"", self.revision)
    }
}

#[async_trait]
impl HarnessSource for Harnesses {
    async fn find(
        &self,
        principal: &Principal,
        id: &str,
    ) -> Result<Option<Arc<Harness>>, EngineError> {
        let row = self.engine.store().optional(live(principal, "AND id = $2").bind(id)).await?;
        Ok(row.map(|row| self.harness(principal, &row)).transpose()?)
    }

    async fn list(&self, principal: &Principal) -> Result<Vec<Arc<Harness>>, EngineError> {
        let rows = self.engine.store().all(live(principal, "ORDER BY id")).await?;
        Ok(rows.iter().map(|row| self.harness(principal, row)).collect::<Result<_, _>>()?)
    }
}

fn live(principal: &Principal, rest: &str) -> Statement {
    sql(format!(
        "SELECT {COLUMNS} FROM harnesses WHERE principal = $1 AND restorable_until IS NULL {rest}"
    ))
    .bind(principal)
}

impl Harnesses {
    /// The harness in a row that starts with [`COLUMNS`].
    pub(super) fn harness(
        &self,
        principal: &Principal,
        row: &Row,
    ) -> Result<Arc<Harness>, StoreError> {
        let (base, Json::<Settings>(settings)) = (row.get::<String>(1)?, row.get(4)?);
        let driver = self.driver(principal, &base, settings.model.as_deref());
        let runs = driver.is_some();
        let mut harness =
            Harness::new(row.get::<String>(0)?, driver.unwrap_or_else(|| Arc::new(LostBase(base))));
        harness.created_at = row.get::<Timestamp>(2)?;
        harness.name.clone_from(&settings.name);
        harness.model.clone_from(&settings.model);
        harness.instructions.clone_from(&settings.system_prompt);
        harness.max_steps = settings.max_step;
        harness.timeout =
            settings.timeout_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        harness.attachment = Some(Arc::new(Stored { revision: row.get(3)?, settings, runs }));
        Ok(Arc::new(harness))
    }

    /// The drivers on which `principal` may make a harness, in the order of the configuration.
    pub(super) fn drivers(&self, principal: &Principal) -> Vec<Arc<dyn Driver>> {
        let drivers =
            self.engine.configured_harnesses().into_iter().map(|harness| harness.driver.clone());
        drivers
            .filter(|driver| driver.serves(principal) && !driver.capabilities().function)
            .collect()
    }

    /// The first driver of `base` that runs `model`, or else its first.
    pub(super) fn driver(
        &self,
        principal: &Principal,
        base: &str,
        model: Option<&str>,
    ) -> Option<Arc<dyn Driver>> {
        let drivers = self.drivers(principal).into_iter().filter(|driver| driver.base() == base);
        drivers.min_by_key(|driver| !runs_model(&**driver, model))
    }

    /// A bundle that the harness `id` has, or had until lately.
    pub(super) async fn bundle(&self, id: &str, digest: &str) -> Result<Bundle, StoreError> {
        let find = sql("SELECT files FROM harness_bundles WHERE harness_id = $1 AND digest = $2");
        bundle_in(
            &self
                .engine
                .store()
                .optional(find.bind(id).bind(digest))
                .await?
                .ok_or(StoreError::NoBlob)?,
        )
    }
}

pub(super) fn bundle_in(row: &Row) -> Result<Bundle, StoreError> {
    Bundle::from_wire(row.get::<Json<_>>(0)?.0).map_err(StoreError::rejected)
}

pub(super) fn runs_model(driver: &dyn Driver, model: Option<&str>) -> bool {
    let models = driver.models();
    model.is_none_or(|model| models.is_empty() || models.iter().any(|known| known.id == model))
}

pub(super) const LOST_BASE: &str = "The server is no longer configured with this harness's base.";

/// Stands in for a base that has left the configuration, so its harnesses can be read and deleted.
struct LostBase(String);

#[async_trait]
impl Driver for LostBase {
    fn base(&self) -> &str {
        &self.0
    }

    async fn run(&self, _: Context, _: Sink, _: Cancel) -> Result<Outcome, Failure> {
        Err(Failure::new(FailureKind::Unavailable, LOST_BASE))
    }
}
