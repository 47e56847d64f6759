//! Reads text in the styles of OpenAPI back into values.

use std::borrow::Cow;
use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Number, Value};

use super::operation::{Location, Param, Shape, Style};
use super::rejection::Rejection;

/// The most brackets that one name of a deep object may have.
const DEPTH_LIMIT: usize = 32;

/// A name, unescaped, and its text as it was sent.
pub(super) type Pair<'a> = (Cow<'a, str>, &'a str);

/// What a text has been through.
#[derive(Clone, Copy)]
pub(super) enum Escaping {
    None,
    Percent,
    /// Percent-encoding, with `+` for a space.
    Form,
}

impl Escaping {
    pub(super) fn undo(self, text: &str) -> Result<Cow<'_, str>, String> {
        match self {
            Self::None => Ok(text.into()),
            Self::Form if text.contains('+') => {
                Self::Percent.undo(&text.replace('+', " ")).map(|text| text.into_owned().into())
            }
            _ => percent_decode_str(text).decode_utf8().map_err(|_| "it is not UTF-8".to_owned()),
        }
    }

    /// Splits `a=1&b=2` and its like. A name that is not UTF-8 is nobody's, and stays escaped.
    pub(super) fn pairs(self, text: &str, separator: char) -> impl Iterator<Item = Pair<'_>> {
        text.split(separator).map(str::trim_ascii).filter(|it| !it.is_empty()).map(move |pair| {
            let (name, text) = pair.split_once('=').unwrap_or((pair, ""));
            (self.undo(name).unwrap_or(name.into()), text)
        })
    }
}

/// Reads one parameter.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) name: &'a str,
    pub(super) param: Param,
    pub(super) escaping: Escaping,
}

impl Reader<'_> {
    /// The value that `text` stands for in a path or a header.
    pub(super) fn inline(self, text: &str) -> Result<Option<Value>, String> {
        let unprefixed =
            |mark| text.strip_prefix(mark).ok_or(format!("it must start with `{mark}`"));
        match self.param.style {
            Style::Matrix => {
                let pairs: Vec<_> = self.escaping.pairs(unprefixed(';')?, ';').collect();
                self.among(&pairs, &[])
            }
            Style::Label => {
                self.split(unprefixed('.')?, if self.param.explode { '.' } else { ',' }).map(Some)
            }
            _ => self.split(text, ',').map(Some),
        }
    }

    /// The value that some of `pairs` stand for. The others may belong to `siblings`.
    pub(super) fn among(
        self,
        pairs: &[Pair<'_>],
        siblings: &[Param],
    ) -> Result<Option<Value>, String> {
        let Param { style, explode, shape, location, .. } = self.param;
        if style == Style::DeepObject {
            let branches = pairs.iter().filter_map(|(name, text)| {
                let keys = name.strip_prefix(self.name)?;
                (keys.is_empty() || keys.starts_with('[')).then_some((keys, *text))
            });
            let branches: Vec<_> = branches.collect();
            return (!branches.is_empty()).then(|| self.deep(&shape, &branches, 0)).transpose();
        }
        let named = pairs.iter().filter(|(name, _)| name == self.name);
        let texts: Vec<_> = named.map(|(_, text)| *text).collect();
        if is_spread(&self.param) && (texts.is_empty() || !shape.is_scalar()) {
            let others = siblings.iter().filter(|it| it.location == location);
            let others: Vec<_> = others.filter(|it| it.name != self.name).collect();
            let own = pairs.iter().filter(|(name, _)| {
                shape.property(name).is_some() && !others.iter().any(|other| claims(other, name))
            });
            let mut object = Map::new();
            for (key, texts) in grouped(own.map(|(name, text)| (&**name, *text))) {
                object.insert(key.to_owned(), self.repeated(property(&shape, key), &texts)?);
            }
            if !object.is_empty() {
                return Ok(Some(object.into()));
            }
        }
        match texts[..] {
            [] => Ok(None),
            [text] if !explode || style == Style::Json => match style {
                Style::SpaceDelimited => self.unescaped_split(text, ' '),
                Style::PipeDelimited => self.unescaped_split(text, '|'),
                _ => self.split(text, ','),
            }
            .map(Some),
            _ => self.repeated(&shape, &texts).map(Some),
        }
    }

    /// The value of a name that was given once for each of `texts`.
    fn repeated(self, shape: &Shape, texts: &[&str]) -> Result<Value, String> {
        match (texts, shape.items) {
            ([text], None) => self.single(shape, text),
            ([text], _) if shape.is_scalar() || shape.properties.is_some() => {
                self.single(shape, text)
            }
            (_, Some(item)) => texts.iter().map(|text| self.single(item, text)).collect(),
            (_, None) => Err("it is given more than once".to_owned()),
        }
    }

    /// Splits on a delimiter that is itself escaped.
    fn unescaped_split(self, text: &str, delimiter: char) -> Result<Value, String> {
        Self { escaping: Escaping::None, ..self }.split(&self.escaping.undo(text)?, delimiter)
    }

    /// The value of one text, in which `delimiter` separates items, or keys and values.
    fn split(self, text: &str, delimiter: char) -> Result<Value, String> {
        let Param { style, explode, shape, location, .. } = self.param;
        if style == Style::Json {
            return serde_json::from_str(&self.escaping.undo(text)?).map_err(|it| it.to_string());
        }
        let is_divided = text.contains(delimiter) || !shape.is_scalar();
        let members = text.split(delimiter).filter(|_| !text.is_empty());
        let mut members =
            members.map(|it| if location == Location::Header { it.trim() } else { it });
        match (shape.items, shape.properties) {
            // Many clients escape the delimiter too. That is unambiguous unless items are strings.
            (Some(item), _) if !item.text && !matches!(self.escaping, Escaping::None) => {
                self.unescaped_split(text, delimiter)
            }
            (Some(item), _) if is_divided => members.map(|text| self.single(item, text)).collect(),
            (_, Some(_)) if is_divided => {
                let mut object = Map::new();
                while let Some(member) = members.next() {
                    let entry = match explode {
                        true => member.split_once('='),
                        false => members.next().map(|text| (member, text)),
                    };
                    let (key, text) = entry.ok_or("a key has no value")?;
                    let key = self.escaping.undo(key)?;
                    object.insert(key.to_string(), self.single(property(&shape, &key), text)?);
                }
                Ok(object.into())
            }
            _ => self.single(&shape, text),
        }
    }

    /// The value of names such as `a[b][0]`; `branches` has what is left of each, and its text.
    fn deep(self, shape: &Shape, branches: &[(&str, &str)], depth: usize) -> Result<Value, String> {
        if branches.iter().all(|(keys, _)| matches!(*keys, "" | "[]")) {
            let texts: Vec<_> = branches.iter().map(|(_, text)| *text).collect();
            return match shape.items {
                Some(item) if branches[0].0 == "[]" => {
                    texts.iter().map(|text| self.single(item, text)).collect()
                }
                _ => self.repeated(shape, &texts),
            };
        } else if depth == DEPTH_LIMIT {
            return Err(format!("it is nested more than {DEPTH_LIMIT} deep"));
        }
        let children = branches.iter().map(|(keys, text)| {
            let (key, rest) = keys.strip_prefix('[')?.split_once(']')?;
            Some((key, (rest, *text)))
        });
        let children = children.collect::<Option<Vec<_>>>().ok_or("its brackets do not match")?;
        let mut children = grouped(children.into_iter());
        let index = |key: &str| key.parse::<u32>().ok();
        if let Some(item) = shape.items.filter(|_| children.iter().all(|it| index(it.0).is_some()))
        {
            children.sort_by_key(|(key, _)| index(key));
            return children.iter().map(|(_, rest)| self.deep(item, rest, depth + 1)).collect();
        }
        let entry = |(key, rest): &(&str, Vec<_>)| {
            Ok(((*key).to_owned(), self.deep(property(shape, key), rest, depth + 1)?))
        };
        children.iter().map(entry).collect::<Result<Map<_, _>, _>>().map(Value::Object)
    }

    /// The value of a text that has no delimiters. What fits no type stays a string, so that
    /// decoding it says which type was expected.
    fn single(self, shape: &Shape, text: &str) -> Result<Value, String> {
        let text = self.escaping.undo(text)?;
        let typed = match text.as_bytes() {
            b"true" | b"false" if shape.boolean => Some(Value::Bool(text == "true")),
            [] if !shape.text => Some(Value::Null),
            [b'-' | b'0'..=b'9', ..] if shape.number => {
                // JSON has no leading zeros, but `/2024/01` does.
                let number = text.parse::<i64>().map(Number::from).or_else(|_| text.parse()).ok();
                number.filter(|number| !shape.text || number.to_string() == text).map(Value::Number)
            }
            [b'[', ..] if shape.items.is_some() => serde_json::from_str(&text).ok(),
            [b'{', ..] if shape.properties.is_some() => serde_json::from_str(&text).ok(),
            _ => None,
        };
        Ok(typed.unwrap_or_else(|| text.into_owned().into()))
    }
}

/// What an undeclared name is read as: a string, or several.
const UNDECLARED: Shape = Shape::TEXT.or_list(&Shape::TEXT);

fn property(shape: &Shape, key: &str) -> &'static Shape {
    shape.property(key).unwrap_or(&UNDECLARED)
}

/// Whether an object's properties appear under their own names, and not under the parameter's.
fn is_spread(param: &Param) -> bool {
    let is_whole = matches!(param.style, Style::Json | Style::Field | Style::DeepObject);
    param.explode && param.shape.properties.is_some() && !is_whole
}

/// Whether `param` declares the pair called `name` as its own.
pub(super) fn claims(param: &Param, name: &str) -> bool {
    let rest = name.strip_prefix(param.name);
    let mut properties = param.shape.properties.unwrap_or_default().iter();
    rest == Some("")
        || (param.style == Style::DeepObject && rest.is_some_and(|rest| rest.starts_with('[')))
        || (is_spread(param) && properties.any(|(key, _)| *key == name))
}

/// The values of each key, in the order in which the keys first appear.
fn grouped<'a, T>(entries: impl Iterator<Item = (&'a str, T)>) -> Vec<(&'a str, Vec<T>)> {
    let mut positions = HashMap::new();
    let mut groups = Vec::new();
    for (key, value) in entries {
        let position = *positions.entry(key).or_insert(groups.len());
        if position == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[position].1.push(value);
    }
    groups
}

/// The object that a form's `pairs` stand for.
pub(super) fn form(
    fields: &[Param],
    pairs: &[Pair<'_>],
    escaping: Escaping,
) -> Result<Map<String, Value>, Rejection> {
    let mut object = Map::new();
    let declared = || fields.iter().filter(|field| !field.name.is_empty());
    for &param in declared() {
        let value = Reader { name: param.name, param, escaping }.among(pairs, fields);
        if let Some(value) =
            value.map_err(|it| Rejection::invalid(Location::Body, param.name, it))?
        {
            object.insert(param.name.to_owned(), value);
        }
    }
    let is_taken = |name: &str| {
        declared()
            .any(|it| claims(it, name) || (is_spread(it) && it.shape.property(name).is_some()))
    };
    let rest = pairs.iter().filter(|(name, _)| !is_taken(name));
    let param = Param::field(fields, "");
    let shape = if fields.iter().any(|it| it.name.is_empty()) { param.shape } else { UNDECLARED };
    for (name, texts) in grouped(rest.map(|(name, text)| (&**name, *text))) {
        let value = Reader { name, param, escaping }.repeated(&shape, &texts);
        object.insert(
            name.to_owned(),
            value.map_err(|it| Rejection::invalid(Location::Body, name, it))?,
        );
    }
    Ok(object)
}
