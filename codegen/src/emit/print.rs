//! Turns tokens into text, on every core.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use proc_macro2::TokenStream;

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
        Self {
            path: path.into(),
            tokens: Box::new(tokens),
        }
    }
}

/// Each source's path and text, in no fixed order.
pub(super) fn all(sources: &[Source<'_>]) -> Vec<(String, String)> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mine = std::iter::from_fn(|| sources.get(next.fetch_add(1, Ordering::Relaxed)));
        mine.map(|source| (source.path.clone(), text((source.tokens)())))
            .collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let others = thread::available_parallelism()
            .map_or(1, usize::from)
            .min(sources.len())
            .saturating_sub(1);
        let spawn = |_| {
            thread::Builder::new()
                .stack_size(limits::STACK_BYTES)
                .spawn_scoped(scope, work)
                .ok()
        };
        let workers: Vec<_> = (0..others).filter_map(spawn).collect();
        let mut files = work();
        for worker in workers {
            files.extend(
                worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        files
    })
}

/// Formatted, with a blank line between items.
pub(super) fn text(tokens: TokenStream) -> String {
    let printed = prettyplease::unparse(&syn::parse2(tokens).expect("the emitter writes Rust"));
    let mut text = String::with_capacity(printed.len() + printed.len() / 32);
    let is_listing = |line: &str| {
        ["use ", "pub use ", "mod ", "pub mod ", "pub(super) mod "]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let mut last = "";
    for line in printed.lines() {
        let is_closed = !last.starts_with([' ', '/'])
            && last.ends_with(['}', ';'])
            && !(is_listing(line) && last.ends_with(';'));
        let ends_preamble = (last.starts_with("//!") || last.starts_with("#!["))
            && !line.starts_with("//!")
            && !line.starts_with("#![");
        if is_closed || ends_preamble || (last == "    }" && line.starts_with("    ///")) {
            text.push('\n');
        }
        text.extend([line, "\n"]);
        last = line;
    }
    text
}
