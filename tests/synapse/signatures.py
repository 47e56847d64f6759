"""Verifies each kind of callback with the `standardwebhooks` package: URL TOKEN."""

import json
import queue
import sys
import urllib.request

from standardwebhooks import Webhook, WebhookVerificationError

from receiver import start

url, token = sys.argv[1:]
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(path, body=None):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    data = body and json.dumps(body).encode()
    with opener.open(urllib.request.Request(url + path, data, headers)) as reply:
        return json.load(reply)


posted = queue.Queue()
transport = {"preferred": "hybrid", "callback_endpoint": start(posted.put)}
webhook = Webhook(call("/v1/callbacks/secret")["secret"])
task = {"type": "echo", "input": "Go.", "transport": transport, "stream": True}
call("/v1/tasks/submit", task)

kinds = []
while "result" not in kinds:
    headers, body = posted.get(timeout=60)
    message = webhook.verify(body, headers)
    kinds.append(headers["synapse-event"])
    try:
        webhook.verify(body + b" ", headers)
    except WebhookVerificationError:
        continue
    sys.exit("an altered body was accepted")

assert kinds == ["event", "chunk", "chunk", "complete", "result"], kinds
assert message["task"]["result"]["text"] == "灵隙 ok", message
print(f"standardwebhooks verified {len(kinds)} callbacks: {', '.join(kinds)}")
