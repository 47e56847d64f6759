//! Compiles a generated crate with a small program that decodes and encodes values.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::ensure;
use serde_json::Value;
use specloom::Output;
use specloom_codegen_tests::is_same_json;

use crate::scratch;

/// A value to read as the type that is spelled `ty`.
pub(super) struct Trial {
    pub(super) ty: String,
    pub(super) value: Value,
}

/// The value as it was written back and whether `validate()` passed it, or why it did not decode.
pub(super) type Verdict = Result<(Value, bool), String>;

const PROGRAM: &str = r#"
#![allow(deprecated, dead_code, unused_imports)]
#![recursion_limit = "1024"]
use serde_json::Value;
use subject::*;

type Verdict = ::std::result::Result<(serde_json::Value, bool), ::std::string::String>;

fn run<T: serde::Serialize + serde::de::DeserializeOwned>(text: &str, check: fn(&T) -> bool) -> Verdict {
    let value: T = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let written = serde_json::to_string(&value).map_err(|error| error.to_string())?;
    Verdict::Ok((serde_json::from_str(&written).unwrap(), check(&value)))
}

fn main() {
    let trials: ::std::vec::Vec<(usize, ::std::string::String)> = serde_json::from_str(include_str!("trials.json")).unwrap();
    let verdicts: ::std::vec::Vec<_> = trials.iter().map(|(ty, text)| RUNS[*ty](text)).collect();
    println!("{}", serde_json::to_string(&verdicts).unwrap());
}
"#;

/// The compiler's warnings and each trial's verdict. The crate must be called `subject`.
pub(super) fn run(
    folder: &Path,
    trials: &[Trial],
    validates: bool,
) -> anyhow::Result<(Vec<String>, Vec<Verdict>)> {
    let types: Vec<_> =
        trials.iter().map(|trial| &trial.ty).collect::<BTreeSet<_>>().into_iter().collect();
    let check = if validates { "|value| value.validate().is_ok()" } else { "|_| true" };
    let runs: String =
        types.iter().map(|ty| format!("|text| run::<{ty}>(text, {check}),\n")).collect();
    let texts: Vec<_> = trials
        .iter()
        .map(|trial| (types.binary_search(&&trial.ty).ok(), trial.value.to_string()))
        .collect();
    let has_value = fs::read_to_string(folder.join("src/types/mod.rs"))
        .is_ok_and(|exports| exports.split([' ', '{', '}', ',', '\n']).any(|name| name == "Value"));
    let program =
        if has_value { PROGRAM.replace("use serde_json::Value;", "") } else { PROGRAM.to_owned() };
    fs::write(
        folder.join("src/main.rs"),
        format!("{program}\nconst RUNS: &[fn(&str) -> Verdict] = &[\n{runs}];\n"),
    )?;
    fs::write(folder.join("src/trials.json"), serde_json::to_string(&texts)?)?;
    let features: &[&str] = if validates { &["run", "--features", "validate"] } else { &["run"] };
    let (warnings, printed) = finish(scratch::cargo(folder, features))?;
    Ok((warnings, serde_json::from_slice(&printed)?))
}

/// Writes a generated crate into a folder of its own.
pub(super) fn write(name: &str, output: &Output) -> anyhow::Result<std::path::PathBuf> {
    let folder = scratch::folder(name)?;
    output.write(&folder)?;
    scratch::detach(&folder)?;
    Ok(folder)
}

/// The warnings and the output of a cargo command that must succeed.
pub(super) fn finish(mut cargo: Command) -> anyhow::Result<(Vec<String>, Vec<u8>)> {
    let output = cargo.output()?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{}",
        messages.lines().take(20).collect::<Vec<_>>().join("\n")
    );
    Ok((
        messages.lines().filter(|line| line.contains("warning")).map(str::to_owned).collect(),
        output.stdout,
    ))
}

/// What is wrong with the verdict on a valid value.
pub(super) fn loss(value: &Value, verdict: &Verdict) -> Option<String> {
    match verdict {
        Ok((written, _)) if is_same_json(value, written) => None,
        Ok((written, _)) => Some(format!("changed to {:.200}", written.to_string())),
        Err(error) => Some(format!("refused: {error}")),
    }
}
