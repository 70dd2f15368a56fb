"""How a table has changed, in words such as "344 → 333 rows; 8 → 9 columns; added ratio"."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...._core.text import listed

_NAMED_COLUMNS = 5


def size_facts(rows: tuple[int, int], columns: tuple[int, int]) -> list[str]:
    counts = {"rows": rows, "columns": columns}
    return [f"{was:,} → {now:,} {noun}" for noun, (was, now) in counts.items() if was != now]


def column_facts(old: Mapping[str, Any], new: Mapping[str, Any], same_rows: bool) -> Iterator[str]:
    """The columns go by their labels, and each can say whether it is the `same` as another."""
    renamed = {
        was: name
        for was, name in zip(old, new, strict=False)
        if was not in new and name not in old and old[was].same(new[name])
    }
    taken = set(renamed.values())
    kept = [name for name in new if name in old]
    groups = {
        "added": [name for name in new if name not in old and name not in taken],
        "removed": [name for name in old if name not in new and name not in renamed],
        "renamed": [f"{was} to {name}" for was, name in renamed.items()],
        "edited": [name for name in kept if same_rows and not old[name].same(new[name])],
    }
    for verb, names in groups.items():
        if names:
            yield f"{verb} {listed(names, _NAMED_COLUMNS)}"
    if kept != [name for name in old if name in new]:
        yield "columns reordered"
