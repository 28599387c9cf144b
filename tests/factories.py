"""Rows for tests, made through the same functions that the product uses."""

import itertools
import random
from datetime import timedelta
from io import BytesIO

import av
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from PIL import Image

from campaigns import clocks
from campaigns.arming import sequences_arm
from campaigns.editing import placement_plan
from campaigns.ledger import changing
from campaigns.library import asset_store
from campaigns.models import Media, Release, Rendering, Sequence
from channels.accounts import account_propose, account_store
from channels.actors import Actor
from channels.models import Account
from tests.outgoing import hand_over_media

TESTER = Actor("tester", is_person=True)
_numbers = itertools.count(1)


def save_account(label, kind, settings, zone="Europe/Berlin", enabled=True):
    existing = Account.objects.filter(label=label).first()
    proposal = account_propose(
        existing, label=label, network=kind, zone=zone, enabled=enabled, settings=settings
    )
    return account_store(proposal, TESTER)


def connect(network, kind="mastodon", label=None, **options):
    """An account on the sandbox, whose name there is its label. Again, it reconnects."""
    hand_over_media(network)
    label = label or kind
    return save_account(label, kind, network.add_account(kind, label), **options)


def image_bytes(size=(64, 48), kind="PNG", noise=False, **options):
    if noise:
        image = Image.frombytes("RGB", size, random.Random(1).randbytes(size[0] * size[1] * 3))
    else:
        image = Image.new("RGB", size, "teal")
    image.save(buffer := BytesIO(), kind, **options)
    return buffer.getvalue()


def add_picture(release, data=None, alt="A grey sea"):
    asset = asset_store(ContentFile(data or image_bytes(), name="upload"))
    return Media.objects.create(release=release, asset=asset, alt=alt)


def video_bytes(
    size=(96, 64),
    seconds=1,
    *,
    kind="mp4",
    codec="libx264",
    sound="aac",
    rate=10,
    noise=False,
    prepare=lambda container, stream: None,
):
    """Teal with a white top left quarter, and silent. `prepare` may add tags and tracks."""
    dice, buffer = random.Random(1), BytesIO()
    image = Image.new("RGB", size, "teal")
    image.paste("white", (0, 0, size[0] // 2, size[1] // 2))
    with av.open(buffer, "w", kind, container_options={"fflags": "+bitexact"}) as container:
        options = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        stream = container.add_stream(codec, rate, options, width=size[0], height=size[1])
        audio = sound and container.add_stream(sound, 48_000, layout="mono")
        prepare(container, stream)
        for _ in range(round(seconds * rate)):
            if noise:
                image = Image.frombytes("RGB", size, dice.randbytes(size[0] * size[1] * 3))
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())
        if audio:
            silence = av.AudioFrame("s16", "mono", round(48_000 * seconds))
            silence.planes[0].update(bytes(silence.planes[0].buffer_size))
            silence.sample_rate, silence.pts = 48_000, 0
            container.mux([*audio.encode(silence), *audio.encode()])
    return buffer.getvalue()


def add_video(release, data=None, alt="Waves on a harbour wall"):
    """Ready at once if it is H.264. `channels.videos.orders_run()` converts and fits the rest."""
    asset = asset_store(ContentFile(data or video_bytes(), name="clip"))
    return Media.objects.create(release=release, asset=asset, alt=alt)


def make_release(title="On tides", url=None, **fields):
    url = url or f"https://example.org/essay-{next(_numbers)}"
    return Release.objects.create(title=title, url=url, **fields)


def draft(
    account,
    text="Why the sea is late",
    *,
    at=None,
    zone=None,
    release=None,
    sequence=None,
    occurrence="launch",
    **copy,
):
    """A draft placement with its own rendering. `at` is a time, or an offset from now."""
    release = release or make_release()
    sequence = sequence or Sequence.objects.create(name=f"Sequence {next(_numbers)}")
    main = not release.renderings.filter(network=account.network).exists()
    rendering = Rendering.objects.create(
        release=release, network=account.network, main=main, text=text, **copy
    )
    if at is None or isinstance(at, timedelta):
        at = clocks.now() + (at or timedelta())
    with changing(TESTER) as changes:
        return placement_plan(
            changes,
            sequence=sequence,
            account=account,
            rendering=rendering,
            occurrence=occurrence,
            when=clocks.when_resolve(at, zone or account.zone),
        )


def arm(*placements):
    chief, _ = User.objects.get_or_create(username="chief", is_staff=True, is_superuser=True)
    sequences = Sequence.objects.filter(pk__in=[p.sequence_id for p in placements])
    sequences_arm(sequences, chief, accept_warnings=True)
    for placement in placements:
        placement.refresh_from_db()


def armed(account, text="Why the sea is late", **options):
    """An armed placement, due now unless `at` says otherwise."""
    arm(placement := draft(account, text, **options))
    return placement


def fresh(row):
    return type(row).objects.get(pk=row.pk)
