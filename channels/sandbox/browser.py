"""What every page needs: templates, and protection from other sites."""

import re
import secrets
from pathlib import Path
from typing import Any

from django.template import Context, Engine

from .wire import HTML, Refusal, Reply, Request

LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")

engine = Engine(dirs=[str(Path(__file__).parent / "templates")])


def guard(request: Request) -> None:
    host = request.headers.get("Host", "")
    if not LOOPBACK_HOST.fullmatch(host):
        raise Refusal(403, "Open the sandbox at 127.0.0.1 or localhost.")
    if request.method == "POST" and (
        request.headers.get("Origin") not in (None, f"http://{host}")
        or request.headers.get("Sec-Fetch-Site") not in (None, "same-origin")
    ):
        raise Refusal(403, "The sandbox takes forms only from its own pages.")


def render(template: str, values: dict[str, Any], status: int = 200) -> Reply:
    nonce = secrets.token_urlsafe(12)
    # With these two off, rendering never reads Django's settings.
    context = Context(values | {"nonce": nonce}, use_l10n=False, use_tz=False)
    headers = {
        "Content-Type": HTML,
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
        "Content-Security-Policy": (
            f"default-src 'none'; style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}';"
            " img-src 'self' data:; media-src 'self'; connect-src 'self';"
            " base-uri 'none'; frame-ancestors 'none'"
        ),
    }
    return Reply(status, engine.get_template(template).render(context).encode(), headers)
