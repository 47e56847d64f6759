//! Measures what a turn's checkpoint costs in a small workspace and in a large one.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use specloom_runtime::driver::{
    Cancel, Capabilities, Context, Driver, Failure, Outcome, Sink, async_trait,
};
use specloom_runtime::engine::{Engine, Harness, Link, Options, Status, Submit};

use super::load::median;

const TURNS: u32 = 21;
const CHANGE: usize = 4096;

/// Fills the workspace in its first turn, and rewrites one file in each later one.
struct Editor {
    files: usize,
    size: usize,
}

#[async_trait]
impl Driver for Editor {
    fn base(&self) -> &str {
        "editor"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { workspace: true, ..Capabilities::default() }
    }

    async fn run(&self, context: Context, _: Sink, _: Cancel) -> Result<Outcome, Failure> {
        let work = context.workspace.expect("it was asked for").work;
        for index in (0..self.files).filter(|_| context.turn == 1) {
            let folder = work.join((index / 50).to_string());
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join(index.to_string()), vec![index as u8; self.size]).unwrap();
        }
        std::fs::write(work.join("edited"), [context.turn as u8; CHANGE]).unwrap();
        Ok(Outcome::Completed)
    }
}

/// Prints a Markdown table of the figures.
pub async fn run() -> anyhow::Result<()> {
    println!(
        "| Workspace | First turn, ms | A turn that changes {CHANGE} bytes, ms | Bytes that it stores |"
    );
    println!("|---|---|---|---|");
    for (files, size) in [(10, 10_000), (10, 50_000_000), (10_000, 10_000)] {
        let folder = tempfile::TempDir::new()?;
        let engine = Engine::open(Options::new(folder.path())).await?;
        engine.put_harness(Harness::new("editor", Arc::new(Editor { files, size })));
        let (mut times, mut previous, mut at_first) = (Vec::new(), None, 0);
        for turn in 0..=TURNS {
            let mut submit = Submit::new("alice".into(), "");
            submit.link = previous.map_or(submit.link, Link::Continue);
            let began = Instant::now();
            let task = engine.submit(submit).await?.log.finished().await?;
            times.push(began.elapsed().as_secs_f64() * 1e3);
            ensure!(task.status == Status::Completed, "{:?}", task.ending);
            previous = Some(task.id);
            if turn == 0 {
                at_first = bytes(&folder.path().join("blobs"))?;
            }
        }
        let stored = (bytes(&folder.path().join("blobs"))? - at_first) / u64::from(TURNS);
        let (first, later, megabytes) =
            (times[0], median(&mut times[1..]), (files * size) as f64 / 1e6);
        println!("| {files} files, {megabytes} MB | {first:.0} | {later:.1} | {stored} |");
        engine.drain(Duration::ZERO).await;
    }
    Ok(())
}

fn bytes(path: &Path) -> std::io::Result<u64> {
    if path.is_file() {
        return Ok(path.metadata()?.len());
    }
    std::fs::read_dir(path)?.map(|entry| bytes(&entry?.path())).sum()
}
