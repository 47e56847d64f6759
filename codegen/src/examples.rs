//! The examples in a document, each with the type that should hold it.

use std::collections::HashSet;

use serde_json::Value;

use crate::emit::Speller;
use crate::json::{elements, entries};
use crate::plan::Plan;
use crate::pointer;

/// A value that a document gives as an instance of a schema. It need not be a valid one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Example {
    /// The pointer of the schema in [`Spec::document`](crate::Spec::document).
    pub schema: String,
    /// The schema's Rust type, as it is spelled at the root of the output.
    pub ty: String,
    /// The value.
    pub value: Value,
}

pub(crate) fn collect(plan: &Plan<'_>) -> Vec<Example> {
    let (bundle, mut examples, mut seen) = (plan.bundle, Vec::new(), HashSet::new());
    let mut pending = vec![(String::new(), &bundle.root, &Value::Null)];
    while let Some((at, node, holder)) = pending.pop() {
        if let Some(ty) = plan.ty(&at) {
            let beside = at.ends_with("/schema").then_some(holder).into_iter();
            let named = beside
                .clone()
                .flat_map(|holder| entries(&holder["examples"]))
                .filter_map(|(_, example)| bundle.resolve(example).get("value"));
            let values = beside
                .chain([node])
                .filter_map(|each| each.get("example"))
                .chain(elements(&node["examples"]))
                .chain(named);
            let ty = || Speller::new(plan).ty(ty).to_string().replace("super :: ", "");
            let fresh = values.filter(|value| seen.insert((at.clone(), *value)));
            examples.extend(fresh.map(|value| Example {
                schema: at.clone(),
                ty: ty(),
                value: value.clone(),
            }));
        }
        pending.extend(
            entries(node)
                .filter(|(_, value)| value.is_object() || value.is_array())
                .map(|(key, value)| (pointer::child(&at, key), value, node)),
        );
        pending.extend(
            elements(node)
                .iter()
                .enumerate()
                .map(|(index, value)| (format!("{at}/{index}"), value, node)),
        );
    }
    examples
}
