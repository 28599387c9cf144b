"""The network's record against ours. Each text is unique on its account, so it can be counted."""

from collections import Counter, defaultdict
from itertools import pairwise

from campaigns.models import LedgerEntry, Placement, RemotePost
from campaigns.states import STOPPED, State
from publishing.models import Attempt


def verdict(network, reported):
    """Counts that must all be 0. `reported` holds the (key, state) of each webhook received."""
    held = defaultdict(list)
    for post in network.posts():
        held[post.account, post.text].append(post)
    recorded = defaultdict(dict)
    for placement, part, remote_id in RemotePost.objects.values_list(
        "placement", "part", "remote_id"
    ):
        recorded[placement][part] = remote_id
    last_state = dict(LedgerEntry.objects.order_by("pk").values_list("placement", "new_state"))

    faults = dict.fromkeys(["lost", "disagree with the network", "still unknown", "early"], 0)
    duplicates = sum(len(posts) - 1 for posts in held.values())
    for placement in Placement.objects.select_related("account").iterator():
        payload = placement.payload
        parts = [held.pop((placement.account.label, text), []) for text in payload["parts"]]
        on_network = {part: posts[0].id for part, posts in enumerate(parts) if posts}
        published = placement.state == State.PUBLISHED
        told = placement.state in STOPPED and (str(placement.key), placement.state) in reported
        chained = all(b[0].reply_to == a[0].id for a, b in pairwise(parts) if a and b)
        faults["lost"] += not (published or told)
        faults["still unknown"] += placement.state == State.UNKNOWN
        faults["early"] += any(p.created_at < placement.instant.timestamp() for p in parts[0])
        faults["disagree with the network"] += not (
            recorded[placement.pk] == on_network
            and published == all(parts)
            and chained
            and all(len(post.pictures) == len(payload["pictures"]) for post in parts[0])
            and last_state[placement.pk] == placement.state
            and placement.verified != "gone"
        )

    calls = Counter(
        call.account for call in network.calls if call.kind == "publish" and call.account
    )
    attempts = Attempt.objects.filter(publishes=True).values_list("account__label", flat=True)
    return {
        "duplicates": duplicates,
        "posts that nobody planned": len(held),
        **faults,
        "calls with no attempt": (calls - Counter(attempts)).total(),
    }
