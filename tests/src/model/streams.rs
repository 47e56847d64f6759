//! An answer as each vendor's event stream.

use serde_json::{Value, json};

use super::decide::Answer;

const INPUT_TOKENS: u32 = 100;
const OUTPUT_TOKENS: u32 = 10;

/// OpenAI's Chat Completions.
pub(super) fn chat(model: &Value, answer: &Answer) -> String {
    let (deltas, finish): (Vec<_>, _) = match answer {
        Answer::Text { thought, text } => {
            let thought = thought.iter().map(|it| json!({"reasoning_content": it}));
            (thought.chain(words(text).map(|it| json!({"content": it}))).collect(), "stop")
        }
        Answer::Call { tool, arguments } => {
            let function = json!({"name": tool, "arguments": arguments.to_string()});
            let call =
                json!({"index": 0, "id": id("call"), "type": "function", "function": function});
            (vec![json!({"tool_calls": [call]})], "tool_calls")
        }
        Answer::Script(_) => unreachable!("only Responses offers scripts"),
    };
    let completion = id("chatcmpl");
    let chunk = |delta: Value, finish: Option<&str>| {
        let usage = finish.map(|_| {
            json!({
                "prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            })
        });
        let chunk = json!({
            "id": completion, "object": "chat.completion.chunk", "created": 1, "model": model,
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}], "usage": usage,
        });
        format!("data: {chunk}\n\n")
    };
    let body: String = deltas.into_iter().map(|delta| chunk(delta, None)).collect();
    let (first, last) = (chunk(json!({"role": "assistant"}), None), chunk(json!({}), Some(finish)));
    format!("{first}{body}{last}data: [DONE]\n\n")
}

/// Anthropic's Messages.
pub(super) fn messages(model: &Value, answer: &Answer) -> String {
    let (block, deltas, stop): (_, Vec<_>, _) = match answer {
        Answer::Text { text, .. } => {
            let deltas = words(text).map(|it| json!({"type": "text_delta", "text": it}));
            (json!({"type": "text", "text": ""}), deltas.collect(), "end_turn")
        }
        Answer::Call { tool, arguments } => (
            json!({"type": "tool_use", "id": id("toolu"), "name": tool, "input": {}}),
            vec![json!({"type": "input_json_delta", "partial_json": arguments.to_string()})],
            "tool_use",
        ),
        Answer::Script(_) => unreachable!("only Responses offers scripts"),
    };
    let message = json!({
        "id": id("msg"), "type": "message", "role": "assistant", "model": model, "content": [],
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 0},
    });
    let opening = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
    ];
    let deltas = deltas
        .into_iter()
        .map(|it| json!({"type": "content_block_delta", "index": 0, "delta": it}));
    let closing = [
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}}),
        json!({"type": "message_stop"}),
    ];
    opening.into_iter().chain(deltas).chain(closing).map(named).collect()
}

/// OpenAI's Responses.
pub(super) fn responses(model: &Value, answer: &Answer) -> String {
    let (response, item_id) = (id("resp"), id("item"));
    let mut events = vec![json!({"type": "response.created", "response": {"id": response}})];
    let item = match answer {
        Answer::Text { text, .. } => {
            let mut item =
                json!({"type": "message", "id": item_id, "role": "assistant", "content": []});
            events.push(
                json!({"type": "response.output_item.added", "output_index": 0, "item": item}),
            );
            events.extend(words(text).map(|delta| {
                json!({"type": "response.output_text.delta", "item_id": item_id, "delta": delta})
            }));
            item["content"] = json!([{"type": "output_text", "text": text}]);
            item
        }
        Answer::Call { tool, arguments } => json!({
            "type": "function_call", "id": item_id, "call_id": id("call"),
            "name": tool, "arguments": arguments.to_string(),
        }),
        Answer::Script(code) => json!({
            "type": "custom_tool_call", "id": item_id, "call_id": id("call"),
            "name": "exec", "input": code,
        }),
    };
    let usage = json!({
        "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    events.push(json!({"type": "response.output_item.done", "output_index": 0, "item": item}));
    let response = json!({"id": response, "model": model, "usage": usage});
    events.push(json!({"type": "response.completed", "response": response}));
    events.into_iter().map(named).collect()
}

fn named(event: Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(' ')
}

fn id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}
