//! Drives the server with the Python clients that people really use, unmodified, and
//! its own client commands from a pseudo-terminal.

use crate::python::Args;
use crate::serve::{Server, run as run_program, stand_in_agent};

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let checks = args.checks("clients")?;
    let programs = args.programs.folder()?;
    let config = format!(
        "keep_alive_seconds = 1\n\
         [[harnesses]]\nid = 'echo'\nkind = 'scripted'\nreply = 'echo'\n\
         {}sandbox = false\npermissions = 'deny'\n",
        stand_in_agent(&programs, 0)
    );
    let server = Server::start(&programs, &config)?;
    let mut unittest = checks.module(&["unittest", "--verbose"]);
    unittest.env("UHP_URL", &server.url).env("UHP_TOKEN", Server::TOKEN);
    unittest.env("SPECLOOM_SERVER", programs.join("specloom-server"));
    server.explain(run_program(&mut unittest))
}
