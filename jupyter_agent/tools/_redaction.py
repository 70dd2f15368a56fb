"""Keeps what a server or a program was given out of what it says."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from ._python.secrets import HIDDEN, is_secret_name, without_secrets

_SHORTEST = 4  # hiding "1" or "UTC" would garble the text, and protect nothing
_PARTS = re.compile(r"^(?:Bearer|Basic|Token) +(\S+)$|://[^:/\s]*:(.*)@", re.IGNORECASE)


class Redactor:
    """Errors lose every value. Results lose only credentials: a folder's name may be the answer."""

    def __init__(self, values: Iterable[tuple[str, str]]) -> None:
        named = [(name, value.strip()) for name, value in values]
        self._everything = _pattern(value for _, value in named)
        self._credentials = _pattern(value for name, value in named if _is_credential(name, value))

    def error(self, text: str) -> str:
        return self._everything.sub(HIDDEN, text)

    def text(self, text: str) -> str:
        return self._credentials.sub(HIDDEN, text)

    def data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.data(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.data(each) for each in value]
        return self.text(value) if isinstance(value, str) else value


def _is_credential(name: str, value: str) -> bool:
    if value.lower() in ("true", "false", "none"):  # a switch, such as USE_AUTH
        return False
    return is_secret_name(name) or without_secrets(value[:2000]) != value[:2000]


def _pattern(values: Iterable[str]) -> re.Pattern[str]:
    forms: set[str] = set()
    for value in values:
        inner = _PARTS.search(value)
        for part in filter(None, (value, *(inner.groups() if inner else ()))):
            if len(part) >= _SHORTEST:
                forms |= {part, json.dumps(part)[1:-1], quote(part, safe="", errors="replace")}
    longest_first = sorted(forms, key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
