//! What an agent asks of a person in mid-turn: a permission, or a form.

use std::collections::{BTreeMap, VecDeque};

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    CreateElicitationRequest, CreateElicitationResponse, ElicitationAcceptAction,
    ElicitationAction, ElicitationContentValue as Content, ElicitationMode, ElicitationScope,
    PermissionOptionKind as Kind, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SelectedPermissionOutcome,
};
use serde_json::Value;
use specloom_runtime::driver::{Choice, Question, QuestionKind};

use super::wire::{Inbound, Switchboard};
use crate::permission::grants;

/// A request, with the means to answer it. A failure to send is ignored: the turn learns that the
/// agent is gone from its prompt.
pub(super) enum Request {
    Permission(RequestPermissionRequest, Responder<RequestPermissionResponse>),
    Form(CreateElicitationRequest, Responder<CreateElicitationResponse>),
}

/// A request that waits for the person, one question to a turn.
pub(super) struct Interview {
    request: Request,
    /// Never empty.
    fields: VecDeque<Field>,
    answers: BTreeMap<String, Content>,
}

struct Field {
    key: String,
    json_type: String,
    question: Question,
}

impl Request {
    /// Hands the request to its session's turn, or withdraws it if there is none.
    pub(super) async fn submit(self, board: &Switchboard) {
        let session = match &self {
            Self::Permission(request, _) => request.session_id.clone(),
            Self::Form(request, _) => match &request.mode {
                ElicitationMode::Form(form) if let ElicitationScope::Session(it) = &form.scope => {
                    it.session_id.clone()
                }
                _ => return self.withdraw(),
            },
        };
        let unwanted = board.deliver(&session, Inbound::Request(Box::new(self))).await;
        if let Some(Inbound::Request(request)) = unwanted {
            request.withdraw();
        }
    }

    /// Tells the agent that no answer will come.
    pub(super) fn withdraw(self) {
        let _ = match self {
            Self::Permission(_, responder) => responder
                .respond(RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled)),
            Self::Form(_, responder) => {
                responder.respond(CreateElicitationResponse::new(ElicitationAction::Cancel))
            }
        };
    }

    /// Grants or refuses a permission, for this once if the agent offers that.
    pub(super) fn decide(self, granted: bool) {
        let kinds = match granted {
            true => [Kind::AllowOnce, Kind::AllowAlways],
            false => [Kind::RejectOnce, Kind::RejectAlways],
        };
        let Self::Permission(request, responder) = self else {
            return self.withdraw();
        };
        let offered = |kind: &Kind| request.options.iter().find(|it| it.kind == *kind);
        let outcome =
            kinds.iter().find_map(offered).map_or(RequestPermissionOutcome::Cancelled, |it| {
                RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                    it.option_id.clone(),
                ))
            });
        let _ = responder.respond(RequestPermissionResponse::new(outcome));
    }
}

impl Interview {
    pub(super) fn of_permission(request: Request, question: Question) -> Self {
        let (key, json_type) = Default::default();
        let field = Field { key, json_type, question };
        Self { request, fields: [field].into(), answers: BTreeMap::new() }
    }

    /// Asks for a form's required fields or, if it has none, for its choices or its first field.
    pub(super) fn of_form(request: Request) -> Self {
        let (message, schema) = match &request {
            Request::Form(form, _) => {
                let mut params = serde_json::to_value(form).unwrap_or_default();
                (form.message.clone(), params["requestedSchema"].take())
            }
            Request::Permission(..) => Default::default(),
        };
        let required = schema["required"].as_array().filter(|it| !it.is_empty());
        let properties = schema["properties"].as_object().into_iter().flatten();
        let mut fields: VecDeque<_> =
            properties.map(|(key, it)| field(key, it, &message)).collect();
        if let Some(required) = required {
            fields.retain(|it| required.iter().any(|name| *name == it.key));
        } else if fields.iter().any(|it| it.question.kind == QuestionKind::Choice) {
            fields.retain(|it| it.question.kind == QuestionKind::Choice);
        } else {
            fields.truncate(1);
        }
        if fields.is_empty() {
            fields.push_back(field("", &serde_json::json!({"type": "boolean"}), &message));
        }
        Self { request, fields, answers: BTreeMap::new() }
    }

    pub(super) fn question(&self) -> &Question {
        &self.fields[0].question
    }

    /// Takes the answer to the current question. Returns the interview if it has more to ask.
    pub(super) fn answer(mut self, text: &str) -> Option<Self> {
        let field = self.fields.pop_front()?;
        let content = match &*field.json_type {
            "boolean" => Content::Boolean(grants(text)),
            "array" => Content::StringArray(vec![text.to_owned()]),
            "integer" if let Ok(number) = text.trim().parse() => Content::Integer(number),
            "number" if let Ok(number) = text.trim().parse() => Content::Number(number),
            _ => Content::String(text.to_owned()),
        };
        // A field with no key stands for the request as a whole.
        let refused = field.key.is_empty() && !grants(text);
        if !field.key.is_empty() {
            self.answers.insert(field.key, content);
        }
        if !self.fields.is_empty() {
            return Some(self);
        }
        match self.request {
            Request::Form(_, responder) => {
                let action = match refused {
                    true => ElicitationAction::Decline,
                    false => ElicitationAcceptAction::new().content(self.answers).into(),
                };
                let _ = responder.respond(CreateElicitationResponse::new(action));
            }
            permission => permission.decide(!refused),
        }
        None
    }

    pub(super) fn withdraw(self) {
        self.request.withdraw();
    }
}

fn field(key: &str, schema: &Value, message: &str) -> Field {
    let text = |value: &Value| value.as_str().map(String::from);
    let lists = [schema, &schema["items"]].into_iter();
    let listed = lists.flat_map(|it| [&it["enum"], &it["oneOf"], &it["anyOf"]]);
    let options: Vec<_> = (listed.filter_map(Value::as_array).flatten())
        .filter_map(|option| {
            let id = text(option).or_else(|| text(&option["const"]))?;
            let label = text(&option["title"]).unwrap_or_else(|| id.clone());
            Some(Choice { id, label })
        })
        .collect();
    let json_type = text(&schema["type"]).unwrap_or_default();
    let kind = match &*json_type {
        _ if !options.is_empty() => QuestionKind::Choice,
        "boolean" => QuestionKind::Confirm,
        _ => QuestionKind::FreeText,
    };
    let prompt = match text(&schema["description"]).or_else(|| text(&schema["title"])) {
        Some(about) if about != message => format!("{message}\n{about}"),
        _ => message.to_owned(),
    };
    Field { key: key.to_owned(), json_type, question: Question { kind, prompt, options } }
}
