from unittest.mock import ANY

import pytest

from channels.content import Content, Picture
from channels.errors import FieldRefused
from channels.failures import Credential, OperatorFault, RateLimit, Rejected, Unknown
from channels.providers.types import Login, Post
from channels.providers.webhook import Webhook
from channels.sandbox import Fault
from channels.sandbox.simulators.webhook import Switches
from tests.contents import Shape
from tests.factories import armed, connect, fresh, save_account

pytestmark = pytest.mark.network


def test_the_body_is_as_documented(network, run):
    placement = Shape("picture").armed(connect(network, "webhook"), "Café", language="fr")
    run()
    [post], [picture] = network.posts(), placement.frozen.pictures
    assert post.id == fresh(placement).remote_id == f"msg_{placement.key.hex}"
    file = {"mime": "image/png", "size": picture.size, "width": 170, "height": 170}
    assert post.extra["event"] == {
        "type": "post.created",
        "timestamp": ANY,
        "data": {
            "key": str(placement.key),
            "title": "On tides",
            "url": placement.release.url,
            "text": "Café",
            "content_warning": "",
            "language": "fr",
            "media": [{"type": "picture", "url": ANY, "alt": "A grey sea", **file}],
        },
    }


@pytest.fixture
def dropping(network, db):
    network.state(Switches).drops_repeats = True
    return armed(connect(network, "webhook"))


@pytest.mark.parametrize("fault", [Fault.LOSE_REPLY, Fault.RESET])
def test_a_receiver_that_drops_repeats_gets_a_replay(network, run, dropping, fault):
    network.fail(fault)
    run(after=95, times=3)
    assert (fresh(dropping).state, network.count("publish")) == ("unknown", 1)
    run(after=300)
    assert (fresh(dropping).state, len(network.posts())) == ("published", 1)
    assert not dropping.ledger.filter(reason__contains="not on the network").exists()


def test_replays_that_are_never_confirmed_end_with_a_person(network, run, dropping):
    network.fail(Fault.ERROR_AFTER, times=None)
    run(after=400, times=6)
    assert (fresh(dropping).state, network.count("publish")) == ("unknown", 4)


def test_a_replay_that_cannot_be_sent_does_not_make_it_failed(network, run, dropping):
    network.fail(Fault.LOSE_REPLY)
    run()
    network.stop()
    run(after=400, times=6)
    assert fresh(dropping).state == "unknown"


def test_connecting_posts_nothing_and_checks_what_it_can(network, db):
    login = network.add_account("webhook", "news")
    for wrong, words in [
        ({"secret": "whsec_c2hvcnQ="}, "24 bytes"),
        ({"secret": "a password"}, "whsec_"),
        ({"drops_repeats": "perhaps"}, "yes or no"),
    ]:
        with pytest.raises(FieldRefused, match=words):
            save_account("news", "webhook", login | wrong)
    assert (
        save_account("news", "webhook", login | {"server": f"{network.url}/in/"}).server[-1] == "/"
    )
    assert network.calls == []
    network.stop()
    with pytest.raises(FieldRefused, match="refused the connection"):
        save_account("other", "webhook", login)


def test_the_secret_end_of_an_address_is_used_and_never_shown(network, run):
    login = network.add_account("webhook", "s3cret")
    login |= {"server": f"{network.url}/webhook", "secret_path": "/s3cret"}
    account = save_account("hook", "webhook", login)
    refused, taken = armed(account, "One"), armed(account, "Two")
    network.fail(Fault.ERROR_BEFORE, status=400, body={"error": "s3cret is busy"})
    run()
    assert (fresh(refused).reason[-16:], fresh(taken).state) == ("[hidden] is busy", "published")
    assert "s3cret" not in str(vars(account))


def test_media_needs_an_address_that_the_receiver_can_reach(settings):
    content = Content(("Look",), pictures=(Picture("a.png", "image/png", 9, 9, 9),))
    provider = Webhook(Login("https://example.org/hook"))
    assert "ONCEWARD_PUBLIC_URL" in next(provider.problems(content))
    settings.ONCEWARD_PUBLIC_URL = "https://desk.example.org"
    assert not list(provider.problems(content))


def test_each_answer_has_its_class(answered):
    outcome = answered("webhook")
    for statuses, expected in [
        ([200, 202], Post),
        ([401, 403], Credential),
        ([404, 405, 410], OperatorFault),
        ([429], RateLimit),
        ([400, 413, 415, 422], Rejected),
        ([302, 408, 409, 500], Unknown),
    ]:
        for status in statuses:
            assert type(outcome(status, "Thanks")) is expected, status


def test_a_link_that_repeats_a_secret_is_not_recorded(network, run):
    login = network.add_account("webhook", "s3cret")
    login |= {"server": f"{network.url}/webhook", "secret_path": "/s3cret"}
    account = save_account("hook", "webhook", login | {"drops_repeats": False})
    links = ["https://a.example/s3cret", "https://a.example/b?signature=c", "https://a.example/1"]
    placements = [armed(account, link[-1]) for link in links]
    for link in links:
        network.fail(Fault.ERROR_BEFORE, status=200, body={"url": link})
    run()
    assert [fresh(placement).remote_url for placement in placements] == ["", "", links[2]]


def test_a_late_post_is_not_said_to_have_been_looked_for(run, dropping):
    run(after=180)
    assert fresh(dropping).state == "published"
    assert not dropping.ledger.filter(reason__contains="looked for").exists()
