"""What a pilot found: how right its answers are, and what packs change."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from ..._core.events import Pilot, Score, Way
from ..._core.text import counted, dollars
from ..html.controls import duration
from ..html.markup import quiet, tag
from ..html.nodes import Node, box

_TEXT = "text-align:left"


def pilot_node(pilot: Pilot | None) -> Node | None:
    if not (pilot and (figures := list(_figures(pilot)))):
        return None
    ways = [_name(way) if len(pilot.ways) > 1 else "Sample" for way in pilot.ways]
    tables = [_table("figures", ["Pilot", *ways], figures)]
    for at, (title, head, rows) in enumerate(_differences(pilot)):
        tables.append(_table(f"differences-{at}", [title, *head], [["", *row] for row in rows]))
    remarks = [tag("div", "", each) for each in _agreements(pilot)]
    remarks += map(quiet, _caveats(pilot))
    words = Node("words", tag("div", "message", *remarks)) if remarks else None
    return box("pilot", "pilot", tables[0], words, *tables[1:])


def pilot_lines(pilot: Pilot | None) -> list[str]:
    """As plain text."""
    if pilot is None:
        return []
    lines = []
    for title, *cells in _figures(pilot):
        names = [f"{_name(way).lower()}: " * (len(cells) > 1) for way in pilot.ways]
        lines.append(f"{title}: " + "; ".join(map(str.__add__, names, cells)) + ".")
    lines += [*_agreements(pilot), *_caveats(pilot)]
    for title, head, rows in _differences(pilot):
        lines.append(f"{title} ({head[0].lower()} → {head[1].lower()}):")
        lines += (f"  {count} × {one} → {other}" for one, other, count in rows)
    return lines


def _name(way: Way) -> str:
    return f"Packs of {way.pack:,}" if way.pack > 1 else "One row a request"


def _share(score: Score) -> str:
    if not score.total:
        return "no rows"
    low, high = score.interval
    return (
        f"{score.same / score.total:.0%} ({score.same:,} of {score.total:,}, "
        f"95% interval {low:.0%} to {high:.0%})"
    )


def _figures(pilot: Pilot) -> Iterator[list[str]]:
    """A title, and a figure for each way."""
    for scores in zip(*(way.accuracy for way in pilot.ways), strict=True):
        yield [f"Accuracy of {scores[0].field}", *map(_share, scores)]
    if len(pilot.ways) > 1:
        rest = f"the other {counted(pilot.left, 'prompt')}"
        if any(way.usd for way in pilot.ways):
            yield [f"Cost of {rest}", *(dollars(way.usd) for way in pilot.ways)]
        yield [f"Time for {rest}", *(duration(max(1, way.seconds)) for way in pilot.ways)]


def _agreements(pilot: Pilot) -> list[str]:
    return [f"The two ways agree on {each.field} in {_share(each)}." for each in pilot.agreement]


def _caveats(pilot: Pilot) -> Iterator[str]:
    for way in pilot.ways[1:]:
        if way.alone:
            yield f"Even with packs, {counted(way.alone, 'row')} had to be asked alone."
        if 1 < way.largest < way.pack:
            yield f"The largest pack that was tried had {way.largest:,} rows."


def _differences(pilot: Pilot) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    """Where labels are known, the commonest confusions, and else where the ways differ."""
    found = [
        (f"Confusions in {score.field}" + ", packed" * (way.pack > 1), ["Known", "Answer"], score)
        for way in pilot.ways
        for score in way.accuracy
    ] or [(f"Differences in {s.field}", ["Alone", "Packed"], s) for s in pilot.agreement]
    for title, head, score in found:
        if rows := [[one, other, f"{count:,}"] for one, other, count in score.confusions]:
            yield title, [*head, "Rows"], rows


def _table(key: str, head: Sequence[str], rows: Sequence[Sequence[str]]) -> Node:
    def line(cells: Sequence[str]) -> Markup:
        title = tag("th", "", cells[0], scope="row", style=_TEXT)
        return tag("tr", "", title, *(tag("td", "", cell, style=_TEXT) for cell in cells[1:]))

    names = tag("tr", "", *(tag("th", "", name, scope="col", style=_TEXT) for name in head))
    table = tag("table", "", tag("thead", "", names), tag("tbody", "", *map(line, rows)))
    return box(key, "table job", Node("rows", tag("div", "scroll", table)))
