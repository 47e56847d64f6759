//! Builds the response that a stream of events describes.

use serde_json::Value;
use specloom_generated::support::Extra;
use specloom_generated::uhp::{ContentPart, OutputItem, Response};

use super::{EventKind, ItemRef, StreamEvent};

/// A task's response as of the events pushed so far.
#[derive(Clone, Debug, Default)]
pub struct Fold {
    response: Option<Response>,
    next: u64,
    finished: bool,
}

/// Why events do not add up to a response.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FoldError {
    /// Events were lost or repeated. Resume the stream at `expected`.
    #[error("expected event {expected} but got event {found}")]
    Gap {
        /// The next sequence number.
        expected: u64,
        /// The sequence number that came.
        found: u64,
    },
    /// The event with this number breaks the protocol's order: it precedes `response.created`,
    /// follows a terminal event, or is about an item or part that never began.
    #[error("event {0} is out of place")]
    OutOfPlace(u64),
    /// No terminal event came. The task may still be running.
    #[error("the stream ended before the task did")]
    Unfinished,
}

impl Fold {
    /// Waits for event 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Applies the next event. Unknown events and `error` events only advance the count.
    ///
    /// # Errors
    /// [`FoldError::Gap`] or [`FoldError::OutOfPlace`]; the event is then not counted.
    pub fn push(&mut self, event: &StreamEvent) -> Result<(), FoldError> {
        let found = event.sequence_number;
        if found != self.next {
            return Err(FoldError::Gap { expected: self.next, found });
        }
        self.apply(&event.kind).ok_or(FoldError::OutOfPlace(found))?;
        self.next += 1;
        Ok(())
    }

    /// The response so far, once `response.created` has come.
    pub fn response(&self) -> Option<&Response> {
        self.response.as_ref()
    }

    /// Whether a terminal event has come.
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// The final response.
    ///
    /// # Errors
    /// [`FoldError::Unfinished`] if no terminal event has come.
    pub fn finish(self) -> Result<Response, FoldError> {
        self.response.filter(|_| self.finished).ok_or(FoldError::Unfinished)
    }

    fn apply(&mut self, kind: &EventKind) -> Option<()> {
        match (kind, &mut self.response) {
            _ if self.finished => return None,
            (EventKind::Created { response }, None) => self.response = Some((**response).clone()),
            (EventKind::Created { .. }, Some(_)) | (_, None) => return None,
            (EventKind::InProgress { response: Some(newer) }, Some(response)) => {
                let output = std::mem::take(&mut response.output);
                *response = Response { output, ..(**newer).clone() };
            }
            (_, Some(response)) => match kind.final_response() {
                Some(last) => {
                    response.clone_from(last);
                    self.finished = true;
                }
                None => apply_to_output(&mut response.output, kind)?,
            },
        }
        Some(())
    }
}

/// The text of a response's messages, with a blank line between one message and the next.
pub fn output_text(response: &Response) -> String {
    let messages = response.output.iter().filter(|item| item.r#type == "message");
    let texts = messages.map(|message| {
        let parts = message.content.iter().flatten();
        parts.filter_map(|part| part.text.as_deref()).collect::<String>()
    });
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn apply_to_output(output: &mut Vec<OutputItem>, kind: &EventKind) -> Option<()> {
    use EventKind as Kind;
    match kind {
        Kind::OutputItemAdded { output_index, item } => {
            let index = output_index.or(Some(output.len()));
            *slot(output, index, || OutputItem::new(""))? = (**item).clone();
        }
        Kind::OutputItemDone { output_index, item } => {
            let index = output_index.or_else(|| output.iter().rposition(|it| it.id == item.id));
            *slot(output, index, || OutputItem::new(""))? = (**item).clone();
        }
        Kind::ContentPartAdded { at, content_index, part } => {
            let begun = find(output, at)?.content.as_ref().map_or(0, Vec::len);
            let opened = content(output, at, content_index.or(Some(begun)))?;
            if let Some(part) = part {
                opened.clone_from(part);
            }
        }
        Kind::ContentPartDone { at, content_index, part } => {
            *content(output, at, *content_index)? = part.clone();
        }
        Kind::OutputTextDelta { at, content_index, delta } => {
            content(output, at, *content_index)?.text.get_or_insert_default().push_str(delta);
        }
        Kind::OutputTextDone { at, content_index, text } => {
            content(output, at, *content_index)?.text = Some(text.clone());
        }
        Kind::AnnotationAdded { at, content_index, annotation, .. } => {
            let annotations = &mut content(output, at, *content_index)?.annotations;
            annotations.get_or_insert_default().push((**annotation).clone());
        }
        Kind::ReasoningPartAdded { at, summary_index, part } => {
            let begun = find(output, at)?.summary.as_ref().map_or(0, Vec::len);
            let opened = summary(output, at, summary_index.or(Some(begun)))?;
            if let Some(part) = part {
                *opened = keys_of(part)?;
            }
        }
        Kind::ReasoningPartDone { at, summary_index, part } => {
            *summary(output, at, *summary_index)? = keys_of(part)?;
        }
        Kind::ReasoningTextDelta { at, summary_index, delta } => {
            let part = summary(output, at, *summary_index)?;
            match part.get_mut("text") {
                Some(Value::String(text)) => text.push_str(delta),
                _ => part.extend([("text", Value::from(delta.as_str()))]),
            }
        }
        Kind::ArgumentsDelta { at, delta } => {
            find(output, at)?.arguments.get_or_insert_default().push_str(delta);
        }
        Kind::ArgumentsDone { at, arguments } => {
            find(output, at)?.arguments = Some(arguments.clone())
        }
        _ => {}
    }
    Some(())
}

fn find<'a>(output: &'a mut [OutputItem], at: &ItemRef) -> Option<&'a mut OutputItem> {
    match (at.output_index, &at.item_id) {
        (Some(index), _) => output.get_mut(index),
        (None, Some(_)) => output.iter_mut().rfind(|item| item.id == at.item_id),
        (None, None) => output.last_mut(),
    }
}

fn content<'a>(
    output: &'a mut [OutputItem],
    at: &ItemRef,
    index: Option<usize>,
) -> Option<&'a mut ContentPart> {
    let parts = find(output, at)?.content.get_or_insert_default();
    slot(parts, index, || ContentPart::new("output_text"))
}

fn summary<'a>(
    output: &'a mut [OutputItem],
    at: &ItemRef,
    index: Option<usize>,
) -> Option<&'a mut Extra> {
    let parts = find(output, at)?.summary.get_or_insert_default();
    slot(parts, index, || Extra::from_iter([("type", Value::from("summary_text"))]))
}

/// The element at `index`, or the last. The one just past the end is made, since a server need
/// not announce a part before it sends the part's text.
fn slot<T>(list: &mut Vec<T>, index: Option<usize>, make: impl FnOnce() -> T) -> Option<&mut T> {
    let index = index.unwrap_or(list.len().saturating_sub(1));
    if index == list.len() {
        list.push(make());
    }
    list.get_mut(index)
}

/// The schema types a summary part in events, but leaves it a free object in items.
fn keys_of(part: &ContentPart) -> Option<Extra> {
    serde_json::to_value(part).and_then(serde_json::from_value).ok()
}
