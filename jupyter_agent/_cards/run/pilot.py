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
    remarks = [*(tag("div", "", each) for each in _agreements(pilot)), *map(quiet, _caveats(pilot))]
    words = Node("words", tag("div", "message", *remarks)) if remarks else None
    differences = []
    for at, (title, head, rows) in enumerate(_differences(pilot)):
        heading = Node("title", quiet(title))
        differences.append(box(f"differences-{at}", "", heading, _table(head, rows)))
    return box("pilot", "parts", _table(["Pilot", *ways], figures), words, *differences)


def pilot_lines(pilot: Pilot | None) -> list[str]:
    """As plain text."""
    if pilot is None:
        return []
    lines = []
    names = [f" with {_name(way).lower()}" * (len(pilot.ways) > 1) for way in pilot.ways]
    for title, *cells in _figures(pilot):
        lines.append(f"{title}: {', '.join(map(str.__add__, cells, names))}.")
    lines += [*_agreements(pilot), *_caveats(pilot)]
    for title, head, rows in _differences(pilot):
        lines.append(f"{title} ({head[1].lower()} → {head[2].lower()}):")
        lines += (f"  {count} × {one} → {other}" for count, one, other in rows)
    return lines


def _name(way: Way) -> str:
    return f"Packs of {way.pack:,}" if way.pack > 1 else "One row a request"


def _field(score: Score, words: str) -> str:
    """An answer that is one value has no field to name."""
    return "" if score.field == "output" else f" {words} {score.field}"


def _share(score: Score) -> str:
    if not score.total:
        return "no rows"
    return f"{score.same / score.total:.0%} ({score.same:,} of {score.total:,})"


def _interval(score: Score) -> str:
    return "{:.0%} to {:.0%}".format(*score.interval)


def _figures(pilot: Pilot) -> Iterator[list[str]]:
    """A title, and a figure for each way."""
    for scores in zip(*(way.accuracy for way in pilot.ways), strict=True):
        yield [f"Accuracy{_field(scores[0], 'of')}", *map(_share, scores)]
        yield ["Its 95% interval", *map(_interval, scores)]
    if len(pilot.ways) > 1:
        rest = f"the other {counted(pilot.left, 'prompt')}"
        if any(way.usd for way in pilot.ways):
            most = "up to " * pilot.is_upper_bound
            yield [f"Cost of {rest}", *(most + dollars(way.usd) for way in pilot.ways)]
        yield [f"Time for {rest}", *(duration(max(1, way.seconds)) for way in pilot.ways)]


def _agreements(pilot: Pilot) -> list[str]:
    return [
        f"Both ways agreed{_field(each, 'on')} for {_share(each)}, with a 95% interval of "
        f"{_interval(each)}."
        for each in pilot.agreement
        if each.total
    ]


def _caveats(pilot: Pilot) -> Iterator[str]:
    for way in pilot.ways[1:]:
        if way.alone:
            yield f"Even with packs, {counted(way.alone, 'row')} had to be asked alone."
        if 1 < way.largest < way.pack:
            yield f"The largest pack that was tried had {way.largest:,} rows."


def _differences(pilot: Pilot) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    """Where labels are known, the commonest confusions, and else where the ways differ."""
    hows = [f", with {_name(way).lower()}" * (len(pilot.ways) > 1) for way in pilot.ways]
    found = [
        (f"Commonest confusions{_field(score, 'in')}{how}", ["Known", "Answer"], score)
        for way, how in zip(pilot.ways, hows, strict=True)
        for score in way.accuracy
    ] or [
        (f"Commonest differences{_field(s, 'in')}", ["Alone", "Packed"], s) for s in pilot.agreement
    ]
    for title, head, score in found:
        if rows := [[f"{count:,}", one, other] for one, other, count in score.confusions]:
            yield title, ["Rows", *head], rows


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> Node:
    def line(cells: Sequence[str]) -> Markup:
        title = tag("th", "", cells[0], scope="row", style=_TEXT)
        return tag("tr", "", title, *(tag("td", "", cell, style=_TEXT) for cell in cells[1:]))

    names = tag("tr", "", *(tag("th", "", name, scope="col", style=_TEXT) for name in head))
    table = tag("table", "", tag("thead", "", names), tag("tbody", "", *map(line, rows)))
    return box("table", "table job", Node("rows", tag("div", "scroll", table)))
