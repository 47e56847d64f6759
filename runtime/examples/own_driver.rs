//! A driver of your own as a durable UHP server, nested in an axum application.

use std::{error::Error, path::Path, sync::Arc};

use specloom_runtime::auth::Tokens;
use specloom_runtime::driver::{Cancel, Context, Driver, Failure, Outcome, Sink, async_trait};
use specloom_runtime::engine::{Engine, Harness, Options};
use specloom_runtime::uhp::server::Uhp;

struct Shout;

#[async_trait]
impl Driver for Shout {
    fn base(&self) -> &str {
        "shout"
    }

    async fn run(&self, context: Context, sink: Sink, _: Cancel) -> Result<Outcome, Failure> {
        sink.text(context.prompt.to_uppercase()).await;
        Ok(Outcome::Completed)
    }
}

pub(crate) async fn app(data: &Path, token: &str) -> Result<axum::Router, Box<dyn Error>> {
    let engine = Engine::open(Options::new(data)).await?;
    engine.put_harness(Harness::new("shout", Arc::new(Shout)));
    let uhp = Uhp::new(engine.clone(), Tokens::new([("me", token)]));
    engine.start();
    Ok(axum::Router::new().nest("/agent", uhp.router()))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let app = app("data".as_ref(), &std::env::var("TOKEN")?).await?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
    Ok(axum::serve(listener, app).await?)
}
