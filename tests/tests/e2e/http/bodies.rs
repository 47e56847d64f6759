//! Bodies of every kind, in both directions.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use specloom_tests_generated::styles::operations::*;
use specloom_tests_generated::styles::{Paint, Rgb};
use specloom_tests_generated::support::http::{
    Body, BodyError, Data, Error, Event, Events, Lines, Upload,
};
use tokio::sync::mpsc;

use super::echo::{AWKWARD, LIMIT, client, colors, examples, round_trip};

fn paint() -> Paint {
    let mut paint = Paint::new(AWKWARD)
        .with_dry(false)
        .with_colors(colors(&["a,b", "1"]))
        .with_mix(vec![examples().1]);
    paint.extra.insert("undeclared".to_owned(), "kept".into());
    paint
}

#[tokio::test]
async fn json_forms_and_text_round_trip() {
    let client = client().await;
    assert_eq!(client.send_json(&paint()).await.unwrap(), paint());
    assert_eq!(client.send_form(&paint()).await.unwrap(), paint());
    round_trip(client.send_text(Some(AWKWARD.into())), Some(AWKWARD)).await;
    round_trip(client.send_text(None), None::<String>).await;
}

#[tokio::test]
async fn a_multipart_form_keeps_its_fields_and_files() {
    let (list, rgb) = examples();
    let streamed = Body::from_stream(stream::iter(["one", "\r\n--"].map(Ok::<_, Infallible>)));
    let pages = vec![
        Upload::new(streamed.with_content_type("image/png")),
        Upload::new("").with_file_name("é 2.png"),
    ];
    let mut form = SendPartsForm::new(AWKWARD, Upload::new(vec![0, 255]).with_file_name("c.jpg"))
        .with_copies(2)
        .with_tint(rgb.clone())
        .with_colors(list.clone())
        .with_pages(pages);
    form.extra.push(("other".into(), Upload::new("x")));
    let files = [
        r#"c.jpg image/jpeg b"\0\xff""#,
        r#"pages image/png b"one\r\n--""#,
        r#"é 2.png image/png b"""#,
        r#"  b"x""#,
    ];
    round_trip(client().await.send_parts(form), (AWKWARD, Some(2), Some(rgb), Some(list), files))
        .await;
}

#[tokio::test]
async fn a_reply_that_fits_no_type_can_be_had_as_bytes() {
    let body = client().await.fail(200, &FailParams::new("[")).raw().await.unwrap();
    assert_eq!(body.bytes(LIMIT).await.unwrap(), "[");
}

#[tokio::test]
async fn bytes_flow_back_before_the_request_ends() {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let chunks = stream::poll_fn(move |cx| receiver.poll_recv(cx)).map(Ok::<Vec<u8>, Infallible>);
    sender.send(vec![0]).unwrap();
    let mut reply = client()
        .await
        .send_bytes(Body::from_stream(chunks).with_content_type("image/png"))
        .await
        .unwrap();
    assert_eq!(reply.content_type(), Some("image/png"));
    assert_eq!(reply.next().await.unwrap().unwrap(), [0][..]);
    sender.send(vec![255; 100_000]).unwrap();
    drop(sender);
    assert_eq!(reply.bytes(LIMIT).await.unwrap(), vec![255; 100_000]);
}

#[tokio::test]
async fn lines_round_trip_however_they_are_cut() {
    let (client, rgbs) = (client().await, vec![Rgb::new(1, 2, 3), Rgb::new(4, 5, 6)]);
    let text = "{\"R\":1,\"G\":2,\"B\":3}\r\n\nnot JSON\n{\"R\":4,\"G\":5,\"B\":6}";
    let bytes =
        Body::from_stream(stream::iter(text.bytes().map(|byte| Ok::<_, Infallible>(vec![byte]))));
    for lines in [Lines::new(stream::iter(rgbs.clone())), Lines::encoded(bytes)] {
        assert_eq!(
            client.send_lines(lines).await.unwrap().try_collect::<Vec<_>>().await.unwrap(),
            rgbs
        );
    }
}

#[tokio::test]
async fn events_keep_their_fields_and_go_on_after_a_bad_one() {
    let texts = ["{\"R\":1,\n\"G\":2,\"B\":3}", "{}", "[DONE]", r#"{"R":4,"G":5,"B":6}"#];
    let events = texts.map(|text| Event::new(Data(text.into())).with_id("9").with_name("mixed"));
    let reply = client().await.send_events(Events::new(stream::iter(events))).await.unwrap();
    let [first, bad, last] = <[_; 3]>::try_from(reply.collect::<Vec<_>>().await).unwrap();
    assert_eq!(first.unwrap(), Event::new(Rgb::new(1, 2, 3)).with_id("9").with_name("mixed"));
    assert!(matches!(bad, Err(BodyError::Invalid(_))));
    assert_eq!(last.unwrap().data, Rgb::new(4, 5, 6));
}

#[tokio::test]
async fn a_silent_stream_carries_comments() {
    let mut body =
        Events::<Data>::new(stream::pending()).keep_alive(Duration::from_millis(1)).into_body();
    assert_eq!(body.next().await.unwrap().unwrap(), ": keep-alive\n");
}

#[tokio::test]
async fn each_content_type_and_success_has_its_variant() {
    let (client, (list, rgb)) = (client().await, examples());
    let form = SendAnyForm::new().with_the_file(Upload::new("12345"));
    for (body, status, output) in [
        (Some(SendAnyBody::Json(rgb.clone())), 200, SendAnyOutput::Ok(rgb)),
        (Some(SendAnyBody::Text("é".into())), 200, SendAnyOutput::OkText("é".into())),
        (Some(SendAnyBody::Multipart(form)), 202, SendAnyOutput::Accepted(5)),
        (
            Some(SendAnyBody::Binary(Body::from("123").with_content_type("image/png"))),
            202,
            SendAnyOutput::Accepted(3),
        ),
        (None, 204, SendAnyOutput::NoContent),
    ] {
        let reply = client.send_any(body).send().await.unwrap();
        assert_eq!((reply.status.as_u16(), &reply.body), (status, &output));
        assert_eq!(reply.headers["x-colors"], "blue,black,brown");
        assert_eq!(
            reply.documented_headers().unwrap(),
            SendAnyHeaders { x_colors: Some(list.clone()), retry_after: Some(3) }
        );
    }
}

#[tokio::test]
async fn errors_are_typed_if_documented_and_whole_if_not() {
    let (client, rgb) = (client().await, r#"{"R":1,"G":2,"B":3}"#);
    let fail = async |status, body| client.fail(status, &FailParams::new(body)).await.unwrap_err();
    for (status, body, expected) in [
        (404, rgb, FailError::NotFound(Rgb::new(1, 2, 3))),
        (503, r#"["red"]"#, FailError::ServerError(colors(&["red"]))),
    ] {
        assert!(
            matches!(fail(status, body).await, Error::Documented(reply) if reply.body == expected)
        );
    }
    for (status, body) in [(418, rgb), (201, rgb), (502, "<html>")] {
        let Error::Undocumented(reply) = fail(status, body).await else {
            panic!("{status} is not documented")
        };
        assert_eq!((i64::from(reply.status.as_u16()), &*reply.body), (status, body.as_bytes()));
        assert_eq!(reply.headers["x-trace"], "7");
    }
    let error = anyhow::Error::from(fail(200, r#"{"R":1}"#).await);
    assert_eq!(error.to_string(), "the server answered 200 OK, but body field `G` is required");
}

#[tokio::test]
async fn a_reply_over_the_limit_is_refused() {
    let error = client().await.with_body_limit(10).send_json(&paint()).await.unwrap_err();
    assert!(matches!(error, Error::Body(BodyError::TooLarge { limit: 10 })));
}

#[tokio::test]
async fn an_endless_event_or_line_ends_its_stream() {
    let chunk = bytes::Bytes::from(format!("data: {}", "x".repeat(1 << 20)));
    let endless = || Body::from_stream(stream::repeat(chunk.clone()).map(Ok::<_, Infallible>));
    let events = Events::<Data>::encoded(endless()).map_ok(drop).take(2).collect::<Vec<_>>().await;
    let lines = Lines::<Rgb>::encoded(endless()).map_ok(drop).take(2).collect::<Vec<_>>().await;
    for items in [events, lines] {
        assert!(
            matches!(items[..], [Err(BodyError::TooLarge { limit })] if limit == 64 << 20),
            "{items:?}"
        );
    }
}
