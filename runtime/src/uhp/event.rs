//! A task's events as a union on `type` (ruling `event-is-a-union`).

use serde::de::{self, DeserializeOwned};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use specloom_generated::support::{Extra, Field};
use specloom_generated::uhp::{Annotation, ContentPart, OutputItem, Response, ResponseStatus};

/// One event of a task's stream.
///
/// An unfamiliar `type` decodes as [`EventKind::Unknown`] and is written back whole. A familiar
/// one that lacks a field it must carry is an error.
#[derive(Clone, Debug, PartialEq)]
pub struct StreamEvent {
    /// Its position in the stream, from 0 and without gaps.
    pub sequence_number: u64,
    /// What happened.
    pub kind: EventKind,
    /// The keys that its type does not carry.
    pub extra: Extra,
}

impl StreamEvent {
    /// An event with no extra keys.
    pub fn new(sequence_number: u64, kind: EventKind) -> Self {
        Self { sequence_number, kind, extra: Extra::new() }
    }
}

/// The output item that an event is about. The protocol obliges a server to send neither key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ItemRef {
    /// The item's id.
    pub item_id: Option<String>,
    /// The item's position in the response's `output`.
    pub output_index: Option<usize>,
}

impl ItemRef {
    /// Names an item in both ways.
    pub fn new(item_id: impl Into<String>, output_index: usize) -> Self {
        Self { item_id: Some(item_id.into()), output_index: Some(output_index) }
    }
}

/// Defines the union and its wire form from one table. A field's name is its key.
macro_rules! kinds {
    ($($(#[$doc:meta])* $variant:ident = $name:literal {
        $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
    })*) => {
        /// An event's type, with the fields that it carries.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum EventKind {
            $(
                #[doc = concat!("`", $name, "`:")]
                $(#[$doc])*
                $variant { $($(#[$field_doc])* $field: $type,)* },
            )*
            /// Any other type. Its fields are in [`StreamEvent::extra`].
            Unknown {
                /// The event's `type`.
                name: String,
            },
        }

        impl EventKind {
            /// The `type` of every variant but `Unknown`.
            pub const NAMES: &[&str] = &[$($name),*];

            /// The event's `type`.
            pub fn name(&self) -> &str {
                match self {
                    $(Self::$variant { .. } => $name,)*
                    Self::Unknown { name } => name,
                }
            }

            fn take(name: String, keys: &mut Extra) -> serde_json::Result<Self> {
                Ok(match name.as_str() {
                    $($name => Self::$variant { $($field: Slot::take(keys, stringify!($field))?,)* },)*
                    _ => Self::Unknown { name },
                })
            }

            fn put<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
                match self {
                    $(Self::$variant { $($field),* } => { $($field.put(map, stringify!($field))?;)* })*
                    Self::Unknown { .. } => {}
                }
                Ok(())
            }
        }
    };
}

kinds! {
    /// the task was accepted. Always the first event.
    Created = "response.created" {
        /// The response, with no output yet.
        response: Box<Response>,
    }
    /// the agent has started.
    InProgress = "response.in_progress" {
        /// The response so far.
        response: Option<Box<Response>>,
    }
    /// an item begins.
    OutputItemAdded = "response.output_item.added" {
        /// Its position in `output`.
        output_index: Option<usize>,
        /// The item, without what later events will add.
        item: Box<OutputItem>,
    }
    /// an item is whole.
    OutputItemDone = "response.output_item.done" {
        /// Its position in `output`.
        output_index: Option<usize>,
        /// The finished item.
        item: Box<OutputItem>,
    }
    /// a part of a message begins.
    ContentPartAdded = "response.content_part.added" {
        /// The message.
        at: ItemRef,
        /// The part's position in `content`.
        content_index: Option<usize>,
        /// The part, with no text yet.
        part: Option<ContentPart>,
    }
    /// a part of a message is whole.
    ContentPartDone = "response.content_part.done" {
        /// The message.
        at: ItemRef,
        /// The part's position in `content`.
        content_index: Option<usize>,
        /// The finished part.
        part: ContentPart,
    }
    /// a part's text grows.
    OutputTextDelta = "response.output_text.delta" {
        /// The message.
        at: ItemRef,
        /// The part's position in `content`.
        content_index: Option<usize>,
        /// The text to append.
        delta: String,
    }
    /// a part's text is whole.
    OutputTextDone = "response.output_text.done" {
        /// The message.
        at: ItemRef,
        /// The part's position in `content`.
        content_index: Option<usize>,
        /// All of its text.
        text: String,
    }
    /// a part cites an artifact.
    AnnotationAdded = "response.output_text.annotation.added" {
        /// The message.
        at: ItemRef,
        /// The part's position in `content`.
        content_index: Option<usize>,
        /// The citation's position in `annotations`.
        annotation_index: Option<usize>,
        /// The citation.
        annotation: Box<Annotation>,
    }
    /// a part of a reasoning summary begins.
    ReasoningPartAdded = "response.reasoning_summary_part.added" {
        /// The reasoning item.
        at: ItemRef,
        /// The part's position in `summary`.
        summary_index: Option<usize>,
        /// The part, with no text yet.
        part: Option<ContentPart>,
    }
    /// a reasoning summary grows.
    ReasoningTextDelta = "response.reasoning_summary_text.delta" {
        /// The reasoning item.
        at: ItemRef,
        /// The part's position in `summary`.
        summary_index: Option<usize>,
        /// The text to append.
        delta: String,
    }
    /// a part of a reasoning summary is whole.
    ReasoningPartDone = "response.reasoning_summary_part.done" {
        /// The reasoning item.
        at: ItemRef,
        /// The part's position in `summary`.
        summary_index: Option<usize>,
        /// The finished part.
        part: ContentPart,
    }
    /// a tool call's arguments grow.
    ArgumentsDelta = "response.function_call_arguments.delta" {
        /// The tool call.
        at: ItemRef,
        /// The JSON text to append.
        delta: String,
    }
    /// a tool call's arguments are whole.
    ArgumentsDone = "response.function_call_arguments.done" {
        /// The tool call.
        at: ItemRef,
        /// All of the JSON text.
        arguments: String,
    }
    /// the task succeeded. Terminal.
    Completed = "response.completed" {
        /// The final response.
        response: Box<Response>,
    }
    /// the task stopped at a budget or on a question. Terminal.
    Incomplete = "response.incomplete" {
        /// The final response.
        response: Box<Response>,
    }
    /// the task failed or was cancelled; the response's status says which. Terminal.
    Failed = "response.failed" {
        /// The final response.
        response: Box<Response>,
    }
    /// something went wrong, and the stream goes on.
    Error = "error" {
        /// The reason, as in an error envelope.
        code: String,
        /// A sentence for people.
        message: String,
        /// The field at fault.
        param: Field<String>,
    }
}

impl EventKind {
    /// The event that ends the stream of a finished task (ruling `cancellation-has-no-event`).
    pub fn for_final(response: Response) -> Self {
        let response = Box::new(response);
        match response.status {
            ResponseStatus::Completed => Self::Completed { response },
            ResponseStatus::Incomplete => Self::Incomplete { response },
            _ => Self::Failed { response },
        }
    }

    /// The finished response, if this is a stream's last event.
    pub fn final_response(&self) -> Option<&Response> {
        match self {
            Self::Completed { response }
            | Self::Incomplete { response }
            | Self::Failed { response } => Some(response),
            _ => None,
        }
    }

    /// Whether this is a stream's last event.
    pub fn is_terminal(&self) -> bool {
        self.final_response().is_some()
    }
}

impl Serialize for StreamEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("type", self.kind.name())?;
        map.serialize_entry("sequence_number", &self.sequence_number)?;
        self.kind.put(&mut map)?;
        for (key, value) in &self.extra {
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}

// Not through the generated `Event`: an unfamiliar type may give a familiar key another shape.
impl<'de> Deserialize<'de> for StreamEvent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let from_keys = |mut extra| {
            let name = required(&mut extra, "type")?;
            let sequence_number = required(&mut extra, "sequence_number")?;
            let kind = EventKind::take(name, &mut extra)?;
            serde_json::Result::Ok(Self { sequence_number, kind, extra })
        };
        from_keys(Extra::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// How a variant's field sits among an event's keys.
trait Slot: Sized {
    fn take(keys: &mut Extra, key: &'static str) -> serde_json::Result<Self>;
    fn put<M: SerializeMap>(&self, map: &mut M, key: &str) -> Result<(), M::Error>;
}

fn required<T: DeserializeOwned>(keys: &mut Extra, key: &'static str) -> serde_json::Result<T> {
    let value = keys.remove(key).ok_or_else(|| de::Error::missing_field(key))?;
    serde_json::from_value(value).map_err(|error| de::Error::custom(format!("{key}: {error}")))
}

/// The types of fields that a variant cannot do without.
trait Required: Serialize + DeserializeOwned {}
impl Required for String {}
impl Required for usize {}
impl Required for ContentPart {}
impl<T: Serialize + DeserializeOwned> Required for Box<T> {}

impl<T: Required> Slot for T {
    fn take(keys: &mut Extra, key: &'static str) -> serde_json::Result<Self> {
        required(keys, key)
    }

    fn put<M: SerializeMap>(&self, map: &mut M, key: &str) -> Result<(), M::Error> {
        map.serialize_entry(key, self)
    }
}

impl<T: Required> Slot for Option<T> {
    fn take(keys: &mut Extra, key: &'static str) -> serde_json::Result<Self> {
        match keys.get(key) {
            // A null stays among the extra keys, so that it is written back.
            None | Some(Value::Null) => Ok(None),
            Some(_) => required(keys, key).map(Some),
        }
    }

    fn put<M: SerializeMap>(&self, map: &mut M, key: &str) -> Result<(), M::Error> {
        self.as_ref().map_or(Ok(()), |value| value.put(map, key))
    }
}

impl Slot for Field<String> {
    fn take(keys: &mut Extra, key: &'static str) -> serde_json::Result<Self> {
        if keys.contains_key(key) { required(keys, key) } else { Ok(Self::Absent) }
    }

    fn put<M: SerializeMap>(&self, map: &mut M, key: &str) -> Result<(), M::Error> {
        if self.is_absent() { Ok(()) } else { map.serialize_entry(key, self) }
    }
}

impl Slot for ItemRef {
    fn take(keys: &mut Extra, _: &'static str) -> serde_json::Result<Self> {
        let item_id = Slot::take(keys, "item_id")?;
        let output_index = Slot::take(keys, "output_index")?;
        Ok(Self { item_id, output_index })
    }

    fn put<M: SerializeMap>(&self, map: &mut M, _: &str) -> Result<(), M::Error> {
        self.item_id.put(map, "item_id")?;
        self.output_index.put(map, "output_index")
    }
}
