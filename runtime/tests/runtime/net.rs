//! The address rules: as pure functions, and against receivers on loopback.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use axum::response::Redirect;
use axum::routing::get;
use reqwest::Method;
use specloom_runtime::net::{AddressError, AddressRules, Allow, GuardedClient, is_public};
use tokio::net::TcpListener;

fn rules(allow: &[&str]) -> AddressRules {
    serde_json::from_value(allow.into()).unwrap()
}

#[test]
fn special_addresses_are_not_public() {
    let special = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 168.63.129.16 169.254.0.1 172.31.255.255 \
        192.0.0.8 192.168.0.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 fe80::1 fd00::1 \
        ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1";
    for ip in special.split_whitespace() {
        assert!(!is_public(ip.parse().unwrap()), "{ip}");
    }
}

#[test]
fn ordinary_addresses_are_public() {
    let ordinary = "1.2.3.4 100.128.0.0 172.32.0.0 223.255.255.255 2600::1 ::ffff:1.2.3.4 \
        64:ff9b::102:304 2002:102:304::";
    for ip in ordinary.split_whitespace() {
        assert!(is_public(ip.parse().unwrap()), "{ip}");
    }
}

#[test]
fn allow_list_takes_networks_addresses_and_ports() {
    let rules = rules(&["10.0.0.0/24", "192.168.0.7", "[::1]:9000"]);
    let permits = |address: &str| rules.permits(address.parse().unwrap());
    assert!(permits("10.0.0.200:1") && !permits("10.0.1.0:1"));
    assert!(permits("[::ffff:192.168.0.7]:80") && !permits("192.168.0.8:80"));
    assert!(permits("[::1]:9000") && !permits("[::1]:9001"));
    assert!("localhost".parse::<Allow>().is_err());
}

/// A receiver that counts its requests and redirects each to itself.
async fn receiver() -> (SocketAddr, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let hits = Arc::new(AtomicUsize::new(0));
    let counter = hits.clone();
    let app = axum::Router::new().fallback(get(async move || {
        counter.fetch_add(1, SeqCst);
        Redirect::temporary("/again")
    }));
    tokio::spawn(async { axum::serve(listener, app).await });
    (address, hits)
}

#[tokio::test]
async fn name_of_a_private_address_is_not_dialled() {
    let (address, hits) = receiver().await;
    let (other, _) = receiver().await;
    for rules in [AddressRules::default(), AddressRules::new([other.into()])] {
        let url = format!("http://localhost:{}/", address.port());
        let refused = rules.connect("localhost", address.port()).await;
        assert!(matches!(refused, Err(AddressError::Forbidden(_))));
        let client = GuardedClient::new(rules);
        let request = client.request(Method::GET, url.parse().unwrap()).unwrap();
        assert!(request.send().await.unwrap_err().is_connect());
    }
    assert_eq!(hits.load(SeqCst), 0);
}

#[tokio::test]
async fn allowed_address_is_reached_and_its_redirect_is_not_followed() {
    let (address, hits) = receiver().await;
    let client = GuardedClient::new(AddressRules::new([address.into()]));
    let url = format!("http://localhost:{}/", address.port());
    let request = client.request(Method::GET, url.parse().unwrap()).unwrap();
    assert_eq!(request.send().await.unwrap().status(), 307);
    assert_eq!(hits.load(SeqCst), 1);
}
