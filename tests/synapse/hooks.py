"""Steers schemathesis to a task type that exists, and keeps its callbacks on loopback."""

import schemathesis

from receiver import start

ENDPOINT = start(lambda _: None)


@schemathesis.hook
def before_call(ctx, case, kwargs):
    body = case.body
    if not isinstance(body, dict):
        if "callback_endpoint" in repr(body):
            case.body = []
        return
    # The server dials what it is given, so it is never given an invented address.
    transport = body.get("transport")
    if isinstance(transport, dict) and isinstance(
        transport.get("callback_endpoint"), str
    ):
        transport["callback_endpoint"] = ENDPOINT
    if isinstance(body.get("type"), str) and body["type"]:
        body["type"] = "echo"
