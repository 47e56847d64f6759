//! What generated servers are built on.

mod hooks;
mod input;
mod matcher;
mod reply;
mod routes;

pub use axum::Router;
pub use axum::response::IntoResponse;
pub use http::request::Parts as RequestHead;

pub use hooks::{Anonymous, Hooks};
pub use input::Input;
pub use reply::{Reply, respond};
pub use routes::{Binder, Handling, Routes};
// #if multipart

mod multipart;
pub use multipart::{Multipart, Part};
// #end
// #if streams

mod keep_alive;
// #end
