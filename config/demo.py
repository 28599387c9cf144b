"""A small made-up publication, loaded through the same functions that editors use."""

import math
from datetime import datetime, time, timedelta
from io import BytesIO
from typing import Any

from django.contrib.auth.models import Group, User
from django.core.files.base import ContentFile
from django.db import transaction
from django.utils.text import slugify
from PIL import Image, ImageDraw

from campaigns import clocks
from campaigns.arming import sequence_submit, sequences_arm
from campaigns.editing import main_rendering, placement_plan
from campaigns.ledger import changing
from campaigns.library import asset_store
from campaigns.models import Media, Release, Sequence
from channels.accounts import Proposal, account_propose, account_store
from channels.actors import Actor
from channels.models import Account
from channels.sandbox import Sandbox

LOGINS = {
    "admin": "does everything",
    "editor": "writes and submits",
    "approver": "reviews and arms",
}
_ACCOUNTS = [
    ("littoral-mastodon", "mastodon", "littoral", "Europe/London"),
    ("littoral-bluesky", "bluesky", "littoral-review", "America/New_York"),
    ("littoral-sydney", "mastodon", "littoral_sydney", "Australia/Sydney"),
]
_TIDES = "https://example.org/littoral/on-tides"
_SALT = "https://example.org/littoral/salt-roads"
_COMING = [
    ("The last lighthouse keepers", "They kept a light for strangers, and a diary for nobody."),
    ("What the estuary remembers", "Mud keeps better records than the town hall does."),
    ("A dictionary of fog", "Fishermen have forty words for it. Forecasters make do with three."),
    ("Ferry time", "On an island, the timetable is the constitution."),
    ("Eels", "Nobody has ever seen one born, and not for want of looking."),
]


def is_loaded() -> bool:
    return Account.objects.filter(label=_ACCOUNTS[0][0]).exists()


def demo_load(sandbox: Sandbox, password: str) -> None:
    proposals = [
        account_propose(
            None,
            label=label,
            network=network,
            zone=zone,
            enabled=True,
            settings=sandbox.add_account(network, name),
        )
        for label, network, name, zone in _ACCOUNTS
    ]
    _store(proposals, password)


@transaction.atomic
def _store(proposals: list[Proposal], password: str) -> None:
    User.objects.create_superuser("admin", password=password)
    editor, approver = (_member(group, password) for group in ("Editor", "Approver"))
    london, new_york, sydney = (account_store(proposal, Actor("demo")) for proposal in proposals)

    tides = _release(
        "On tides",
        "The sea arrives fifty minutes later every day, and harbour towns set their clocks by it.",
        _TIDES,
        alt="Bands of blue waves under a pale moon",
        colours=("#dbe9f2", "#134b73"),
        mastodon={
            "text": "Why is the sea always late? High water comes about fifty minutes later each "
            f"day, and whole towns once kept that time.\n\n{_TIDES} #tides",
            "language": "en",
        },
        bluesky={
            "text": f"The sea is fifty minutes late, every day. Our new essay: {_TIDES}",
            "thread": ["The moon moves on while the Earth turns, so the shore has to catch it up."],
            "attachment": "card",
            "language": "en",
        },
    )
    soon = clocks.now().replace(microsecond=0) + timedelta(seconds=12)
    launch = _sequence(
        "On tides: launch",
        tides,
        editor,
        [(london, soon), (new_york, soon + timedelta(seconds=5)), (sydney, _morning(days=2))],
    )
    sequences_arm(Sequence.objects.filter(pk=launch.pk), approver, accept_warnings=True)

    salt = _release(
        "Salt roads",
        "Long before refrigeration, the routes that carried salt inland decided where cities grew.",
        _SALT,
        alt="Rolling ochre hills under a low sun",
        colours=("#f8ecd4", "#9a5422"),
        mastodon={"text": f"Follow an old road far enough and it often ends at salt.\n\n{_SALT}"},
        bluesky={"text": f"Before fridges, salt drew the map. {_SALT} #history"},
    )
    slots = [(account, _morning(days=3)) for account in (london, new_york, sydney)]
    _sequence("Salt roads: launch", salt, editor, slots)

    for number, (title, proposition) in enumerate(_COMING):
        url = f"https://example.org/littoral/{slugify(title)}"
        copy = {"text": f"{proposition}\n\n{url}"}
        colours = ("#e6efe4", ("#2f5d50", "#4a4e69", "#7a3b3b")[number % 3])
        alt = "Layered hills under a full moon"
        release = _release(title, proposition, url, alt, colours, mastodon=copy, bluesky=copy)
        at = _morning(days=1 + 2 * number) + timedelta(hours=(3, 8)[number % 2])
        sequence = _sequence(f"{title}: launch", release, editor, [(a, at) for a, _ in slots])
        sequences_arm(Sequence.objects.filter(pk=sequence.pk), approver, accept_warnings=True)


def _member(group: str, password: str) -> User:
    user = User.objects.create_user(group.lower(), password=password, is_staff=True)
    user.groups.add(Group.objects.get(name=group))
    return user


def _morning(days: int) -> datetime:
    return datetime.combine(clocks.now().date() + timedelta(days=days), time(9))


def _release(
    title: str,
    proposition: str,
    url: str,
    alt: str,
    colours: tuple[str, str],
    **copy: dict[str, Any],
) -> Release:
    release = Release.objects.create(title=title, proposition=proposition, url=url)
    Media.objects.create(release=release, asset=asset_store(_landscape(*colours), alt), alt=alt)
    for network, fields in copy.items():
        release.renderings.create(network=network, **fields)
    return release


def _sequence(
    name: str, release: Release, editor: User, slots: list[tuple[Account, datetime]]
) -> Sequence:
    sequence = Sequence.objects.create(name=name)
    with changing(Actor.of(editor)) as changes:
        for account, at in slots:
            placement_plan(
                changes,
                sequence=sequence,
                account=account,
                rendering=main_rendering(release, account),
                occurrence="launch",
                when=clocks.when_resolve(at, account.zone),
            )
    sequence_submit(sequence, editor)
    return sequence


def _landscape(sky: str, ground: str) -> ContentFile:
    width, height = 2400, 1260
    image = Image.new("RGB", (width, height), sky)
    ImageDraw.Draw(image).ellipse((1700, 160, 1960, 420), fill="white")
    for band in range(5):
        crest = [
            (x, 540 + 140 * band + 45 * math.sin(x / 210 + band * 2)) for x in range(width + 1)
        ]
        mask = Image.new("L", image.size)
        ImageDraw.Draw(mask).polygon([*crest, (width, height), (0, height)], fill=80)
        image.paste(ground, mask=mask)
    image.reduce(2).save(buffer := BytesIO(), "PNG")
    return ContentFile(buffer.getvalue(), name="Landscape.png")
