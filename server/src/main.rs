//! The `specloom-server` program.

// The system's allocator is a large part of a busy server's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    specloom_drivers::sandbox::run_bridge_if_asked();
    specloom_server::run(std::env::args_os())
}
