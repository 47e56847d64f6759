//! From text to the words that it is found by.
//!
//! Stored terms come from here, so a change to these rules needs a migration that writes them anew.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::uhp::memories::digest;

/// Words of a question that say nothing of its subject.
const FILLERS: &str = "a about an and any are as at be been but by can could d did do does for from had has have he \
    her him his how i if in into is it its ll m me my of on or our re s she should so t than that the their them \
    then there these they this those to us ve was we were what when where which who whom whose why will with would \
    you your";

/// Drops case, width and the accents of European scripts.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // Accents, soft hyphens and the selectors of a glyph's variant.
    let silent = |c: &char| matches!(c, '\u{300}'..='\u{36f}' | '\u{ad}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}');
    let lower = text.nfkd().flat_map(char::to_lowercase).filter(|c| !silent(c));
    lower.nfc().collect::<String>().replace('ß', "ss").replace('ς', "σ")
}

/// What `text` is indexed by. Scripts without spaces give each character and each pair.
pub fn indexed(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in runs(&fold(text)) {
        match run {
            Run::Word(word) => words.push(stem(word)),
            Run::Unspaced(run) => words.extend(pairs(&run).chain(run.iter().map(char::to_string))),
        }
    }
    words
}

/// What a record must have to contain the words of `text`.
pub fn required(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    // A possessive asks for no word of its own.
    for run in runs(&format!("{} ", fold(text)).replace('’', "'").replace("'s ", " ")) {
        match run {
            Run::Word(word) => words.push(stem(word)),
            Run::Unspaced(run) if run.len() == 1 => words.push(run[0].into()),
            Run::Unspaced(run) => words.extend(pairs(&run)),
        }
    }
    words
}

/// What an answer to `question` may share with it, each with its weight, the weightiest first.
pub fn suggested(question: &str) -> Vec<(String, f64)> {
    let (mut words, mut characters) = (Vec::new(), Vec::new());
    for run in runs(&fold(question)) {
        match run {
            Run::Word(word) if FILLERS.split(' ').any(|filler| filler == word) => {}
            Run::Word(word) => words.push(stem(word)),
            Run::Unspaced(run) => {
                words.extend(pairs(&run));
                // One Han character can be a word, though more often it is a part of one.
                characters.extend(run.into_iter().filter(|c| is_han(*c)).map(|c| (c.into(), 0.3)));
            }
        }
    }
    if words.is_empty() {
        words = required(question);
    }
    words.into_iter().map(|word| (word, 1.0)).chain(characters).collect()
}

enum Run<'a> {
    Word(&'a str),
    Unspaced(Vec<char>),
}

fn runs(folded: &str) -> impl Iterator<Item = Run<'_>> {
    let mut chunks = folded.split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c));
    let mut rest = "";
    std::iter::from_fn(move || {
        while rest.is_empty() {
            rest = chunks.next()?;
        }
        let unspaced = rest.starts_with(is_unspaced);
        let run;
        (run, rest) =
            rest.split_at(rest.find(|c| is_unspaced(c) != unspaced).unwrap_or(rest.len()));
        Some(if unspaced { Run::Unspaced(run.chars().collect()) } else { Run::Word(run) })
    })
}

fn pairs(run: &[char]) -> impl Iterator<Item = String> {
    run.windows(2).map(String::from_iter)
}

fn stem(word: &str) -> String {
    if word.len() > 64 {
        digest(&word)
    } else if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        Stemmer::create(Algorithm::English).stem(word).into_owned()
    } else {
        word.to_owned()
    }
}

fn is_han(c: char) -> bool {
    matches!(c, '\u{3005}'..='\u{3007}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Han, Thai, Lao, Myanmar, Khmer and kana; and Hangul, whose particles cling to their words.
fn is_unspaced(c: char) -> bool {
    is_han(c)
        || matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

        /// The dialects put terms between quotes with no escaping.
        #[test]
        fn text_finds_itself_and_no_word_holds_syntax(text in any::<String>()) {
            let indexed = indexed(&text);
            for word in required(&text).into_iter().chain(suggested(&text).into_iter().map(|(word, _)| word)) {
                prop_assert!(indexed.contains(&word));
            }
            let plain = |c: char| !c.is_ascii() || c.is_ascii_lowercase() || c.is_ascii_digit();
            prop_assert!(indexed.iter().all(|word| !word.is_empty() && word.chars().all(plain)));
        }
    }
}
