//! Runs the manual's `specloom` commands on the files that its blocks give.

use std::fs;

use crate::project::{Project, workspace};

/// A YAML or TOML block whose first line is `# NAME` is that file. Returns how many commands ran.
fn follow(page: &str) -> usize {
    let read = |path: &str| fs::read_to_string(workspace(path)).unwrap();
    let project = Project::new(&[
        ("docs/pets.yaml", &read("docs/pets.yaml")),
        ("pets.yaml", &read("docs/pets.yaml")),
    ]);
    let mut commands = 0;
    for block in read(page).split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        if let ("yaml" | "toml", Some(named)) = (language, text.strip_prefix("# ")) {
            project.write(named.lines().next().unwrap(), text);
        }
        let words = text.lines().filter_map(|line| {
            line.strip_prefix("specloom ").or(line.strip_prefix("cargo run -- "))
        });
        for words in words.filter(|_| language == "sh") {
            project.expect(0, words.split(" #").next().unwrap());
            commands += 1;
        }
    }
    commands
}

#[test]
fn the_commands_of_the_manual_work() {
    for page in ["README.md", "docs/generating.md", "docs/rulings.md", "docs/migrating.md"] {
        assert!(follow(page) > 0, "{page}");
    }
}
