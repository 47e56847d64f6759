//! Credentials.

use specloom_tests_generated::styles::Paint;
use specloom_tests_generated::styles::client::Client;
use specloom_tests_generated::support::http::StatusCode;

use super::echo::{client, http, round_trip};

#[tokio::test]
async fn each_scheme_is_sent_in_its_own_way() {
    let client = client().await;
    let wire = async |client: Client| round_trip(client.secured(), ()).await;
    assert_eq!(wire(client.clone().with_bearer("t")).await, "/secured authorization: Bearer t");
    assert_eq!(
        wire(client.clone().with_basic("u", "p")).await,
        "/secured authorization: Basic dTpw"
    );
    let some_keys = client.with_header_key("h").with_query_key("q&");
    assert_eq!(wire(some_keys.clone()).await, "/secured");
    assert_eq!(
        wire(some_keys.with_cookie_key("c==")).await,
        "/secured?key=q%26 x-key: h cookie: session=c=="
    );
}

#[tokio::test]
async fn only_a_public_operation_passes_without_its_caller_known() {
    let client = client().await.with_bearer("wrong");
    assert_eq!(client.get_report(1).await.unwrap_err().status(), Some(StatusCode::UNAUTHORIZED));
    let call = client.send_json(&Paint::new("a")).header("authorization", "Bearer wrong");
    assert_eq!(call.await.unwrap(), Paint::new("a"));
}

#[tokio::test]
async fn secrets_stay_out_of_debug_output_and_errors() {
    // A port that this test holds and nobody listens on.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let client =
        Client::new(http(), &format!("http://u:hush@{}", socket.local_addr().unwrap())).unwrap();
    let client = client.with_header_key("hush").with_query_key("hush").with_cookie_key("hush");
    let call = client.secured();
    let shown = format!("{:?} {call:?}", client.with_bearer("hush").with_basic("u", "hush"));
    let error = call.await.unwrap_err();
    assert!(!format!("{shown} {error} {error:?}").contains("hush"));
}

#[test]
fn the_base_url_is_checked() {
    assert_eq!(Client::BASE_URL, "https://eu.example.com/v1");
    assert!(Client::new(http(), "localhost:8080").is_err());
}
