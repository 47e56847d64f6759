//! The one home of the rules that turn a spec's text into Rust identifiers.

use std::collections::HashSet;

use heck::ToSnakeCase;
use proc_macro2::{Ident, Span};

/// Characters of a name that are kept.
const LONGEST: usize = 120;

/// Keywords that a raw identifier can spell.
const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn",
    "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let",
    "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return",
    "static", "struct", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use",
    "virtual", "where", "while", "yield",
];

/// The identifier for a name that this module made.
pub(crate) fn ident(name: &str) -> Ident {
    if is_keyword(name) {
        Ident::new_raw(name, Span::call_site())
    } else {
        Ident::new(name, Span::call_site())
    }
}

pub(crate) fn is_keyword(name: &str) -> bool {
    KEYWORDS.binary_search(&name).is_ok()
}

/// An UpperCamelCase name for a type or a variant.
pub(crate) fn type_name(text: &str) -> String {
    match camel(text) {
        name if name == "Self" => "SelfType".to_owned(),
        name if name.starts_with(|first: char| first.is_ascii_digit()) => format!("N{name}"),
        name => name,
    }
}

/// A snake_case name for a field, an argument or a method. [`ident`] makes a keyword raw.
pub(crate) fn field_name(text: &str) -> String {
    match snake(&whole_acronyms(text)) {
        name if matches!(&*name, "self" | "super" | "crate") => name + "_",
        name if name.starts_with(|first: char| first.is_ascii_digit()) => format!("_{name}"),
        name => name,
    }
}

/// An UPPER_SNAKE_CASE name for a constant.
pub(crate) fn constant_name(text: &str) -> String {
    match field_name(text).trim_matches('_').to_ascii_uppercase() {
        name if name.starts_with(|first: char| first.is_ascii_digit()) => format!("N{name}"),
        name => name,
    }
}

/// `text` with `URLs` as `URLS` and `IPv4` as `IPV4`, which would else split before the last capital.
fn whole_acronyms(text: &str) -> String {
    let bytes = text.as_bytes();
    let is_capital = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_uppercase);
    let raised = |(at, each): (usize, char)| {
        let is_ending = match (each, bytes.get(at + 1)) {
            ('s', next) => !next.is_some_and(u8::is_ascii_lowercase),
            ('v', next) => next.is_some_and(u8::is_ascii_digit),
            _ => false,
        };
        let follows_acronym = at >= 2 && is_capital(at - 1) && is_capital(at - 2);
        if is_ending && follows_acronym { each.to_ascii_uppercase() } else { each }
    };
    text.char_indices().map(raised).collect()
}

/// UpperCamelCase words, to follow a name. An underscore keeps `1.5` apart from `15`.
pub(crate) fn camel(text: &str) -> String {
    let mut name = String::with_capacity(text.len());
    for word in snake(text).split('_') {
        let is_digit = |each: char| each.is_ascii_digit();
        if name.ends_with(is_digit) && word.starts_with(is_digit) {
            name.push('_');
        }
        let start = name.len();
        name.push_str(word);
        name[start..=start].make_ascii_uppercase();
    }
    name
}

/// At least one word of ASCII letters and digits.
pub(crate) fn snake(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(LONGEST)];
    let ascii = deunicode::deunicode_with_tofu_cow(text, " ");
    let is_signed = ascii.starts_with(['+', '-'])
        && ascii[1..].starts_with(|first: char| first.is_ascii_digit());
    let words = ascii.to_snake_case();
    match words.as_str() {
        "" if text.is_empty() => "empty".to_owned(),
        "" => Some(spelled(&ascii).to_snake_case())
            .filter(|words| !words.is_empty())
            .unwrap_or_else(|| "symbol".to_owned()),
        _ if is_signed => {
            format!("{}_{words}", if ascii.starts_with('+') { "plus" } else { "minus" })
        }
        _ => words,
    }
}

/// Other wordings of `text`, for when its name is taken by another spelling of the same words.
pub(crate) fn respellings(text: &str) -> [String; 2] {
    let style = match (text.contains(char::is_uppercase), text.contains(char::is_lowercase)) {
        _ if !text.is_ascii() => "unicode",
        (true, false) => "upper",
        (true, true) if text.starts_with(char::is_uppercase) => "pascal",
        (true, true) => "camel",
        (false, _) => "lower",
    };
    [spelled(text), format!("{text} {style}")]
}

/// `text` with its punctuation in words.
fn spelled(text: &str) -> String {
    const WORDS: &str = "!bang \"quote #hash $dollar %percent &and 'apostrophe (open )close *star +plus ,comma -dash \
        .dot /slash :colon ;semicolon <less =equal >greater ?question @at [bracket \\backslash ]unbracket ^caret \
        _underscore `backtick {brace |pipe }unbrace ~tilde";
    let spell = |each: char| match WORDS.split(' ').find_map(|word| word.strip_prefix(each)) {
        Some(word) => format!(" {word} "),
        None if each.is_whitespace() => " space ".to_owned(),
        None => each.to_string(),
    };
    text.chars().take(LONGEST).map(spell).collect()
}

/// A digest that is the same on every machine and in every release (FNV-1a).
pub(crate) fn digest(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// A name that something would like to have.
pub(crate) struct Wish<'a> {
    pub(crate) name: String,
    /// The lowest rank gets a contested name; between equals, the first identity in byte order.
    pub(crate) rank: u8,
    /// What the spec calls the thing, or where it is.
    pub(crate) identity: &'a str,
}

/// Names that must differ from each other. Who gets which does not depend on the spec's order.
#[derive(Default)]
pub(crate) struct Scope {
    taken: HashSet<String>,
}

impl Scope {
    /// A scope in which `names` are taken.
    pub(crate) fn reserving(names: &[&str]) -> Self {
        Self { taken: names.iter().map(|&name| name.to_owned()).collect() }
    }

    /// Names each of `texts` by `rule`. One that is already spelled that way keeps its name.
    pub(crate) fn name_all(
        &mut self,
        texts: &[&str],
        rule: impl Fn(&str) -> String,
    ) -> Vec<String> {
        let wish = |&identity| {
            let name = rule(identity);
            Wish {
                rank: u8::from(name != identity)
                    + u8::from(!identity.starts_with(char::is_alphanumeric)),
                name,
                identity,
            }
        };
        let wishes: Vec<_> = texts.iter().map(wish).collect();
        self.grant(&wishes, |index| {
            respellings(texts[index]).iter().map(|text| rule(text)).collect()
        })
    }

    /// A name for each wish: its own, or else the first free one of its `alternatives`, or else its
    /// own with a digest of its identity.
    pub(crate) fn grant(
        &mut self,
        wishes: &[Wish<'_>],
        alternatives: impl Fn(usize) -> Vec<String>,
    ) -> Vec<String> {
        let mut order: Vec<_> = (0..wishes.len()).collect();
        order.sort_by_key(|&index| (wishes[index].rank, wishes[index].identity));
        let mut names: Vec<_> = wishes.iter().map(|wish| wish.name.clone()).collect();
        order.retain(|&index| !self.taken.insert(names[index].clone()));
        for index in order {
            let Wish { name, identity, .. } = &wishes[index];
            let joint = if name.starts_with(char::is_uppercase) { "X" } else { "_x" };
            let salts = std::iter::successors(Some(digest(identity)), |salt| {
                Some(digest(&format!("{salt}{index}")))
            });
            let digests = salts.map(|salt| {
                format!("{}{joint}{:05x}", name.trim_end_matches('_'), salt & 0xf_ffff)
            });
            let mut candidates = alternatives(index).into_iter().chain(digests);
            names[index] =
                candidates.find(|name| self.taken.insert(name.clone())).unwrap_or_default();
        }
        names
    }
}
