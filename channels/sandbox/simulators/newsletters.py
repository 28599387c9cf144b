"""What the newsletter services share: hosted pictures, and drafts that become mail."""

import html
import re
from typing import Any

from channels.sandbox.files import file_type
from channels.sandbox.network import Network
from channels.sandbox.records import Account, Picture
from channels.sandbox.wire import Request


def drafts(account: Account) -> dict[str, dict[str, Any]]:
    return account.extra.setdefault("drafts", {})


def picture_store(net: Network, account: Account, file: object) -> str | None:
    """Its address, if it is a picture."""
    data = file[0] if isinstance(file, tuple) else b""
    if not (mime := file_type(data) or "").startswith("image/"):
        return None
    net.save(picture := Picture(str(net.next_number(net.now())), account.name, data, mime))
    return f"{net.url}/pictures/{picture.id}"


def mail(net: Network, request: Request, account: Account, id: str, **state: str) -> None:
    """Send a draft to the subscribers. Sent again, it is a second post."""
    if request.phantom:
        return
    (draft := drafts(account)[id]).update(state)
    blocks = re.findall(r"<(p|h2)\b[^>]*>(.*?)</\1>", draft["body"].replace("<br>", "\n"), re.S)
    texts = (html.unescape(re.sub("<[^>]*>", "", inside)) for _, inside in blocks)
    post = net.new_post(account, "\n\n".join(filter(None, texts)), id="" if id in net.live else id)
    post.extra = {"subject": draft["subject"], "html": draft["body"]}
    for name, alt in re.findall(r'<img src="[^"]*/pictures/(\d+)" alt="([^"]*)"', draft["body"]):
        post.pictures.append(picture := net.uploads[name])
        picture.alt = html.unescape(alt)
    draft["mailed"] = True
    net.save(post)
    net.save(account)


def draft_of(net: Network, account: Account, id: str) -> dict[str, Any] | None:
    """None too for one whose post was deleted."""
    draft = drafts(account).get(id)
    return None if draft and draft.get("mailed") and id not in net.live else draft
