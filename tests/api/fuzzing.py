"""Schemathesis's hook. Without it most calls would end at a reused key, or a row that is absent."""

import json
import os
from itertools import count

import schemathesis

ROWS = json.loads(os.environ["ROWS"])
_numbers = count()


@schemathesis.hook
def before_call(context, case, kwargs):
    if (number := next(_numbers)) % 4 == 3:
        return
    if case.headers and "Idempotency-Key" in case.headers:
        case.headers["Idempotency-Key"] = f"call-{number}"
    for name in case.path_parameters or ():
        case.path_parameters[name] = ROWS.get(case.path.split("/")[3].removesuffix("s"), 1)
    if isinstance(case.body, dict):
        case.body |= {name: ROWS[name] for name in ROWS if case.body.get(name)}
        if isinstance(case.body.get("time"), dict):
            case.body["time"]["zone"] = "Europe/Berlin"
        if "url" in case.body and number % 2:
            case.body["url"] = f"https://example.org/{number}"
