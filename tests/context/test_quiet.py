from datetime import datetime, time, timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from campaigns.models import Placement, Sequence
from campaigns.models.quiet import QuietTime
from campaigns.quiet import holding
from campaigns.quiet.covering import hold_reason, quiet_load
from campaigns.quiet.keeping import calendar_check, quiet_time_save
from campaigns.review import sequence_review
from channels.errors import Refused
from tests.admin.pages import many, url, visit
from tests.channels.servers import reply
from tests.context.conftest import MONDAY, bodies, ics
from tests.factories import arm, armed, connect, draft, fresh

TUESDAY = datetime(2031, 3, 4, 10)
VOTE = "SUMMARY:<b>Vote</b>\nDTSTART;VALUE=DATE:20310304"


def add(user, kind, **fields):
    page = visit(user, f"{url(QuietTime, 'add')}?kind={kind}")
    page.path += f"?kind={kind}"
    return page.send(**{"name": "Election"} | fields)


def blackout(user, **fields):
    return add(
        user, "period", **{"starts": "2031-03-04T00:00", "ends": "2031-03-05T00:00"} | fields
    )


def test_a_later_blackout_holds_at_once_and_tells(account, network, editor, approver, run, relay):
    sydney = connect(network, label="sydney", zone="Australia/Sydney")
    covered = [armed(account, at=TUESDAY), armed(sydney, at=TUESDAY.replace(hour=0))]
    after = armed(sydney, at=datetime(2031, 3, 5))  # still Tuesday in London
    Sequence.objects.update(stage=Sequence.Stage.SENT_BACK)
    assert "2 armed posts are held" in blackout(editor).text
    assert [fresh(p).state for p in (*covered, after)] == ["draft", "draft", "scheduled"]
    run(after=400, times=2)
    assert relay.recipients() == ["approver@example.org"]
    assert "Held. It falls in the blackout period “Election”." in bodies(relay)[0]

    assert "blackout period “Election”" in sequence_review(covered[0].sequence).warnings[0]
    arm(covered[0])
    page = visit(editor, url(QuietTime.objects.get())).send(ends="2031-03-06T00:00")
    assert "1 armed post is held" in page.text
    run()
    assert [fresh(p).state for p in (covered[0], after)] == ["scheduled", "draft"]


def test_hours_cross_midnight_for_the_chosen_accounts(account, network, editor):
    other = connect(network, label="other", zone="Europe/London")
    hours = {"from_time": "22:00", "until_time": "07:00", "weekdays": [6]}
    assert add(editor, "hours", accounts=[account.pk], **hours).saved
    quiet = quiet_load(MONDAY, MONDAY + timedelta(days=40))
    # The clocks go forward on Sunday 30 March.
    times = [
        "03-30T05:00",
        "03-30T20:59",
        "03-30T21:00",
        "03-31T05:59",
        "03-31T06:00",
        "03-31T22:00",
    ]
    instants = [datetime.fromisoformat(f"2031-{at}Z") for at in times]
    assert [bool(quiet.reason(account, at)) for at in instants] == [0, 0, 1, 1, 0, 0]
    assert not quiet.reason(other, instants[2])
    account.delete()
    assert not quiet_load(instants[2], instants[2]).reason(other, instants[2])


def test_the_wider_pass_holds_what_there_was_no_time_for(account, editor, run, monkeypatch):
    arm(many(account, 7))
    monkeypatch.setattr(holding, "_TURN", 2)
    monkeypatch.setattr("campaigns.quiet.keeping.holds_now", lambda quiet_time: 0)
    always = {"weekdays": [*range(7)], "from_time": time(), "until_time": time()}
    quiet_time_save(QuietTime(name="All", kind="hours", **always), [], editor)
    run()
    assert set(Placement.objects.values_list("state", flat=True)) == {"draft"}
    assert not holding.holds_apply()


def test_an_upload_holds_and_is_carried_on(account, editor, run):
    placement = armed(account, at=TUESDAY)
    file = SimpleUploadedFile("days.ics", ics(f"{VOTE}\nRRULE:FREQ=YEARLY"))
    page = add(editor, "calendar", file=file)
    assert "<b>Vote</b> Tue 4 Mar 2031, all day" in page.text
    assert fresh(placement).state == "draft"
    distant = draft(account, at=TUESDAY.replace(year=2034))
    assert not hold_reason(distant)
    run(after=400 * 86400)
    assert hold_reason(distant) == "It falls during “<b>Vote</b>”, in the calendar “Election”."


def test_a_subscription_is_refreshed(account, editor, viewer, approver, site, run, relay):
    site.pages["/secret.ics"] = reply(ics(VOTE), 200, 'ETag: "1"')
    assert add(editor, "calendar", url=f"{site.url}/secret.ics").saved
    calendar = QuietTime.objects.get()
    assert "secret" not in visit(viewer, url(calendar)).markup
    accepted, later = armed(account, at=TUESDAY), armed(account, at=TUESDAY.replace(day=6))

    site.pages["/secret.ics"] = reply(b"", 304)
    run(after=301)
    assert b'If-None-Match: "1"' in site.requests[-1]
    site.pages["/secret.ics"] = reply(ics(VOTE.replace("Vote", "Poll"), VOTE.replace("04", "06")))
    run(after=301)
    assert (fresh(accepted).state, fresh(later).state) == ("scheduled", "draft")

    site.pages["/secret.ics"] = reply(b"", 500)
    run(after=3600, times=5)
    assert hold_reason(later)
    assert "Broken calendar" in visit(editor, "/admin/").text
    assert sum("answered with an error (500)" in body for body in bodies(relay)) == 1
    assert "secret" not in "".join(bodies(relay))
    with pytest.raises(Refused, match="right"):
        calendar_check(fresh(calendar), viewer)


def test_bad_input_and_roles_are_refused(account, editor, viewer, site):
    assert "must end after it starts" in blackout(editor, ends="2031-03-03T00:00").text
    assert "Did you mean Europe/Berlin" in blackout(editor, zone="Berlin").text
    assert "either an address or a file" in add(editor, "calendar").text
    assert "(404). Nothing was saved" in add(editor, "calendar", url=f"{site.url}/x").text
    assert blackout(viewer).status == 403
    assert not QuietTime.objects.exists()
    page = blackout(editor)
    theirs, remove = visit(viewer, page.path), page.path.replace("change", "do/remove")
    assert theirs.send(name="Mine").status == theirs.client.post(remove).status_code == 403
    page.client.post(remove)
    assert not QuietTime.objects.exists()
