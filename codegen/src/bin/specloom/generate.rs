//! `specloom generate`.

use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap::error::ErrorKind;
use specloom::{Generator, Mode, Others, Output, Report};

use crate::{Command, Outcome, show};

const CONFIG: &str = "specloom.toml";

const EXAMPLES: &str = "Examples:
  specloom generate openapi.yaml --out api --client --server
  specloom generate config.schema.json --out src/config --module --root Config
  specloom generate openapi.json --out api --tag issues --format date-time=jiff::Timestamp
  specloom generate --check        (with spec and out in specloom.toml)";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// An OpenAPI 3 document or a JSON Schema; or a folder with openapi.yaml, schema.json and rulings.yaml
    spec: Option<PathBuf>,
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The crate's name [default: from the spec's title]
    #[arg(long, value_name = "CRATE")]
    name: Option<String>,
    /// The name of a JSON Schema's root type [default: from its title or file]
    #[arg(long, value_name = "TYPE")]
    root: Option<String>,
    /// A JSON Schema whose definitions are generated too, and must agree with the spec's
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Rulings to apply
    #[arg(long, value_name = "FILE")]
    rulings: Option<PathBuf>,
    /// An OpenAPI Overlay to apply; may be repeated
    #[arg(long, value_name = "FILE")]
    overlay: Vec<PathBuf>,
    /// Also write an async client
    #[arg(long)]
    client: bool,
    /// Also write server traits and an axum router
    #[arg(long)]
    server: bool,
    /// Write a module for an existing crate
    #[arg(long)]
    module: bool,
    /// Write nothing; exit 1 if the folder differs, or a ruling names a missing test or path
    #[arg(long)]
    check: bool,
    /// Options to start from [default: specloom.toml beside the spec, or here]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// List each place whose type says less than its schema
    #[arg(short, long)]
    verbose: bool,

    /// Generate this schema and what it needs
    #[arg(long, value_name = "SCHEMA", help_heading = "Selection")]
    only: Vec<String>,
    /// Generate the operations with this tag and what they need
    #[arg(long, help_heading = "Selection")]
    tag: Vec<String>,
    /// Generate this operation, by its id or as 'GET /pets', and what it needs
    #[arg(long, value_name = "ID", help_heading = "Selection")]
    operation: Vec<String>,

    /// Use your own type for a format
    #[arg(long, value_name = "FORMAT=TYPE", value_parser = pair, help_heading = "Mapping")]
    format: Vec<(String, String)>,
    /// Use your own type for a schema
    #[arg(long = "type", value_name = "SCHEMA=TYPE", value_parser = pair, help_heading = "Mapping")]
    types: Vec<(String, String)>,
    /// Rename a schema, a generated type, or Type.member
    #[arg(long, value_name = "OLD=NEW", value_parser = pair, help_heading = "Mapping")]
    rename: Vec<(String, String)>,
    /// Add a derive to one type, or to all
    #[arg(long, value_name = "[TYPE=]TRAIT", help_heading = "Mapping")]
    derive: Vec<String>,
    /// Read references that start with a URL from a folder
    #[arg(long, value_name = "PREFIX=DIR", value_parser = pair, help_heading = "Mapping")]
    remote: Vec<(String, String)>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.rsplit_once('=')
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("it has no `=`")
}

pub(crate) fn run(args: &Args) -> Result<Outcome, Report> {
    let generator = args.apply(args.config()?);
    let out = args.out.as_deref().or(generator.out_path());
    let (Some(_), Some(out)) = (generator.spec_path(), out) else {
        let message = format!("give SPEC and --out DIR, or set `spec` and `out` in {CONFIG}");
        Command::command().error(ErrorKind::MissingRequiredArgument, message).exit()
    };
    let output = generator.generate()?;
    show(&output.warnings);
    let mode = if args.check { Mode::Check } else { Mode::Write };
    let mut drift = output.files.sync(out, mode, Others::Allowed, &without_check())?;
    for rulings in output
        .specs
        .iter()
        .map(|spec| &spec.rulings)
        .filter(|rulings| args.check && !rulings.is_empty())
    {
        drift.merge(specloom::check_evidence(rulings, &workspace(&rulings[0].place.file)));
    }
    show(&drift);
    if drift.has_errors() {
        return Ok(Outcome::Different);
    }
    summarize(&output, out, args);
    // The process is about to end, and freeing a large document takes a tenth of the run.
    std::mem::forget(output);
    Ok(Outcome::Same)
}

impl Args {
    /// A config that is found, not named, is left out if it is for another spec.
    fn config(&self) -> Result<Generator, Report> {
        if let Some(path) = &self.config {
            return Generator::from_config(path);
        }
        let beside = self.spec.as_ref().map(|spec| {
            if spec.is_dir() { spec.join(CONFIG) } else { spec.with_file_name(CONFIG) }
        });
        for path in beside.into_iter().chain([CONFIG.into()]).filter(|path| path.is_file()) {
            let config = Generator::from_config(path)?;
            let both = config.spec_path().zip(self.spec.as_deref());
            if both.is_none_or(|(one, other)| one.canonicalize().ok() == other.canonicalize().ok())
            {
                return Ok(config);
            }
        }
        Ok(Generator::default())
    }

    fn apply(&self, mut options: Generator) -> Generator {
        macro_rules! each {
            ($($values:expr => |$value:pat_param| $method:ident($($argument:expr),*);)*) => {$(
                options = $values.iter().fold(options, |options, $value| options.$method($($argument),*));
            )*};
        }
        each! {
            self.spec => |path| spec(path);
            self.name => |name| name(name);
            self.root => |name| root(name);
            self.schema => |path| schema(path);
            self.rulings => |path| rulings(path);
            self.overlay => |path| overlay(path);
            self.client.then_some(()) => |()| client(true);
            self.server.then_some(()) => |()| server(true);
            self.module.then_some(()) => |()| module(true);
            self.only => |name| only_schema(name);
            self.tag => |tag| only_tag(tag);
            self.operation => |name| only_operation(name);
            self.format => |(format, path)| map_format(format, path);
            self.types => |(schema, path)| map_schema(schema, path);
            self.rename => |(old, new)| rename(old, new);
            self.remote => |(prefix, folder)| remote(prefix, folder);
        }
        let derives = self.derive.iter().map(|text| text.split_once('=').unwrap_or(("*", text)));
        derives.fold(options, |options, (name, path)| options.derive(name, path))
    }
}

/// This command as it would be typed to write the files.
fn without_check() -> String {
    let words: Vec<_> = std::env::args_os()
        .skip(1)
        .filter(|word| word != "--check")
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    format!("specloom {}", shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default())
}

/// The nearest folder above `file` that is the root of a workspace or a repository, or else here.
fn workspace(file: &Path) -> PathBuf {
    let file = std::path::absolute(file).unwrap_or_default();
    let has = |marks: &[&str]| {
        file.ancestors().find(|folder| marks.iter().any(|mark| folder.join(mark).exists()))
    };
    has(&["Cargo.lock", ".git"])
        .or_else(|| has(&["Cargo.toml"]))
        .unwrap_or(Path::new("."))
        .to_owned()
}

fn summarize(output: &Output, out: &Path, args: &Args) {
    let state = if args.check { "are up to date" } else { "written" };
    for spec in &output.specs {
        for fallback in spec.fallbacks.iter().filter(|_| args.verbose) {
            anstream::eprintln!(
                "{}#{}: {}",
                fallback.place.file.display(),
                fallback.place.pointer.escape_debug(),
                fallback.reason
            );
        }
        let hint =
            if args.verbose || spec.fallbacks.is_empty() { "" } else { " (--verbose lists them)" };
        let counts = format!(
            "{} properties, {} fallbacks to plain JSON{hint}",
            spec.properties,
            spec.fallbacks.len()
        );
        anstream::eprintln!(
            "{} files {state} in {}: {counts}",
            output.files.0.len(),
            out.display()
        );
    }
}
