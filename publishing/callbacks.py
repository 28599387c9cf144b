"""A network's signed reports that a post was delivered, bounced or seen."""

from collections.abc import Mapping
from datetime import datetime

from django.db.models import OuterRef, QuerySet, Subquery

from campaigns import clocks
from campaigns.ledger import Changes, changing
from campaigns.models import Placement, RemotePost
from campaigns.states import Delivery, Event
from channels import vault
from channels.actors import Actor
from channels.models import Account
from channels.providers import provider_for
from channels.providers.reports import Reports
from publishing.jobs import Job, Room
from publishing.models import EarlyCallback
from publishing.notices.addressing import AnotherTurn

CALLBACK = Actor("callback")
MAX_BODY_BYTES = 64 * 1024
# Only a stronger report changes anything, so neither repeats nor their order matter. A bounce
# can follow a delivery, and a post that was seen has arrived whatever else was said.
_WEAKEST_FIRST = [Delivery.NOT_REPORTED, Delivery.DELIVERED, Delivery.BOUNCED, Delivery.SEEN]
_BATCH = 200


def _reports(account: Account) -> Reports:
    return getattr(provider_for(account.network), "reports", Reports())


def callback_is_signed(account: Account, body: bytes, headers: Mapping[str, str]) -> bool:
    secret = vault.salvage(account.sealed).get("callback_secret")
    return bool(secret and _reports(account).is_signed(secret, body, headers))


def callback_receive(account: Account, body: bytes) -> None:
    if not (report := _reports(account).read(body)):
        return
    remote_id, delivery = report.post_id, Delivery(report.delivery)
    if not (post := _posts(account.identity, remote_id).select_related("placement").first()):
        early = EarlyCallback(
            account=account, remote_id=remote_id, delivery=delivery, at=clocks.now()
        )
        EarlyCallback.objects.bulk_create([early], ignore_conflicts=True)
    elif _is_news(post.placement, delivery):
        with changing(CALLBACK) as changes:
            _apply(changes, Placement.objects.locked().get(pk=post.placement_id), delivery)


def early_callbacks_apply(room: Room, due_by: datetime) -> list[Job]:
    """Those whose post has come on record since."""
    posts = _posts(OuterRef("account__identity"), OuterRef("remote_id"))
    found = EarlyCallback.objects.annotate(owner=Subquery(posts.values("placement")[:1]))
    ready = found.filter(owner__isnull=False).order_by("pk").values_list("pk", "owner", "delivery")
    if not (rows := list(ready[:_BATCH])):
        return []
    with changing(CALLBACK) as changes:
        placements = Placement.objects.locked().in_bulk({owner for _, owner, _ in rows})
        for _, owner, delivery in rows:
            _apply(changes, placements[owner], Delivery(delivery))
        EarlyCallback.objects.filter(pk__in=[pk for pk, _, _ in rows]).delete()
    return [AnotherTurn(host="", until=0)] if len(rows) == _BATCH else []


def _posts(identity: str | OuterRef, remote_id: str | OuterRef) -> QuerySet[RemotePost]:
    """Two labels may share one identity, and the network calls back to only one of them."""
    return RemotePost.objects.filter(account__identity=identity, remote_id=remote_id)


def _is_news(placement: Placement, delivery: Delivery) -> bool:
    return _WEAKEST_FIRST.index(delivery) > _WEAKEST_FIRST.index(Delivery(placement.delivery))


def _apply(changes: Changes, placement: Placement, delivery: Delivery) -> None:
    if _is_news(placement, delivery):
        changes.set(placement, delivery=delivery.value)
        changes.note(placement, Event.DELIVERY, f"The network reports it as {delivery}.")
