"""The network's record against ours. Each text is unique on its account, so it can be counted."""

from collections import Counter, defaultdict
from itertools import takewhile

from campaigns.models import LedgerEntry, Placement, RemotePost
from campaigns.states import STOPPED, State
from publishing.models import Attempt
from tests.contents import as_planned, proves_absence

REPORTED = (*STOPPED, State.UNKNOWN, State.BLOCKED)


def for_a_person(placement):
    """Stopped, or unknown on a network that cannot prove that it is not there."""
    if placement.state == State.BLOCKED:
        # A lost answer to a renewal spends X's only refresh token. No other account may be lost.
        return placement.account.network == "x"
    if placement.state == State.UNKNOWN:
        return not proves_absence(placement)
    return placement.state in STOPPED


def verdict(network, reported):
    """Counts that must all be 0. `reported` holds the (key, state) of each webhook received."""
    held = defaultdict(list)
    for post in network.posts():
        held[post.account, post.text].append(post)
    recorded = defaultdict(list)
    for placement, id in RemotePost.objects.order_by("part").values_list("placement", "remote_id"):
        recorded[placement].append(id)
    last_state = dict(LedgerEntry.objects.order_by("pk").values_list("placement", "new_state"))

    duplicates = sum(len(posts) - 1 for posts in held.values())
    faults, wrong = defaultdict(list), "disagree with the network"
    for placement in Placement.objects.select_related("account").iterator():
        content, state = placement.frozen, placement.state
        parts = [held.pop((placement.account.label, text), []) for text in content.parts]
        posts, ids = [copies[0] for copies in takewhile(bool, parts)], recorded[placement.pk]
        told = (str(placement.key), state) in reported
        found = {
            "lost": not (state == State.PUBLISHED or (told and for_a_person(placement))),
            "unknown where absence can be proved": state == State.UNKNOWN
            and not for_a_person(placement),
            "early": any(post.created_at < placement.instant.timestamp() for post in posts),
            wrong: not (
                len(posts) == sum(map(bool, parts))
                and 0 <= len(posts) - len(ids) <= (state == State.UNKNOWN)
                and all(id in (post.id, "") for id, post in zip(ids, posts, strict=False))
                and (state == State.PUBLISHED) == (len(ids) == len(parts))
                and as_planned(content, posts)
                and last_state[placement.pk] == state
                and placement.verified != "gone"
            ),
        }
        for name, is_so in found.items():
            faults[name] += [placement] * is_so

    calls = Counter(
        call.account for call in network.calls if call.kind == "publish" and call.account
    )
    attempts = Attempt.objects.filter(publishes=True).values_list("account__label", flat=True)
    for name, placements in faults.items():
        for p in placements[:5]:
            print(f"{name}: {p.account.network} {p.payload['parts'][0]} is {p.state}. {p.reason}")
    return {
        "duplicates": duplicates,
        "posts that nobody planned": len(held),
        **{name: len(placements) for name, placements in faults.items()},
        "calls with no attempt": (calls - Counter(attempts)).total(),
    }
