//! Paths that stay inside their folder.

const PATH_BYTES: usize = 1024;
const NAME_BYTES: usize = 255;

/// `path` with no empty or `.` segments, or what is wrong with it.
pub(crate) fn relative(path: &str) -> Result<String, &'static str> {
    let names: Vec<_> = path.split('/').filter(|name| !["", "."].contains(name)).collect();
    let on_drive =
        |name: &&str| matches!(name.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic());
    if path.starts_with('/') || names.first().is_some_and(on_drive) || names.contains(&"..") {
        Err("it leads out of the root")
    } else if names.is_empty() {
        Err("it names nothing")
    } else if path.contains(|c: char| c == '\\' || c.is_control()) {
        Err("it has a backslash or a control character")
    } else if path.len() > PATH_BYTES || names.iter().any(|name| name.len() > NAME_BYTES) {
        Err("a path is at most 1024 bytes, and a name in it at most 255")
    } else {
        Ok(names.join("/"))
    }
}

/// The folders that hold `path`, innermost first.
pub(crate) fn parents(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_inside_the_root_pass() {
        assert_eq!(relative("./a//b/./c d..e/").as_deref(), Ok("a/b/c d..e"));
        let long = "x".repeat(256);
        for path in ["", ".", "/a", "..", "a/../b", "C:/a", "a\\b", "a\0", "a\nb", &long] {
            assert!(relative(path).is_err(), "{path:?}");
        }
    }
}
