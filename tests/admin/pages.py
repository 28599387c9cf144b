"""Opening an admin page and sending its form back as a browser would."""

import html
import re
from datetime import timedelta
from html.parser import HTMLParser

from django.test import Client
from django.urls import reverse

from campaigns.clocks import when_resolve
from campaigns.editing import placement_plan
from campaigns.ledger import changing
from campaigns.models import Placement
from campaigns.states import Event, State
from tests.factories import TESTER, draft

_ROUTES = {
    State.QUEUED: [],
    State.SENDING: [State.QUEUED],
    State.MISSED: [State.QUEUED],
}


def put_in(placement, state, reason="", **fields):
    """Take an armed placement to a state that only the engine reaches."""
    with changing(TESTER) as changes:
        locked = Placement.objects.locked().get(pk=placement.pk)
        for step in _ROUTES.get(state, [State.QUEUED, State.SENDING]):
            changes.move(locked, step, Event.CLAIMED)
        event = Event(state.value) if state.value in Event.values else Event.CLAIMED
        changes.move(locked, state, event, reason, **fields)
    placement.refresh_from_db()
    return placement


def url(row, page="change"):
    meta = row._meta
    args = [] if isinstance(row, type) else [row.pk]
    return reverse(f"admin:{meta.app_label}_{meta.model_name}_{page}", args=args)


class _Fields(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.values, self._open, self._disabled = {}, None, False
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name = attrs.get("name")
        if tag == "fieldset":
            self._disabled = "disabled" in attrs
        elif tag == "option" and self._open:
            if "selected" in attrs or self._open not in self.values:
                self.values[self._open] = attrs["value"]
        elif not name or "__prefix__" in name or "disabled" in attrs or self._disabled:
            pass
        elif tag in ("select", "textarea"):
            self._open = name
        elif tag == "input" and attrs["type"] in ("checkbox", "radio"):
            if "checked" in attrs:
                self.values[name] = attrs.get("value", "on")
        elif tag == "input" and attrs["type"] not in ("file", "submit"):
            self.values[name] = re.sub("[\r\n]", "", attrs.get("value") or "")

    def handle_data(self, data):
        if self._open and self.lasttag == "textarea":
            self.values[self._open] = re.sub("\r\n?|\n", "\r\n", data.removeprefix("\n"))

    def handle_endtag(self, tag):
        self._open = None if tag in ("select", "textarea") else self._open
        self._disabled = self._disabled and tag != "fieldset"


class Page:
    def __init__(self, client, response):
        self.client, self.response = client, response
        self.status = response.status_code
        self.path = response.request["PATH_INFO"]
        self.markup = response.content.decode()
        self.fields = _Fields(self.markup).values
        self.text = " ".join(html.unescape(re.sub("<[^>]*>", " ", self.markup)).split())

    @property
    def saved(self):
        return self.status == 200 and bool(self.response.redirect_chain)

    def send(self, changes=None, **more):
        data = {**self.fields, **(changes or {}), **more}
        data = {name: value for name, value in data.items() if value is not None}
        return Page(self.client, self.client.post(self.path, data, follow=True))


def visit(user, address):
    client = Client()
    client.force_login(user)
    return Page(client, client.get(address, follow=True))


def many(account, count):
    """The first of this many drafts in one sequence."""
    first = draft(account, at=timedelta(days=1))
    same = {"sequence": first.sequence, "account": account, "rendering": first.rendering}
    with changing(TESTER) as changes:
        for number in range(1, count):
            when = when_resolve(first.instant + timedelta(hours=number), first.zone)
            placement_plan(changes, occurrence=f"hour-{number}", when=when, **same)
    return first
