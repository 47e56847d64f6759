"""Points every generated URL at the server under test, so that it looks up no other host."""

import schemathesis


@schemathesis.hook
def before_call(context, case, kwargs):
    confine(case.body, case.operation.base_url)


def confine(value, own_url):
    if isinstance(value, list):
        for item in value:
            confine(item, own_url)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in ("url", "callback_endpoint") and isinstance(item, str):
                value[key] = own_url
            else:
                confine(item, own_url)
