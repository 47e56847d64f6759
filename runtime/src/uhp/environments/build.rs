//! A build: claimed under this node's lease, recorded as each step ends, and switched to at once.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use specloom_generated::uhp::EnvironmentPackage;
use tokio::sync::oneshot;

use super::blobs::adopt;
use super::install::{self, Step};
use super::runner::{Halt, NO_SANDBOX};
use super::source::Entry;
use super::table::{Record, Totals};
use super::{Shared, layer, not_found};
use crate::auth::Principal;
use crate::store::{Json, Lease, StoreError, Write, sql};
use crate::uhp::folders::{Scratch, blocking};
use crate::uhp::{ApiError, ErrorCode};

/// How much of the installers' output is kept, counted from its end.
const LOG_BYTES: usize = 256 << 10;
pub(super) const INTERRUPTED: &str = "The server stopped during the build.";

impl Shared {
    /// Starts the next version from the source as it is now, and gives its number.
    pub(super) async fn start_build(
        self: &Arc<Self>,
        caller: Principal,
        id: String,
    ) -> Result<u64, ApiError> {
        if self.engine.draining().is_cancelled() {
            return Err(ApiError::new(
                ErrorCode::EnvironmentUnavailable,
                "The server is shutting down.",
            )
            .with_status(503));
        }
        let (shared, (started, outcome)) = (self.clone(), oneshot::channel());
        // A client that hangs up must not leave a build that is claimed and never run.
        self.builders.spawn(async move {
            match shared.claim(&caller, &id).await {
                Ok(build) => {
                    let source = shared.entries(&id).await;
                    started.send(Ok(build.version)).ok();
                    build.run(source).await;
                }
                Err(refusal) => drop(started.send(Err(refusal))),
            }
        });
        outcome.await.map_err(|_| StoreError::Closed)?
    }

    async fn claim(&self, caller: &Principal, id: &str) -> Result<Build<'_>, ApiError> {
        let lease = self.store().lease();
        let mut write = Write::new();
        write.fenced(lease.fence);
        let take = sql("UPDATE environments SET latest = latest + 1, builder = $3 WHERE id = $1 \
             AND principal = $2 AND builder IS NULL");
        write.push(take.bind(id).bind(caller).bind(lease.fence).required());
        let begin = sql(
            "INSERT INTO environment_builds (environment_id, version, status, stage, started_at) \
             SELECT id, latest, 'building', 'waiting', $2 FROM environments \
             WHERE id = $1 RETURNING version",
        );
        write.push(begin.bind(id).bind(Timestamp::now()));
        write.push(Record::touch(id));
        let [build, environment] = &*self.commit_unless_building(caller, id, write).await? else {
            return Err(not_found());
        };
        let (record, version) = (Record::read(environment)?, build.get(0)?);
        Ok(Build { shared: self, lease, record, version, log: String::new(), packages: Vec::new() })
    }
}

struct Build<'a> {
    shared: &'a Shared,
    lease: Lease,
    record: Record,
    version: u64,
    log: String,
    packages: Vec<EnvironmentPackage>,
}

/// Why a build failed, in words for its owner.
struct Failed(String);

impl From<StoreError> for Failed {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "a build cannot use its storage");
        Self("The build's files could not be read or stored.".into())
    }
}

impl From<std::io::Error> for Failed {
    fn from(error: std::io::Error) -> Self {
        StoreError::from(error).into()
    }
}

/// The blob that holds a finished version, and its size.
type Built = (String, Totals);

impl Build<'_> {
    async fn run(mut self, source: Result<Vec<Entry>, StoreError>) {
        let (lost, draining) = (self.lease.lost.clone(), self.shared.engine.draining());
        let made = tokio::select! {
            made = async { self.make(source?).await } => made,
            () = draining.cancelled() => Err(Failed(INTERRUPTED.into())),
            // The sweep of some node ends it.
            () = lost.cancelled() => return,
        };
        let mut ending = Arc::new(self.ending(made));
        loop {
            match self.shared.store().commit(ending.clone()).await {
                Err(StoreError::Away(_)) if !lost.is_cancelled() => {
                    tokio::time::sleep(Duration::from_secs(1)).await
                }
                Err(error @ StoreError::Conflict) => {
                    ending = Arc::new(self.ending(Err(error.into())))
                }
                Err(error) => break tracing::warn!(%error, "cannot record the end of a build"),
                Ok(_) => break,
            }
        }
        self.shared.litter.notify_one();
    }

    async fn make(&mut self, source: Vec<Entry>) -> Result<Built, Failed> {
        let shared = self.shared;
        let _turn = shared.builds.acquire().await;
        let (scratch, limit) = (shared.cache.scratch()?, shared.options.version_bytes);
        let too_large = || {
            Failed(format!(
                "The version is larger than {limit} bytes or {} files.",
                layer::MOST_ENTRIES
            ))
        };
        // The installers' downloads get as much room as the result.
        shared
            .bounded(&scratch, limit.saturating_mul(2), self.install(source, &scratch))
            .await
            .map_err(|halt| match halt {
            Halt::TooSlow => Failed(format!(
                "The build took longer than {} seconds.",
                shared.options.build_timeout.as_secs()
            )),
            Halt::TooLarge => too_large(),
        })??;

        self.note("finishing").await?;
        let (archive, folder) = (scratch.path().join("version.tar"), scratch.clone());
        let totals = match blocking(move || {
            layer::pack(&folder.path().join("root"), &folder.path().join("version.tar"), limit)
        })
        .await
        {
            Err(StoreError::OverLimit) => return Err(too_large()),
            packed => packed?,
        };
        Ok((shared.put_file(&self.record.id, &archive).await?, totals))
    }

    async fn install(&mut self, source: Vec<Entry>, scratch: &Arc<Scratch>) -> Result<(), Failed> {
        self.note("copying files").await?;
        let (root, temp) = (scratch.path().join("root"), scratch.path().join("temp"));
        std::fs::create_dir(&root)?;
        std::fs::create_dir(&temp)?;
        let (blobs, folder) = (self.shared.engine.blobs().clone(), scratch.clone());
        blocking(move || layer::lay_out(&blobs, source, &folder.path().join("root"))).await?;
        if tokio::fs::read(root.join("setup.sh")).await.is_ok_and(|script| is_from_windows(&script))
        {
            return Err(Failed(
                "setup.sh has Windows line endings or a byte order mark, which bash cannot read."
                    .into(),
            ));
        }
        let python = self.python().await;
        for step in install::plan(&self.record, &python, &root, &temp, &self.shared.options)? {
            self.step(step).await?;
        }
        Ok(())
    }

    /// The interpreter that was asked for, if the server has it.
    async fn python(&mut self) -> String {
        let wanted = &self.record.settings.python;
        if !wanted.is_empty() {
            if self.shared.runtimes().await.python.is_some_and(|all| all.contains(wanted)) {
                return format!("python{wanted}");
            }
            self.log +=
                &format!("This server has no Python {wanted}, so the build uses its default.\n");
        }
        "python3".into()
    }

    async fn step(&mut self, Step { stage, command, lists }: Step) -> Result<(), Failed> {
        if lists.is_none() {
            self.log += &format!("$ {}\n", command.words.join(" "));
        }
        self.note(stage).await?;
        let finished = self.shared.run(command).await.ok_or_else(|| Failed(NO_SANDBOX.into()))?;
        if let Some(manager) = lists {
            // npm fails if it has any complaint about the tree, and lists it all the same.
            self.packages.extend(finished.log.lines().filter_map(|line| manager.installed(line)));
            return Ok(());
        }
        self.log += &finished.log;
        self.log.drain(..self.log.ceil_char_boundary(self.log.len().saturating_sub(LOG_BYTES)));
        match finished.success {
            true => Ok(()),
            false => Err(Failed(format!("The stage `{stage}` failed; the log says why."))),
        }
    }

    /// Shows the log so far, and what runs next.
    async fn note(&self, stage: &str) -> Result<(), StoreError> {
        let note =
            sql("UPDATE environment_builds SET stage = $3, log = $4 WHERE environment_id = $1 \
             AND version = $2");
        let mut write = Write::new();
        write.fenced(self.lease.fence);
        write.push(note.bind(&self.record.id).bind(self.version).bind(stage).bind(&self.log));
        self.shared.store().commit(write).await.map(drop)
    }

    /// The write that ends the build. Repeating it changes nothing.
    fn ending(&self, made: Result<Built, Failed>) -> Write {
        let (id, now) = (&self.record.id, Timestamp::now());
        let (status, error, archive, totals, packages) = match made {
            Ok((archive, totals)) => {
                ("ready", String::new(), Some(archive), totals, &*self.packages)
            }
            Err(Failed(error)) => ("failed", error, None, Totals::default(), &[][..]),
        };
        let mut write = Write::new();
        write.fenced(self.lease.fence);
        let free = sql(
            "UPDATE environments SET builder = NULL, active = coalesce($3, active), updated_at = \
             $4 WHERE id = $1 AND latest = $2 AND builder IS NOT NULL",
        );
        write.push(
            free.bind(id).bind(self.version).bind(archive.as_ref().map(|_| self.version)).bind(now),
        );
        archive.iter().for_each(|archive| write.push(adopt(archive)));
        let end = sql(
            "UPDATE environment_builds SET stage = '', status = $3, error = $4, finished_at = \
             $5, archive = $6, files = $7, bytes = $8, package_count = $9, packages = $10, log = \
             $11 WHERE environment_id = $1 AND version = $2 AND status = 'building'",
        );
        let end = end.bind(id).bind(self.version).bind(status).bind(error).bind(now).bind(archive);
        write.push(
            end.bind(totals.files)
                .bind(totals.bytes)
                .bind(packages.len())
                .bind(Json(packages))
                .bind(&self.log),
        );
        write
    }
}

fn is_from_windows(script: &[u8]) -> bool {
    let first_line = script.split(|&byte| byte == b'\n').next().unwrap_or_default();
    first_line.ends_with(b"\r") || first_line.starts_with("\u{feff}".as_bytes())
}
