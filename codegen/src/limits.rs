//! The stated limits on input. `docs/limits.md` lists them for users.

/// Bytes in one file.
pub(crate) const FILE_BYTES: u64 = 128 << 20;
/// Levels of lists and mappings in one file, and of `$ref`, `allOf` and unions around one value.
pub(crate) const NESTING: usize = 120;
/// How many times larger than its text a YAML file may be once its aliases are expanded.
pub(crate) const ALIAS_GROWTH: usize = 16;
/// Bytes that aliases may add on top of that, so that a small file is never refused.
pub(crate) const ALIAS_ALLOWANCE: usize = 8 << 20;
/// Schemas that `allOf` and `$ref` merge into one type.
pub(crate) const MERGED_SCHEMAS: usize = 2048;
/// Combinations of the unions in one `allOf` that get a variant each.
pub(crate) const COMBINATIONS: usize = 64;
/// Times that schemas may be merged, for each schema in the document.
pub(crate) const MERGES_PER_SCHEMA: usize = 50;
/// Merges that are allowed on top of that.
pub(crate) const MERGE_ALLOWANCE: usize = 1_000_000;
/// The stack of a thread that works on input nested to the limit.
pub(crate) const STACK_BYTES: usize = 64 << 20;

/// The offset in `text` at which more than `most` brackets are open, if there is one.
pub(crate) fn too_deep_at(
    text: &str,
    opening: &[u8; 2],
    closing: &[u8; 2],
    most: usize,
) -> Option<usize> {
    let mut depth = 0usize;
    text.bytes().position(|byte| {
        depth += usize::from(byte == opening[0] || byte == opening[1]);
        depth = depth.saturating_sub(usize::from(byte == closing[0] || byte == closing[1]));
        depth > most
    })
}
