//! The numbered migrations, each written once for both databases.

use sqlx::{
    AssertSqlSafe, SqlSafeStr,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};

use super::{Dialect, StoreError};

/// Number, the one database that it is for if not both, and text.
const MIGRATIONS: &[(i64, Option<Dialect>, &str)] = &[
    (1, None, include_str!("../../migrations/0001_engine.sql")),
    (10, None, include_str!("../../migrations/0010_callbacks.sql")),
    (20, None, include_str!("../../migrations/0020_sharing.sql")),
    (30, None, include_str!("../../migrations/0030_harnesses.sql")),
    (31, None, include_str!("../../migrations/0031_environments.sql")),
    (40, None, include_str!("../../migrations/0040_memories.sql")),
    (41, Some(Dialect::Sqlite), include_str!("../../migrations/0041_memory_search_sqlite.sql")),
    (42, Some(Dialect::Postgres), include_str!("../../migrations/0042_memory_search_postgres.sql")),
];

pub(super) fn migrator(dialect: Dialect) -> Migrator {
    let chosen = MIGRATIONS.iter().filter(|(_, only, _)| only.is_none_or(|only| only == dialect));
    let migrations = chosen.map(|&(number, only, text)| {
        let text = match (only, dialect) {
            // Byte order, as in SQLite, whatever the database's locale; it is also the fastest.
            (None, Dialect::Postgres) => text.replace(" TEXT", " TEXT COLLATE \"C\""),
            _ => text.to_owned(),
        };
        let text = AssertSqlSafe(text).into_sql_str();
        Migration::new(number, "specloom".into(), MigrationType::Simple, text, false)
    });
    Migrator::with_migrations(migrations.collect())
}

impl From<MigrateError> for StoreError {
    fn from(error: MigrateError) -> Self {
        Self::Setup(match error {
            MigrateError::VersionMissing(number) => format!(
                "the database is newer than this program (it has migration {number}); upgrade the program"
            ),
            other => format!("cannot migrate the database: {other}"),
        })
    }
}
