//! Model calls: the agent shows a token of its own, and the real key is put in its place out here.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_LENGTH};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::forward::forward;
use super::meter::Meter;
use crate::config::{ConfigError, secret_value};

/// The headers in which providers take a key, and what comes before it in each.
const KEY_HEADERS: [(&str, &str); 4] =
    [("authorization", "Bearer "), ("x-api-key", ""), ("api-key", ""), ("x-goog-api-key", "")];
/// How the paths of model calls end. A key opens more than these (stored files, batches, other
/// people's responses), and none of that is the agent's.
const MODEL_CALLS: [&str; 14] = [
    "/completions",
    "/embeddings",
    "/messages",
    "/messages/count_tokens",
    "/responses",
    "/responses/compact",
    "/responses/input_tokens",
    ":countTokens",
    ":generateContent",
    ":streamGenerateContent",
    "/converse",
    "/converse-stream",
    "/invoke",
    "/invoke-with-response-stream",
];
const MAX_ERROR_BODY: usize = 1024 * 1024;

/// The model provider whose key the server keeps for an agent.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderConfig {
    /// Where model calls go. The agent's `${MODEL_URL}` stands for it.
    #[schemars(with = "String")]
    pub base_url: Url,
    /// The provider's key. The agent's `${MODEL_TOKEN}` stands for it.
    pub api_key: Option<String>,
    /// The server's environment variable that holds the key, instead of `api_key`.
    pub api_key_env: Option<String>,
}

impl std::fmt::Debug for ProviderConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ProviderConfig").finish_non_exhaustive()
    }
}

/// A provider, with its key read.
pub(crate) struct Provider {
    base: Url,
    key: String,
    client: reqwest::Client,
}

/// One process's access to a provider. The token dies with it.
pub(crate) struct ModelRoute {
    provider: Arc<Provider>,
    pub token: String,
    pub meter: Meter,
    calls: Mutex<Calls>,
}

/// A model call that the provider refused.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Refusal {
    pub status: StatusCode,
    /// The provider's own sentence, if it gave one.
    pub message: Option<String>,
    request_bytes: u64,
}

#[derive(Default)]
struct Calls {
    largest_success: Option<u64>,
    largest_refusal: Option<Refusal>,
}

impl Provider {
    pub(crate) fn new(config: &ProviderConfig) -> Result<Self, ConfigError> {
        let problem = |message: &str| ConfigError::new("provider", message);
        let key = secret_value("api_key", &config.api_key, &config.api_key_env)?
            .ok_or_else(|| problem("set `api_key` or `api_key_env`"))?;
        if HeaderValue::from_str(&key).is_err() {
            return Err(problem("the key has characters that a header cannot hold"));
        }
        if !matches!(config.base_url.scheme(), "http" | "https") {
            return Err(problem("`base_url` must begin with http:// or https://"));
        }
        // A redirect would carry the key to a host that the operator did not name.
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let client = client.build().map_err(|it| problem(&it.to_string()))?;
        let base = config.base_url.clone();
        Ok(Self { base, key, client })
    }

    /// `rest` under the base URL, unless it climbs out.
    fn url(&self, rest: &str, query: Option<&str>) -> Option<Url> {
        let root = self.base.path().trim_end_matches('/');
        let mut url = self.base.clone();
        url.set_path(&format!("{root}{rest}"));
        let both: Vec<_> = [self.base.query(), query].into_iter().flatten().collect();
        url.set_query(Some(&*both.join("&")).filter(|it| !it.is_empty()));
        let below = url.path().strip_prefix(root)?;
        (below.is_empty() || below.starts_with('/')).then_some(url)
    }
}

impl ModelRoute {
    pub(crate) fn new(provider: Arc<Provider>) -> Self {
        Self {
            provider,
            token: format!("sk-session-{}", super::secret()),
            meter: Meter::default(),
            calls: Mutex::default(),
        }
    }

    /// Forgets the calls so far.
    pub(crate) fn begin_turn(&self) {
        *self.calls.lock() = Calls::default();
    }

    /// The refusal that the conversation is stuck on, if any.
    ///
    /// A conversation only grows, while side requests such as titles are small. So a refusal counts
    /// until a request at least as large has succeeded.
    pub(crate) fn refusal(&self) -> Option<Refusal> {
        let calls = self.calls.lock();
        let stands = |it: &Refusal| calls.largest_success < Some(it.request_bytes);
        calls.largest_refusal.clone().filter(stands)
    }

    pub(super) async fn answer(&self, rest: &str, mut request: Request) -> Response {
        if !self.swap_token(&mut request) {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        let url = self.provider.url(rest, request.uri().query());
        let Some(url) = url.filter(|it| is_model_call(request.method(), it.path())) else {
            return StatusCode::NOT_FOUND.into_response();
        };
        // Replies are searched for usage and errors for the key, which compression would hide.
        request.headers_mut().remove(ACCEPT_ENCODING);
        let length = request.headers().get(CONTENT_LENGTH);
        let request_bytes = length.and_then(|it| it.to_str().ok()?.parse().ok());
        let upstream = self.provider.client.request(request.method().clone(), url);
        let response = forward(upstream, request).await.unwrap_or_else(|error| {
            tracing::warn!(error = ?error.without_url(), "cannot reach the model provider");
            let message = r#"{"error":{"message":"cannot reach the model provider"}}"#;
            (StatusCode::BAD_GATEWAY, message).into_response()
        });
        if response.status().is_success() {
            let mut calls = self.calls.lock();
            calls.largest_success = calls.largest_success.max(request_bytes);
            return self.meter.watch(response);
        }

        let (mut parts, body) = response.into_parts();
        let body = to_bytes(body, MAX_ERROR_BODY).await.unwrap_or_default();
        let body = String::from_utf8_lossy(&body).replace(&self.provider.key, "[redacted]");
        if let Some(request_bytes @ 1..) = request_bytes {
            let json: Value = serde_json::from_str(&body).unwrap_or_default();
            let largest = &mut self.calls.lock().largest_refusal;
            if (largest.as_ref()).is_none_or(|it| it.request_bytes <= request_bytes) {
                *largest = Some(Refusal {
                    status: parts.status,
                    message: json["error"]["message"].as_str().map(String::from),
                    request_bytes,
                });
            }
        }
        parts.headers.remove(CONTENT_LENGTH);
        Response::from_parts(parts, Body::from(body))
    }

    /// Puts the key wherever the token was. Returns whether it was anywhere.
    fn swap_token(&self, request: &mut Request) -> bool {
        let mut found = false;
        for (name, scheme) in KEY_HEADERS {
            let shown = request.headers_mut().remove(name);
            if shown.is_some_and(|it| it == format!("{scheme}{}", self.token).as_str())
                && let Ok(mut key) = HeaderValue::try_from(format!("{scheme}{}", self.provider.key))
            {
                key.set_sensitive(true);
                request.headers_mut().insert(name, key);
                found = true;
            }
        }
        found
    }
}

fn is_model_call(method: &Method, path: &str) -> bool {
    match *method {
        Method::POST => MODEL_CALLS.iter().any(|it| path.ends_with(it)),
        Method::GET => path.ends_with("/models"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_opens_model_calls_and_nothing_else() {
        for (method, path, opens) in [
            (Method::POST, "/v1/messages", true),
            (Method::POST, "/v1/chat/completions", true),
            (Method::POST, "/v1beta/models/m:streamGenerateContent", true),
            (Method::GET, "/v1/models", true),
            (Method::GET, "/v1/chat/completions", false),
            (Method::GET, "/v1/files", false),
            (Method::POST, "/v1/messages/batches", false),
            (Method::DELETE, "/v1/responses/resp_1", false),
        ] {
            assert_eq!(is_model_call(&method, path), opens, "{method} {path}");
        }
    }

    #[test]
    fn a_call_stays_under_the_base_url() {
        let provider = Provider::new(&ProviderConfig {
            base_url: "http://provider.test/team/?version=2".parse().unwrap(),
            api_key: Some("key".into()),
            api_key_env: None,
        });
        let provider = provider.unwrap();
        let url = |rest| provider.url(rest, Some("beta=true")).map(String::from);
        let expected = "http://provider.test/team/v1/messages?version=2&beta=true";
        assert_eq!(url("/v1/messages").as_deref(), Some(expected));
        for rest in ["/../other/messages", "/%2e%2e/messages", "2/messages"] {
            assert_eq!(url(rest), None, "{rest}");
        }
    }
}
