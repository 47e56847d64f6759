//! Each folder of `cases/`: valid instances round-trip, and invalid ones do not decode.

use std::fs;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use specloom_codegen_tests::is_same_json;

fn check<T: Serialize + DeserializeOwned>(folder: &str) {
    let text = fs::read_to_string(format!("cases/{folder}/case.json")).unwrap();
    let case: Value = serde_json::from_str(&text).unwrap();
    let [valid, invalid] = ["valid", "invalid"].map(|key| case[key].as_array().unwrap());
    assert!(!valid.is_empty() && !invalid.is_empty());
    // From text, from a reader that lends nothing, and from a tree.
    let decodings = |value: &Value| {
        let text = value.to_string();
        [
            serde_json::from_str::<T>(&text),
            serde_json::from_reader(text.as_bytes()),
            serde_json::from_value(value.clone()),
        ]
    };
    for value in valid {
        for decoded in decodings(value) {
            let written =
                serde_json::to_string(&decoded.unwrap_or_else(|error| panic!("{value}: {error}")))
                    .unwrap();
            assert!(
                is_same_json(value, &serde_json::from_str(&written).unwrap()),
                "{value} became {written}"
            );
        }
    }
    for value in invalid {
        assert!(decodings(value).iter().all(Result::is_err), "{value} decoded");
    }
}

macro_rules! case {
    ($module:ident, $folder:literal) => {
        #[test]
        fn $module() {
            check::<specloom_codegen_tests::cases::$module::Subject>($folder);
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/cases.rs"));
