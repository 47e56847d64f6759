//! The `specloom-server` program.

fn main() -> std::process::ExitCode {
    specloom_drivers::sandbox::run_bridge_if_asked();
    specloom_server::run(std::env::args_os())
}
