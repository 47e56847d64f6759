//! What a user can ask of the generator, from code, flags or `specloom.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::bundle::Selection;
use crate::load;
use crate::report::Report;

/// A spec and the options for it. Its fields are the keys of `specloom.toml`.
///
/// ```no_run
/// // build.rs
/// let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?).join("api");
/// let output = specloom::Generator::new("openapi.yaml").module(true).generate()?;
/// output.write(&out)?;
/// for input in &output.inputs {
///     println!("cargo::rerun-if-changed={}", input.display());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Generator {
    pub(crate) spec: PathBuf,
    pub(crate) out: Option<PathBuf>,
    pub(crate) name: Option<String>,
    pub(crate) root: Option<String>,
    pub(crate) schema: Option<PathBuf>,
    pub(crate) rulings: Option<PathBuf>,
    pub(crate) overlays: Vec<PathBuf>,
    pub(crate) client: bool,
    pub(crate) server: bool,
    pub(crate) module: bool,
    pub(crate) only: Selection,
    pub(crate) formats: BTreeMap<String, String>,
    pub(crate) types: BTreeMap<String, String>,
    pub(crate) rename: BTreeMap<String, String>,
    pub(crate) derive: BTreeMap<String, Vec<String>>,
    pub(crate) remote: BTreeMap<String, PathBuf>,
    pub(crate) manifest: toml::Table,
    /// The file that these options started from.
    #[serde(skip)]
    pub(crate) config: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) examples: bool,
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($this:ident, $($argument:ident: $ty:ty),*) $body:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(self, $($argument: $ty),*) -> Self {
            let mut $this = self;
            $body;
            $this
        }
    )*};
}

impl Generator {
    /// For an OpenAPI document or a JSON Schema; or for a folder that holds `openapi.yaml`,
    /// `schema.json` or both, and perhaps `rulings.yaml`.
    pub fn new(spec: impl Into<PathBuf>) -> Self {
        Self::default().spec(spec)
    }

    /// Reads a `specloom.toml`. Its paths start from its folder.
    ///
    /// # Errors
    /// The file cannot be read, or has an unknown key or a value of the wrong type.
    pub fn from_config(path: impl AsRef<Path>) -> Result<Self, Report> {
        let (path, mut report) = (path.as_ref(), Report::default());
        let Some(text) = load::read_text(path, &mut report) else {
            return Err(report);
        };
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let before = &text[..error.span().unwrap_or_default().start];
            let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
            report
                .error("bad-option", error.message())
                .at_line(path, before.split('\n').count(), column)
                .help("the keys are those of the flags in `specloom generate --help`");
            report
        })?;
        let spec = Some(&mut config.spec).filter(|spec| !spec.as_os_str().is_empty());
        let optional = [config.out.as_mut(), config.schema.as_mut(), config.rulings.as_mut(), spec]
            .into_iter()
            .flatten();
        for relative in optional.chain(&mut config.overlays).chain(config.remote.values_mut()) {
            *relative = path.with_file_name("").join(&relative);
        }
        config.config = Some(path.to_owned());
        Ok(config)
    }

    /// The spec, if one is set.
    pub fn spec_path(&self) -> Option<&Path> {
        Some(self.spec.as_path()).filter(|spec| !spec.as_os_str().is_empty())
    }

    /// The `out` of a `specloom.toml`.
    pub fn out_path(&self) -> Option<&Path> {
        self.out.as_deref()
    }

    setters! {
        /// Reads this spec.
        spec(this, path: impl Into<PathBuf>) this.spec = path.into();
        /// Names the crate. By default it is named after the spec's title or file.
        name(this, name: &str) this.name = Some(name.to_owned());
        /// Names the type of a JSON Schema's root.
        root(this, name: &str) this.root = Some(name.to_owned());
        /// Adds a JSON Schema, whose definitions must agree with the spec's of the same name.
        schema(this, path: impl Into<PathBuf>) this.schema = Some(path.into());
        /// Applies a file of rulings.
        rulings(this, path: impl Into<PathBuf>) this.rulings = Some(path.into());
        /// Applies an OpenAPI Overlay, after those added earlier and before the rulings.
        overlay(this, path: impl Into<PathBuf>) this.overlays.push(path.into());
        /// Whether to generate a client.
        client(this, wanted: bool) this.client = wanted;
        /// Whether to generate server traits and a router.
        server(this, wanted: bool) this.server = wanted;
        /// Whether to write a module for an existing crate, not a crate.
        module(this, wanted: bool) this.module = wanted;
        /// Generates this schema and what it needs, and nothing that is not asked for.
        only_schema(this, name: &str) this.only.schemas.push(name.to_owned());
        /// Likewise for the operations with this tag.
        only_tag(this, tag: &str) this.only.tags.push(tag.to_owned());
        /// Likewise for one operation, by its id or as `GET /pets`.
        only_operation(this, name: &str) this.only.operations.push(name.to_owned());
        /// Uses the type at `path` for each scalar of this `format`.
        map_format(this, format: &str, path: &str) this.formats.insert(format.to_owned(), path.to_owned());
        /// Uses the type at `path` for the schema of this name.
        map_schema(this, schema: &str, path: &str) this.types.insert(schema.to_owned(), path.to_owned());
        /// Renames a schema, a generated type, or `Type.member`.
        rename(this, old: &str, new: &str) this.rename.insert(old.to_owned(), new.to_owned());
        /// Adds a derive to the type of this name, or with `*` to every type.
        derive(this, name: &str, path: &str) this.derive.entry(name.to_owned()).or_default().push(path.to_owned());
        /// Reads references that start with `prefix` from `folder`.
        remote(this, prefix: &str, folder: impl Into<PathBuf>) this.remote.insert(prefix.to_owned(), folder.into());
        /// Whether to collect the document's examples in [`Spec::examples`](crate::Spec::examples).
        examples(this, wanted: bool) this.examples = wanted;
    }

    /// Reports each option that would be written into Rust or TOML and is not what it should be.
    pub(crate) fn check(&self, report: &mut Report) {
        let mut refuse = |text: &str, what: &str, help: &str| {
            report.error("bad-option", format!("`{text}` is not {what}")).help(help);
        };
        for path in self
            .formats
            .values()
            .chain(self.types.values())
            .filter(|path| syn::parse_str::<syn::TypePath>(path).is_err())
        {
            refuse(
                path,
                "a Rust type",
                "give its full path, such as `jiff::Timestamp` or `crate::Money`",
            );
        }
        for path in
            self.derive.values().flatten().filter(|path| syn::parse_str::<syn::Path>(path).is_err())
        {
            refuse(path, "a derive", "give its name or its path, such as `PartialOrd`");
        }
        let is_word = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_')
        };
        for name in self.rename.values().filter(|name| {
            !is_word(name)
                || matches!(
                    name.as_str(),
                    "Self" | "self" | "super" | "crate" | "extra" | "Unknown"
                )
        }) {
            refuse(
                name,
                "free for use as a name",
                "use ASCII letters, digits and underscores, starting with a letter",
            );
        }
        for (name, _) in self.manifest.iter().filter(|(_, section)| !section.is_table()) {
            refuse(name, "a table of the manifest", "write it as `[manifest.NAME]`");
        }
        if let Some(name) = self.name.as_ref().filter(|name| !is_word(&name.replace('-', "_"))) {
            refuse(
                name,
                "a crate's name",
                "use ASCII letters, digits, `-` and `_`, starting with a letter",
            );
        }
    }
}
