//! The plain English that the stand-in agent and the mock model understand.

use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};
use serde_json::{Value, json};

/// One thing that a prompt asks for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    Reply(String),
    Think(String),
    Count(u32, u32),
    Wait(Duration),
    Write {
        name: String,
        text: String,
    },
    /// Runs a shell line, and replies with its output.
    Run(String),
    /// Calls a tool, and replies with its answer unless the prompt goes on to say what to reply.
    Call {
        tool: String,
        arguments: Value,
        until: Option<String>,
    },
    /// What to reply in the next turn, and whether to add what that turn says.
    OnAnswer {
        word: String,
        with_answer: bool,
    },
    Remember(String),
    Recall,
    ReadAttachments,
    RepeatInstructions,
    ListTools,
    AskPermission(String),
    AskChoice(String, String),
    AskModel(String),
    Misbehave(String),
}

type Rule = (Regex, fn(&Captures) -> Step);

/// To the end of the sentence.
const REST: &str = r"(.+?)(?:\.\s|\.?$)";

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let rule = |pattern: &str, step: fn(&Captures) -> Step| {
        let pattern = format!("(?i)^(?:then )?{}", pattern.replace("{REST}", REST));
        // Unicode's word class takes long to compile, and each test starts an agent.
        (Regex::new(&pattern.replace(r"\w", "[[:word:]]")).unwrap(), step)
    };
    vec![
        rule(r"reply with (?:exactly:|the word) {REST}", |it| Step::Reply(it[1].into())),
        rule(r"reply with [^.]*attached file", |_| Step::ReadAttachments),
        rule(r"reply (\w+)\.", |it| Step::Reply(it[1].into())),
        rule(r"think: {REST}", |it| Step::Think(it[1].into())),
        rule(r"count slowly from (\d{1,6}) to (\d{1,6})", |it| {
            Step::Count(number(&it[1]), number(&it[2]))
        }),
        rule(r"wait (\w+) seconds?,?", |it| Step::Wait(Duration::from_secs(number(&it[1]).into()))),
        rule(
            r"(?:create|replace) (?:a file named )?(\S+) (?:containing|with) (?:exactly:? )?{REST}",
            |it| Step::Write { name: it[1].into(), text: it[2].into() },
        ),
        rule(r"run(?: this shell command[^:]*)?: (.+)", |it| Step::Run(it[1].into())),
        rule(r"call the tool (\S+) with (\{.*\})", |it| {
            call(it, serde_json::from_str(&it[2]).unwrap())
        }),
        rule(r"call the tool (\S+) with the text (\S+)", |it| call(it, json!({"text": it[2]}))),
        rule(
            r#"call the tool (\S+) with the argument "(\w+)" set to (\S+)\. .*until it says (.+?),"#,
            |it| Step::Call {
                tool: it[1].into(),
                arguments: json!({&it[2]: it[3]}),
                until: Some(it[4].into()),
            },
        ),
        rule(
            r#"call the tool (\S+) exactly once, with kind "(\w+)"\W*(?:and )?prompt "(.+?)"([^.]*)"#,
            |it| {
                let ids = it[4].split('"').skip(1).step_by(2);
                let options: Vec<_> = ids.map(|id| json!({"id": id, "label": id})).collect();
                call(it, json!({"kind": it[2], "prompt": it[3], "options": options}))
            },
        ),
        rule(r"when the answer arrives, reply with the single word (\w+)( followed by)?", |it| {
            Step::OnAnswer { word: it[1].into(), with_answer: it.get(2).is_some() }
        }),
        rule(r"remember the word (\w+)", |it| Step::Remember(it[1].into())),
        rule(r"which word did I ask you to remember", |_| Step::Recall),
        rule(r"repeat your instructions", |_| Step::RepeatInstructions),
        rule(r"list your tools", |_| Step::ListTools),
        rule(r"ask permission to use (\w+)", |it| Step::AskPermission(it[1].into())),
        rule(r"ask me to choose between (\w+) and (\w+)", |it| {
            Step::AskChoice(it[1].into(), it[2].into())
        }),
        rule(r"ask the model: (.+)", |it| Step::AskModel(it[1].into())),
        rule(r"misbehave: {REST}", |it| Step::Misbehave(it[1].into())),
    ]
});

/// The steps of `prompt`, in order. Sentences that are not understood are passed over.
pub(crate) fn steps(prompt: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for mut rest in prompt.lines().map(str::trim) {
        while !rest.is_empty() {
            let matched = RULES.iter().find_map(|(rule, step)| Some((rule.captures(rest)?, step)));
            let length = match matched {
                Some((captures, step)) => {
                    steps.push(step(&captures));
                    captures[0].len()
                }
                None => rest.find(". ").map_or(rest.len(), |at| at + 1),
            };
            rest = rest[length..].trim_start();
        }
    }
    steps
}

/// The word that `conversation` last asked to have remembered.
pub(crate) fn remembered(conversation: &str) -> String {
    let (_, rest) = conversation.rsplit_once("Remember the word ").unwrap_or(("", "nothing"));
    rest.chars().take_while(|it| it.is_alphanumeric()).collect()
}

fn call(captures: &Captures, arguments: Value) -> Step {
    Step::Call { tool: captures[1].into(), arguments, until: None }
}

fn number(word: &str) -> u32 {
    let words = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let spelled = (1..).zip(words).find(|(_, it)| *it == word).map(|(number, _)| number);
    spelled.or_else(|| word.parse().ok()).unwrap_or(1)
}
