//! The ways in which the agent can be asked to misbehave.

use std::future::pending;
use std::io::Write;

use anyhow::bail;
use serde_json::json;

use super::turn::Turn;

pub(super) async fn misbehave(turn: &mut Turn<'_>, how: &str) -> anyhow::Result<()> {
    let (peer, session) = (turn.peer, &turn.session.id);
    match how {
        "crash" => std::process::exit(3),
        "report an error" => bail!("out of ideas in /srv/agent/core.js"),
        "say nothing" => {}
        "stall" | "ignore cancel" => pending().await,
        "refuse" => turn.stop_reason = "refusal",
        "run out of tokens" => turn.stop_reason = "max_tokens",
        "print noise" => {
            peer.write(
                b"Welcome!\n\n\xff\xfe\n{\"level\":\"info\",\"id\":1}\n[1]\n{broken\nLoading... ",
            );
        }
        "send unknown messages" => {
            peer.send(json!({"method": "auth/status_update", "params": {}}));
            peer.send(json!({"id": "nobody asked", "result": {}}));
            peer.update(session, json!({"sessionUpdate": "mood", "mood": "fine"}));
            peer.chunk("another session", "agent_message_chunk", "stray");
            let response = peer.request("fs/write_text_file", json!({"sessionId": session})).await;
            anyhow::ensure!(response["error"]["code"] == -32601, "not refused: {response}");
        }
        "talk after the end" => {
            peer.respond(turn.request_id, Ok(json!({"stopReason": "end_turn"})));
            peer.chunk(session, "agent_message_chunk", "late");
            // Any answer shows that the client has read this far.
            peer.request("ping", json!({})).await;
            std::fs::write(turn.session.cwd.join("talked"), "")?;
            pending().await
        }
        "send a huge line" => (0..64).for_each(|_| peer.write(&vec![b'x'; 1 << 20])),
        "print without end" => {
            let mut update = json!({
                "sessionUpdate": "tool_call_update", "toolCallId": "yes",
                "_meta": {"terminal_output": {"data": "é\n".repeat(200_000)}},
            });
            (0..3).for_each(|_| peer.update(session, update.clone()));
            update["status"] = "completed".into();
            peer.update(session, update);
        }
        "flood stderr" => {
            for _ in 0..16 {
                std::io::stderr().write_all(&vec![b'x'; 1 << 20])?;
            }
        }
        _ => bail!("I cannot {how}"),
    }
    Ok(())
}
