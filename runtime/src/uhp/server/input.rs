//! Reads the items of a task's `input` (Tasks §2), which the schema leaves untyped.

use base64::Engine as _;
use serde_json::{Map, Value, json};

use super::ids;
use crate::driver::Exchange;
use crate::engine::Attachment;
use crate::uhp::{ApiError, ErrorCode};

/// The most earlier turns that a task imports. With more, it imports none (Tasks §2.1).
const IMPORTED_TURNS: usize = 1000;

type Object = Map<String, Value>;

/// What a list of input items asks for.
#[derive(Default)]
pub(super) struct Input {
    pub prompt: String,
    pub history: Vec<Exchange>,
    /// The `system` and `developer` messages.
    pub instructions: Vec<String>,
    pub files: Vec<Attachment>,
    pub special: Option<Special>,
    /// The places of items and parts that have no effect.
    pub ignored: Vec<String>,
    /// The items to show again later, without inline file data and without an answer.
    pub echo: Vec<Value>,
}

/// An item that changes how the task follows the previous one.
pub(super) enum Special {
    /// `item` is its index.
    Answer {
        item: usize,
        question: String,
        text: String,
    },
    Resume,
}

struct Message {
    item: usize,
    from_user: bool,
    text: String,
}

impl Input {
    /// Reads `items`. Only a task that starts a session takes earlier messages as its history.
    pub fn read(items: Vec<Object>, starts_session: bool) -> Result<Self, ApiError> {
        let mut input = Self::default();
        let mut messages: Vec<Message> = Vec::new();
        let alone = items.len() == 1;
        for (index, mut item) in items.into_iter().enumerate() {
            let at = format!("input[{index}]");
            let kind = optional(&item, &at, "type")?.unwrap_or("message").to_owned();
            match kind.as_str() {
                "message" => messages.extend(input.message(&mut item, index, &at)?),
                "input_text" | "input_file" | "input_image" => {
                    // A part outside any message belongs to the user's message before it, if any.
                    let text = input.part(&mut item, &at)?.unwrap_or_default();
                    match messages.last_mut().filter(|last| last.from_user) {
                        Some(last) => append(&mut last.text, &text),
                        None => messages.push(Message { item: index, from_user: true, text }),
                    }
                }
                "input_response" if input.special.is_some() => {
                    return Err(invalid(&at, "A task carries at most one `input_response`."));
                }
                "input_response" => {
                    let question = required(&item, &at, "input_request_id")?.to_owned();
                    let text = required(&item, &at, "answer")?.to_owned();
                    item.shift_remove("answer");
                    input.special = Some(Special::Answer { item: index, question, text });
                }
                "resume" if !alone => {
                    return Err(invalid(&at, "A `resume` must be the only item."));
                }
                "resume" => {
                    input.prompt = optional(&item, &at, "note")?.unwrap_or_default().to_owned();
                    input.special = Some(Special::Resume);
                }
                _ => input.ignored.push(at),
            }
            input.echo.push(item.into());
        }
        input.divide(messages, starts_session);
        Ok(input)
    }

    /// Reads a message, and gives it back unless it is an instruction.
    fn message(
        &mut self,
        item: &mut Object,
        index: usize,
        at: &str,
    ) -> Result<Option<Message>, ApiError> {
        let role = optional(item, at, "role")?.unwrap_or("user").to_owned();
        item.insert("type".into(), "message".into());
        let content = item.entry("content").or_insert(Value::Null);
        if content.is_string() {
            let kind = if role == "assistant" { "output_text" } else { "input_text" };
            *content = json!([{"type": kind, "text": content.take()}]);
        }
        let wrong =
            || invalid(&format!("{at}.content"), "Content is a string or a list of objects.");
        let mut text = String::new();
        for (index, part) in content.as_array_mut().ok_or_else(wrong)?.iter_mut().enumerate() {
            let part = part.as_object_mut().ok_or_else(wrong)?;
            let more = self.part(part, &format!("{at}.content[{index}]"))?;
            append(&mut text, &more.unwrap_or_default());
        }
        match role.as_str() {
            "user" | "assistant" => {
                Ok(Some(Message { item: index, from_user: role == "user", text }))
            }
            "system" | "developer" => {
                self.instructions.push(text);
                Ok(None)
            }
            _ => Err(invalid(
                &format!("{at}.role"),
                "A role is user, assistant, system or developer.",
            )),
        }
    }

    /// Reads a content part, and gives its text if it is text.
    fn part(&mut self, part: &mut Object, at: &str) -> Result<Option<String>, ApiError> {
        match required(part, at, "type")? {
            "input_text" | "output_text" | "text" => {
                return Ok(Some(required(part, at, "text")?.to_owned()));
            }
            "input_file" => self.files.push(attachment(part, at, "file_data", self.files.len())?),
            "input_image" => self.files.push(attachment(part, at, "image_url", self.files.len())?),
            // Inside a message these would be stored as they are, a secret answer included.
            "input_response" | "resume" => {
                return Err(invalid(
                    at,
                    "This item belongs in `input` itself, outside any message.",
                ));
            }
            _ => self.ignored.push(at.to_owned()),
        }
        Ok(None)
    }

    /// Splits the messages into the earlier turns and the work.
    fn divide(&mut self, messages: Vec<Message>, starts_session: bool) {
        let work = messages.iter().rposition(|message| message.from_user).unwrap_or(0);
        if starts_session {
            self.history = exchanges(&messages[..work]);
        }
        let too_long = self.history.len() > IMPORTED_TURNS;
        if too_long {
            self.history.clear();
        }
        let imported = if self.history.is_empty() { 0 } else { work };
        for message in &messages[imported..] {
            if message.from_user {
                append(&mut self.prompt, &message.text);
            } else if too_long {
                append(&mut self.prompt, &format!("Assistant: {}", message.text));
            } else {
                self.ignored.push(format!("input[{}]", message.item));
            }
        }
    }
}

fn exchanges(messages: &[Message]) -> Vec<Exchange> {
    let mut exchanges: Vec<Exchange> = Vec::new();
    for message in messages {
        if message.from_user || exchanges.is_empty() {
            exchanges.push(Exchange::default());
        }
        if let Some(Exchange { user, assistant }) = exchanges.last_mut() {
            append(if message.from_user { user } else { assistant }, &message.text);
        }
    }
    exchanges
}

/// The file that a part holds under `key` or names by id. `before` files came before it.
fn attachment(
    part: &mut Object,
    at: &str,
    key: &str,
    before: usize,
) -> Result<Attachment, ApiError> {
    let param = format!("{at}.{key}");
    let Some(text) = optional(part, at, key)? else {
        let missing =
            || invalid(&param, &format!("Give `{key}` or `file_id`; the server fetches no URL."));
        let id = optional(part, at, "file_id")?.ok_or_else(missing)?;
        let id = ids::parse_file(id).map_err(|error| error.with_param(format!("{at}.file_id")))?;
        return Ok(Attachment::Upload(id));
    };
    let decoded = match data_url::DataUrl::process(text) {
        Ok(url) => url.decode_to_vec().ok().map(|(data, _)| (url.mime_type().to_string(), data)),
        // The Responses API also takes bare base64.
        Err(_) => {
            let data = base64::engine::general_purpose::STANDARD.decode(text).ok();
            data.map(|data| ("application/octet-stream".to_owned(), data))
        }
    };
    let (media_type, data) = decoded.ok_or_else(|| {
        invalid(&param, "This is not a valid data URL; the server fetches no other kind.")
    })?;
    let name = optional(part, at, "filename")?.map(str::to_owned).unwrap_or_else(|| {
        // Agents tell an image by its extension.
        let image =
            media_type.strip_prefix("image/").and_then(|kind| kind.split(['+', ';']).next());
        format!("attachment-{}.{}", before + 1, image.unwrap_or("bin"))
    });
    part.shift_remove(key);
    part.insert("filename".into(), name.clone().into());
    Ok(Attachment::Inline { name, media_type, data: data.into() })
}

fn append(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push_str("\n\n");
    }
    text.push_str(more);
}

fn optional<'a>(object: &'a Object, at: &str, key: &str) -> Result<Option<&'a str>, ApiError> {
    match object.get(key) {
        None | Some(Value::Null) => Ok(None),
        Some(_) => required(object, at, key).map(Some),
    }
}

fn required<'a>(object: &'a Object, at: &str, key: &str) -> Result<&'a str, ApiError> {
    let text = object.get(key).and_then(Value::as_str);
    text.ok_or_else(|| invalid(&format!("{at}.{key}"), &format!("`{key}` must be a string.")))
}

pub(super) fn invalid(param: &str, message: &str) -> ApiError {
    ApiError::new(ErrorCode::InvalidInput, message).with_param(param)
}
