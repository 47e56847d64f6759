//! What a user of generated types writes.

use std::collections::HashSet;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use specloom_codegen_tests::shop::*;
use specloom_codegen_tests::{Cents, cases, plain, timed};

fn decode<T: DeserializeOwned>(value: &Value) -> T {
    serde_json::from_str(&value.to_string()).unwrap()
}

fn error<T: DeserializeOwned>(text: &str) -> String {
    serde_json::from_str::<T>(text).err().unwrap().to_string()
}

#[test]
fn new_takes_the_required_fields_and_fills_in_constants() {
    let order =
        Order::new("ord_1", "gift").with_copies(3).with_note("fragile").with_size(Size::Large);
    assert_eq!(
        json!(order),
        json!({"id": "ord_1", "object": "order", "type": "gift", "size": "large", "copies": 3, "note": "fragile"})
    );
    assert_eq!(order.kind, "gift");
}

#[test]
fn defaults_come_from_accessors_and_are_not_written() {
    let mut order = Order::new("ord_1", "gift");
    assert_eq!((order.copies_or_default(), order.size_or_default()), (2, Size::default()));
    assert_eq!(order.note_or_default().as_deref(), Some("none"));
    assert_eq!(json!(order).get("copies"), None);
    order.note = Field::Null;
    assert_eq!(order.note_or_default(), None);
}

#[test]
fn formats_and_schemas_map_to_the_users_types() {
    let value = json!({"id": "ord_1", "object": "order", "type": "gift", "placed_at": "2024-05-06T07:08:09Z", "total": {"cents": 5}, "words": ["a"]});
    let order: Order = decode(&value);
    assert_eq!(order.placed_at, Some("2024-05-06T07:08:09Z".parse::<jiff::Timestamp>().unwrap()));
    assert_eq!(order.total, Some(Cents { cents: 5 }));
    assert_eq!(order.words, Some(vec!["a".to_owned()]));
    assert_eq!(json!(order), value);
}

#[test]
fn enums_and_newtypes_convert_and_compare() {
    assert_eq!("large".parse(), Ok(Size::Large));
    assert_eq!(Size::from("huge"), Size::Unknown("huge".to_owned()));
    assert_eq!(format!("{} {}", Size::from("huge"), Sku::from("a-1")), "huge a-1");
    assert!(Size::Small < Size::Large);
    assert_eq!(HashSet::from([Label::from("a"), Label::from("a"), Label::from(vec![1])]).len(), 2);
}

#[test]
fn named_integers_match_and_others_survive() {
    assert!(matches!(decode(&json!(2)), Speed::NEXT_DAY));
    assert_eq!(json!([Speed::STANDARD, decode::<Speed>(&json!(9))]), json!([1, 9]));
}

#[test]
fn validate_points_at_each_broken_rule() {
    let order: Order =
        decode(&json!({"id": "x", "object": "order", "type": "gift", "note": null, "size": "huge",
        "lines": [{"sku": "far-too-long", "count": 0, "gift": true}]}));
    let mut pointers: Vec<_> =
        order.validate().unwrap_err().violations.into_iter().map(|each| each.pointer).collect();
    pointers.sort();
    assert_eq!(pointers, ["/id", "/lines/0", "/lines/0/count", "/lines/0/sku", "/size"]);
    assert_eq!(Order::new("ord_1", "gift").validate(), Ok(()));
}

#[test]
fn schemars_gives_the_original_schema() {
    let schema = schemars::schema_for!(Order).to_value();
    assert_eq!(schema["properties"]["size"], json!({"$ref": "#/$defs/Size"}));
    assert_eq!(schema["$defs"]["Size"]["enum"], json!(["small", "large"]));
}

#[test]
fn a_base_with_a_discriminator_is_any_of_its_heirs() {
    assert_eq!(
        decode::<Payment>(&json!({"last_four": "1234", "method": "card"})),
        Card::new("1234").into()
    );
    assert_eq!(decode::<Payment>(&json!({"method": "cash"})), Payment::Cash(Cash::new()));
    let unfamiliar = json!({"method": "barter", "goats": 2});
    assert!(
        matches!(decode(&unfamiliar), Payment::Unknown(base) if base.method == "barter" && json!(base) == unfamiliar)
    );
    assert!(error::<Payment>(r#"{"method":"card"}"#).contains("last_four"));
}

#[test]
fn branches_may_extend_their_own_union() {
    let van: Courier = decode(&json!({"doors": 4, "vehicle": "Van"}));
    assert_eq!(van, Courier::Van(Van::new(4)));
    let unfamiliar = json!({"vehicle": "Drone", "rotors": [4]});
    assert!(matches!(decode(&unfamiliar), Courier::Unknown(whole) if json!(whole) == unfamiliar));
}

#[test]
fn lists_are_told_apart_by_their_contents() {
    assert_eq!(decode::<Label>(&json!([1])), Label::IntegerArray(vec![1]));
    assert_eq!(decode::<Label>(&json!(["a"])), Label::StringArray(vec!["a".to_owned()]));
}

#[test]
fn a_closed_object_with_no_properties_still_keeps_keys() {
    let value = json!({"added": 1});
    let nothing: Nothing = decode(&value);
    assert_eq!(json!(nothing), value);
    assert!(nothing.validate().is_err());
}

#[test]
fn integers_past_64_bits_are_a_clear_error() {
    let message = error::<cases::number_ranges::Subject>(r#"{"plain":18446744073709551616}"#);
    assert!(message.contains("64-bit integer"), "{message}");
}

#[test]
fn undeclared_keys_keep_their_order() {
    let keys: Vec<_> = (0..100).rev().map(|index| format!("k{index}")).collect();
    let mut value = json!({"street": "s", "city": "c", "postcode": "p"});
    keys.iter().for_each(|key| value[key] = json!([key]));
    let address: plain::Address = decode(&value);
    assert!(address.extra.keys().eq(&keys));
    assert_eq!(serde_json::to_string(&address).unwrap(), value.to_string());
}

/// Trying each branch in turn would take 2^100 steps.
#[test]
fn deeply_nested_unions_decode() {
    let value = (0..100).fold(Value::Null, |next, mark| json!({"next": next, "mark": mark}));
    assert_eq!(json!(decode::<timed::Nested>(&value)), value);
}
