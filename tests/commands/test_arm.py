import pytest

from campaigns.arming import sequence_comment, sequence_send_back, sequence_submit
from campaigns.models import LedgerEntry, Placement, Sequence
from tests.commands.running import URL, row, snapshot
from tests.factories import add_picture, add_video, draft, fresh, make_release


def test_it_prints_the_review_and_arms_in_the_users_name(desk):
    desk.load(row(account="sky", text=f"One\n\nTwo {URL}"), row(sequence="Other"))
    out = desk.arm("Tides").out
    for shown in (
        "Sequence: Tides\n  Accounts left out: masto\n",
        "On tides (launch) on sky (Bluesky",
        "2097-03-02 09:00 America/New_York = 2097-03-02T14:00:00Z",
        f"    | One\n    | \n    | Two {URL}\n",
        f"Card: {URL} · On tides",
        "Armed by approver: 1 scheduled.",
    ):
        assert shown in out
    assert desk.fields("state") == [("scheduled",), ("draft",)]
    assert LedgerEntry.objects.get(event="armed").actor == "approver"


def test_the_review_shows_all_that_is_sent(desk, accounts):
    add_picture(release := make_release())
    options = {"content_warning": "Deep water", "visibility": "unlisted", "language": "en"}
    draft(accounts["masto"], release=release, thread=["And then"], **options)
    out = desk.arm("--all", "--accept-warnings").out
    for shown in ("Deep water", "unlisted", "Language: en", "| And then", "64×48, “A grey sea”"):
        assert shown in out


def test_it_prints_a_video_and_a_first_comment(desk, accounts):
    add_video(release := make_release())
    draft(accounts["masto"], release=release, first_comment="Sources")
    out = desk.arm("--all", "--accept-warnings").out
    assert "| Why the sea is late\n    First comment:\n    | Sources\n" in out
    assert "Video: 1 s, 96×64, “Waves on a harbour wall”" in out


def test_nothing_to_arm_is_success(desk):
    assert desk.arm().out == "Nothing to arm.\n"
    desk.load(row())
    desk.arm()
    before = snapshot()
    assert desk.arm("Tides").out.endswith("Nothing to arm.\n")
    assert snapshot() == before


def test_warnings_stop_everything_until_they_are_accepted(desk):
    desk.load(row(when="2020-03-02 09:00"), row(sequence="Other"))
    result = desk.arm(fails=True)
    assert "| The sea is late\n    Warning: This time is past" in result.out
    assert "--accept-warnings" in result.error
    assert desk.fields("state") == [("draft",), ("draft",)]
    desk.arm("--all", "--accept-warnings")
    assert desk.fields("state") == [("scheduled",), ("scheduled",)]


def test_errors_cannot_be_accepted(desk, accounts):
    placement = draft(accounts["sky"], "a" * 301)
    result = desk.arm("--all", "--accept-warnings", fails=True)
    assert "Error: The text is too long" in result.out
    assert "--accept-warnings" not in result.error
    assert fresh(placement).state == "draft"


def test_all_passes_over_what_was_sent_back_or_archived(desk, approver):
    desk.load(*(row(sequence=name) for name in ("Back", "Old")))
    desk.load(row(sequence="Plain"), row(sequence="Again", account="sky"))
    for name in ("Back", "Again"):
        sequence_send_back(Sequence.objects.get(name=name), approver, "Shorter, please")
    sequence_submit(Sequence.objects.get(name="Again"), approver)
    Sequence.objects.filter(name="Old").update(archived=True)
    assert desk.arm().err.startswith("Passed over Back:")
    assert [name for name, state in desk.fields("sequence", "state") if state == "draft"] == [
        "Back",
        "Old",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Tides", "Tidez", "--as", "approver"], "called 'Tidez'. Did you mean Tides?"),
        (["--as", "approver"], "or give --all"),
        (["Tides", "--all", "--as", "approver"], "not both"),
        (["--all", "--as", "nobody"], "No user is called 'nobody'"),
        (["--all", "--as", "editor"], "does not have the right to arm"),
        (["\udcff", "--as", "approver"], "not valid text"),
    ],
)
def test_it_refuses_bad_arguments(desk, editor, arguments, message):
    desk.load(row())
    assert message in desk.run("arm", *arguments, fails=True).error
    assert Placement.objects.get().state == "draft"


def test_users_text_cannot_drive_the_terminal(desk, accounts):
    nasty = "\x1b[2J\x9b\r\x08\u202e\nArmed"
    sequence, release = Sequence.objects.create(name=nasty), make_release(nasty)
    draft(accounts["masto"], nasty, sequence=sequence, release=release, content_warning=nasty)
    result = desk.arm(fails=True)
    for text in (result.out, result.error):
        assert "\\x1b[2J\\x9b\\r\\x08\\u202e" in text
        assert text.replace("\n", "").isprintable()
        assert "\nArmed" not in text


def test_it_arms_more_than_a_thousand_drafts(desk):
    desk.load(*(row(url=f"{URL}/{n}") for n in range(1100)))
    assert desk.arm("--all", "--accept-warnings").out.endswith("approver: 1,100 scheduled.\n")


def test_the_same_launch_under_two_names_is_not_armed_unasked(desk):
    desk.load(row(), row(sequence="Tides again"))
    assert desk.arm(fails=True).out.count("Warning: Duplicate: ") == 2
    desk.arm("Tides")
    assert "They are also in “Tides” (launch)" in desk.arm(fails=True).error


def test_it_prints_comments_changes_and_what_is_nearby(desk, editor):
    desk.load(row(), row(url=f"{URL}/2", release="Salt", text="Salt", when="2097-03-02 12:00"))
    desk.arm()
    desk.load(row(text="The tide is late", occurrence="launch"))
    sequence_comment(Sequence.objects.get(), editor, "One word")
    out = desk.arm().out
    for shown in ("| One word", "| The [-sea-]{+tide+} is late", "Nearby: Salt, 3 hours later"):
        assert shown in out
