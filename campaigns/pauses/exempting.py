"""Letting one release through a pause."""

from collections import Counter
from datetime import timedelta

from campaigns.arming import Person, require_approver
from campaigns.clocks import when_resolve
from campaigns.ledger import changing
from campaigns.models import Release
from campaigns.models.pauses import Pause
from campaigns.pauses.covers import placements_due, uncovered
from campaigns.pauses.resuming import held_in_order, held_settle, pause_lock
from campaigns.pauses.timetable import GAP, audience
from channels.actors import Actor


def pause_exempt(pause: Pause, release: Release, user: Person) -> str:
    """Its held posts go now, a gap apart on each account, and its later ones at their times."""
    require_approver(user)
    with changing(Actor.of(user)) as changes:
        cover, others = pause_lock(pause)
        if release.pk in cover.exempt:
            return f"“{release}” is already let through."
        pause.exemptions.create(
            release=release, granted_by=changes.actor.name, granted_at=changes.now
        )
        due = placements_due(changes.now).filter(cover.held_q, release=release)
        placements = held_in_order(uncovered(due, others).locked())
        soon = changes.now.replace(microsecond=0) + timedelta(seconds=1)
        ahead: Counter[str] = Counter()
        for placement in placements:
            who = audience(placement.account)
            when = when_resolve(soon + GAP * ahead[who], placement.zone)
            held_settle(changes, cover.pause, placement, when, by_approver=True)
            ahead[who] += 1
        said = [f"“{release}” is let through."]
        if placements:
            said.append(f"What was held of it ({len(placements):,}) goes out now.")
        pending = release.placements.filter(published_at=None)
        if any(pending.filter(other.q).exists() for other in others):
            said.append("Another pause also covers it, and has to let it through as well.")
    return " ".join(said)
