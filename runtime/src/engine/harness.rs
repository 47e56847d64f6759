//! Harnesses: a driver with a name and its settings. They come and go at run time.

use std::{any::Any, sync::Arc, time::Duration};

use futures_util::future::join_all;
use jiff::Timestamp;

use super::{Engine, EngineError, Missing, run::shielded};
use crate::{
    auth::Principal,
    driver::{Driver, async_trait},
};

/// Something that runs tasks.
#[derive(Clone)]
#[non_exhaustive]
pub struct Harness {
    /// What a task names.
    pub id: String,
    /// What people see.
    pub name: String,
    /// What runs the turns. Harnesses may share one.
    pub driver: Arc<dyn Driver>,
    /// The model of a task that names none; by default the driver's first.
    pub model: Option<String>,
    /// Standing guidance for every turn.
    pub instructions: Option<String>,
    /// The rounds of tool calls for a task that names no budget.
    pub max_steps: Option<u32>,
    /// The time for a task that names no budget.
    pub timeout: Option<Duration>,
    /// When it was made.
    pub created_at: Timestamp,
    /// Whatever its maker wants to find again in a hook.
    pub attachment: Option<Arc<dyn Any + Send + Sync>>,
}

impl Harness {
    /// A harness with no settings, named after its id.
    pub fn new(id: impl Into<String>, driver: Arc<dyn Driver>) -> Self {
        let id = id.into();
        Self {
            name: id.clone(),
            id,
            driver,
            model: None,
            instructions: None,
            max_steps: None,
            timeout: None,
            created_at: Timestamp::now(),
            attachment: None,
        }
    }

    fn converses_with(&self, principal: &Principal) -> bool {
        !self.driver.capabilities().function && self.driver.serves(principal)
    }
}

/// Harnesses kept elsewhere, such as in a table. It is asked at each use, after the configured ones.
#[async_trait]
pub trait HarnessSource: Send + Sync + 'static {
    /// The principal's harness of this id, if it has one.
    async fn find(
        &self,
        principal: &Principal,
        id: &str,
    ) -> Result<Option<Arc<Harness>>, EngineError>;

    /// All of the principal's harnesses.
    async fn list(&self, principal: &Principal) -> Result<Vec<Arc<Harness>>, EngineError>;
}

#[derive(Default)]
pub(super) struct Registry {
    configured: Vec<Arc<Harness>>,
    sources: Vec<Arc<dyn HarnessSource>>,
    /// Every driver that has been configured and not yet closed.
    open: Vec<Arc<dyn Driver>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Closing {
    Unused,
    All,
}

impl Engine {
    /// Adds `harness`, or replaces the one of its id. Running turns keep the old one.
    pub fn put_harness(&self, harness: Harness) {
        let mut registry = self.0.harnesses.lock();
        let Registry { configured, open, .. } = &mut *registry;
        if !open.iter().any(|known| Arc::ptr_eq(known, &harness.driver)) {
            open.push(harness.driver.clone());
        }
        match configured.iter_mut().find(|old| old.id == harness.id) {
            Some(old) => *old = Arc::new(harness),
            None => configured.push(Arc::new(harness)),
        }
    }

    /// Removes a harness. Its running turns go on, and its sessions stay readable.
    pub fn remove_harness(&self, id: &str) {
        let mut registry = self.0.harnesses.lock();
        registry.configured.retain(|harness| harness.id != id);
    }

    /// Moves the harnesses of these ids to the front, in this order. The first is the default.
    pub fn order_harnesses(&self, ids: &[&str]) {
        let place = |harness: &Arc<Harness>| ids.iter().position(|id| *id == harness.id);
        let mut registry = self.0.harnesses.lock();
        (registry.configured).sort_by_key(|harness| place(harness).unwrap_or(ids.len()));
    }

    /// Adds a source of further harnesses.
    pub fn add_harness_source(&self, source: Arc<dyn HarnessSource>) {
        self.0.harnesses.lock().sources.push(source);
    }

    /// The harnesses given to [`Engine::put_harness`], in order.
    pub fn configured_harnesses(&self) -> Vec<Arc<Harness>> {
        self.0.harnesses.lock().configured.clone()
    }

    /// The harness of this id.
    ///
    /// # Errors
    /// [`EngineError::NotFound`] if there is none that serves `principal`.
    pub async fn harness(
        &self,
        principal: &Principal,
        id: &str,
    ) -> Result<Arc<Harness>, EngineError> {
        let mut found = self.configured(|harness| harness.id == id);
        if found.is_none() {
            for source in self.sources() {
                found = source.find(principal, id).await?;
                if found.is_some() {
                    break;
                }
            }
        }
        let served = found.filter(|harness| harness.driver.serves(principal));
        Ok(served.ok_or(Missing::Harness)?)
    }

    /// The harnesses that `principal` can converse with, the default first. Functions are left out.
    ///
    /// # Errors
    /// If a source fails.
    pub async fn harnesses(&self, principal: &Principal) -> Result<Vec<Arc<Harness>>, EngineError> {
        let mut all = self.configured_harnesses();
        for source in self.sources() {
            all.extend(source.list(principal).await?);
        }
        all.retain(|harness| harness.converses_with(principal));
        Ok(all)
    }

    pub(super) async fn default_harness(
        &self,
        principal: &Principal,
    ) -> Result<Arc<Harness>, EngineError> {
        let first = match self.configured(|harness| harness.converses_with(principal)) {
            Some(first) => Some(first),
            None => self.harnesses(principal).await?.into_iter().next(),
        };
        Ok(first.ok_or(Missing::Harness)?)
    }

    /// Closes drivers, and first the sessions that they hold.
    pub(super) async fn close_drivers(&self, closing: Closing) {
        let drivers: Vec<_> = {
            let mut registry = self.0.harnesses.lock();
            let Registry { configured, open, .. } = &mut *registry;
            let unused = |driver: &Arc<dyn Driver>| {
                let mut harnesses = configured.iter();
                !harnesses.any(|harness| Arc::ptr_eq(&harness.driver, driver))
                    && !self.is_running_on(driver)
            };
            open.extract_if(.., |driver| closing == Closing::All || unused(driver)).collect()
        };
        let closes = drivers.iter().map(async |driver| {
            self.release_sessions(|resident| resident.is_held_by(driver)).await;
            shielded("a driver", driver.close()).await;
        });
        join_all(closes).await;
    }

    fn configured(&self, wanted: impl Fn(&Harness) -> bool) -> Option<Arc<Harness>> {
        let registry = self.0.harnesses.lock();
        let mut harnesses = registry.configured.iter();
        harnesses.find(|harness| wanted(harness)).cloned()
    }

    fn sources(&self) -> Vec<Arc<dyn HarnessSource>> {
        self.0.harnesses.lock().sources.clone()
    }
}
