from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from typing import Any

from campaigns.management.terminal import TerminalCommand, text_argument
from campaigns.models import Release
from campaigns.states import State, Verified
from channels.actors import Actor
from channels.errors import Refused
from publishing.audit import Finding, release_audit


class Command(TerminalCommand):
    help = "Say of a release: was it scheduled, where did it land, was anything duplicated."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("release", type=text_argument, help="its canonical URL, or its title")
        parser.add_argument("--offline", action="store_true", help="from the ledger alone")

    def run(self, **options: Any) -> None:
        release = _release(options["release"].strip())
        findings = release_audit(release, Actor("audit"), ask=not options["offline"])
        self.show([f"{release.title} <{release.url}>"])
        for finding in findings:
            self.show(_describe(finding))
        self.show(_answers(findings))
        if unread := sum(bool(finding.unread) for finding in findings):
            raise Refused(f"The audit is incomplete: {unread} could not be checked on the network.")


def _release(name: str) -> Release:
    found = list(Release.objects.filter(url=name) or Release.objects.filter(title=name)[:10])
    if not found:
        raise Refused(f"No release has the URL or title {name!r}.")
    if len(found) > 1:
        raise Refused("Several releases have that title. Give a URL:", *(r.url for r in found))
    return found[0]


def _describe(finding: Finding) -> Iterator[str]:
    placement, armed = finding.placement, finding.armed
    yield ""
    yield f"{placement.account}, {placement.sequence} ({placement.occurrence}): {placement.state}"
    by = f"armed by {armed.actor} on {armed.at:%Y-%m-%d %H:%M} UTC" if armed else "never armed"
    yield f"  for {placement.when}, {by}"
    if placement.parts_out:
        yield f"  at {placement.remote_url or placement.remote_id} ({placement.verified})"
    if placement.reason:
        yield f"  {placement.reason}"
    yield from (f"  copy: {copy}" for copy in finding.copies)
    if finding.unread:
        yield f"  not checked: {finding.unread}"


def _answers(findings: list[Finding]) -> Iterator[str]:
    states = Counter(finding.placement.state for finding in findings)
    published = states.pop(State.PUBLISHED, 0)
    for placement in (finding.placement for finding in findings):
        if placement.verified == Verified.GONE:
            states["withdrawn since" if placement.withdrawn else "gone since"] += 1
    rest = "".join(f", {count} {state}" for state, count in sorted(states.items()) if count)
    yield ""
    yield f"Scheduled: {sum(bool(f.armed) for f in findings)} of {len(findings)} placements"
    yield f"Landed: {published} published{rest}"
    yield f"Duplicated: {sum(len(finding.copies) for finding in findings) or 'none found'}"
