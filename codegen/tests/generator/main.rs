//! The generator, through its library and its command.

mod bad_input;
mod crosscheck;
mod diff;
mod drift;
mod manual;
mod mutation;
mod operations;
mod output;
mod project;
mod reading;
mod rulings;
mod workspace;
