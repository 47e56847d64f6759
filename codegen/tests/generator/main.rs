//! The generator, through its library and its command.

mod crosscheck;
mod diff;
mod operations;
