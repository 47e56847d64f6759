//! Error codes, each with its HTTP status and whether a retry can help.

use serde_json::Value;
use specloom_generated::uhp::{Error, ErrorEnvelope, ErrorType};

/// A refused request: the body of a reply that is not a success, with its status.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{} ({})", .error.message, .error.code)]
pub struct ApiError {
    /// The HTTP status.
    pub status: u16,
    /// The envelope's `error`.
    pub error: Box<Error>,
}

impl ApiError {
    /// An error with a standard code. `message` must be safe to show to anyone.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::vendor(code.status(), code.as_str(), message)
    }

    /// An error with a server's own code, which should start with that server's name.
    pub fn vendor(status: u16, code: impl Into<String>, message: impl Into<String>) -> Self {
        let error = Box::new(Error::new(type_of(status), code, message));
        Self { status, error }
    }

    /// Names the field at fault, as a dotted path.
    #[must_use]
    pub fn with_param(mut self, param: impl Into<String>) -> Self {
        self.error.param = Some(param.into());
        self
    }

    /// Adds a fact to `detail`.
    #[must_use]
    pub fn with_detail(mut self, key: &str, value: impl Into<Value>) -> Self {
        let detail = self.error.detail.get_or_insert_default();
        detail.insert(key.to_owned(), value.into());
        self
    }

    /// Changes the status, and the type with it, for the codes that have more than one.
    #[must_use]
    pub fn with_status(mut self, status: u16) -> Self {
        self.status = status;
        self.error.r#type = type_of(status);
        self
    }

    /// The code, unless it is a server's own.
    pub fn code(&self) -> Option<ErrorCode> {
        ErrorCode::parse(&self.error.code)
    }

    /// Whether the same request may succeed later. An unfamiliar code goes by its type.
    ///
    /// This does not say that repeating is safe: a task needs its idempotency key for that.
    pub fn is_retryable(&self) -> bool {
        match self.code() {
            Some(code) => code.is_retryable(),
            None => matches!(self.error.r#type, ErrorType::ServerError | ErrorType::RateLimitError),
        }
    }

    /// The body to send with [`status`](Self::status).
    pub fn into_envelope(self) -> ErrorEnvelope {
        ErrorEnvelope::new(self.into_error())
    }

    /// The object alone, as a failed response holds it.
    pub fn into_error(self) -> Error {
        *self.error
    }
}

fn type_of(status: u16) -> ErrorType {
    match status {
        ..300 => ErrorType::HarnessError,
        401 => ErrorType::AuthenticationError,
        403 => ErrorType::PermissionError,
        429 => ErrorType::RateLimitError,
        500.. => ErrorType::ServerError,
        _ => ErrorType::InvalidRequestError,
    }
}

#[derive(PartialEq)]
enum Advice {
    Retry,
    Stop,
}

macro_rules! codes {
    ($($variant:ident $text:literal $status:literal $advice:ident,)*) => {
        /// A standard value of an error's `code`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorCode {
            $(#[doc = concat!("`", $text, "`, with status ", $status, ".")] $variant,)*
        }

        impl ErrorCode {
            /// Every standard code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The code as it is written.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// The standard code that is written so, if any.
            pub fn parse(text: &str) -> Option<Self> {
                match text { $($text => Some(Self::$variant),)* _ => None }
            }

            /// Its usual HTTP status. That is 200 for the codes that end a task, not a request.
            pub const fn status(self) -> u16 {
                match self { $(Self::$variant => $status,)* }
            }

            /// Whether the same request may succeed later (ruling `retries-follow-the-code`).
            pub fn is_retryable(self) -> bool {
                Advice::Retry == match self { $(Self::$variant => Advice::$advice,)* }
            }
        }
    };
}

codes! {
    UnsupportedProtocolVersion "unsupported_protocol_version" 400 Stop,
    InvalidInput "invalid_input" 400 Stop,
    MissingCredential "missing_credential" 401 Stop,
    InvalidCredential "invalid_credential" 401 Stop,
    InsufficientScope "insufficient_scope" 403 Stop,
    RateLimited "rate_limited" 429 Retry,
    QuotaExhausted "quota_exhausted" 429 Stop,
    IdempotencyKeyReused "idempotency_key_reused" 409 Stop,

    ResponseNotFound "response_not_found" 404 Stop,
    SessionNotFound "session_not_found" 404 Stop,
    SessionExpired "session_expired" 404 Stop,
    SessionBusy "session_busy" 409 Retry,
    BranchUnavailable "branch_unavailable" 409 Stop,
    InputNotPending "input_not_pending" 409 Stop,
    InputRequestExpired "input_request_expired" 410 Stop,
    InputResponseInvalid "input_response_invalid" 422 Stop,
    ResumeNotPending "resume_not_pending" 409 Stop,
    ModelUnavailable "model_unavailable" 422 Stop,

    HarnessError "harness_error" 200 Stop,
    ProviderError "provider_error" 200 Stop,
    Timeout "timeout" 200 Stop,
    Cancelled "cancelled" 200 Stop,

    FileNotFound "file_not_found" 404 Stop,
    FileTooLarge "file_too_large" 413 Stop,
    PreviewUnavailable "preview_unavailable" 501 Stop,
    PreviewFailed "preview_failed" 502 Retry,

    HarnessNotFound "harness_not_found" 404 Stop,
    HarnessMismatch "harness_mismatch" 409 Stop,
    HarnessBusy "harness_busy" 409 Retry,
    HarnessUnavailable "harness_unavailable" 503 Retry,
    PreconditionFailed "precondition_failed" 412 Stop,
    ModelNotAvailable "model_not_available" 422 Stop,
    UnsupportedBase "unsupported_base" 422 Stop,

    PluginNotFound "plugin_not_found" 404 Stop,
    PluginConflict "plugin_conflict" 409 Stop,
    PluginInvalid "plugin_invalid" 422 Stop,
    UnsupportedPluginSchema "unsupported_plugin_schema" 422 Stop,
    UnsupportedTransport "unsupported_transport" 422 Stop,

    EnvironmentNotFound "environment_not_found" 404 Stop,
    EnvironmentNotReady "environment_not_ready" 409 Stop,
    EnvironmentBusy "environment_busy" 409 Retry,
    EnvironmentExists "environment_exists" 409 Stop,
    EnvironmentInvalid "environment_invalid" 422 Stop,
    EnvironmentUnavailable "environment_unavailable" 502 Retry,

    MemoryNotFound "memory_not_found" 404 Stop,
    MemoryForbidden "memory_forbidden" 403 Stop,
    MemoryRecordNotFound "memory_record_not_found" 404 Stop,
    MemoriesNotAttached "memories_not_attached" 404 Stop,
    MemoryInvalid "memory_invalid" 422 Stop,
    MemoryUnsupported "memory_unsupported" 422 Stop,
    MemoryBusy "memory_busy" 409 Retry,
    MemoryUnavailable "memory_unavailable" 502 Retry,
}

impl ErrorCode {
    /// The broad class that goes with this code.
    pub fn error_type(self) -> ErrorType {
        type_of(self.status())
    }
}
