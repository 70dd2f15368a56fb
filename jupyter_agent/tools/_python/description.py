"""The variables as a turn's context: each is a part, which is sent when it is news."""

import contextlib
import functools
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..._core.context import CHANGES, Context, Occasion, amended_by, news, topic_of
from ..._core.text import listed
from ..._runtime.model.reproducible import without_temporary_names
from ..._values.credentials import is_secret_name
from ..._values.databases import as_database
from ..._values.literals import is_a
from ..._values.tables import as_table
from ..._values.tables.listing import Listing, more
from .variables import FRAME_WRITER, MAX_LINE, data_variables, describe_value, imports

MAX_CHARACTERS = 8000
IN_SMALL_WINDOW = 6000
MAX_VARIABLES = 40
MAX_TABLES = 10

HEADING = "These variables are already loaded. Use them, and do not create them again."
TOPIC = "python"

_VARIABLE = f"{TOPIC}/="
_REMARK, _GONE, _AGAIN = f"{TOPIC}/", f"{TOPIC}/gone/", f"{TOPIC}/again/"
_MORE, _ABSENT, _IMPORTS = f"{TOPIC}/more", f"{TOPIC}/absent", f"{TOPIC}/imports"
_NONE = {_MORE: "There are no other variables.", _IMPORTS: "Nothing is imported."}
_UNAPPLIED = (
    "Your last changes were made in the sandbox, and are gone unless the user applied them. The "
    "variables are as described."
)

BRIEF, SHORT, FULL = 0, 1400, 5000
"""The room of one variable. With sizes that are fixed, one's text does not depend on the others."""
_UNBOUNDED = 10**6
_MAX_MAIN = 4
_MOST_LISTED = 200
_NAMES_ROOM = 400  # kept for the names of the variables that are not described
_OTHERS_ROOM = 1500  # kept from the main tables' details
_LINES_ROOM = 2400  # the most that single lines take from the other tables


def describe_variable(name: str, namespace: dict[str, Any]) -> str:
    """In full."""
    return _text(describe_value(name, namespace[name], namespace, values=True), FULL)


def describe_variables(
    namespace: dict[str, Any], names: Sequence[str] | None, occasion: Occasion, *, values: bool
) -> dict[str, str]:
    variables = data_variables(namespace, names)
    told = {name: text for name, text in occasion.known.items() if topic_of(name) == TOPIC}

    @functools.cache
    def listing(name: str) -> Listing:
        return describe_value(name, variables[name], namespace, values=values)

    sizes = {name: size for name, each in variables.items() if (size := _size(each)) is not None}
    main = _main_tables(sizes, occasion)
    tables = list(dict.fromkeys([*main, *sizes]))[:MAX_TABLES]
    written = _written_otherwise({name: variables[name] for name in tables}, values)
    asked = _words(occasion.prompt)
    others = sorted((n for n in variables if n not in written), key=lambda n: n not in asked)
    rooms = dict.fromkeys(others, _UNBOUNDED)
    if occasion.is_bounded:
        main, tables = ([n for n in each if n not in written] for each in (main, tables))
        total = min(MAX_CHARACTERS, max(IN_SMALL_WINDOW, occasion.room or MAX_CHARACTERS))
        rooms = _share_out(total, listing, main, tables, others)

    parts: dict[str, str] = {}
    for name in sorted(variables, key=lambda name: name not in sizes):
        if name in written:
            parts[_part(name)] = written[name]
        elif name in rooms or _part(name) in told:
            parts |= _retold(_part(name), listing(name), rooms.get(name, BRIEF), told)
    if rest := [name for name in variables if _part(name) not in parts]:
        parts[_MORE] = more(len(rest), "variables", rest, _NAMES_ROOM - 50)
    if absent := [name for name in names or () if name not in variables]:
        parts[_ABSENT] = f"Not defined: {', '.join(absent)}"[:MAX_LINE]
    if modules := imports(namespace):
        parts[_IMPORTS] = f"Imported: {', '.join(modules)}"[:MAX_LINE]
    lost = {c.name for c in occasion.changes if c.kind == "created"} - namespace.keys()
    changed = sorted(lost | ({each.name for each in occasion.changes} & variables.keys()))
    described = ({TOPIC: HEADING} if parts else {}) | _with_remarks(parts, told, changed, variables)
    return described | ({f"{TOPIC}/sandbox/": _UNAPPLIED} if occasion.was_sandboxed else {})


def _part(name: str) -> str:
    return _VARIABLE + name


def _names(parts: Context) -> set[str]:
    return {amended_by(p).removeprefix(_VARIABLE) for p in parts if p.startswith(_VARIABLE)}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _size(value: Any) -> float | None:
    """In cells. None for what is not described by its columns or tables."""
    if (table := as_table(value)) is None:
        return math.inf if as_database(value) else None
    with contextlib.suppress(Exception):  # as of a subclass that was never set up
        if not table.is_series:
            return 0 if table.length is None else table.length * len(table.names)
    return None


def _main_tables(sizes: Mapping[str, float], occasion: Occasion) -> list[str]:
    """Those that the prompt names, the one that most cells name, the biggest, and databases."""
    cells = (text for name, text in occasion.known.items() if topic_of(name) == "cells")
    uses = Counter(name for text in cells for name in _words(text) & sizes.keys())
    oldest_first = list(reversed(list(sizes)))  # of two that are alike, the other is the copy
    databases = [name for name in oldest_first if sizes[name] == math.inf]
    frames = [name for name in oldest_first if name not in databases]
    biggest = sorted(frames, key=lambda name: -sizes[name])
    used = sorted((name for name in biggest if uses[name]), key=lambda name: -uses[name])
    asked = _words(occasion.prompt)
    named = [name for name in (*biggest, *databases) if name in asked][: _MAX_MAIN - 1]
    return list(dict.fromkeys([*named, *used[:1], *biggest[:1], *databases]))[:_MAX_MAIN]


def _written_otherwise(tables: Mapping[str, Any], values: bool) -> dict[str, str]:
    writer, written = FRAME_WRITER.get(), {}
    for name, value in tables.items():
        if writer and is_a(value, "pandas", "DataFrame"):
            with contextlib.suppress(Exception):  # an exotic dtype must not stop the run
                written[name] = writer(name, value, values and not is_secret_name(name)) or ""
    return {name: without_temporary_names(text) for name, text in written.items() if text}


def _text(listing: Listing, room: int) -> str:
    return without_temporary_names(listing.text(room) if room else listing.brief())


def _share_out(
    total: int,
    listing: Callable[[str], Listing],
    main: Sequence[str],
    tables: Sequence[str],
    everything: Sequence[str],
) -> dict[str, int]:
    """The room of each variable that is described."""
    rooms: dict[str, int] = {}
    taken: dict[str, int] = {}

    def left() -> int:
        return total - len(HEADING) - _NAMES_ROOM - 2 * MAX_LINE - sum(taken.values())

    def give(name: str, room: int, keeping: int = 0) -> bool:
        size = len(_text(listing(name), room)) + 1
        if fits := size - taken.get(name, 0) <= left() - keeping:
            rooms[name], taken[name] = room, size
        return fits

    for name in main:
        give(name, SHORT)
    for name in main:
        give(name, FULL, _OTHERS_ROOM if len(everything) > len(main) else 0)
    for name in tables:
        if name not in rooms:
            give(name, BRIEF)
    for_tables = max(0, left() - _LINES_ROOM) if len(tables) > len(main) else 0
    for name in everything:
        if name not in rooms and (len(rooms) == MAX_VARIABLES or not give(name, BRIEF, for_tables)):
            break
    for name in tables:
        if not give(name, FULL) and not rooms.get(name):
            give(name, SHORT)
    return rooms


def _retold(part: str, listing: Listing, room: int, told: Context) -> dict[str, str]:
    """What the model has serves while it is true, and as full as it is wanted.

    Where a few lines of it have changed, a second part has those, and the first stays as it is.
    """
    wanted, had = _text(listing, room), told.get(part)
    if had is None:
        return {part: wanted}
    fuller = [_text(listing, each) for each in (SHORT, FULL) if each > room and "\n" in had]
    if had in (wanted, *fuller) and part + CHANGES not in told:
        return {part: had}
    changes = listing.changes(had, [wanted, *fuller][-1])
    is_known = changes == told.get(part + CHANGES)
    if changes and (is_known or had == wanted or 2 * len(changes) < len(wanted)):
        return {part: had, part + CHANGES: changes}
    return {part: wanted}


def _with_remarks(
    parts: Mapping[str, str], told: Context, changed: Sequence[str], variables: Mapping[str, Any]
) -> dict[str, str]:
    """With what a model needs that has been told before, or whose code has `changed` variables."""
    parts, before, after = dict(parts), {}, {}
    fresh = _names(news(told, parts))
    if told.get(TOPIC, HEADING) != HEADING:  # one text, of an earlier release or for a small model
        before[_REMARK] = "Disregard the variables that you were told of before."
    elif fresh and _names(told):
        before[_REMARK] = "These variables are new or have changed. The others are as described."
    for name, text in _NONE.items():
        if name in told:
            parts.setdefault(name, text)
    if gone := sorted({*_names(told), *changed} - variables.keys()):
        after[_GONE] = f"These variables no longer exist: {listed(gone, _MOST_LISTED)}"
    if again := [name for name in changed if _part(name) in parts and name not in fresh]:
        after[_AGAIN] = f"The last description of these still holds: {listed(again, _MOST_LISTED)}"
    return before | parts | after
