//! Turns tokens into text, on every core.

use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, ItemMacro};

use crate::limits;

/// A file that is yet to be spelled. Tokens cannot cross threads, so it holds their recipe.
pub(crate) struct Source<'p> {
    path: String,
    tokens: Box<dyn Fn() -> TokenStream + Sync + 'p>,
}

impl<'p> Source<'p> {
    pub(crate) fn new(
        path: impl Into<String>,
        tokens: impl Fn() -> TokenStream + Sync + 'p,
    ) -> Self {
        Self { path: path.into(), tokens: Box::new(tokens) }
    }
}

/// Each source's path and text, in no fixed order.
pub(super) fn all(sources: &[Source<'_>]) -> Vec<(String, String)> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mine = std::iter::from_fn(|| sources.get(next.fetch_add(1, Ordering::Relaxed)));
        mine.map(|source| (source.path.clone(), text((source.tokens)()))).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let others = thread::available_parallelism()
            .map_or(1, usize::from)
            .min(sources.len())
            .saturating_sub(1);
        let spawn = |_| {
            thread::Builder::new().stack_size(limits::STACK_BYTES).spawn_scoped(scope, work).ok()
        };
        let workers: Vec<_> = (0..others).filter_map(spawn).collect();
        let mut files = work();
        for worker in workers {
            files.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        files
    })
}

/// Formatted, with a blank line between items.
pub(super) fn text(tokens: TokenStream) -> String {
    let mut file: syn::File = syn::parse2(tokens).expect("the emitter writes Rust");
    // prettyplease would run a macro's entries together, so calls come last and are printed here.
    let calls: Vec<_> = file.items.extract_if(.., |item| matches!(item, Item::Macro(_))).collect();
    let mut text = spaced(&prettyplease::unparse(&file));
    for call in calls {
        let Item::Macro(ItemMacro { mac, .. }) = call else {
            continue;
        };
        text.push('\n');
        write_tokens(mac.path.into_token_stream(), &mut text);
        text += "! {\n    ";
        write_tokens(mac.tokens, &mut text);
        text.truncate(text.trim_end().len());
        text += "\n}\n";
    }
    text
}

fn spaced(printed: &str) -> String {
    let mut text = String::with_capacity(printed.len() + printed.len() / 32);
    let is_listing = |line: &str| {
        ["use ", "pub use ", "mod ", "pub(super) mod "].iter().any(|start| line.starts_with(start))
    };
    let is_preamble = |line: &str| line.starts_with("//!") || line.starts_with("#![");
    let mut last = "";
    for line in printed.lines() {
        let ends_item = !last.starts_with([' ', '/'])
            && last.ends_with(['}', ';'])
            && !(is_listing(line) && last.ends_with(';'));
        let ends_method = last == "    }" && line.starts_with("    ///");
        if ends_item || ends_method || (is_preamble(last) && !is_preamble(line)) {
            text.push('\n');
        }
        text.extend([line, "\n"]);
        last = line;
    }
    text
}

/// Words, paths, types and calls, with a line for each `;`.
fn write_tokens(tokens: TokenStream, text: &mut String) {
    for token in tokens {
        let follows_word = text.ends_with(|last: char| {
            last.is_alphanumeric() || matches!(last, '_' | '"' | '#' | '>' | ')' | ',')
        });
        let needs_space = match &token {
            TokenTree::Punct(punct) => matches!(punct.as_char(), '=' | '-'),
            TokenTree::Group(_) => false,
            _ => true,
        };
        if follows_word && needs_space
            || text.ends_with('=')
                && !matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '>')
        {
            text.push(' ');
        }
        match token {
            TokenTree::Punct(punct) if punct.as_char() == ';' => *text += ";\n    ",
            token => write!(text, "{token}").expect("a string takes any text"),
        }
    }
}
