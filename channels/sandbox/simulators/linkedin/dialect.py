"""LinkedIn's headers, permissions and errors. Each account is a member who runs a Page."""

from dataclasses import dataclass

from channels.sandbox.network import Network
from channels.sandbox.records import Account, Post
from channels.sandbox.sign_in import SignInDialect
from channels.sandbox.wire import Refusal, Reply, Request

from .little_text import RESERVED


@dataclass
class Switches:
    oldest_version: str = "202601"
    part_bytes: int = 4 * 1024 * 1024
    lifecycle: str = "PUBLISHED"  # of the next posts
    processed: str = "AVAILABLE"  # what becomes of an upload


def refusal(status: int, code: str, message: str) -> Refusal:
    return Refusal(status, {"status": status, "code": code, "message": message})


class LinkedIn(SignInDialect):
    name, title = "linkedin", "LinkedIn"
    counts = ("likes", "reposts", "replies", "views")
    authorize_path, token_path = "/oauth/v2/authorization", "/oauth/v2/accessToken"
    scopes = (
        *("openid", "profile", "w_member_social", "rw_organization_admin"),
        *("w_organization_social", "w_organization_social_feed"),
        *("r_organization_social", "r_organization_social_feed"),
    )
    code_seconds, access_seconds = 1800, 60 * 86_400

    def settings(self, net: Network, account: Account) -> dict[str, str]:
        return super().settings(net, account) | {"organization": account.id}

    def written_by_hand(self, account: Account, post: Post) -> None:
        post.id = f"urn:li:share:{post.number}"
        commentary = RESERVED.sub(r"\\\g<0>", post.text)
        post.extra = {"author": f"urn:li:organization:{account.id}", "commentary": commentary}

    def unauthorized(self) -> Refusal:
        return refusal(401, "INVALID_ACCESS_TOKEN", "Invalid access token")

    def forbidden(self, scope: str) -> Refusal:
        return refusal(403, "ACCESS_DENIED", f"Not enough permissions to access: {scope}")

    def oauth_refusal(self, error: str) -> Refusal:
        return super().oauth_refusal("invalid_request" if error == "invalid_grant" else error)

    def rate_limited(self, reset: float) -> Reply:
        words = "Resource level throttle limit for calls to this resource is reached."
        return refusal(429, "TOO_MANY_REQUESTS", words).reply

    def rejected(self) -> Reply:
        return refusal(422, "UNPROCESSABLE_ENTITY", "This content is not allowed here").reply


api = LinkedIn()


def pages(account: Account) -> dict[str, str]:
    """By id. A test adds more in `extra["pages"]`."""
    return {account.id: f"{account.name} Page", **account.extra.get("pages", {})}


def enter(net: Network, request: Request, scope: str = "") -> Account:
    if "/rest/" in request.path:
        if not (version := request.headers.get("LinkedIn-Version")):
            raise refusal(400, "VERSION_MISSING", "A version must be present.")
        if version < net.state(Switches).oldest_version:
            raise refusal(426, "NONEXISTENT_VERSION", f"Requested version {version} is not active")
        if request.headers.get("X-Restli-Protocol-Version") != "2.0.0" or ":" in request.path:
            raise refusal(400, "ILLEGAL_ARGUMENT", "Syntax exception in path variables")
    return api.authorize(request, scope)


def act_as(net: Network, request: Request, urn: object, may: str = "w", feed: str = "") -> Account:
    """Nobody is granted `r_member_social`."""
    account = enter(net, request)
    if urn == f"urn:li:person:m{account.id}":
        return api.authorize(request, f"{may}_member_social")
    if urn in [f"urn:li:organization:{page}" for page in pages(account)]:
        return api.authorize(request, f"{may}_organization_social{feed}")
    raise api.forbidden("author")
