from django import template

from campaigns.states import IN_DOUBT
from publishing.models.withdrawals import Takedown

register = template.Library()


@register.filter
def progress(takedown: Takedown) -> str:
    """Why a post of a withdrawn release stands as it does."""
    if takedown.status != Takedown.Status.WAITING:
        return takedown.reason
    if not takedown.account.can_be_read:
        return f"It is deleted once that is mended: {takedown.account.cause_reason}"
    if takedown.placement.state in IN_DOUBT:
        return "It is deleted once the next part of its thread is settled."
    return takedown.reason and f"{takedown.reason} It will be tried again."
