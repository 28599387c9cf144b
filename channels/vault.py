"""Secrets at rest. They are opened only at the moment of a call."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from channels.failures import OperatorFault


@cache
def _cipher(*keys: str) -> MultiFernet:
    return MultiFernet([Fernet(key) for key in keys])


def cipher() -> MultiFernet:
    return _cipher(*settings.ONCEWARD_CREDENTIAL_KEYS)


def seal(secrets: Mapping[str, Any]) -> str:
    return cipher().encrypt(json.dumps(dict(secrets)).encode()).decode()


def unseal(sealed: str) -> dict[str, Any]:
    try:
        return json.loads(cipher().decrypt(sealed)) if sealed else {}
    except InvalidToken:
        raise OperatorFault(
            "The stored credentials were encrypted with a key that this installation lacks. "
            "Restore its credential-key file, or enter the credentials again."
        ) from None


def salvage(sealed: str) -> dict[str, Any]:
    """Nothing where the key is lost, for secrets that can be given or asked for again."""
    try:
        return unseal(sealed)
    except OperatorFault:
        return {}
