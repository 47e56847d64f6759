//! Generates lossless Rust from OpenAPI, JSON Schema and rulings on their conflicts.
//!
//! Start at [`Generator`]. The `specloom` command is a thin layer over it.

mod bundle;
mod command;
mod compare;
mod crosscheck;
mod diff;
mod emit;
mod examples;
mod http;
mod ir;
mod json;
mod limits;
mod load;
mod lower;
mod names;
mod options;
mod output;
mod pipeline;
mod plan;
mod pointer;
mod report;
mod rulings;
mod sync;

pub use diff::{Change, Diff, Location, Party, diff};
pub use examples::Example;
pub use options::Generator;
pub use output::{Fallback, Output, Package, Spec};
pub use pipeline::document;
pub use report::{Diagnostic, Place, Report, Severity};
pub use rulings::{Ruling, check_evidence, conflicts_page};
pub use sync::{Files, Header, Mode, Others};
