//! Requests that do not fit, each of which reaches the application's one hook.

use std::convert::Infallible;

use futures_util::stream;

use super::echo::{LIMIT, http, serve};

/// Sends `line` with a body of `content_type`, and checks how the reply begins.
async fn check(line: &str, content_type: &str, body: impl Into<reqwest::Body>, expected: &str) {
    let (method, path) = line.split_once(' ').unwrap();
    let request = http().request(method.parse().unwrap(), serve().await + path);
    let reply = request.header("content-type", content_type).body(body).send().await.unwrap();
    let reply = format!("{} {}", reply.status().as_u16(), reply.text().await.unwrap());
    assert!(reply.starts_with(expected), "{line}: {reply}");
}

#[tokio::test]
async fn a_bad_parameter_is_named() {
    for (line, expected) in [
        ("GET /others", "400 [type] query parameter `type` is required"),
        ("GET /others?type=yes", "400 [type] query parameter `type` is not valid"),
        (
            "GET /others?type=true&type=true",
            "400 [type] query parameter `type` is not valid: it is given more than once",
        ),
        ("GET /others?type=true&limit=99999999999999999999", "400 [limit]"),
        (
            "GET /others?type=true&object[R]=1",
            "400 [object.G] query parameter `object.G` is required",
        ),
        (
            "GET /others?type=true&link=%FF",
            "400 [link] query parameter `link` is not valid: it is not UTF-8",
        ),
        ("GET /reports/x.json", "400 [id] path parameter `id` is not valid"),
        ("GET /archive/plain", "404 [] there is nothing at this path"),
        ("GET /reports/7:cancel", "405 [] this path takes only POST"),
        ("OPTIONS /reports/7:cancel", "405 [] this path takes only POST"),
        ("POST /reports/7", "405 [] this path takes only GET"),
    ] {
        check(line, "", "", expected).await;
    }
    let deep = format!("GET /others?type=true&paint{}=1", "[a]".repeat(100));
    check(
        &deep,
        "",
        "",
        "400 [paint] query parameter `paint` is not valid: it is nested more than 32 deep",
    )
    .await;
}

#[tokio::test]
async fn a_bad_body_is_named() {
    let json = "application/json; charset=utf-8";
    check("POST /json", json, "", "400 [] the body is required").await;
    check("POST /json", json, "{", "400 [] the body is not valid JSON").await;
    check("POST /json", json, "{}", "400 [name] body field `name` is required").await;
    check("POST /json", json, r#"{"name":"","mix":[{"R":"x"}]}"#, "400 [mix[0].R]").await;
    check(
        "POST /json",
        json,
        format!(r#"{{"x":{}"#, "[".repeat(10_000)),
        "400 [] the body is not valid JSON",
    )
    .await;
    check(
        "POST /json",
        "text/plain",
        "{}",
        "415 [] the body's Content-Type must be application/json",
    )
    .await;
    check("POST /text", "text/plain", vec![255], "400 [] the body is not UTF-8").await;
    check("POST /urlencoded", "application/x-www-form-urlencoded", "name=a&dry=1", "400 [dry]")
        .await;
    check(
        "POST /multipart",
        "multipart/form-data",
        "x",
        "400 [] the body is not a valid multipart form",
    )
    .await;
    check("POST /multipart", "multipart/form-data; boundary=b", "--b--\r\n", "400 [title]").await;
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_with_or_without_a_length() {
    let (bytes, expected) =
        (vec![b' '; LIMIT as usize + 1], "413 [] the body is over the limit of 1048576 bytes");
    let streamed = reqwest::Body::wrap_stream(stream::iter([Ok::<_, Infallible>(bytes.clone())]));
    check("POST /json", "application/json", streamed, expected).await;
    check("POST /json", "application/json", bytes, expected).await;
}

#[tokio::test]
async fn what_other_clients_send_is_understood() {
    check("GET /form?list=a,b+c&unknown=1", "", "", "200 /form?list=a,b+c&unknown=1\nFormParams { text: None, list: Some(Colors([\"a\", \"b c\"]))").await;
    check(
        "GET /pipes?list=a|b",
        "",
        "",
        "200 /pipes?list=a|b\nPipesParams { list: Some(Colors([\"a\", \"b\"]))",
    )
    .await;
    check("POST /json", "application/json", "\u{feff}{\"name\":\"a\"}", "200 {\"name\":\"a\"}")
        .await;
    check("POST /reports/a%3Acancel", "", "", "405").await;
    check("GET /reports/07", "", "", "200 /reports/07\n7").await;
    check("POST /json", "text/json", "{\"name\":\"a\"}", "200").await;
    check("HEAD /reports/7", "", "", "200").await;
}
