//! The required tests of the JSON Schema Test Suite, apart from those that need a remote schema.

use std::collections::BTreeMap;
use std::fs;

use specloom::{Generator, Package};

use super::documents::read;
use super::runner::{self, Trial};
use crate::scratch::{self, Entry};

/// Prints the agreement, and returns each valid instance that is refused or changed.
pub(super) fn check(entry: &Entry) -> anyhow::Result<Vec<String>> {
    let schemas = scratch::folder("suite-schemas")?;
    let mut files: Vec<_> = fs::read_dir(&entry.path)?
        .flatten()
        .map(|file| file.path())
        .filter(|path| path.is_file())
        .collect();
    files.sort();
    let (mut modules, mut trials, mut tests, mut faults, mut remote) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new(), 0);
    for file in &files {
        for group in read(file)?.as_array().into_iter().flatten() {
            let (name, mut schema) = (format!("group_{}", modules.len()), group["schema"].clone());
            let kind = format!(
                "{}: {}",
                file.file_stem().unwrap_or_default().display(),
                group["description"].as_str().unwrap_or_default()
            );
            let cases = group["tests"].as_array().map_or(&[][..], Vec::as_slice);
            let needs_remote_metaschema =
                schema["$schema"].as_str().is_some_and(|uri| uri.contains("localhost"));
            if schema.is_object() && entry.dialect.ends_with("07") {
                schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
            }
            let path = schemas.join(format!("{name}.json"));
            fs::write(&path, schema.to_string())?;
            let generator = Generator::new(path).root("Subject");
            match generator.generate() {
                Ok(_) if !needs_remote_metaschema => {}
                Err(report) if !schema.to_string().contains("localhost:1234") => {
                    faults.push(format!("{}: {kind}: {report}", entry.name));
                    continue;
                }
                _ => {
                    remote += cases.len();
                    continue;
                }
            }
            trials.extend(
                cases.iter().map(|case| Trial {
                    ty: format!("{name}::Subject"),
                    value: case["data"].clone(),
                }),
            );
            tests.extend(cases.iter().map(|case| (kind.clone(), case["valid"] == true)));
            modules.push((name, generator));
        }
    }
    let modules = modules
        .iter()
        .map(|(name, generator)| (name.as_str(), "A group of tests.", generator.clone()))
        .collect();
    let output = Package {
        name: "subject",
        summary: "The suite.",
        command: "cargo xtask corpus",
        manifest: "",
        modules,
    }
    .generate()?;
    let (warnings, verdicts) = runner::run(&runner::write(&entry.name, &output)?, &trials, true)?;
    faults.extend(warnings);

    let mut misses: BTreeMap<&str, usize> = BTreeMap::new();
    for ((trial, verdict), (kind, is_valid)) in trials.iter().zip(&verdicts).zip(&tests) {
        faults.extend(
            runner::loss(&trial.value, verdict)
                .filter(|_| *is_valid)
                .map(|loss| format!("{}: {kind}: {} {loss}", entry.name, trial.value)),
        );
        if matches!(verdict, Ok((_, true))) != *is_valid {
            *misses.entry(kind).or_default() += 1;
        }
    }
    let agreed = tests.len() - misses.values().sum::<usize>();
    let share = 100.0 * agreed as f64 / tests.len() as f64;
    println!(
        "\n{}: agrees on {agreed} of {} tests ({share:.1}%); {remote} more need a remote schema",
        entry.name,
        tests.len()
    );
    misses.iter().for_each(|(kind, count)| println!("- {kind} ({count})"));
    if share < 98.0 {
        faults.push(format!("{}: agreement is below 98%", entry.name));
    }
    Ok(faults)
}
