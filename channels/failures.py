"""The ways a call can fail. Providers name the class; the engine alone decides what follows."""

from datetime import timedelta

from django.conf import settings


class Failure(Exception):
    """`reason` is shown to editors. With `forget_handles`, what was uploaded is of no more use."""

    def __init__(self, reason: str, *, forget_handles: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.forget_handles = reason, forget_handles

    def __str__(self) -> str:
        return self.reason


class Credential(Failure):
    """The network no longer accepts the account's credentials."""


class RateLimit(Failure):
    def __init__(self, reason: str, wait: timedelta | None) -> None:
        super().__init__(reason)
        self.wait = wait


def long_rest() -> timedelta:
    """For a network that rations calls and never says until when: ten minutes, by default."""
    return timedelta(seconds=20 * settings.ONCEWARD_RETRY_SECONDS)


class NotSent(Failure):
    """It provably did not publish."""


class Rejected(Failure):
    """The network refuses this content."""


class Unpublished(Rejected):
    """From a read-back: the network took the post, and then failed to show it."""


class AlreadyExists(Failure):
    """The network already holds something under this key or handle."""


class OperatorFault(Failure):
    """The installation is at fault, not the content or the account."""


class Unknown(Failure):
    """It may have published."""
