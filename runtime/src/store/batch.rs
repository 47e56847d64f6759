//! Applies many writes inside one transaction, in as few statements as it can.

use std::collections::BTreeMap;

use super::{
    Row, Statement, StoreError, Write,
    dialect::Reply,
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
    let counts: Vec<_> = writes.iter().flat_map(|write| &write.counts).collect();
    let changes = counts.iter().map(|it| (&*it.name, it.change)).collect();
    let totals = count(connection, changes).await?;
    if counts.iter().any(|count| is_over(count, &totals, 0)) {
        return Err(StoreError::OverLimit);
    }
    for group in groups(writes, |statement| statement.stage != Stage::Plain) {
        merged(connection, &group.statements).await?;
    }
    let mut outcomes = Vec::with_capacity(writes.len());
    for write in writes {
        let mut rows = Vec::new();
        for statement in &write.statements {
            if statement.stage == Stage::Plain {
                rows.extend(merged(connection, &[statement]).await?);
            }
        }
        outcomes.push(Ok(rows));
    }
    Ok(outcomes)
}

/// Applies each of `writes` that can be applied, so that one refusal harms no other.
///
/// Other nodes wait meanwhile, and refusals come in floods when clients retry. So the usual ones
/// are found all at once, and only the rest by halving.
pub(super) async fn apart(
    connection: &mut Pooled,
    writes: &[&Write],
) -> Result<Vec<Outcome>, StoreError> {
    let mut outcomes = sift(connection, writes).await?;
    let left: Vec<_> = (0..writes.len()).filter(|&at| outcomes[at].is_ok()).collect();
    let mut parts = vec![&left[..]];
    while let Some(part) = parts.pop() {
        connection.run_text("SAVEPOINT part", &[]).await?;
        let chosen: Vec<_> = part.iter().map(|&at| writes[at]).collect();
        match together(connection, &chosen).await {
            Ok(applied) => {
                for (&at, outcome) in part.iter().zip(applied) {
                    outcomes[at] = outcome;
                }
            }
            Err(error @ StoreError::Away(_)) => return Err(error),
            Err(refusal) => {
                connection.run_text("ROLLBACK TO part", &[]).await?;
                match part.split_at(part.len() / 2) {
                    ([], &[at]) => outcomes[at] = Err(refusal),
                    (front, back) => parts.extend([back, front]),
                }
            }
        }
        connection.run_text("RELEASE part", &[]).await?;
    }
    Ok(outcomes)
}

/// Refuses the writes that lose a contested row or pass a limit. Changes nothing.
async fn sift(connection: &mut Pooled, writes: &[&Write]) -> Result<Vec<Outcome>, StoreError> {
    let counts = writes.iter().flat_map(|write| &write.counts);
    let locks = counts.map(|count| (&*count.name, 0)).collect();
    let mut totals = count(connection, locks).await?;
    let mut outcomes = vec![Ok(Vec::new()); writes.len()];
    connection.run_text("SAVEPOINT trial", &[]).await?;
    for group in groups(writes, |statement| statement.token.is_some()) {
        // Without the losers so far, or writes that want the same two rows could all lose.
        let rivals = group.statements.into_iter().zip(group.writes);
        let rivals = rivals.filter(|&(_, owner)| outcomes[owner].is_ok());
        let (statements, owners): (Vec<_>, Vec<_>) = rivals.unzip();
        for (part, owners) in statements.chunks(MOST_ROWS).zip(owners.chunks(MOST_ROWS)) {
            let mut won = run(connection, part).await?.rows;
            for (statement, &owner) in part.iter().zip(owners) {
                let token = statement.token.as_ref();
                match won.iter().position(|row| row.0.first() == token) {
                    Some(at) => drop(won.swap_remove(at)),
                    None => outcomes[owner] = Err(StoreError::Conflict),
                }
            }
        }
    }
    connection.run_text("ROLLBACK TO trial", &[]).await?;
    for (write, outcome) in writes.iter().zip(&mut outcomes) {
        let mut counts = write.counts.iter();
        if outcome.is_ok() && counts.any(|count| is_over(count, &totals, count.change)) {
            *outcome = Err(StoreError::OverLimit);
        }
        for count in write.counts.iter().filter(|_| outcome.is_ok()) {
            *totals.entry(count.name.clone()).or_default() += count.change;
        }
    }
    Ok(outcomes)
}

/// Statements of one text, and the index of each one's write.
struct Group<'a> {
    statements: Vec<&'a Statement>,
    writes: Vec<usize>,
}

fn groups<'a>(writes: &[&'a Write], wanted: fn(&Statement) -> bool) -> Vec<Group<'a>> {
    let mut groups: Vec<Group<'a>> = Vec::new();
    for (at, write) in writes.iter().enumerate() {
        for statement in write.statements.iter().filter(|each| wanted(each)) {
            let alike = |first: &Statement| {
                first.required == statement.required && first.text == statement.text
            };
            match groups.iter_mut().find(|group| alike(group.statements[0])) {
                Some(group) => {
                    group.statements.push(statement);
                    group.writes.push(at);
                }
                None => groups.push(Group { statements: vec![statement], writes: vec![at] }),
            }
        }
    }
    groups.sort_by_key(|group| group.statements[0].stage);
    groups
}

type Totals = BTreeMap<String, i64>;

fn is_over(count: &Count, totals: &Totals, more: i64) -> bool {
    let both = count.limit.zip(totals.get(&count.name));
    both.is_some_and(|(limit, total)| total + more > limit)
}

/// Changes the counters first and in order of name, so that nodes queue and do not deadlock.
async fn count(connection: &mut Pooled, changes: Vec<(&str, i64)>) -> Result<Totals, StoreError> {
    const ADD: &str = "INSERT INTO counters (name, total) VALUES {rows}
        ON CONFLICT (name) DO UPDATE SET total = counters.total + excluded.total
        RETURNING name, total";
    let mut sums = BTreeMap::<&str, i64>::new();
    for (name, change) in changes {
        *sums.entry(name).or_default() += change;
    }
    let rows = sums.into_iter().map(|(name, sum)| row(ADD).bind(name).bind(sum));
    let rows: Vec<_> = rows.collect();
    let totals = merged(connection, &rows.iter().collect::<Vec<_>>()).await?;
    let totals = totals.iter().map(|row| Ok((row.get(0)?, row.get(1)?)));
    totals.collect()
}

/// Runs statements of one text as few, each with many rows.
pub(super) async fn merged(
    connection: &mut Pooled,
    group: &[&Statement],
) -> Result<Vec<Row>, StoreError> {
    let mut rows = Vec::new();
    for part in group.chunks(MOST_ROWS) {
        let reply = run(connection, part).await?;
        if part[0].required && reply.changed < part.len() as u64 {
            return Err(StoreError::Conflict);
        }
        rows.extend(reply.rows);
    }
    Ok(rows)
}

async fn run(connection: &mut Pooled, part: &[&Statement]) -> Result<Reply, StoreError> {
    let (first, dialect) = (part[0], connection.dialect());
    let text = dialect.spell(&first.text, part.len(), first.values.len());
    let values: Vec<_> = part.iter().flat_map(|each| &each.values).collect();
    connection.run_text(&text, &values).await
}
