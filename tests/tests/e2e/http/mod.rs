//! A generated client against a generated server, over loopback.

mod bodies;
mod echo;
mod parameters;
mod paths;
mod refusals;
mod routing;
mod security;
