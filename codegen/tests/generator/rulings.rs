//! Rulings and overlays.

use crate::project::{Project, openapi};

const GENERATE: &str = "generate api.yaml --rulings rulings.yaml --out out";

fn ruled(actions: &str) -> Project {
    let ruling = format!(
        "- id: sized\n  conflict: c\n  decision: d\n  lands_in: src\n  tests: [size_is_written]\n  actions:\n{actions}"
    );
    Project::new(&[
        ("api.yaml", &openapi("A: {properties: {size: {type: integer}, hue: {enum: [red, tan]}}}")),
        ("rulings.yaml", &ruling),
    ])
}

const WRITE_SIZE: &str = "  - target: $.components.schemas.A.properties.size\n    update: {x-always-write: true, default: 1}\n";

#[test]
fn an_action_changes_the_types() {
    assert!(ruled(WRITE_SIZE).types("api.yaml --rulings rulings.yaml").contains("pub size: i64,"));
}

#[test]
fn always_write_needs_a_value() {
    assert!(
        ruled(&WRITE_SIZE.replace(", default: 1", ""))
            .expect(2, GENERATE)
            .contains("error[always-write]")
    );
}

#[test]
fn an_action_without_effect_is_stale() {
    let actions = "  - target: $.components.schemas.B\n    remove: true\n  - target: $..hue\n    update: {enum: [red]}\n";
    insta::assert_snapshot!(ruled(actions).expect(2, GENERATE));
}

#[test]
fn check_wants_the_path_and_the_tests() {
    let project = ruled(WRITE_SIZE);
    project.write("Cargo.lock", "");
    project.expect(0, GENERATE);
    let check = format!("{GENERATE} --check");
    let stderr = project.expect(1, &check);
    assert!(
        stderr.contains("error[missing-path]") && stderr.contains("error[missing-test]"),
        "{stderr}"
    );

    project.write("src/lib.rs", "fn size_is_written() {}\n// #[test]\n// fn size_is_written() {}");
    assert!(project.expect(1, &check).contains("error[missing-test]"));
    project
        .write("src/lib.rs", "#[tokio::test(start_paused = true)]\nasync fn size_is_written() {}");
    project.expect(0, &check);

    project.write("rulings.yaml", project.read("rulings.yaml").replace("[size_is_written]", "[]"));
    assert!(project.expect(1, &check).contains("error[untested-ruling]"));
}

#[test]
fn a_standard_overlay_updates_copies_and_removes() {
    let project = ruled("");
    let overlay = "overlay: 1.1.0
info: {title: Mends, version: '1'}
actions:
  - {target: $..hue.enum, update: blue}
  - {target: \"$..hue.enum[?@ != 'blue']\", remove: true}
  - {target: $..hue.enum, update: [grey]}
  - {target: $.components.schemas, update: {B: {}}}
  - {target: $.components.schemas.B, copy: $..size}
  - {target: $.nothing, remove: true}
";
    project.write("overlay.yaml", overlay);
    assert!(
        project
            .expect(0, "generate api.yaml --overlay overlay.yaml --out out")
            .contains("warning[stale-action]")
    );
    let types = project.types("api.yaml --overlay overlay.yaml");
    assert!(
        types.contains("pub enum AHue {\n    Blue,\n    Grey,\n")
            && types.contains("pub struct B(pub i64);"),
        "{types}"
    );
}
