//! Generated code, compiled and run.

mod cases;
mod usability;
