//! Lines to and from an agent, and which turn each belongs to.
//!
//! Updates are taken out here, before the protocol library sees them. Its queues have no bound, and
//! a turn's inbox has one: an agent that outruns the store waits on its own pipe.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, OnceLock};

use agent_client_protocol::v1::schema::{SessionId, SessionUpdate};
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead, FramedWrite, LinesCodec};

use super::requests::Request;

pub(super) const MAX_LINE_MIB: usize = 32;
const INBOX: usize = 16;

/// What an agent sends during a turn.
pub(super) enum Inbound {
    Update(Box<SessionUpdate>),
    Request(Box<Request>),
    /// An update that we cannot read, which still shows that the agent is alive.
    Unfamiliar,
}

/// The turns in progress on one connection.
#[derive(Clone, Default)]
pub(super) struct Switchboard {
    turns: Arc<Mutex<HashMap<SessionId, Line>>>,
    overflowed: Arc<OnceLock<()>>,
}

struct Line {
    prompt_id: Value,
    inbox: mpsc::Sender<Inbound>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(rename = "jsonrpc")]
    _version: serde::de::IgnoredAny,
    id: Option<Value>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Update<'a> {
    session_id: SessionId,
    #[serde(borrow)]
    update: &'a RawValue,
}

impl Switchboard {
    /// The inbox of the prompt with this id. It closes at the prompt's response, so that whatever
    /// the agent says afterwards reaches no turn.
    pub(super) fn open(&self, session: SessionId, prompt_id: Value) -> mpsc::Receiver<Inbound> {
        let (inbox, receiver) = mpsc::channel(INBOX);
        self.turns.lock().insert(session, Line { prompt_id, inbox });
        receiver
    }

    /// Gives `message` to the session's turn, or back if there is none.
    pub(super) async fn deliver(&self, session: &SessionId, message: Inbound) -> Option<Inbound> {
        let inbox = self.turns.lock().get(session).map(|it| it.inbox.clone());
        match inbox {
            Some(inbox) => inbox.send(message).await.err().map(|it| it.0),
            None => Some(message),
        }
    }

    pub(super) fn close_all(&self) {
        self.turns.lock().clear();
    }

    /// Whether the connection was cut for a line over the limit.
    pub(super) fn overflowed(&self) -> bool {
        self.overflowed.get().is_some()
    }

    /// The agent's requests and responses. Updates go to their turns, and noise goes nowhere.
    pub(super) fn incoming(
        &self,
        stdout: ChildStdout,
    ) -> impl Stream<Item = io::Result<String>> + use<> {
        let codec = AnyDelimiterCodec::new_with_max_length(vec![b'\n'], vec![], MAX_LINE_MIB << 20);
        let board = self.clone();
        FramedRead::new(stdout, codec).filter_map(move |line| {
            let board = board.clone();
            async move {
                match line {
                    Ok(line) => board.sort(&String::from_utf8_lossy(&line)).await.map(Ok),
                    Err(error) => {
                        board.overflowed.get_or_init(|| ());
                        Some(Err(io::Error::other(error)))
                    }
                }
            }
        })
    }

    async fn sort(&self, line: &str) -> Option<String> {
        // Noise that lacks its own newline ends up in front of the next message.
        let line = &line[line.find('{')?..];
        let message: Envelope = serde_json::from_str(line).ok()?;
        match (message.id, message.method.as_deref()) {
            (Some(id), None) => self.turns.lock().retain(|_, it| it.prompt_id != id),
            (Some(_), Some(_)) => {}
            (None, Some("session/update")) => {
                let params: Update = serde_json::from_str(message.params?.get()).ok()?;
                let update = serde_json::from_str(params.update.get());
                let update = update.map_or(Inbound::Unfamiliar, Inbound::Update);
                self.deliver(&params.session_id, update).await;
                return None;
            }
            (None, _) => return None,
        }
        Some(line.to_owned())
    }
}

pub(super) fn outgoing(stdin: ChildStdin) -> impl Sink<String, Error = io::Error> {
    SinkExt::<String>::sink_map_err(FramedWrite::new(stdin, LinesCodec::new()), io::Error::other)
}
