//! Requests as one principal, and their replies.

use std::collections::VecDeque;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::{PATIENCE, spec};

/// An HTTP client with one credential, or none.
#[derive(Clone)]
pub struct Caller {
    /// The bearer token.
    pub token: Option<String>,
    url: String,
    client: reqwest::Client,
}

impl Caller {
    /// A caller of the server at `url`.
    pub fn new(url: &str, token: Option<&str>) -> Self {
        // With no roots to load, a client costs microseconds.
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        Self { token: token.map(Into::into), url: url.into(), client: client.build().unwrap() }
    }

    /// A request with the credential, to be finished and given to [`send`](Self::send).
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.url));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    /// Sends a request and reads the whole reply. Panics if it is UHP's and breaks the spec.
    pub async fn send(&self, request: RequestBuilder) -> Reply {
        let request = request.build().unwrap();
        let (method, path) = (request.method().clone(), request.url().path().to_owned());
        let response = self.client.execute(request).await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let bytes = response.bytes().await.unwrap();
        let json = serde_json::from_slice(&bytes).unwrap_or_default();
        let reply = Reply { status, headers, bytes, json };
        spec::check_reply(&method, &path, &reply);
        reply
    }

    /// Sends a request for an event stream, to be read as it comes.
    pub async fn open(&self, request: RequestBuilder) -> EventReader {
        EventReader::new(request.send().await.unwrap())
    }

    /// `GET`.
    pub async fn get(&self, path: &str) -> Reply {
        self.send(self.request(Method::GET, path)).await
    }

    /// `DELETE`.
    pub async fn delete(&self, path: &str) -> Reply {
        self.send(self.request(Method::DELETE, path)).await
    }

    /// `POST` with no body.
    pub async fn post_empty(&self, path: &str) -> Reply {
        self.send(self.request(Method::POST, path)).await
    }

    /// `POST` of JSON.
    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send(self.request(Method::POST, path).json(&body)).await
    }

    /// `PUT` of JSON.
    pub async fn put(&self, path: &str, body: Value) -> Reply {
        self.send(self.request(Method::PUT, path).json(&body)).await
    }

    /// `PATCH` of JSON.
    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        self.send(self.request(Method::PATCH, path).json(&body)).await
    }

    /// Runs a UHP task that must be accepted, and gives its response.
    pub async fn run(&self, body: Value) -> Value {
        self.post("/v1/responses", body).await.ok()
    }

    /// Uploads a file the way openai's client does, `purpose` first.
    pub async fn upload(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Reply {
        let file = reqwest::multipart::Part::bytes(bytes.into()).file_name(name.to_owned());
        let form =
            reqwest::multipart::Form::new().percent_encode_noop().text("purpose", "user_data");
        self.send(self.request(Method::POST, "/v1/files").multipart(form.part("file", file))).await
    }
}

/// A whole reply.
#[derive(Debug)]
pub struct Reply {
    /// The status code.
    pub status: u16,
    /// The headers.
    pub headers: HeaderMap,
    /// The body.
    pub bytes: Bytes,
    /// The body as JSON; null if it is not.
    pub json: Value,
}

impl Reply {
    /// The JSON of a reply that must be 200.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text());
        self.json
    }

    /// The `error` object of a reply that must have this status and code.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> &Value {
        let error = &self.json["error"];
        assert_eq!((self.status, error["code"].as_str()), (status, Some(code)), "{}", self.text());
        error
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    /// The JSON of each event in the body.
    pub fn events(&self) -> Vec<Value> {
        events_in(&self.text()).collect()
    }
}

/// A UHP event stream that is still open.
pub struct EventReader {
    response: reqwest::Response,
    text: Vec<u8>,
    ready: VecDeque<Value>,
}

impl EventReader {
    /// Reads `response`, which must be an event stream.
    pub fn new(response: reqwest::Response) -> Self {
        assert_eq!(response.headers()[CONTENT_TYPE], "text/event-stream", "{}", response.status());
        Self { response, text: Vec::new(), ready: VecDeque::new() }
    }

    /// The next event, or nothing once the stream has ended or broken.
    pub async fn next(&mut self) -> Option<Value> {
        while self.ready.is_empty() {
            self.text.extend(self.response.chunk().await.ok()??);
            let whole =
                self.text.windows(2).rposition(|pair| pair == b"\n\n").map_or(0, |at| at + 2);
            let text = String::from_utf8(self.text.drain(..whole).collect()).unwrap();
            self.ready.extend(events_in(&text).inspect(spec::check_event));
        }
        self.ready.pop_front()
    }

    /// Reads on to the first event of this type.
    pub async fn until(&mut self, kind: &str) -> Value {
        loop {
            let event = self.next().await.unwrap_or_else(|| panic!("no {kind} came"));
            if event["type"] == kind {
                return event;
            }
        }
    }

    /// All the events still to come.
    pub async fn rest(mut self) -> Vec<Value> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }
}

fn events_in(text: &str) -> impl Iterator<Item = Value> {
    let data = text.lines().filter_map(|line| line.strip_prefix("data:"));
    data.map(|json| serde_json::from_str(json).unwrap())
}
