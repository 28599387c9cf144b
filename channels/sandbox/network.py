"""The accounts, posts and switches that every dialect shares."""

import bisect
import re
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from .faults import Faults
from .records import COUNTS, Account, Draft, Picture, Post
from .state_file import Record, StateFile

if TYPE_CHECKING:
    from .dialect import Dialect

T = TypeVar("T")
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,62}")


class Network(Faults):
    honour_keys = True
    max_characters = 500
    image_size_limit = 16 * 1024 * 1024
    video_size_limit = 99 * 1024 * 1024
    media_ready_after = 0
    source_endpoint = True
    page_size = 40
    clock_skew: float = 0
    session_seconds: float = 7200
    single_use_refresh = False
    omit_refresh_token = False
    blob_limit = 50 * 1024 * 1024
    app_view = True  # without one, a PDS has no counts
    auto_callbacks = True
    token_expires_at: float | None = None

    def __init__(
        self, port: int, state_file: str | Path | None, dialects: dict[str, "Dialect"]
    ) -> None:
        super().__init__()
        self.dialects = dialects
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.lock = threading.RLock()
        self.stopped = threading.Event()
        # Goes up with every change, so that an open page can ask cheaply.
        self.version = time.time_ns()
        self.accounts: dict[str, Account] = {}
        # By id, handle, and any token ever issued, so that a refused call is attributed too.
        self.known_as: dict[str, Account] = {}
        self.live: dict[str, Post] = {}
        # Oldest first, by account name; None holds everyone's.
        self.timelines: dict[str | None, list[Post]] = defaultdict(list)
        self.copies: Counter[tuple[str, str]] = Counter()
        self.keys: dict[tuple[str, str], Post] = {}
        self.uploads: dict[str, Picture] = {}
        self.drafts: dict[str, Draft] = {}
        self.apps: dict[str, dict[str, Any]] = {}
        self.codes: dict[str, dict[str, Any]] = {}
        self.refreshed_at: dict[str, float] = {}
        self._states: dict[type, Any] = {}
        self._last_numbers: dict[int, int] = {}
        self._file = StateFile(state_file) if state_file else None
        for record in self._file.load() if self._file else ():
            self._index(record)

    def now(self) -> float:
        return time.time() + self.clock_skew

    def next_number(self, at: float) -> int:
        millisecond = int(at * 1000)
        number = self._last_numbers.get(millisecond, millisecond << 16) + 1
        self._last_numbers[millisecond] = number
        return number

    def add_account(self, dialect: str, name: str) -> dict[str, str]:
        """Returns the account's settings for Onceward, with new credentials if it had none."""
        if not (api := self.dialects.get(dialect)):
            known = ", ".join(self.dialects)
            raise ValueError(f"The network must be one of {known}, not {dialect!r}.")
        if not NAME.fullmatch(name):
            raise ValueError(
                f"{name!r} cannot be a name: use up to 63 letters, digits, dots and dashes."
            )
        with self.lock:
            account = self.accounts.get(name) or Account(api.account_id(name), name, dialect)
            holder = self.known_as.get(account.handle, account)
            if holder is not account or account.dialect != dialect:
                title = self.dialects[holder.dialect].title
                raise ValueError(f"{holder.name} is already a {title} account.")
            if not account.secret:
                api.issue(account)
                self.save(account)
            return api.settings(self, account)

    def state(self, kind: type[T]) -> T:
        """This sandbox's one `kind()`: a simulator's own switches and memory, until it exits."""
        with self.lock:
            if kind not in self._states:
                self._states[kind] = kind()
            return self._states[kind]

    def revoke(self, name: str) -> None:
        with self.lock:
            account = self.accounts[name]
            account.secret, account.tokens = "", {}
            self.save(account)

    def expire_sessions(self, name: str) -> None:
        with self.lock:
            self.accounts[name].generation += 1
            self.save(self.accounts[name])

    def posts(self, name: str | None = None) -> list[Post]:
        """The live posts, oldest first."""
        with self.lock:
            if name is not None and name not in self.accounts:
                raise KeyError(f"The sandbox has no account named {name!r}.")
            return list(self.timelines[name])

    def new_post(self, account: Account, text: str, at: float | None = None, **more: Any) -> Post:
        """A post with its id and address, not yet saved."""
        at = self.now() if at is None else at
        post = Post(account.name, account.dialect, text, at, number=self.next_number(at), **more)
        post.id = post.id or str(post.number)
        post.url = self.post_url(account.name, post.id)
        return post

    def post_url(self, name: str, post_id: str) -> str:
        account = self.accounts[name]
        return self.url + self.dialects[account.dialect].post_path(account, post_id)

    def delete_post(self, id: str) -> None:
        with self.lock:
            post = self.live.pop(id)
            for timeline in self.timelines[post.account], self.timelines[None]:
                del timeline[bisect.bisect_left(timeline, post.number, key=by_number)]
            self.copies[post.account, post.text] -= 1
            self.version += 1
            if self._file:
                self._file.delete(post)

    def edit_post(self, id: str, text: str) -> None:
        with self.lock:
            post = self.live[id]
            self.copies[post.account, post.text] -= 1
            self.copies[post.account, text] += 1
            post.text, post.edited_at = text, self.now()
            if post.record:
                post.record = {k: v for k, v in post.record.items() if k != "facets"}
                post.record["text"] = text
            self.save(post)

    def set_counts(self, id: str, **counts: int) -> None:
        """Readers have reacted: any of `likes`, `reposts`, `replies` and `views`."""
        if unknown := set(counts) - set(COUNTS):
            raise ValueError(f"Unknown count: {', '.join(sorted(unknown))}.")
        with self.lock:
            self.live[id].counts |= counts
            self.save(self.live[id])

    def save(self, record: Record) -> None:
        if self._file:
            self._file.save(record)
        self._index(record)
        self.version += 1

    def _index(self, record: Record) -> None:
        match record:
            case Account():
                self.accounts[record.name] = record
                self.known_as |= dict.fromkeys([record.id, record.handle, *record.tokens], record)
            case Picture():
                self.uploads[record.id] = record
            case Draft():
                self.drafts[record.id] = record
            case Post() if record.id not in self.live:
                # The port may differ from the one that the post was saved under.
                record.url = self.post_url(record.account, record.id)
                self.live[record.id] = record
                for timeline in self.timelines[record.account], self.timelines[None]:
                    bisect.insort(timeline, record, key=by_number)
                self.copies[record.account, record.text] += 1
                if record.key:
                    self.keys[record.account, record.key] = record
                millisecond = record.number >> 16
                last = self._last_numbers.get(millisecond, 0)
                self._last_numbers[millisecond] = max(last, record.number)


def by_number(post: Post) -> int:
    return post.number
