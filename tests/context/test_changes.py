from datetime import timedelta

import pytest
from django.urls import reverse

from campaigns.models.quiet import SecondLook
from campaigns.models.slots import Queue
from campaigns.pauses.stopping import pause_start
from campaigns.review import sequence_review
from publishing.models.withdrawals import Takedown
from tests.admin.pages import visit
from tests.channels.servers import reply
from tests.context.conftest import MONDAY, bodies
from tests.factories import arm, armed, draft, fresh, make_release

HOUR = 3600


@pytest.fixture
def plan(account, site, settings):
    """Drafts of one essay on the site, so many hours ahead."""
    settings.ONCEWARD_CHECK_PAGES = True
    release = make_release(url=f"{site.url}/tides")
    return lambda *hours: [
        draft(account, f"Step {h}", at=timedelta(hours=h), release=release) for h in hours
    ]


@pytest.mark.parametrize(
    ("status", "state"),
    [(404, "draft"), (410, "draft"), (403, "scheduled"), (503, "scheduled"), (0, "scheduled")],
)
def test_only_a_page_that_is_gone_holds(plan, site, run, status, state):
    arm(*(steps := plan(2, 30)))
    site.pages["/tides"] = reply(b"Tides")
    run()
    site.pages["/tides"] = reply(b"", 301, "Location: /moved")
    site.pages["/moved"] = reply(b"", status) if status else b""
    run(after=HOUR)
    assert [fresh(step).state for step in steps] == [state, state]


def test_an_approver_may_arm_it_anyway(plan, site, run):
    arm(*(steps := plan(3)))
    site.pages["/tides"] = reply(b"Tides")
    run()
    del site.pages["/tides"]
    run(after=HOUR + 1)
    assert "missing since 2031-03-03" in sequence_review(steps[0].sequence).warnings[0]
    arm(*steps)
    run(after=HOUR, times=2)
    assert fresh(steps[0]).state == "published"


@pytest.mark.parametrize(("appears", "state"), [(True, "published"), (False, "draft")])
def test_a_page_is_awaited_until_a_later_step(plan, site, run, appears, state):
    launch, later = plan(1, 6)
    run()
    assert "not there yet" in sequence_review(launch.sequence).warnings[0]
    arm(launch, later)
    run(after=HOUR, times=2)
    assert (fresh(launch).state, fresh(later).state) == ("published", "scheduled")
    if appears:
        site.pages["/tides"] = reply(b"Tides")
    run(after=HOUR, times=4)
    assert fresh(later).state == state


def test_no_check_at_the_last_moment_or_when_off_or_private(plan, site, run, settings):
    arm(*plan(0.02))
    run()
    settings.ONCEWARD_CHECK_PAGES = False
    arm(*(steps := plan(1)))
    run()
    settings.ONCEWARD_CHECK_PAGES, settings.ONCEWARD_PRIVATE_HOSTS = True, []
    run()
    assert (site.requests, fresh(steps[0]).state) == ([], "scheduled")


def test_an_old_approval_asks_once_and_stops_nothing(account, editor, approver, run, relay):
    distant, _ = armed(account, at=timedelta(days=90)), armed(account, "Soon")
    run(times=1)
    run(after=29 * 24 * HOUR)
    assert "Look again" not in visit(approver, "/admin/").text
    run(after=24 * HOUR, times=3)
    assert sum(str(distant.sequence) in body for body in bodies(relay)) == 1
    assert (SecondLook.objects.get().sequence, fresh(distant).state) == (
        distant.sequence,
        "scheduled",
    )

    answer = reverse("admin:still_fine", args=[distant.sequence_id])
    theirs, page = visit(editor, "/admin/"), visit(approver, "/admin/")
    assert (answer in theirs.markup, answer in page.markup) == (False, True)
    assert theirs.client.post(answer).status_code == 403
    page.client.post(answer)
    assert SecondLook.objects.get().answered_by == distant.sequence.notes.last().actor == "approver"
    run(after=29 * 24 * HOUR)
    assert "Look again" not in visit(approver, "/admin/").text
    run(after=25 * HOUR)
    assert "Look again" in visit(approver, "/admin/").text


def test_a_stuck_deletion_is_emailed_once(account, approver, run, relay):
    placement = armed(account)
    run()
    stuck = {"status": Takedown.Status.BY_HAND, "reason": "It said no.", "since": MONDAY}
    Takedown.objects.create(placement=placement, account=account, part=0, **stuck)
    run(after=HOUR, times=4)
    assert [message["Subject"] for message in relay.messages] == [
        "Onceward: Withdrawn posts that are still up (1)"
    ]
    assert "It said no." in bodies(relay)[0]


def test_today_counts_the_last_days_abandoned_slots(account, editor):
    queue = Queue.objects.create(account=account, recorded_to=MONDAY)
    for hours in (1, 2, 30):
        queue.records.create(instant=MONDAY - timedelta(hours=hours), outcome="abandoned")
    assert "2 slots in the last day" in visit(editor, "/admin/").text


def test_today_has_one_row_for_all_that_a_pause_holds(account, editor, run):
    armed(account, "One"), armed(account, "Two")
    pause_start(editor)
    run()
    page = visit(editor, "/admin/")
    assert page.text.count("Held by the pause") == 1
    assert f'<a href="{reverse("admin:pause")}">2 posts</a>' in page.markup
