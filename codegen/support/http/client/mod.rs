//! What generated clients are built on.

mod call;
mod error;
mod request;
mod transport;
// #if multipart

mod multipart;
// #end

pub use call::{Call, Response};
pub use error::{Error, InvalidRequest};
pub use transport::{Credential, Transport};
