"""What a variable of the model's code holds that its fingerprint does not tell."""

import types
from collections.abc import Callable
from typing import Any, NamedTuple

from ..._values.credentials import is_secret_name
from ..._values.literals import is_a, scalar
from ..._values.tables import as_table
from .credentials import is_credential
from .on_disk import UNREAD, UNSURE
from .reach import Reach


class Inside(NamedTuple):
    digests: str = ""
    functions: tuple[tuple[str, Callable[..., Any]], ...] = ()


def inside(name: str, value: Any) -> Inside:
    """Such as a pattern, a fitted model, or the code of a class or module of the user's."""
    if is_credential(name, value) or (scalar(value) and not is_secret_name(name)):
        return Inside()
    reach = Reach(name, value, None)
    is_told = as_table(value) or is_a(value, "numpy", "ndarray") or type(value) is types.ModuleType
    digests = "".join(each for label, each in reach.digests.items() if label != name or not is_told)
    functions = tuple(each for some in reach.functions.values() for each in some)
    return Inside(UNSURE + digests, functions) if digests and UNREAD not in digests else Inside()
