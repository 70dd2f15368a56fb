"""How what a page shows without words is written, the same for every format."""

import re
from collections.abc import Iterable

MERGED_LEFT = "[merged ←]"
MERGED_UP = "[merged ↑]"

_SYMBOL_FONTS = ("Wingdings 2", "Wingdings 3", "Wingdings", "Webdings", "Symbol")
_PRIVATE = re.compile("[\uf020-\uf0ff]")  # where Windows keeps a symbol font's characters
_SHIFTED_RUNS = re.compile(r"([\^_])\{[^{}]*\}(?:\1\{[^{}]*\})+")
_BETWEEN_NUMBERS = re.compile(r"(?<=\d)[\r\n\t]+(?=\d)")  # 12 345 could be one number
_BULLET = 0xF0B7  # Word's, in whichever font stands in for Symbol
_ANY_CODE = re.compile("[!-\xff\uf020-\uf0ff]")


def marked(text: str, *, shift: float = 0, struck: bool = False) -> str:
    """A `shift` above 0 is raised, and one below is lowered."""
    if not (core := text.strip()):
        return text
    inner = f"{'^' if shift > 0 else '_'}{{{core}}}" if shift else core
    return text.replace(core, f"~~{inner}~~" if struck else inner, 1)


def run_together(text: str) -> str:
    """Word splits a text into runs wherever it was edited, and each is marked by itself."""
    return _SHIFTED_RUNS.sub(lambda runs: runs[0].replace(f"}}{runs[1]}{{", ""), text).replace(
        "~~~~", ""
    )


def row(cells: Iterable[str]) -> str:
    lines = (" ".join(_BETWEEN_NUMBERS.sub("; ", cell).split()) for cell in cells)
    return "| " + " | ".join(line.replace("|", "\\|") for line in lines) + " |"


def comment(author: str | None, text: str) -> str:
    return f"[comment{f' by {author}' if author else ''}: {' '.join(text.split())}]"


def link(text: str, target: str) -> str:
    return text if text.strip() in target else f"{text} <{target}>"


def unread(what: str, about: str | None = None) -> str:
    return f"[{what}, not read{f': {about}' if about else ''}]"


def check_box(is_checked: bool) -> str:
    return "☒" if is_checked else "☐"


def symbol(font: str, code: int) -> str:
    """What a symbol font draws for a code. In Symbol, the code of m is μ."""
    from mammoth.docx.dingbats import dingbats

    stem = font.rpartition("+")[2].replace(" ", "")  # in a PDF, ABCDEF+SymbolMT
    name = next((each for each in _SYMBOL_FONTS if stem.startswith(each.replace(" ", ""))), "")
    if known := dingbats.get((name, code & 0xFF)):
        return chr(known)
    return "•" if code == _BULLET else unread("symbol")


def with_symbols(text: str, font: str, *, every: bool = False) -> str:
    """With `every`, the plain letters of a symbol font are its codes too, as they are in Word."""
    codes = _ANY_CODE if every and font in _SYMBOL_FONTS else _PRIVATE
    return codes.sub(lambda match: symbol(font, ord(match[0])), text)
