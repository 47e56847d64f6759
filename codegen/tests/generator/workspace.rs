//! The workspace's own rules.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::project::workspace;

fn cargo(arguments: &str) -> String {
    let output = Command::new(env!("CARGO"))
        .args(arguments.split(' '))
        .current_dir(workspace(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn crates_depend_on_each_other_one_way() {
    let metadata: Value =
        serde_json::from_str(&cargo("metadata --no-deps --format-version 1")).unwrap();
    let ours = |name: &str| -> Vec<_> {
        let package = metadata["packages"]
            .as_array()
            .unwrap()
            .iter()
            .find(|package| package["name"] == name)
            .unwrap();
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        let names: BTreeSet<_> = dependencies
            .filter(|each| each["path"].is_string())
            .map(|each| each["name"].as_str().unwrap())
            .collect();
        names.into_iter().collect()
    };
    assert!(ours("specloom").is_empty() && ours("specloom-generated").is_empty());
    assert_eq!(ours("xtask"), ["specloom"]);
    assert_eq!(ours("specloom-runtime"), ["specloom-generated"]);
    assert!(
        ours("specloom-drivers")
            .iter()
            .all(|name| ["specloom-generated", "specloom-runtime"].contains(name))
    );
    assert!(
        ours("specloom-server").iter().all(|name| [
            "specloom-generated",
            "specloom-runtime",
            "specloom-drivers"
        ]
        .contains(name))
    );
}

#[test]
fn types_bring_no_transport_by_default() {
    let tree = cargo(
        "tree --offline -p specloom-generated -p specloom-runtime --edges normal --prefix none --format {p}",
    );
    let crates: BTreeSet<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(crates.contains("serde_json"));
    for transport in ["tokio", "http", "hyper", "axum", "reqwest", "sqlx", "object_store"] {
        assert!(!crates.contains(transport), "{transport}");
    }
}
