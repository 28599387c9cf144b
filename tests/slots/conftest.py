from datetime import UTC, datetime, timedelta

import pytest

from campaigns.arming import sequences_arm
from campaigns.evergreen.pools import pool_save
from campaigns.models import Release, Rendering, Sequence
from campaigns.models.slots import SlotRecord
from campaigns.slots.planning import queues_plan
from campaigns.slots.queueing import release_enqueue, slots_set
from publishing.once import publish_due
from tests.factories import connect, fresh, make_release

MONDAY = datetime(2027, 1, 11, tzinfo=UTC)


def at(day, hour, minute=0):
    """London's clocks read UTC then. Day 0 is a Monday."""
    return MONDAY + timedelta(day, hours=hour, minutes=minute)


def written(title, network="mastodon"):
    release = make_release(title)
    Rendering.objects.create(release=release, network=network, text=title)
    return release


def plan():
    while queues_plan():
        pass


def approve(sequence, approver):
    sequences_arm(Sequence.objects.filter(pk=sequence.pk), approver, accept_warnings=True)
    plan()


def times(*placements):
    return [fresh(placement).instant for placement in placements]


def outcomes():
    return list(SlotRecord.objects.order_by("instant").values_list("outcome", flat=True))


@pytest.fixture
def account(network, clock, approver):
    """Daily at 09:00, and it is Monday at 07:00."""
    clock.move_to(at(0, 7))
    account = connect(network, zone="Europe/London")
    slots_set(account, "daily at 09:00", approver)
    return account


@pytest.fixture
def enqueue(account, editor, approver):
    def add(title, armed=True):
        sequence = release_enqueue(written(title), [account], editor)
        if armed:
            approve(sequence, approver)
        return sequence.placements.get()

    return add


@pytest.fixture
def run(clock, network):
    """A `publish_due` at that time. Returns all that the network has."""

    def one_pass(*when):
        clock.move_to(at(*when))
        publish_due()
        return [post.text for post in sorted(network.posts(), key=lambda post: post.created_at)]

    return one_pass


@pytest.fixture
def make(account, editor):
    def pool(titles="XY", existing=None, name="Archive", **rules):
        releases = [Release.objects.filter(title=t).first() or written(t) for t in titles]
        rules = {"cooldown_days": 7} | rules
        made = pool_save(
            existing, editor, name=name, accounts=[account], releases=releases, **rules
        )
        plan()
        return made

    return pool


def coming(pool, state="scheduled"):
    plan()
    rows = pool.sequence.placements.filter(state=state).order_by("instant")
    return [((p.instant - at(0, 0)).days, p.rendering.text) for p in rows]
