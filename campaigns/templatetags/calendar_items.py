from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html

from campaigns.dragging import asks_review
from campaigns.editing import why_fixed
from campaigns.models import Placement
from campaigns.templatetags.editorial import account_mark, audience_time, state_words

register = template.Library()


@register.simple_tag(takes_context=True)
def calendar_item(context: Any, placement: Placement, run: Any) -> str:
    """In Python, because a week draws hundreds and an included template costs several times more."""
    state, label = state_words(placement)
    moves = context["may_move"] and not why_fixed(placement)
    choices = context["choices"]
    return format_html(
        '<a class="item state-{state}" id="item-{pk}" href="{url}" draggable="{moves}" '
        'data-pk="{pk}" data-version="{version}" data-time="{time}"{asks} '
        'title="{account}: {label}">{mark}'
        '<span class="visually-hidden">{release}, {day} {minute}, on </span>'
        '<span class="who">{account}</span> {theirs} <span class="how">{label}</span></a>',
        state=state,
        label=label,
        pk=placement.pk,
        url=reverse("admin:campaigns_placement_change", args=[placement.pk]),
        moves="true" if moves else "false",
        version=placement.version,
        time=f"{run.at:%H:%M:%S}",
        asks=" data-asks" * (moves and asks_review(placement, by_approver=context["may_arm"])),
        account=placement.account.label,
        mark=account_mark(placement.account),
        release=run.release.title,
        day=f"{run.at:%a} {run.at.day} {run.at:%b}",
        minute=run.time,
        theirs=audience_time(placement, choices.zone) if choices.view == "list" else "",
    )
