//! Choosing a session's model, which ACP makes one of its config options.

use agent_client_protocol::v1::schema::{
    SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelect,
    SessionConfigSelectOptions, SessionConfigValueId, SetSessionConfigOptionRequest,
};
use specloom_runtime::driver::{Failure, FailureKind, Sink};

use super::session::Session;

/// Switches to `wanted`. If no model is wanted, or the agent lacks it, reports the one that runs.
pub(super) async fn choose(
    session: &mut Session,
    wanted: Option<&str>,
    sink: &Sink,
) -> Result<(), Failure> {
    let Some((option, select)) = model_option(&session.options) else {
        return Ok(());
    };
    let Some(wanted) = wanted else {
        sink.model(name(&select.current_value));
        return Ok(());
    };
    let value = find(select, wanted);
    if value == select.current_value {
        return Ok(());
    }
    let request = SetSessionConfigOptionRequest::new(session.id.clone(), option.id.clone(), value);
    match session.agent.call(request).await {
        Ok(response) => session.options = response.config_options,
        Err(failure) if failure.kind == FailureKind::Harness => {
            let running = name(&select.current_value);
            sink.model(&running);
            sink.notice(format!("The agent has no model `{wanted}`, and runs `{running}`.")).await;
        }
        Err(failure) => return Err(failure),
    }
    Ok(())
}

fn model_option(
    options: &[SessionConfigOption],
) -> Option<(&SessionConfigOption, &SessionConfigSelect)> {
    options.iter().find_map(|option| match (&option.category, &option.kind) {
        (Some(SessionConfigOptionCategory::Model), SessionConfigKind::Select(it)) => {
            Some((option, it))
        }
        _ => None,
    })
}

/// The value that is `wanted`, perhaps behind a provider's prefix or under that display name.
fn find(select: &SessionConfigSelect, wanted: &str) -> SessionConfigValueId {
    let offered: Vec<_> = match &select.options {
        SessionConfigSelectOptions::Ungrouped(options) => options.iter().collect(),
        SessionConfigSelectOptions::Grouped(groups) => {
            groups.iter().flat_map(|it| &it.options).collect()
        }
        _ => Vec::new(),
    };
    let suffix = format!("/{wanted}");
    (offered.iter().find(|it| name(&it.value) == wanted))
        .or_else(|| {
            offered.iter().find(|it| name(&it.value).ends_with(&suffix) || it.name == wanted)
        })
        .map_or_else(|| SessionConfigValueId::new(wanted), |it| it.value.clone())
}

/// A model as tasks name it. One agent spells `provider/model` as a JSON list.
fn name(value: &SessionConfigValueId) -> String {
    serde_json::from_str(&value.0)
        .map_or_else(|_| value.to_string(), |parts: Vec<String>| parts.join("/"))
}
