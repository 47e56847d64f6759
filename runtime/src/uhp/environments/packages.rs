//! Package managers, and their ways of naming a package.

use serde::{Deserialize, Serialize};
use specloom_generated::uhp::EnvironmentPackage;

use super::invalid;
use crate::uhp::ApiError;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Manager {
    Pip,
    Npm,
    Apt,
}

impl Manager {
    pub fn named(name: &str) -> Result<Self, ApiError> {
        [Self::Pip, Self::Npm, Self::Apt]
            .into_iter()
            .find(|manager| manager.name() == name)
            .ok_or_else(Self::unknown)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pip => "pip",
            Self::Npm => "npm",
            Self::Apt => "apt",
        }
    }

    pub fn unknown() -> ApiError {
        invalid("The package managers are pip, npm and apt.")
    }

    pub fn malformed(self) -> ApiError {
        invalid(format!("A spec for {} is a package's name, perhaps with a version.", self.name()))
    }

    /// The package on one line of this manager's list of what is installed.
    pub fn installed(self, line: &str) -> Option<EnvironmentPackage> {
        let (name, version) = match self {
            Self::Pip => line.split_once("==")?,
            Self::Npm => {
                line.split_once("/node_modules/")?.1.split(':').nth(1)?.rsplit_once('@')?
            }
            Self::Apt => line.split_once('\t')?,
        };
        Some(EnvironmentPackage::new(self.name(), name).with_version(version))
    }
}

/// What is asked for.
#[derive(Debug, PartialEq)]
pub(super) struct Spec<'a> {
    pub name: &'a str,
    /// The version, if it is exactly one.
    pub pin: Option<&'a str>,
}

impl<'a> Spec<'a> {
    /// Reads a spec. It starts with a name, so a manager cannot take it for an option or a path.
    pub fn parse(manager: Manager, text: &'a str) -> Option<Self> {
        let (marks, operators) = match manager {
            Manager::Pip => ("._-", " [(=<>!~;@"),
            Manager::Npm => ("._-", "@"),
            Manager::Apt => ("+.-", "=:/"),
        };
        let word = |text: &str| {
            let length = text
                .find(|c: char| !c.is_ascii_alphanumeric() && !marks.contains(c))
                .unwrap_or(text.len());
            text.starts_with(|c: char| c.is_ascii_alphanumeric()).then_some(length)
        };
        let scope = match text.strip_prefix('@').filter(|_| manager == Manager::Npm) {
            Some(rest) => word(rest).filter(|&length| rest[length..].starts_with('/'))? + 2,
            None => 0,
        };
        let (name, rest) = text.split_at(scope + word(&text[scope..])?);
        if text.len() > 1024
            || text.contains(char::is_control)
            || rest.starts_with(|c| !operators.contains(c))
        {
            return None;
        }
        let is_exact = |version: &&str| {
            version.starts_with(|c: char| c.is_ascii_digit())
                && !version.contains([',', '*', ' ', '|'])
        };
        let pin = match manager {
            Manager::Pip => rest
                .split(';')
                .next()?
                .split_once("==")
                .map(|(_, version)| version.trim_matches(['=', ' ', ')'])),
            // With fewer than three numbers it is a range.
            Manager::Npm => rest
                .strip_prefix('@')
                .filter(|version| version.splitn(3, '.').filter(is_exact).count() == 3),
            Manager::Apt => rest.split_once('=').map(|(_, version)| version),
        };
        Some(Self { name, pin: pin.filter(is_exact) })
    }
}

#[cfg(test)]
mod tests {
    use super::Manager::{Apt, Npm, Pip};
    use super::*;

    #[test]
    fn spec_gives_its_name_and_pin() {
        for (manager, text, name, pin) in [
            (Pip, "moviepy==2.1.1", "moviepy", Some("2.1.1")),
            (Pip, "a_b[x] == 1.0 ; os_name == 'posix'", "a_b", Some("1.0")),
            (Pip, "a>=1; os_name == 'posix'", "a", None),
            (Pip, "a==1.*", "a", None),
            (Npm, "@scope/a@1.2.3-rc.1", "@scope/a", Some("1.2.3-rc.1")),
            (Npm, "a@1.2.x", "a", None),
            (Npm, "a@^1.2.3", "a", None),
            (Apt, "g++=4:12.2.0-3", "g++", Some("4:12.2.0-3")),
        ] {
            assert_eq!(Spec::parse(manager, text), Some(Spec { name, pin }), "{text}");
        }
    }

    #[test]
    fn option_or_path_is_no_spec() {
        for manager in [Pip, Npm, Apt] {
            for text in ["", "-r x", "--index-url=x", "../a", "./a", "@a", "@a/../b", "a\nb", "é"]
            {
                assert_eq!(Spec::parse(manager, text), None, "{text}");
            }
        }
    }
}
