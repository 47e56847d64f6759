//! Where a new task goes: into a new session, after the last turn of one, or onto a branch.

use std::sync::Arc;

use super::{
    Ending, Engine, EngineError, Harness, Input, Link, Missing, Origin, Remains, Request,
    SECRET_VARIABLE, Status, Submit, Task,
    journal::{self, Tally},
    rows,
    run::Carried,
    segment,
    task::hidden,
};
use crate::{
    driver::{Event, Exchange, Outcome, QuestionKind, SessionId, TaskId},
    store::{Json, Write, row, sql},
};

const TITLE_CHARS: usize = 80;

/// What a task's link settles.
pub(super) struct Place {
    pub harness: Arc<Harness>,
    pub session: SessionId,
    pub turn: u32,
    /// The session's last turn, or the turn to branch from.
    pub last: Option<Task>,
    /// The task whose question is passed over.
    pub voided: Option<TaskId>,
    pub input: Input,
    pub carried: Carried,
}

impl Link {
    pub(super) fn previous(&self) -> Option<TaskId> {
        match *self {
            Self::New { .. } => None,
            Self::Continue(previous) | Self::Branch(previous) | Self::Resume(previous) => {
                Some(previous)
            }
            Self::Answer { previous, .. } => Some(previous),
        }
    }
}

impl Engine {
    /// Checks the link against what is stored now.
    pub(super) async fn place(&self, submit: &Submit) -> Result<Place, EngineError> {
        let principal = &submit.principal;
        let previous = match submit.link.previous() {
            Some(id) => Some(Box::pin(self.previous(submit, id)).await?),
            None => None,
        };
        let named = previous.as_ref().map(|previous| &previous.harness);
        let harness = match named.or(submit.harness.as_ref()) {
            Some(id) => self.harness(principal, id).await?,
            None => self.default_harness(principal).await?,
        };
        let mut place = Place {
            harness,
            session: SessionId::generate(),
            turn: 1,
            last: None,
            voided: None,
            input: Input {
                prompt: submit.prompt.clone(),
                original: submit.original.clone(),
                json: submit.json.clone(),
                instructions: submit.instructions.clone(),
                ..Input::default()
            },
            carried: Carried::default(),
        };
        match (&submit.link, previous) {
            (Link::New { history }, _) => place.turn += history.len() as u32,
            (Link::Branch(_), Some(point)) => {
                let saved = point.ending.as_ref().map(|ending| ending.workspace);
                if saved != Some(Remains::Kept) || point.request.imported {
                    return Err(EngineError::BranchUnavailable);
                }
                (place.turn, place.last) = (point.turn + 1, Some(point));
            }
            (link, Some(previous)) => Box::pin(self.follow(link, previous, &mut place)).await?,
            (_, None) => {}
        }
        Ok(place)
    }

    async fn previous(&self, submit: &Submit, id: TaskId) -> Result<Task, EngineError> {
        let found = self.load(id).await?;
        let Some(previous) = found.filter(|task| task.belongs_to(&submit.principal)) else {
            return Err(match self.is_past_retention(id) {
                true => EngineError::SessionExpired,
                false => Missing::Task.into(),
            });
        };
        match &submit.harness {
            Some(named) if *named != previous.harness => {
                self.harness(&submit.principal, named).await?;
                Err(EngineError::HarnessMismatch)
            }
            _ => Ok(previous),
        }
    }

    /// Puts the task after the last turn of the session of `previous`.
    async fn follow(
        &self,
        link: &Link,
        previous: Task,
        place: &mut Place,
    ) -> Result<(), EngineError> {
        let (last, carried) = self.carried(previous.session).await?.ok_or(Missing::Session)?;
        let is_last = last == previous.id;
        let last = match is_last {
            true => previous,
            false => self.load(last).await?.ok_or(Missing::Session)?,
        };
        place.carried = carried;
        match (link, &last.ending) {
            (Link::Answer { question, text, .. }, _) => {
                let asked = last.question().filter(|_| is_last && *question == last.id);
                let asked = asked.ok_or(EngineError::InputNotPending)?;
                if rows::now() > self.question_expiry(&last) {
                    return Err(EngineError::InputExpired);
                } else if !asked.accepts(text) {
                    return Err(EngineError::InputInvalid);
                }
                answer(asked, text, place);
            }
            (Link::Resume(_), Some(ending)) if is_last && ending.is_interrupted() => {
                let cut = self.load_with_input(last.id).await?.ok_or(Missing::Task)?;
                resume(cut.1, ending.workspace, &mut place.input);
            }
            (Link::Resume(_), _) => return Err(EngineError::ResumeNotPending),
            (_, None) => return Err(EngineError::SessionBusy),
            (_, Some(_)) => place.voided = last.question().map(|_| last.id),
        }
        (place.session, place.turn) = (last.session, last.turn + 1);
        place.last = Some(last);
        Ok(())
    }

    /// Adds to `write` what gives `task` its session.
    pub(super) async fn seat(
        &self,
        submit: &Submit,
        task: &Task,
        place: &mut Place,
        write: &mut Write,
    ) -> Result<(), EngineError> {
        let (earlier, origin) = match (&submit.link, &place.last) {
            (Link::New { .. }, _) if place.harness.driver.capabilities().function => return Ok(()),
            (Link::New { history }, _) => ((1..).zip(history).map(exchanged).collect(), None),
            (Link::Branch(_), Some(point)) => {
                let (earlier, holder) = Box::pin(self.branch(point, task.session, write)).await?;
                place.carried.holder = holder;
                let origin = Origin { task: point.id, session: point.session, turn: point.turn };
                (earlier, Some(origin))
            }
            (_, last) => {
                // The sum keeps the planner off the index of visible sessions.
                let claim =
                    row("UPDATE sessions SET last_task = v.column3 FROM (VALUES {rows}) AS v
                    WHERE sessions.id = v.column1 AND sessions.last_task = v.column2
                        AND sessions.hidden + 0 = 0
                    RETURNING last_task");
                let claim = claim.bind(task.session).bind(last.as_ref().map(|last| last.id));
                write.push(claim.bind(task.id).contested(task.id));
                return Ok(());
            }
        };
        let first = earlier.first().map(|(_, input, _)| input);
        let title = first.or(submit.stored.then_some(&place.input));
        let open = row("INSERT INTO sessions
            (id, principal, harness, title, created_at, last_task, origin, holder) VALUES {rows}");
        write.push(
            open.bind(task.session)
                .bind(&task.principal)
                .bind(&task.harness)
                .bind(title.map_or_else(String::new, title_of))
                .bind(task.created_at)
                .bind(task.id)
                .bind(origin.map(Json))
                .bind(place.carried.holder)
                .parent(),
        );
        for (turn, input, ending) in earlier {
            import(write, task, turn, &input, ending);
        }
        Ok(())
    }

    /// Copies the files up to `point` into `session`. Returns the turns, and a holder if it has files.
    async fn branch(
        &self,
        point: &Task,
        session: SessionId,
        write: &mut Write,
    ) -> Result<(Vec<Earlier>, Option<TaskId>), EngineError> {
        let alive = sql("UPDATE sessions SET hidden = 0 WHERE id = $1 AND hidden = 0");
        write.push(alive.bind(point.session).required());
        self.carried(point.session).await?.ok_or(Missing::Session)?;
        let has_files = self.copy_workspace(point, session, write).await?;
        let turns = self.turns_until(point.session, point.turn).await?;
        let earlier = turns.into_iter().filter_map(|turn| {
            let mut ending = turn.task.ending?;
            ending.usage = None;
            Some((turn.task.turn, turn.input, ending))
        });
        Ok((earlier.collect(), has_files.then_some(point.id)))
    }
}

/// A turn that took place elsewhere, with its number.
type Earlier = (u32, Input, Ending);

fn exchanged((turn, exchange): (u32, &Exchange)) -> Earlier {
    let input = Input { prompt: exchange.user.clone(), ..Input::default() };
    let mut ending = Ending::new(Ok(Outcome::Completed));
    let answer = Some(&exchange.assistant).filter(|text| !text.is_empty());
    ending.output.extend(answer.cloned().map(Event::Text));
    (turn, input, ending)
}

fn import(write: &mut Write, next: &Task, turn: u32, input: &Input, mut ending: Ending) {
    let events = ending.output.drain(..).chain([Event::Ended]);
    let entries = segment::number(0, 0, events.map(|event| (next.created_at, event)));
    let mut tally = Tally::default();
    tally.add(&entries);
    tally.settle(&mut ending);
    let stored = next.request.stored;
    let task = Task {
        id: TaskId::generate(),
        turn,
        status: Status::after(&ending.verdict),
        entries: entries.len() as u64,
        request: Request { stored, imported: true, ..Request::default() },
        ending: Some(ending),
        hidden: next.hidden | hidden::IMPORTED,
        ..next.clone()
    };
    let tail = journal::tail(write, &task, &entries);
    rows::insert(write, &task, input, None, Some(tail));
    if !stored {
        super::deletion::erase_later(write, &task);
    }
}

fn title_of(input: &Input) -> String {
    let line = input.prompt.trim_start().lines().next().unwrap_or_default();
    line.trim_end().chars().take(TITLE_CHARS).collect()
}

fn answer(question: &crate::driver::Question, text: &str, place: &mut Place) {
    let input = &mut place.input;
    input.preface = format!("You asked the person: {}\n", question.prompt);
    if question.kind == QuestionKind::Secret {
        input.preface += &format!(
            "Their answer is a secret. In this turn it is in the environment variable \
             {SECRET_VARIABLE}; use it from there, and never print it."
        );
        input.answer = Some((question.clone(), String::new()));
        place.carried.secret = Some(text.to_owned());
        return;
    }
    match question.options.iter().find(|option| option.id == text) {
        Some(option) => input.preface += &format!("They chose \"{}\". Their answer:", option.label),
        None => input.preface += "Their answer:",
    }
    let gap = if input.prompt.is_empty() { "" } else { "\n\n" };
    input.prompt = [text, gap, &input.prompt].concat();
    input.answer = Some((question.clone(), text.to_owned()));
}

fn resume(cut: Input, workspace: Remains, input: &mut Input) {
    const TASK_WAS: &str = "The task was:\n";
    let files = match workspace {
        Remains::Kept => "Your files are as you left them",
        Remains::Checkpoint => "Your files are as they were before that turn",
        Remains::Lost => "Your files are gone",
    };
    // Resuming a resume names the task once, not once for each cut.
    let message = cut.message();
    let task = match cut.preface.contains(TASK_WAS) && cut.answer.is_none() {
        true => message.split_once(TASK_WAS).map_or("", |(_, task)| task),
        false => &message,
    };
    input.preface = format!(
        "Your previous turn was cut off when the server stopped. {files}, and your last step may \
         or may not have taken effect. Carry on with it. {TASK_WAS}{task}"
    );
    if workspace != Remains::Kept {
        input.files = cut.files;
    }
}
