//! Running a driver with no engine and no store, to test it or to check its config.

use std::sync::Arc;

use futures_util::FutureExt;

use super::{
    Answer, Budget, Cancel, Context, Driver, Event, Exchange, Failure, History, Outcome, Question,
    SessionId, Sink, TaskId, Usage, Workspace,
};

/// One session, kept in memory, whose turns go straight to a driver.
pub struct Rehearsal {
    session: SessionId,
    workspace: Workspace,
    state: Option<serde_json::Value>,
    history: Vec<Exchange>,
    question: Option<Question>,
}

/// All that a driver reported in one turn of a [`Rehearsal`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Transcript {
    /// How the turn ended.
    pub result: Result<Outcome, Failure>,
    /// What went to the sink, in order.
    pub events: Vec<Event>,
    /// The answer: every [`Event::Text`], joined.
    pub text: String,
    /// The tokens used, if the driver knows.
    pub usage: Option<Usage>,
    /// The model that ran, if the driver named one.
    pub model: Option<String>,
}

impl Rehearsal {
    /// A new session in the folders of `workspace`, which must exist.
    pub fn new(workspace: Workspace) -> Self {
        Self {
            session: SessionId::generate(),
            state: None,
            history: Vec::new(),
            question: None,
            workspace,
        }
    }

    /// The session, for [`Driver::close_session`].
    pub fn session(&self) -> SessionId {
        self.session
    }

    /// The context of the next turn. If the last one ended on a question, `prompt` answers it.
    pub fn context(&self, prompt: &str) -> Context {
        let history = self.history.clone();
        let answer = |question| Answer { question, text: prompt.to_owned() };
        Context {
            task: TaskId::generate(),
            session: self.session,
            turn: u32::try_from(history.len() + 1).unwrap_or(u32::MAX),
            principal: "rehearsal".into(),
            prompt: prompt.to_owned(),
            json: serde_json::Value::Null,
            files: Vec::new(),
            answer: self.question.clone().map(answer),
            model: None,
            instructions: Vec::new(),
            max_output_tokens: None,
            meta: serde_json::Map::new(),
            workspace: Some(self.workspace.clone()),
            state: self.state.clone(),
            history: History(Arc::new(move || std::future::ready(Ok(history.clone())).boxed())),
            mcp_servers: Vec::new(),
            tools: Vec::new(),
            disabled_tools: Vec::new(),
            skills: Vec::new(),
            mounts: Vec::new(),
            env: Default::default(),
            path: Vec::new(),
        }
    }

    /// Runs a turn to its end, or until `cancel` fires and the driver returns.
    pub async fn run(
        &mut self,
        driver: &dyn Driver,
        context: Context,
        cancel: Cancel,
    ) -> Transcript {
        let (steps, output) = (None, usize::MAX);
        let sink = Sink::new(Budget { steps, output });
        let user = context.prompt.clone();
        let mut events = Vec::new();
        let mut drain = || {
            let taken = sink.take();
            events.extend(taken.events.into_iter().map(|(_, event)| event));
            self.state = taken.state.or(self.state.take());
        };
        let mut turn = driver.run(context, sink.clone(), cancel);
        let returned = loop {
            tokio::select! {
                returned = &mut turn => break returned,
                () = sink.filled() => drain(),
            }
        };
        let (result, usage, model) = sink.close(returned);
        drain();

        let deltas = events.iter().filter_map(|event| match event {
            Event::Text(delta) => Some(delta.as_str()),
            _ => None,
        });
        let text: String = deltas.collect();
        let assistant = text.clone();
        self.history.push(Exchange { user, assistant });
        self.question = match &result {
            Ok(Outcome::InputRequired(question)) => Some(question.clone()),
            _ => None,
        };
        Transcript { result, events, text, usage, model }
    }
}
