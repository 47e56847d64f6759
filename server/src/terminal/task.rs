//! Starting, watching and stopping tasks.

use std::future::pending;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use futures_util::TryStreamExt;
use serde_json::{Value, json};
use specloom_generated::uhp::{OutputItem, Response, ResponseStatus};
use specloom_runtime::uhp::client::TaskStream;

use super::screen::{DIM, PLAIN, RED, YELLOW};
use super::transcript::Transcript;
use super::{Exit, Terminal, Usage, ask};

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    prompt: Prompt,
    /// The harness, by id or name [default: the server's]
    #[arg(long)]
    harness: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Continue {
    #[command(flatten)]
    task: Named,
    #[command(flatten)]
    prompt: Prompt,
    /// Go on in a new session, from the files and conversation as that task left them
    #[arg(long)]
    branch: bool,
}

#[derive(clap::Args)]
pub(crate) struct Answer {
    #[command(flatten)]
    task: Named,
    /// An option's id, or any text [default: standard input, which is the place for a secret]
    answer: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Resume {
    #[command(flatten)]
    task: Named,
    /// Something to tell the agent
    note: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Named {
    /// A task's id, or a session's for its latest task
    id: String,
}

#[derive(clap::Args)]
struct Prompt {
    /// What to do [default: standard input]
    prompt: Option<String>,
    /// A file to attach; may be repeated
    #[arg(long = "file", short, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The model [default: the harness's]
    #[arg(long)]
    model: Option<String>,
    /// Standing instructions for the agent
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// Stop the task after this long
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Stop the task after this many rounds of tool calls
    #[arg(long, value_name = "COUNT")]
    max_steps: Option<u32>,
    /// Print the task's id and leave it running
    #[arg(long)]
    detach: bool,
}

impl Terminal<'_> {
    pub(super) async fn run(&self, args: &Run) -> anyhow::Result<Exit> {
        let mut request = json!({});
        if let Some(harness) = &args.harness {
            request["metadata"] = json!({"harness_id": self.harness_id(harness).await?});
        }
        self.prompt(&args.prompt, request).await
    }

    pub(super) async fn continue_session(&self, args: &Continue) -> anyhow::Result<Exit> {
        let mut request = json!({"previous_response_id": self.task_id(&args.task.id).await?});
        if args.branch {
            // A server without the capability would go on in the old session.
            let capabilities = &self.client.discover().await?.capabilities;
            ensure!(capabilities.session_branching, "this server cannot branch a session");
            request["branch"] = true.into();
        }
        self.prompt(&args.prompt, request).await
    }

    pub(super) async fn answer(&self, args: &Answer) -> anyhow::Result<Exit> {
        let asked = self.response(&self.task_id(&args.task.id).await?).await?;
        let question = ask::question(&asked)
            .with_context(|| format!("{} did not end on a question", asked.id))?;
        let answer = match &args.answer {
            Some(answer) => answer.clone(),
            None => {
                self.screen.note(PLAIN, question.prompt.as_deref().unwrap_or_default());
                ask::answer(self.screen, question)
                    .await?
                    .ok_or(Usage("no answer was given".into()))?
            }
        };
        self.converse(answering(&asked, question, &answer)).await
    }

    pub(super) async fn resume(&self, args: &Resume) -> anyhow::Result<Exit> {
        ensure!(
            self.client.discover().await?.capabilities.resume,
            "this server cannot resume a task"
        );
        let mut item = json!({"type": "resume"});
        if let Some(note) = &args.note {
            item["note"] = note.as_str().into();
        }
        self.converse(
            json!({"previous_response_id": self.task_id(&args.task.id).await?, "input": [item]}),
        )
        .await
    }

    pub(super) async fn follow(&self, task: &Named) -> anyhow::Result<Exit> {
        let events = self.client.follow(&self.task_id(&task.id).await?).await?;
        Ok(self.report(&self.watch(events).await?))
    }

    pub(super) async fn cancel(&self, task: &Named) -> anyhow::Result<Exit> {
        let id = self.task_id(&task.id).await?;
        let mut response = self.client.call(|api| api.cancel_response(&id)).await?;
        if response.status == ResponseStatus::InProgress {
            response =
                self.screen.during("stopping", self.client.follow(&id).await?.finish()).await?;
        }
        self.result(&response, response.status.as_str())
    }

    /// Runs a prompt. `request` says where it goes.
    async fn prompt(&self, args: &Prompt, mut request: Value) -> anyhow::Result<Exit> {
        let text = match args.prompt.as_deref() {
            None | Some("-") => ask::everything(self.screen).await?,
            Some(text) => text.to_owned(),
        };
        ensure!(!text.trim().is_empty(), Usage("the prompt is empty".into()));
        let mut content = vec![json!({"type": "input_text", "text": text})];
        for path in &args.files {
            content.push(self.attach(path).await?);
        }
        let input = match content.len() {
            1 => json!(text),
            _ => json!([{"role": "user", "content": content}]),
        };
        let fields = [
            ("input", input),
            ("model", json!(args.model)),
            ("instructions", json!(args.instructions)),
            ("timeout_seconds", json!(args.timeout)),
            ("max_step", json!(args.max_steps)),
            ("background", json!(args.detach.then_some(true))),
        ];
        for (key, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
            request[key] = value;
        }
        if args.detach {
            let response = self.client.run(serde_json::from_value(request)?).await?;
            return self.result(&response, &response.id);
        }
        self.converse(request).await
    }

    /// Runs a task and, while someone is there to answer its questions, the tasks that follow.
    async fn converse(&self, mut request: Value) -> anyhow::Result<Exit> {
        loop {
            self.interrupts.task_is_ours.set(true);
            let events = self
                .screen
                .during("starting", self.client.stream(serde_json::from_value(request)?))
                .await?;
            let id = events.id().to_owned();
            let cancel = async {
                self.interrupts.cancel.notified().await;
                self.screen.note(YELLOW, "Cancelling. Ctrl-C again leaves without waiting.");
                self.client.call(|api| api.cancel_response(&id)).await?;
                pending().await
            };
            let outcome = tokio::select! {
                outcome = self.watch(events) => outcome,
                failure = cancel => failure,
            };
            let response = outcome.with_context(|| format!("{id} may still be running"))?;
            let is_wanted = self.interrupts.task_is_ours.take();

            let question = ask::question(&response)
                .filter(|_| is_wanted && !self.screen.json && ask::is_attended());
            if let Some(question) = question
                && let Some(answer) = ask::answer(self.screen, question).await?
            {
                request = answering(&response, question, &answer);
            } else {
                return Ok(self.report(&response));
            }
        }
    }

    async fn watch(&self, mut events: TaskStream) -> anyhow::Result<Response> {
        let mut transcript = Transcript::new(self.screen);
        while let Some(event) = self.screen.during("working", events.try_next()).await? {
            match self.screen.json {
                true => self.screen.value(&event)?,
                false => transcript.show(&event.kind)?,
            }
            if let Some(response) = event.kind.final_response() {
                return Ok(response.clone());
            }
        }
        bail!("the stream ended before the task did")
    }

    /// Says how a task ended, and what can be done about it.
    fn report(&self, response: &Response) -> Exit {
        let Response { id, status, metadata, model, .. } = response;
        if metadata.model_fallback == Some(true) {
            self.screen
                .note(YELLOW, &format!("warning: the server used the model {model} instead"));
        }
        if let Some(ignored) = metadata.ignored_fields.as_ref().filter(|fields| !fields.is_empty())
        {
            self.screen
                .note(YELLOW, &format!("warning: the server ignored {}", ignored.join(", ")));
        }
        let (exit, style, text) = match (status, &response.error) {
            (ResponseStatus::Completed, _) => (Exit::Success, DIM, format!("{id} completed")),
            (ResponseStatus::Cancelled, _) => {
                (Exit::Cancelled, YELLOW, format!("{id} was cancelled"))
            }
            _ if ask::question(response).is_some() => {
                (Exit::Question, YELLOW, format!("{id} waits for: specloom-server answer {id}"))
            }
            (ResponseStatus::Incomplete, _) => {
                let reason =
                    response.incomplete_details.as_ref().map_or("no reason given", |it| &it.reason);
                (Exit::Limit, YELLOW, format!("{id} stopped short: {reason}"))
            }
            (_, Some(error)) => {
                let reason = error.detail.as_ref().and_then(|detail| detail.get("reason"));
                let mut text = format!("{id} failed: {} ({})", error.message, error.code);
                if reason.is_some_and(|reason| reason == "interrupted") {
                    text += &format!("\nTo carry on: specloom-server resume {id}");
                }
                (Exit::Failure, RED, text)
            }
            (_, None) => (Exit::Failure, RED, format!("{id} ended as {status}")),
        };
        self.screen.note(style, &text);
        exit
    }

    fn result(&self, response: &Response, summary: &str) -> anyhow::Result<Exit> {
        match self.screen.json {
            true => self.screen.value(response)?,
            false => self.screen.text(summary)?,
        }
        Ok(Exit::Success)
    }
}

fn answering(asked: &Response, question: &OutputItem, answer: &str) -> Value {
    let item = json!({"type": "input_response", "input_request_id": question.id, "answer": answer});
    json!({"previous_response_id": asked.id, "input": [item]})
}
