"""From a rendering to the exact content. Preview, check, arming and change detection all use it."""

from collections.abc import Sequence

from campaigns.models import Placement, Release, Rendering
from channels.content import Card, Content, Picture, Video
from channels.fitting import fitted
from channels.models import Account
from channels.text import links


def content_compose(
    rendering: Rendering, release: Release, files: Sequence[Picture | Video], account: Account
) -> Content:
    rules = account.rules()
    can = rules.abilities if rules else None

    pictures = [file for file in files if isinstance(file, Picture)]
    attached: tuple[Picture, ...] = ()
    card = None
    auto = rendering.attachment == Rendering.Attachment.AUTO
    chosen_card = rendering.attachment == Rendering.Attachment.CARD
    if auto and pictures:
        attached = tuple(fitted(picture, can) for picture in pictures)
    elif can and can.card == "supplied":
        link = _link_to(release, rendering.text)
        if chosen_card or (auto and link):
            thumb = fitted(pictures[0], can) if pictures else None
            card = Card(link or release.url, release.title, release.proposition, thumb)
    elif chosen_card:
        card = Card(release.url, "", "")  # the network writes the rest
    return Content(
        parts=(rendering.text, *rendering.thread),
        content_warning=rendering.content_warning,
        language=rendering.language,
        visibility=str(rendering.visibility),
        pictures=attached,
        card=card,
    )


def _link_to(release: Release, text: str) -> str | None:
    """The text's own link to the release, with whatever tags it carries."""
    for _, link in links(text):
        if link.startswith(release.url) and link[len(release.url) :][:1] in ("", "?", "#", "&"):
            return link
    return None


def placement_content(placement: Placement) -> Content:
    """What the placement would send if it were armed now. Load it `with_copy()`."""
    release = placement.release
    return content_compose(placement.rendering, release, release.files, placement.account)


def content_problems(content: Content, account: Account) -> list[str]:
    """Why the account's network would refuse it. Nothing is known of a network with no provider."""
    rules = account.rules()
    return list(rules.problems(content)) if rules else []
