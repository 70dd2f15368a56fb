"""Code, coloured by the theme's editor colours."""

import itertools
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token, _TokenType
from pygments.util import ClassNotFound

from .markup import tag

_COLOURED_CHARACTERS = 20_000
_CLASSES = {
    Token.Keyword: "k",
    Token.Operator.Word: "k",
    Token.Operator: "o",
    Token.String: "s",
    Token.Number: "n",
    Token.Comment: "c",
    Token.Name.Builtin: "b",
    Token.Name.Function: "d",
    Token.Name.Class: "d",
    Token.Name.Decorator: "d",
    Token.Name.Tag: "p",
    Token.Generic.Inserted: "added",
    Token.Generic.Deleted: "removed",
    Token.Generic.Subheading: "c",
}
# These reorder or hide what a reader sees, so code could do other than it seems to.
_INVISIBLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\u200b\u202a-\u202e\u2066-\u2069\ufeff]")


def visible(text: str) -> str:
    return _INVISIBLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def code_block(code: str, language: str = "", classes: str = "") -> Markup:
    code = visible(code.removesuffix("\n"))
    lexer = _lexer(language.lower())
    inside: str = code
    if lexer and len(code) <= _COLOURED_CHARACTERS:
        # Lexers know a line, such as a diff's, only by its end.
        *tokens, (kind, last) = lexer.get_tokens(code + "\n")
        tokens.append((kind, last.removesuffix("\n")))
        inside = Markup("".join(_coloured(kind, text) for kind, text in tokens))
    return tag("div", f"code {classes}", tag("pre", "", tag("code", "", inside)))


def coloured_lines(
    lines: Sequence[str], language: str, marks: Mapping[int, Sequence[tuple[int, int]]]
) -> list[Markup]:
    """`marks` has the spans to stress, by line."""
    code, lexer = "\n".join(lines) + "\n", _lexer(language)
    tokens = list(lexer.get_tokens(code)) if lexer and len(code) <= _COLOURED_CHARACTERS else []
    if "".join(text for _, text in tokens) != code:  # a lexer may tidy what it reads
        tokens = [(Token.Text, code)]
    rows: list[list[str]] = [[]]
    at = 0
    for kind, text in tokens:
        for number, piece in enumerate(text.split("\n")):
            if number:
                rows.append([])
                at = 0
            spans, end = marks.get(len(rows) - 1, ()), at + len(piece)
            cuts = sorted({at, end, *(cut for span in spans for cut in span if at < cut < end)})
            for start, stop in itertools.pairwise(cuts):
                html = _coloured(kind, piece[start - at : stop - at])
                is_marked = any(first <= start < last for first, last in spans)
                rows[-1].append(f'<span class="ja-differs">{html}</span>' if is_marked else html)
            at = end
    return [Markup("".join(row)) for row in rows[: len(lines)]]


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False, ensurenl=False) if language else None
    except ClassNotFound:
        return None


def _coloured(kind: _TokenType, text: str) -> str:
    name = next((_CLASSES[each] for each in reversed(kind.split()) if each in _CLASSES), None)
    return f'<span class="ja-{name}">{escape(text)}</span>' if name else str(escape(text))
