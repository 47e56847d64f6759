//! What generated clients and servers are built on.

mod body;
mod operation;
mod payload;
mod rejection;
mod template;
mod write;

pub use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

pub use self::body::{Body, BodyError, BoxError};
pub use self::operation::{Case, Kind, Location, Operation, Param, Shape, Style};
pub use self::payload::{Incoming, Outgoing};
pub use self::rejection::{Rejection, RejectionKind};
pub use self::write::Argument;
// #if fields

mod fields;
mod read;
pub use self::fields::{Fields, Headers};
// #end
// #if streams

mod events;
mod lines;
pub use self::events::{Data, Event, EventData, Events};
pub use self::lines::Lines;
// #end
// #if multipart

mod parts;
pub use self::parts::{Form, Parts, Upload};
// #end
