"""The feeds that are followed, and what became of their items."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from campaigns.admin.sources import SourceAdmin, SourceForm
from campaigns.feeds.following import feed_check, feed_delete, feed_save, item_accept, items_ignore
from campaigns.ids import row_id
from campaigns.models.feeds import Feed, FeedItem
from campaigns.models.templates import SequenceTemplate
from channels.errors import Refused

Status = FeedItem.Status
_SHOWN, _HELD_SHOWN = 20, 100
urlpatterns: list = []


class FeedForm(SourceForm):
    url = forms.CharField(
        label="Address",
        max_length=2000,
        widget=forms.TextInput({"inputmode": "url", "placeholder": "The feed's, or the site's"}),
    )
    name = forms.CharField(
        max_length=200, required=False, widget=forms.TextInput({"placeholder": "The feed's own"})
    )

    class Meta:
        model = Feed
        fields = ["url", "name", "template", "utm_campaign", "accounts", "enabled"]
        widgets = {"utm_campaign": forms.TextInput({"placeholder": "No tags"})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        field: Any = self.fields["template"]
        field.queryset = field.queryset.filter(Q(archived=False) | Q(pk=self.instance.template_id))
        field.empty_label = "None: only the release"


def _ids(request: HttpRequest) -> list[int]:
    return [row_id(pk) for pk in request.POST.getlist("item")]


def _check(request: HttpRequest, feed: Feed) -> str:
    found = Counter(item.status for item in feed_check(feed, request.user))
    counts = [
        f"{found[status]:,} {status}" for status in (Status.NEW, Status.HELD) if found[status]
    ]
    return f"Checked: {' and '.join(counts) or 'nothing new'}."


def _accept(request: HttpRequest, feed: Feed) -> str:
    if not (item := feed.items.filter(pk__in=_ids(request)).first()):
        raise Refused("This feed has no such item.")
    item_accept(item, request.user)
    return f"“{item}” is a draft release."


def _ignore(request: HttpRequest, feed: Feed) -> str:
    return f"{items_ignore(feed, _ids(request), request.user):,} ignored."


def _delete(request: HttpRequest, feed: Feed) -> str:
    feed_delete(feed, request.user)
    return f"“{feed}” is no longer followed. Its releases stay."


@admin.register(Feed)
class FeedAdmin(SourceAdmin):
    folder = "feeds"
    acts = {
        "check": ("change_feed", _check),
        "draft": ("add_release", _accept),
        "ignore": ("change_feed", _ignore),
        "remove": ("delete_feed", _delete),
    }

    def get_queryset(self, request: HttpRequest) -> QuerySet[Feed]:
        return Feed.objects.select_related("template")

    def blank(self, request: HttpRequest) -> Feed:
        return Feed(template=SequenceTemplate.objects.filter(archived=False).order_by("pk").first())

    def form_of(self, request: HttpRequest, row: Feed) -> type[SourceForm]:
        return FeedForm

    def store(self, request: HttpRequest, form: SourceForm) -> str:
        feed_save(form.instance, form.cleaned_data["accounts"], request.user)
        if "url" in form.changed_data:
            return "Followed. What it lists now is back catalogue; each new item becomes a draft."
        return "Saved."

    def details(self, request: HttpRequest, row: Feed) -> dict[str, Any]:
        items = row.items.order_by("-pk")
        return {
            "held": items.filter(is_open=True, status=Status.HELD)[:_HELD_SHOWN],
            "items": items.exclude(status=Status.HELD)[:_SHOWN],
        }
