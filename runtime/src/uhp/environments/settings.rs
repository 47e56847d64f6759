//! What an owner says about an environment, in the form in which it is stored.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use specloom_generated::uhp::{
    DeclaredPackage, EnvironmentCreate, EnvironmentCreatePackages, EnvironmentDeclared,
};

use super::packages::{Manager, Spec};
use super::{Options, invalid};
use crate::uhp::ApiError;

const NAME_LENGTH: usize = 200;
const SLUG_LENGTH: usize = 64;
const SETTINGS_BYTES: usize = 64 << 10;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Settings {
    pub name: String,
    pub description: String,
    pub entry: String,
    /// Such as `3.12`, or empty for the server's default.
    pub python: String,
    declared: Vec<(Manager, String)>,
}

impl Settings {
    /// These settings with the fields that `body` gives.
    pub fn apply(
        mut self,
        mut body: EnvironmentCreate,
        options: &Options,
    ) -> Result<Self, ApiError> {
        self.name = body.name.trim().into();
        if !self.name.starts_with(char::is_alphanumeric) || self.name.chars().count() > NAME_LENGTH
        {
            let message = format!(
                "A name begins with a letter or a digit, and has at most {NAME_LENGTH} characters."
            );
            return Err(invalid(message).with_param("name"));
        }
        self.description = body.description.unwrap_or(self.description);
        self.entry = body.entry.unwrap_or(self.entry);
        self.python =
            body.runtime.map_or(self.python, |runtime| runtime.python.unwrap_or_default());
        if !self.python.is_empty()
            && self.python.strip_prefix("3.").is_none_or(|minor| minor.parse::<u8>().is_err())
        {
            return Err(invalid("`runtime.python` is a version such as 3.12, or empty.")
                .with_param("runtime.python"));
        }
        let as_read = body.extra.remove("declared").map(as_written).transpose()?;
        if let Some(packages) = body.packages.or(as_read) {
            self.declared =
                declared(packages, options).map_err(|error| error.with_param("packages"))?;
        }
        if json!(self).to_string().len() > SETTINGS_BYTES {
            return Err(invalid(format!(
                "An environment's settings are limited to {SETTINGS_BYTES} bytes."
            )));
        }
        Ok(self)
    }

    /// The path segment that the name yields.
    pub fn slug(&self) -> Result<String, ApiError> {
        let ascii = deunicode::deunicode(&self.name).to_lowercase();
        let words =
            ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut slug = words.collect::<Vec<_>>().join("-");
        slug.truncate(SLUG_LENGTH);
        match slug.trim_end_matches('-') {
            "" => Err(invalid("That name yields no path segment.").with_param("name")),
            slug => Ok(slug.into()),
        }
    }

    /// The specs that are declared for `manager`.
    pub fn specs(&self, manager: Manager) -> Vec<&str> {
        self.declared.iter().filter(|(of, _)| *of == manager).map(|(_, spec)| &**spec).collect()
    }

    pub fn declared(&self) -> EnvironmentDeclared {
        let list = |manager| {
            let specs = self
                .specs(manager)
                .into_iter()
                .filter_map(|text| Some((text, Spec::parse(manager, text)?)));
            specs
                .map(|(text, spec)| {
                    DeclaredPackage::new(text)
                        .with_name(spec.name)
                        .with_version(spec.pin.unwrap_or_default())
                })
                .collect()
        };
        EnvironmentDeclared::default()
            .with_pip(list(Manager::Pip))
            .with_npm(list(Manager::Npm))
            .with_apt(list(Manager::Apt))
    }
}

/// Reads `declared`, whose entries are specs or the objects that a read gives for them (ruling
/// `declared-packages-have-two-names`).
fn as_written(mut declared: Value) -> Result<EnvironmentCreatePackages, ApiError> {
    let lists =
        declared.as_object_mut().into_iter().flatten().filter_map(|(_, list)| list.as_array_mut());
    for entry in lists.flatten() {
        if let Some(spec) = entry.get("spec") {
            *entry = spec.clone();
        }
    }
    serde_json::from_value(declared).map_err(|_| {
        invalid("`declared` holds a list of specs for each manager.").with_param("declared")
    })
}

fn declared(
    packages: EnvironmentCreatePackages,
    options: &Options,
) -> Result<Vec<(Manager, String)>, ApiError> {
    if !packages.extra.is_empty() {
        return Err(Manager::unknown());
    }
    let mut declared = Vec::new();
    for (manager, specs) in
        [(Manager::Pip, packages.pip), (Manager::Npm, packages.npm), (Manager::Apt, packages.apt)]
    {
        for text in specs.iter().flatten().map(|text| text.trim()) {
            Spec::parse(manager, text).ok_or_else(|| manager.malformed())?;
            if manager == Manager::Apt && options.apt_sources.is_empty() {
                return Err(invalid("This server is configured with no apt sources."));
            }
            declared.push((manager, text.into()));
        }
    }
    Ok(declared)
}
