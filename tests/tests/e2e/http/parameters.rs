//! Query, header and cookie parameters.

use specloom_tests_generated::styles::operations::*;
use specloom_tests_generated::styles::{OthersType, Paint};
use specloom_tests_generated::support::http::Error;

use super::echo::{AWKWARD, client, colors, examples, round_trip};

/// Sends a text, a list and the example object, and returns what went over the wire.
macro_rules! send {
    ($client:ident.$function:ident($params:ident, $text:expr, $list:expr)) => {{
        let params = $params::new().with_text($text).with_list($list).with_object(examples().1);
        round_trip($client.$function(&params), &params).await
    }};
}

#[tokio::test]
async fn styles_match_the_table_of_examples() {
    let (client, list) = (client().await, || examples().0);
    assert_eq!(
        send!(client.form(FormParams, "blue", list())),
        "/form?text=blue&list=blue,black,brown&object=R,100,G,200,B,150"
    );
    assert_eq!(
        send!(client.form_exploded(FormExplodedParams, "blue", list())),
        "/form-exploded?text=blue&list=blue&list=black&list=brown&R=100&G=200&B=150"
    );
    assert_eq!(
        send!(client.header(HeaderParams, "blue", list())),
        "/header text: blue list: blue,black,brown object: R,100,G,200,B,150"
    );
    assert_eq!(
        send!(client.header_exploded(HeaderExplodedParams, "blue", list())),
        "/header-exploded text: blue list: blue,black,brown object: R=100,G=200,B=150"
    );
    assert_eq!(
        send!(client.cookie(CookieParams, "blue", list())),
        "/cookie cookie: text=blue; list=blue,black,brown; object=R,100,G,200,B,150"
    );
    assert_eq!(
        send!(client.cookie_exploded(CookieExplodedParams, "blue", list())),
        "/cookie-exploded cookie: text=blue; list=blue; list=black; list=brown; R=100; G=200; B=150"
    );

    let params = SpacesParams::new().with_list(list()).with_object(examples().1);
    assert_eq!(
        round_trip(client.spaces(&params), &params).await,
        "/spaces?list=blue%20black%20brown&object=R%20100%20G%20200%20B%20150"
    );
    let params = PipesParams::new().with_list(list()).with_object(examples().1);
    assert_eq!(
        round_trip(client.pipes(&params), &params).await,
        "/pipes?list=blue%7Cblack%7Cbrown&object=R%7C100%7CG%7C200%7CB%7C150"
    );
    let params = OthersParams::new(true).with_object(examples().1);
    assert_eq!(
        round_trip(client.others(&params), &params).await,
        "/others?object%5BR%5D=100&object%5BG%5D=200&object%5BB%5D=150&type=true"
    );
}

#[tokio::test]
async fn absent_parameters_are_not_sent() {
    let (client, params) = (client().await, FormParams::default());
    assert_eq!(round_trip(client.form(&params), &params).await, "/form");
    assert_eq!(OthersParams::new(true).limit_or_default(), 20);
}

#[tokio::test]
async fn awkward_and_empty_texts_arrive_as_they_were() {
    let client = client().await;
    for text in [AWKWARD, "", "1", "true", "[]", " \r\nx-key: 1 "] {
        let list = || colors(&[text, text]);
        send!(client.form(FormParams, text, list()));
        send!(client.form_exploded(FormExplodedParams, text, list()));
        send!(client.cookie(CookieParams, text, list()));
        send!(client.cookie_exploded(CookieExplodedParams, text, list()));
    }
    send!(client.header(HeaderParams, AWKWARD, colors(&["a b", "é"])));
    send!(client.form(FormParams, "", colors(&[])));
}

#[tokio::test]
async fn a_value_that_would_add_a_header_or_an_item_is_not_sent() {
    let client = client().await;
    for call in [
        client.header(&HeaderParams::new().with_text("a\r\nx-key: 1")),
        client.header(&HeaderParams::new().with_list(colors(&["a,b"]))),
        client.pipes(&PipesParams::new().with_list(colors(&["a|b"]))),
        client.spaces(&SpacesParams::new().with_list(colors(&["a b"]))),
    ] {
        assert!(matches!(call.await, Err(Error::Request(_))));
    }
}

#[tokio::test]
async fn nested_json_and_reserved_values_round_trip() {
    let (client, (list, rgb)) = (client().await, examples());
    let paint =
        Paint::new("7").with_dry(true).with_colors(list).with_mix(vec![rgb.clone(), rgb.clone()]);
    let params = OthersParams::new(false).with_paint(paint).with_json(rgb).with_limit(-3);
    round_trip(client.others(&params), &params).await;

    let params = OthersParams::new(true).with_link("a/b?c&d#e").with_type_header(OthersType::Gloss);
    assert_eq!(
        round_trip(client.others(&params), &params).await,
        "/others?link=a/b?c%26d%23e&type=true type: gloss"
    );
}

#[tokio::test]
async fn a_cookie_in_base64_goes_as_it_is() {
    let params = CookieParams::new().with_text("a+/b==");
    assert_eq!(
        round_trip(client().await.cookie(&params), &params).await,
        "/cookie cookie: text=a+/b=="
    );
}
