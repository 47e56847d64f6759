//! Generating a document and compiling the result, beside each rival on PATH that manages both.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::json;
use wait4::Wait4;

use super::Args;
use crate::scratch::{self, Entry};

/// The dependencies of what oas3-gen and typify write.
const RIVAL_DEPENDENCIES: &str = r#"
[dependencies]
anyhow = "1"
bon = "3"
chrono = { version = "0.4", features = ["serde"] }
http = "1"
oas3-gen-support = "0"
regex = "1"
regress = "0.10"
reqwest = { version = "0.13", default-features = false, features = ["json", "multipart", "query", "form"] }
serde = { version = "1", features = ["derive"] }
serde_json = "1"
serde_with = { version = "3", features = ["base64"] }
uuid = { version = "1", features = ["serde"] }
validator = { version = "0.20", features = ["derive"] }
"#;

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Specloom,
    OpenapiToRust,
    Oas3Gen,
    Typify,
}

#[derive(Clone, Copy)]
struct Cost {
    wall: Duration,
    cpu: Duration,
    bytes: u64,
}

/// Seconds to generate, MiB at the peak, and CPU seconds to check and to build.
type Figures = [f64; 4];

pub(super) fn run(corpus: &Path, args: &Args) -> anyhow::Result<()> {
    println!(
        "| Document | Generate, s | Peak, MiB | `cargo check`, s | Debug build, s | Rivals that manage it |\n|---|--:|--:|--:|--:|---|"
    );
    for entry in scratch::index(&std::path::absolute(corpus)?, &args.names)?
        .iter()
        .filter(|entry| entry.path.is_file())
    {
        let ours = Tool::Specloom.measure(entry, args)?;
        let rivals =
            [Tool::OpenapiToRust, Tool::Oas3Gen, Tool::Typify].into_iter().filter_map(|tool| {
                let failed =
                    |error| eprintln!("{}: {}: {error:#}", entry.name, tool.program().display());
                Some((
                    tool.program().display().to_string(),
                    tool.measure(entry, args).map_err(failed).ok()?,
                ))
            });
        let (names, rivals): (Vec<_>, Vec<_>) = rivals.unzip();
        let cell = |column: usize| {
            let digits = [4, 0, 2, 2][column];
            match (
                ours[column],
                rivals.iter().map(|figures| figures[column]).min_by(f64::total_cmp),
            ) {
                (0.0, _) => String::new(),
                (ours, Some(best)) => {
                    format!("{ours:.digits$} / {best:.digits$} = {:.2}", ours / best)
                }
                (ours, None) => format!("{ours:.digits$}"),
            }
        };
        println!(
            "| {} | {} | {} |",
            entry.name,
            [0, 1, 2, 3].map(cell).join(" | "),
            names.join(", ")
        );
    }
    if args.names.is_empty() { growth() } else { Ok(()) }
}

/// Ten times the schemas: objects that extend a base, refer to each other and hold unions.
fn growth() -> anyhow::Result<()> {
    let folder = scratch::folder("growth")?;
    let mut costs = Vec::new();
    for count in [1_000, 10_000] {
        let to = |index: usize| json!({"$ref": format!("#/$defs/Thing{}", index % count)});
        let thing = |index: usize| {
            let properties = json!({"kind": {"const": index}, "state": {"enum": ["on", "off"]}, "next": to(index + 1), "either": {"oneOf": [to(index * 7), to(index * 7 + 3)]}});
            (
                format!("Thing{index}"),
                json!({"allOf": [{"$ref": "#/$defs/Base"}], "required": ["kind"], "properties": properties}),
            )
        };
        let mut definitions: serde_json::Value = (0..count).map(thing).collect();
        definitions["Base"] = json!({"type": "object", "properties": {"id": {"type": "string"}}});
        let entry =
            Entry { name: String::new(), path: folder.join("things.json"), dialect: String::new() };
        fs::write(&entry.path, json!({ "$defs": definitions }).to_string())?;
        costs.push(Tool::Specloom.measure(
            &entry,
            &Args { corpus: None, names: Vec::new(), no_compile: true, client: false },
        )?);
    }
    let [time, memory] = [0, 1].map(|column| costs[1][column] / costs[0][column]);
    println!(
        "\n10,000 schemas take {time:.1} times the time and {memory:.1} times the memory of 1,000."
    );
    Ok(())
}

impl Tool {
    fn program(self) -> PathBuf {
        match self {
            Self::Specloom => {
                std::env::current_exe().unwrap_or_default().with_file_name("specloom")
            }
            Self::OpenapiToRust => "openapi-to-rust".into(),
            Self::Oas3Gen => "oas3-gen".into(),
            Self::Typify => "cargo-typify".into(),
        }
    }

    fn measure(self, entry: &Entry, args: &Args) -> anyhow::Result<Figures> {
        ensure!(
            self == Self::Specloom
                || (self == Self::Typify) != entry.dialect.starts_with("openapi"),
            "it does not read this dialect"
        );
        let folder = scratch::folder("timed")?;
        let best = quickest(3..=15, Duration::from_secs(1), || {
            fs::create_dir(scratch::folder("timed")?.join("src"))?;
            cost(&mut self.generate(&entry.path, &folder, args.client))
                .context("it does not generate")
        })?;
        let mut figures = [best.wall.as_secs_f64(), best.bytes as f64 / 1048576.0, 0.0, 0.0];
        if !args.no_compile {
            self.make_crate(&folder)?;
            let features: &[&str] =
                if self == Self::Specloom && args.client { &["--features", "client"] } else { &[] };
            for (verb, figure) in ["check", "build"].into_iter().zip(&mut figures[2..]) {
                *figure = compile(&folder, &[&[verb], features].concat())?.as_secs_f64();
            }
        }
        Ok(figures)
    }

    fn generate(self, spec: &Path, folder: &Path, has_client: bool) -> Command {
        let mut command = Command::new(self.program());
        let (arguments, client): (&str, &str) = match self {
            Self::Specloom => (
                "generate SPEC --name timed --out .",
                "generate SPEC --name timed --out . --client",
            ),
            Self::OpenapiToRust => (
                "generate SPEC --types-only --quiet --output-dir src",
                "generate SPEC --quiet --output-dir src",
            ),
            Self::Oas3Gen => (
                "generate types -q --all-schemas --enum-mode preserve --no-helpers --no-ordered-collections -i SPEC -o src/mod.rs",
                "generate client-mod -q --all-schemas --enum-mode preserve --no-helpers --no-ordered-collections -i SPEC -o src",
            ),
            Self::Typify => (
                "typify SPEC --no-builder --output src/mod.rs",
                "typify SPEC --no-builder --output src/mod.rs",
            ),
        };
        let words = if has_client { client } else { arguments }.split(' ');
        command
            .current_dir(folder)
            .args(words.map(|word| if word == "SPEC" { spec } else { Path::new(word) }));
        command
    }

    fn make_crate(self, folder: &Path) -> anyhow::Result<()> {
        if self != Self::Specloom {
            let dependencies = fs::read_to_string(folder.join("src/REQUIRED_DEPS.toml"))
                .unwrap_or_else(|_| RIVAL_DEPENDENCIES.to_owned());
            fs::write(
                folder.join("Cargo.toml"),
                format!("[package]\nname = 'timed'\nedition = '2024'\n{dependencies}"),
            )?;
            fs::rename(folder.join("src/mod.rs"), folder.join("src/lib.rs"))?;
        }
        scratch::detach(folder)
    }
}

/// The CPU time of the crate alone: a first run with an empty library builds its dependencies.
fn compile(folder: &Path, arguments: &[&str]) -> anyhow::Result<Duration> {
    let root = folder.join("src/lib.rs");
    let text = fs::read(&root)?;
    let run = |text: &[u8]| {
        fs::write(&root, text)?;
        // A compiler cache would answer for the compiler, in a process that is not counted.
        cost(scratch::cargo(folder, arguments).env("RUSTC_WRAPPER", ""))
            .context("its output does not compile")
    };
    run(&[])?;
    Ok(quickest(1..=5, Duration::from_secs(5), || run(&text))?.cpu)
}

/// The quickest of the least number of `runs`, and of more while `patience` lasts.
fn quickest(
    runs: RangeInclusive<usize>,
    patience: Duration,
    run: impl Fn() -> anyhow::Result<Cost>,
) -> anyhow::Result<Cost> {
    let start = Instant::now();
    let wanted =
        (0..*runs.end()).take_while(|done| done < runs.start() || start.elapsed() < patience);
    let costs: Vec<_> = wanted.map(|_| run()).collect::<Result<_, _>>()?;
    costs.into_iter().min_by_key(|cost| cost.wall).context("nothing ran")
}

fn cost(command: &mut Command) -> anyhow::Result<Cost> {
    let start = Instant::now();
    let used = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
    ensure!(used.status.success(), "{}", used.status);
    Ok(Cost {
        wall: start.elapsed(),
        cpu: used.rusage.utime + used.rusage.stime,
        bytes: used.rusage.maxrss,
    })
}
