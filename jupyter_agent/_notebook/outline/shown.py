"""What a cell shows, in a form that is the same from the kernel, a page and a file.

It leaves out what differs in each run: warnings, progress bars, timings and the time of day.
"""

import re
import time
from collections.abc import Mapping, Sequence
from typing import Any

from ..._cards.wire import MIME
from ..._runtime.model.digests import portable
from ..._runtime.model.reproducible import reproducible, without_temporary_names
from ..._values.secrets import scrub
from ...tools._python.transcript import as_seen

_HEAD, _TAIL = 800, 200
"""The outline has no more of an output."""
_MARGIN = 3000
_OF_THE_RUN = re.compile(
    r"(?m)^(?:CPU times: |Wall time: |.* per loop \(mean |The slowest run took "
    r"|The \S+ extension is already loaded|  %reload_ext |.* has [\d,]+ recordings?\.$).*\n?"
)
_MERE_REPR = re.compile(r"<.*>")
_CLOCK = re.compile(r"(?<![\d:])(\d\d):(\d\d):(\d\d)(?:[.,]\d+)?")
_DATES = ("%Y-%m-%d", "%a, %d %b %Y", "%a %b %d", "%d/%m/%Y", "%m/%d/%Y")
_DAY = 86_400

Outputs = Sequence[Mapping[str, Any]]
Span = tuple[float, float]


def printed(outputs: Outputs, ran: Span | None) -> str:
    """With the cell's value."""
    streams = "".join(_joined(each.get("text")) for each in outputs if each.get("name") == "stdout")
    return _steady("\n".join([streams.rstrip(), *_texts(outputs, "execute_result")]), ran)


def displayed(outputs: Outputs, ran: Span | None) -> str:
    return _steady("\n".join(_texts(outputs, "display_data")), ran)


def raised(outputs: Outputs, ran: Span | None) -> str:
    errors = (each for each in outputs if each.get("output_type") == "error")
    return _steady("\n".join(f"{each.get('ename')}: {each.get('evalue')}" for each in errors), ran)


def _texts(outputs: Outputs, kind: str) -> list[str]:
    """The outline only names a picture, so its content is no part of this."""
    texts = []
    for output in outputs:
        data = output.get("data")
        if output.get("output_type") == kind and isinstance(data, Mapping) and MIME not in data:
            text = _joined(data.get("text/plain"))
            if text.startswith("<IPython.") or not text:
                text = _joined(data.get("text/markdown"))
            if text and not (kind == "display_data" and _MERE_REPR.fullmatch(text)):
                texts.append(text)
    return texts


def _joined(text: Any) -> str:
    return "".join(map(str, text)) if isinstance(text, list) else str(text or "")


def _steady(text: str, ran: Span | None) -> str:
    if len(text) > 2 * _MARGIN:
        text = f"{text[:_MARGIN]}\n{text[-_MARGIN:]}"
    text = _OF_THE_RUN.sub("", as_seen(text))
    text = without_temporary_names(portable(reproducible(scrub(text))))
    text = (_without_clock(text, *ran) if ran else text).strip()
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]}\n{text[-_TAIL:]}"


def _without_clock(text: str, began: float, ended: float) -> str:
    """Only a time at which the cell was running, as in a log. Any other may be data."""
    for clock in (time.localtime, time.gmtime):
        start = clock(began)
        first = 3600 * start.tm_hour + 60 * start.tm_min + start.tm_sec

        def hide(found: re.Match[str], first: int = first) -> str:
            second = 3600 * int(found[1]) + 60 * int(found[2]) + int(found[3])
            return "<time>" if (second - first) % _DAY <= ended - began + 1 else found[0]

        if (hidden := _CLOCK.sub(hide, text)) != text:
            text = hidden
            for form in _DATES:
                text = text.replace(time.strftime(form, start), "<date>")
    return text
