"""A Word file's text. anydoc reads it, and knows its equations, numbering and tables' grids."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from . import notation
from .limits import Refused, open_archive

if TYPE_CHECKING:
    import anydoc


def text_of(data: bytes) -> str:
    import anydoc

    from .word_marks import spelled_out  # which loads lxml

    try:
        document = anydoc.to_document(spelled_out(open_archive(data)), "docx")
    except anydoc.ResourceLimitError as error:
        raise Refused(f"is too large or too deeply nested ({error}). Split it.") from None
    return _Writer(document).text()


class _Writer:
    """Plain text: Markdown's emphasis and escapes would break the phrases that are searched."""

    def __init__(self, document: "anydoc.Document") -> None:
        self._document = document
        self._numbers = {note.id: number for number, note in enumerate(document.notes, 1)}

    def text(self) -> str:
        lines = list(self._lines(self._document.blocks))
        for number, note in enumerate(self._document.notes, 1):
            lines.append(f"[^{number}]: {self._joined(note.blocks)}")
        return "".join(f"{line}\n" for line in lines)

    def _joined(self, blocks: "Sequence[anydoc.Block]") -> str:
        return "; ".join(line.strip() for line in self._lines(blocks) if line)

    def _lines(self, blocks: "Sequence[anydoc.Block]") -> Iterator[str]:
        for before, block in zip([None, *blocks], blocks, strict=False):
            if block.table:
                yield from [""] if before and before.table else []
                for at, slots in enumerate(block.table.grid):
                    yield notation.row(self._cell(slot, at) for slot in slots)
            elif block.list:
                yield from self._items(block.list)
            elif block.blocks:
                yield from self._lines(block.blocks)
            elif block.text:
                yield f"$${block.text}$$" if block.kind == "math" else block.text
            elif text := self._inline(block.content or []).strip():
                yield f"{'#' * block.level} {text}" if block.level else text

    def _cell(self, slot: "anydoc.CellSlot", row: int) -> str:
        if slot.cell:
            return self._joined(slot.cell.blocks)
        return notation.MERGED_LEFT if slot.origin_row == row else notation.MERGED_UP

    def _items(self, items: "anydoc.List") -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            first, *rest = list(self._lines(item.blocks)) or [""]
            yield f"{item.marker_label or _marker(items.marker, number)} {first}"
            yield from (f"  {line}" for line in rest)

    def _inline(self, content: "Sequence[anydoc.Inline]") -> str:
        return notation.run_together("".join(map(self._piece, content)))

    def _piece(self, piece: "anydoc.Inline") -> str:
        match piece.kind:
            case "link":
                text, target = self._inline(piece.content or []), piece.target
                if target and target.kind == "external":
                    return notation.link(text, target.value)
                return text
            case "image":
                return notation.unread("picture or object", piece.alt)
            case "note_ref":
                return f"[^{self._numbers.get(piece.note_id or '', '?')}]"
            case "line_break":
                return "\n"
            case "math":
                return f"${piece.text}$"
            case "checkbox":
                return notation.check_box(bool(piece.checked))
        return notation.marked(piece.text or "", struck=bool(piece.style and piece.style.strike))


def _marker(kind: str, number: int) -> str:
    if kind == "bullet":
        return "-"
    text = str(number)
    if kind.endswith("alpha") and 0 < number < 1000:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)  # z, aa, bb
    elif kind.endswith("roman") and 0 < number < 4000:
        digits = ("", "a", "aa", "aaa", "ab", "b", "ba", "baa", "baaa", "ac")
        text = "".join(
            digits[int(digit)].translate(str.maketrans("abc", letters))
            for digit, letters in zip(f"{number:04}", ("m??", "cdm", "xlc", "ivx"), strict=True)
        )
    return f"{text.upper() if kind.startswith('upper') else text}."
