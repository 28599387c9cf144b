"""Plans in XLSX."""

from datetime import date, datetime, time
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from campaigns.plans import workbooks
from tests.commands.running import HEADER, URL

AT = datetime(2097, 3, 2, 9)
NINE = "2097-03-02T08:00:00Z"


def book(*rows, header=HEADER):
    made = Workbook()
    for cells in (["Spring plan"], [], header.split(","), *rows):
        made.active.append(cells)
    return made


def post(when=AT, text="The sea", url=URL):
    return [
        "Tides",
        "On tides",
        url,
        "masto",
        *(when if type(when) is list else [when]),
        None,
        text,
    ]


def saved(made):
    made.save(file := BytesIO())
    return file.getvalue()


def zipped(members):
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def patched(made, old, new):
    with ZipFile(BytesIO(saved(made))) as archive:
        return zipped({name: archive.read(name).replace(old, new) for name in archive.namelist()})


@pytest.mark.parametrize("mac", [False, True])
@pytest.mark.parametrize(
    "when",
    [
        AT,
        AT.replace(hour=8, minute=59, second=59, microsecond=998_000),
        "2 Mar 2097 09:00",
        [AT.date(), time(9)],
        [datetime(2097, 3, 2), "9:00 AM"],
    ],
)
def test_excels_own_times(desk, when, mac):
    made = book(
        post(when), header=HEADER.replace("when", "date,time") if type(when) is list else HEADER
    )
    if mac:
        made.epoch = CALENDAR_MAC_1904
    desk.load(saved(made))
    assert desk.fields("instant") == [(NINE,)]


def test_a_date_alone_is_not_midnight(desk):
    assert "Line 4, column when, '2097-03-02': This has no time" in desk.refuse(
        saved(book(post(date(2097, 3, 2))))
    )
    desk.load(saved(book(post(datetime(2097, 3, 2)))))
    assert desk.fields("local_time") == [("2097-03-02T00:00:00",)]


def test_cells_are_read_as_they_are_shown(desk):
    texts = [1984, 0.1 + 0.2, "One_x000D_\nTwo", "007"]
    desk.load(saved(book(*(post(AT.replace(day=n), text) for n, text in enumerate(texts, 1)))))
    assert desk.fields("text") == [("1984",), ("0.3",), ("One\nTwo",), ("007",)]


def test_a_formula_gives_its_result_or_an_error(desk):
    made = book(post(text="=2*21"), post(AT.replace(day=3), "#REF!"))
    error = desk.refuse(saved(made))
    assert "Line 4, column text, '=2*21': This formula was saved without its result" in error
    assert "Line 5, column text, '#REF!': The spreadsheet shows an error" in error
    made.active.delete_rows(5)
    desk.load(patched(made, b"</f><v />", b"</f><v>42</v>"))
    assert desk.fields("text") == [("42",)]


def test_links_merges_and_hidden_rows(desk):
    made = book(post(url="The essay"), [None, None, None, "sky", AT, None, "Read this"])
    sheet = made.active
    sheet["C4"].hyperlink, sheet["G5"].hyperlink = URL, f"{URL}/more"
    for column in "ABC":
        sheet.merge_cells(f"{column}4:{column}5")
    sheet.row_dimensions[5].hidden = True
    notes = desk.load(saved(made)).err
    assert desk.fields("sequence", "url", "account") == [
        ("Tides", URL, "masto"),
        ("Tides", URL, "sky"),
    ]
    assert "hidden were read too: line 5." in notes
    assert "“text” has another address behind its text, and only the text is read: line 5" in notes


def test_it_finds_the_sheet_or_asks(desk):
    made = book(post())
    made.create_sheet("Notes", 0).append(["Remember the tides"])
    assert "only “Sheet” was read" in desk.load(saved(made), options=["--dry-run"]).err
    made.copy_worksheet(made["Sheet"])["G4"] = "Copied"
    assert "Choose one of: Sheet, Sheet Copy.\nGive --sheet NAME." in desk.refuse(saved(made))
    desk.load(saved(made), options=["--sheet", "sheet copy"])
    assert desk.fields("text") == [("Copied",)]


def test_files_that_it_does_not_open(desk, monkeypatch):
    entity = b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet'
    for content, message in [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old Excel file (.xls)"),
        (zipped({"content.xml": ""}), "OpenDocument"),
        (zipped({"Index/Document.iwa": ""}), "Numbers"),
        (zipped({"word/document.xml": ""}), "not a readable .xlsx"),
        (saved(book(post()))[:900], "not a readable .xlsx"),
        (patched(book(post()), b"<worksheet", entity), "not a readable .xlsx"),
        (
            patched(book(post()), b"<sheetData>", b"<sheetData>" + b" " * 20_000_000),
            "unpacks to 20 MB",
        ),
    ]:
        assert message in desk.refuse(content)
    monkeypatch.setattr(workbooks, "MAX_ROWS", 1)
    assert "over the limit" in desk.refuse(saved(book(*[post()] * 60)))


def test_a_librarys_stand_in_for_a_result_is_not_posted(desk):
    error = desk.refuse(patched(book(post(text="=B4")), b"</f><v />", b"</f><v>0</v>"))
    assert "Line 4, column text, '=B4': This formula was saved without its result" in error


def test_text_that_looks_like_an_escape_stays_as_typed(desk):
    with ZipFile(BytesIO(saved(book(post(text=12345))))) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    sheet, types = "xl/worksheets/sheet1.xml", "[Content_Types].xml"
    members[sheet] = members[sheet].replace('t="n"><v>12345<', 't="s"><v>0<')
    part = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/>'
    members[types] = members[types].replace("</Types>", f"{part}</Types>")
    text = "<si><t>sea_x005F_x1080_.jpg</t></si>"  # as Excel writes it
    members["xl/sharedStrings.xml"] = f'<sst xmlns="{SHEET_MAIN_NS}">{text}</sst>'
    desk.load(zipped(members))
    assert desk.fields("text") == [("sea_x1080_.jpg",)]


def test_what_the_spreadsheet_made_a_date_of_is_pointed_out(desk):
    error = desk.refuse(saved(book(post(text=date(2097, 3, 1)))))
    assert "Line 4, column text, '2097-03-01': The spreadsheet made a date" in error
    rows = [post(), post("25/02/2097 09:00", "Two")]
    assert (
        "swapped day and month in those that it could: line 4" in desk.load(saved(book(*rows))).err
    )
    assert "swapped" not in desk.load(saved(book(*rows, post(AT.replace(day=13), "Three")))).err
