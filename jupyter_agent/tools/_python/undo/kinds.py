"""Which types cannot change, and which code is the user's own."""

import enum
import functools
import sys
import types
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_CONSTANT = (
    *(str, bytes, int, float, complex, range, slice, type(None), type(...), enum.Enum),
    *(types.GetSetDescriptorType, types.MemberDescriptorType, types.CodeType),
    *(types.MethodDescriptorType, types.WrapperDescriptorType, types.GenericAlias, types.UnionType),
)
_CONSTANT_PACKAGES = {
    *("datetime", "fractions", "pathlib", "re", "uuid", "zoneinfo", "typing", "ipaddress"),
    *("_abc", "dataclasses", "__future__", "pytz", "shapely"),
}
_CONSTANT_BASES = {
    "collections": {"_tuplegetter"},
    "_collections": {"_tuplegetter"},
    "decimal": {"Decimal"},
    "datetime": {"date", "time", "timedelta", "tzinfo"},
    "numpy": {
        "number",
        "bool",
        "bool_",
        "datetime64",
        "dtype",
        "ufunc",
        "_ArrayFunctionDispatcher",
    },
    "pandas": {"ExtensionDtype", "NAType", "Period", "Interval", "BaseOffset"},
    "polars": {"LazyFrame", "Expr", "DataType"},
    "pyarrow": {"_Tabular", "Array", "ChunkedArray", "Scalar", "DataType", "Schema"},
}
_HEAP_TYPE = 1 << 9


def package_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def descends(kind: type, package: str, names: Iterable[str]) -> bool:
    """By name, since a library moves its inner classes between modules."""
    return any(base.__name__ in names and package_of(base) == package for base in kind.__mro__)


def mutable(values: Iterable[Any]) -> list[Any]:
    kinds = {kind for kind in set(map(type, values)) if not _is_constant(kind)}
    return [value for value in values if type(value) in kinds] if kinds else []


@functools.lru_cache(maxsize=512)
def _is_constant(kind: type) -> bool:
    if kind.__dictoffset__ and kind.__flags__ & _HEAP_TYPE and not _is_library(package_of(kind)):
        return False  # as a subclass of `str` that has attributes
    if descends(kind, "pandas", ["CategoricalDtype"]):
        return False
    return kind is object or package_of(kind) in _CONSTANT_PACKAGES or extends_constant(kind)


def all_constant(kind: type) -> bool:
    """Whether no instance can change, of it or of any subclass."""
    return _is_constant(kind) and all(map(all_constant, type.__subclasses__(kind)))


def extends_constant(kind: type) -> bool:
    return issubclass(kind, _CONSTANT) or any(
        base.__name__ in _CONSTANT_BASES.get(package_of(base), ()) for base in kind.__mro__
    )


def is_users(kind: type, namespace: dict[str, Any]) -> bool:
    here = kind.__module__ == namespace.get("__name__", "builtins")
    return bool(kind.__flags__ & _HEAP_TYPE) and (here or not _is_library(package_of(kind)))


def are_users(variables: dict[str, Any], namespace: dict[str, Any]) -> bool:
    """Whether these globals are the notebook's, or those of a module that was not installed."""
    name = variables.get("__name__")
    if variables is namespace:
        return True
    # Code that was generated, as a dataclass's methods are, has globals of no module.
    if not isinstance(name, str) or "__spec__" not in variables:
        return False
    return not _is_library(name.partition(".")[0])


def _is_library(package: str) -> bool:
    if package == "__main__":
        return False
    if package in sys.stdlib_module_names or package == "jupyter_agent":
        return True
    members = getattr(sys.modules.get(package), "__dict__", {})
    place = next(iter(members.get("__path__") or ()), members.get("__file__"))
    return isinstance(place, str) and _holds_installed(Path(place).parent)


@functools.lru_cache(maxsize=64)
def _holds_installed(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))
