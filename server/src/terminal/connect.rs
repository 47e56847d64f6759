//! Which server a command talks to, and as whom.

use std::path::{Path, PathBuf};

use anyhow::Context;
use specloom_runtime::uhp::client::Client;

use super::Usage;
use crate::token;

/// Where `serve` listens, and keeps its token, when it has no config file or `init`'s.
const LOCAL_URL: &str = "http://127.0.0.1:8080";
const LOCAL_TOKEN_FILE: &str = "data/token";

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(crate) struct Connection {
    /// The server's base URL
    #[arg(long, env = "UHP_BASE_URL", default_value = LOCAL_URL)]
    url: String,
    /// The bearer token. Other users can see a command line, so prefer the variable or a file
    #[arg(long, env = "UHP_API_KEY", hide_env_values = true)]
    token: Option<String>,
    /// A file that holds the token [default for the default URL: data/token]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Print JSON, one value a line
    #[arg(long)]
    pub(super) json: bool,
}

impl Connection {
    pub(super) async fn open(&self) -> anyhow::Result<Client> {
        let url = self.url.trim_end_matches('/');
        // Clients of OpenAI's API are given the base URL with `/v1`.
        let url = url.strip_suffix("/v1").unwrap_or(url);
        let client = Client::new(url, self.token(url)?)?;
        // Not retried, so that a wrong address is reported at once.
        let probe = client.clone().with_retries(0);
        probe.discover().await.with_context(|| format!("no UHP server answers at {url}"))?;
        Ok(client)
    }

    fn token(&self, url: &str) -> Result<String, Usage> {
        let local = Path::new(LOCAL_TOKEN_FILE);
        // A variable that is set to nothing is not set.
        let file = match (&self.token_file, self.token.as_ref().filter(|it| !it.is_empty())) {
            (Some(file), _) => file,
            (None, Some(token)) => return token::parse(token).map_err(|it| Usage(it.to_string())),
            // The local server's token goes to no other server unasked.
            (None, None) if url == LOCAL_URL && local.exists() => local,
            (None, None) => {
                return Err(Usage("no token: set UHP_API_KEY, or pass --token-file".into()));
            }
        };
        token::read(file)
            .map_err(|error| Usage(format!("cannot read the token in {}: {error}", file.display())))
    }
}
