//! Spells a plan as Rust. It decides nothing.

mod docs;
mod manifest;
mod print;
mod roots;
mod schemas;
mod shapes;
mod spell;
mod support;
mod types;
mod wire;

pub(crate) use self::docs::{docs, is_unprintable};
pub(crate) use self::manifest::Manifest;
pub(crate) use self::print::Source;
pub(crate) use self::roots::{Root, package_root};
pub(crate) use self::spell::Speller;
pub(crate) use self::support::support;
pub(crate) use self::types::accessor;
use crate::http::{self, Sides};
use crate::plan::Plan;

/// The text of each file of one spec's module, by its path from the module's folder.
pub(crate) fn module(
    plan: &Plan<'_>,
    root: Root,
    sides: Sides,
    operations: Option<&http::Api>,
) -> Vec<(String, String)> {
    let (embedded, statics) = (plan.embedded(), shapes::Statics::new(plan));
    let mut sources = vec![roots::root(plan, root, sides)];
    sources.extend(operations.into_iter().flat_map(|api| http::sources(plan, api, sides)));
    sources.extend(types::sources(plan));
    sources.extend(wire::sources(plan, &statics));
    sources.extend(statics.sources());
    sources.extend(schemas::sources(&embedded));
    print::all(&sources)
}
