"""What one agent of a workflow uses: helpers, variables, packages and the names of files."""

import contextlib
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, get_args

from ..._agents.spec import AgentSpec
from ..._core.tool import Tool
from ..._reach.digests import UNREAD
from ..._reach.reach import Reach
from ..._runtime.calls.bytecode import codes_in, texts_in
from ..._runtime.model.digests import digest
from ..._runtime.run.middleware import Hook
from ..._values.databases import as_database
from ..._values.databases.duck import DuckDB
from ..._values.literals import is_a
from ..._values.tables import as_table
from ...tools._python.fingerprints import of_variable
from .picks import readable

Used = Mapping[str, str]
"""By the name of a helper or variable, its digests, with spaces between. The first is of how the
node found it, and the second, if any, of how the workflow left it."""

OWN = "~"
"""Before the name of a variable that the workflow's code changes and also reads."""

_CALLED = ("list_tools", *get_args(Hook))
_STANDARD = sys.stdlib_module_names - {"sqlite3", "_sqlite3", "subprocess"}
_HEARD = {*_STANDARD, "pandas", "numpy", "jupyter_agent"}
"""The packages that open files through Python, but for the calls below."""
_NATIVE_READ = re.compile(r"(read|scan)_(parquet|feather|hdf|orc|ipc|sql\w*)")
_NATIVE_WRITE = re.compile(
    r"to_(parquet|feather|hdf|orc|sql)|(write|sink)_(?!text|bytes)\w+|system"
)
_TABLES = {"polars", "pyarrow"}
"""These write only by one of those calls. Any other package may write as it likes."""


class Usage(NamedTuple):
    """Of one agent."""

    names: Used = MappingProxyType({})
    texts: Sequence[str] = ()
    """Those of its code and variables, which may be paths."""
    written_texts: Sequence[str] = ()
    is_unheard: bool = False
    """It may use files through a program or a native library."""
    may_write: bool = False
    """It may also write them that way."""
    tests_paths: bool = False


class AgentReader:
    def __init__(self, agent: Any, memo: dict[int, Any]) -> None:
        self._agent = agent
        self._paths: list[str] = []
        self._is_opaque = any(coders(agent))
        self.reach = Reach("", agent, _CALLED, reads_files=False, memo=memo, parts_of=self._parts)

    def usage(self) -> Usage:
        reach, code = self.reach, self.reach.code
        packages = {each.partition(".")[0] for each in code.modules}
        own = {OWN + name: each for name, each in reach.own_digests.items()}
        queried = dict(self._queried()) if packages & {"duckdb", "_duckdb"} else {}
        is_opaque = self._is_opaque or bool(reach.databases or packages - _HEARD - _TABLES)
        may_write = is_opaque or any(map(_NATIVE_WRITE.fullmatch, code.names))
        reads = bool(packages & _TABLES) or any(map(_NATIVE_READ.fullmatch, code.names))
        return Usage(
            by_name(queried | readable(reach, self._agent) | own | _versions(packages)),
            [*dict.fromkeys((*reach.texts, *map(str, reach.databases), *self._paths))],
            reach.written_texts,
            reads or may_write,
            may_write,
            not code.names.isdisjoint(("exists", "is_file", "isfile")),
        )

    def _queried(self) -> Iterator[tuple[str, str]]:
        """DuckDB reads a table from a variable that only its SQL names."""
        if default := getattr(sys.modules.get("duckdb"), "default_connection", None):
            yield "duckdb.default_connection", _in_memory(default)
        for _, function in (each for some in self.reach.functions.values() for each in some):
            texts = texts_in(
                each for code in codes_in(function.__code__) for each in code.co_consts
            )
            for word in dict.fromkeys(re.findall(r"\w+", " ".join((*texts, *self.reach.texts)))):
                if as_table(value := function.__globals__.get(word)):
                    yield word, of_variable("", value)

    def _parts(self, value: Any) -> list[Any]:
        """What decides an agent's or a tool's output. A quota or a key does not."""
        if isinstance(value, AgentSpec):
            sources = zip(value.tools, value._parts.tools, strict=False)
            tools = (given for given, source in sources if not getattr(source, "fingerprint", None))
            own = digest([value.instructions, getattr(value.model, "name", value.model)])
            settings = {k: each for k, each in value.settings.items() if not k.endswith("_tokens")}
            return [own, settings, *tools, *value.middleware, value.output]
        if isinstance(value, Tool):
            self._is_opaque |= bool(value.rests_on)
            return [value.rests_on or value.function]
        with contextlib.suppress(Exception):  # it is closed, or its files have gone
            self._paths += _files_of(value)
        if isinstance(as_database(value), DuckDB):
            return [_in_memory(value)]
        is_ours = type(value).__module__.startswith("jupyter_agent.")
        return list(getattr(value, "rests_on", ())) if is_ours else []


def _in_memory(connection: Any) -> str:
    try:
        return digest(DuckDB(connection() if callable(connection) else connection).in_memory())
    except Exception:  # it is closed
        return UNREAD


def _files_of(value: Any) -> list[str]:
    if is_a(value, "polars", "LazyFrame"):
        scans = re.findall(r"SCAN \[(.+)\]", value.explain(optimized=False))
        return [each for scan in scans for each in scan.split(", ")]
    return database.files() if isinstance(database := as_database(value), DuckDB) else []


def _versions(packages: set[str]) -> dict[str, str]:
    """Of the code that is loaded, which an upgrade changes only at the next restart."""
    loaded = (sys.modules.get(each) for each in packages - _STANDARD - {"jupyter_agent"})
    found = ((each.__name__, vars(each).get("__version__")) for each in loaded if each)
    return {f"{name}.__version__": version for name, version in found if type(version) is str}


def coders(agent: Any) -> Iterator[Tool]:
    """Its tools that run a model's code."""
    if isinstance(agent, AgentSpec):
        yield from (each for each in agent._parts.tools if getattr(each, "namespace", None))  # type: ignore[misc]
        for each in agent.tools:
            yield from coders(each)


def by_name(digests: Mapping[str, str]) -> Used:
    """The agent's own name is empty. A dict's keys are data, which is not to be stored."""
    parts: dict[str, list[str]] = {}
    for label, each in digests.items():
        parts.setdefault(label.partition("[")[0].lstrip("."), []).append(each)
    return {
        name: UNREAD if UNREAD in "".join(each) else digest(each) for name, each in parts.items()
    }
