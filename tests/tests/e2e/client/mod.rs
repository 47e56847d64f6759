//! The Rust client of UHP.

mod real;
mod retries;
pub(crate) mod script;
mod streams;

use serde_json::json;
use specloom_generated::uhp::CreateResponseRequest;

fn task(prompt: &str) -> CreateResponseRequest {
    serde_json::from_value(json!({"input": prompt})).unwrap()
}
