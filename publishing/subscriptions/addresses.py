"""Making, revoking and recognising a secret address."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.urls import reverse

from channels.errors import Refused
from channels.models import Account
from publishing.models.subscriptions import Subscription

MAX_EACH = 20


def _may_view(user: User) -> bool:
    return user.is_staff and user.has_perm("campaigns.view_placement")


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def subscription_add(user: User, account: Account | None = None, name: str = "") -> str:
    """Its path and query, which cannot be shown again."""
    if not _may_view(user):
        raise Refused(f"{user} does not have the right to view placements.")
    if Subscription.objects.filter(user=user).count() >= MAX_EACH:
        raise Refused(f"You have {MAX_EACH} addresses, which is the limit. Revoke one first.")
    secret = secrets.token_urlsafe(32)
    Subscription.objects.create(user=user, account=account, name=name, secret_hash=_hashed(secret))
    # In the query, because Django logs the path of a request that fails.
    return f"{reverse('schedule_feed')}?key={secret}"


def subscription_revoke(user: User, pk: int) -> None:
    Subscription.objects.filter(user=user, pk=pk).delete()


def subscription_at(secret: str) -> Subscription | None:
    rows = Subscription.objects.select_related("user", "account")
    found = rows.filter(secret_hash=_hashed(secret)).first()
    return found if found and _may_view(found.user) else None
