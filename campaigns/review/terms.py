"""What an approver agrees to for the placements that a sequence has yet to make."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from campaigns.compose import content_compose, content_problems
from campaigns.models import Rendering
from campaigns.models.standing import Standing
from channels.content import Content
from channels.models import Account


@dataclass
class Copy:
    rendering: Rendering
    account: Account

    @property
    def key(self) -> str:
        return f"{self.rendering.pk} on {self.account.pk}"

    @cached_property
    def content(self) -> Content:
        release = self.rendering.release
        return content_compose(self.rendering, release, release.files, self.account)

    @property
    def snapshot(self) -> dict[str, Any]:
        return {"identity": self.account.identity, "payload": self.content.to_json()}


class Terms:
    def __init__(self, standing: Standing) -> None:
        self.standing, self.rule = standing, standing.rule()
        if minutes := standing.sequence.catch_up_minutes:
            self.rule = [*self.rule, f"A post may go out up to {minutes} min late."]

    @cached_property
    def copies(self) -> list[Copy]:
        return [Copy(rendering, account) for rendering, account in self.standing.copies()]

    def to_json(self) -> dict[str, Any]:
        return {"rule": self.rule, "copies": {copy.key: copy.snapshot for copy in self.copies}}

    @property
    def rule_is_approved(self) -> bool:
        return (self.standing.approval or {}).get("rule") == self.rule

    def has_approved(self, copy: Copy) -> bool:
        return (self.standing.approval or {}).get("copies", {}).get(copy.key) == copy.snapshot

    @cached_property
    def unapproved(self) -> list[Copy]:
        return [copy for copy in self.copies if not self.has_approved(copy)]

    @property
    def errors(self) -> list[str]:
        return [
            f"{copy.rendering.release} on {copy.account}: {problem}"
            for copy in self.unapproved
            for problem in content_problems(copy.content, copy.account)
        ]
