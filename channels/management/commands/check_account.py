from argparse import ArgumentParser
from typing import Any

from channels.accounts import account_label, account_refresh
from channels.commands import OncewardCommand
from channels.errors import Refused
from channels.failures import Credential, Failure, OperatorFault
from channels.models import Account
from channels.providers import provider_for
from channels.providers.types import Profile
from channels.text import printable


class Command(OncewardCommand):
    help = "Try accounts' credentials against their networks, without posting anything."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("labels", nargs="*", metavar="LABEL", help="all, if none is given")

    def handle(self, *args: Any, labels: list[str], **options: Any) -> None:
        stored = {account.label: account for account in Account.objects.all()}
        labels = [account_label(label) for label in labels] or list(stored)
        if unknown := [label for label in labels if label not in stored]:
            raise Refused(*(f"No account is labelled {label!r}." for label in unknown))
        failed = 0
        for account in (stored[label] for label in labels):
            answer = _ask(account)
            failed += isinstance(answer, Failure)
            self.stdout.write(
                f"{account.label} ({account.network_title}): {_words(account, answer)}"
            )
        if failed:
            raise Refused(f"{failed} of {len(labels)} did not pass.")


def _ask(account: Account) -> Profile | Failure:
    if not provider_for(account.network):
        return OperatorFault("Onceward cannot publish to this network.")
    try:
        provider = account.provider()
    except OperatorFault as fault:
        return fault
    answer = provider.guarded(provider.check)
    if isinstance(answer, Credential) and provider.can_refresh:
        if failure := account_refresh(account):
            return failure
        provider = account.provider()
        answer = provider.guarded(provider.check)
    if isinstance(answer, Profile) and account.identity not in ("", answer.identity):
        return Credential(f"Its credentials are now for {printable(answer.name, 300)}.")
    return answer


def _words(account: Account, answer: Profile | Failure) -> str:
    if isinstance(answer, Failure):
        return f"FAILED. {answer.reason}"
    words = [f"works, as {printable(answer.name, 300)}."]
    if account.expires_at:
        words.append(f"Its credentials expire on {account.expires_at:%Y-%m-%d}.")
    if account.cause:
        words.append(f"Its posts are blocked until it is saved again. {account.cause_reason}")
    return " ".join(words)
