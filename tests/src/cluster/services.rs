//! PostgreSQL and SeaweedFS from `PATH`, on loopback, in a temporary folder.

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::sync::Mutex;

use crate::harness::{PATIENCE, fresh_database};

/// Who runs PostgreSQL in place of root, which it refuses.
const NOBODY: u32 = 65534;
const S3_KEY: &str = "key-of-a-throwaway-store";

/// Whether PostgreSQL waits for the disk. Killing processes loses nothing that it has written, so
/// only the benchmark needs that, and restarts are far quicker without.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Disk {
    Synced,
    Cached,
}

pub(super) struct Services {
    disk: Disk,
    postgres: Mutex<Option<Child>>,
    seaweed: Mutex<Option<Child>>,
    postgres_programs: PathBuf,
    weed: PathBuf,
    /// PostgreSQL's, S3's, and the seven others of SeaweedFS.
    ports: [u16; 9],
    folder: TempDir,
}

/// Free loopback ports below those given out for port 0, so that none is taken during a restart.
pub(super) fn free_ports<const N: usize>() -> anyhow::Result<[u16; N]> {
    let is_free = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
    let free = (rand::random_range(12_000..30_000)..32_000).filter(is_free);
    let ports = free.take(N).collect::<Vec<_>>().try_into();
    ports.ok().context("too few ports are free")
}

pub(super) fn signal(child: &Child, signal: Signal) {
    if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
        kill_process(pid, signal).ok();
    }
}

impl Services {
    pub async fn start(disk: Disk) -> anyhow::Result<Self> {
        let find = |name, package| {
            let found = which::which(name);
            found.with_context(|| format!("`{name}` is not on PATH: install {package}"))
        };
        let mut postgres_programs = find("postgres", "PostgreSQL")?.canonicalize()?;
        postgres_programs.pop();
        let services = Self {
            disk,
            postgres: Mutex::default(),
            seaweed: Mutex::default(),
            postgres_programs,
            weed: find("weed", "SeaweedFS")?,
            ports: free_ports()?,
            folder: TempDir::new()?,
        };
        if geteuid().is_root() {
            std::os::unix::fs::chown(services.folder(), Some(NOBODY), Some(NOBODY))?;
        }
        let mut init = services.postgres_command("initdb")?;
        init.args(["--auth=trust", "--username=specloom", "--encoding=UTF8", "--no-sync"]);
        ensure!(init.status().await?.success(), "initdb failed:\n{}", services.log("postgres"));
        services.start_postgres().await?;
        Ok(services)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://specloom@127.0.0.1:{}/{database}", self.ports[0])
    }

    /// A new database, and a prefix of its own in the bucket. SeaweedFS starts at the first call.
    pub async fn new_store(&self) -> anyhow::Result<Store> {
        self.start_s3().await?;
        let url = fresh_database(&self.url("postgres")).await;
        let name = url.rsplit('/').next().unwrap_or_default();
        let endpoint = format!("http://127.0.0.1:{}", self.ports[1]);
        let variables = [
            ("AWS_ENDPOINT", endpoint.as_str()),
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", S3_KEY),
            ("AWS_SECRET_ACCESS_KEY", S3_KEY),
            ("no_proxy", "127.0.0.1"),
        ];
        Ok(Store {
            config: format!("database_url = '{url}'\nblob_url = 's3://specloom/{name}'\n"),
            variables: variables.map(|(name, value)| (name, value.to_owned())).into(),
            url,
        })
    }

    pub async fn start_postgres(&self) -> anyhow::Result<()> {
        let mut command = self.postgres_command("postgres")?;
        command.args((self.disk == Disk::Cached).then_some("--fsync=off"));
        command.args(["-h", "127.0.0.1", "-k", "", "-N", "300", "-p"]);
        let mut child = command.arg(self.ports[0].to_string()).spawn()?;
        let ready = async || PgConnection::connect(&self.url("postgres")).await.is_ok();
        let started = self.await_start("postgres", &mut child, ready).await;
        *self.postgres.lock().await = Some(child);
        started
    }

    /// `INT` is an orderly stop, and `QUIT` leaves the data as a crash does.
    pub async fn stop_postgres(&self, how: Signal) -> anyhow::Result<()> {
        if let Some(mut child) = self.postgres.lock().await.take() {
            signal(&child, how);
            child.wait().await?;
        }
        Ok(())
    }

    pub async fn start_s3(&self) -> anyhow::Result<()> {
        let mut running = self.seaweed.lock().await;
        if running.is_some() {
            return Ok(());
        }
        let data = self.folder().join("seaweed");
        std::fs::create_dir_all(&data)?;
        let mut command = self.command(&self.weed, "seaweed")?;
        command.args(["server", "-s3", "-ip=127.0.0.1", "-dir=.", "-master.peers=none"]);
        command.args(["-master.telemetry=false", "-master.volumeSizeLimitMB=256"]);
        command.args(["-volume.max=32", "-volume.minFreeSpace=0", "-s3.port.iceberg=0"]);
        command.args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]);
        for (name, ports) in
            ["s3", "master", "volume", "filer"].iter().zip(self.ports[1..].chunks(2))
        {
            command.arg(format!("-{name}.port={}", ports[0]));
            command.arg(format!("-{name}.port.grpc={}", ports[1]));
        }
        command.envs([("AWS_ACCESS_KEY_ID", S3_KEY), ("AWS_SECRET_ACCESS_KEY", S3_KEY)]);
        let child = running.insert(command.current_dir(data).kill_on_drop(true).spawn()?);

        // A bucket is a folder of the filer, so storing a file in it both makes it and tries it.
        let client = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build()?;
        let probe = format!("http://127.0.0.1:{}/buckets/specloom/ready", self.ports[7]);
        let gateway = format!("http://127.0.0.1:{}/healthz", self.ports[1]);
        let ready = async || {
            let succeeds = |reply: reqwest::Response| reply.status().is_success();
            client.get(&gateway).send().await.is_ok_and(succeeds)
                && client.put(&probe).body("yes").send().await.is_ok_and(succeeds)
        };
        self.await_start("seaweed", child, ready).await
    }

    pub async fn stop_s3(&self) -> anyhow::Result<()> {
        if let Some(mut child) = self.seaweed.lock().await.take() {
            child.kill().await?;
        }
        Ok(())
    }

    fn postgres_command(&self, name: &str) -> anyhow::Result<Command> {
        let mut command = self.command(&self.postgres_programs.join(name), "postgres")?;
        command.env("PGDATA", self.folder().join("postgres")).env("LC_ALL", "C");
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        Ok(command)
    }

    fn command(&self, program: &Path, log: &str) -> anyhow::Result<Command> {
        let path = self.folder().join(log).with_extension("log");
        let log = std::fs::File::options().create(true).append(true).open(path)?;
        let mut command = Command::new(program);
        command.current_dir(self.folder()).stdin(Stdio::null());
        command.stdout(log.try_clone()?).stderr(log);
        Ok(command)
    }

    pub fn log(&self, name: &str) -> String {
        let path = self.folder().join(name).with_extension("log");
        std::fs::read_to_string(path).unwrap_or_default()
    }

    async fn await_start(
        &self,
        name: &str,
        child: &mut Child,
        ready: impl AsyncFn() -> bool,
    ) -> anyhow::Result<()> {
        let began = Instant::now();
        while !ready().await {
            let alive = child.try_wait()?.is_none() && began.elapsed() < PATIENCE;
            ensure!(alive, "{name} did not start:\n{}", self.log(name));
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(())
    }
}

impl Drop for Services {
    /// Killed outright, PostgreSQL would leave its other processes and its shared memory behind.
    fn drop(&mut self) {
        if let Some(child) = self.postgres.get_mut() {
            signal(child, Signal::QUIT);
            while matches!(child.try_wait(), Ok(None)) {
                std::thread::sleep(Duration::from_millis(10));
            }
        }
    }
}

/// What the nodes of one cluster share.
#[derive(Clone, Default)]
pub(super) struct Store {
    pub url: String,
    /// Its lines of a config file.
    pub config: String,
    pub variables: Vec<(&'static str, String)>,
}

impl Store {
    /// The one number that `query` gives.
    pub async fn number(&self, query: &str) -> anyhow::Result<i64> {
        let mut connection = PgConnection::connect(&self.url).await?;
        let query = sqlx::query_scalar(AssertSqlSafe(format!("SELECT ({query})::bigint")));
        let number = query.fetch_one(&mut connection).await?;
        connection.close().await?;
        Ok(number)
    }
}
