//! A store of its own for each test, and a driver that does what its prompt says.

use std::{
    fs::{Permissions, set_permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::Path,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use specloom_runtime::{
    auth::Principal,
    driver::{
        Cancel, Capabilities, Choice, ChunkKind, Context, Driver, Event, Failure, FailureKind,
        Outcome, Question, QuestionKind, SessionId, Sink, TaskId, Workspace, async_trait,
    },
    engine::{Engine, Entry, Harness, Link, Log, Options, SECRET_VARIABLE, Submit, Task},
    store::sql,
};
use tempfile::TempDir;
use tokio::sync::Semaphore;

pub fn alice() -> Principal {
    "alice".into()
}

pub fn postgres_url() -> Option<String> {
    std::env::var("SPECLOOM_TEST_DATABASE_URL").ok()
}

/// A database, a blob store and the drivers' records, which outlive any one engine.
pub struct Rig {
    pub options: Options,
    pub seen: Arc<Seen>,
    pub folder: TempDir,
}

/// What the drivers were asked to do.
pub struct Seen {
    pub runs: AtomicUsize,
    pub closed_sessions: Mutex<Vec<SessionId>>,
    pub closes: AtomicUsize,
    pub strays: AtomicUsize,
    /// Each `wait` takes a permit.
    pub gate: Semaphore,
}

impl Rig {
    pub async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let mut options = Options::new(folder.path().join("data"));
        options.blob_url = Some(format!("file://{}/blobs", folder.path().display()));
        options.limits.cancel_grace = Duration::from_millis(50);
        if let Some(server) = postgres_url() {
            options.database_url = Some(fresh_database(&server).await);
        }
        let seen = Arc::new(Seen {
            runs: AtomicUsize::new(0),
            closed_sessions: Mutex::default(),
            closes: AtomicUsize::new(0),
            strays: AtomicUsize::new(0),
            gate: Semaphore::new(0),
        });
        Self { options, seen, folder }
    }

    /// Starts an engine with the harnesses `text` and `files`.
    pub async fn start(&self) -> Engine {
        start(self.options.clone(), self.seen.clone()).await
    }

    /// Runs `work` on an engine that then dies as a killed process does.
    pub async fn crash_after<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(Engine) -> T + Send + 'static,
    ) -> T {
        let (options, seen) = (self.options.clone(), self.seen.clone());
        let life = move || {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let runtime = runtime.enable_all().build().unwrap();
            runtime.block_on(async { work(start(options, seen).await).await })
        };
        tokio::task::spawn_blocking(life).await.unwrap()
    }

    pub fn runs(&self) -> usize {
        self.seen.runs.load(SeqCst)
    }

    /// The bytes in the blob store.
    pub fn blob_bytes(&self) -> u64 {
        fn size(path: &Path) -> u64 {
            match std::fs::read_dir(path) {
                Ok(entries) => entries.map(|entry| size(&entry.unwrap().path())).sum(),
                Err(_) => path.metadata().map_or(0, |file| file.len()),
            }
        }
        size(&self.folder.path().join("blobs"))
    }
}

/// The URL of a new, empty database on `server`.
pub async fn fresh_database(server: &str) -> String {
    use sqlx::Connection;
    let name = format!("test_{}", TaskId::generate());
    let mut connection = sqlx::PgConnection::connect(server).await.unwrap();
    let create = sqlx::raw_sql(sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}")));
    create.execute(&mut connection).await.unwrap();
    let mut url = url::Url::parse(server).unwrap();
    url.set_path(&name);
    url.into()
}

pub async fn started() -> (Rig, Engine) {
    let rig = Rig::new().await;
    let engine = rig.start().await;
    (rig, engine)
}

pub async fn start(options: Options, seen: Arc<Seen>) -> Engine {
    let engine = Engine::open(options).await.unwrap();
    for (id, workspace) in [("text", false), ("files", true)] {
        let seen = seen.clone();
        engine.put_harness(Harness::new(id, Arc::new(Puppet { seen, workspace })));
    }
    engine.start();
    engine
}

pub fn new(script: &str) -> Submit {
    Submit::new(alice(), script)
}

pub fn on_files(script: &str) -> Submit {
    let mut submit = new(script);
    submit.harness = Some("files".into());
    submit
}

pub fn linked(link: Link, script: &str) -> Submit {
    let mut submit = new(script);
    submit.link = link;
    submit
}

pub fn after(task: &Task, script: &str) -> Submit {
    linked(Link::Continue(task.id), script)
}

/// Runs a task to its end.
pub async fn run(engine: &Engine, submit: Submit) -> Arc<Task> {
    let submitted = engine.submit(submit).await.unwrap();
    submitted.log.finished().await.unwrap()
}

/// Starts a task, and returns once its first text is committed.
pub async fn begin(engine: &Engine, submit: Submit) -> Log {
    let mut log = engine.submit(submit).await.unwrap().log;
    loop {
        let page = log.next().await.unwrap().unwrap();
        if page.iter().any(|entry| matches!(entry.event, Event::Text(_))) {
            return log;
        }
    }
}

/// The name of the error with which a task is refused.
pub async fn refusal(engine: &Engine, submit: Submit) -> String {
    format!("{:?}", engine.submit(submit).await.err().expect("a refusal"))
}

pub async fn rest(mut log: Log) -> Vec<Entry> {
    let mut entries = Vec::new();
    while let Some(page) = log.next().await.unwrap() {
        assert!(page.len() <= 1024, "a stalled reader would hold {} entries", page.len());
        entries.extend_from_slice(&page);
    }
    entries
}

pub fn verdict(task: &Task) -> Result<Outcome, FailureKind> {
    let verdict = task.ending.as_ref().unwrap().verdict.clone();
    verdict.map_err(|failure| failure.kind)
}

/// The one number that `query` gives.
pub async fn number(engine: &Engine, query: &str) -> i64 {
    let row = engine.store().optional(sql(query.to_owned())).await;
    row.unwrap().unwrap().get(0).unwrap()
}

pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let patient = tokio::time::timeout(Duration::from_secs(60), wait);
    patient.await.expect("the condition never held");
}

/// Runs the steps, parted by `;`, on the last line of its prompt.
struct Puppet {
    seen: Arc<Seen>,
    workspace: bool,
}

#[async_trait]
impl Driver for Puppet {
    fn base(&self) -> &str {
        "puppet"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { workspace: self.workspace, ..Capabilities::default() }
    }

    async fn run(&self, context: Context, sink: Sink, cancel: Cancel) -> Result<Outcome, Failure> {
        self.seen.runs.fetch_add(1, SeqCst);
        let path = |name| context.workspace.as_ref().unwrap().work.join(name);
        for step in context.prompt.lines().last().unwrap_or_default().split(';') {
            match step.split_whitespace().collect::<Vec<_>>()[..] {
                ["say", word] => sink.text(word).await,
                ["count", to] => {
                    for number in 0..to.parse().unwrap() {
                        sink.text(format!("{number} ")).await;
                    }
                }
                ["bytes", count] => {
                    let data = vec![7; count.parse().unwrap()];
                    sink.chunk(ChunkKind::Binary, data).await;
                }
                ["log", line] => sink.log(line).await,
                ["wait"] => match cancel.run_until_cancelled(self.seen.gate.acquire()).await {
                    Some(permit) => permit.unwrap().forget(),
                    None => return Ok(Outcome::Cancelled),
                },
                ["hang"] => std::future::pending().await,
                ["panic"] => panic!("as asked"),
                ["ask", kind] => return Ok(Outcome::InputRequired(question(kind))),
                ["secret"] => sink.text(&context.env[SECRET_VARIABLE]).await,
                ["remember", word] => sink.save_state(word.into()),
                ["recall"] => {
                    sink.text(context.state.clone().unwrap_or_default().to_string()).await
                }
                ["history"] => {
                    for turn in context.history.load().await? {
                        sink.text(format!("[{}>{}]", turn.user, turn.assistant)).await;
                    }
                }
                ["write", name, text] => write(&path(name), text.as_bytes()),
                ["fill", name, size] => write(&path(name), &vec![1; size.parse().unwrap()]),
                ["link", name, target] => symlink(target, path(name)).unwrap(),
                ["lock", name] => set_permissions(path(name), Permissions::from_mode(0o0)).unwrap(),
                ["mode", name] => {
                    sink.text(format!("{:o} ", path(name).metadata().unwrap().mode() & 0o777)).await
                }
                ["remove", name] => std::fs::remove_file(path(name)).unwrap(),
                ["read", name] => {
                    let text = std::fs::read_to_string(path(name));
                    sink.text(text.unwrap_or_else(|_| "-".into())).await;
                }
                _ => {}
            }
        }
        Ok(Outcome::Completed)
    }

    async fn close_session(&self, session: SessionId) {
        self.seen.closed_sessions.lock().unwrap().push(session);
    }

    async fn stop_stray_turn(&self, _: &Workspace) {
        self.seen.strays.fetch_add(1, SeqCst);
    }

    async fn close(&self) {
        self.seen.closes.fetch_add(1, SeqCst);
    }
}

fn write(path: &Path, bytes: &[u8]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

fn question(kind: &str) -> Question {
    let red = Choice { id: "red".into(), label: "Red".into() };
    Question {
        kind: serde_json::from_value::<QuestionKind>(kind.into()).unwrap(),
        prompt: "Which?".into(),
        options: Vec::from_iter((kind == "choice").then_some(red)),
    }
}
