//! Plans parameters, and the headers of replies.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::path::{Path, Variable};
use super::skeleton::{self, Placement};
use super::{Planner, docs};
use crate::http::model::{Content, Field, Location, Param, Record, Shape, Style};
use crate::lower::Node;
use crate::names::{self, Scope, Wish};
use crate::plan::Ty;

/// Names that generated methods give to their other arguments and locals.
const TAKEN: [&str; 6] = ["api", "body", "caller", "input", "params", "reply"];
/// How many levels of a `deepObject` keep their types.
const DEEP: usize = 8;

impl<'a> Planner<'a> {
    /// The parameters in `path`, in its order, and all the others.
    pub(super) fn parameters(
        &mut self,
        path: &Path<'_>,
        operation: &Node<'a>,
        nodes: Vec<Node<'a>>,
    ) -> (Vec<Field>, Vec<Field>) {
        // An operation's own parameter replaces that of its path.
        let mut declared = IndexMap::new();
        for node in nodes {
            if let Some(field) = self.field(&node.follow(self.bundle), json!({})) {
                let Param { name, location, .. } = &field.param;
                let name =
                    if *location == Location::Header { name.to_lowercase() } else { name.clone() };
                declared.insert((*location as u8, name), (field, node));
            }
        }
        let key = |location: Location, name: &str| (location as u8, name.to_owned());
        let mut in_path = Vec::<Field>::new();
        for &Variable { name, spelling, has_slashes } in &path.variables {
            if in_path.iter().all(|field| field.param.name != name) {
                let mut take = |name| declared.shift_remove(&key(Location::Path, name));
                let mut field = (take(spelling).or_else(|| take(name)))
                    .map_or_else(|| self.undeclared(name, operation), |(field, _)| field);
                field.param.name = name.to_owned();
                field.param.is_reserved |= has_slashes;
                let operator = [('.', Style::Label), (';', Style::Matrix)]
                    .into_iter()
                    .find(|(mark, _)| spelling != name && spelling.starts_with(*mark));
                let style = operator.map(|(_, style)| (style, spelling.ends_with('*')));
                field.param.style = field.param.style.or(style);
                in_path.push(field);
            }
        }
        let mut others = Vec::<Field>::new();
        for (name, variable) in &path.query {
            let given = declared.shift_remove(&key(Location::Path, variable));
            if !declared.contains_key(&key(Location::Query, name))
                && others.iter().all(|field| field.param.name != *name)
            {
                let field = given.map(|(field, _)| field).unwrap_or_else(|| Field {
                    is_required: false,
                    ..self.undeclared(name, operation)
                });
                let (name, location) = (name.clone(), Location::Query);
                let param = Param { name, location, style: None, ..field.param };
                others.push(Field { param, ..field });
            }
        }
        for ((_, name), (field, node)) in declared {
            match (field.param.location, &*name) {
                (Location::Path, _) => self.warn(
                    "unused-parameter",
                    format!("`{}` has no `{{{name}}}`", path.text),
                    &node,
                    "it is left out; delete it, or put it in the path",
                ),
                // OpenAPI leaves these to the content types and the security schemes.
                (Location::Header, "accept" | "content-type") => {}
                (Location::Header, "authorization") if self.has_schemes => {}
                _ => others.push(field),
            }
        }
        name_fields(&mut in_path, &TAKEN);
        (in_path, others)
    }

    fn undeclared(&mut self, name: &str, operation: &Node<'a>) -> Field {
        let message = format!("the path's `{{{name}}}` is not among the parameters");
        self.warn(
            "undeclared-parameter",
            message,
            operation,
            "it is taken for a string; declare it to give it a type",
        );
        let shape = Shape { text: true, ..Shape::default() };
        let param = Param {
            name: name.to_owned(),
            location: Location::Path,
            style: None,
            is_reserved: false,
            shape,
        };
        Field {
            name: String::new(),
            docs: String::new(),
            content: Content::Value(Ty::String, None),
            is_required: true,
            param,
        }
    }

    /// The headers of any of `responses`. One is required only if all of them require it.
    pub(super) fn headers(&mut self, responses: &[Node<'a>]) -> Vec<Field> {
        let mut headers = IndexMap::<String, (Field, usize)>::new();
        for (name, node) in responses.iter().flat_map(|response| response.members("headers")) {
            let key = name.to_lowercase();
            let filler = json!({"in": "header", "name": name});
            if let Some(field) =
                self.field(&node.follow(self.bundle), filler).filter(|_| key != "content-type")
            {
                let count = usize::from(field.is_required);
                headers.entry(key).or_insert((field, 0)).1 += count;
            }
        }
        headers
            .into_values()
            .map(|(field, count)| Field { is_required: count == responses.len(), ..field })
            .collect()
    }

    /// A parameter or a header, yet to be named.
    fn field(&mut self, node: &Node<'a>, filler: Value) -> Option<Field> {
        let placement = self.placement(node, filler)?;
        let media = node.members("content").into_iter().next();
        let is_json = media.as_ref().is_some_and(|(media_type, _)| media_type.contains("json"));
        let schema = media.map_or_else(|| node.child("schema"), |(_, media)| media.child("schema"));
        let composed = self.schema(schema.clone());
        let fallback = if is_json { Ty::Any } else { Ty::String };
        let (ty, is_nullable) = self.bare_ty(schema.as_ref(), fallback);
        let is_required =
            placement.is_required && (!is_nullable || placement.location == Location::Path);
        let shape = composed.shape(if placement.style == Style::DeepObject { DEEP } else { 2 });
        let style = if is_json { Some((Style::Json, false)) } else { own_style(&placement) };
        let Placement { name, location, is_reserved, .. } = placement;
        Some(Field {
            name: String::new(),
            docs: docs(node),
            content: self.value(ty, &composed),
            is_required,
            param: Param { name, location, style, is_reserved, shape },
        })
    }

    pub(super) fn placement(&mut self, node: &Node<'a>, filler: Value) -> Option<Placement> {
        let fault = match skeleton::parameter(node.value, filler) {
            Ok(placement) => return Some(placement),
            Err(fault) => fault,
        };
        let help = "it needs a `name`, an `in` of path, query, header or cookie, and a `style` that suits that place";
        self.refuse("bad-parameter", format!("this parameter cannot be read: {fault}"), node, help);
        None
    }

    /// How a form writes the field called `name`, by its entry in `encoding` if there is one.
    pub(super) fn form_param(
        &mut self,
        name: &str,
        nodes: Vec<Node<'a>>,
        encoding: Option<Node<'a>>,
    ) -> Param {
        let (mut style, mut is_reserved) = (None, false);
        if let Some(encoding) = encoding {
            if ["style", "explode", "allowReserved"].iter().any(|key| encoding.child(key).is_some())
            {
                let placement = self.placement(&encoding, json!({"in": "query", "name": name}));
                is_reserved = placement.as_ref().is_some_and(|placement| placement.is_reserved);
                style = placement.map(|placement| (placement.style, placement.explode));
            } else if encoding.text("contentType").contains("json") {
                style = Some((Style::Json, false));
            }
        }
        let depth = match style {
            Some((Style::DeepObject, _)) => DEEP,
            Some((Style::Json, _)) => 0,
            Some(_) => 2,
            // An object is sent as JSON, which has types of its own.
            None => usize::from(self.schema(nodes.clone()).has_type("array")),
        };
        let shape = self.schema(nodes).shape(depth);
        Param { name: name.to_owned(), location: Location::Body, style, is_reserved, shape }
    }
}

/// A struct of `fields`, unless there are none.
pub(super) fn record(name: String, mut fields: Vec<Field>) -> Option<Record> {
    name_fields(&mut fields, &[]);
    (!fields.is_empty()).then_some(Record { name, fields })
}

pub(super) fn name_fields(fields: &mut [Field], taken: &[&str]) {
    let wishes = fields.iter().map(|Field { param, .. }| {
        let name = names::field_name(&param.name);
        Wish {
            rank: 2 * param.location as u8 + u8::from(name != param.name),
            name,
            identity: &param.name,
        }
    });
    let granted = Scope::reserving(taken).grant(&Vec::from_iter(wishes), |index| {
        let Param { name, location, .. } = &fields[index].param;
        let [spelled, styled] = names::respellings(name);
        [spelled, format!("{name} {location:?}"), styled]
            .map(|text| names::field_name(&text))
            .into()
    });
    fields.iter_mut().zip(granted).for_each(|(field, name)| field.name = name);
}

fn own_style(placement: &Placement) -> Option<(Style, bool)> {
    let style = (placement.style, placement.explode);
    (!matches!(style, (Style::Simple, false) | (Style::Form, true))).then_some(style)
}
