from datetime import UTC, datetime

import pytest

from campaigns.compose import placement_content
from campaigns.models import Placement
from campaigns.models.templates import SequenceTemplate
from campaigns.templating.applying import template_apply
from channels.actors import Actor
from tests.factories import connect, make_release

pytestmark = pytest.mark.django_db
FEED = Actor("feed")


def burst():
    return SequenceTemplate.objects.get(name="Launch burst")


def times():
    rows = Placement.objects.exclude(state="cancelled").order_by("account__label", "instant")
    return [p.local_time[5:16] for p in rows]


def texts():
    return [placement_content(p).parts[0] for p in Placement.objects.order_by("pk").with_copy()]


def test_an_instant_is_read_in_each_accounts_zone_and_copy_is_started(network):
    connect(network, zone="Australia/Sydney"), connect(network, "bluesky", zone="Europe/London")
    release = make_release(proposition="The sea is late.", url="https://example.org/t")
    template_apply(burst(), release, datetime(2099, 3, 25, 15, tzinfo=UTC), FEED)
    assert times() == [
        *("03-25T15:00", "03-26T09:00", "04-01T15:00"),  # London's clocks change in between
        *("03-26T02:00", "03-27T09:00", "04-02T02:00"),
    ]
    assert texts()[::2] == [
        "The sea is late.\n\nhttps://example.org/t",
        "In case you missed it: On tides\n\nhttps://example.org/t",
        "From last week: The sea is late.\n\nhttps://example.org/t",
    ]
