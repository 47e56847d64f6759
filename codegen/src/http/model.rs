//! An API's operations, with every name and type decided.

use super::Sides;
use crate::plan::{Needs, Ty};

/// Every operation of one document.
pub(crate) struct Api {
    /// The first absolute URL among the document's servers.
    pub(super) base_url: Option<String>,
    pub(super) schemes: Vec<Scheme>,
    pub(super) tags: Vec<Tag>,
}

impl Api {
    pub(crate) fn needs(&self, sides: Sides) -> Needs {
        let mut needs = Needs { fields: sides.server, ..Needs::default() };
        for Operation { body, output, error, headers, .. } in
            self.tags.iter().flat_map(|tag| &tag.operations)
        {
            let replies = || output.cases.iter().chain(&error.cases).map(|case| &case.payload);
            let all = || body.cases.iter().map(|case| &case.payload).chain(replies());
            needs.streams |= all().any(|it| matches!(it, Payload::Events(_) | Payload::Lines(_)));
            needs.multipart |= all().any(|it| matches!(it, Payload::Multipart(_)));
            needs.fields |=
                headers.is_some() || replies().any(|it| matches!(it, Payload::Form(..)));
        }
        needs
    }
}

/// A way to authenticate.
pub(super) struct Scheme {
    pub(super) name: String,
    /// The client's method that sets its secret.
    pub(super) setter: String,
    pub(super) secret: Secret,
}

pub(super) enum Secret {
    /// A token after this word in `Authorization`.
    Token(String),
    Basic,
    /// A key under this name.
    Key(Location, String),
}

/// The operations that have the same first tag.
pub(super) struct Tag {
    /// In snake case. It names files and the function that makes routes.
    pub(super) stem: String,
    pub(super) trait_name: String,
    pub(super) docs: String,
    pub(super) operations: Vec<Operation>,
}

pub(super) struct Operation {
    pub(super) id: String,
    pub(super) method: String,
    pub(super) path: String,
    pub(super) selectors: Vec<Selector>,
    /// The method of the client and of the trait.
    pub(super) function: String,
    /// The static that describes it.
    pub(super) constant: String,
    pub(super) docs: String,
    pub(super) security: Vec<Vec<String>>,
    pub(super) is_public: bool,
    pub(super) is_deprecated: bool,
    pub(super) path_params: Vec<Field>,
    pub(super) params: Option<Record>,
    pub(super) body: Choice,
    pub(super) is_body_required: bool,
    pub(super) output: Choice,
    pub(super) headers: Option<Record>,
    pub(super) error: Choice,
}

/// A parameter that tells an operation from others on its path, and its value unless any will do.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Selector(pub(super) Location, pub(super) String, pub(super) String);

/// A struct of parameters, headers or parts.
pub(super) struct Record {
    pub(super) name: String,
    pub(super) fields: Vec<Field>,
}

pub(super) struct Field {
    pub(super) name: String,
    pub(super) docs: String,
    pub(super) content: Content,
    pub(super) is_required: bool,
    pub(super) param: Param,
}

pub(super) enum Content {
    /// A value, and the default that its schema gives it.
    Value(Ty, Option<serde_json::Value>),
    /// One file, by default of this content type.
    File(String),
    Files(String),
}

/// How a value is written as text.
#[derive(Clone)]
pub(super) struct Param {
    pub(super) name: String,
    pub(super) location: Location,
    /// The style and whether it explodes, unless both are the location's default.
    pub(super) style: Option<(Style, bool)>,
    pub(super) is_reserved: bool,
    pub(super) shape: Shape,
}

/// Each variant is named as in the support code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Location {
    Path,
    Query,
    Header,
    Cookie,
    Body,
}

/// Each variant is named as in the support code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    PipeDelimited,
    DeepObject,
    Json,
}

/// The JSON types that a text may stand for.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Shape {
    pub(super) text: bool,
    pub(super) number: bool,
    pub(super) boolean: bool,
    pub(super) items: Option<Box<Shape>>,
    /// The empty name stands for all undeclared properties.
    pub(super) properties: Option<Vec<(String, Shape)>>,
}

/// The forms that a body can take. It is an enum called `name` only if there are several.
pub(super) struct Choice {
    pub(super) name: String,
    pub(super) cases: Vec<Case>,
}

pub(super) struct Case {
    pub(super) variant: String,
    /// Such as `200` or `401 4XX default`; empty in a request.
    pub(super) statuses: String,
    pub(super) media_type: String,
    pub(super) docs: String,
    pub(super) payload: Payload,
}

pub(super) enum Payload {
    Empty,
    Json(Ty),
    Text,
    Form(Ty, Vec<Param>),
    Multipart(Record),
    Binary,
    /// The type of each event's data, unless it is plain text.
    Events(Option<Ty>),
    Lines(Ty),
}
