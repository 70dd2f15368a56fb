"""What a variable of the model's code holds that its fingerprint does not tell."""

import types
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any, NamedTuple

from ..._reach.credentials import DOUBTFUL, screened
from ..._reach.digests import UNREAD, UNSURE
from ..._reach.objects import is_users
from ..._reach.reach import Reach
from ..._values.credentials import is_secret_name
from ..._values.literals import is_a, scalar
from ..._values.tables import as_table

_DEEPEST = 4


class Inside(NamedTuple):
    digests: str = ""
    functions: tuple[tuple[str, Callable[..., Any]], ...] = ()
    is_doubtful: bool = False


def inside(space: Mapping[str, Any], path: str) -> Inside:
    """Such as a pattern, a fitted model, or the code of a class or module of the user's."""
    *modules, name = path.split(".")
    for module in modules:
        space = getattr(space.get(module), "__dict__", {})
    if (value := screened({name: space.get(name)}).get(name)) is DOUBTFUL:
        return Inside(is_doubtful=True)
    if value is None or (scalar(value) and not (modules or is_secret_name(name))):
        return Inside()
    reach = Reach(name, value, None)
    is_table = not modules and (as_table(value) or is_a(value, "numpy", "ndarray"))
    is_told = is_table or type(value) is types.ModuleType
    digests = "".join(each for label, each in reach.digests.items() if label != name or not is_told)
    functions = tuple(each for some in reach.functions.values() for each in some)
    is_read = digests and UNREAD not in digests
    return Inside(UNSURE + digests if is_read else "", functions, bool(reach.unread))


def with_members(name: str, value: Any, words: Container[str]) -> Iterator[str]:
    """Its name, and those of the members of a module of the user's that are among the words."""
    yield name
    if type(value) is types.ModuleType and is_users(vars(value)) and name.count(".") < _DEEPEST:
        for member, each in list(vars(value).items()):
            if member in words:
                yield from with_members(f"{name}.{member}", each, words)
