//! The `Cargo.toml` of a generated crate.

use toml::{Table, Value, toml};

use super::spell::innermost;

pub(crate) struct Manifest(Table);

impl Manifest {
    pub(crate) fn new(name: &str) -> Self {
        Self(toml! {
            [package]
            name = name
            version = "0.1.0"
            edition = "2021"

            [dependencies]
            serde = "1"
            serde_json = { version = "1.0.140", features = ["float_roundtrip", "preserve_order"] }
            jsonschema = { version = "0.68", default-features = false, optional = true }
            schemars = { version = "1", default-features = false, features = ["std"], optional = true }

            [features]
            schemars = ["dep:schemars"]
            validate = ["dep:jsonschema"]
        })
    }

    /// Adds the crate of a type that the user chose, if it is a common one.
    pub(crate) fn depend_on(&mut self, path: &str) {
        let name = innermost(path).split("::").next().unwrap_or_default();
        let version = match name {
            "jiff" | "uuid" | "rust_decimal" => "1",
            "chrono" => "0.4",
            "url" => "2",
            _ => return,
        };
        let dependency = Table::from_iter([(
            name.to_owned(),
            Value::Table(toml! { version = version features = ["serde"] }),
        )]);
        self.merge(&Table::from_iter([("dependencies".to_owned(), dependency.into())]));
    }

    /// Adds to each section. A key of a section replaces the one that is there.
    pub(crate) fn merge(&mut self, sections: &Table) {
        for (name, section) in sections {
            match (self.0.get_mut(name), section) {
                (Some(Value::Table(own)), Value::Table(keys)) => own.extend(keys.clone()),
                _ => drop(self.0.insert(name.clone(), section.clone())),
            }
        }
    }

    /// With `[package]` first and each dependency on one line.
    pub(crate) fn text(&self) -> String {
        let mut sections: Vec<_> = self.0.iter().collect();
        sections.sort_by_key(|(name, _)| (*name != "package", *name));
        let section = |(name, section): (&String, &Value)| {
            let mut keys: Vec<_> = section.as_table().into_iter().flatten().collect();
            keys.sort_by_key(|(key, _)| (*key != "name", *key));
            let is_bare = |key: &str| {
                key.chars().all(|each| each.is_ascii_alphanumeric() || matches!(each, '-' | '_'))
            };
            let line = |(key, value): (&String, &Value)| {
                format!(
                    "{} = {value}\n",
                    if is_bare(key) { key.clone() } else { Value::from(key.as_str()).to_string() }
                )
            };
            format!("[{name}]\n{}", keys.into_iter().map(line).collect::<String>())
        };
        sections.into_iter().map(section).collect::<Vec<_>>().join("\n")
    }
}
