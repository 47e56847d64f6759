//! One public document, with its examples and the instances beside it.

use std::fs;
use std::path::Path;

use anyhow::Context;
use serde_json::Value;
use specloom::{Generator, Output, Spec};
use walkdir::WalkDir;

use super::Args;
use super::judge::Judge;
use super::runner::{self, Trial};
use crate::scratch::{self, Entry};

pub(super) struct Row {
    pub(super) properties: usize,
    pub(super) fallbacks: usize,
    pub(super) warnings: Vec<String>,
    pub(super) valid: usize,
    pub(super) faults: Vec<String>,
}

pub(super) fn check(entry: &Entry, args: &Args) -> anyhow::Result<Row> {
    let output = Generator::new(&entry.path)
        .name("subject")
        .client(args.http)
        .server(args.http)
        .examples(!args.http)
        .generate()?;
    let (spec, folder) = (&output.specs[0], runner::write(&entry.name, &output)?);
    let mut row = Row {
        properties: spec.properties,
        fallbacks: spec.fallbacks.len(),
        warnings: Vec::new(),
        valid: 0,
        faults: Vec::new(),
    };
    let lints: &[&[&str]] =
        if args.lint { &[&["clippy", "--all-features"], &["doc", "--no-deps"]] } else { &[] };
    for command in
        lints.iter().chain(args.http.then_some(&&["check", "--features", "client,server"][..]))
    {
        row.warnings.extend(runner::finish(scratch::cargo(&folder, command))?.0);
    }
    if args.http {
        row.warnings.extend(skipped(&output));
        return Ok(row);
    }
    let judge = Judge::of_bundle(spec.document.clone())?;
    let (mut places, mut trials) = instances(entry, spec)?;
    // An example whose schema the validator cannot compile has to round-trip too.
    for example in spec
        .examples
        .iter()
        .filter(|example| judge.is_valid(&example.schema, &example.value) != Some(false))
    {
        places.push(example.schema.clone());
        trials.push(Trial { ty: example.ty.clone(), value: example.value.clone() });
    }
    let (warnings, verdicts) = runner::run(&folder, &trials, false)?;
    let losses =
        trials.iter().zip(&verdicts).zip(places).filter_map(|((trial, verdict), place)| {
            Some(format!("{place} {}", runner::loss(&trial.value, verdict)?))
        });
    row.warnings.extend(warnings);
    Ok(Row { valid: trials.len(), faults: losses.collect(), ..row })
}

/// Says if the client or the server has fewer operations than the document.
fn skipped(output: &Output) -> Option<String> {
    const METHODS: [&str; 9] =
        ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];
    let items = output.specs[0].document["paths"].as_object()?.values();
    let wanted =
        items.flat_map(|item| METHODS.iter().filter_map(|method| item.get(method))).count();
    let count = |folder: &str, mark: &str| {
        let files = output.files.0.iter().filter(|(path, _)| path.starts_with(folder));
        files.map(|(_, text)| text.matches(mark).count()).sum::<usize>()
    };
    let made = [count("src/client/", "-> http::Call<"), count("src/routes/", "http::respond(")];
    (made.iter().any(|made| *made < wanted))
        .then(|| format!("{made:?} methods and routes for {wanted} operations"))
}

/// The valid files under `instances/`: of the definition that their folder names, or of the root.
fn instances(entry: &Entry, spec: &Spec) -> anyhow::Result<(Vec<String>, Vec<Trial>)> {
    let folder = entry.path.with_file_name("instances");
    let (mut places, mut trials) = (Vec::new(), Vec::new());
    if !folder.exists() {
        return Ok((places, trials));
    }
    let judge = Judge::of_schema(read(&entry.path)?)?;
    for file in WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|file| file.file_type().is_file())
    {
        let group = file.path().iter().nth_back(1).unwrap_or_default().to_string_lossy();
        let find = |wanted: &str| spec.types.iter().find(|(_, pointer)| *pointer == wanted);
        let (ty, pointer) = find("")
            .or_else(|| find(&format!("/$defs/{group}")))
            .or_else(|| find(&format!("/definitions/{group}")))
            .context("an instance has no type")?;
        let value = read(file.path())?;
        if judge.is_valid(pointer, &value).context("the validator cannot compile the schema")? {
            places.push(file.path().display().to_string());
            trials.push(Trial { ty: ty.clone(), value });
        }
    }
    Ok((places, trials))
}

pub(super) fn read(path: &Path) -> anyhow::Result<Value> {
    let text = fs::read_to_string(path)?;
    let value = if path.extension().is_some_and(|extension| extension == "json") {
        serde_json::from_str(&text)?
    } else {
        serde_yaml::from_str(&text)?
    };
    Ok(value)
}
