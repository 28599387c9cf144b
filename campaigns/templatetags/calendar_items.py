"""In Python, because a week draws hundreds, and a template for each costs several times more."""

from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from campaigns.dragging import asks_review
from campaigns.editing import why_fixed
from campaigns.models import Placement
from campaigns.templatetags.editorial import account_mark, audience_time

register = template.Library()


@register.simple_tag(takes_context=True)
def calendar_run(context: template.Context, run: Any) -> str:
    title = run.release.title
    spoken = f"{title}, {run.at:%a} {run.at.day} {run.at:%b %H:%M}, {run.label}"
    return format_html(
        '<div class="run state-{}"><time>{}</time> <b class="how">{}</b> <p title="{}">{}</p>'
        '<div data-time="{}">{}</div></div>',
        run.state,
        f"{run.at:%H:%M}",
        run.label,
        title,
        title,
        f"{run.at:%H:%M:%S}",
        format_html_join("", "{}", ([_item(context, p, spoken)] for p in run.placements)),
    )


def _item(context: template.Context, placement: Placement, spoken: str) -> str:
    moves = context["may_move"] and not why_fixed(placement)
    choices = context["choices"]
    return format_html(
        '<a class="item" id="item-{pk}" href="{url}" draggable="{moves}" data-pk="{pk}" '
        'data-version="{version}"{asks} title="{name}" aria-label="{name}">'
        '{mark}<span class="who">{account}</span> {theirs}</a>',
        pk=placement.pk,
        url=reverse("admin:campaigns_placement_change", args=[placement.pk]),
        moves="true" if moves else "false",
        version=placement.version,
        asks=" data-asks"
        * (moves and asks_review(placement, by_approver=context["may_move_armed"])),
        account=placement.account.label,
        name=f"{placement.account}: {spoken}",
        mark=account_mark(placement.account),
        theirs=audience_time(placement, choices.zone) if choices.view == "list" else "",
    )
