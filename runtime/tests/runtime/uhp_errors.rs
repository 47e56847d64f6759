//! UHP's error codes and envelope.

use serde_json::{json, to_value};
use specloom_runtime::uhp::{ApiError, ErrorCode};

#[test]
fn error_always_writes_param_and_detail() {
    let error = ApiError::new(ErrorCode::HarnessNotFound, "No such harness.");
    assert_eq!(
        to_value(error.clone().into_envelope()).unwrap(),
        json!({"error": {
            "type": "invalid_request_error", "code": "harness_not_found",
            "message": "No such harness.", "param": null, "detail": null,
        }})
    );
    let error = to_value(error.with_param("a.b").with_detail("n", 1).into_error()).unwrap();
    assert_eq!((&error["param"], &error["detail"]), (&json!("a.b"), &json!({"n": 1})));
}

#[test]
fn each_type_has_its_statuses() {
    for (code, status, kind) in [
        (ErrorCode::InputRequestExpired, 410, "invalid_request_error"),
        (ErrorCode::InvalidCredential, 401, "authentication_error"),
        (ErrorCode::MemoryForbidden, 403, "permission_error"),
        (ErrorCode::QuotaExhausted, 429, "rate_limit_error"),
        (ErrorCode::ProviderError, 200, "harness_error"),
        (ErrorCode::PreviewUnavailable, 501, "server_error"),
    ] {
        assert_eq!((code.status(), code.error_type().as_str()), (status, kind));
        assert_eq!(ApiError::new(code, "").code(), Some(code));
    }
}

#[test]
fn retry_advice_follows_the_code_then_the_type() {
    assert!(ApiError::new(ErrorCode::SessionBusy, "").is_retryable());
    assert!(ApiError::new(ErrorCode::RateLimited, "").is_retryable());
    assert!(!ApiError::new(ErrorCode::QuotaExhausted, "").is_retryable());
    assert!(!ApiError::new(ErrorCode::PreviewUnavailable, "").is_retryable());
    assert!(ApiError::vendor(500, "acme_down", "").is_retryable());
    assert!(ApiError::vendor(429, "acme_slow", "").is_retryable());
    assert!(!ApiError::vendor(409, "acme_clash", "").is_retryable());
}
