//! The rows of environments and of their builds.

use jiff::Timestamp;
use specloom_generated::support::Field;
use specloom_generated::uhp::{
    Environment, EnvironmentBuild, EnvironmentCreate, EnvironmentFiles, EnvironmentPackage,
    EnvironmentRuntime, EnvironmentStatus, EnvironmentVersion,
};

use super::settings::Settings;
use super::{Shared, not_found};
use crate::auth::Principal;
use crate::store::{Json, Row, Statement, Store, StoreError, Write, sql};
use crate::uhp::{ApiError, ErrorCode};

const MOST_ENVIRONMENTS: i64 = 1000;
const COLUMNS: &str =
    "id, slug, created_at, updated_at, active, builder, folders, files, bytes, settings";

/// A row of `environments`.
pub(super) struct Record {
    pub id: String,
    slug: String,
    created_at: Timestamp,
    updated_at: Timestamp,
    pub active: Option<i64>,
    building: bool,
    pub totals: Totals,
    pub settings: Settings,
}

/// The size of a source.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub folders: u64,
    pub files: u64,
    pub bytes: u64,
}

impl Record {
    pub async fn find(store: &Store, caller: &Principal, id: &str) -> Result<Self, ApiError> {
        let find =
            sql(format!("SELECT {COLUMNS} FROM environments WHERE id = $1 AND principal = $2"));
        Ok(Self::read(&store.optional(find.bind(id).bind(caller)).await?.ok_or_else(not_found)?)?)
    }

    /// The statement that locks an environment for a change, and returns it for [`Self::read`].
    pub fn touch(id: &str) -> Statement {
        sql(format!("UPDATE environments SET updated_at = $2 WHERE id = $1 RETURNING {COLUMNS}"))
            .bind(id)
            .bind(Timestamp::now())
    }

    pub fn read(row: &Row) -> Result<Self, StoreError> {
        Ok(Self {
            id: row.get(0)?,
            slug: row.get(1)?,
            created_at: row.get(2)?,
            updated_at: row.get(3)?,
            active: row.get(4)?,
            building: row.get::<Option<i64>>(5)?.is_some(),
            totals: Totals { folders: row.get(6)?, files: row.get(7)?, bytes: row.get(8)? },
            settings: row.get::<Json<_>>(9)?.0,
        })
    }

    /// Where builds and sessions find it.
    pub fn mount(&self) -> String {
        format!("/env/{}", self.slug)
    }

    fn wire(
        self,
        versions: Vec<EnvironmentVersion>,
        packages: Vec<EnvironmentPackage>,
    ) -> Environment {
        let latest = versions.last();
        let status = match (self.building, self.active, latest) {
            (true, _, _) => EnvironmentStatus::Building,
            (false, Some(_), _) => EnvironmentStatus::Ready,
            (false, None, Some(_)) => EnvironmentStatus::Failed,
            (false, None, None) => EnvironmentStatus::Empty,
        };
        let mut shown =
            Environment::new(&self.id, &self.settings.name, &self.slug, status, self.mount());
        shown.version = nullable(self.active);
        shown.latest_version = nullable(latest.map(|build| build.version.cast_signed()));
        shown.build = nullable(latest.cloned());
        shown
            .with_object("environment")
            .with_declared(self.settings.declared())
            .with_description(self.settings.description)
            .with_entry(self.settings.entry)
            .with_runtime(EnvironmentRuntime::default().with_python(self.settings.python))
            .with_files(
                EnvironmentFiles::default()
                    .with_count(self.totals.files)
                    .with_bytes(self.totals.bytes),
            )
            .with_packages(packages)
            .with_versions(versions)
            .with_created_at(self.created_at.as_millisecond())
            .with_updated_at(self.updated_at.as_millisecond())
    }
}

/// Refuses an id that is not one of the caller's environments.
pub(in crate::uhp) async fn check_owner(
    store: &Store,
    caller: &Principal,
    id: &str,
) -> Result<(), ApiError> {
    Record::find(store, caller, id).await.map(drop).map_err(|error| error.with_param("environment"))
}

impl Shared {
    pub(super) async fn record(&self, caller: &Principal, id: &str) -> Result<Record, ApiError> {
        Record::find(self.store(), caller, id).await
    }

    pub(super) async fn create(
        &self,
        caller: &Principal,
        body: EnvironmentCreate,
    ) -> Result<String, ApiError> {
        let settings = Settings::default().apply(body, &self.options)?;
        let last = sql("SELECT id FROM environments WHERE principal = $1 LIMIT 1 OFFSET $2");
        if self.store().optional(last.bind(caller).bind(MOST_ENVIRONMENTS - 1)).await?.is_some() {
            let message =
                format!("You have reached the limit of {MOST_ENVIRONMENTS} environments.");
            return Err(ApiError::new(ErrorCode::QuotaExhausted, message));
        }
        let (id, slug) = (format!("henv_{}", uuid::Uuid::now_v7().simple()), settings.slug()?);
        let insert = sql(
            "INSERT INTO environments (id, principal, slug, created_at, updated_at, settings) \
             VALUES ($1, $2, $3, $4, $4, $5) ON CONFLICT DO NOTHING RETURNING id",
        );
        let insert =
            insert.bind(&id).bind(caller).bind(&slug).bind(Timestamp::now()).bind(Json(settings));
        if self.store().execute(insert).await?.is_empty() {
            let message = format!("Another of your environments has the slug `{slug}`.");
            return Err(ApiError::new(ErrorCode::EnvironmentExists, message).with_param("name"));
        }
        Ok(id)
    }

    pub(super) async fn update(&self, id: &str, body: EnvironmentCreate) -> Result<(), ApiError> {
        let mut transaction = self.store().begin().await?;
        let record =
            Record::read(&transaction.optional(Record::touch(id)).await?.ok_or_else(not_found)?)?;
        let settings = Json(record.settings.apply(body, &self.options)?);
        transaction
            .execute(
                sql("UPDATE environments SET settings = $2 WHERE id = $1").bind(id).bind(settings),
            )
            .await?;
        Ok(transaction.commit().await?)
    }

    pub(super) async fn delete(&self, caller: &Principal, id: &str) -> Result<(), ApiError> {
        let mut write = Write::new();
        write.push(
            sql("DELETE FROM environments WHERE id = $1 AND principal = $2 AND builder IS NULL")
                .bind(id)
                .bind(caller)
                .required(),
        );
        write.push(
            sql("UPDATE environment_blobs SET doubted_at = 0 WHERE environment_id = $1").bind(id),
        );
        self.commit_unless_building(caller, id, write).await?;
        self.litter.notify_one();
        Ok(())
    }

    /// Commits a write whose required statement wants the environment there and idle.
    pub(super) async fn commit_unless_building(
        &self,
        caller: &Principal,
        id: &str,
        write: Write,
    ) -> Result<Vec<Row>, ApiError> {
        match self.store().commit(write).await {
            Err(StoreError::Conflict) => {
                self.record(caller, id).await?;
                Err(ApiError::new(
                    ErrorCode::EnvironmentBusy,
                    "A build of this environment is running.",
                ))
            }
            rows => Ok(rows?),
        }
    }

    pub(super) async fn activate(&self, id: &str, version: u64) -> Result<(), ApiError> {
        let point =
            sql("UPDATE environments SET active = $2, updated_at = $3 WHERE id = $1 AND EXISTS \
             (SELECT 1 FROM environment_builds WHERE environment_id = $1 AND version = $2 \
             AND status = 'ready') RETURNING id");
        match self
            .store()
            .execute(point.bind(id).bind(version).bind(Timestamp::now()))
            .await?
            .is_empty()
        {
            true => Err(ApiError::new(
                ErrorCode::EnvironmentNotReady,
                "That version was never built to the end.",
            )),
            false => Ok(()),
        }
    }

    /// The caller's environments as clients see them: all, or the one with this id.
    pub(super) async fn shown(
        &self,
        caller: &Principal,
        id: Option<&str>,
    ) -> Result<Vec<Environment>, StoreError> {
        // One statement, so that an environment and its builds are seen at the same moment.
        let only = if id.is_some() { "AND id = $2" } else { "" };
        let find = sql(format!(
            "SELECT id, slug, created_at, updated_at, active, builder, folders, e.files, e.bytes, \
                 CASE WHEN version IS NULL OR version = latest THEN settings END, \
                 CASE WHEN version = active THEN packages END, \
                 version, status, started_at, finished_at, error, b.files, b.bytes, \
                 package_count, stage FROM environments e LEFT JOIN environment_builds b ON \
                 environment_id = id WHERE principal = $1 {only} ORDER BY id, version"
        ));
        let rows =
            self.store().all(id.into_iter().fold(find.bind(caller), Statement::bind)).await?;
        let (mut shown, mut versions, mut packages) = (Vec::new(), Vec::new(), Vec::new());
        for row in rows {
            versions.extend(
                row.get::<Option<u64>>(11)?.map(|number| version(number, &row)).transpose()?,
            );
            packages
                .extend(row.get::<Option<Json<Vec<_>>>>(10)?.into_iter().flat_map(|list| list.0));
            // Only the last row of each environment has its settings.
            if row.get::<Option<String>>(9)?.is_some() {
                shown.push(
                    Record::read(&row)?
                        .wire(std::mem::take(&mut versions), std::mem::take(&mut packages)),
                );
            }
        }
        Ok(shown)
    }

    pub(super) async fn build_record(
        &self,
        id: &str,
        version: u64,
    ) -> Result<EnvironmentBuild, ApiError> {
        let find =
            sql("SELECT version, status, started_at, finished_at, error, files, bytes, stage, \
             packages, log FROM environment_builds WHERE environment_id = $1 AND version = $2");
        let none =
            || ApiError::new(ErrorCode::EnvironmentNotFound, "The environment has no such build.");
        let row = self.store().optional(find.bind(id).bind(version)).await?.ok_or_else(none)?;
        let mut build =
            EnvironmentBuild::new(id, row.get(0)?, row.get::<String>(1)?.as_str().into());
        (build.started_at, build.finished_at) = (seconds(&row, 2)?, seconds(&row, 3)?);
        Ok(build
            .with_object("environment.build")
            .with_error(row.get::<String>(4)?)
            .with_files(row.get(5)?)
            .with_bytes(row.get(6)?)
            .with_stage(row.get::<String>(7)?)
            .with_packages(row.get::<Json<_>>(8)?.0)
            .with_log(row.get::<String>(9)?))
    }
}

fn version(number: u64, row: &Row) -> Result<EnvironmentVersion, StoreError> {
    let mut build = EnvironmentVersion::new(number, row.get::<String>(12)?.as_str().into());
    (build.started_at, build.finished_at) = (seconds(row, 13)?, seconds(row, 14)?);
    let stage = Some(row.get::<String>(19)?).filter(|stage| !stage.is_empty());
    build.extra.extend(stage.map(|stage| ("stage".to_owned(), stage.into())));
    Ok(build
        .with_error(row.get::<String>(15)?)
        .with_files(row.get(16)?)
        .with_bytes(row.get(17)?)
        .with_packages(row.get(18)?))
}

fn seconds(row: &Row, column: usize) -> Result<Field<i64>, StoreError> {
    Ok(nullable(row.get::<Option<Timestamp>>(column)?.map(Timestamp::as_second)))
}

fn nullable<T>(value: Option<T>) -> Field<T> {
    value.map_or(Field::Null, Field::Value)
}
