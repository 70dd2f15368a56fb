"""The body of a batch's card: how far it is, its failures and its rows."""

from dataclasses import replace

from markupsafe import Markup

from ..._core.commands import Resume
from ..._core.events import FinishedRow, Standing
from ..._core.ports import Results
from ..._core.record import RunRecord
from ..._core.states import State
from ..html.controls import bar, countdown_line, duration
from ..html.markup import icon, spaced, tag, worded
from ..html.nodes import Memo, Node, box
from .bodies import Abilities, Setting
from .pilot import pilot_lines, pilot_node
from .review import Review

_QUESTIONS = 3
"""More rows may be asking. They appear as these are answered."""
_KINDS_OF_FAILURE = 5
_YIELDS = "width:60%;min-width:10em;max-width:0;overflow:hidden;text-overflow:ellipsis"
"""A long cell is cut, so that the answers beside it stay in view."""


class JobBody:
    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._results = results = setting.run.results if setting.run else None
        self._review = results and Review(setting.canvas, results)
        self._standing: Memo[list[Node | None]] = Memo()
        self._pilot: Memo[Node | None] = Memo()

    def draw(self, state: State, abilities: Abilities) -> list[Node | None]:
        record, results = self._setting.record, self._results
        standing = record.standing
        if standing is None:
            return []
        inputs = (standing, state, results and results.revision)
        progress, failures, latest = self._standing.get(inputs, lambda: self._sum(standing, state))
        rows = [] if state.final else record.child_runs
        asking = [row for row in rows if row.asks][:_QUESTIONS]
        waits = (each for row in rows for each in list(row.countdowns.values()))
        shown = [latest]
        if self._review and (state.final or abilities.clicks != "never"):
            # After any other end, Continue or Retry is there already.
            can_retry = state is State.SUCCEEDED and abilities.can_follow(Resume())
            shown = self._review.draw(standing, latest, has_ended=state.final, can_retry=can_retry)
        return [
            progress,
            countdown_line(next(waits, None)),
            *(self._setting.nest(row, abilities) for row in asking),
            failures,
            self._pilot.get((standing.pilot,), lambda: pilot_node(standing.pilot)),
            *shown,
        ]

    def _sum(self, standing: Standing, state: State) -> list[Node | None]:
        standing, corrected = _as_it_is(standing, self._results if state.final else None)
        return [_progress(standing, state, corrected), _failures(standing), _latest(standing)]


def job_lines(record: RunRecord, results: Results | None) -> list[str]:
    """As plain text."""
    assert record.standing
    standing, corrected = _as_it_is(record.standing, results if record.state.final else None)
    failures = (f"{count:,} × {error}" for error, count in standing.failures)
    return [_counts(standing, corrected), *failures, *pilot_lines(standing.pilot)]


def _as_it_is(standing: Standing, results: Results | None) -> tuple[Standing, int]:
    """With the corrections since the run ended, and their number."""
    if results is None:
        return standing, 0
    places = results.places()
    corrected = len(places["corrected"])
    now = replace(
        standing,
        succeeded=len(places["succeeded"]) + corrected,
        failed=len(places["failed"]),
        failures=tuple(results.reasons(_KINDS_OF_FAILURE)),
    )
    return now, corrected


def _counts(standing: Standing, corrected: int) -> str:
    more = {"failed": standing.failed, "corrected": corrected}
    words = "".join(f", {count:,} {name}" for name, count in more.items() if count)
    return f"{standing.succeeded + standing.failed:,} of {standing.total:,} rows{words}"


def _progress(standing: Standing, state: State, corrected: int) -> Node:
    done, total, rate = standing.succeeded + standing.failed, standing.total, standing.per_second
    pace = []
    if rate:
        pace.append(f"{rate:,.1f} rows/s" if rate >= 1 else f"{60 * rate:.1f} rows/min")
        if state is State.RUNNING and done < total:
            pace.append(f"about {duration(max(1, (total - done) / rate))} left")
    words = spaced(tag("span", "", _counts(standing, corrected)), tag("span", "", " · ".join(pace)))
    track = bar(done / total if total else 1, role="progressbar", aria_label="Rows")
    return Node("rows", tag("div", "progress", tag("div", "progress-words", words), track))


def _failures(standing: Standing) -> Node | None:
    lines = [
        tag("div", "mark", icon("warning"), tag("span", "", f"{count:,} × ", worded(error)))
        for error, count in standing.failures
    ]
    if others := standing.failed - sum(count for _, count in standing.failures):
        lines.append(tag("div", "quiet", f"{others:,} more failed for other reasons."))
    return Node("failures", tag("div", "message", *lines)) if lines else None


def _latest(standing: Standing) -> Node | None:
    if not standing.latest:
        return None
    names = list({name: None for row in standing.latest if not row.error for name in row.output})
    names = names or ["output"]
    head = tag("tr", "", *(tag("th", "", name, scope="col") for name in ("", "Row", *names)))
    body = (_row(row, names) for row in standing.latest)
    table = tag("table", "", tag("thead", "", head), tag("tbody", "", *body))
    return box("latest", "table job", Node("rows", tag("div", "scroll", table)))


def _row(row: FinishedRow, names: list[str]) -> Markup:
    cells = [tag("td", "", row.output.get(name, "")) for name in names]
    if row.error:
        cells = [tag("td", "missing", "failed", colspan=len(names), title=row.error)]
    label = tag("th", "", row.label, scope="row")
    return tag("tr", "", label, tag("td", "", row.cells, title=row.cells, style=_YIELDS), *cells)
