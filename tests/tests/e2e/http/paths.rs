//! Path parameters.

use specloom_tests_generated::styles::operations::{FindParams, StartParams, StopParams};
use specloom_tests_generated::support::http::Error;

use super::echo::{AWKWARD, client, colors, examples, round_trip};

#[tokio::test]
async fn path_styles_match_the_table_of_examples() {
    let (client, (list, rgb)) = (client().await, examples());
    let table = [
        (client.simple("blue", &list, &rgb), "/simple/blue/blue,black,brown/R,100,G,200,B,150"),
        (
            client.simple_exploded("blue", &list, &rgb),
            "/simple-exploded/blue/blue,black,brown/R=100,G=200,B=150",
        ),
        (client.label("blue", &list, &rgb), "/label/.blue/.blue,black,brown/.R,100,G,200,B,150"),
        (
            client.label_exploded("blue", &list, &rgb),
            "/label-exploded/.blue/.blue.black.brown/.R=100.G=200.B=150",
        ),
        (
            client.matrix("blue", &list, &rgb),
            "/matrix/;text=blue/;list=blue,black,brown/;object=R,100,G,200,B,150",
        ),
        (
            client.matrix_exploded("blue", &list, &rgb),
            "/matrix-exploded/;text=blue/;list=blue;list=black;list=brown/;R=100;G=200;B=150",
        ),
    ];
    for (call, wire) in table {
        assert_eq!(round_trip(call, ("blue", &list, &rgb)).await, wire);
    }
}

#[tokio::test]
async fn no_value_changes_the_path() {
    let (client, list, rgb) = (client().await, colors(&[AWKWARD, "../..", "\r\n"]), examples().1);
    for call in [
        client.simple(AWKWARD, &list, &rgb),
        client.simple_exploded(AWKWARD, &list, &rgb),
        client.label(AWKWARD, &list, &rgb),
        client.label_exploded(AWKWARD, &list, &rgb),
        client.matrix(AWKWARD, &list, &rgb),
        client.matrix_exploded(AWKWARD, &list, &rgb),
    ] {
        assert_eq!(round_trip(call, (AWKWARD, &list, &rgb)).await.matches('/').count(), 4);
    }
}

#[tokio::test]
async fn a_value_that_would_lead_to_another_path_is_not_sent() {
    let (client, (list, rgb)) = (client().await, examples());
    for call in [
        client.simple("", &list, &rgb),
        client.simple(".", &list, &rgb),
        client.simple("..", &list, &rgb),
        client.label(".", &list, &rgb),
        client.get_file("a/../../secured"),
    ] {
        assert!(matches!(call.await, Err(Error::Request(_))));
    }
}

#[tokio::test]
async fn paths_that_axum_cannot_take_still_route() {
    let client = client().await;
    assert_eq!(round_trip(client.get_report(7), 7).await, "/reports/7");
    assert_eq!(round_trip(client.get_report_json(7), 7).await, "/reports/7.json");
    assert_eq!(round_trip(client.cancel_report("a:b"), "a:b").await, "/reports/a%3Ab:cancel");
    assert_eq!(
        round_trip(client.get_archive("a.b", "tar.gz"), ("a.b", "tar.gz")).await,
        "/archive/a%2Eb.tar%2Egz"
    );
    assert_eq!(round_trip(client.get_file("a/b c"), "a/b c").await, "/tree/a/b%20c");
    assert_eq!(round_trip(client.get_history("a/b"), "a/b").await, "/tree/a/b/history");
    assert_eq!(round_trip(client.get_draft("7"), "7").await, "/reports/7?draft=true");
    round_trip(client.get_file(AWKWARD), AWKWARD).await;
}

#[tokio::test]
async fn a_query_or_a_fragment_in_a_path_selects_its_operation() {
    let client = client().await;
    let (start, stop, find) =
        (StartParams::new("Start"), StopParams::new("Stop"), FindParams::new(7));
    assert_eq!(round_trip(client.start(&start), &start).await, "/rpc?Action=Start");
    assert_eq!(round_trip(client.stop(&stop), &stop).await, "/rpc");
    assert_eq!(round_trip(client.find(&find), &find).await, "/find?all=1&q=7");
    let error = client.start(&StartParams::new("Pause")).await.unwrap_err();
    assert_eq!(error.status().unwrap(), 404);
}
