"""X's API, and what its refusals mean."""

from datetime import timedelta
from typing import Any

from channels.failures import AlreadyExists, Credential, Failure, OperatorFault, RateLimit, Rejected
from channels.http import Reply
from channels.providers.oauth import OAuthProvider

_UNPAID = ("usage-capped", "credits", "client-forbidden")  # how a problem's type ends
_LIMITS = ("x-user-limit-24hour", "x-app-limit-24hour", "x-rate-limit")


class Api(OAuthProvider):
    def call(self, method: str, path: str, **options: Any) -> Reply:
        return self.request(method, path, self.login.secrets["access_token"], **options)

    def ok(self, reply: Reply) -> Reply:
        if 200 <= reply.status < 300:
            return reply
        raise self.failure(reply)

    def data(self, reply: Reply, needs: str = "id") -> dict[str, Any]:
        """A 200 may carry errors in place of its data."""
        body = self.ok(reply).json()
        data = body.get("data") if isinstance(body, dict) else None
        if not isinstance(data, dict) or not data.get(needs):
            raise self.unclear(reply)
        return data

    def read(self, path: str, params: dict[str, Any]) -> Reply:
        """A refusal to show something says nothing of that thing."""
        reply = self.call("GET", path, params=params)
        if reply.status == 200 or is_missing(reply):
            return reply
        failure = self.failure(reply)
        raise self.unclear(reply) if isinstance(failure, Rejected | AlreadyExists) else failure

    def failure(self, reply: Reply) -> Failure:
        details = [str(p["message"]) for p in _problems(reply) if "message" in p]
        said = " ".join(details) or reply.field("detail") or reply.field("title")
        kind, lower = reply.field("type"), said.lower()
        if reply.status == 402 or (400 < reply.status < 500 and kind.endswith(_UNPAID)):
            return OperatorFault(
                "The app's plan at X is unpaid, used up, or does not cover this. "
                f"See X's developer console. {said}"
            )
        match reply.status:
            case 401:
                return Credential("X does not accept the access token. One lasts two hours.")
            case 429:
                return RateLimit("X asks this account to slow down.", _reset(reply))
            case 403 if "duplicate" in lower:
                return AlreadyExists("X refused it as a duplicate of a recent post.")
            case 403 if "suspended" in lower or " locked" in lower:
                return Credential(f"X has suspended or locked the account: {said}")
            case 403 if lower == "forbidden" or kind.endswith("unsupported-authentication"):
                return Credential(f"This sign-in lacks a permission that X asks for: {said}")
            case 400 | 403 | 413 | 422:
                return Rejected(f"X refused it: {said or f'status {reply.status}'}")
        return self.unclear(reply)


def is_missing(reply: Reply) -> bool:
    """Not just any 404: a proxy gives those too."""
    kinds = (str(problem.get("type")) for problem in _problems(reply))
    return reply.status in (200, 404) and any(k.endswith("resource-not-found") for k in kinds)


def _problems(reply: Reply) -> list[dict[str, Any]]:
    if not isinstance(body := reply.json(), dict) or body.get("data"):
        return []
    listed = body["errors"] if isinstance(body.get("errors"), list) else []
    return [problem for problem in (body, *listed) if isinstance(problem, dict)]


def _reset(reply: Reply) -> timedelta | None:
    """A day's limit counts only if it is the one that ran out."""
    for limit in _LIMITS:
        ran_out = limit == _LIMITS[-1] or reply.headers.get(f"{limit}-remaining") == "0"
        if ran_out and (wait := reply.wait_until(f"{limit}-reset")) is not None:
            return wait
    return reply.retry_after()
