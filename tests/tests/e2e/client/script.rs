//! A server that sends prepared bytes, for what ours never does.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use specloom_runtime::uhp::client::Client;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

/// What one request gets before its connection is closed.
#[derive(Clone)]
pub(crate) struct Reply {
    bytes: String,
    stays_open: bool,
}

impl Reply {
    /// No answer at all.
    pub(crate) fn cut() -> Self {
        Self { bytes: String::new(), stays_open: false }
    }

    pub(crate) fn raw(status: u16, headers: &str, body: &str) -> Self {
        let bytes = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n\r\n{body}");
        Self { bytes, stays_open: false }
    }

    pub(crate) fn json(body: Value) -> Self {
        Self::raw(200, "content-type: application/json", &body.to_string())
    }

    pub(crate) fn refusal(status: u16, code: &str, retry_after: u32, detail: Value) -> Self {
        let error = json!({"type": "invalid_request_error", "code": code, "message": "No.", "detail": detail});
        let headers = format!("content-type: application/json\r\nretry-after: {retry_after}");
        Self::raw(status, &headers, &json!({"error": error}).to_string())
    }

    pub(crate) fn events(events: &[Value]) -> Self {
        let body: String = events.iter().map(|event| format!("data: {event}\r\n\r\n")).collect();
        Self::raw(200, "content-type: text/event-stream", &body)
    }

    pub(crate) fn then_silence(self) -> Self {
        Self { stays_open: true, ..self }
    }
}

/// Answers discovery whenever it is asked, and other requests with its replies in order.
pub(crate) struct Script {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Script {
    pub(crate) async fn serve(capabilities: Value, replies: impl Into<Vec<Reply>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (seen, mut replies) = (Arc::clone(&requests), replies.into().into_iter());
        let discovery = Reply::json(json!({
            "object": "uhp.discovery", "protocol": "uhp", "versions": ["2026-10-19"],
            "default_version": "2026-10-19", "conformance_class": "core", "capabilities": capabilities,
        }));
        tokio::spawn(async move {
            let mut open = Vec::new();
            loop {
                let mut socket = BufReader::new(listener.accept().await.unwrap().0);
                let head = read_request(&mut socket).await;
                let reply = if head.starts_with("GET /v1/uhp ") {
                    discovery.clone()
                } else {
                    seen.lock().unwrap().push(head);
                    replies.next().unwrap_or_else(Reply::cut)
                };
                let _ = socket.write_all(reply.bytes.as_bytes()).await;
                open.extend(reply.stays_open.then_some(socket));
            }
        });
        Self { url, requests }
    }

    pub(crate) fn client(&self) -> Client {
        Client::new(&self.url, "secret").unwrap().with_retries(2)
    }

    /// The method and target of each request so far, discovery aside.
    pub(crate) fn requests(&self) -> Vec<String> {
        let heads = self.requests.lock().unwrap();
        heads.iter().map(|head| head.split_once(" HTTP").unwrap().0.to_owned()).collect()
    }

    /// A header of each of those requests, empty where it had none.
    pub(crate) fn header(&self, name: &str) -> Vec<String> {
        let heads = self.requests.lock().unwrap();
        heads.iter().map(|head| header(head, name).unwrap_or_default().to_owned()).collect()
    }
}

async fn read_request(socket: &mut BufReader<TcpStream>) -> String {
    let mut head = String::new();
    while socket.read_line(&mut head).await.unwrap() > 2 {}
    let length = header(&head, "content-length").map_or(0, |length| length.parse().unwrap());
    socket.read_exact(&mut vec![0; length]).await.unwrap();
    head
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

/// The response of the task `resp_1`.
pub(crate) fn response(status: &str, text: &str) -> Value {
    let message = json!({"id": "msg_1", "type": "message", "content": [{"type": "output_text", "text": text}]});
    json!({"id": "resp_1", "object": "response", "created_at": 1, "status": status, "model": "m", "output": [message]})
}

/// The events of a task that says `ab`.
pub(crate) fn events() -> [Value; 5] {
    let item = json!({"id": "msg_1", "type": "message"});
    let mut created = response("in_progress", "");
    created["output"] = json!([]);
    [
        json!({"type": "response.created", "sequence_number": 0, "response": created}),
        json!({"type": "response.output_item.added", "sequence_number": 1, "item": item}),
        json!({"type": "response.output_text.delta", "sequence_number": 2, "delta": "a"}),
        json!({"type": "response.output_text.delta", "sequence_number": 3, "delta": "b"}),
        json!({"type": "response.completed", "sequence_number": 4, "response": response("completed", "ab")}),
    ]
}
