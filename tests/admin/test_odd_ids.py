"""Ids that no row can have, wherever a page takes one."""

import pytest
from django.contrib import admin

from campaigns.models import Placement
from campaigns.models.digests import DigestRule
from campaigns.models.feeds import Feed
from campaigns.models.recurrences import Recurrence
from tests.admin.pages import url, visit
from tests.factories import draft

ODD = {"past 64 bits": "9" * 25, "past int()": "9" * 5000, "no digit": "²"}


@pytest.mark.parametrize("odd", ODD.values(), ids=ODD)
def test_they_match_nothing(admin_user, admin_client, mastodon, odd):
    placement = draft(mastodon)
    for model in (Feed, Recurrence, DigestRule):
        assert not visit(admin_user, url(model, "add")).send(accounts=odd).saved
    assert not visit(admin_user, url(placement.sequence)).send({"placements-0-id": odd}).saved
    for name in ("sequence", "release", "id__in"):
        listed = visit(admin_user, f"{url(Placement, 'changelist')}?{name}={odd}")
        assert listed.status == 200
    withdraw = f"/admin/releases/{placement.release_id}/withdraw/"
    assert admin_client.post(withdraw, {"vouch": odd}).status_code == 404
    for model in admin.site._registry:
        address = f"{url(model, 'changelist')}{odd}/change/"
        assert admin_client.get(address).status_code in (302, 404), model
