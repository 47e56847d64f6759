//! An async function as a durable Synapse service, with all four modes and verified streams.
//!
//! `TOKEN=secret cargo run -p specloom-runtime --features sqlite --example function`

use serde_json::{Value, json};
use specloom_runtime::auth::Tokens;
use specloom_runtime::engine::{Engine, Options};
use specloom_runtime::synapse::server::{CallbackOptions, FunctionError, Reporter, Synapse};

async fn shout(words: Vec<String>, task: Reporter) -> Result<Value, FunctionError> {
    task.log(format!("{} words to go", words.len())).await;
    for (done, word) in words.iter().enumerate() {
        task.progress((100 * done / words.len()) as u8, word).await;
        task.text(word.to_uppercase()).await;
    }
    Ok(json!({"words": words.len()}))
}

#[tokio::main]
async fn main() -> Result<(), FunctionError> {
    let engine = Engine::open(Options::new("data")).await?;
    let tokens = Tokens::new([("me", std::env::var("TOKEN")?)]);
    let synapse = Synapse::new(engine.clone(), tokens, CallbackOptions::default());
    let router = synapse.with_function("shout", shout).router();
    engine.start();
    let address = std::env::var("LISTEN").unwrap_or("127.0.0.1:8080".into());
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, router).await?)
}
