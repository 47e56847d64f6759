//! The durable outbox of callbacks.
//!
//! A task that wants callbacks gets one row, in the commit that creates it, and keeps it until the
//! last callback has arrived. The row only marks a place in the task's log. A node claims the row
//! under its lease and sends from there; when the lease ends, any node may claim it again.

mod courier;
mod lanes;
mod post;
mod rows;
mod secrets;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{MissedTickBehavior, interval, timeout};
use url::Url;

use super::hook;
use crate::auth::{Principal, random_token};
use crate::engine::{Engine, Task};
use crate::net::{AddressError, AddressRules, GuardedClient};
use crate::store::{Fence, StoreError, Write};
use crate::synapse::wire::SynapseError;
use crate::synapse::{Code, Secret};
use lanes::{Lane, Lanes};
use rows::Claim;
use secrets::Secrets;

const LONGEST_ENDPOINT: usize = 2048;
const LOOKUP_TIME: Duration = Duration::from_secs(2);
const SWEEP: Duration = Duration::from_secs(1);

/// How callbacks are sent.
#[derive(Clone, Debug)]
pub struct CallbackOptions {
    /// Where they may go: by default, to public addresses only.
    pub allow: AddressRules,
    /// The wait before each retry, give or take a fifth. The default adds up to about 21 hours.
    pub retries: Vec<Duration>,
    /// The time that an endpoint has to answer: 15 seconds by default.
    pub timeout: Duration,
    /// Signing secrets. A principal with none here gets one that is kept in the database.
    pub secrets: HashMap<Principal, Secret>,
}

impl Default for CallbackOptions {
    fn default() -> Self {
        let retries = [1, 2, 5, 15, 60, 300, 1800, 7200, 21600, 43200];
        Self {
            allow: AddressRules::default(),
            retries: retries.map(Duration::from_secs).into(),
            timeout: Duration::from_secs(15),
            secrets: HashMap::new(),
        }
    }
}

/// What is sent before the result.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub(super) events: bool,
    pub(super) chunks: bool,
}

/// Puts tasks into the outbox. It holds no engine, so the engine can hold it.
pub(super) struct Intake {
    rules: AddressRules,
    /// Only this node listens here. Others find what it leaves when they sweep.
    topic: String,
}

impl Intake {
    /// Adds the task's row to `write`, or says what is wrong with `endpoint`.
    pub(super) async fn add(
        &self,
        task: &Task,
        endpoint: &str,
        wanted: Wanted,
        write: &mut Write,
    ) -> Result<(), String> {
        if endpoint.len() > LONGEST_ENDPOINT {
            return Err(format!("longer than {LONGEST_ENDPOINT} bytes"));
        }
        let url = Url::parse(endpoint).map_err(|_| AddressError::Malformed.to_string())?;
        // A name that does not resolve now may do so later, and is checked again then.
        if let Ok(Err(error @ (AddressError::Malformed | AddressError::Forbidden(_)))) =
            timeout(LOOKUP_TIME, self.rules.check_url(endpoint)).await
        {
            return Err(error.to_string());
        }
        let lane = lanes::name(&task.principal, &url);
        write.push(rows::insert(task.id, &lane, wanted));
        write.hint(&self.topic, lane);
        Ok(())
    }
}

pub(super) struct Outbox {
    engine: Engine,
    client: GuardedClient,
    retries: Vec<Duration>,
    timeout: Duration,
    lanes: Lanes,
    pub(super) secrets: Secrets,
}

impl Outbox {
    pub(super) fn start(engine: Engine, options: CallbackOptions) -> (Arc<Self>, Intake) {
        let intake =
            Intake { rules: options.allow.clone(), topic: format!("callbacks/{}", random_token()) };
        let outbox = Arc::new(Self {
            secrets: Secrets::new(engine.store().clone(), options.secrets),
            client: GuardedClient::new(options.allow),
            retries: options.retries,
            timeout: options.timeout,
            lanes: Lanes::default(),
            engine,
        });
        let dispatch = outbox.clone().dispatch(intake.topic.clone());
        tokio::spawn(outbox.engine.stopped().run_until_cancelled_owned(dispatch));
        (outbox, intake)
    }

    /// When and why a callback of `task` was given up, if one was.
    pub(super) async fn failure(
        &self,
        task: &Task,
    ) -> Result<Option<(Timestamp, SynapseError)>, StoreError> {
        if hook::endpoint(task).is_none() {
            return Ok(None);
        }
        let failure = rows::failure(self.engine.store(), task.id).await?;
        Ok(failure.map(|(at, reason)| {
            let message = format!("A callback was given up: the endpoint {reason}.");
            (at, Code::CallbackFailed.error(message))
        }))
    }

    /// Wakes lanes: at once for this node's new tasks, and by sweeping for retries and orphans.
    async fn dispatch(self: Arc<Self>, topic: String) {
        let store = self.engine.store();
        let mut added = store.listen_with_room(topic, 4096);
        let shortest = self.retries.iter().min().unwrap_or(&SWEEP);
        let mut sweeps = interval(*shortest.clamp(&(SWEEP / 50), &SWEEP));
        sweeps.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let names = tokio::select! {
                Some(lane) = added.next() => vec![lane.to_string()],
                _ = sweeps.tick() => {
                    self.lanes.forget_idle();
                    // The store logs its own outages, and the next sweep tries again.
                    rows::sweep(store).await.unwrap_or_default()
                }
            };
            for lane in names.iter().map(|name| self.lanes.get(name)) {
                if lane.wake() {
                    let work = self.clone().work(lane);
                    tokio::spawn(work);
                }
            }
        }
    }

    /// Claims the lane's due rows, a batch at a time, and starts a courier as room comes free.
    async fn work(self: Arc<Self>, lane: Arc<Lane>) {
        let _turn = lane.turn().await;
        let lease = self.engine.store().lease();
        let start = async |batch: Vec<Claim>| {
            for claim in batch {
                let slot = lane.slot().await;
                let courier = courier::run(self.clone(), lane.clone(), claim, slot);
                tokio::spawn(lease.lost.clone().run_until_cancelled_owned(courier));
            }
        };
        let mut batch = self.claim(&lane, lease.fence).await;
        while batch.len() == rows::BATCH {
            // The next claim's commit passes while this batch is being sent.
            ((), batch) = tokio::join!(start(batch), self.claim(&lane, lease.fence));
        }
        start(batch).await;
    }

    /// What a failure leaves undone, the next sweep or the courier does.
    async fn claim(&self, lane: &Lane, fence: Fence) -> Vec<Claim> {
        let claimed = rows::claim(self.engine.store(), &lane.name, fence).await;
        let mut batch = claimed.unwrap_or_default();
        let results = batch.iter().filter(|claim| claim.place == rows::RESULT);
        let ids: Vec<_> = results.map(|claim| claim.task).collect();
        let ended = self.engine.small_endings(&ids).await.unwrap_or_default();
        let mut ended: HashMap<_, _> = ended.into_iter().map(|task| (task.id, task)).collect();
        for claim in &mut batch {
            claim.ended = ended.remove(&claim.task).map(Arc::new);
        }
        batch
    }
}
