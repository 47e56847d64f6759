"""Aims each generated request at real objects, and every URL in it at the server under test."""

import itertools
import json
import time
from functools import cache, cached_property

import requests
import schemathesis

CALLS = itertools.count()
NAMES = (f"name{number}" for number in itertools.count())
MANIFEST = {
    "$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json",
    "name": "kit",
}
# The keys of a query or a body that hold ids, and the path parameter that each stands for.
FIELDS = {
    "previous_response_id": "response_id",
    "record_id": "record_id",
    "record_ids": "record_id",
    "around": "record_id",
    "parent": "memory_id",
    "parent_id": "memory_id",
    "default_memory_id": "memory_id",
    "environment": "environment_id",
}


@schemathesis.hook
def before_load_schema(context, raw_schema):
    """Has each event of a stream checked, by saying `x-specloom-item` as OpenAPI 3.2 would."""
    for path in raw_schema["paths"].values():
        for method in path.keys() & {"get", "post"}:
            content = path[method]["responses"].get("200", {}).get("content", {})
            if stream := content.get("text/event-stream"):
                data = {
                    "contentMediaType": "application/json",
                    "contentSchema": stream["x-specloom-item"],
                }
                content["text/event-stream"] = {
                    "itemSchema": {"properties": {"data": data}}
                }


@schemathesis.hook
def before_call(context, case, kwargs):
    url, token = case.operation.base_url, case.headers["Authorization"]
    # A build must find an environment that declares nothing, or it would fetch packages.
    if case.method == "DELETE" or case.path.endswith(("/erase", "/build")):
        objects = Objects(url, token)
    else:
        objects = shared(case.operation.label, url, token)
    # Some reads keep the ids that were generated.
    if case.method != "GET" or next(CALLS) % 8:
        for name, given in (case.path_parameters or {}).items():
            case.path_parameters[name] = getattr(objects, name, given)
    # As generated, these two would have nearly every write refused unread.
    if "If-Match" in case.headers:
        case.headers["If-Match"] = "*"
    if "Idempotency-Key" in case.headers:
        case.headers["Idempotency-Key"] = next(NAMES)
    for part in (case.query, case.body):
        aim(part, objects)


@cache
def shared(operation, url, token):
    return Objects(url, token)


def aim(value, objects, key=None):
    if isinstance(value, list):
        value[:] = [aim(item, objects, key) for item in value]
    elif isinstance(value, dict):
        value.update({key: aim(item, objects, key) for key, item in value.items()})
    elif isinstance(value, str):
        if key in FIELDS:
            return getattr(objects, FIELDS[key])
        if not value and key in ("input", "name", "content", "text", "query", "path"):
            return next(NAMES)
        # Only the scripted harness is given generated prompts.
        return {
            "url": objects.url,
            "callback_endpoint": objects.url,
            "harness_id": "chrn_echo",
            "base": objects.base,
            "principal": f"member:bob{value}",
        }.get(key, value)
    return value


class Objects:
    """One object for each path parameter, made when it is first asked for."""

    skill_name = plugin_name = "kit"
    path = "a.txt"
    version = 1
    index = 0

    def __init__(self, url, token):
        self.url, self.token = url, token

    def call(self, method, path, **body):
        headers = {"Authorization": self.token}
        reply = requests.request(
            method, f"{self.url}/v1/{path}", headers=headers, **body
        )
        assert reply.ok, reply.text
        return reply.json()

    def post(self, path, **fields):
        return self.call("POST", path, json=fields)

    @cached_property
    def base(self):
        return self.call("GET", "harnesses/chrn_agent")["base"]

    @cached_property
    def harness_id(self):
        skill = {"name": "kit", "content": "Be brief."}
        plugin = {"files": [{"path": "plugin.json", "content": json.dumps(MANIFEST)}]}
        return self.post("harnesses", base=self.base, skills=[skill], plugins=[plugin])[
            "id"
        ]

    @cached_property
    def response(self):
        return self.post("responses", input="Hello")

    @property
    def response_id(self):
        return self.response["id"]

    @cached_property
    def session_id(self):
        session = self.response["metadata"]["session_id"]
        self.post(f"sessions/{session}/share")
        return session

    @property
    def share_id(self):
        return self.post(f"sessions/{self.session_id}/share")["id"]

    @cached_property
    def artifact(self):
        prompt = "Create a file named a.txt containing one"
        response = self.post(
            "responses", input=prompt, metadata={"harness_id": "chrn_agent"}
        )
        return response["output"][-1]["content"][0]["annotations"][0]

    @property
    def container_id(self):
        return self.artifact["container_id"]

    @property
    def file_id(self):
        return self.artifact["file_id"]

    @cached_property
    def environment_id(self):
        made = self.post("environments", name=next(NAMES))["id"]
        self.call("PUT", f"environments/{made}/files/{self.path}", data=b"one")
        self.post(f"environments/{made}/build")
        while self.call("GET", f"environments/{made}")["status"] == "building":
            time.sleep(0.01)
        return made

    @cached_property
    def memory_id(self):
        return self.post("memories", name="Notes")["id"]

    @cached_property
    def record_id(self):
        upload = self.call("POST", "files", files={"file": ("a.txt", b"one")})
        content = [{"type": "file", "file": {"id": upload["id"]}}]
        return self.post(f"memories/{self.memory_id}/records", content=content)["id"]

    @cached_property
    def grant_id(self):
        grants = f"memories/{self.memory_id}/grants"
        return self.post(grants, principal="member:bob", privileges=["read"])["id"]

    @cached_property
    def name(self):
        query = {"body": json.dumps({"text": "txt"})}
        return self.call("PUT", f"memories/{self.memory_id}/queries/all", json=query)[
            "name"
        ]
