"""What PyPI's `openai` and `harnessrouter` assume of a server.

`cargo xtask clients` starts the server and runs this.
"""

import itertools
import os
import unittest

import harnessrouter
import openai

URL, TOKEN = os.environ["UHP_URL"], os.environ["UHP_TOKEN"]
AGENT = {"harness_id": "chrn_agent"}
COUNT = "Count slowly from 1 to 600"


class OpenAI(unittest.TestCase):
    def setUp(self):
        self.sent = []
        http = openai.DefaultHttpxClient(event_hooks={"request": [self.sent.append]})
        client = openai.OpenAI(base_url=f"{URL}/v1", api_key=TOKEN, http_client=http)
        self.client = self.enterContext(client)
        self.responses = client.responses

    def run_agent(self, prompt, **options):
        return self.responses.create(input=prompt, metadata=AGENT, **options)

    def raw_stream(self, prompt):
        with self.responses.with_streaming_response.create(
            input=prompt, metadata=AGENT, stream=True
        ) as reply:
            return reply.read()

    def test_no_version_is_needed(self):
        reply = self.responses.with_raw_response.create(input="Hello")
        self.assertNotIn("uhp-version", self.sent[0].headers)
        self.assertEqual(reply.headers["uhp-version"], "2026-10-19")
        self.assertEqual(reply.parse().output_text, "echo")

    def test_lines_end_with_lf_and_the_last_event_with_a_blank_line(self):
        body = self.raw_stream("Reply with exactly: ok")
        self.assertNotIn(b"\r", body)
        self.assertTrue(body.endswith(b"}\n\n"), body[-40:])
        events = list(self.run_agent("Reply with exactly: ok", stream=True))
        self.assertEqual(events[-1].type, "response.completed")

    def test_keep_alives_are_not_taken_for_events(self):
        prompt = "Wait 3 seconds. Reply with exactly: ok"
        lines = self.raw_stream(prompt).split(b"\n")
        followers = [b for a, b in itertools.pairwise(lines) if a.startswith(b":")]
        self.assertTrue(followers and all(followers), lines)
        self.assertFalse([line for line in lines if line.startswith(b"retry:")])
        events = list(self.run_agent(prompt, stream=True))
        self.assertEqual([e.sequence_number for e in events], [*range(len(events))])
        self.assertEqual(events[-1].response.output_text, "ok")

    def test_stream_helper_builds_the_response(self):
        prompt = (
            "Think: first a file. Create a.txt containing one. "
            "Create b.txt containing two. Reply with exactly: both are there"
        )
        with self.responses.stream(input=prompt, model="small", metadata=AGENT) as s:
            events = list(s)
            final = s.get_final_response()
        deltas = [e for e in events if e.type == "response.output_text.delta"]
        self.assertEqual(deltas[-1].snapshot, "both are there")
        self.assertEqual(final.output_text, "both are there")
        added = [e.item for e in events if e.type == "response.output_item.added"]
        self.assertEqual([i.id for i in added], [i.id for i in final.output])
        self.assertEqual([i.content for i in added if i.type == "message"], [[]])
        self.assertEqual(events[0].response.output, [])
        calls = {i.call_id for i in final.output if i.type == "function_call"}
        self.assertEqual(len(calls), 2)

    def test_error_event_does_not_raise(self):
        events = list(self.run_agent("Ask permission to use shell", stream=True))
        [error] = [e for e in events if e.type == "error"]
        self.assertTrue(error.code and error.message)
        self.assertEqual(events[-1].type, "response.completed")

    def test_body_and_not_accept_asks_for_a_stream(self):
        stream = self.responses.create(input="Hello", stream=True)
        self.assertEqual(self.sent[0].headers["accept"], "application/json")
        self.assertEqual(list(stream)[-1].response.output_text, "echo")

    def test_continuation_needs_no_harness_or_model(self):
        first = self.run_agent("Remember the word plum")
        second = self.responses.create(
            input="Which word did I ask you to remember?", previous_response_id=first.id
        )
        self.assertEqual(second.output_text, "plum")
        self.assertEqual(second.metadata["session_id"], first.metadata["session_id"])

    def test_arguments_given_as_none_are_accepted(self):
        nulls = dict.fromkeys(["instructions", "metadata", "store", "background"])
        response = self.responses.create(input="Hello", **nulls)
        self.assertEqual(response.output_text, "echo")

    def test_conflict_is_not_repeated(self):
        running = self.run_agent(COUNT, background=True)
        self.addCleanup(self.responses.cancel, running.id)
        self.sent.clear()
        with self.assertRaises(openai.ConflictError) as raised:
            self.responses.create(input="Hello", previous_response_id=running.id)
        self.assertEqual(raised.exception.code, "session_busy")
        self.assertEqual(len(self.sent), 1)

    def test_server_error_that_cannot_pass_is_not_repeated(self):
        made = self.run_agent("Create a.txt containing one")
        [cited] = made.output[-1].content[0].annotations
        self.sent.clear()
        with self.assertRaises(openai.InternalServerError) as raised:
            path = f"/containers/{cited.container_id}/files/{cited.file_id}/pdf"
            self.client.get(path, cast_to=object)
        self.assertEqual(raised.exception.code, "preview_unavailable")
        self.assertEqual(len(self.sent), 1)

    def test_cancel_has_an_empty_json_body(self):
        running = self.run_agent(COUNT, background=True)
        self.responses.cancel(running.id)
        request = self.sent[-1]
        self.assertEqual(request.headers["content-type"], "application/json")
        self.assertEqual(request.content, b"")
        events = list(self.responses.retrieve(running.id, stream=True))
        self.assertEqual(events[-1].response.status, "cancelled")

    def test_upload_sends_its_purpose_first(self):
        file = self.client.files.create(file=("a.txt", b"plum"), purpose="user_data")
        self.assertEqual((file.filename, file.bytes), ("a.txt", 4))
        content = [
            {"type": "input_text", "text": "Reply with the attached file"},
            {"type": "input_file", "file_id": file.id},
        ]
        response = self.run_agent([{"role": "user", "content": content}])
        self.assertEqual(response.output_text, "plum")

    def test_input_items_are_paged_to_an_end(self):
        roles = ["user", "assistant", "user"]
        items = [{"role": role, "content": "Hello"} for role in roles]
        response = self.responses.create(input=items)
        self.sent.clear()
        pages = self.responses.input_items.list(response.id, limit=2)
        listed = list(itertools.islice(pages, 10))
        self.assertEqual([item.role for item in listed], roles)
        self.assertEqual(len(self.sent), 2)

    def test_models_are_listed(self):
        self.assertLessEqual(
            {"small", "large"}, {m.id for m in self.client.models.list()}
        )

    def test_stream_is_replayed_from_the_start_or_after_an_event(self):
        live = list(self.run_agent("Reply with exactly: one two three", stream=True))
        task = live[0].response.id
        self.assertEqual(list(self.responses.retrieve(task, stream=True)), live)
        rest = self.responses.retrieve(task, stream=True, starting_after=3)
        self.assertEqual(list(rest), live[4:])
        with self.responses.stream(response_id=task, starting_after=3) as stream:
            self.assertEqual(next(iter(stream)).sequence_number, 4)
            self.assertEqual(stream.get_final_response().output_text, "one two three")


class HarnessRouter(unittest.TestCase):
    client = harnessrouter.connect(URL, TOKEN)

    def test_old_versions_and_none_are_served(self):
        self.assertEqual(harnessrouter.PROTOCOL_VERSION, "2026-08-11")
        for version in ["2026-08-11", "2026-09-12", None]:
            client = harnessrouter.connect(URL, TOKEN, version=version)
            self.assertEqual(harnessrouter.output_text(client.run("Hello")), "echo")

    def test_catalogue_is_read(self):
        self.assertEqual(self.client.discover()["protocol"], "uhp")
        ids = [harness["id"] for harness in self.client.harnesses()]
        self.assertEqual(ids, ["chrn_echo", "chrn_agent"])
        models = self.client.harness_models("chrn_agent")["models"]
        self.assertEqual([model["id"] for model in models], ["small", "large"])

    def test_stream_with_keep_alives_has_every_event(self):
        events = list(self.client.stream("Wait 2 seconds. Reply ok.", **AGENT))
        self.assertEqual([e["sequence_number"] for e in events], [*range(len(events))])
        self.assertEqual(harnessrouter.output_text(events[-1]["response"]), "ok")

    def test_continuation_needs_no_harness(self):
        first = self.client.run("Remember the word fig", **AGENT)
        second = self.client.continue_(
            first["id"], "Which word did I ask you to remember?"
        )
        self.assertEqual(harnessrouter.output_text(second), "fig")

    def test_task_is_cancelled(self):
        running = self.client.run(COUNT, background=True, **AGENT)
        self.client.cancel(running["id"])
        ended = self.client.wait(running["id"], interval=0.05)
        self.assertEqual(ended["status"], "cancelled")

    def test_artifact_is_downloaded(self):
        made = self.client.run("Create a.txt containing one", **AGENT)
        [file] = self.client.session_files(made["metadata"]["session_id"])
        self.assertEqual(
            self.client.download_file(file["container_id"], file["id"]), b"one"
        )

    def test_session_is_deleted_by_the_older_path(self):
        session = self.client.run("Hello")["metadata"]["session_id"]
        self.client.delete_session(session)
        with self.assertRaises(harnessrouter.UhpError) as raised:
            self.client.session(session)
        self.assertEqual(raised.exception.code, "session_not_found")
