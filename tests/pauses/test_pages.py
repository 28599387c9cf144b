from datetime import timedelta

import pytest
from django.template import RequestContext, Template
from django.urls import reverse
from playwright.sync_api import expect

from campaigns.admin import pausing
from campaigns.models import Placement
from campaigns.models.pauses import Exemption, Pause
from campaigns.pauses.stopping import pause_start
from tests.browser import chromium, faults, log_in
from tests.factories import armed, connect, fresh, make_release

MARKUP = "<img src=x onerror=alert(1)>"
AGO = timedelta(hours=-1)


def url(name, *arguments):
    return reverse(f"admin:pause{name}", args=arguments)


def shown(response):
    context = response.context
    names = {"start": context["start"], "fingerprint": context["plan"].fingerprint}
    return {**names, "elsewhere": context["elsewhere"], "resume": "1"}


def test_each_act_is_refused_to_a_role_that_lacks_it(client, account, viewer, editor):
    post, pause = armed(account), pause_start(editor, account=account)
    client.force_login(viewer)
    seen = client.get(url("_detail", pause.pk))
    assert "data-pause" not in seen.text
    assert 'name="resume"' not in seen.text
    assert client.post(url("_start")).status_code == 403
    assert client.post(url("_explain", pause.pk), {"reason": "x"}).status_code == 403
    assert client.post(url("_detail", pause.pk), shown(seen)).status_code == 403
    client.force_login(editor)
    assert client.post(url("_exempt", pause.pk), {"release": post.release_id}).status_code == 403
    assert client.post(url("_start"), {"account": "²"}).status_code == 404
    assert list(Pause.objects.values_list("reason", "lifted_at")) == [("", None)]
    assert not Exemption.objects.exists()


def test_markup_stays_text_and_the_banner_is_everywhere(client, account, approver):
    post = armed(account, MARKUP, release=make_release(MARKUP))
    post.sequence.name = MARKUP
    post.sequence.save()
    client.force_login(approver)
    client.post(url("_start"), {"sequence": post.sequence_id, "reason": f"{MARKUP}\0"})
    detail, form = url("_detail", Pause.objects.get().pk), url("_start")
    for address in ("/admin/", url(""), detail, f"{form}?sequence={post.sequence_id}"):
        html = client.get(address).text
        assert MARKUP not in html
        assert "&lt;img src=x" in html
        assert "· 1 held" in html


def test_a_pages_own_variables_do_not_narrow_the_control(rf, account, editor):
    (request := rf.get("/")).user = editor
    context = RequestContext(request, {"account": account})
    bare = Template('{% include "admin/pause/button.html" %}').render(context)
    given = Template('{% include "admin/pause/button.html" with account=account %}').render(context)
    assert 'data-pause="everything"' in bare
    assert f"?account={account.pk}" in given


def test_choices_survive_turning_the_page_and_a_replay_does_nothing(
    client, account, approver, monkeypatch
):
    monkeypatch.setattr(pausing, "_PER_PAGE", 1)
    first, second = armed(account, at=AGO), armed(account, at=AGO)
    address = url("_detail", pause_start(approver).pk)
    client.force_login(approver)
    assert "Look again" in client.post(address, {"resume": "1", "all": "drop"}).text
    turned = client.post(address, {f"post-{first.pk}": "drop", "turn": "2"})
    assert "1 shifted, 1 dropped." in client.post(address, shown(turned), follow=True).text
    after = list(Placement.objects.values())
    assert "already resumed" in client.post(address, shown(turned), follow=True).text
    assert list(Placement.objects.values()) == after
    assert (fresh(first).state, fresh(second).state) == ("cancelled", "scheduled")


@pytest.mark.browser
def test_pause_let_through_and_resume_on_a_phone(live_server, network, approver):
    account = connect(network)
    titles = ("Joke", "Essay", "News")
    joke, essay, news = (armed(account, t, release=make_release(t), at=AGO) for t in titles)
    errors = []
    with chromium() as browser:
        small = {"width": 390, "height": 800}
        page = log_in(browser, live_server.url, "approver", errors, viewport=small)
        page.wait_for_load_state()
        page.get_by_role("link", name="Pause", exact=True).click()
        page.get_by_role("dialog").get_by_label("Why?").fill("Earthquake")
        page.keyboard.press("Enter")
        expect(page.get_by_role("region", name="Pauses")).to_contain_text("3 held")
        page.get_by_text("Let a release through").click()
        page.get_by_role("radio", name="News").check()
        page.get_by_role("button", name="Let it through").click()
        expect(page.get_by_text("2 posts fell due")).to_be_visible()
        page.get_by_label("What to do with Joke").select_option("drop")
        expect(page.get_by_text("Dropped", exact=True)).to_be_visible()
        assert faults(page) == []
        page.get_by_role("button", name="Resume and drop 1").click()
        expect(page.get_by_text("Resumed. 1 shifted, 1 dropped.")).to_be_visible()
        expect(page.get_by_role("region", name="Pauses")).to_have_count(0)
    assert errors == []
    assert [fresh(p).state for p in (joke, essay, news)] == ["cancelled", "scheduled", "scheduled"]
    assert fresh(news).instant < fresh(essay).instant
