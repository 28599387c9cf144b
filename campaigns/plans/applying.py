"""Importing a plan: check everything with no lock held, then write it in one transaction."""

from collections import Counter
from copy import copy
from dataclasses import dataclass
from typing import Any

from django.db import IntegrityError, connection
from django.db.models import Count, Model

from campaigns.editing import placement_move, placement_plan, placement_rewrite, placements_revise
from campaigns.ledger import Changes, changing
from campaigns.models import Placement, Release, Rendering, Sequence
from campaigns.plans.matching import Match, Outcome, plan_match
from campaigns.plans.notes import row_notes
from campaigns.plans.problems import Problems
from campaigns.plans.reading import sheet_read
from campaigns.plans.rows import Plan, plan_check
from campaigns.plans.stored import Stored, batches, stored_load
from campaigns.plans.times import DateOrder
from campaigns.states import State
from channels.actors import Actor
from channels.errors import Refused

_IMPORT_LOCK = int.from_bytes(b"OW plans")


@dataclass
class Report:
    matches: list[Match]  # one for each row, in the file's order
    retitled: list[tuple[str, str]]  # the old title and the new
    notes: list[str]  # worth a look, but no reason to refuse

    @property
    def counts(self) -> dict[str, Counter[Outcome]]:
        """By the sequence's name."""
        counts: dict[str, Counter[Outcome]] = {}
        for match in self.matches:
            counts.setdefault(match.row.sequence, Counter())[match.outcome] += 1
        return counts


def plan_import(
    data: bytes, actor: Actor, *, date_order: DateOrder | None = None, dry_run: bool = False
) -> Report:
    """Add and correct drafts from a CSV or TSV file. Raises PlanRefused with all that is wrong."""
    problems = Problems()
    sheet = sheet_read(data, problems)
    if not sheet.rows and not problems:
        sheet.notes.append("The file has no rows under its header.")
    plan = plan_check(sheet, date_order, problems)
    stored = stored_load(plan.groups, plan.titles)
    matched = plan_match(plan, plan.groups, stored, problems)
    if problems:
        problems.refuse()

    releases, retitled = list(stored.releases.values()), _retitled(plan, stored)
    touched = [group for group, matches in matched.items() if any(m.writes for m in matches)]
    was_armed = _count_armed([match for group in touched for match in matched[group]])
    if not dry_run and (touched or retitled):
        try:
            with changing(actor) as changes:
                _wait_for_other_imports()
                # Match again what is to be written: it may have been sent or imported meanwhile.
                stored = stored_load(touched, [release.url for release, _ in retitled], lock=True)
                matched |= plan_match(plan, touched, stored, problems)
                if problems:
                    problems.refuse()
                writes = [match for group in touched for match in matched[group] if match.writes]
                was_armed = _count_armed(writes) + _write(changes, plan, stored, writes)
        except IntegrityError:
            raise Refused(
                "Someone added part of this plan at the same moment. Nothing was imported: "
                "import it again."
            ) from None

    matches = sorted((m for some in matched.values() for m in some), key=lambda m: m.row.line)
    notes = [*sheet.notes, *row_notes(matches, releases)]
    if was_armed:
        notes.append(f"Back to draft, to be armed again: {was_armed:,} that had been armed.")
    return Report(matches, [(release.title, title) for release, title in retitled], notes)


def _wait_for_other_imports() -> None:
    # Rows that do not exist yet cannot be locked. SQLite has only one writer at a time anyway.
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_IMPORT_LOCK])


def _retitled(plan: Plan, stored: Stored) -> list[tuple[Release, str]]:
    titled = ((release, plan.titles[url][0]) for url, release in stored.releases.items())
    return [(release, title) for release, title in titled if release.title != title]


def _count_armed(matches: list[Match]) -> int:
    return sum(1 for m in matches if m.writes and m.placement and m.placement.state != State.DRAFT)


def _write(changes: Changes, plan: Plan, stored: Stored, matches: list[Match]) -> int:
    """Returns how many other placements went back to draft because a title changed."""
    matches.sort(key=lambda match: match.row.line)
    retitled = _retitled(plan, stored)
    for release, title in retitled:
        release.title = title
    _save(Release, [release for release, _ in retitled], ["title"])

    for batch in batches(match for match in matches if match.placement):
        _correct(changes, batch)
        changes.flush()
    for batch in batches(match for match in matches if not match.placement):
        _add(changes, plan, stored, batch)
        changes.flush()
    return sum(
        len(placements_revise(changes, Placement.objects.filter(release__in=releases)))
        for releases in batches(release for release, _ in retitled)
    )


def _add(changes: Changes, plan: Plan, stored: Stored, matches: list[Match]) -> None:
    rows = [match.row for match in matches]
    names = dict.fromkeys(row.sequence for row in rows if row.sequence not in stored.sequences)
    for sequence in Sequence.objects.bulk_create(Sequence(name=name) for name in names):
        stored.sequences[sequence.name] = sequence
    urls = dict.fromkeys(row.url for row in rows if row.url not in stored.releases)
    releases = (Release(url=url, title=plan.titles[url][0]) for url in urls)
    for release in Release.objects.bulk_create(releases):
        stored.releases[release.url] = release
    renderings = Rendering.objects.bulk_create(
        Rendering(
            release_id=stored.releases[row.url].pk,
            network=row.account.network,
            main=False,
            text=row.text,
            content_warning=row.content_warning or "",
        )
        for row in rows
    )
    for match, rendering in zip(matches, renderings, strict=True):
        match.placement = placement_plan(
            changes,
            sequence=stored.sequences[match.row.sequence],
            account=match.row.account,
            rendering=rendering,
            occurrence=match.occurrence,
            when=match.row.when,
        )


def _correct(changes: Changes, matches: list[Match]) -> None:
    pairs = [(match, match.placement) for match in matches if match.placement]
    users = Placement.objects.filter(rendering__in={p.rendering_id for _, p in pairs})
    uses = dict(users.values_list("rendering").annotate(Count("pk")))
    renderings = {}
    for match, placement in pairs:
        if match.rewrites:
            rendering = renderings[placement.pk] = copy(placement.rendering)
            if not rendering.is_placements_own or uses[rendering.pk] > 1:
                rendering.pk, rendering.main, rendering.account = None, False, None
            rendering.text = match.row.text
            if match.row.content_warning is not None:
                rendering.content_warning = match.row.content_warning
    _save(Rendering, list(renderings.values()), ["text", "content_warning"])
    for match, placement in pairs:
        if match.moves:
            placement_move(changes, placement, match.row.when)
        if match.rewrites:
            placement_rewrite(changes, placement, renderings[placement.pk])


def _save(model: type[Model], rows: list[Any], fields: list[str]) -> None:
    """Add those that are new and edit the others, many times quicker than `bulk_update`."""
    model._default_manager.bulk_create(
        rows, batch_size=1000, update_conflicts=True, unique_fields=["id"], update_fields=fields
    )
