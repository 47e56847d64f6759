//! PostgreSQL: connections that cannot hold up other nodes for long, and `LISTEN`.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use sqlx::{
    ConnectOptions, PgConnection, Row as _, TypeInfo, ValueRef,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions, PgRow},
};
use tokio::time::{sleep, timeout};

use super::{Backend, Connection, Dialect, PATIENCE, Reply, Role, run_on};
use crate::store::{Row, StoreError, Value, hints::Hints, migrations};

#[derive(Clone)]
struct Postgres {
    options: PgConnectOptions,
    term: Duration,
}

pub(super) fn open(url: &str, term: Duration) -> Result<Arc<dyn Backend>, StoreError> {
    // The message must not repeat the URL, which may hold a password.
    let options = Some(url)
        .filter(|url| url.starts_with("postgres://") || url.starts_with("postgresql://"))
        .and_then(|url| url.parse::<PgConnectOptions>().ok())
        .ok_or_else(|| StoreError::Setup("`database_url` is not a valid postgres:// URL".into()))?;
    let options = options.application_name("specloom").disable_statement_logging();
    Ok(Arc::new(Postgres { options, term }))
}

#[async_trait]
impl Backend for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    async fn migrate(&self) -> Result<(), StoreError> {
        let quiet = self.options.clone().options([("client_min_messages", "warning")]);
        let mut connection = patiently(quiet.connect()).await?;
        // The migrator holds an advisory lock, so of nodes that start together one migrates.
        migrations::migrator(Dialect::Postgres).run_direct(None, &mut connection, false).await?;
        Box::new(connection).close().await;
        Ok(())
    }

    async fn connect(&self, role: Role) -> Result<Box<dyn Connection>, StoreError> {
        let mut options = self.options.clone().statement_cache_capacity(512).options([
            // A frozen node must let go of its locks well within a lease.
            ("idle_in_transaction_session_timeout", (self.term / 3).as_millis()),
            ("statement_timeout", PATIENCE.as_millis()),
        ]);
        // A plan made while a table was small must not scan it once it is large.
        options = options.options([("enable_seqscan", "off"), ("jit", "off")]);
        if role == Role::Writer {
            options = options.options([
                ("enable_hashjoin", "off"),
                ("enable_mergejoin", "off"),
                ("enable_material", "off"),
                ("random_page_cost", "0.1"),
                ("plan_cache_mode", "force_generic_plan"),
            ]);
        }
        Ok(Box::new(patiently(options.connect()).await?))
    }

    async fn relay(&self, hints: Arc<Hints>) -> Result<Option<BoxFuture<'static, ()>>, StoreError> {
        let (postgres, mut line) = (self.clone(), Ok(self.listen().await?));
        Ok(Some(Box::pin(async move {
            loop {
                if let Err(error) = async { postgres.hear(line?, &hints).await }.await {
                    tracing::debug!(%error, "not hearing other nodes");
                }
                sleep(Duration::from_millis(250)).await;
                line = postgres.listen().await.inspect(|_| hints.missed());
            }
        })))
    }
}

impl Postgres {
    async fn listen(&self) -> Result<PgListener, StoreError> {
        let pool = PgPoolOptions::new().max_connections(1).acquire_timeout(PATIENCE);
        let pool = pool.connect_lazy_with(self.options.clone());
        let mut listener = patiently(PgListener::connect_with(&pool)).await?;
        listener.eager_reconnect(false);
        patiently(listener.listen("specloom")).await?;
        Ok(listener)
    }

    /// Passes on what `listener` hears, until its connection is lost.
    async fn hear(&self, mut listener: PgListener, hints: &Hints) -> Result<(), StoreError> {
        loop {
            // This node's own commits notify it several times a term, so silence is a dead line.
            let heard = timeout(self.term, listener.try_recv()).await.map_err(StoreError::away)?;
            let Some(notification) = heard.map_err(classify)? else {
                return Ok(());
            };
            match serde_json::from_str::<(u32, Vec<(String, String)>)>(notification.payload()) {
                Ok((origin, _)) if origin == hints.origin => {}
                Ok((_, theirs)) => hints.deliver(&theirs),
                Err(_) => hints.missed(),
            }
        }
    }
}

#[async_trait]
impl Connection for PgConnection {
    async fn run(&mut self, text: &str, values: &[&Value]) -> Result<Reply, StoreError> {
        patiently(run_on!(self, text, values, cell)).await
    }

    async fn close(self: Box<Self>) {
        patiently(sqlx::Connection::close(*self)).await.ok();
    }
}

fn cell(row: &PgRow, index: usize) -> Result<Value, sqlx::Error> {
    Ok(match row.try_get_raw(index)?.type_info().name() {
        "INT8" => Value::Int(row.try_get(index)?),
        "INT4" => Value::Int(row.try_get::<Option<i32>, _>(index)?.map(i64::from)),
        "BOOL" => Value::Int(row.try_get::<Option<bool>, _>(index)?.map(i64::from)),
        "FLOAT8" => Value::Real(row.try_get(index)?),
        "FLOAT4" => Value::Real(row.try_get::<Option<f32>, _>(index)?.map(f64::from)),
        "BYTEA" => Value::Bytes(row.try_get::<Option<Vec<u8>>, _>(index)?.map(Into::into)),
        _ => Value::Text(row.try_get(index)?),
    })
}

async fn patiently<T>(call: impl Future<Output = sqlx::Result<T>>) -> Result<T, StoreError> {
    timeout(PATIENCE, call).await.map_err(StoreError::away)?.map_err(classify)
}

fn classify(error: sqlx::Error) -> StoreError {
    /// Unsupported, cardinality, data, constraint, syntax and size: faults of the statement.
    const OF_THE_STATEMENT: [&str; 6] = ["0A", "21", "22", "23", "42", "54"];
    let code = error.as_database_error().and_then(|error| error.code());
    let refused =
        code.is_some_and(|code| OF_THE_STATEMENT.iter().any(|class| code.starts_with(class)));
    if refused || matches!(error, sqlx::Error::ColumnDecode { .. }) {
        StoreError::rejected(error)
    } else {
        StoreError::away(error)
    }
}
