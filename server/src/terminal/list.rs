//! Listing harnesses and sessions.

use serde::Serialize;
use specloom_generated::uhp::operations::ListSessionsParams;
use specloom_runtime::uhp::client::Api;

use super::screen::excerpt;
use super::{Exit, Terminal};

/// The most that the protocol lets one page hold.
const PAGE: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Sessions {
    /// The most to list
    #[arg(long, default_value_t = 20, value_name = "COUNT")]
    limit: usize,
}

impl Terminal<'_> {
    pub(super) async fn harnesses(&self) -> anyhow::Result<Exit> {
        let list = self.client.call(Api::list_harnesses).await?;
        self.table(&list.harnesses, ["ID", "BASE", "MODEL", "NAME"], |it| {
            [Some(&it.id), Some(&it.base), it.default_model.as_ref(), Some(&it.name)]
        })
    }

    pub(super) async fn sessions(&self, args: &Sessions) -> anyhow::Result<Exit> {
        let (mut sessions, mut params) = (Vec::new(), ListSessionsParams::default());
        while sessions.len() < args.limit {
            params.limit = Some(PAGE.min(args.limit - sessions.len()).try_into()?);
            let page = self.client.call(|api| api.list_sessions(&params)).await?;
            params.cursor = page.next_cursor.filter(|_| !page.sessions.is_empty());
            sessions.extend(page.sessions);
            if params.cursor.is_none() {
                break;
            }
        }
        self.table(&sessions, ["ID", "HARNESS", "STATUS", "TITLE"], |it| {
            [Some(&it.id), it.harness_id.as_ref(), it.status.as_ref(), it.title.as_ref()]
        })
    }

    fn table<T: Serialize, const N: usize>(
        &self,
        items: &[T],
        headings: [&str; N],
        cells: impl Fn(&T) -> [Option<&String>; N],
    ) -> anyhow::Result<Exit> {
        if self.screen.json {
            items.iter().try_for_each(|item| self.screen.value(item))?;
            return Ok(Exit::Success);
        }
        let mut rows = vec![headings.map(String::from)];
        rows.extend(
            items
                .iter()
                .map(|item| cells(item).map(|cell| excerpt(cell.map_or("-", |it| it), 100))),
        );
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().fold(0, |width, row| row[column].chars().count().max(width))
        });
        for row in &rows {
            let line: String =
                row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            self.screen.text(&format!("{}\n", line.trim_end()))?;
        }
        Ok(Exit::Success)
    }
}
