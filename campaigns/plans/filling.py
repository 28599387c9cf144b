"""Giving a sheet's rows what the file lacks: accounts, zone and sequence."""

from collections.abc import Iterator
from functools import partial

from campaigns.plans.layouts import Cells, Layout, addresses_split, is_no, is_yes
from campaigns.plans.options import Options
from campaigns.plans.problems import Problems
from campaigns.plans.sheets import UNUSED, Sheet
from campaigns.plans.tables import MAX_ROWS
from campaigns.plans.times import order_is_open
from campaigns.suggestions import suggestion
from channels.accounts import account_label
from channels.errors import FieldRefused
from channels.models import Account
from channels.zones import zone_name


def account_named(label: str, accounts: dict[str, Account]) -> Account:
    if account := accounts.get(account_label(label)):
        return account
    alike = [known for known in accounts if known.casefold() == label.casefold()]
    if len(alike) == 1:
        return accounts[alike[0]]
    hint = suggestion(label, accounts) or " Add it first, in the admin or by add_accounts."
    raise FieldRefused("account", f"Unknown account.{hint}")


def sheet_fill(sheet: Sheet, options: Options, problems: Problems) -> None:
    _ask(sheet, options, problems)
    if not (options.accounts or options.zone or options.sequence):
        return
    known = Account.objects.in_bulk(field_name="label")
    accounts = []
    try:
        for typed in options.accounts:
            accounts.append(account_named(typed.strip(), known))
        typed = options.zone
        zone = typed and zone_name(typed)
    except FieldRefused as refusal:
        problems.refuse(f"The {refusal.field} {typed!r}: {refusal}")
    accounts = list(dict.fromkeys(accounts))

    rows: list[tuple[int, Cells]] = []
    for line, cells in sheet.rows:
        for name, value in (("zone", zone), ("sequence", options.sequence)):
            if not cells.get(name, "").strip():
                cells[name] = value
        if sheet.layout:
            rows += (
                (line, row)
                for row in _carried(sheet, sheet.layout, line, cells, accounts, problems)
            )
        elif accounts and not cells.get("account", "").strip():
            rows += ((line, cells | {"account": account.label}) for account in accounts)
        else:
            rows.append((line, cells))
        if len(rows) > MAX_ROWS:
            problems.refuse(f"On these accounts that is over the limit of {MAX_ROWS:,} placements.")
    if sheet.rows and not rows and not problems:
        problems.refuse("No row is ticked for the network of any of these accounts.")
    sheet.rows = rows


def _ask(sheet: Sheet, options: Options, problems: Problems) -> None:
    """For everything at once, so that nobody is asked twice."""
    has = sheet.headings
    lacks = {
        "account": "account" not in has and not options.accounts,
        "zone": sheet.layout and not options.zone,
        "sequence": not sheet.layout and "sequence" not in has and not options.sequence,
    }
    if not any(lacks.values()):
        return
    times = {cells["when"] for _, cells in sheet.rows}
    lacks["date_order"] = not options.date_order and order_is_open(times)
    problems.lacks |= {name: () for name, lacking in lacks.items() if lacking}
    names = ", nor its ".join(name.replace("_", " ") for name in problems.lacks)
    file = f"This is a file for {sheet.layout.name}. It" if sheet.layout else "The file"
    problems.refuse(f"{file} does not name its {names}.")


def _carried(
    sheet: Sheet,
    layout: Layout,
    line: int,
    cells: Cells,
    accounts: list[Account],
    problems: Problems,
) -> Iterator[Cells]:
    """Another tool's row, once for each account that it is meant for."""
    remark = partial(sheet.remark, line)
    layout.finish(cells, remark)
    # Those tools attach the link. Here it has to be in the text to reach the reader.
    links = addresses_split(cells.get("link", ""))
    if unsaid := [link for link in links if link not in cells["text"]]:
        cells["text"] = " ".join([cells["text"].rstrip(), *unsaid]).lstrip()
    cells["url"] = links[0] if links else ""
    cells["release"] = cells.get("title", "")

    ticks: dict[str, bool] = {}
    for name, cell in cells.items():
        if not name.startswith(UNUSED):
            continue
        if network := layout.networks.get(name.removeprefix(UNUSED)):
            ticks[network] = ticks.get(network) or is_yes(cell)
            if not (is_yes(cell) or is_no(cell)):
                problems.add(line, "Write TRUE or FALSE.", name, cell)
            elif is_yes(cell) and all(account.network != network for account in accounts):
                remark(name, "is ticked, but no account on that network was chosen")
        elif name == f"{UNUSED}draft" and is_yes(cell):
            remark(name, "is ticked, but these rows will be reviewed and armed with the rest")
        elif not is_no(cell):
            remark(name, "has no counterpart here, and is not imported")

    # A network that the file cannot speak of was chosen on purpose, and gets every row.
    meant = [account for account in accounts if ticks.get(account.network, True)]
    if not meant:
        remark("", "Left out, as they are ticked for none of the chosen accounts")
    for account in meant:
        row = cells | {"account": account.label}
        if rules := account.rules():
            can = rules.abilities
            for name, takes in (("title", can.title_length), ("first_comment", can.first_comment)):
                if not takes and row.pop(name, "").strip():
                    remark(name, f"is not sent to {account}, as {account.network_title} has none")
        yield row
