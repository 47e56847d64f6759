//! Turning a harness's config and a turn's context into a running agent.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use specloom_runtime::driver::{Context, Failure, FailureKind, Mount, Skill, Workspace};
use tokio::sync::OwnedSemaphorePermit;

use super::AcpConfig;
use super::agent::{Agent, WayOut};
use crate::config::ConfigError;
use crate::exit::{self, Exit, ModelRoute, Provider};
use crate::failure::cannot_start;
use crate::sandbox::{self, Job, Sandbox, SandboxError, find_program, host_path};

const WORKSPACE: &str = "/workspace";
const SKILLS: &str = "/opt/skills";

/// Starts the agents of one harness.
pub(super) struct Launcher {
    pub config: AcpConfig,
    pub sandbox: Sandbox,
    pub program: PathBuf,
    search_path: String,
    provider: Option<Arc<Provider>>,
    /// Each of the config's `login` paths, and where it is on the host.
    logins: Vec<(PathBuf, PathBuf)>,
}

/// What a turn adds to a process. It is fixed at the start, so another needs another process.
#[derive(PartialEq)]
pub(super) struct Surroundings {
    mounts: Vec<Mount>,
    env: BTreeMap<String, String>,
    path: Vec<PathBuf>,
}

impl Launcher {
    pub(super) fn new(config: AcpConfig, sandbox: Sandbox) -> Result<Self, ConfigError> {
        config.validate()?;
        let search_path = config.env.get("PATH").cloned().unwrap_or_else(host_path);
        let name = (config.command.first())
            .ok_or_else(|| ConfigError::new("command", "`command` must name a program"))?;
        let program = find_program(name, &search_path).ok_or_else(|| {
            ConfigError::new("command", format!("cannot find the program `{name}`"))
        })?;
        if let Some(path) = config.read_only.iter().find(|it| !it.exists()) {
            let message = format!("{} does not exist", path.display());
            return Err(ConfigError::new("read_only", message));
        }
        let provider = config.provider.as_ref().map(Provider::new).transpose()?;
        let locate = |path: &PathBuf| {
            let found = std::env::home_dir().map(|home| home.join(path));
            let missing =
                || ConfigError::new("login", format!("~/{} does not exist", path.display()));
            Ok((path.clone(), found.filter(|it| it.exists()).ok_or_else(missing)?))
        };
        Ok(Self {
            logins: config.login.iter().map(locate).collect::<Result<_, _>>()?,
            provider: provider.map(Arc::new),
            config,
            sandbox,
            program,
            search_path,
        })
    }

    /// The session's working directory, as the agent sees it.
    pub(super) fn cwd<'a>(&self, workspace: &'a Workspace) -> &'a Path {
        match self.config.sandbox {
            true => Path::new(WORKSPACE),
            false => &workspace.work,
        }
    }

    /// The folder of a turn's skill, as the agent sees it.
    pub(super) fn skill_folder(&self, index: usize, skill: &Skill) -> PathBuf {
        match self.config.sandbox {
            true => Path::new(SKILLS).join((index + 1).to_string()),
            false => skill.folder.clone(),
        }
    }

    pub(super) fn surroundings(&self, context: &Context) -> Surroundings {
        let skills = context.skills.iter().enumerate().map(|(index, skill)| Mount {
            source: skill.folder.clone(),
            target: self.skill_folder(index, skill),
            writable: false,
        });
        let skills = skills.filter(|_| self.config.sandbox);
        Surroundings {
            mounts: context.mounts.iter().cloned().chain(skills).collect(),
            env: context.env.clone(),
            path: context.path.clone(),
        }
    }

    /// Starts an agent that has `home` as its own and works in `work`.
    pub(super) async fn start(
        &self,
        home: &Path,
        work: &Path,
        surroundings: &Surroundings,
        slot: OwnedSemaphorePermit,
    ) -> Result<Agent, Failure> {
        let model = self.provider.clone().map(ModelRoute::new).map(Arc::new);
        let exit = self.sandbox.exit().with_model(model.clone());
        let (listener, address) = match self.config.sandbox {
            true => (None, sandbox::EXIT),
            false => (exit::bind_loopback().await)
                .map(|(listener, address)| (Some(listener), address))
                .map_err(cannot_start)?,
        };
        let token = model.as_ref().map_or("", |it| &it.token);
        let job = (self.job(home, work, surroundings, address, token)).map_err(cannot_start)?;
        let (started, serving) = match listener {
            None => {
                let (started, socket) = self.sandbox.start(&job).await.map_err(refusal)?;
                (started, exit.serve_sandbox(socket))
            }
            Some(listener) => {
                let started = self.sandbox.start_unconfined(&job).await.map_err(refusal)?;
                (started, exit.serve_loopback(listener))
            }
        };
        let way_out = WayOut { exit, address, model };
        Agent::connect(started, way_out, (serving, slot)).await
    }

    fn job(
        &self,
        home: &Path,
        work: &Path,
        surroundings: &Surroundings,
        exit: SocketAddr,
        token: &str,
    ) -> io::Result<Job> {
        let (home_inside, work_inside) = match self.config.sandbox {
            true => (Path::new(sandbox::HOME), Path::new(WORKSPACE)),
            false => (home, work),
        };
        let expand = |text: &str| {
            text.replace("${HOME}", &home_inside.to_string_lossy())
                .replace("${MODEL_URL}", &Exit::model_url(exit))
                .replace("${MODEL_TOKEN}", token)
        };
        self.furnish(home, expand)?;

        let program = self.program.to_string_lossy().into_owned();
        let arguments = self.config.command[1..].iter().map(|it| expand(it));
        let mut job = Job::new([program.clone()].into_iter().chain(arguments))
            .cwd(work_inside)
            .env("PATH", &self.search_path)
            .tool(&program);
        job = self.config.programs.iter().fold(job, |job, it| job.tool(it));
        job = self.config.read_only.iter().fold(job, Job::show);

        job.env.extend(surroundings.env.clone());
        job = job.env("HOME", home_inside.to_string_lossy());
        // Without a password, `opencode acp` serves its sessions to anyone who finds its port.
        job = job.env("OPENCODE_SERVER_PASSWORD", exit::secret());
        job.env.extend(self.config.env.iter().map(|(name, it)| (name.clone(), expand(it))));
        let first = surroundings.path.iter().map(|it| format!("{}:", it.display()));
        job = job.env("PATH", first.collect::<String>() + &self.search_path);

        let logins = self.logins.iter().map(|(path, host)| (&**host, home_inside.join(path)));
        let own = [(home, home_inside.to_owned()), (work, work_inside.to_owned())];
        for (source, target) in own.into_iter().chain(logins) {
            job = job.mount(Mount { source: source.to_owned(), target, writable: true });
        }
        Ok(surroundings.mounts.iter().cloned().fold(job, Job::mount))
    }

    /// Writes the config's files, and makes the places where logins are mounted.
    ///
    /// The agent has had the run of this folder, so no link in it is followed out of it.
    fn furnish(&self, home: &Path, expand: impl Fn(&str) -> String) -> io::Result<()> {
        std::fs::create_dir_all(home)?;
        let home = Dir::open_ambient_dir(home, ambient_authority())?;
        let write = |path: &Path, text: &str| {
            home.create_dir_all(path.parent().unwrap_or(path))?;
            // Whatever is there might be a pipe, on which opening would block.
            let _ = home.remove_file(path);
            home.write(path, text)
        };
        for (path, text) in &self.config.files {
            write(path, &expand(text))?;
        }
        for (path, host) in &self.logins {
            match host.is_dir() {
                true => home.create_dir_all(path)?,
                false => write(path, "")?,
            }
        }
        Ok(())
    }
}

fn refusal(error: SandboxError) -> Failure {
    let SandboxError::Unavailable(cause) = &error else {
        return cannot_start(error);
    };
    tracing::error!(cause, "cannot make a sandbox");
    let message = "This harness runs its agent in a sandbox, and the server cannot make one. \
                   Install bubblewrap and allow user namespaces, or set `sandbox = false` for the \
                   harness to run the agent with the server's own rights.";
    Failure::new(FailureKind::Unavailable, message)
}
