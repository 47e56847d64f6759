//! The command that a generated file's header names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::options::Generator;

impl Generator {
    /// The options as flags, apart from those that are left to a config file.
    pub(crate) fn command(&self) -> String {
        let mut line = format!("specloom generate {} --out DIR", quoted(&file_name(&self.spec)));
        let mut add = |flag: &str, values: Vec<String>| {
            line.extend(values.iter().map(|value| format!(" --{flag} {}", quoted(value))))
        };
        let files = |paths: &[PathBuf]| paths.iter().map(|path| file_name(path)).collect();
        let pairs = |map: &BTreeMap<String, String>| {
            map.iter().map(|(key, value)| format!("{key}={value}")).collect()
        };
        add("name", self.name.as_slice().to_vec());
        add("root", self.root.as_slice().to_vec());
        add("schema", files(self.schema.as_slice()));
        add("rulings", files(self.rulings.as_slice()));
        add("config", files(self.config.as_slice()));
        if self.config.is_none() {
            add("overlay", files(&self.overlays));
            add("only", self.only.schemas.clone());
            add("tag", self.only.tags.clone());
            add("operation", self.only.operations.clone());
            add("format", pairs(&self.formats));
            add("type", pairs(&self.types));
            add("rename", pairs(&self.rename));
            add(
                "remote",
                self.remote
                    .iter()
                    .map(|(prefix, folder)| format!("{prefix}={}", file_name(folder)))
                    .collect(),
            );
            add(
                "derive",
                self.derive
                    .iter()
                    .flat_map(|(name, paths)| {
                        paths.iter().map(move |path| format!("{name}={path}"))
                    })
                    .collect(),
            );
        }
        let switches =
            [(" --client", self.client), (" --server", self.server), (" --module", self.module)];
        line.extend(switches.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)));
        line
    }
}

/// Without its folders, which differ between machines.
pub(crate) fn file_name(path: &Path) -> String {
    std::path::absolute(path)
        .unwrap_or_default()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
