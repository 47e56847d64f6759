//! Puts test servers on PostgreSQL, each in a database of its own, if a variable names a server.

use std::path::Path;

use sqlx::{AssertSqlSafe, Connection, PgConnection};

pub(crate) const DATABASE_VARIABLE: &str = "SPECLOOM_TEST_DATABASE_URL";

const FILE: &str = "database.toml";

/// The URL of a new, empty database on `server`.
pub(crate) async fn fresh_database(server: &str) -> String {
    let name = format!("test_{}", uuid::Uuid::new_v4().simple());
    let mut connection = PgConnection::connect(server).await.unwrap();
    let create = sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}")));
    create.execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
    let server = reqwest::Url::parse(server).unwrap();
    server.join(&name).unwrap().into()
}

pub(super) async fn assign(folder: &Path) {
    if let Ok(server) = std::env::var(DATABASE_VARIABLE) {
        let line = format!("database_url = '{}'\n", fresh_database(&server).await);
        std::fs::write(folder.join(FILE), line).unwrap();
    }
}

pub(super) fn config_line(folder: &Path) -> String {
    std::fs::read_to_string(folder.join(FILE)).unwrap_or_default()
}
