//! Generates a module for each case and each spec, as a user's build script would.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use specloom::{Generator, Package};

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed=cases\ncargo::rerun-if-changed=specs");
    println!("cargo::rerun-if-changed=../../docs/pets.yaml");

    let mut cases = Vec::new();
    for folder in fs::read_dir("cases")? {
        let folder = folder?.path();
        let spec = ["spec.json", "spec.yaml"]
            .map(|name| folder.join(name))
            .into_iter()
            .find(|spec| spec.exists());
        cases.extend(spec.map(|spec| (stem(&folder), Generator::new(spec))));
    }
    cases.sort_by(|one, other| one.0.cmp(&other.0));
    let calls: String = cases
        .iter()
        .map(|(name, _)| format!("case!({}, {name:?});\n", name.replace('-', "_")))
        .collect();
    fs::write(out.join("cases.rs"), calls)?;
    let modules = cases
        .iter()
        .map(|(name, generator)| (name.as_str(), "A case.", generator.clone()))
        .collect();
    let mut package =
        Package { name: "cases", summary: "", command: "cargo build", manifest: "", modules }
            .generate()?;
    // The crate's root becomes a module here, which cannot hold inner attributes.
    let root = package.files.0.remove("src/lib.rs").unwrap_or_default();
    package
        .files
        .0
        .insert("src/mod.rs".to_owned(), root.replace("#![recursion_limit = \"1024\"]", ""));
    package.write(out.join("cases"))?;

    // With neither unions nor tuples, so that the least support module is compiled too.
    let plain = Generator::new("specs/timed.yaml").only_schema("Account").module(true);
    plain.generate()?.write(out.join("plain"))?;
    Generator::new("specs/timed.yaml").module(true).generate()?.write(out.join("timed"))?;
    Generator::new("../../docs/pets.yaml").module(true).generate()?.write(out.join("pets"))?;
    Generator::from_config("specs/specloom.toml")?.generate()?.write(out.join("shop"))?;
    Ok(())
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
