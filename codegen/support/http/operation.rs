//! What the document says about an operation, as data that the client and the server share.

use std::fmt;

/// One method on one path.
#[derive(Debug)]
pub struct Operation {
    /// Its `operationId`, or its method and path if it has none.
    pub id: &'static str,
    /// The HTTP method, in capitals.
    pub method: &'static str,
    /// The path, with `{name}` for each parameter.
    pub path: &'static str,
    /// What tells it from others on its path: where a parameter is, its name, and its value as the
    /// document writes it, which is empty if any will do.
    pub selectors: &'static [(Location, &'static str, &'static str)],
    /// The names of the security schemes that it takes: all those of any one entry.
    pub security: &'static [&'static [&'static str]],
    /// Whether it says `security: []`, and so takes no credentials.
    pub public: bool,
    /// Path parameters in the order of the path, then the others.
    pub params: &'static [Param],
    /// The bodies that a request may have.
    pub bodies: &'static [Case],
    /// The replies that count as success.
    pub outputs: &'static [Case],
    /// The documented headers of those replies.
    pub headers: &'static [Param],
    /// The error replies that have a documented body.
    pub errors: &'static [Case],
}

impl Operation {
    /// What an operation's description leaves out.
    pub const BARE: Self = Self {
        id: "",
        method: "",
        path: "",
        selectors: &[],
        security: &[],
        public: false,
        params: &[],
        bodies: &[],
        outputs: &[],
        headers: &[],
        errors: &[],
    };
}

/// The part of a message that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// The URL's path.
    Path,
    /// The URL's query.
    Query,
    /// A header.
    Header,
    /// A cookie.
    Cookie,
    /// The body.
    Body,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Path => "path parameter",
            Self::Query => "query parameter",
            Self::Header => "header",
            Self::Cookie => "cookie",
            Self::Body => "body field",
        })
    }
}

/// How a value becomes text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `blue,black`
    Simple,
    /// `.blue,black`
    Label,
    /// `;color=blue,black`
    Matrix,
    /// `color=blue,black`
    Form,
    /// `color=blue%20black`
    SpaceDelimited,
    /// `color=blue%7Cblack`
    PipeDelimited,
    /// `color[R]=100`, to any depth.
    DeepObject,
    /// The whole value as JSON.
    Json,
    /// A form's default: a list repeats its name, and an object is JSON.
    Field,
}

/// A parameter, a reply's header or a form's field.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    /// Its name on the wire. In a form, the empty name stands for all undeclared fields.
    pub name: &'static str,
    /// Where it goes.
    pub location: Location,
    /// How it is written.
    pub style: Style,
    /// Whether each item or property is written on its own.
    pub explode: bool,
    /// Whether slashes (in a path) or reserved characters (in a query) stay unescaped.
    pub reserved: bool,
    /// What its text is read as.
    pub shape: Shape,
}

impl Param {
    /// A parameter in its location's default style.
    pub const fn new(location: Location, name: &'static str, shape: Shape) -> Self {
        let (style, explode) = match location {
            Location::Path | Location::Header => (Style::Simple, false),
            Location::Query | Location::Cookie => (Style::Form, true),
            Location::Body => (Style::Field, true),
        };
        Self { name, location, style, explode, reserved: false, shape }
    }

    /// The same in another style.
    pub const fn style(self, style: Style, explode: bool) -> Self {
        Self { style, explode, ..self }
    }

    /// The same with reserved characters left as they are.
    pub const fn reserved(self) -> Self {
        Self { reserved: true, ..self }
    }

    /// How a form with these `fields` treats the one called `name`.
    pub(super) fn field(fields: &[Self], name: &str) -> Self {
        let named = |name| fields.iter().find(|field| field.name == name).copied();
        named(name).or_else(|| named("")).unwrap_or(Self::new(Location::Body, "", Shape::TEXT))
    }
}

/// The JSON types that a text may stand for, since `1` could be a number or a string.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub(super) text: bool,
    pub(super) number: bool,
    pub(super) boolean: bool,
    pub(super) items: Option<&'static Shape>,
    pub(super) properties: Option<&'static [(&'static str, Shape)]>,
}

impl Shape {
    /// No type yet.
    pub const NONE: Self =
        Self { text: false, number: false, boolean: false, items: None, properties: None };
    /// A string.
    pub const TEXT: Self = Self::NONE.or_text();
    /// A number.
    pub const NUMBER: Self = Self::NONE.or_number();
    /// `true` or `false`.
    pub const BOOLEAN: Self = Self::NONE.or_boolean();

    /// Also a string.
    pub const fn or_text(self) -> Self {
        Self { text: true, ..self }
    }

    /// Also a number.
    pub const fn or_number(self) -> Self {
        Self { number: true, ..self }
    }

    /// Also a boolean.
    pub const fn or_boolean(self) -> Self {
        Self { boolean: true, ..self }
    }

    /// Also a list of `items`.
    pub const fn or_list(self, items: &'static Self) -> Self {
        Self { items: Some(items), ..self }
    }

    /// Also an object. The empty name stands for all undeclared properties.
    pub const fn or_object(self, properties: &'static [(&'static str, Self)]) -> Self {
        Self { properties: Some(properties), ..self }
    }

    pub(super) fn is_scalar(&self) -> bool {
        self.text || self.number || self.boolean
    }

    pub(super) fn property(&self, name: &str) -> Option<&'static Self> {
        let named = |name| self.properties?.iter().find(|(key, _)| *key == name);
        named(name).or_else(|| named("")).map(|(_, shape)| shape)
    }
}

/// How a body is encoded.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// There is no body.
    Empty,
    /// One JSON value.
    Json,
    /// UTF-8 text.
    Text,
    /// A URL-encoded form.
    Form(&'static [Param]),
    /// A multipart form. The fields are those that are not files.
    Multipart(&'static [Param]),
    /// Bytes that are passed on as they come.
    Binary,
    /// Server-sent events.
    Events,
    /// One JSON value per line.
    Lines,
}

impl Kind {
    /// Whether the body is read whole before it is decoded.
    pub(super) fn is_buffered(self) -> bool {
        matches!(self, Self::Empty | Self::Json | Self::Text | Self::Form(_))
    }
}

/// One form that a body takes: its statuses (`200`, `401 4XX default`; none in a request), its
/// media type or range, and its encoding.
#[derive(Clone, Copy, Debug)]
pub struct Case(pub &'static str, pub &'static str, pub Kind);

impl Case {
    /// The `Content-Type` to send when the body has none of its own.
    pub(super) fn content_type(&self) -> &'static str {
        match (self.1, self.2) {
            ("text/plain", _) => "text/plain; charset=utf-8",
            ("text/html", _) => "text/html; charset=utf-8",
            (media, _) if !media.contains('*') => media,
            (_, Kind::Json) => "application/json",
            (_, Kind::Text) => "text/plain; charset=utf-8",
            _ => "application/octet-stream",
        }
    }

    /// How closely `content_type` fits this case, or `None` if it does not.
    pub(super) fn fit(&self, content_type: &str) -> Option<usize> {
        let (mut wanted, mut given) = (self.1.split(';'), content_type.split(';').map(str::trim));
        let (range, media) = (wanted.next()?.trim(), given.next()?);
        if range.eq_ignore_ascii_case(media) {
            let is_given = |parameter: &&str| given.clone().any(|it| it == parameter.trim());
            let (found, all) = (wanted.clone().filter(is_given).count(), wanted.count());
            return Some(if found == all { 4 + found } else { 3 });
        }
        let is_json = media.ends_with("/json") || media.ends_with("+json");
        match (range.split_once('*'), self.2) {
            (_, Kind::Json) if is_json => Some(2),
            (Some(("", _)), _) => Some(0),
            (Some((prefix, _)), _) if media.starts_with(prefix) => Some(1),
            _ => None,
        }
    }
}

/// The case among `candidates` that suits `content_type`; of equals, the first.
pub(super) fn best_fit<'a>(
    candidates: impl DoubleEndedIterator<Item = (usize, &'a Case)>,
    content_type: &str,
) -> Option<usize> {
    let fits = candidates.filter_map(|(index, case)| Some((index, case.fit(content_type)?)));
    fits.rev().max_by_key(|(_, fit)| *fit).map(|(index, _)| index)
}
