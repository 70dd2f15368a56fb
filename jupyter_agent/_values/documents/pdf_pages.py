"""What pdfminer finds on each page of a PDF, and where."""

import io
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from pdfminer.pdfdevice import PDFTextDevice
from pdfminer.pdffont import PDFUnicodeNotDefined
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdftypes import dict_value, list_value, resolve1, stream_value
from pdfminer.psparser import literal_name
from pdfminer.utils import Matrix, Rect, apply_matrix_pt, decode_text, get_bound

from . import limits, notation
from .pdf_layout import Glyph, Note, Page, Rule

_THIN = 2.0  # points, as are the other lengths
_TICK = (3, 20)
_HIDDEN = 2  # an annotation's flag


def read_pages(data: bytes) -> Iterator[Page]:
    resources = PDFResourceManager()
    device = _Device(resources)
    for page in PDFPage.get_pages(io.BytesIO(data), maxpages=limits.MAX_PDF_PAGES):
        device.page = Page()
        try:
            _Interpreter(resources, device).process_page(page)
        except limits.Refused:
            raise
        except Exception:  # of every kind, and the other pages may be whole
            device.page.notes.append(Note(0, 0, notation.unread("damaged rest of this page")))
        yield device.page


class _Interpreter(PDFPageInterpreter):
    device: "_Device"

    def execute(self, streams: Sequence[object]) -> None:
        # A small file can draw one stream any number of times.
        self.device.drawn += sum(len(stream_value(each).get_data()) for each in streams)
        limits.check_unpacked(self.device.drawn)
        super().execute(streams)


class _Device(PDFTextDevice):
    drawn = 0
    ctm: Matrix
    page: Page

    def begin_page(self, page: PDFPage, ctm: Matrix) -> None:
        self._page_ctm = ctm

    def end_page(self, page: PDFPage) -> None:
        ctm = self._page_ctm
        for each in map(dict_value, list_value(page.annots or [])):
            corners = [resolve1(number) for number in list_value(each.get("Rect", []))]
            if len(corners) == 4 and not resolve1(each.get("F", 0)) & _HIDDEN:
                self._annotate(each, _box(ctm, corners), ctm)

    def _annotate(self, annotation: dict[str, Any], box: Rect, ctm: Matrix) -> None:
        kind = literal_name(resolve1(annotation.get("Subtype")))
        if kind == "StrikeOut":
            points = [resolve1(each) for each in list_value(annotation.get("QuadPoints", []))]
            lines = [_box(ctm, points[at : at + 8]) for at in range(0, len(points) - 7, 8)]
            for left, bottom, right, top in lines or [box]:
                self.page.rules.append(Rule(left, right, (bottom + top) / 2))
        said = _text(annotation.get("Contents"))
        if kind == "Widget":
            if value := _field_value(annotation):
                self.page.notes.append(Note(box[0], max(box[1] + 2, box[3] - 12), value, True))
        elif said and kind not in ("Link", "Popup"):
            text = notation.comment(_text(annotation.get("T")), said)
            self.page.notes.append(Note(box[0], box[1], text))
        elif kind in ("Stamp", "Ink", "FileAttachment"):
            text = notation.unread(kind.lower(), _text(annotation.get("Name")))
            self.page.notes.append(Note(box[0], box[1], text))

    def render_char(
        self,
        matrix: Matrix,
        font: Any,
        fontsize: float,
        scaling: float,
        rise: float,
        cid: int,
        *colours: Any,
    ) -> float:
        try:
            text = notation.with_symbols(font.to_unichr(cid), str(font.fontname))
        except PDFUnicodeNotDefined:
            text = "\N{REPLACEMENT CHARACTER}"
        advance: float = font.char_width(cid) * fontsize * scaling
        if text.strip("\0 \t\r\n\xa0"):
            a, b, c, d, _, _ = matrix
            along = (-c, -d) if font.is_vertical() else (a, b)
            angle = round(math.degrees(math.atan2(along[1] * fontsize, along[0] * fontsize)))
            width, size = abs(advance) * math.hypot(*along), abs(fontsize) * math.hypot(c, d)
            x, y = apply_matrix_pt(matrix, (0, rise))
            # A bitmap font can state any size.
            self.page.glyphs.append(Glyph(text, x, y, width, max(size, width / 1.5), angle % 360))
            if len(self.page.glyphs) > limits.MAX_PAGE_LETTERS:
                raise limits.Refused(
                    f"has a page of more than the limit of {limits.MAX_PAGE_LETTERS:,} letters. "
                    "Save it without that page."
                )
        return advance

    def paint_path(self, state: Any, stroke: bool, fill: bool, evenodd: bool, path: Any) -> None:
        starts = [at for at, segment in enumerate(path) if segment[0] == "m"]
        for start, end in itertools.pairwise([*starts, len(path)]):
            segments = [each for each in path[start:end] if len(each) > 1]
            left, bottom, right, top = _box(self.ctm, [n for each in segments for n in each[-2:]])
            if top - bottom <= _THIN:
                self.page.rules.append(Rule(left, right, (bottom + top) / 2))
            elif any(_is_slanted(*pair) for pair in itertools.pairwise(segments)):
                is_tick = all(_TICK[0] < side < _TICK[1] for side in (right - left, top - bottom))
                (self.page.ticks if is_tick else self.page.drawings).append((left, bottom))

    def render_image(self, name: str, stream: Any) -> None:
        left, bottom, right, top = _box(self.ctm, (0, 0, 1, 1))
        if min(right - left, top - bottom) > _TICK[0]:
            self.page.notes.append(Note(left, top, notation.unread("picture")))


def _box(ctm: Matrix, numbers: Sequence[float]) -> Rect:
    points = zip(numbers[::2], numbers[1::2], strict=True)
    return get_bound(apply_matrix_pt(ctm, point) for point in points)


def _is_slanted(one: Sequence[Any], other: Sequence[Any]) -> bool:
    """A straight line that is no side of a box."""
    return other[0] == "l" and all(abs(one[at] - other[at]) > _THIN for at in (-1, -2))


def _text(value: object) -> str:
    value = resolve1(value)
    if isinstance(value, list):
        return ", ".join(decode_text(each) for each in value if isinstance(each, bytes))
    return decode_text(value) if isinstance(value, bytes) else str(getattr(value, "name", ""))


def _field_value(widget: dict[str, Any]) -> str:
    """What was typed or ticked in a form is in no page's text."""
    field = {**dict_value(widget.get("Parent", {})), **widget}
    if _text(field.get("FT")) != "Btn":
        return " ".join(_text(field.get("V")).split())
    return notation.check_box(_text(field.get("AS", field.get("V"))) not in ("", "Off"))
