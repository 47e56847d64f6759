//! What a job sees of the host, as bubblewrap's arguments.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::{HOME, Job, bridge};

const BRIDGE: &str = "/run/specloom/bridge";
const SOCKET: &str = "/run/specloom/exit";

/// The system's programs and libraries, and of `/etc` only what they need to run: the rest of it
/// holds secrets that a server running as root could read.
const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/crypto-policies",
    "/etc/fonts",
    "/etc/group",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/nsswitch.conf",
    "/etc/os-release",
    "/etc/passwd",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/cert.pem",
    "/etc/pki/tls/certs",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];

/// The command that starts `bridge` in a sandbox made for `job`, with `socket` as its only way out.
pub(super) fn command(
    bwrap: &Path,
    job: &Job,
    hidden: &[PathBuf],
    bridge: &Path,
    socket: &Path,
) -> Command {
    let mut command = Command::new(bwrap);
    // Without capabilities a read-only mount stays so, even when the server runs as root.
    command.args(["--unshare-all", "--unshare-user", "--cap-drop", "ALL"]);
    command.args(["--new-session", "--as-pid-1"]);
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    command.args(["--tmpfs", "/tmp", "--tmpfs", HOME]);

    let system = SYSTEM.iter().map(Path::new);
    let mut shown: Vec<&Path> = system.chain(job.shown.iter().map(|it| &**it)).collect();
    shown.sort();
    shown.dedup_by(|inner, outer| inner.starts_with(outer));
    for path in &shown {
        command.arg("--ro-bind-try").args([path, path]);
    }
    for path in shown {
        let Ok(real) = path.canonicalize() else {
            continue;
        };
        for secret in hidden.iter().filter_map(|it| it.canonicalize().ok()) {
            if let Ok(rest) = secret.strip_prefix(&real) {
                let cover: &[&str] = match secret.is_dir() {
                    true => &["--tmpfs"],
                    false => &["--ro-bind", "/dev/null"],
                };
                let inside: PathBuf = path.join(rest).components().collect();
                command.args(cover).arg(inside);
            }
        }
    }

    for mount in &job.mounts {
        command.arg(if mount.writable { "--bind" } else { "--ro-bind" });
        command.args([&mount.source, &mount.target]);
    }
    command.arg("--ro-bind").arg(bridge).arg(BRIDGE);
    command.arg("--ro-bind").arg(socket).arg(SOCKET);
    command.args(["--remount-ro", "/", "--chdir", "/"]);
    command.args(["--", BRIDGE, bridge::FLAG, SOCKET]);
    command
}
