//! Decoding and encoding, against serde's derive on the same fields.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use specloom_codegen_tests::timed::{Account, Event, Nested};

use super::derived::{dropping, keeping};

pub(super) fn run() -> anyhow::Result<()> {
    println!(
        "| Measure | Against | Values | Ours, MB/s | Derived, MB/s | Ratio |\n|---|---|--:|--:|--:|--:|"
    );
    for count in [4, 4000] {
        let text =
            |value: &dyn Fn(usize) -> Value| (0..count).map(value).collect::<Value>().to_string();
        let row = |measure: &str, against: &str, text: &str, [ours, theirs]: [Duration; 2]| {
            let rate = |time: Duration| text.len() as f64 / time.as_secs_f64() / 1e6;
            println!(
                "| {measure} | {against} | {count} | {:.0} | {:.0} | {:.2} |",
                rate(ours),
                rate(theirs),
                rate(ours) / rate(theirs)
            );
        };
        for (measure, is_first) in [("Union, tag first", true), ("Union, tag last", false)] {
            let events = text(&|index| event(index, is_first));
            row(measure, "`tag`", &events, decoding::<Event, dropping::Tagged>(&events)?);
            row(
                measure,
                "`tag` and `flatten`",
                &events,
                decoding::<Event, keeping::Tagged>(&events)?,
            );
            row(measure, "`untagged`", &events, decoding::<Event, dropping::Untagged>(&events)?);
            row(
                measure,
                "`untagged` and `flatten`",
                &events,
                decoding::<Event, keeping::Untagged>(&events)?,
            );
        }
        let (plain, unknown) = (text(&account), text(&with_unknown_keys));
        row(
            "Objects with unknown keys",
            "`flatten`",
            &unknown,
            decoding::<Account, keeping::Account>(&unknown)?,
        );
        row("Plain objects", "derive", &plain, decoding::<Account, dropping::Account>(&plain)?);
        row(
            "Plain objects, encoding",
            "derive",
            &plain,
            encoding::<Account, dropping::Account>(&plain)?,
        );
    }
    let [shallow, deep] = [10, 100].map(|depth| {
        (0..depth).fold(Value::Null, |next, mark| json!({"next": next, "mark": mark})).to_string()
    });
    let decode = |text| drop(black_box(serde_json::from_str::<Nested>(text)));
    let [shallow, deep] = race([&|| decode(&shallow), &|| decode(&deep)]);
    println!(
        "\nUnions nested 100 deep take {:.1} times as long as 10 deep.\n",
        deep.as_secs_f64() / shallow.as_secs_f64()
    );
    Ok(())
}

fn decoding<Ours: DeserializeOwned, Theirs: DeserializeOwned>(
    text: &str,
) -> anyhow::Result<[Duration; 2]> {
    let (ours, theirs) = (
        || serde_json::from_str::<Vec<Ours>>(black_box(text)),
        || serde_json::from_str::<Vec<Theirs>>(black_box(text)),
    );
    ours()?;
    theirs()?;
    Ok(race([&|| drop(black_box(ours())), &|| drop(black_box(theirs()))]))
}

fn encoding<Ours: Serialize + DeserializeOwned, Theirs: Serialize + DeserializeOwned>(
    text: &str,
) -> anyhow::Result<[Duration; 2]> {
    let (ours, theirs): (Vec<Ours>, Vec<Theirs>) =
        (serde_json::from_str(text)?, serde_json::from_str(text)?);
    Ok(race([&|| drop(black_box(serde_json::to_vec(&ours))), &|| {
        drop(black_box(serde_json::to_vec(&theirs)))
    }]))
}

/// The best time of one call of each, over short rounds that alternate.
fn race(runners: [&dyn Fn(); 2]) -> [Duration; 2] {
    let mut best = [Duration::MAX; 2];
    for _ in 0..40 {
        for (runner, best) in runners.iter().zip(&mut best) {
            let (start, mut calls) = (Instant::now(), 0);
            while start.elapsed() < Duration::from_millis(4) {
                runner();
                calls += 1;
            }
            *best = (start.elapsed() / calls).min(*best);
        }
    }
    best
}

fn address(index: usize) -> Value {
    json!({"street": format!("{} Harbour Road", index % 900), "city": "Wellington", "postcode": format!("{}", 6000 + index % 100), "floor": index % 7})
}

fn account(index: usize) -> Value {
    json!({
        "id": 4_100_000 + index, "login": format!("user{index}"), "email": format!("user{index}@example.com"),
        "active": !index.is_multiple_of(3), "score": index as f64 * 0.25, "created_at": "2024-05-06T07:08:09Z",
        "roles": ["reader", "writer"], "address": address(index), "referrer": index * 7,
    })
}

fn with_unknown_keys(index: usize) -> Value {
    let mut account = account(index);
    account["plan"] = "team".into();
    account["quota"] = json!({"used": index, "limit": 5000});
    account["flags"] = json!(["beta", "audit"]);
    account["address"]["country"] = "NZ".into();
    account
}

fn event(index: usize, is_tag_first: bool) -> Value {
    let (tag, body) = match index % 4 {
        0 => (
            "delta",
            json!({"item_id": "msg_0123456789", "output_index": 0, "content_index": 0, "delta": "a few more words"}),
        ),
        1 => ("joined", json!({"account": account(index)})),
        2 => ("moved", json!({"from": address(index), "to": address(index + 1)})),
        _ => ("counted", json!({"counts": (index..index + 12).collect::<Vec<_>>()})),
    };
    let mut entries = vec![("sequence".to_owned(), json!(index))];
    entries.extend(body.as_object().cloned().unwrap_or_default());
    entries.insert(if is_tag_first { 0 } else { entries.len() }, ("type".to_owned(), tag.into()));
    entries.into_iter().collect()
}
