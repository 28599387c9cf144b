"""From a sequence that a rule fills to that rule's own page."""

from django.contrib import admin

from campaigns.admin.base import change_url
from campaigns.models import Sequence
from campaigns.models.standing import Standing


def rule_url(sequence: Sequence) -> str:
    standing = Standing.of(sequence)
    return change_url(standing) if standing and admin.site.is_registered(type(standing)) else ""
