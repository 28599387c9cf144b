from uuid import uuid4

from django.test import Client

from publishing.api.tokens import scopes_open_to, token_add

NINE = {"local": "2099-03-02T09:00", "zone": "Europe/Berlin"}


class Caller:
    """A script with a token. Each change has a new key, unless it is given one."""

    def __init__(self, user, *scopes, days=None):
        self.token = token_add(user, uuid4().hex, scopes or scopes_open_to(user), days)
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})

    def send(self, method, path, body=None, key=""):
        headers = {} if key is None else {"Idempotency-Key": key or uuid4().hex}
        send = getattr(self.client, method.lower())
        if method == "GET":
            return send(f"/api/v1{path}", body)
        return send(
            f"/api/v1{path}", "" if body is None else body, "application/json", headers=headers
        )

    def ok(self, *call, **options):
        response = self.send(*call, **options)
        assert response.status_code in (200, 201), response.content
        return response.json()

    def refused(self, *call, **options):
        """The status, the code, and the first field."""
        return refusal(self.send(*call, **options))

    def arm(self, sequence, **more):
        fingerprint = self.ok("GET", f"/sequences/{sequence}/review")["fingerprint"]
        body = {"fingerprint": fingerprint, "accept_warnings": True, **more}
        return self.send("POST", f"/sequences/{sequence}/arm", body)

    def every(self, path, **query):
        page = self.ok("GET", path, query)
        return page["items"] + (
            self.every(path, **query | {"cursor": page["next"]}) if page["next"] else []
        )


def refusal(response):
    body = response.json()
    assert body.keys() == {"code", "errors"}, body
    return response.status_code, body["code"], body["errors"][0]["field"]


def like(placement, **changes):
    """The body of a placement beside this one."""
    ids = {name: getattr(placement, f"{name}_id") for name in ("sequence", "release", "account")}
    return ids | {"time": NINE} | changes
