//! A multipart form on its way out.

use reqwest::multipart;
use serde_json::Value;

use super::super::operation::{Case, Kind, Param, Style};
use super::super::parts::Parts;
use super::super::write::Writer;
use super::request::sendable;

/// Fields go before files, since a server may need them to decide where a file goes.
pub(super) fn form(case: &Case, parts: Parts) -> Result<multipart::Form, String> {
    let fields = if let Kind::Multipart(fields) = case.2 {
        fields
    } else {
        &[]
    };
    let typed = |part: multipart::Part, content_type: &str| {
        part.mime_str(content_type)
            .map_err(|_| format!("{content_type:?} is not a content type"))
    };
    // By default a name with a space goes as `name*=`, which RFC 7578 forbids and few servers read.
    let mut form = multipart::Form::new().percent_encode_noop();
    for (name, value) in &parts.values {
        let param = Param::field(fields, name);
        let holds_objects = value.is_object() || value.get(0).is_some_and(Value::is_object);
        let is_json = param.style == Style::Json || (param.style == Style::Field && holds_objects);
        for (name, text) in (Writer {
            name,
            param,
            escaped: None,
        })
        .pairs(value)?
        {
            let part = multipart::Part::text(text);
            form = form.part(
                name,
                if is_json {
                    typed(part, "application/json")?
                } else {
                    part
                },
            );
        }
    }
    for (name, mut upload) in parts.uploads {
        let content_type = upload.body.content_type.take();
        let mut part = match upload.body.length {
            Some(length) => multipart::Part::stream_with_length(sendable(upload.body), length),
            None => multipart::Part::stream(sendable(upload.body)),
        };
        let default = upload
            .file_name
            .as_ref()
            .map(|_| "application/octet-stream");
        if let Some(content_type) = content_type.as_deref().or(default) {
            part = typed(part, content_type)?;
        }
        if let Some(file_name) = upload.file_name {
            part = part.file_name(file_name);
        }
        form = form.part(name, part);
    }
    Ok(form)
}
