//! One self-contained document in one dialect.
//!
//! Other files are kept under [`FILES`], every `$ref` is `#` and an unencoded pointer into the
//! bundle, and every schema is JSON Schema 2020-12 whose keywords hold the right kind of value.

mod ids;
pub(crate) mod keywords;
mod operations;
mod resolve;
mod sites;
mod upgrade;
mod walk;

use std::collections::BTreeMap;
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use self::keywords::{DEFINITIONS, constraint};
pub(crate) use self::operations::{OperationSite, Selection, server_url};
use self::resolve::Resolver;
use self::upgrade::Dialect;
use self::walk::{Layout, Role};
use crate::json::entries;
use crate::load::Document;
use crate::report::{Place, Report};
use crate::{limits, pointer};

/// The key of the root under which other files are kept, by their path from the main one.
const FILES: &str = "x-specloom-files";
/// Stands for a `$ref` to a metaschema of JSON Schema.
pub(crate) const METASCHEMA: &str = "x-specloom-metaschema";

#[derive(Debug)]
pub(crate) struct Bundle {
    pub(crate) root: Value,
    /// The pointer of the JSON Schema that was given beside the spec.
    pub(crate) schema_file: Option<String>,
    /// The pointers of the schemas that references lead to.
    pub(crate) targets: IndexSet<String>,
    /// How many schemas there are, counting inline ones.
    pub(crate) schemas: usize,
    pub(crate) selection: Selection,
    path: PathBuf,
    files: IndexMap<String, PathBuf>,
}

#[derive(Default)]
pub(crate) struct BundleOptions {
    pub(crate) dangling: Dangling,
    /// Folders that stand for remote prefixes.
    pub(crate) remote: BTreeMap<String, PathBuf>,
    pub(crate) selection: Selection,
    /// Whether to follow references to examples.
    pub(crate) examples: bool,
}

/// What a reference to nothing is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Dangling {
    #[default]
    Refuse,
    /// A warning; the reference keeps its text.
    Warn,
}

/// A schema with a name of its own.
#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub(crate) pointer: String,
    pub(crate) name: String,
}

impl Bundle {
    /// `None` if `spec` is not a document that can be read. Bad references are only reported.
    pub(crate) fn build(
        spec: Document,
        schema: Option<Document>,
        options: &BundleOptions,
        report: &mut Report,
    ) -> Option<Self> {
        let dialect = recognise(&spec, report)?;
        let root = if spec.root.is_boolean() { json!({ "allOf": [spec.root] }) } else { spec.root };
        let (targets, files, selection) =
            (IndexSet::new(), IndexMap::new(), options.selection.clone());
        let mut bundle = Self {
            root,
            schema_file: None,
            targets,
            schemas: 0,
            selection,
            path: spec.path,
            files,
        };
        let role = if bundle.is_openapi() { Role::Document } else { Role::Schema };
        let mut resolver = Resolver::new(&mut bundle, options, dialect, report);
        let schema_file = schema.map(|schema| resolver.add(schema, Dialect::Current));
        resolver.visit("", Layout::One, role, dialect);
        resolver.visit("/components", Layout::One, Role::Components, dialect);
        schema_file
            .iter()
            .for_each(|file| resolver.visit(file, Layout::One, Role::Schema, Dialect::Current));
        resolver.finish();
        bundle.schema_file = schema_file;
        Some(bundle)
    }

    pub(crate) fn is_openapi(&self) -> bool {
        self.root.get("openapi").is_some()
    }

    pub(crate) fn get(&self, pointer: &str) -> Option<&Value> {
        pointer::tokens(pointer).try_fold(&self.root, |node, token| match node {
            Value::Array(items) => items.get(token.parse::<usize>().ok()?),
            _ => node.get(&*token),
        })
    }

    /// The pointer and the value that the `$ref` of `node` leads to.
    pub(crate) fn target<'a>(&'a self, node: &'a Value) -> Option<(&'a str, &'a Value)> {
        let pointer = node.get("$ref")?.as_str()?.strip_prefix('#')?;
        let is_pointer = pointer.is_empty() || pointer.starts_with('/');
        Some((pointer, self.get(pointer).filter(|_| is_pointer)?))
    }

    /// The end of the chain of references that starts at `node`, which is at `pointer`.
    pub(crate) fn follow<'a>(&'a self, pointer: &str, node: &'a Value) -> (String, &'a Value) {
        let chain = std::iter::successors(self.target(node), |(_, node)| self.target(node));
        let (pointer, node) = chain.take(limits::NESTING).last().unwrap_or((pointer, node));
        (pointer.to_owned(), node)
    }

    /// The end of the chain of references that starts at `node`.
    pub(crate) fn resolve<'a>(&'a self, node: &'a Value) -> &'a Value {
        self.follow("", node).1
    }

    /// The file that `pointer` leads into, and the pointer within it.
    pub(crate) fn place(&self, pointer: &str) -> Place {
        let file = self.file_of(pointer);
        match pointer::split(file).and_then(|(_, key)| self.files.get(&*key)) {
            Some(path) => Place::new(path, &pointer[file.len()..]),
            None => Place::new(&self.path, pointer),
        }
    }

    /// The pointer of the root of the file that `pointer` leads into.
    fn file_of<'p>(&self, pointer: &'p str) -> &'p str {
        let key = pointer
            .strip_prefix('/')
            .and_then(|rest| rest.strip_prefix(FILES)?.strip_prefix('/')?.split('/').next());
        key.map_or("", |key| &pointer[..FILES.len() + 2 + key.len()])
    }

    /// Every file that was read.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.path).chain(self.files.values())
    }

    /// The schemas that the spec and the schema file name, and the root of a JSON Schema that says
    /// something itself.
    pub(crate) fn definitions(&self) -> Vec<Definition> {
        let roots =
            (!self.is_openapi()).then_some("").into_iter().chain(self.schema_file.as_deref());
        let lists =
            roots.clone().flat_map(|root| DEFINITIONS.map(|keyword| pointer::child(root, keyword)));
        let mut definitions = Vec::new();
        for list in std::iter::once("/components/schemas".to_owned()).chain(lists) {
            let names = entries(self.get(&list).unwrap_or_default()).map(|(name, _)| name);
            definitions.extend(names.map(|name| Definition {
                pointer: pointer::child(&list, name),
                name: name.to_owned(),
            }));
        }
        let has_nothing_else = definitions.is_empty();
        let says_something = |root: &&str| {
            entries(self.get(root).unwrap_or_default()).any(|(key, _)| constraint(key).is_some())
        };
        let roots = roots.filter(|root| has_nothing_else || says_something(root));
        definitions.extend(
            roots.map(|root| Definition { pointer: root.to_owned(), name: self.file_name(root) }),
        );
        definitions
    }

    /// What to call the value at `pointer`, if it stands on its own: it is a file, a key at the top
    /// of another file, a component or a definition.
    pub(crate) fn name_of(&self, pointer: &str) -> Option<String> {
        let file = self.file_of(pointer);
        match pointer::tokens(&pointer[file.len()..]).collect::<Vec<_>>().as_slice() {
            [] => Some(self.file_name(file)),
            [key] if !file.is_empty() && constraint(key).is_none() => Some(key.to_string()),
            [components, _, key] if components == "components" => Some(key.to_string()),
            [.., above, list, _] if above == "properties" && DEFINITIONS.contains(&&**list) => None,
            [.., list, key] if DEFINITIONS.contains(&&**list) || list == "schemas" => {
                Some(key.to_string())
            }
            _ => None,
        }
    }

    /// Words that tell the value at `pointer` from a namesake: what it is inside, innermost first.
    pub(crate) fn surroundings(&self, pointer: &str) -> Vec<String> {
        let file = self.file_of(pointer);
        let named = pointer::ancestors(pointer)
            .skip(1)
            .take_while(|above| above.len() >= file.len().max(1));
        let path = pointer::split(file).unwrap_or_default().1;
        let folders = path.rsplit('/').skip(1).filter(|folder| *folder != "..").map(str::to_owned);
        let property = |above| {
            let (list, key) = pointer::split(above)?;
            list.ends_with("/properties").then(|| key.into_owned())
        };
        let words = named.filter_map(|above| self.name_of(above).or_else(|| property(above)));
        words.chain(folders).collect()
    }

    /// The main file's title if it is short enough for a name, or else a file's name.
    fn file_name(&self, file: &str) -> String {
        let title = self.root["title"]
            .as_str()
            .filter(|title| file.is_empty() && (1..=4).contains(&title.split_whitespace().count()));
        let path = self.place(file).file;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        title.unwrap_or(stem.strip_suffix(".schema").unwrap_or(&stem)).to_owned()
    }
}

/// The dialect of a document's schemas, if it is of a kind that can be read.
fn recognise(spec: &Document, report: &mut Report) -> Option<Dialect> {
    let root = &spec.root;
    let version = root
        .get("openapi")
        .map(|version| version.as_str().map_or_else(|| version.to_string(), str::to_owned));
    let is_keyword = |key: &str| {
        constraint(key).is_some()
            || key.starts_with('$')
            || matches!(key, "definitions" | "dependencies" | "additionalItems" | "title")
    };
    let is_schema = root.is_boolean()
        || root
            .as_object()
            .is_some_and(|all| all.is_empty() || all.keys().any(|key| is_keyword(key)));
    let (key, message, help) = match version.as_deref() {
        Some(version) if version == "3" || version.starts_with("3.0") => {
            return Some(Dialect::Draft7);
        }
        Some(version) if version.starts_with("3.") => {
            return Some(
                Dialect::Current.named(root["jsonSchemaDialect"].as_str().unwrap_or_default()),
            );
        }
        Some(version) => (
            "/openapi",
            format!("OpenAPI {version} is not supported"),
            "specloom reads OpenAPI 3.0 and 3.1",
        ),
        None if root.get("swagger").is_some() => {
            let help = "convert it to OpenAPI 3 first, for example with `npx swagger2openapi FILE -o openapi.yaml`";
            ("/swagger", "this is Swagger 2.0, which specloom does not read".to_owned(), help)
        }
        None if is_schema => return Some(Dialect::Current.of(root)),
        None => {
            let message = if root.is_null() {
                "the file is empty"
            } else {
                "this is neither an OpenAPI document nor a JSON Schema"
            };
            (
                "",
                message.to_owned(),
                "the first has an `openapi` key; the second has `$schema`, `type`, `$defs` or the like",
            )
        }
    };
    report.error("unknown-format", message).at(Place::new(&spec.path, key)).help(help);
    None
}
