//! The types of `specs/timed.yaml` as serde's derive gives them.

macro_rules! types {
    ($($extra:tt)*) => {
        use serde::{Deserialize, Serialize};

        #[derive(Serialize, Deserialize)]
        pub(crate) struct Account {
            id: i64,
            login: String,
            email: String,
            active: bool,
            score: f64,
            created_at: String,
            roles: Vec<String>,
            address: Address,
            #[serde(skip_serializing_if = "Option::is_none")]
            nickname: Option<String>,
            #[serde(skip_serializing_if = "Option::is_none")]
            referrer: Option<i64>,
            $($extra)*
        }

        #[derive(Serialize, Deserialize)]
        pub(crate) struct Address {
            street: String,
            city: String,
            postcode: String,
            #[serde(skip_serializing_if = "Option::is_none")]
            floor: Option<i64>,
            $($extra)*
        }

        events!(Tagged, tag = "type"; $($extra)*);
        events!(Untagged, untagged; $($extra)*);
    };
}

macro_rules! events {
    ($name:ident, $($mode:meta),*; $($extra:tt)*) => {
        #[derive(Serialize, Deserialize)]
        #[serde($($mode,)* rename_all = "lowercase")]
        pub(crate) enum $name {
            Delta { sequence: i64, item_id: String, output_index: i64, content_index: i64, delta: String, $($extra)* },
            Joined { sequence: i64, account: Account, $($extra)* },
            Moved { sequence: i64, from: Address, to: Address, $($extra)* },
            Counted { sequence: i64, counts: Vec<i64>, $($extra)* },
        }
    };
}

/// These drop keys that they do not know.
pub(super) mod dropping {
    types!();
}

/// These keep them, as generated types do.
pub(super) mod keeping {
    types!(#[serde(flatten)] extra: serde_json::Map<String, serde_json::Value>,);
}
