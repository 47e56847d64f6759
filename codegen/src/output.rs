//! Generated files, assembled into a crate or a module.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use heck::ToKebabCase;
use serde_json::Value;

use crate::command::file_name;
use crate::emit::{self, Manifest, Root};
use crate::examples::Example;
use crate::http::Sides;
use crate::names;
use crate::options::Generator;
use crate::plan::Needs;
use crate::report::{Place, Report};
use crate::rulings::Ruling;
use crate::sync::{Files, Header, Mode, Others};

/// What a run of the generator gives. Nothing has been written yet.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Output {
    /// The generated files.
    pub files: Files,
    /// Problems that did not stop the run.
    pub warnings: Report,
    /// Every file that was read.
    pub inputs: Vec<PathBuf>,
    /// What was learned about the spec, or about each module's.
    pub specs: Vec<Spec>,
    /// The command that the files' headers name.
    pub command: String,
    needs: Needs,
}

/// What was learned about one spec.
#[derive(Debug)]
#[non_exhaustive]
pub struct Spec {
    /// As [`document`](crate::document) gives it.
    pub document: Value,
    /// The rulings that were applied.
    pub rulings: Vec<Ruling>,
    /// By name, each type that has `validate()`, with the pointer of its schema in `document`.
    pub types: BTreeMap<String, String>,
    /// How many properties the types declare.
    pub properties: usize,
    /// Each place whose type says less than its schema.
    pub fallbacks: Vec<Fallback>,
    /// Empty unless [`Generator::examples`] asks for them.
    pub examples: Vec<Example>,
}

/// A place that is held as plain JSON although its schema says more.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fallback {
    /// The schema.
    pub place: Place,
    /// Why no type expresses it.
    pub reason: &'static str,
}

/// A crate with a module for each of several specs.
#[derive(Clone, Debug)]
pub struct Package<'a> {
    /// The crate's name.
    pub name: &'a str,
    /// The first line of its documentation.
    pub summary: &'a str,
    /// The command that rebuilds it.
    pub command: &'a str,
    /// TOML whose keys are added to the crate's `Cargo.toml`.
    pub manifest: &'a str,
    /// Each module's name, summary and spec.
    pub modules: Vec<(&'a str, &'a str, Generator)>,
}

impl Generator {
    /// Generates a crate or, with [`module`](Self::module), a module.
    ///
    /// # Errors
    /// Every problem with the input and the options.
    pub fn generate(&self) -> Result<Output, Report> {
        let (this, mut output) =
            (self.located(), Output { command: self.command(), ..Output::default() });
        let (root, folder) = if self.module { (Root::Module, "") } else { (Root::Crate, "src/") };
        let source = this.source();
        output.add_module(&this, root, folder, &source);
        let Some(spec) = output.specs.first() else {
            return Err(output.warnings);
        };
        let mut manifest = Manifest::new(
            &self.name.clone().unwrap_or_else(|| crate_name(&spec.document, &this.spec)),
        );
        manifest.merge(&self.sides().manifest(output.needs));
        this.extend(&mut manifest);
        output.add(folder, &source, emit::support(root, self.sides(), output.needs));
        output.add("", &source, (!self.module).then(|| ("Cargo.toml".to_owned(), manifest.text())));
        Ok(output)
    }

    fn extend(&self, manifest: &mut Manifest) {
        self.formats.values().chain(self.types.values()).for_each(|path| manifest.depend_on(path));
        manifest.merge(&self.manifest);
    }

    fn source(&self) -> String {
        self.named_inputs().map(file_name).collect::<Vec<_>>().join(", ")
    }
}

impl Package<'_> {
    /// Generates the crate.
    ///
    /// # Errors
    /// Every problem with any module's input and options.
    pub fn generate(&self) -> Result<Output, Report> {
        let mut output = Output { command: self.command.to_owned(), ..Output::default() };
        let (mut manifest, mut sources) = (Manifest::new(self.name), Vec::new());
        let modules: Vec<_> = self
            .modules
            .iter()
            .map(|(name, summary, _)| (names::field_name(name), *summary))
            .collect();
        for ((name, _), (.., generator)) in modules.iter().zip(&self.modules) {
            let source = generator
                .spec
                .iter()
                .rev()
                .take(2)
                .collect::<Vec<_>>()
                .iter()
                .rev()
                .map(|part| part.to_string_lossy())
                .collect::<Vec<_>>()
                .join("/");
            output.add_module(&generator.located(), Root::Member, &format!("src/{name}/"), &source);
            sources.push(source);
        }
        let sides =
            self.modules.iter().fold(Sides::default(), |sides, (.., each)| sides | each.sides());
        manifest.merge(&sides.manifest(output.needs));
        self.modules.iter().for_each(|(.., generator)| generator.extend(&mut manifest));
        match self.manifest.parse() {
            Ok(sections) => manifest.merge(&sections),
            Err(error) => {
                output.warnings.error("bad-option", format!("the manifest is not TOML: {error}"));
            }
        }
        let modules: Vec<_> =
            modules.iter().map(|(name, summary)| (name.as_str(), *summary)).collect();
        let source = sources.join(", ");
        output.add(
            "src/",
            &source,
            emit::support(Root::Member, sides, output.needs)
                .chain([("lib.rs".to_owned(), emit::package_root(self.summary, &modules))]),
        );
        output.add("", &source, [("Cargo.toml".to_owned(), manifest.text())]);
        if output.warnings.has_errors() { Err(output.warnings) } else { Ok(output) }
    }
}

impl Output {
    /// Writes the files that differ into `folder`, and deletes generated ones that are not wanted.
    ///
    /// # Errors
    /// As for [`Files::sync`].
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<(), Report> {
        self.files.sync(folder.as_ref(), Mode::Write, Others::Allowed, &self.command).map(drop)
    }

    fn add_module(&mut self, generator: &Generator, root: Root, folder: &str, source: &str) {
        let mut report = Report::default();
        if let Some(module) = generator.run(root, &mut report) {
            self.add(folder, source, module.files);
            self.inputs.extend(module.inputs);
            self.needs |= module.needs;
            self.specs.push(module.spec);
        }
        self.warnings.merge(report);
    }

    fn add(
        &mut self,
        folder: &str,
        source: &str,
        files: impl IntoIterator<Item = (String, String)>,
    ) {
        let header = Header { source, command: &self.command };
        for (path, text) in files {
            let mark = if path.ends_with(".toml") { "#" } else { "//" };
            self.files.0.insert(format!("{folder}{path}"), header.comment(mark) + &text);
        }
    }
}

/// The suffix keeps the name clear of Rust's keywords and of the crate's own dependencies.
fn crate_name(document: &Value, spec: &Path) -> String {
    let stem = spec.file_stem().unwrap_or_default().to_string_lossy();
    let title = document["info"]["title"]
        .as_str()
        .or(document["title"].as_str())
        .filter(|title| title.split_whitespace().count() <= 6);
    let name = names::type_name(title.unwrap_or(&stem)).to_kebab_case();
    if name.ends_with("-api") { name } else { name + "-api" }
}
