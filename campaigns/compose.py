"""From a rendering to the exact content. Preview, check, arming and change detection all use it."""

from collections.abc import Sequence

from campaigns.mentions import mentions_plain, mentions_replace
from campaigns.models import Placement, Release, Rendering
from campaigns.models.digests import DigestItem
from campaigns.models.releases import link_of
from campaigns.tracking import link_tag, links_tag, links_to
from channels.content import Card, Content, Entry, Picture, Video
from channels.fitting import fitted, fitting_problems, pictures_fitted
from channels.models import Account


def text_compose(text: str, rendering: Rendering, release: Release) -> str:
    """One part as readers get it: with handles for names, and tags on links to the release."""
    text = mentions_replace(text, rendering.mentions)
    return text if rendering.is_placements_own else links_tag(text, release, rendering.network)


def content_compose(
    rendering: Rendering, release: Release, files: Sequence[Picture | Video], account: Account
) -> Content:
    """Media that the network cannot take stays in, so that `content_problems` refuses it."""
    rules = account.rules()
    can = rules.abilities if rules else None
    parts = tuple(text_compose(text, rendering, release) for text in rendering.texts)

    pictures = [file for file in files if isinstance(file, Picture)]
    video = next((file for file in files if isinstance(file, Video)), None)
    auto = rendering.attachment == Rendering.Attachment.AUTO
    chosen_card = rendering.attachment == Rendering.Attachment.CARD and bool(release.link)
    attached = auto and bool(files)
    card = None
    if can and can.card == "supplied" and not attached:
        link = next((link for _, link in links_to(release, parts[0])), None)
        if chosen_card and not link:
            as_written = rendering.is_placements_own
            link = release.url if as_written else link_tag(release.url, release, rendering.network)
        if link and (auto or chosen_card):
            thumb = pictures[0] if pictures else video.poster if video else None
            summary = mentions_plain(release.proposition)
            card = Card(link, release.title, summary, fitted(thumb, can) if thumb else None)
    elif chosen_card:
        card = Card(release.url, "", "")  # the network writes the rest
    return Content(
        parts=parts,
        content_warning=rendering.content_warning,
        language=rendering.language,
        visibility=str(rendering.visibility),
        pictures=pictures_fitted(pictures, can) if attached else (),
        card=card,
        video=fitted(video, can) if video and attached else None,
        first_comment=bool(rendering.first_comment.strip()),
        title=rendering.title or (release.title if can and can.title_length else ""),
        url=release.link if can and can.canonical else "",
    )


def placement_content(placement: Placement) -> Content:
    """What the placement would send if it were armed now. Load it `with_copy()`."""
    release = placement.release
    content = content_compose(placement.rendering, release, release.files, placement.account)
    is_digest = placement.sequence.kind == "digest"
    return (
        content.with_entries(entries) if is_digest and (entries := _entries(release)) else content
    )


def _entries(digests_own: Release) -> tuple[Entry, ...]:
    items = DigestItem.objects.filter(digest__release=digests_own).shown()
    rows = items.values_list("release__title", "release__proposition", "release__url")
    return tuple(
        Entry(title, mentions_plain(idea).strip(), link_of(url)) for title, idea, url in rows
    )


def content_problems(content: Content, account: Account) -> list[str]:
    """Why the account's network would refuse it. Nothing is known of a network with no provider."""
    rules = account.rules()
    if not rules:
        return fitting_problems(content, None)
    return [*rules.problems(content), *fitting_problems(content, rules.abilities)]
