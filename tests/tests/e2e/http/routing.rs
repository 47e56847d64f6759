//! Any set of paths makes a router, in which each can be reached.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use specloom_tests_generated::support::http::{
    Anonymous, Binder, Incoming, Location, Operation, Param, Shape, Transport,
};
use specloom_tests_generated::support::http::{Argument, Case, IntoResponse, Kind};

use super::echo::http;

const SEGMENTS: [&str; 12] =
    ["a", "b", "", ":a", "*", "é f", "{}", "{}", "{}.json", "v{}:go", "{}-{}", "{*}"];

/// An operation whose parameters are named by position. `{*}` may hold slashes.
fn operation(segments: &[&str], method: &'static str) -> &'static Operation {
    let template = format!("/{}", segments.join("/"));
    let mut pieces = template.split('{');
    let (mut path, mut params) = (pieces.next().unwrap().to_owned(), Vec::new());
    for (index, piece) in pieces.enumerate() {
        let param = Param::new(Location::Path, index.to_string().leak(), Shape::TEXT);
        params.push(if piece.starts_with('*') { param.reserved() } else { param });
        path += &format!("{{{index}{}", piece.trim_start_matches('*'));
    }
    let outputs = &[Case("200", "", Kind::Empty)];
    Box::leak(Box::new(Operation {
        method,
        path: path.leak(),
        params: params.leak(),
        outputs,
        ..Operation::BARE
    }))
}

async fn check(operations: Vec<&'static Operation>, http: reqwest::Client) {
    let mut binder = Binder::new(Arc::new(()), Anonymous);
    for operation in &operations {
        binder.public(operation, |_, _| Box::pin(async { Ok(().into_response()) }));
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let transport =
        Transport::new(http, &format!("http://{}", listener.local_addr().unwrap())).unwrap();
    let server =
        tokio::spawn(axum::serve(listener, binder.finish().into_router::<()>()).into_future());
    for operation in operations {
        for text in ["x", "b"] {
            let arguments = vec![&text as &dyn Argument; operation.params.len()];
            let call = transport.call::<_, _, ()>(
                operation,
                &arguments,
                None,
                Incoming::empty,
                Incoming::never,
            );
            call.header("connection", "close")
                .await
                .unwrap_or_else(|error| panic!("{} with {text}: {error}", operation.path));
        }
    }
    server.abort();
}

#[test]
fn every_path_of_any_set_is_routed() {
    let (runtime, http) = (tokio::runtime::Runtime::new().unwrap(), http());
    let config = Config {
        cases: 60,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    };
    let paths = vec(vec(select(&SEGMENTS[..]), 1..4), 1..12);
    let outcome =
        TestRunner::new(config).run(&(paths, select(&["GET", "QUERY"][..])), |(paths, method)| {
            runtime.block_on(check(
                paths.iter().map(|path| operation(path, method)).collect(),
                http.clone(),
            ));
            Ok(())
        });
    outcome.unwrap();
}

#[tokio::test]
async fn of_two_paths_that_differ_by_a_fragment_the_plain_one_is_served() {
    let mut binder = Binder::new(Arc::new(()), Anonymous);
    binder.public(operation(&["a#b"], "GET"), |_, _| Box::pin(async { Ok("b".into_response()) }));
    binder.public(operation(&["a"], "GET"), |_, _| Box::pin(async { Ok("a".into_response()) }));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/a", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, binder.finish().into_router::<()>()).into_future());
    assert_eq!(http().get(url).send().await.unwrap().text().await.unwrap(), "a");
}
