"""Video, first comments, counts, deleting and looking for a post, as real servers take them."""

from dataclasses import replace
from uuid import uuid4

import pytest
import requests
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from channels.content import Content, Video
from channels.failures import Rejected
from channels.providers.types import Counts, Post, Send
from publishing.once import publish_due
from tests.contents import Shape
from tests.factories import fresh, save_account

pytestmark = pytest.mark.real
ALT = "Waves on a harbour wall"


@pytest.fixture(autouse=True)
def _allow_loopback(db, settings):
    settings.ONCEWARD_PRIVATE_HOSTS = ["127.0.0.1"]


def publish(server, kind, shape):
    account = save_account(kind, kind, login := server.add_account())
    placement = shape.armed(account, "Harbour walk")
    publish_due()
    assert fresh(placement).state == "published", fresh(placement).reason
    return account.provider(), login, placement, [r.post for r in placement.posts.order_by("part")]


def test_a_video_and_a_first_comment_reach_snac(snac):
    _, login, placement, out = publish(snac, "mastodon", Shape("video", 1, True))
    held = {status["id"]: status for status in snac.posts(login)}
    first, second, comment = (held[post.id] for post in out)
    [clip] = first["media_attachments"]
    assert (clip["type"], clip["description"]) == ("video", ALT)
    assert requests.get(clip["url"], timeout=10).content == placement.frozen.video.read()
    assert second["in_reply_to_id"] == comment["in_reply_to_id"] == first["id"]


def test_a_video_and_a_first_comment_reach_the_pds(pds):
    provider, login, placement, out = publish(pds, "bluesky", Shape("video", 1, True))
    held = {record["uri"]: record["value"] for record in pds.posts(login)}
    first, second, comment = (held[post.id] for post in out)
    embed = first["embed"]
    assert (embed["alt"], embed["aspectRatio"]) == (ALT, {"width": 128, "height": 96})
    blob = {"did": provider.login.remote_id, "cid": embed["video"]["ref"]["$link"]}
    got = requests.get(f"{pds.url}/xrpc/com.atproto.sync.getBlob", blob, timeout=10)
    assert got.content == placement.frozen.video.read()
    assert second["reply"]["parent"]["uri"] == comment["reply"]["parent"]["uri"] == out[0].id


def test_the_pds_states_its_limit_and_refuses_a_video_over_it(pds):
    provider = (account := save_account("pds", "bluesky", pds.add_account())).provider()
    assert provider.abilities.video.max_bytes == 5 * 2**20
    path = default_storage.save("large.mp4", ContentFile(bytes(6 * 2**20)))
    content = Content(("Look",), video=Video(path, "video/mp4", 6 * 2**20, 64, 48))
    send = Send(uuid4(), account.checked_at, content, (), {}, account.checked_at)
    with pytest.raises(Rejected):
        provider.next_step(send).call()


def test_snac_counts_a_reply_and_does_not_delete(snac):
    provider, login, _, [post, _] = publish(snac, "mastodon", Shape(first_comment=True))
    assert provider.counts(post) == Counts(likes=0, reposts=0, replies=1)
    with pytest.raises(Rejected, match="did not delete"):
        provider.delete(post)
    assert len(snac.posts(login)) == 2
    assert provider.exists(Post("0" * len(post.id))) is False


def test_a_bare_pds_reports_no_counts_and_deletes(pds):
    provider, login, _, [post] = publish(pds, "bluesky", Shape())
    assert provider.counts(post) == Counts()
    provider.delete(post)
    provider.delete(post)
    assert pds.posts(login) == []
    with pytest.raises(Rejected):
        provider.counts(post)


@pytest.mark.parametrize("media", [None, "picture", "video"])
@pytest.mark.parametrize(("kind", "server"), [("mastodon", "snac"), ("bluesky", "pds")])
def test_each_part_is_found_without_its_key_and_no_other_text_is(request, kind, server, media):
    provider, _, placement, out = publish(
        request.getfixturevalue(server), kind, Shape(media, 1, True)
    )
    for part, post in enumerate(out):
        at = placement.instant
        send = Send(uuid4(), at, placement.frozen, tuple(out[:part]), {}, at)
        assert provider.search_late(send, ()).matches == (post,)
        assert provider.copies(send, ()) == (post,)
        assert provider.copies(send, {post.id}) == ()
        other = replace(send, content=replace(send.content, parts=("Salt roads",) * 3))
        assert provider.search_late(other, ()).matches == ()
