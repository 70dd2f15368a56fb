"""Leaves credentials out of a basis: a new one changes no answer, and a digest can be guessed."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from .._values.credentials import (
    has_key_form,
    is_plain,
    is_secret_name,
    names_a_credential,
    spaced,
)
from .._values.literals import is_a

DOUBTFUL = object()
"""In place of words that may be a credential or data, which no basis can compare."""

_OF_DATA = re.compile(
    r"^key$|\b(merge|lookup|match|dedup|unique|order|id|dict|data|column|label|text|category) key$"
    r"|\b(stop|start|end|pad|eos|bos|unk|sep|mask|cls) token$"
    r"| (pattern|regex|re|prompt|label|message|msg|text|hint|words?|rules?|template|format)$"
)
_EITHER = re.compile(r"(?!.*(api|access|private|secret|auth|pass|encrypt)).*\b(key|token)")
_OF_A_LOGIN = re.compile(r"user|login|uid|host|url|server|database|dbname|\bport\b", re.I)
_PAIRS = re.compile(r".*\b(auth|creds?|credentials?)")


def screened(entries: Mapping[Any, Any], *, is_table: bool = False) -> dict[Any, Any]:
    """A table of words, such as the team for each topic, may have the topic "password"."""
    entries = dict(entries)
    found = {name: each for name, each in entries.items() if not is_credential(name, each)}
    is_table = is_table and bool(found) and all(type(each) is str for each in entries.values())
    is_table = is_table and not any(_OF_A_LOGIN.search(str(name)) for name in found)
    kept = {}
    for name, each in entries.items():
        if name in found or (is_table and _is_topic(name, each, found.values())):
            kept[name] = each
        elif _is_words(each) and (is_table or _EITHER.fullmatch(spaced(name))):
            kept[name] = DOUBTFUL
    return kept


def is_credential(name: Any, value: Any) -> bool:
    """Not `JOIN_KEY = "sku"`, nor `TOKEN_PATTERN`."""
    if is_a(value, "pydantic.types", "SecretStr", "SecretBytes", "Secret"):
        return True
    if not is_secret_name(name):
        return False
    if type(value) is tuple:  # a user and a password
        return len(value) == 2 and bool(_PAIRS.fullmatch(spaced(name)))
    if type(value) is not str:
        return type(value) is bytes
    is_data = _OF_DATA.search(spaced(name)) and (spaced(name) != "key" or is_plain(value))
    return has_key_form(value) or (names_a_credential(name) and not is_data)


def _is_words(value: Any) -> bool:
    return type(value) is str and (is_plain(value) or " " in value) and not has_key_form(value)


def _is_topic(name: str, value: str, others: Collection[str]) -> bool:
    """As in `PASSWORD = "password reset"`, or where another entry has the same."""
    repeats_name = not set(spaced(name).split()).isdisjoint(spaced(value).split())
    return _is_words(value) and (repeats_name or value in others)
