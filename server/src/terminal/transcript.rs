//! Shows a task's events as they come.

use std::collections::HashMap;
use std::io;

use specloom_generated::uhp::OutputItem;
use specloom_runtime::uhp::{EventKind, ItemRef};

use super::screen::{CYAN, DIM, Screen, YELLOW, excerpt};

/// The most characters shown of a tool's arguments or result.
const TOOL_WIDTH: usize = 160;

/// What has been shown of one task. A server need send no deltas, and a stream that it cannot
/// replay loses some, so each whole item brings whatever is still missing.
pub(super) struct Transcript<'a> {
    screen: &'a Screen,
    indexes: HashMap<String, usize>,
    shown: HashMap<usize, Shown>,
    /// How many items have begun.
    begun: usize,
}

#[derive(Default)]
struct Shown {
    bytes: usize,
    whole: bool,
}

impl<'a> Transcript<'a> {
    pub(super) fn new(screen: &'a Screen) -> Self {
        Self { screen, indexes: HashMap::new(), shown: HashMap::new(), begun: 0 }
    }

    pub(super) fn show(&mut self, event: &EventKind) -> io::Result<()> {
        match event {
            EventKind::OutputItemAdded { output_index, item } => {
                let index = output_index.unwrap_or(self.begun);
                self.begun += 1;
                self.indexes.extend(item.id.clone().map(|id| (id, index)));
            }
            EventKind::OutputTextDelta { at, delta, .. } => {
                self.entry(at).bytes += delta.len();
                self.screen.text(delta)?;
            }
            EventKind::ReasoningTextDelta { at, delta, .. } => {
                self.entry(at).bytes += delta.len();
                self.screen.aside(DIM, delta);
            }
            EventKind::OutputItemDone { output_index, item } => {
                self.complete(*output_index, item)?
            }
            EventKind::Error { message, .. } => {
                self.screen.note(YELLOW, &format!("warning: {message}"))
            }
            _ => {
                let output = event.final_response().into_iter().flat_map(|it| &it.output);
                output
                    .enumerate()
                    .try_for_each(|(index, item)| self.complete(Some(index), item))?;
            }
        }
        Ok(())
    }

    fn entry(&mut self, at: &ItemRef) -> &mut Shown {
        let by_id = at.item_id.as_ref().and_then(|id| self.indexes.get(id)).copied();
        self.shown
            .entry(by_id.or(at.output_index).unwrap_or(self.begun.saturating_sub(1)))
            .or_default()
    }

    fn complete(&mut self, index: Option<usize>, item: &OutputItem) -> io::Result<()> {
        let screen = self.screen;
        let shown = self.entry(&ItemRef { item_id: item.id.clone(), output_index: index });
        if std::mem::replace(&mut shown.whole, true) {
            return Ok(());
        }
        let rest = |text: String| text.get(shown.bytes..).unwrap_or_default().to_owned();
        let brief =
            |text: &Option<String>| excerpt(text.as_deref().unwrap_or_default(), TOOL_WIDTH);
        match item.r#type.as_str() {
            "message" => {
                let parts = || item.content.iter().flatten();
                screen.text(&rest(parts().filter_map(|part| part.text.as_deref()).collect()))?;
                let cited = parts().flat_map(|part| part.annotations.iter().flatten());
                cited
                    .for_each(|file| screen.note(DIM, &format!("file: {}", brief(&file.filename))));
            }
            "reasoning" => {
                let parts = item.summary.iter().flatten();
                screen.aside(
                    DIM,
                    &rest(parts.filter_map(|part| part.get("text")?.as_str()).collect()),
                );
            }
            "function_call" => {
                screen.note(CYAN, &format!("> {} {}", brief(&item.name), brief(&item.arguments)))
            }
            "function_call_output" => screen.note(DIM, &format!("< {}", brief(&item.output))),
            _ => {}
        }
        screen.end_line();
        Ok(())
    }
}
