"""A workbook's sheets, each as a table with its own row numbers and column letters."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any
from xml.etree import ElementTree

from ..text_files import decode
from . import notation
from .limits import check_cells, open_archive

_XLS = b"\xd0\xcf\x11\xe0"
_ZIP = b"PK"
# What Excel saves as a "Strict Open XML Spreadsheet", in which openpyxl finds no sheet.
_STRICT = re.compile(rb"purl\.oclc\.org/ooxml/(\w+)")
_CELL = re.compile(rb"<(?:\w+:)?c[ >]")
_RANGE = re.compile(rb"""<(?:\w+:)?(?:mergeCell|hyperlink)\s[^<>]*?ref=["'](\w+:\w+)""")
_DRAWING = re.compile(rb"drawings/drawing\d+\.xml")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FILLED = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_NOT_A_CODE = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_CURRENCY = re.compile(r"\[\$([^\]-]*)[^\]]*\]|([$€£¥₹₩₽])")
_PIECE = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^\]]*\]|([0#?]|General)')
_CODE_PIECE = re.compile(r'"([^"]*)"|\\(.)|([- ()+/])|[_*].|\[(?!\$[^-])[^\]<>=]*\]|(0)|(.)')
_SCALED_OR_CONDITIONAL = re.compile(r"[0#?],+(?![0#?,])|\[[<>=]")
_SHIFTS = {"superscript": 1, "subscript": -1}
_VALUES_ONLY = (
    "[Of this format only values are read. A blank cell may hold an error, a percentage is a "
    "fraction, and what is hidden may not be marked. As .xlsx it would be read in full.]"
)

Cells = dict[tuple[int, int], str]
"""By row and column, from 1."""


def text_of(data: bytes) -> str:
    import openpyxl

    if data.startswith(_XLS):  # under the wrong name
        return values_of(data)
    _check_size(data)
    data = _mended(data)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # of what it would lose on saving
        book = openpyxl.load_workbook(io.BytesIO(data), rich_text=True, keep_links=False)
        has_formulas = any(cell.data_type == "f" for s in book.worksheets for cell in _stored(s))
        # One load has the formulas, and the other their results.
        saved = openpyxl.load_workbook(io.BytesIO(data), data_only=True) if has_formulas else book
    if not book.sheetnames:
        raise ValueError("it holds no sheet")
    lines: list[str] = []
    for name in book.sheetnames:
        sheet = book[name]
        lines.append(_title(name, sheet.sheet_state != "visible"))
        if sheet in book.worksheets:
            lines += _table(_cells(sheet, saved[name]), *_hidden(sheet))
        lines += [notation.unread("chart")] * len(sheet._charts)
        lines += [notation.unread("picture")] * len(getattr(sheet, "_images", ()))
    return "".join(f"{line}\n" for line in lines)


def values_of(data: bytes) -> str:
    """For the formats that openpyxl does not read."""
    import python_calamine as calamine

    if data and not data.startswith((_XLS, _ZIP)):  # many systems export HTML or tabs as ".xls"
        return decode(data).replace("\r\n", "\n")
    if not (is_xls := data.startswith(_XLS)):
        archive = open_archive(data)
        if "xl/workbook.xml" in archive.namelist():  # under the wrong name
            return text_of(data)
        _check_extent(archive.read("content.xml"))
    book = calamine.load_workbook(io.BytesIO(data))
    lines, count = [_VALUES_ONLY], 0
    for about in book.sheets_metadata:
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=is_xls)
        check_cells(count := count + (sheet.total_height + 1) * (sheet.total_width + 1))
        cells = {
            (row, column): _plain(value)
            for row, values in enumerate(sheet.to_python(skip_empty_area=False), 1)
            for column, value in enumerate(values, 1)
            if value != ""
        }
        merged = sheet.merged_cell_ranges if is_xls else ()  # calamine knows none in ODS
        for (top, left), (bottom, right) in merged:
            _merge(cells, top + 1, left + 1, bottom + 1, right + 1)
        lines.append(_title(about.name, about.visible != calamine.SheetVisibleEnum.Visible))
        lines += _table(cells, set(), set())
    return "".join(f"{line}\n" for line in lines)


def _check_size(data: bytes) -> None:
    """openpyxl makes an object for each cell, also for each one in a range."""
    from openpyxl.worksheet.cell_range import CellRange

    archive, count = open_archive(data), 0
    for name in archive.namelist():
        xml = archive.read(name) if name.endswith(".xml") else b""
        sizes = (CellRange(each.decode()).size for each in _RANGE.findall(xml))
        count += len(_CELL.findall(xml)) + sum(size["rows"] * size["columns"] for size in sizes)
        check_cells(count)


def _check_extent(content: bytes) -> None:
    """An .ods file can repeat a cell any number of times, and calamine would make them all."""

    def extent(entries: list[ElementTree.Element], repeats: str) -> int:
        while entries and not any(_FILLED in each.attrib for each in entries[-1].iter()):
            entries.pop()
        return sum(int(each.get(f"{_ODS}number-{repeats}-repeated", 1)) for each in entries)

    count = 0
    for table in ElementTree.fromstring(content).iter(f"{_ODS}table"):
        rows = list(table.iter(f"{_ODS}table-row"))
        width = max((extent(list(row), "columns") for row in rows), default=0)
        check_cells(count := count + width * extent(rows, "rows"))


def _mended(data: bytes) -> bytes:
    """As openpyxl needs it."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    links = b"".join(part for name, part in parts.items() if name.endswith(".rels"))
    for each in _DRAWING.findall(links):  # R's openxlsx names one that it does not write
        parts.setdefault(f"xl/{each.decode()}", b"<wsDr/>")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
        for name, part in parts.items():
            copy.writestr(name, _STRICT.sub(rb"schemas.openxmlformats.org/\1/2006", part))
    return buffer.getvalue()


def _stored(sheet: Any) -> list[Any]:
    """`iter_rows` would make every blank cell up to the farthest one that has a format."""
    return list(sheet._cells.values())


def _cells(sheet: Any, saved: Any) -> Cells:
    results = {c: saved.cell(c.row, c.column) for c in _stored(sheet) if c.data_type == "f"}
    # Some libraries save 0 for every formula.
    all_zero = all(type(each.value) is int and not each.value for each in results.values())
    cells: Cells = {}
    for cell in _stored(sheet):
        result = results.get(cell, cell)
        text = _shown(result.value, cell.number_format)
        if cell in results:
            formula = cell.value if isinstance(cell.value, str) else getattr(cell.value, "text", "")
            if result.value is None and result.data_type == "n":
                text = f"[formula with no saved value: {formula}]"
            elif all_zero:
                text += f" [perhaps never calculated: {formula}]"
        text = notation.marked(text, struck=cell.has_style and bool(cell.font.strike))
        if cell.hyperlink and (target := cell.hyperlink.target):
            text = notation.link(text, target)
        if cell.comment:
            text += f" {notation.comment(cell.comment.author, cell.comment.text)}"
        if text:
            cells[cell.row, cell.column] = text
    for each in sheet.merged_cells.ranges:
        _merge(cells, each.min_row, each.min_col, each.max_row, each.max_col)
    return cells


def _hidden(sheet: Any) -> tuple[set[int], set[int]]:
    rows = {number for number, each in sheet.row_dimensions.items() if each.hidden}
    spans = [each for each in sheet.column_dimensions.values() if each.hidden]
    return rows, {at for each in spans for at in range(each.min, min(each.max, 16_384) + 1)}


def _shown(value: Any, number_format: str) -> str:
    """With all its digits, and with what its format adds to the meaning."""
    if isinstance(value, list):
        return "".join(map(_rich_piece, value))
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else _plain(value)
    section = number_format.partition(";")[0]
    codes = _NOT_A_CODE.sub("", section)
    if "%" in codes:
        return f"{(Decimal(repr(value)) * 100).normalize():f}%"
    text = _plain(value)
    if text.isdigit() and (code := _as_code(text, section)):
        return code
    currency = next(filter(None, map("".join, _CURRENCY.findall(section))), "")
    before, after = _words(value, number_format)
    return " ".join(
        filter(None, [before, text, after, currency * (currency not in before + after)])
    )


def _as_code(digits: str, section: str) -> str:
    """A postal code or an invoice's number, with its leading zeros and its dashes."""
    pieces = _CODE_PIECE.findall(section)
    places = sum(bool(zero) for *_, zero, _ in pieces)
    if places < 2 or any(other for *_, other in pieces):
        return ""
    padded = digits.zfill(places)
    each = iter([padded[: 1 - places], *padded[1 - places :]])
    return "".join(next(each) if zero else "".join(text) for *text, zero, _ in pieces).strip()


def _words(value: float, number_format: str) -> tuple[str, str]:
    """What a format writes before and after the number, such as a unit or "DR"."""
    sections = number_format.split(";")
    at = 1 if value < 0 else 2 if value == 0 else 0
    section = sections[at if at < len(sections) else 0]
    sides, side = ["", ""], 0
    # The "K" of a number that is shown in thousands is not true of the number itself.
    if not _SCALED_OR_CONDITIONAL.search(number_format):
        for quoted, escaped, digit in _PIECE.findall(section):
            side = 1 if digit else side
            sides[side] += quoted + escaped
    before, after = (
        each.strip(" ()") if re.search(r"[^\W\d]|[%°]", each) else "" for each in sides
    )
    return before, after


def _rich_piece(piece: Any) -> str:
    if isinstance(piece, str):
        return piece
    shift = _SHIFTS.get(piece.font.vertAlign, 0)
    return notation.marked(piece.text, shift=shift, struck=bool(piece.font.strike))


def _plain(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _merge(cells: Cells, top: int, left: int, bottom: int, right: int) -> None:
    if (top, left) not in cells:
        return
    check_cells(len(cells) + (bottom - top + 1) * (right - left + 1) - 1)
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            mark = notation.MERGED_LEFT if row == top else notation.MERGED_UP
            cells.setdefault((row, column), mark)


def _title(name: str, is_hidden: bool) -> str:
    return f"[{'hidden ' if is_hidden else ''}sheet: {name}]"


def _table(
    cells: Mapping[tuple[int, int], str], hidden_rows: set[int], hidden_columns: set[int]
) -> Iterator[str]:
    """Without the rows and columns that are wholly blank."""
    from openpyxl.utils import get_column_letter

    def label(name: object, is_hidden: bool) -> str:
        return f"{name} (hidden)" if is_hidden else str(name)

    if not cells:
        yield "[no cells]"
        return
    rows, columns = (sorted(set(each)) for each in zip(*cells, strict=True))
    check_cells(len(rows) * len(columns) // 10)  # a blank one costs little
    yield notation.row(["", *(label(get_column_letter(c), c in hidden_columns) for c in columns)])
    for row in rows:
        values = (cells.get((row, column), "") for column in columns)
        yield notation.row([label(row, row in hidden_rows), *values])
