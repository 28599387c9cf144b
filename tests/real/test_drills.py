"""Lost replies and killed workers, against real servers behind a proxy that cuts the line."""

from datetime import timedelta

import pytest

from campaigns.states import Event
from tests.contents import Shape
from tests.factories import add_picture, armed, fresh, make_release, save_account
from tests.processes import kill, wait_for
from tests.real.proxy import Proxy

pytestmark = pytest.mark.real
SETTLED = timedelta(seconds=4)
# snac renders this as Markdown, with an emoji, so its HTML is no guide to what was sent.
TEXT = "Salt *roads* :-) <b>&\n\nhttps://example.org/salt#map"


class Target:
    def __init__(self, kind, server, proxy):
        self.server, self.proxy = server, proxy
        self.login = {**server.add_account(), "server": proxy.url}
        self.account = save_account(kind, kind, self.login)
        self.publish = "POST /api/v1/statuses" if kind == "mastodon" else "repo.putRecord"

    def assert_out_once(self, placement, calls):
        wait_for(lambda: fresh(placement).state == "published", seconds=60)
        ids = [post.get("uri" if "cid" in post else "id") for post in self.server.posts(self.login)]
        assert sorted(ids) == sorted(placement.posts.values_list("remote_id", flat=True))
        assert len(ids) == len(placement.frozen.parts)
        assert self.proxy.count(self.publish) == calls
        assert placement.ledger.filter(event=Event.UNKNOWN).exists()


@pytest.fixture(params=[("mastodon", "snac"), ("bluesky", "pds")], ids=["snac", "pds"])
def target(request, processes):
    kind, fixture = request.param
    server = request.getfixturevalue(fixture)
    with Proxy(server.url) as proxy:
        yield Target(kind, server, proxy)


def test_every_reply_of_a_thread_with_a_picture_is_lost(target, processes):
    add_picture(release := make_release())
    placement = armed(target.account, TEXT, release=release, thread=["Two"], first_comment="Three")
    target.proxy.drop_reply(target.publish, times=3)
    processes.serve()
    target.assert_out_once(placement, calls=3)


def test_the_reply_to_a_video_with_no_text_is_lost(target, processes):
    placement = Shape("video").armed(target.account, "")
    target.proxy.drop_reply(target.publish)
    processes.serve()
    target.assert_out_once(placement, calls=1)


def test_the_request_is_lost(target, processes):
    placement = armed(target.account, TEXT, thread=["Two"])
    target.proxy.drop_request(target.publish)
    processes.serve()
    target.assert_out_once(placement, calls=3)


def test_the_worker_is_killed_once_the_server_has_the_post(target, processes):
    placement = armed(target.account, TEXT)
    target.proxy.after(target.publish, lambda: kill(processes.started[0]))
    first = processes.serve()
    wait_for(lambda: first.returncode is not None)
    assert fresh(placement).state == "sending"
    processes.serve()
    target.assert_out_once(placement, calls=1)


def test_a_post_that_snac_does_not_list_is_never_sent_again(snac, processes):
    with Proxy(snac.url) as proxy:
        target = Target("mastodon", snac, proxy)
        placement = armed(target.account, TEXT, visibility="private")
        proxy.drop_reply(target.publish)
        processes.serve()
        wait_for(lambda: "proves nothing" in fresh(placement).reason)
        wait_for(lambda: fresh(placement).check_at > fresh(placement).absent_after + SETTLED)
        assert (fresh(placement).state, len(snac.posts(target.login))) == ("unknown", 1)
