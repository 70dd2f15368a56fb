"""Builds HTML in which every plain string stays text."""

import functools
import re

from markupsafe import Markup, escape

Content = str | None

# Half a surrogate pair cannot be encoded, and so could be neither sent nor saved.
_SURROGATES = re.compile("[\ud800-\udfff]")
_QUOTED_NAME = re.compile(r"`([^`\n]{1,100})`")
_SPECIAL = re.compile("[&<>'\"]")
_VOID = {"img", "input"}


def encodable(text: str) -> str:
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def tag(element: str, classes: str = "", /, *content: Content, **attributes: object) -> Markup:
    """One element. Classes get our prefix; None and False leave content and attributes out."""
    html = _opening(element, classes)
    for name, value in attributes.items():
        if value is not None and value is not False:
            html += f' {name.replace("_", "-")}="{"" if value is True else _escaped(value)}"'
    html += ">" + "".join([_escaped(part) for part in content if part])
    return _markup(html if element in _VOID else f"{html}</{element}>")


def spaced(*content: Content) -> Markup:
    """Keeps words apart where a page has lost our styles, as an untrusted notebook does."""
    return _markup(" ".join([_escaped(part) for part in content if part]))


@functools.lru_cache(maxsize=1024)
def _opening(element: str, classes: str) -> str:
    names = " ".join(f"ja-{name}" for name in classes.split())
    return f'<{element} class="{escape(names)}"' if classes else f"<{element}"


def _escaped(value: object) -> str:
    is_safe = type(value) is Markup or (type(value) is str and not _SPECIAL.search(value))
    return value if is_safe else escape(value)  # type: ignore[return-value]


def _markup(html: str) -> Markup:
    return Markup(encodable(html))


def worded(message: str) -> Markup:
    """A message of the runtime's, with the names that it puts in backticks set as code."""
    parts = _QUOTED_NAME.split(message)
    return Markup().join(tag("code", "word", p) if i % 2 else p for i, p in enumerate(parts))


@functools.cache
def icon(name: str) -> Markup:
    return tag("span", f"icon icon-{name}", aria_hidden="true")


def folded(label: str, *content: Content, classes: str = "") -> Markup:
    return tag("details", f"fold {classes}", tag("summary", "", label), *content)


def alert(message: str) -> Markup:
    return tag("div", "problem", icon("warning"), tag("span", "", worded(message)), role="alert")


def quiet(text: str) -> Markup:
    return tag("div", "quiet", text)
