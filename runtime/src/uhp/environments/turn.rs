//! Choosing a task's environment, and showing it to the agent (Environments §5 and §6).

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::table::Record;
use super::{Shared, layer};
use crate::driver::{Context, Failure, FailureKind, Mount, Sink, async_trait};
use crate::engine::{Admission, EngineError, Harness, Hook, Task};
use crate::store::{StoreError, sql};
use crate::uhp::folders::blocking;
use crate::uhp::server::METADATA;
use crate::uhp::{ApiError, ErrorCode, manage};

const ID: &str = "environment";
const VERSION: &str = "environment_version";

#[async_trait]
impl Hook for Shared {
    async fn admit(&self, admission: &mut Admission<'_>) -> Result<(), EngineError> {
        let (task, harness) = (&mut *admission.task, admission.harness);
        let named = field(task, ID).and_then(Value::as_str).filter(|id| !id.is_empty());
        let Some(id) = named.or_else(|| manage::environment_of(harness)) else {
            return Ok(());
        };
        let record = self
            .record(&task.principal, id)
            .await
            .map_err(|error| error.with_param("metadata.environment"))?;
        // A session stays with the version that it began with.
        let kept = admission.previous.and_then(chosen).filter(|(earlier, _)| *earlier == id);
        let unbuilt = || {
            ApiError::new(ErrorCode::EnvironmentNotReady, "The environment has no finished build.")
        };
        let version = kept.map(|(_, version)| version).or(record.active).ok_or_else(unbuilt)?;
        check_mounts(harness)?;
        let metadata = task.request.meta.entry(METADATA).or_insert(Value::Null);
        (metadata[ID], metadata[VERSION]) = (record.id.into(), version.into());
        Ok(())
    }

    async fn prepare(
        &self,
        task: &Task,
        harness: &Harness,
        context: &mut Context,
        _: &Sink,
    ) -> Result<(), Failure> {
        let Some((id, version)) = chosen(task) else {
            return Ok(());
        };
        let mounted = async {
            check_mounts(harness)?;
            Ok::<_, ApiError>((
                self.record(&task.principal, id).await?,
                self.unpacked(id, version).await?,
            ))
        };
        let (record, folder) = mounted.await.map_err(|refusal| {
            Failure::new(
                FailureKind::Unavailable,
                format!("The task's environment cannot be mounted. {}", refusal.error.message),
            )
        })?;
        let Surroundings { env, path } =
            Surroundings::of(&record.mount(), |name| folder.join(name).symlink_metadata().is_ok());
        context.env.extend(env);
        context.path.extend(path.into_iter().map(PathBuf::from));
        context.instructions.push(instructions(&record));
        context.mounts.push(Mount {
            source: folder,
            target: record.mount().into(),
            writable: false,
        });
        Ok(())
    }
}

impl Shared {
    async fn unpacked(&self, id: &str, version: i64) -> Result<PathBuf, StoreError> {
        let name = version.to_string();
        let folder = self.cache.folder(id, &name, |folder| async move {
            let find = sql(
                "SELECT archive FROM environment_builds WHERE environment_id = $1 AND version = $2",
            );
            let archive: String = self
                .store()
                .optional(find.bind(id).bind(version))
                .await?
                .ok_or(StoreError::NoBlob)?
                .get(0)?;
            let blobs = self.engine.blobs().clone();
            blocking(move || layer::unpack(&blobs, &archive, folder.path())).await
        });
        folder.await
    }
}

fn field<'a>(task: &'a Task, key: &str) -> Option<&'a Value> {
    task.request.meta.get(METADATA)?.get(key)
}

/// The environment and version that an admitted task reads.
fn chosen(task: &Task) -> Option<(&str, i64)> {
    field(task, ID)?.as_str().zip(field(task, VERSION)?.as_i64())
}

/// Ruling `some-bases-mount-nothing`.
fn check_mounts(harness: &Harness) -> Result<(), ApiError> {
    if harness.driver.capabilities().mounts {
        return Ok(());
    }
    let message = format!(
        "The base `{}` has no sandbox in which to mount an environment.",
        harness.driver.base()
    );
    Err(ApiError::vendor(400, "environment_unsupported", message))
}

fn instructions(record: &Record) -> String {
    let mut text = format!(
        "The project is at {}. It is shared and read-only, and its dependencies are already \
         installed and on your PATH. Run its scripts by their absolute paths, and write all \
         output to your working directory.",
        record.mount()
    );
    if !record.settings.entry.is_empty() {
        text += &format!("\nHow it is run: {}", record.settings.entry);
    }
    text
}

/// What makes a version's dependencies the ones that a shell runs.
pub(super) struct Surroundings {
    pub env: Vec<(String, String)>,
    /// The folders that go first in `PATH`.
    pub path: Vec<String>,
}

impl Surroundings {
    /// Those of the version at `mount`, which has the folders for which `has` is true.
    pub fn of(mount: &str, has: impl Fn(&Path) -> bool) -> Self {
        let mut env = vec![
            ("PROJECT_ROOT", mount.into()),
            ("PYTHONPATH", mount.into()),
            ("NODE_PATH", format!("{mount}/node_modules")),
        ];
        let mut path = vec![format!("{mount}/.venv/bin"), format!("{mount}/node_modules/.bin")];
        if has(".venv".as_ref()) {
            env.push(("VIRTUAL_ENV", format!("{mount}/.venv")));
        }
        if has("apt".as_ref()) {
            let own = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
            let libraries = [&format!("usr/{own}"), "usr/lib", &own, "lib"]
                .map(|folder| format!("{mount}/apt/{folder}"));
            env.push(("LD_LIBRARY_PATH", libraries.join(":")));
            path.extend(
                ["usr/bin", "usr/sbin", "bin"].map(|folder| format!("{mount}/apt/{folder}")),
            );
        }
        Self { env: env.into_iter().map(|(name, value)| (name.into(), value)).collect(), path }
    }
}
