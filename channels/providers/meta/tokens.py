"""Instagram's and Threads' tokens: an hour's is traded for 60 days', which renews itself."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import ClassVar

from channels.failures import Credential, Failure
from channels.http import Reply
from channels.providers.meta.graph import Graph
from channels.providers.oauth import Choice
from channels.providers.types import Profile, Session

_RENEW_EVERY = timedelta(days=7)
_OLD_ENOUGH = timedelta(hours=25)  # a token cannot be renewed in its first day
_TRY_AGAIN = timedelta(hours=6)


class SelfRenewing(Graph):
    can_refresh = renews_for_ever = True
    grant_prefix: ClassVar[str]
    id_field: ClassVar[str]
    profile_path: ClassVar[str]

    def connect(self) -> Profile:
        me = self.get("me", fields=f"{self.id_field},username")
        remote_id, name = self.required(me, self.id_field), self.required(me, "username")
        # A pasted token does not say when it expires. Its first renewal does.
        session = Session(refresh_at=datetime.now(UTC) + _OLD_ENOUGH)
        url = self.link(self.profile_path + name)
        return Profile(remote_id, remote_id, f"@{name}", url, {"username": name}, session)

    def choices(self, session: Session) -> list[Choice]:
        secret = self.login.secrets["client_secret"]
        reply = self._trade("/access_token", "exchange", **session.secrets, client_secret=secret)
        return [Choice("", self._lasting(reply))]

    def refresh(self) -> Session:
        token = self.login.secrets["access_token"]
        try:
            reply = self._trade("/refresh_access_token", "refresh", access_token=token)
            return self._lasting(self.checked(reply))
        except Failure as failure:
            if isinstance(failure, Credential):
                self.connect()  # raises if the token is dead, and not just too young to renew
        # The token has weeks left, so a renewal that fails holds up no post.
        return Session(refresh_at=datetime.now(UTC) + _TRY_AGAIN)

    def _trade(self, path: str, grant: str, **params: str) -> Reply:
        params["grant_type"] = f"{self.grant_prefix}_{grant}_token"
        return self.request("GET", path, params=params, keep_alive=False)

    def _lasting(self, reply: Reply) -> Session:
        return replace(self.session(reply), refresh_at=datetime.now(UTC) + _RENEW_EVERY)
