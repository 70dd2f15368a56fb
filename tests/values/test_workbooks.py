import datetime
import io
import re
import zipfile

import openpyxl
import pytest
from openpyxl.comments import Comment

from jupyter_agent._values.documents import UnreadableDocument, text_of


def packed(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def read(book, old="", new="", more=()):
    book.save(buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as archive:
        parts = {n: archive.read(n).replace(old.encode(), new.encode()) for n in archive.namelist()}
    return text_of("a.xlsx", packed(parts | dict(more))).splitlines()


def test_every_sheet_is_read_with_its_digits_and_marks():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Total", None, 1234567891.23])
    sheet.append([0.1234, 123, 5.5])
    sheet.append([datetime.date(2024, 2, 1), None, "#DIV/0!"])
    sheet.merge_cells("A1:B1")
    formats = {"C1": "#,##0", "A2": "0%", "B2": "00000", "C2": "0 [$€-407]", "XFD999999": "0"}
    for place, number_format in formats.items():
        sheet[place].number_format = number_format
    sheet["B3"].comment = Comment("Ask", "Audit")
    sheet.row_dimensions[3].hidden = sheet.column_dimensions["C"].hidden = True
    book.create_sheet("Old").sheet_state = "hidden"
    assert read(book) == [
        "[sheet: Sheet]",
        "|  | A | B | C (hidden) |",
        "| 1 | Total | [merged ←] | 1234567891.23 |",
        "| 2 | 12.34% | 00123 | 5.5 € |",
        "| 3 (hidden) | 2024-02-01 | [comment by Audit: Ask] | #DIV/0! |",
        "[hidden sheet: Old]",
        "[no cells]",
    ]


@pytest.mark.parametrize(
    ("saved", "text"),
    [
        ("<v>42</v>", "42"),
        ("", "[formula with no saved value: =6*7]"),
        ("<v>0</v>", "0 [perhaps never calculated: =6*7]"),
    ],
)
def test_a_formula_is_its_saved_value_or_says_that_it_has_none(saved, text):
    book = openpyxl.Workbook()
    book.active["A1"] = "=6*7"
    assert read(book, "</f>", f"</f>{saved}")[-1] == f"| 1 | {text} |"


def test_a_workbook_that_names_a_missing_drawing_is_read():
    book = openpyxl.Workbook()
    book.active["A1"] = 1
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/drawing"
    link = f'<Relationship Id="a" Type="{kind}" Target="../drawings/drawing1.xml"/>'
    more = {"xl/worksheets/_rels/sheet1.xml.rels": f"<Relationships>{link}</Relationships>"}
    assert read(book, more=more)[-1] == "| 1 | 1 |"


def ods(rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table")
    )
    content = (
        f'<office:document-content {spaces}><table:table table:name="S">'
        f'<table:table-row table:number-rows-repeated="{rows}"><table:table-cell/>'
        '<table:table-cell office:value-type="float" office:value="0.004"/>'
        "</table:table-row></table:table></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return packed({"mimetype": kind, "META-INF/manifest.xml": "<a/>", "content.xml": content})


def test_of_another_format_the_values_are_read():
    note, *lines = text_of("a.ods", ods(1)).splitlines()
    assert "only values" in note and lines == ["[sheet: S]", "|  | B |", "| 1 | 0.004 |"]


def test_a_small_file_that_stands_for_too_many_cells_is_refused():
    book = openpyxl.Workbook()
    book.active.merge_cells("A1:B1")
    with pytest.raises(UnreadableDocument, match="limit of 500,000 cells"):
        read(book, 'ref="A1:B1"', 'ref="A1:XFD1048576"')
    with pytest.raises(UnreadableDocument, match="limit of 500,000 cells"):
        text_of("a.ods", ods(1_000_000))


def test_a_number_keeps_the_words_of_its_format():
    cases = [
        (12.5, '0.0" kg"', "12.5 kg"),
        (5, '0"%"', "5 %"),
        (1200, r"#,##0\ \k\r", "1200 kr"),
        (1200, '"R$" #,##0', "R$ 1200"),
        (-3, '0" CR";0" DR"', "-3 DR"),
        (-3, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_)', "-3 $"),
        (1234567, '0.0,,"M"', "1234567"),
        (1234, r"00000\-0000", "00000-1234"),
        (42, '"INV-"00000', "INV-00042"),
        (1234567, "[$-409]000-00", "12345-67"),
        (42, "000[$€-407]", "42 €"),
    ]
    book = openpyxl.Workbook()
    for row, (value, number_format, _) in enumerate(cases, 1):
        book.active.cell(row, 1, value).number_format = number_format
    assert read(book)[2:] == [f"| {row} | {case[2]} |" for row, case in enumerate(cases, 1)]


def test_a_link_keeps_its_address():
    book = openpyxl.Workbook()
    book.active["A1"] = "Terms"
    book.active["A1"].hyperlink = "https://example.org/7"
    assert read(book)[-1] == "| 1 | Terms <https://example.org/7> |"


def test_a_strict_workbook_reads_as_an_ordinary_one():
    book = openpyxl.Workbook()
    book.active.append(["Total", 5])
    book.save(buffer := io.BytesIO())
    usual = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
    with zipfile.ZipFile(buffer) as archive:
        parts = {n: archive.read(n) for n in archive.namelist()}
    strict = {n: re.sub(usual, rb"purl.oclc.org/ooxml/\1", part) for n, part in parts.items()}
    assert text_of("a.xlsx", packed(strict)).splitlines()[-1] == "| 1 | Total | 5 |"


@pytest.mark.parametrize("text", ["<table><tr><td>5</td></tr></table>", "day\tsum\n1\t5\n"])
def test_an_export_that_is_only_named_as_a_workbook_is_read(text):
    assert text_of("statement.xls", text.encode()) == text
