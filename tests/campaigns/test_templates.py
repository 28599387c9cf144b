from datetime import UTC, datetime, timedelta

import pytest
from django.contrib.auth.models import AnonymousUser

from campaigns.clocks import when_resolve
from campaigns.compose import placement_content
from campaigns.editing import placement_cancel, placement_move
from campaigns.ledger import changing
from campaigns.models import Person, Placement
from campaigns.models.templates import SequenceTemplate
from campaigns.review import sequence_review
from campaigns.states import State
from campaigns.templating.applying import template_apply
from campaigns.templating.saving import template_save
from campaigns.templating.steps import Step
from campaigns.wholesale import sequence_move, shift_preview
from channels.actors import Actor
from channels.errors import Refused
from tests.admin.pages import put_in
from tests.factories import TESTER, arm, connect, make_release

NINE = datetime(2099, 3, 16, 9)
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


def own(editor, *steps):
    template_save(template := SequenceTemplate(name="Ours"), list(steps), editor)
    return template


def move(sequence, user, **by):
    shift = shift_preview(sequence, timedelta(**by), user)
    sequence_move(sequence, shift.by, user, shift.fingerprint)


def test_applying_again_adds_nothing_whatever_has_changed(network, editor):
    connect(network)
    sequence = template_apply(burst(), release := make_release(), NINE, editor)
    with changing(TESTER) as changes:
        placement_cancel(changes, sequence.placements.get(occurrence="day-1-0900"))
    release.title = "Corrected"
    release.save()
    template_save(burst(), [Step(2, "hour"), *reversed(burst().steps[1:])], editor)
    assert template_apply(burst(), release, NINE + timedelta(hours=1), editor) == sequence
    assert times() == ["03-16T09:00", "03-23T09:00"]
    assert Placement.objects.count() == 3


def test_steps_keep_to_their_accounts_and_never_precede_the_release(network, editor):
    toot, _ = connect(network), connect(network, "bluesky")
    template = own(editor, Step(2, "hour", accounts=[toot.pk]), Step(0, "day", "08:00"))
    template_apply(template, make_release(), datetime(2099, 3, 29, 1), editor)
    assert times() == ["03-29T08:00", "03-29T04:00", "03-29T08:00"]  # there is no 02:00
    assert template.steps[0].when(when_resolve(NINE, "UTC")).local == datetime(2099, 3, 17, 8)


def test_a_pattern_is_no_format_string_and_has_tags_and_mentions(network, editor):
    connect(network)
    Person.objects.create(name="title", handles={"mastodon": "@ada@social.example"})
    release = make_release("{url} 100%s", "https://example.org/t", utm_campaign="c")
    template = own(
        editor, Step(pattern="{title} {0} {title.__class__} @{title}\n\n{proposition}\n\n{url}")
    )
    with pytest.raises(Refused, match="does not have the right"):
        template_apply(template, release, NINE, AnonymousUser())
    template_apply(template, release, NINE, editor)
    tags = "utm_source=mastodon&utm_medium=social&utm_campaign=c"
    assert texts() == [
        f"{{url}} 100%s {{0}} {{title.__class__}} @ada@social.example\n\n{release.url}?{tags}"
    ]


def test_a_long_proposition_gives_way_to_the_pattern(network, editor):
    connect(network, "bluesky")
    release = make_release(proposition="The sea is late again. " * 40)
    assert not sequence_review(template_apply(burst(), release, NINE, editor)).errors
    assert texts()[2].startswith("From last week: The sea")
    assert texts()[2].endswith(f"again.\n\n{release.url}")


def test_moving_the_release_moves_the_rest_by_the_templates_rules(network, editor, approver):
    connect(network)
    sequence = template_apply(burst(), make_release(), NINE, editor)
    arm(*sequence.placements.all())
    move(sequence, editor, hours=3)
    assert times() == ["03-16T12:00", "03-17T09:00", "03-23T12:00"]
    assert sequence.placements.get(state="scheduled").occurrence == "day-1-0900"
    move(sequence, editor, hours=13)
    assert times() == ["03-17T01:00", "03-18T09:00", "03-24T01:00"]
    arm(launch := sequence.placements.get(occurrence="launch"))
    put_in(launch, State.PUBLISHED)
    move(sequence, approver, days=1, hours=1)
    assert times() == ["03-17T01:00", "03-19T10:00", "03-25T02:00"]


def test_steps_count_from_the_approval(network, clock, editor):
    connect(network, zone="UTC")
    clock.move_to(NINE.replace(tzinfo=UTC))
    sequence = template_apply(burst(), make_release(), datetime.now(UTC), FEED, soon=True)
    clock.shift(timedelta(days=2, hours=5))
    arm(*sequence.placements.all())
    assert times() == ["03-18T14:00", "03-19T09:00", "03-25T14:00"]


def test_review_warns_of_a_follow_up_before_its_release(network, editor):
    connect(network)
    sequence = template_apply(burst(), make_release(), NINE, editor)
    with changing(TESTER) as changes:
        later = when_resolve(NINE + timedelta(days=3), "Europe/Berlin")
        placement_move(changes, sequence.placements.get(occurrence="launch"), later)
    (warning,) = sequence_review(sequence).warnings
    assert "2099-03-17 09:00 Europe/Berlin: This follow-up comes before" in warning
