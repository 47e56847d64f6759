//! The commands that install what a project declares (Environments §4).

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use super::Options;
use super::packages::Manager;
use super::runner::{Command, SYSTEM_PATH};
use super::table::Record;
use super::turn::Surroundings;
use crate::driver::Mount;

const VENV_PYTHON: &str = ".venv/bin/python";
/// Makes apt keep its state in `/tmp`, and download without being root or installing anything.
const APT: &str = "apt-get -q -o Dir::Etc::SourceList=/tmp/apt/sources.list -o \
    Dir::Etc::SourceParts=- -o Dir::State::Lists=/tmp/apt/lists -o Dir::Cache=/tmp/apt -o \
    Debug::NoLocking=1 -o APT::Sandbox::User=root";
/// What apt must know of the system: whom it trusts, and what it already has.
const APT_READS: [&str; 3] =
    ["/etc/apt/trusted.gpg.d", "/etc/apt/keyrings", "/var/lib/dpkg/status"];

/// One command of a build.
pub(super) struct Step {
    pub stage: &'static str,
    pub command: Command,
    /// Set if it installs nothing, and prints what this manager has installed.
    pub lists: Option<Manager>,
}

/// The steps for the project in `root`, which get `temp` as their `/tmp`.
///
/// It reads both folders, so it must come before any step has run in them.
pub(super) fn plan(
    record: &Record,
    python: &str,
    root: &Path,
    temp: &Path,
    options: &Options,
) -> io::Result<Vec<Step>> {
    let mut base = Command::new([""; 0]);
    base.cwd = record.mount().into();
    base.env.extend(installer_env(options));
    base.mounts = [(root, &*base.cwd), (temp, Path::new("/tmp"))]
        .map(|(source, target)| Mount {
            source: source.into(),
            target: target.into(),
            writable: true,
        })
        .into();
    let mut plan = Plan { steps: Vec::new(), stage: "", base };
    let has = |name: &str| root.join(name).is_file();

    let mut wanted = record.settings.specs(Manager::Pip);
    wanted.extend(
        has("requirements.txt").then_some(["-r", "requirements.txt"]).into_iter().flatten(),
    );
    wanted.extend(has("pyproject.toml").then_some("."));
    if !wanted.is_empty() {
        plan.stage = "python packages";
        plan.run(&format!("{python} -m venv .venv"), &[]);
        plan.run(&format!("{VENV_PYTHON} -m pip install"), &wanted);
        plan.list(
            Manager::Pip,
            &format!("{VENV_PYTHON} -m pip list --format=freeze --exclude pip"),
        );
    }

    let wanted = record.settings.specs(Manager::Npm);
    if has("package.json") || !wanted.is_empty() {
        plan.stage = "node packages";
        if has("package.json") {
            plan.run(
                if has("package-lock.json") || has("npm-shrinkwrap.json") {
                    "npm ci"
                } else {
                    "npm install"
                },
                &[],
            );
        }
        if !wanted.is_empty() {
            plan.run("npm install --no-save", &wanted);
        }
        plan.list(Manager::Npm, "npm ls --all --parseable --long");
    }

    let wanted = record.settings.specs(Manager::Apt);
    if !wanted.is_empty() {
        for folder in ["apt/lists/partial", "apt/archives/partial"] {
            std::fs::create_dir_all(temp.join(folder))?;
        }
        std::fs::write(temp.join("apt/sources.list"), options.apt_sources.join("\n") + "\n")?;
        plan.stage = "system packages";
        plan.base.shown = APT_READS.map(Into::into).into();
        plan.run(&format!("{APT} update"), &[]);
        plan.run(&format!("{APT} install --download-only --yes --no-install-recommends"), &wanted);
        plan.base.shown.clear();
        // The second `-exec` turns a failure of the first into one of `find`.
        plan.run(
            "find /tmp/apt/archives -name *.deb ( -exec dpkg-deb -x {} apt ; -o -exec false {} + )",
            &[],
        );
        plan.list(Manager::Apt, "find /tmp/apt/archives -name *.deb -exec dpkg-deb --show {} ;");
    }

    if has("setup.sh") {
        plan.stage = "setup.sh";
        let Surroundings { env, path } = Surroundings::of(&record.mount(), |_| true);
        plan.base.env.extend(env);
        plan.base.env.insert("PATH".into(), format!("{}:{SYSTEM_PATH}", path.join(":")));
        plan.run("bash ./setup.sh", &[]);
    }
    Ok(plan.steps)
}

struct Plan {
    steps: Vec<Step>,
    stage: &'static str,
    base: Command,
}

impl Plan {
    /// Adds our own `words`, split at spaces, and then a caller's, each as it is.
    fn run(&mut self, words: &str, given: &[&str]) -> &mut Step {
        let words =
            words.split_whitespace().chain(given.iter().copied()).map(String::from).collect();
        self.steps.push_mut(Step {
            stage: self.stage,
            command: Command { words, ..self.base.clone() },
            lists: None,
        })
    }

    fn list(&mut self, manager: Manager, words: &str) {
        self.run(words, &[]).lists = Some(manager);
    }
}

fn installer_env(options: &Options) -> BTreeMap<String, String> {
    let mut env = vec![
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
        ("PIP_NO_CACHE_DIR", "1"),
        ("PIP_NO_INPUT", "1"),
        ("PIP_PROGRESS_BAR", "off"),
        ("npm_config_audit", "false"),
        ("npm_config_cache", "/tmp/npm"),
        ("npm_config_fund", "false"),
        ("npm_config_update_notifier", "false"),
    ];
    if let Some(index) = &options.pip_index {
        env.push(("PIP_INDEX_URL", index.as_str()));
        // Otherwise pip passes over an index with no TLS, though the operator chose it.
        env.extend(
            index
                .host_str()
                .filter(|_| index.scheme() == "http")
                .map(|host| ("PIP_TRUSTED_HOST", host)),
        );
    }
    env.extend(
        options.npm_registry.as_ref().map(|registry| ("npm_config_registry", registry.as_str())),
    );
    env.into_iter()
        .map(|(name, value)| (name.into(), value.into()))
        .chain(options.env.clone())
        .collect()
}
