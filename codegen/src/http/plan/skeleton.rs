//! Reads the parts of a document that are not schemas, through `openapiv3`.
//!
//! That crate cannot hold 3.1 schemas and refuses an object for any one fault, so it is given only
//! the keys that are needed here.

use openapiv3::{APIKeyLocation, Parameter, PathStyle, QueryStyle, SecurityScheme};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::bundle::server_url;
use crate::http::model::{Location, Secret, Style};
use crate::json::elements;

/// `node`'s `keys` as a `T`. `filler` has what a `T` needs besides.
fn read<T: DeserializeOwned>(node: &Value, keys: &[&str], mut filler: Value) -> Result<T, String> {
    for key in keys {
        if let Some(value) = node.get(key).filter(|value| !value.is_null()) {
            filler[key] = value.clone();
        }
    }
    serde_json::from_value(filler).map_err(|error| error.to_string())
}

/// An operation's own facts, without its parameters, body and responses.
pub(super) fn operation(node: &Value) -> Result<openapiv3::Operation, String> {
    let keys = ["operationId", "tags", "summary", "description", "deprecated", "security"];
    read(node, &keys, json!({"responses": {}}))
}

/// The security requirements of the whole document.
pub(super) fn security(root: &Value) -> Result<Vec<openapiv3::SecurityRequirement>, String> {
    let whole: openapiv3::Operation = read(root, &["security"], json!({"responses": {}}))?;
    Ok(whole.security.unwrap_or_default())
}

/// Where a parameter goes and how it is written.
pub(super) struct Placement {
    pub(super) name: String,
    pub(super) location: Location,
    pub(super) style: Style,
    pub(super) explode: bool,
    pub(super) is_reserved: bool,
    pub(super) is_required: bool,
}

/// Reads a parameter. `filler` gives a header or a form's field the keys that it lacks.
pub(super) fn parameter(node: &Value, mut filler: Value) -> Result<Placement, String> {
    let keys = ["name", "in", "required", "style", "explode", "allowReserved"];
    let own = if filler.get("in").is_some() { &keys[2..] } else { &keys };
    filler["content"] = json!({});
    let parameter: Parameter = read(node, own, filler)?;
    let (location, style, is_reserved) = match &parameter {
        Parameter::Path { style, .. } => {
            let style = match style {
                PathStyle::Simple => Style::Simple,
                PathStyle::Label => Style::Label,
                PathStyle::Matrix => Style::Matrix,
            };
            (Location::Path, style, node["x-specloom-slashes"] == true)
        }
        Parameter::Query { style, allow_reserved, .. } => {
            let style = match style {
                QueryStyle::Form => Style::Form,
                QueryStyle::SpaceDelimited => Style::SpaceDelimited,
                QueryStyle::PipeDelimited => Style::PipeDelimited,
                QueryStyle::DeepObject => Style::DeepObject,
            };
            (Location::Query, style, *allow_reserved)
        }
        Parameter::Header { .. } => (Location::Header, Style::Simple, false),
        Parameter::Cookie { .. } => (Location::Cookie, Style::Form, false),
    };
    let data = parameter.parameter_data();
    Ok(Placement {
        name: data.name,
        location,
        style,
        explode: data.explode.unwrap_or(style == Style::Form),
        is_reserved,
        is_required: data.required || location == Location::Path,
    })
}

/// A status or a range, as in `200` or `4XX`.
pub(super) fn status(key: &str) -> Option<String> {
    let status: openapiv3::StatusCode = serde_json::from_value(key.into()).ok()?;
    Some(status.to_string()).filter(|status| ("100".."6").contains(&status.as_str()))
}

/// How a security scheme sends its secret; `None` if that is not in the request.
pub(super) fn secret(node: &Value) -> Result<Option<Secret>, String> {
    if node["type"] == "mutualTLS" {
        return Ok(None);
    }
    let filler = json!({"flows": {}, "openIdConnectUrl": ""});
    let bearer = Secret::Token("Bearer".to_owned());
    Ok(Some(match read(node, &["type", "in", "name", "scheme"], filler)? {
        SecurityScheme::APIKey { location, name, .. } => match location {
            APIKeyLocation::Query => Secret::Key(Location::Query, name),
            APIKeyLocation::Header => Secret::Key(Location::Header, name),
            APIKeyLocation::Cookie => Secret::Key(Location::Cookie, name),
        },
        SecurityScheme::HTTP { scheme, .. } => match &*scheme.to_lowercase() {
            "basic" => Secret::Basic,
            "bearer" => bearer,
            _ => Secret::Token(scheme),
        },
        SecurityScheme::OAuth2 { .. } | SecurityScheme::OpenIDConnect { .. } => bearer,
    }))
}

/// The first absolute URL among `servers`.
pub(super) fn base_url(servers: &Value) -> Option<String> {
    let mut urls = elements(servers).iter().filter_map(server_url);
    urls.find(|url| url.starts_with("http://") || url.starts_with("https://"))
}
