"""Leaves credentials out of a basis: a new one changes no answer, and a digest can be guessed."""

import re
from collections.abc import Mapping
from typing import Any

from ..._values.credentials import has_key_form, is_plain, is_secret_name, names_a_credential

_MAY_BE_DATA = re.compile(r"(?!.*(api|access|private|secret|auth|pass)).*(key|token)", re.I)
_OF_A_LOGIN = re.compile(r"user|login|uid|host|url|server|database|dbname|\bport\b", re.I)
_SHORTEST_KEY = 16


def is_credential(name: Any, value: Any) -> bool:
    """Not `JOIN_KEY = "sku"`, nor `key = "sku"`."""
    if not (type(value) in (str, bytes) and is_secret_name(name)):
        return False
    if type(value) is bytes or has_key_form(value):
        return True
    is_word = len(value) < _SHORTEST_KEY or is_plain(value)
    return names_a_credential(name) and not (is_word and _MAY_BE_DATA.fullmatch(name))


def without_credentials(entries: Mapping[Any, Any]) -> dict[Any, Any]:
    """A table of words, such as the team for each topic, may have the topic "password"."""
    kept = {name: each for name, each in list(entries.items()) if not is_credential(name, each)}
    is_table = all(type(each) is str and is_plain(each) for each in entries.values())
    is_login = any(_OF_A_LOGIN.search(name) for name in kept if type(name) is str)
    return dict(entries) if kept and is_table and not is_login else kept
