"""The review page: what it shows, and the three decisions that can be made on it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from django.core.exceptions import BadRequest, PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest
from django.utils.text import normalize_newlines

from campaigns.admin.base import first_few
from campaigns.admin.pages import require
from campaigns.arming import may_arm, sequence_send_back, sequence_submit, sequences_arm
from campaigns.clocks import when_resolve
from campaigns.models import LedgerEntry, Sequence
from campaigns.review import Item, sequence_review
from campaigns.states import Event, State
from channels.errors import Refused

PER_PAGE = 25
OTHERS_SHOWN = 20
MAX_COMMENT = 5000


def refuse_archived(sequence: Sequence) -> None:
    if sequence.archived:
        raise Refused(f"“{sequence}” is archived. Take it out of the archive first.")


def review_decide(request: HttpRequest, sequence: Sequence) -> str:
    """Carry out the button that was pressed, and say what came of it."""
    act, user = request.POST.get("act"), cast(Any, request.user)
    if act == "submit":
        require(request, "change_sequence")
    elif act not in ("arm", "send_back"):
        raise BadRequest
    elif not may_arm(user):
        raise PermissionDenied
    refuse_archived(sequence)
    comment = normalize_newlines(request.POST.get("comment", "")).replace("\0", "").strip()
    if len(comment) > MAX_COMMENT:
        raise Refused(f"A comment may have {MAX_COMMENT:,} characters at most.")

    if act == "submit":
        sequence_submit(sequence, user, comment)
        return "Submitted. It is now waiting for review."
    if act == "send_back":
        sequence_send_back(sequence, user, comment)
        return "Sent back with your comment."
    (review,) = sequences_arm(
        Sequence.objects.filter(pk=sequence.pk),
        user,
        accept_warnings="accept_warnings" in request.POST,
        fingerprint=request.POST.get("fingerprint", ""),
        comment=comment,
    )
    if not (count := len(review.items)):
        return "There was nothing left to arm."
    return f"Armed {count:,} placement{'s' if count > 1 else ''}."


@dataclass
class Finding:
    """One error or warning, with every placement that has it counted, on whichever page."""

    text: str
    first: Item
    page: int
    count: int = 0


def _findings(items: list[Item], kind: str) -> list[Finding]:
    found: dict[str, Finding] = {}
    for index, item in enumerate(items):
        for text in getattr(item, kind):
            found.setdefault(text, Finding(text, item, index // PER_PAGE + 1)).count += 1
    return list(found.values())


def _with_approved(items: list[Item]) -> list[dict[str, Any]]:
    """Each item, with the copy and the time that were last approved where they differ from now."""
    once_armed = [item.placement.pk for item in items if item.placement.payload]
    entries = LedgerEntry.objects.filter(placement__in=once_armed)
    approved = {}
    for entry in entries.filter(event__in=(Event.ARMED, Event.MOVED)):
        data = entry.data or {}
        if entry.event == Event.ARMED:
            approved[entry.placement_id] = data.get("instant")
        elif entry.new_state != State.DRAFT:  # an approver's own move
            approved[entry.placement_id] = data.get("to")

    rows = []
    for item in items:
        placement = item.placement
        row: dict[str, Any] = {"item": item, "placement": placement}
        if placement.payload and placement.payload != item.content.to_json():
            row["old_content"] = placement.frozen
        if placement.payload and placement.window_seconds != placement.sequence.window_seconds:
            row["old_window"] = placement.window_seconds // 60
        instant = approved.get(placement.pk)
        if instant and (old := datetime.fromisoformat(instant)) != placement.instant:
            row["old_when"] = when_resolve(old, placement.zone)
        rows.append(row)
    return rows


def review_context(
    request: HttpRequest, sequence: Sequence, refusal: Refused | None
) -> dict[str, Any]:
    review = sequence_review(sequence)
    fingerprint = review.fingerprint
    problems = first_few(refusal.problems) if refusal else []
    number = request.GET.get("page", "1")
    # Page links carry the fingerprint, so that it vouches for the pages read before this one too.
    if request.GET.get("seen", fingerprint) != fingerprint:
        number = "1"
        problems = problems or ["This changed while you were reading it. Here it is from the top."]
    page = Paginator(review.items, PER_PAGE).get_page(number)

    others = sequence.placements.exclude(state=State.DRAFT).defer("payload")
    others = others.order_by("instant", "pk").prefetch_related("account", "release")
    shown = list(others[: OTHERS_SHOWN + 1])
    return {
        "title": f"Review: {sequence}",
        "original": sequence,
        "review": review,
        "fingerprint": fingerprint,
        "problems": problems,
        "comment": request.POST.get("comment", ""),
        "page": page,
        "page_range": page.paginator.get_elided_page_range(page.number),
        "rows": _with_approved(list(page)),
        "stoppers": _findings(review.items, "errors"),
        "warnings": _findings(review.items, "warnings"),
        "window_minutes": sequence.window_seconds // 60,
        "placements": shown[:OTHERS_SHOWN],
        "more_placements": len(shown) > OTHERS_SHOWN,
        "notes": sequence.notes.order_by("-pk")[:50],
        "may_arm": may_arm(cast(Any, request.user)),
    }
