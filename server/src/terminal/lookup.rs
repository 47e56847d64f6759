//! From what the user typed to the id that an operation takes.

use anyhow::{Context, bail};
use specloom_generated::uhp::Response;
use specloom_generated::uhp::operations::GetResponseOutput;
use specloom_runtime::uhp::client::Api;

use super::{Terminal, Usage};

/// The protocol fixes these prefixes, and none for sessions.
const RESPONSE: &str = "resp_";
const HARNESS: &str = "chrn_";

impl Terminal<'_> {
    /// Some servers run their default harness in place of an unknown one, so the list decides.
    pub(super) async fn harness_id(&self, typed: &str) -> anyhow::Result<String> {
        let all = self.client.call(Api::list_harnesses).await?.harnesses;
        let by_id =
            all.iter().find(|it| it.id == typed || it.id.strip_prefix(HARNESS) == Some(typed));
        let by_name: Vec<_> = all.iter().filter(|it| it.name == typed).collect();
        match (by_id, &by_name[..]) {
            (Some(harness), _) | (None, &[harness]) => Ok(harness.id.clone()),
            (None, []) => bail!(Usage(format!(
                "no harness is called {typed}; `specloom-server harnesses` lists them"
            ))),
            (None, _) => {
                bail!(Usage(format!("several harnesses are called {typed}, so give its id")))
            }
        }
    }

    pub(super) async fn task_id(&self, typed: &str) -> anyhow::Result<String> {
        if typed.starts_with(RESPONSE) {
            return Ok(typed.to_owned());
        }
        let turns = self.client.call(|api| api.get_session_turns(typed)).await?.turns;
        Ok(turns.unwrap_or_default().pop().context("the session has no task")?.id)
    }

    pub(super) async fn session_id(&self, typed: &str) -> anyhow::Result<String> {
        if !typed.starts_with(RESPONSE) {
            return Ok(typed.to_owned());
        }
        self.response(typed)
            .await?
            .metadata
            .session_id
            .context("the server names no session for that task")
    }

    pub(super) async fn response(&self, id: &str) -> anyhow::Result<Response> {
        match self.client.call(|api| api.get_response(id, &Default::default())).await? {
            GetResponseOutput::Ok(response) => Ok(response),
            GetResponseOutput::OkEvents(_) => bail!("the server sent a stream unasked"),
        }
    }
}
