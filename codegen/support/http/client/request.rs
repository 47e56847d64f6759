//! Turns an operation's arguments into a request.

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, COOKIE};
use http::{HeaderMap, HeaderValue, Method};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use reqwest::{RequestBuilder, Url};
use serde_json::Value;

use super::super::body::{Body, Source};
use super::super::operation::{Case, Location, Operation, Param, Shape};
use super::super::payload::{Content, Outgoing, form_body};
use super::super::template::{Piece, Template};
use super::super::write::{self, Argument, COMPONENT, Writer};
use super::transport::{Credential, Settings};

const SLASHES: &AsciiSet = &COMPONENT.remove(b'/');

pub(super) fn build(
    settings: &Settings,
    operation: &Operation,
    arguments: &[&dyn Argument],
    body: Option<Outgoing>,
) -> Result<RequestBuilder, String> {
    let values = arguments
        .iter()
        .map(|it| (**it).value())
        .collect::<Result<Vec<_>, _>>()?;
    let mut head = Head {
        headers: settings.headers.clone(),
        ..Head::default()
    };
    for (param, value) in operation.params.iter().zip(&values) {
        head.add(*param, value, false)?;
    }
    let mut basic = None;
    for credential in credentials(settings, operation) {
        let (location, name, secret) = match credential {
            Credential::Token(scheme, token) => (
                Location::Header,
                AUTHORIZATION.as_str(),
                format!("{scheme} {token}"),
            ),
            Credential::Key(location, name, key) => (*location, *name, key.clone()),
            Credential::Basic(user, password) => {
                basic = Some((user, password));
                continue;
            }
        };
        head.add(
            Param::new(location, name, Shape::TEXT),
            &secret.into(),
            true,
        )?;
    }

    let url = url(&settings.base, operation, &values, &head.query)?;
    let method = Method::try_from(operation.method).map_err(|error| error.to_string())?;
    let mut headers = head.finish(operation)?;
    let mut request = settings.http.request(method.clone(), url);
    if let Some((user, password)) = basic {
        request = request.basic_auth(user, Some(password));
    }
    if let Some(Outgoing { case, content }) = body {
        request = attach(request, &mut headers, &operation.bodies[case], content?)?;
    } else if matches!(method, Method::POST | Method::PUT | Method::PATCH) {
        // Some servers answer 411 without it.
        headers.insert(CONTENT_LENGTH, 0.into());
    }
    Ok(request.headers(headers))
}

/// The secrets of the first way to authenticate for which the client has them all.
fn credentials<'a>(settings: &'a Settings, operation: &Operation) -> Vec<&'a Credential> {
    // Many documents define a scheme, and never say which operations take it.
    if operation.security.is_empty() && !operation.public {
        return settings
            .credentials
            .iter()
            .map(|(_, secret)| secret)
            .collect();
    }
    let named = |scheme: &&str| {
        settings
            .credentials
            .iter()
            .find(|(name, _)| name == scheme)
            .map(|(_, secret)| secret)
    };
    let mut ways = operation
        .security
        .iter()
        .filter(|schemes| !schemes.is_empty());
    ways.find_map(|schemes| schemes.iter().map(named).collect())
        .unwrap_or_default()
}

/// The parameters that are not in the path.
#[derive(Default)]
struct Head {
    query: Vec<(String, String)>,
    cookies: Vec<(String, String)>,
    headers: HeaderMap,
}

impl Head {
    fn add(&mut self, param: Param, value: &Value, is_secret: bool) -> Result<(), String> {
        match (param.location, value) {
            (Location::Path | Location::Body, _) | (_, Value::Null) => {}
            // A session cookie must go back exactly as it came, base64 padding included.
            (Location::Cookie, Value::String(key)) if is_secret && !key.contains(';') => {
                self.cookies.push((param.name.to_owned(), key.clone()));
            }
            (Location::Cookie, _) => self
                .cookies
                .extend(Writer::for_url(param.name, param).pairs(value)?),
            (Location::Query, _) => self
                .query
                .extend(Writer::for_url(param.name, param).pairs(value)?),
            (Location::Header, _) => {
                let (name, mut value) = write::header(param, value)?;
                value.set_sensitive(is_secret);
                self.headers.insert(name, value);
            }
        }
        Ok(())
    }

    fn finish(mut self, operation: &Operation) -> Result<HeaderMap, String> {
        if !self.cookies.is_empty() {
            let mut line = write::join(&self.cookies, "; ").into_bytes();
            if let Some(earlier) = self.headers.get(COOKIE) {
                line = [earlier.as_bytes(), b"; ", &line].concat();
            }
            let mut line = header_value("Cookie", &line)?;
            line.set_sensitive(true);
            self.headers.insert(COOKIE, line);
        }
        let mut accepted = Vec::new();
        for Case(_, media, _) in operation.outputs.iter().chain(operation.errors) {
            if !media.is_empty() && !accepted.contains(media) {
                accepted.push(*media);
            }
        }
        if !accepted.is_empty() && !self.headers.contains_key(ACCEPT) {
            self.headers.insert(
                ACCEPT,
                header_value("Accept", accepted.join(", ").as_bytes())?,
            );
        }
        Ok(self.headers)
    }
}

fn header_value(name: &str, bytes: &[u8]) -> Result<HeaderValue, String> {
    HeaderValue::from_bytes(bytes)
        .map_err(|_| format!("header `{name}` cannot hold a control character"))
}

fn url(
    base: &Url,
    operation: &Operation,
    values: &[Value],
    query: &[(String, String)],
) -> Result<Url, String> {
    let template = Template::new(operation);
    let mut path = base.path().trim_end_matches('/').to_owned();
    for segment in &template.segments {
        path.push('/');
        let is_shared = segment
            .iter()
            .filter(|it| matches!(it, Piece::Param(_)))
            .count()
            > 1;
        for piece in segment {
            match piece {
                Piece::Literal(text) => path += text,
                Piece::Param(at) => {
                    path += &in_path(operation.params[*at], &values[*at], is_shared)?
                }
            }
        }
    }
    let mut url = base.clone();
    url.set_path(&path);
    if url.path() != path {
        return Err(
            "a path parameter cannot be `.` or `..`, which would lead to another path".into(),
        );
    }
    let query = write::join(query, "&");
    let queries = [base.query().unwrap_or_default(), template.query, &query];
    let query = queries
        .into_iter()
        .filter(|it| !it.is_empty())
        .collect::<Vec<_>>()
        .join("&");
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));
    Ok(url)
}

fn in_path(param: Param, value: &Value, shares_segment: bool) -> Result<String, String> {
    let escaped = match (param.reserved, shares_segment) {
        (true, _) => SLASHES,
        // Whatever separates two parameters must not appear in either.
        (false, true) => NON_ALPHANUMERIC,
        (false, false) => COMPONENT,
    };
    let text = Writer {
        name: param.name,
        param,
        escaped: Some(escaped),
    }
    .inline(value)?;
    if text.is_empty() {
        return Err(format!("path parameter `{}` cannot be empty", param.name));
    }
    Ok(text)
}

fn attach(
    request: RequestBuilder,
    headers: &mut HeaderMap,
    case: &Case,
    content: Content,
) -> Result<RequestBuilder, String> {
    let body = match content {
        Content::Empty => return Ok(request),
        // #if multipart
        Content::Parts(parts) => return Ok(request.multipart(super::multipart::form(case, *parts)?)),
        // #end
        Content::Form(value) => form_body(case, &value)?,
        Content::Bytes(body) => body,
    };
    let content_type = body.content_type().unwrap_or(case.content_type());
    headers.insert(
        CONTENT_TYPE,
        header_value("Content-Type", content_type.as_bytes())?,
    );
    if let Some(length) = body.length {
        headers.insert(CONTENT_LENGTH, length.into());
    }
    Ok(request.body(sendable(body)))
}

pub(super) fn sendable(body: Body) -> reqwest::Body {
    match body.source {
        Source::Whole(bytes) => bytes.into(),
        Source::Stream(chunks) => reqwest::Body::wrap_stream(chunks),
    }
}
