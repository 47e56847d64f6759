"""The Python side of `cargo xtask bench client`."""

import statistics
import sys
import timeit

import harnessrouter
import openai

library, url, token, harness, deltas, runs = sys.argv[1:]
router = harnessrouter.connect(url, token)
responses = openai.OpenAI(base_url=f"{url}/v1", api_key=token).responses


def stream():
    if library == "openai":
        metadata = {"harness_id": harness}
        events = responses.create(input="Go", metadata=metadata, stream=True)
        types = [event.type for event in events]
    else:
        types = [event["type"] for event in router.stream("Go", harness_id=harness)]
    assert types.count("response.output_text.delta") == int(deltas)


print(statistics.median(timeit.repeat(stream, number=1, repeat=int(runs))))
