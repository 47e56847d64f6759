//! The first process of every job: it starts the command, carries the sandbox's loopback ports to
//! the server's socket, and takes everything down with it when the server lets go.
//!
//! Its first connection to the socket is the lifeline. The kernel closes that even when the server
//! is killed outright, so nothing here depends on the server getting to clean up.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs, thread};

use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, copy_bidirectional};

/// The first argument, which tells a program to act as the bridge.
pub(super) const FLAG: &str = "__sandbox-bridge";

/// Set once this program has shown that it would act as the bridge. Any other program, started
/// again with our arguments, would do who knows what.
pub(super) static IS_OFFERED: AtomicBool = AtomicBool::new(false);

/// What to run. It travels over the lifeline, so that it shows in no process list and so that the
/// job's variables (`LD_PRELOAD`, say) never reach a program outside the sandbox.
#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    /// Where the server's socket is to answer inside the sandbox.
    pub exit: Option<SocketAddr>,
    /// Loopback addresses of the host that are to answer inside the sandbox too.
    pub mirrors: Vec<SocketAddr>,
}

/// Acts as the bridge, and never returns, if this process was started as one.
///
/// A [`Sandbox`](super::Sandbox) starts the current executable as the first process of each job,
/// so a program that uses one calls this before anything else in `main`.
pub fn run_bridge_if_asked() {
    IS_OFFERED.store(true, Ordering::Relaxed);
    let mut args = env::args_os().skip(1);
    if args.next().is_some_and(|first| first == FLAG) {
        let socket = PathBuf::from(args.next().unwrap_or_default());
        finish(supervise(&socket).unwrap_or_else(|error| {
            eprintln!("sandbox bridge: {error}");
            127
        }));
    }
}

fn supervise(socket: &Path) -> io::Result<i32> {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{DumpableBehavior, getpid};
        // The job runs as our user; this keeps it from tracing us to disarm the lifeline.
        rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        rustix::process::set_child_subreaper(Some(getpid()))?;
    }
    let mut lifeline = BufReader::new(UnixStream::connect(socket)?);
    let mut line = String::new();
    lifeline.read_line(&mut line)?;
    let plan: Plan = serde_json::from_str(&line)?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    if let Some(exit) = plan.exit {
        runtime.spawn(carry(TcpListener::bind(exit)?, socket.to_owned(), None));
    }
    for &address in &plan.mirrors {
        // A port below 1024 cannot be bound here; the proxy still reaches it.
        if let Ok(listener) = TcpListener::bind(address) {
            runtime.spawn(carry(listener, socket.to_owned(), Some(address)));
        }
    }
    thread::spawn(move || runtime.block_on(std::future::pending::<()>()));

    let (program, args) = plan.command.split_first().ok_or(io::ErrorKind::NotFound)?;
    let child = Command::new(program)
        .args(args)
        .env_clear()
        .envs(&plan.env)
        .current_dir(&plan.cwd)
        .spawn()
        .map_err(|error| io::Error::new(error.kind(), format!("cannot run {program}: {error}")))?;
    let main = Pid::from_child(&child);
    lifeline.get_mut().write_all(b"\n")?;
    thread::spawn(move || {
        let _ = io::copy(&mut lifeline, &mut io::sink());
        let _ = rustix::process::kill_process(main, Signal::KILL);
    });

    // Orphans are handed to us, so reap whatever ends until the command itself does.
    loop {
        match rustix::process::wait(WaitOptions::empty())? {
            Some((pid, status)) if pid == main => {
                let by_signal = || 128 + status.terminating_signal().unwrap_or_default();
                return Ok(status.exit_status().unwrap_or_else(by_signal));
            }
            _ => {}
        }
    }
}

/// Joins each connection to the server's socket, tunnelled to `target` if there is one.
async fn carry(
    listener: TcpListener,
    socket: PathBuf,
    target: Option<SocketAddr>,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let Ok((mut inside, _)) = listener.accept().await else {
            tokio::task::yield_now().await;
            continue;
        };
        let socket = socket.clone();
        tokio::spawn(async move {
            inside.set_nodelay(true)?;
            let outside = tokio::net::UnixStream::connect(socket).await?;
            let mut outside = tokio::io::BufReader::new(outside);
            if let Some(target) = target {
                let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n");
                outside.write_all(request.as_bytes()).await?;
                let mut head = String::new();
                while outside.read_line(&mut head).await? > "\r\n".len() {}
                if !head.starts_with("HTTP/1.1 200") {
                    return Err(io::ErrorKind::ConnectionRefused.into());
                }
            }
            copy_bidirectional(&mut inside, &mut outside).await
        });
    }
}

/// Exits, leaving no descendant behind.
fn finish(code: i32) -> ! {
    // In the sandbox we are process 1, and the kernel ends the rest when we exit.
    if process::id() != 1 {
        // Each round's grandchildren become our children, whatever group they have moved to.
        let children = format!("/proc/self/task/{}/children", process::id());
        while let Ok(list) = fs::read_to_string(&children) {
            for pid in list.split_whitespace().filter_map(|pid| pid.parse().ok()) {
                let _ =
                    Pid::from_raw(pid).map(|it| rustix::process::kill_process(it, Signal::KILL));
            }
            if rustix::process::wait(WaitOptions::empty()).is_err() {
                process::exit(code);
            }
        }
        // Without that list, our own process group is all that can be found.
        let _ = rustix::process::kill_process_group(rustix::process::getpid(), Signal::KILL);
    }
    process::exit(code)
}
