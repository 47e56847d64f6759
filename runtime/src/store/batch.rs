//! Applies many writes inside one transaction, in as few statements as it can.

use std::collections::BTreeMap;

use super::{
    Row, Statement, StoreError, Write,
    pool::Pooled,
    row,
    statement::{Count, Stage},
};

/// Rows in one statement. Each count up to this is a prepared statement of its own.
const MOST_ROWS: usize = 32;

pub(super) type Outcome = Result<Vec<Row>, StoreError>;

/// Applies all of `writes`. If one fails, the transaction must be undone.
pub(super) async fn together(
    connection: &mut Pooled,
    writes: &[&Write],
) -> Result<Vec<Outcome>, StoreError> {
    count(connection, writes.iter().flat_map(|write| &write.counts)).await?;
    let mut groups: Vec<Vec<&Statement>> = Vec::new();
    let statements = writes.iter().flat_map(|write| &write.statements);
    for statement in statements.filter(|statement| statement.stage != Stage::Plain) {
        let alike = |first: &Statement| {
            first.required == statement.required && first.text == statement.text
        };
        match groups.iter_mut().find(|group| alike(group[0])) {
            Some(group) => group.push(statement),
            None => groups.push(vec![statement]),
        }
    }
    groups.sort_by_key(|group| group[0].stage);
    for group in groups {
        merged(connection, &group).await?;
    }
    let mut outcomes = Vec::with_capacity(writes.len());
    for write in writes {
        let mut rows = Vec::new();
        for statement in write
            .statements
            .iter()
            .filter(|each| each.stage == Stage::Plain)
        {
            rows.extend(merged(connection, &[statement]).await?);
        }
        outcomes.push(Ok(rows));
    }
    Ok(outcomes)
}

/// Applies each of `writes` that can be applied, so that one refusal harms no other.
pub(super) async fn apart(
    connection: &mut Pooled,
    writes: &[&Write],
) -> Result<Vec<Outcome>, StoreError> {
    let counts = writes.iter().flat_map(|write| &write.counts);
    let locks: Vec<_> = counts
        .map(|count| Count {
            name: count.name.clone(),
            change: 0,
            limit: None,
        })
        .collect();
    count(connection, locks.iter()).await?;
    let mut outcomes = Vec::with_capacity(writes.len());
    // A part that fails is halved, so a few refusals cost a few statements.
    let (front, back) = writes.split_at(writes.len() / 2);
    let mut parts = vec![back, front];
    while let Some(part) = parts.pop() {
        connection.run_text("SAVEPOINT one", &[]).await?;
        match together(connection, part).await {
            Ok(outcome) => outcomes.extend(outcome),
            Err(error @ StoreError::Away(_)) => return Err(error),
            Err(refusal) => {
                connection.run_text("ROLLBACK TO one", &[]).await?;
                match part.split_at(part.len() / 2) {
                    ([], _) => outcomes.push(Err(refusal)),
                    (front, back) => parts.extend([back, front]),
                }
            }
        }
        connection.run_text("RELEASE one", &[]).await?;
    }
    Ok(outcomes)
}

/// Changes the counters first and in order of name, so that nodes queue and do not deadlock.
async fn count(
    connection: &mut Pooled,
    counts: impl Iterator<Item = &Count>,
) -> Result<(), StoreError> {
    let mut totals: BTreeMap<&str, (i64, Option<i64>)> = BTreeMap::new();
    for count in counts {
        let (change, limit) = totals.entry(&count.name).or_default();
        *change += count.change;
        *limit = limit.or(count.limit);
    }
    const ADD: &str = "INSERT INTO counters (name, total) VALUES {rows}
        ON CONFLICT (name) DO UPDATE SET total = counters.total + excluded.total
        RETURNING name, total";
    let rows: Vec<_> = totals
        .iter()
        .map(|(name, (change, _))| row(ADD).bind(*name).bind(*change))
        .collect();
    for row in merged(connection, &rows.iter().collect::<Vec<_>>()).await? {
        if let Some((_, Some(limit))) = totals.get(row.get::<String>(0)?.as_str())
            && row.get::<i64>(1)? > *limit
        {
            return Err(StoreError::OverLimit);
        }
    }
    Ok(())
}

/// Runs statements of one text as few, each with many rows.
pub(super) async fn merged(
    connection: &mut Pooled,
    group: &[&Statement],
) -> Result<Vec<Row>, StoreError> {
    let mut rows = Vec::new();
    for part in group.chunks(MOST_ROWS) {
        let first = part[0];
        let text = connection
            .dialect()
            .spell(&first.text, part.len(), first.values.len());
        let values: Vec<_> = part
            .iter()
            .flat_map(|statement| &statement.values)
            .collect();
        let reply = connection.run_text(&text, &values).await?;
        if first.required && reply.changed < part.len() as u64 {
            return Err(StoreError::Conflict);
        }
        rows.extend(reply.rows);
    }
    Ok(rows)
}
