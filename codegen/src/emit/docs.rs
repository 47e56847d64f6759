//! Turns a spec's Markdown into rustdoc that is only ever text.
//!
//! The Markdown is parsed and written afresh, flat: code becomes `text` blocks at the margin, so
//! none is a doctest, and whatever rustdoc would take for a link or for HTML is escaped.

use proc_macro2::TokenStream;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use quote::quote;

/// Doc attributes for `markdown`; none if it says nothing.
pub(crate) fn docs(markdown: &str) -> TokenStream {
    let lines = lines(markdown);
    quote!(#(#[doc = #lines])*)
}

pub(super) fn lines(markdown: &str) -> Vec<String> {
    rendered(markdown).lines().map(|line| format!(" {line}")).collect()
}

/// Controls, and the marks that change the direction of text, which rustc refuses.
pub(crate) fn is_unprintable(each: char) -> bool {
    each.is_control() || matches!(each, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn rendered(markdown: &str) -> String {
    let is_plain = |each: char| {
        each.is_alphanumeric()
            || matches!(each, ' ' | '.' | ',' | '\'' | '-' | '(' | ')' | ';' | '"' | '/' | '_')
    };
    if markdown.starts_with(char::is_alphabetic) && markdown.chars().all(is_plain) {
        return markdown.to_owned();
    }
    let markdown = markdown
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\t', "    ")
        .replace(|each| each != '\n' && is_unprintable(each), " ");
    let mut page = Page::default();
    pulldown_cmark::TextMergeStream::new(Parser::new(&markdown)).for_each(|event| page.add(event));
    page.text.trim_end().to_owned()
}

#[derive(Default)]
struct Page {
    text: String,
    /// The next number of each open list, if it has numbers.
    lists: Vec<Option<u64>>,
    /// What closes each open link.
    links: Vec<String>,
    code: Option<String>,
    /// The line breaks that are due before more text, and the width of the item that it is in.
    breaks: usize,
    indent: usize,
    is_item_empty: bool,
}

impl Page {
    fn add(&mut self, event: Event<'_>) {
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => match &mut self.code
            {
                Some(code) => code.push_str(&text),
                None => self.prose(&text),
            },
            Event::Code(code) => {
                let (fence, pad) = (fence(&code, 1), if code.contains('`') { " " } else { "" });
                self.put(&format!("{fence}{pad}{code}{pad}{fence}"));
            }
            Event::SoftBreak | Event::HardBreak => self.breaks = self.breaks.max(1),
            Event::Start(Tag::CodeBlock(_)) => self.code = Some(String::new()),
            Event::End(TagEnd::CodeBlock) => {
                let code = self.code.take().unwrap_or_default();
                let fence = fence(&code, 3);
                (self.breaks, self.indent) = (2, 0);
                self.put(&format!("{fence}text\n{}\n{fence}", code.trim_end()));
                self.breaks = 2;
            }
            Event::Start(Tag::List(first)) => {
                self.breaks = self.breaks.max(if self.lists.is_empty() { 2 } else { 1 });
                self.lists.push(first);
            }
            Event::End(TagEnd::List(_)) => {
                self.lists.pop();
                (self.breaks, self.indent) = (if self.lists.is_empty() { 2 } else { 1 }, 0);
            }
            Event::Start(Tag::Item) => {
                let number =
                    self.lists.last_mut().and_then(|next| next.replace(next.as_ref()? + 1));
                let mark = number
                    .filter(|number| *number < 10)
                    .map_or_else(|| "- ".to_owned(), |number| format!("{number}. "));
                (self.breaks, self.indent) = (self.breaks.max(1), 0);
                self.put(&mark);
                (self.indent, self.is_item_empty) = (mark.len(), true);
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let is_kept = is_url(&dest_url)
                    && !dest_url.contains([' ', '<', '>', '\\', '\n'])
                    && self.links.is_empty();
                self.put(if is_kept { "[" } else { "" });
                self.links.push(if is_kept { format!("](<{dest_url}>)") } else { String::new() });
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                let close = self.links.pop().unwrap_or_default();
                self.put(&close);
            }
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => self.put("*"),
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => self.put("**"),
            Event::Start(Tag::Paragraph | Tag::Heading { .. } | Tag::HtmlBlock)
                if !self.is_item_empty =>
            {
                self.breaks = 2
            }
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock) => {
                self.breaks = 2
            }
            _ => {}
        }
    }

    /// Runs of spaces become one, since four of them start a code block.
    fn prose(&mut self, text: &str) {
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            if index > 0 && self.breaks == 0 && !self.text.is_empty() && !self.text.ends_with(' ') {
                self.text.push(' ');
            }
            let is_linked = self.links.iter().any(|close| !close.is_empty());
            let start = word
                .find("http://")
                .into_iter()
                .chain(word.find("https://"))
                .min()
                .filter(|_| !is_linked);
            let (before, rest) = word.split_at(start.unwrap_or(word.len()));
            let url = rest
                .split(['<', '>', '"', '`'])
                .next()
                .unwrap_or_default()
                .trim_end_matches(['.', ',', ')', ';', ':', '\'']);
            let link = if url.contains("://") { format!("<{url}>") } else { escaped(url) };
            self.put(&format!(
                "{}{link}{}",
                escaped(before),
                escaped(&rest[url.len()..]).replace("://", ":\u{200d}//")
            ));
        }
    }

    fn put(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let breaks = std::mem::take(&mut self.breaks);
        if breaks > 0 && !self.text.is_empty() {
            self.text.truncate(self.text.trim_end().len());
            self.text.extend(["\n".repeat(breaks), " ".repeat(self.indent)]);
        }
        self.text.push_str(text);
        self.is_item_empty = false;
    }
}

fn is_url(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for each in text.chars() {
        escaped
            .extend(matches!(each, '\\' | '`' | '~' | '[' | ']' | '<' | '>' | '#').then_some('\\'));
        escaped.push(each);
    }
    escaped
}

/// More backticks than `code` has in a row.
fn fence(code: &str, least: usize) -> String {
    "`".repeat(code.split(|each| each != '`').map(|run| run.len() + 1).fold(least, usize::max))
}
