//! Reads a path template, with what frameworks add to it: `{+name}`, `{name+}`, `{name:pattern}`,
//! `{name=a/*}`, `{.name}`, `{;name}`, `{?a,b}`, `?a={a}` and `#fragment`.

use crate::http::model::{Field, Location, Selector};

/// A path whose braces hold nothing but names, and whose query is constant.
#[derive(Default)]
pub(super) struct Path<'a> {
    pub(super) text: String,
    pub(super) variables: Vec<Variable<'a>>,
    /// The name of each query parameter that it mentioned, and that of the variable that gave it.
    pub(super) query: Vec<(String, String)>,
}

pub(super) struct Variable<'a> {
    pub(super) name: &'a str,
    /// All that stood between the braces.
    pub(super) spelling: &'a str,
    pub(super) has_slashes: bool,
}

impl<'a> Path<'a> {
    /// `None` if `template` is not one. A name that `is_declared` is taken as it is written.
    pub(super) fn read(template: &'a str, is_declared: impl Fn(&str) -> bool) -> Option<Self> {
        let (mut path, mut rest) = (Self::default(), template);
        while let Some(start) = rest.find(['{', '}']) {
            path.text += &rest[..start];
            let spelling;
            (spelling, rest) = braced(&rest[start..])?;
            if let Some(names) = spelling.strip_prefix(['?', '&']) {
                let names = names.split(',').map(|name| name.trim_end_matches('*'));
                path.query.extend(names.map(|name| (name.to_owned(), name.to_owned())));
                continue;
            }
            let mut variable = Variable::new(spelling);
            if is_declared(spelling) && !spelling.contains(STRUCTURE) {
                variable.name = spelling;
            } else if variable.name.is_empty() || variable.name.contains(STRUCTURE) {
                return None;
            }
            let is_in_path = !path.text.contains(['?', '#']);
            path.text += &format!("{{{}}}", variable.name);
            path.variables.extend(is_in_path.then_some(variable));
        }
        path.text += rest;
        path.keep_constant_query();
        template.starts_with('/').then_some(path)
    }

    /// What a request must have besides the path: the query, and those terms of the fragment that
    /// name a required parameter, as in `/#Action=List`.
    pub(super) fn selectors(&self, parameters: &[Field]) -> Vec<Selector> {
        let (_, query, fragment) = parts(&self.text);
        let place = |name: &str| {
            let required = parameters.iter().filter(|field| field.is_required);
            required.map(|field| &field.param).find_map(|param| match param.location {
                Location::Query if param.name == name => Some(Location::Query),
                Location::Header if param.name.eq_ignore_ascii_case(name) => Some(Location::Header),
                _ => None,
            })
        };
        let asked = terms(query).map(|term| (Location::Query, term));
        let hinted = terms(fragment).filter_map(|term| Some((place(term.0)?, term)));
        let selector = |(location, (name, value)): (_, (&str, &str))| {
            Selector(location, name.to_owned(), value.to_owned())
        };
        asked.chain(hinted).map(selector).collect()
    }

    fn keep_constant_query(&mut self) {
        let (path, query, fragment) = parts(&self.text);
        let (variable, constant): (Vec<_>, Vec<_>) =
            query.split('&').filter(|term| !term.is_empty()).partition(|term| term.contains('{'));
        for term in variable {
            let (key, value) = term.split_once('=').unwrap_or((term, term));
            self.query.push([key, value].map(|it| it.trim_matches(['{', '}']).to_owned()).into());
        }
        let mut text = path.to_owned();
        for (mark, part) in [("?", &*constant.join("&")), ("#", fragment)] {
            text.extend([mark, part].into_iter().filter(|_| !part.is_empty()));
        }
        self.text = text;
    }
}

/// What no variable's name can hold, since a path is taken apart at these.
const STRUCTURE: [char; 6] = ['/', '?', '#', '&', '{', '}'];

impl<'a> Variable<'a> {
    fn new(spelling: &'a str) -> Self {
        let (marked, pattern) =
            spelling.split_at(spelling.find([':', '=']).unwrap_or(spelling.len()));
        let marked = marked.trim_start_matches(['.', ';']).trim_end_matches('*');
        let name = marked.trim_matches(['+', '*']);
        let is_greedy = match pattern.split_at_checked(1) {
            Some(("=", glob)) => glob.contains('/') || glob.contains("**"),
            Some((_, regex)) => matches!(regex.trim(), ".*" | ".+" | "path"),
            None => false,
        };
        Self { name: name.trim(), spelling, has_slashes: is_greedy || name != marked }
    }
}

/// What the braces at the start of `text` hold, and what follows them.
fn braced(text: &str) -> Option<(&str, &str)> {
    let (text, mut depth) = (text.strip_prefix('{')?, 1);
    let end = text.find(|each| {
        depth += i32::from(each == '{') - i32::from(each == '}');
        depth == 0
    })?;
    Some((&text[..end], &text[end + 1..]))
}

/// The path, the query and the fragment.
pub(super) fn parts(text: &str) -> (&str, &str, &str) {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    let (path, query) = text.split_once('?').unwrap_or((text, ""));
    (path, query, fragment)
}

fn terms(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let terms = text.split('&').filter(|term| !term.is_empty());
    terms.map(|term| term.split_once('=').unwrap_or((term, "")))
}
