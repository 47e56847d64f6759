//! Operations: a client, and a server's traits and routes.
//!
//! Each operation becomes data that describes it and a few lines that name its types. The work is
//! done by `support/http`, which is compiled once however many operations there are.

mod emit;
mod model;
mod plan;
mod sides;

pub(crate) use self::emit::sources;
pub(crate) use self::model::Api;
pub(crate) use self::plan::api;
pub(crate) use self::sides::Sides;
