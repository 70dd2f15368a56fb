"""Metrics as charts and tables. As plain HTML, they follow the theme and need no script."""

import itertools
import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ..._core.text import dollars, one_line
from ..html.controls import bar
from ..html.markup import icon, quiet, spaced, tag
from ..html.nodes import Node, box

_WORKFLOWS = 8
_AGENTS = 20
_COLUMNS = 24


def draw_metrics(
    workflows: pd.DataFrame,
    agents: pd.DataFrame,
    queue: pd.DataFrame,
    runs: pd.DataFrame,
) -> list[Node]:
    """`runs` has `workflow`, `started`, `seconds`, the cost, and `good`, `bad` and `other`."""
    flat = agents.reset_index()
    busiest = workflows.sort_values("runs", ascending=False, kind="stable").head(_WORKFLOWS)
    cards = []
    for row in busiest.reset_index().to_dict("records"):
        name = row["workflow"]
        own_runs, own_queue, own = (each[each["workflow"] == name] for each in (runs, queue, flat))
        charts = [*_run_charts(own_runs), _queue_chart(own_queue)]
        figures, table = _figures(row), _table(own)
        cards.append(_card(name, "graph", figures, tag("div", "charts", *charts), table))
    if len(alone := flat[flat["workflow"] == ""]):
        table = _table(alone, "Runs")
        cards.append(_card("Agents run by themselves", "chat", None, table))
    nodes = [box(str(index), "run flow metrics", *parts) for index, parts in enumerate(cards)]
    if more := len(workflows) - len(busiest):
        nodes.append(Node("more", quiet(f"See metrics().workflows for the other {more:,}.")))
    return nodes or [Node("empty", quiet("No runs are stored."))]


def _card(
    name: str, symbol: str, figures: Markup | None, *body: Markup | None
) -> list[Node | None]:
    title = tag("strong", "state", icon(symbol), one_line(name, 100))
    return [
        Node("header", tag("div", "header", title)),
        Node("figures", figures) if figures else None,
        Node("body", tag("div", "body", *body)),
    ]


def _seconds(value: float) -> str:
    if math.isnan(value):
        return "–"
    for least, size, unit in ((5400, 3600, "h"), (100, 60, "min"), (0.9995, 1, "s")):
        if value >= least:
            return f"{value / size:.3g} {unit}"
    return f"{value * 1000:.0f} ms"


def _percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if math.isnan(share):
        return "–"
    return (
        f"{share:.0%}"
        if 0.01 <= share <= 0.99 or share in (0, 1)
        else f"{min(max(share, 0.001), 0.999):.1%}"
    )


def _costs(row: dict[Any, Any]) -> tuple[str, str]:
    """What is known, and what is only an upper bound. On one line they would not fit."""
    bound = round(row.get("usd_up_to", 0), 9)
    known = round(row["usd"] - bound, 9) or 0
    return dollars(known) if known or not bound else "", dollars(bound) if bound else ""


def _figures(row: dict[Any, Any]) -> Markup:
    known, bound = _costs(row)
    figures = {
        "run" if row["runs"] == 1 else "runs": f"{row['runs']:,}",
        "succeeded": _percent(row["success_rate"]),
        **({"replaced": f"{row['replaced']:,}"} if row.get("replaced") else {}),
        **{f"p{each}": _seconds(row[f"p{each}_seconds"]) for each in (50, 90, 99)},
        **({"cost": known} if known else {}),
        **({"more, at most" if known else "cost, at most": bound} if bound else {}),
        **({"queued now": f"{row['queued']:,}"} if row["max_queued"] else {}),
    }
    tiles = (tag("span", "count", spaced(tag("strong", "", v), k)) for k, v in figures.items())
    return tag("div", "counts", spaced(*tiles))


def _chart(
    title: str | Markup,
    series: dict[str, Any],
    about: Sequence[str],
    top: str,
    ends: tuple[str, str],
) -> Markup:
    """Stacked columns. `series` are by tone, and `about` says what each column holds."""
    most = float(np.sum(list(series.values()), axis=0).max()) or 1.0
    columns = (
        tag(
            "span",
            "column",
            *(
                tag("span", f"piece {tone}", style=f"height:{100 * values[index] / most:.1f}%")
                for tone, values in series.items()
                if values[index]
            ),
            title=words,
        )
        for index, words in enumerate(about)
    )
    return tag(
        "div",
        "chart",
        tag("div", "axis", spaced(tag("strong", "", title), tag("span", "", f"peak {top}"))),
        tag("div", "plot", *columns, aria_hidden="true"),
        tag("div", "axis", spaced(*(tag("span", "", end) for end in ends))),
    )


def _periods(times: Any) -> tuple[Any, list[str]]:
    """The bounds of the columns, and their names in the kernel's time zone."""
    start = float(times.min())
    span = max(float(times.max()) - start, 1.0)
    bounds = np.linspace(start, start + span, _COLUMNS + 1)
    bounds[-1] += 1e-3
    form = "%d %b %H:%M:%S" if span < 1800 else "%d %b %H:%M" if span < 2e6 else "%d %b %Y"
    return bounds, [datetime.fromtimestamp(t, UTC).astimezone().strftime(form) for t in bounds]


def _run_charts(runs: pd.DataFrame) -> list[Markup]:
    if runs.empty:
        return []
    bounds, names = _periods(runs["started"])

    def summed(weights: Any) -> Any:
        return np.histogram(runs["started"], bounds, weights=weights.fillna(0).astype(float))[0]

    good, bad, usd = summed(runs["good"]), summed(runs["bad"]), summed(runs["usd"])
    other, ends = summed(runs["other"]), (names[0], names[-1])
    about = [
        f"From {name}: {g:,.0f} succeeded, {b:,.0f} failed, {o:,.0f} stopped or still going"
        for name, g, b, o in zip(names, good, bad, other, strict=False)
    ]
    key = spaced("Runs", tag("span", "key error", "failed") if bad.any() else None)
    series = {"success": good, "error": bad, "calm": other}
    charts = [_chart(key, series, about, f"{(good + bad + other).max():,.0f}", ends)]
    if len(seconds := runs["seconds"][runs["good"] | runs["bad"]].dropna()):
        counts, steps = np.histogram(seconds, _COLUMNS, (0, max(seconds.max(), 0.024)))
        about = [
            f"{_seconds(low)} to {_seconds(high)}: {count:,}"
            for low, high, count in zip(steps, steps[1:], counts, strict=False)
        ]
        top, span = f"{counts.max():,}", ("0", _seconds(steps[-1]))
        charts.append(_chart("Runs by duration", {"running": counts}, about, top, span))
    if usd.any():
        about = [f"From {name}: {dollars(each)}" for name, each in zip(names, usd, strict=False)]
        title = "Cost, at most" if runs["usd_up_to"].any() else "Cost"
        charts.append(_chart(title, {"running": usd}, about, dollars(usd.max()), ends))
    return charts


def _queue_chart(queue: pd.DataFrame) -> Markup | None:
    if queue.empty:
        return None
    times = (queue["time"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    depths, (bounds, names) = queue["depth"].to_numpy(), _periods(times)
    # Each column has the deepest of its period, which begins at the depth that the last ended on.
    firsts = np.searchsorted(times, bounds, side="left")
    deepest = np.array(
        [depths[max(a - 1, 0) : max(b, 1)].max() for a, b in itertools.pairwise(firsts)]
    )
    about = [f"From {name}: up to {each:,}" for name, each in zip(names, deepest, strict=False)]
    top = f"{deepest.max():,}"
    return _chart("Files queued", {"waiting": deepest}, about, top, (names[0], names[-1]))


def _table(agents: pd.DataFrame, unit: str = "Attempts") -> Markup | None:
    if agents.empty:
        return None
    shown = agents.sort_values("attempts", ascending=False, kind="stable").head(_AGENTS)
    slowest = shown["p90_seconds"].max()

    def cell(text: str, share: float = math.nan, tone: str = "") -> Markup:
        track = None if math.isnan(share) else bar(share, aria_hidden="true")
        return tag("td", f"number {tone}", text, track)

    def cost_cell(known: str, bound: str) -> Markup:
        more = f"+ up to {bound}" if known else f"up to {bound}"
        return tag("td", "number", known, tag("div", "", more) if bound else None)

    rows = (
        tag(
            "tr",
            "",
            tag("th", "", one_line(row["agent"], 40), scope="row"),
            cell(f"{row['attempts']:,}"),
            cell(_percent(row["success_rate"]), row["success_rate"], "rate"),
            cell(_seconds(row["p50_seconds"])),
            cell(_seconds(row["p90_seconds"]), row["p90_seconds"] / slowest if slowest else 0),
            cell(_seconds(row["p99_seconds"])),
            cost_cell(*_costs(row)),
            cell(f"{row['max_queued']:,}"),
        )
        for row in shown.to_dict("records")
    )
    names = (unit, "Succeeded", "p50", "p90", "p99", "Cost", "Most queued")
    head = (tag("th", "number", name, scope="col") for name in names)
    header = tag("thead", "", tag("tr", "", tag("th", "", "Agent", scope="col"), *head))
    table = tag("div", "scroll", tag("table", "", header, tag("tbody", "", *rows)))
    more = len(agents) - len(shown)
    rest = quiet(f"See metrics().agents for the other {more:,}.") if more else None
    return tag("div", "table", table, rest)
