//! TLS, and clients that are too slow or send too much.

use serde_json::{Value, json};
use specloom_tests::harness::{ECHO, TestServer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

#[tokio::test]
async fn certificate_is_served_with_strict_transport_security() {
    let folder = tempfile::TempDir::new().unwrap();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (certificate, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
    std::fs::write(&certificate, made.cert.pem()).unwrap();
    std::fs::write(&key, made.signing_key.serialize_pem()).unwrap();
    let server =
        TestServer::start(&format!("[tls]\ncertificate = {certificate:?}\nkey = {key:?}")).await;

    let root = reqwest::Certificate::from_der(made.cert.der()).unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
    let url = format!("{}/v1/uhp", server.url());
    let reply = client.get(&url).send().await.unwrap();
    assert_eq!(reply.headers()["strict-transport-security"], "max-age=31536000");
    assert!(client.get(url.replace("https", "http")).send().await.is_err());
}

#[tokio::test]
async fn slow_headers_and_bodies_are_told_the_limit() {
    let server = TestServer::start(&format!("[limits]\nread_seconds = 1\n{ECHO}")).await;
    let stall_after = async |sent: &str| exchange(&server, sent).await;
    let head = "POST /v1/responses HTTP/1.1\r\nhost: a\r\nauthorization: Bearer token-of-alice\r\n";
    let body = format!("{head}content-type: application/json\r\ncontent-length: 9\r\n\r\n{{");
    let (idle, head, body) = tokio::join!(stall_after(""), stall_after(head), stall_after(&body));
    assert_eq!(idle, "");
    assert!(
        head.starts_with("HTTP/1.1 408") && head.contains("specloom_request_timeout"),
        "{head}"
    );
    assert!(body.starts_with("HTTP/1.1 400") && body.contains("limit of 1 s"), "{body}");
}

#[tokio::test]
async fn head_of_any_size_past_the_limit_is_told_the_limit() {
    let server = TestServer::start(ECHO).await;
    let of_size = |bytes: usize| {
        let (start, end) = ("GET /health HTTP/1.1\r\nconnection: close\r\na: ", "\r\n\r\n");
        format!("{start}{}{end}", "a".repeat(bytes - start.len() - end.len()))
    };
    let of_headers = |count| format!("GET /health HTTP/1.0\r\n{}\r\n", "a: a\r\n".repeat(count));
    for sent in [of_size(65_536), of_headers(100)] {
        assert!(exchange(&server, &sent).await.ends_with(r#"{"status":"ok"}"#));
    }
    let long_path = format!("GET /{} HTTP/1.1\r\n\r\n", "a".repeat(70_000));
    for sent in [of_size(65_537), of_size(8 << 20), of_headers(101), long_path] {
        let reply = exchange(&server, &sent).await;
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        assert!(head.starts_with("HTTP/1.1 431") && head.contains("uhp-version"), "{head}");
        let error = &serde_json::from_str::<Value>(body).unwrap()["error"];
        assert_eq!(error["code"], "specloom_headers_too_large");
        assert_eq!(error["detail"], json!({"max_bytes": 65_536, "max_headers": 100}));
    }
}

#[tokio::test]
async fn upload_far_past_its_limit_is_told_the_limit_however_it_is_sent() {
    let server = TestServer::start(&format!("[limits]\nupload_bytes = 1000000\n{ECHO}")).await;
    let head = "POST /v1/files HTTP/1.1\r\nauthorization: Bearer token-of-alice\r\n\
                connection: close\r\ncontent-type: multipart/form-data; boundary=b\r\n";
    let part = "--b\r\ncontent-disposition: form-data; name=\"file\"; filename=\"a\"\r\n\r\n";
    let form = format!("{part}{}\r\n--b--\r\n", "a".repeat(16 << 20));
    let length = form.len();
    for rest in [
        // It is not waited for.
        format!("content-length: {length}\r\n\r\n"),
        // A client that reads only once it has sent everything still gets the reply.
        format!("content-length: {length}\r\n\r\n{form}"),
        format!("transfer-encoding: chunked\r\n\r\n{length:x}\r\n{form}\r\n0\r\n\r\n"),
    ] {
        let reply = exchange(&server, &format!("{head}{rest}")).await;
        assert!(reply.starts_with("HTTP/1.1 413") && reply.contains(":1000000"), "{reply}");
    }
}

/// Sends these bytes, and reads until the server hangs up.
async fn exchange(server: &TestServer, sent: &str) -> String {
    let address = server.url().trim_start_matches("http://");
    // The server shares this thread, so its clock cannot start before a short request is there.
    let mut socket = std::net::TcpStream::connect(address).unwrap();
    let (start, rest) = sent.as_bytes().split_at(sent.len().min(1000));
    std::io::Write::write_all(&mut socket, start).unwrap();
    socket.set_nonblocking(true).unwrap();
    let mut socket = tokio::net::TcpStream::from_std(socket).unwrap();
    socket.write_all(rest).await.unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).await.unwrap();
    reply
}
