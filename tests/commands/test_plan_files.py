"""Reading a plan: files as people save them, and what is wrong with them."""

import pytest

from campaigns.plans import problems, reading
from tests.commands.running import HEADER, START, URL, row, snapshot, table
from tests.factories import save_account

TEXT = ' Café “late”; at sea, "really"\n\nSecond line '
CLEAN = table(row(text=TEXT)).replace("\r\n", "\n")
QUOTED = '"' + TEXT.replace('"', '""') + '"'
CELLS = ["Tides", "On tides", URL, "masto", "2097-03-02 09:00", "", QUOTED]


def saved(separator=",", header=HEADER, cells=CELLS, end="\n"):
    return header.replace(",", separator) + end + separator.join(cells) + end


FORMS = {
    "clean": CLEAN,
    "semicolons": saved(";"),
    "tabs": saved("\t"),
    "spaces after commas": saved(", "),
    "sep line": "sep=;\n" + saved(";"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": saved("\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "header case": saved(header=' Sequence ,RELEASE,"URL",Account\xa0,When, Zone,Text '),
    "padded cells": saved(cells=[f" {cell}\xa0" for cell in CELLS[:-1]] + [QUOTED]),
    "names in any case": saved(cells=[*CELLS[:3], "MASTO", CELLS[4], "europe/berlin", QUOTED]),
    "wrapped title": CLEAN.replace("On tides", '"On \ntides"'),
    "title": 'Spring, "final;;;\nrelease, text and more\n\n' + saved(";"),
    "empty rows": "\n" + saved(end="\n,,,,,,\n\n  \n"),
    "trailing columns": saved(end=",,\n"),
    "leading column": saved(header=f",{HEADER}", cells=["", *CELLS]),
    "date and time apart": saved(
        header=HEADER.replace("when", "Date,Time"),
        cells=[*CELLS[:4], "2 Mar 2097,9:00 AM", *CELLS[5:]],
    ),
    "short row": saved(header=f"{HEADER},occurrence,Content warning"),
}


@pytest.mark.parametrize("form", FORMS)
def test_it_reads_a_file_however_it_was_saved(desk, form):
    assert desk.load(FORMS[form]).out == "Tides: 1 new\n"
    assert desk.fields("sequence", "release", "url", "account", "instant", "zone", "text") == [
        ("Tides", "On tides", URL, "masto", "2097-03-02T08:00:00Z", "Europe/Berlin", TEXT)
    ]


@pytest.mark.parametrize(
    "text",
    ["coding: cp1252 é", "Ã©tÃ©", "¿¡§±×÷¤¦¬®" * 20, "日本語" * 30, "\x1b[31m é", "a\u2028b\x85c"],
)
def test_it_never_misreads_utf8(desk, text):
    assert "Windows-1252" not in desk.load(row(text=text)).err
    assert desk.fields("text") == [(text,)]


def test_it_says_when_a_file_is_not_utf8(desk):
    assert "read as Windows-1252" in desk.load(FORMS["windows-1252"]).err


def test_it_lists_every_error_with_its_line_column_and_value(desk):
    error = desk.refuse(
        row(text="Fine,\nover two lines"),
        row(account="mastp", zone="Europe/Berlinn"),
        row(url="example.org/x", when="soon"),
        row(account="sky", when="2097-03-03", text="a" * 301),
        row(account="sky", content_warning="Deep water"),
        row(sequence="s" * 201, release="", occurrence="o" * 101),
        row(release="On waves", when="2097-03-04 09:00", text=" "),
    ).splitlines()
    expected = [
        "Line 4, column account, 'mastp': Unknown account. Did you mean masto?",
        "Line 4, column zone, 'Europe/Berlinn': Unknown time zone 'Europe/Berlinn'. Did you mean",
        "Line 5, column url, 'example.org/x': This is not a web address",
        "Line 5, column when, 'soon': This is not a date and time.",
        "Line 6, column when, '2097-03-03': This has no time of day.",
        f"Line 6, column text, '{'a' * 79}…': The text is too long: 301 characters",
        "Line 7, column content_warning, 'Deep water': Bluesky has no content warnings.",
        f"Line 8, column sequence, '{'s' * 79}…': This has 201 characters, and the limit is 200.",
        "Line 8, column release: This cell is empty.",
        f"Line 8, column occurrence, '{'o' * 79}…': This has 101 characters",
        "Line 9, column release, 'On waves': Line 2 gives this URL another title: 'On tides'.",
        "Line 9, column text: The text is empty.",
        "Nothing was imported.",
    ]
    assert [got[: len(want)] for got, want in zip(error, expected, strict=True)] == expected


ROW = f"{START},2097-03-02 09:00,"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header row"),
        (f"{ROW},Hello\n", "no header row"),
        (b"%PDF\x00\x00\x81\x8d", "not a text file"),
        (f'{HEADER}\n{ROW},"Hello\n{ROW},Again\n', "Line 2: A quote opens here and is not closed"),
        (f'{HEADER}\n{ROW},"Hello\n{ROW},"Again"\n', "Line 2: A quote is not closed"),
        (f'"{HEADER}\n{ROW},Hello\n', "Line 1: A quote opens here"),
        (f"Plan\n{HEADER}\n{ROW},Hello, sea\n", "Line 3, column 8, ' sea': The row has too many"),
        (f"{HEADER},\n{ROW},Hello, sea\n", "Line 2, column 8, ' sea': The row has too many"),
        (f"{HEADER}\n{ROW},Hel\0lo\n", "Line 2, column text, 'Hel\\x00lo': This has a NUL"),
        (f"{HEADER},ocurrence\n", "'ocurrence': Unknown column. Did you mean occurrence?"),
        (f"{HEADER},Text\n", "Line 1, column 8, 'Text': This column is repeated."),
        ("sequence,release,url,account\n", "Line 1: The header lacks: when, text."),
        (f"{ROW},Hello\n{HEADER}\n", "This row is above the header"),
        (table(row(), row(when="2097-03-02T08:00Z")), "duplicate of line 2"),
        (table(row(), row(occurrence="again")), "duplicate of line 2"),
        (table(row(occurrence="a"), row(occurrence="a", text="Other")), "Line 2 has the same"),
        (table(row(sequence="A\x1b[2J")), "'A\\x1b[2J': This has a control character"),
        (table(row(url="javascript:alert(1)")), "not a web address"),
        (table(row(url="https://[x/")), "not a web address"),
        (table(row(when="0001-01-01 00:00+10:00")), "not between 2000 and 2200"),
    ],
)
def test_it_names_the_fault_in_a_broken_file(desk, content, message):
    assert message in desk.refuse(content)


def test_it_names_a_file_that_it_cannot_read(desk):
    error = desk.run("import_plan", "/nowhere/\x1b[2J.csv", fails=True).error
    assert error == "Cannot read /nowhere/\\x1b[2J.csv: No such file or directory."


def test_it_refuses_a_file_past_its_limits(desk, monkeypatch):
    assert "limit of 250,000 rows" in desk.refuse(f"{HEADER}\n" + "x\n" * 250_001)
    monkeypatch.setattr(problems, "MAX_PROBLEMS", 3)
    assert "Stopped looking after 3 errors" in desk.refuse(f"{HEADER}\nx\n")
    monkeypatch.setattr(reading, "MAX_BYTES", 10)
    assert "over the limit" in desk.refuse(row())


def test_length_is_counted_on_the_final_text_as_each_network_counts_it(desk):
    link = f"{URL}?utm_source=".ljust(90, "x")
    linked, family = f"{'a' * 260} {link}", "a" * 299 + "👨‍👩‍👧‍👦"
    assert "351 characters as Bluesky counts" in desk.refuse(row(account="sky", text=linked))
    assert "301 characters" in desk.refuse(row(account="sky", text=f"a{family}"))
    desk.load(row(account="sky", text=family), row(text=f"{'a' * 476} {link}"))
    desk.arm()
    assert desk.fields("state", "text")[0] == ("scheduled", family)


def test_a_dry_run_shows_each_row_and_saves_nothing(desk):
    desk.load(row())
    before = snapshot()
    result = desk.load(row(text="Café"), row(account="sky"), options=["--dry-run"])
    assert snapshot() == before
    assert f"changed: Tides, {URL} on masto (launch)" in result.out
    assert "2097-03-02 09:00 America/New_York = 2097-03-02T14:00:00Z" in result.out
    assert "| Café\n" in result.out
    assert result.out.endswith("Tides: 1 new, 1 changed\n")


def test_accounts_that_cannot_publish_still_get_their_placement(desk, network):
    save_account("off", "mastodon", network.add_account("mastodon", "off"), enabled=False)
    save_account("pigeon", "pigeon-post", {})
    desk.load(row(account="off"), row(account="pigeon"))
    assert desk.fields("state") == [("draft",), ("draft",)]
    assert "0 scheduled, 2 blocked" in desk.arm("Tides", "--accept-warnings").out
    assert desk.fields("cause") == [("switched_off",), ("unknown_provider",)]


def test_sequences_whose_names_look_alike(desk):
    names = ["Café", "Cafe\u0301", "CAFÉ"]
    result = desk.load(*(row(sequence=name, text=f"Post {n}") for n, name in enumerate(names)))
    assert result.out == "Café: 2 new\nCAFÉ: 1 new\n"
    assert "'Café' and 'CAFÉ' are spelt differently" in result.err
