//! load, apply rulings, cross-check, lower, plan, emit: for one spec.

use std::path::{Path, PathBuf};
use std::thread;

use serde_json::Value;

use crate::bundle::{Bundle, BundleOptions};
use crate::emit::{self, Root};
use crate::http::{self, Sides};
use crate::load::Document;
use crate::lower::{Foreign, lower};
use crate::options::Generator;
use crate::output::{Fallback, Spec};
use crate::plan::{Needs, Wishes, plan};
use crate::report::Report;
use crate::rulings::{Applied, Sources};
use crate::{examples, limits};

/// What one spec gives.
pub(crate) struct Module {
    /// Texts without their header, by path from the module's folder.
    pub(crate) files: Vec<(String, String)>,
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) needs: Needs,
    pub(crate) spec: Spec,
}

/// The document of a spec, with its rulings applied and all that it refers to inside it.
///
/// `spec` is as for [`Generator::new`]. Every `$ref` is `#` and a JSON Pointer, and schemas are
/// JSON Schema 2020-12.
///
/// # Errors
/// Every reason why the spec cannot be read.
pub fn document(spec: impl Into<PathBuf>) -> Result<Value, Report> {
    let mut report = Report::default();
    match Generator::new(spec).located().read(&mut report) {
        Some((bundle, _)) if !report.has_errors() => Ok(bundle.root),
        _ => Err(report),
    }
}

impl Generator {
    /// The same options with files in place of a folder.
    pub(crate) fn located(&self) -> Self {
        let mut located = self.clone();
        if self.spec.is_dir() {
            let find = |names: &[&str]| {
                names.iter().map(|name| self.spec.join(name)).find(|path| path.is_file())
            };
            let mut schema = find(&["schema.json", "schema.yaml"]);
            let openapi =
                find(&["openapi.yaml", "openapi.yml", "openapi.json"]).or_else(|| schema.take());
            located.spec = openapi.unwrap_or_else(|| self.spec.join("openapi.yaml"));
            located.schema = located.schema.or(schema);
            located.rulings = located.rulings.or_else(|| find(&["rulings.yaml"]));
        }
        located
    }

    pub(crate) fn sides(&self) -> Sides {
        Sides { client: self.client, server: self.server }
    }

    /// The files that were named, not those that references lead to.
    pub(crate) fn named_inputs(&self) -> impl Iterator<Item = &Path> {
        [&self.spec]
            .into_iter()
            .chain(&self.schema)
            .chain(&self.overlays)
            .chain(&self.rulings)
            .map(PathBuf::as_path)
    }

    /// `None` if there is an error in `report`.
    pub(crate) fn run(&self, root: Root, report: &mut Report) -> Option<Module> {
        thread::scope(|scope| {
            let worker = thread::Builder::new()
                .stack_size(limits::STACK_BYTES)
                .spawn_scoped(scope, || self.stages(root, report));
            worker
                .expect("a thread can be started")
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn read(&self, report: &mut Report) -> Option<(Bundle, Applied)> {
        let mut read = |path: &PathBuf| Document::read(path, report);
        let (spec, schema) = (read(&self.spec), self.schema.as_ref().map(&mut read));
        let overlays: Vec<_> = self.overlays.iter().map(&mut read).collect();
        let rulings = self.rulings.as_ref().map(&mut read);
        // With one of these missing, what follows would report faults that are not there.
        if schema.iter().chain(&overlays).chain(&rulings).any(Option::is_none) {
            return None;
        }
        let (mut sources, mut applied) =
            (Sources { spec: spec?, schema: schema.flatten() }, Applied::default());
        overlays
            .iter()
            .flatten()
            .for_each(|overlay| applied.overlay(overlay, &mut sources, report));
        rulings.iter().flatten().for_each(|rulings| applied.rulings(rulings, &mut sources, report));
        let options = BundleOptions {
            remote: self.remote.clone(),
            selection: self.only.clone(),
            examples: self.examples,
            ..BundleOptions::default()
        };
        let mut bundle = Bundle::build(sources.spec, sources.schema, &options, report)?;
        crate::crosscheck::reconcile(&mut bundle, &applied, report);
        Some((bundle, applied))
    }

    fn stages(&self, root: Root, report: &mut Report) -> Option<Module> {
        self.check(report);
        let (bundle, applied) = self.read(report)?;
        bundle.check_selection(report);
        let root_name =
            self.root.as_deref().filter(|_| !bundle.is_openapi() || bundle.schema_file.is_some());
        let api = lower(
            &bundle,
            root_name,
            Foreign { formats: &self.formats, schemas: &self.types },
            report,
        );
        if report.has_errors() {
            return None;
        }
        let plan =
            plan(&bundle, api, Wishes { rename: &self.rename, derive: &self.derive }, report);
        let sides = self.sides();
        let operations = sides.any().then(|| http::api(&plan, sides, report));
        if report.has_errors() {
            return None;
        }
        let files = emit::module(&plan, root, sides, operations.as_ref());
        let mut needs = plan.needs();
        operations.iter().for_each(|api| needs |= api.needs(sides));
        let types = plan
            .order
            .iter()
            .filter_map(|&id| Some((plan.item(id).name.clone(), plan.item(id).schema.clone()?)))
            .collect();
        let fallbacks = plan
            .api
            .fallbacks
            .iter()
            .map(|(pointer, reason)| Fallback { place: bundle.place(pointer), reason })
            .collect();
        let (properties, examples) =
            (plan.properties(), if self.examples { examples::collect(&plan) } else { Vec::new() });
        let mut inputs: Vec<_> =
            bundle.paths().cloned().chain(self.named_inputs().map(Path::to_owned)).collect();
        inputs.sort();
        inputs.dedup();
        let spec = Spec {
            document: bundle.root,
            rulings: applied.rulings,
            types,
            properties,
            fallbacks,
            examples,
        };
        Some(Module { files, inputs, needs, spec })
    }
}
