//! What generated clients and servers are built on.

mod body;
mod events;
mod fields;
mod lines;
mod operation;
mod parts;
mod payload;
mod read;
mod rejection;
mod template;
mod write;

pub use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

pub use self::body::{Body, BodyError, BoxError};
pub use self::events::{Data, Event, EventData, Events};
pub use self::fields::{Fields, Headers};
pub use self::lines::Lines;
pub use self::operation::{Case, Kind, Location, Operation, Param, Shape, Style};
pub use self::parts::{Form, Parts, Upload};
pub use self::payload::{Incoming, Outgoing};
pub use self::rejection::{Rejection, RejectionKind};
pub use self::write::Argument;
