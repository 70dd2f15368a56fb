"""Which rows a pilot takes, and what it makes of their answers."""

import random
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

from ..._core.events import Pilot, Way
from ..._core.text import counted, dollars
from ..._runtime.run.execution import Execution
from ..answers import Answer
from ..rows import Known, Rows
from .labels import accuracy, agreement
from .trial import Trial


def sampled(rows: Rows, keys: Sequence[str], size: int) -> list[int]:
    """The same places each time, so that two prompts can be compared on them."""
    places = range(len(keys))
    shuffled = random.Random(0).sample(
        sorted(places, key=rows.shown) if rows.query else places, len(keys)
    )
    if known := rows.known:
        shuffled = [at for at in shuffled if any(each[at] is not None for each in known.values())]
    distinct = {keys[place]: place for place in shuffled}
    return sorted(list(distinct.values())[:size])


def summed_up(
    trials: Sequence[Trial],
    sample: Mapping[str, int],
    known: Known,
    fields: Sequence[str],
    left: int,
    workers: int,
    requests_for: Callable[[int], float],
) -> Pilot | None:
    """`sample` has the places by key. All ways are judged on the same rows."""
    keys = [key for key in sample if all(t.answers[key].status != "pending" for t in trials)]
    if not keys:
        return None
    labels = {field: [cells[sample[key]] for key in keys] for field, cells in known.items()}
    answers = [[trial.answers[key] for key in keys] for trial in trials]

    def way(pack: int, found: Sequence[Answer]) -> Way:
        sizes = [answer.pack for answer in found]
        requests = requests_for(left) if pack > 1 else left
        # A sample seldom fills its packs, so its rows bear too much of what a request adds.
        here = requests_for(len(keys)) if pack > 1 else len(keys)
        is_as_planned = max(sizes) > 1 and 2 * max(sizes) > len(keys) / here
        fewer = here * left / len(keys) - requests if is_as_planned else 0
        usd, seconds = fmean(a.price for a in found), fmean(a.seconds for a in found)
        request_usd = fmean([a.pack_usd for a in found if a.pack > 1] or [0])
        request_seconds = _of_a_request(fmean(a.seconds for a in answers[0]), seconds, sizes)
        at_once = min(workers, requests or 1)
        return Way(
            pack=pack,
            largest=max(answer.pack for answer in found),
            alone=sum(answer.pack == 1 for answer in found),
            usd=max(0, usd * left - request_usd * fewer),
            seconds=max(0, seconds * left - request_seconds * fewer) / at_once,
            accuracy=tuple(accuracy(field, cells, found) for field, cells in labels.items()),
        )

    return Pilot(
        left=left,
        ways=tuple(way(trial.pack, found) for trial, found in zip(trials, answers, strict=True)),
        agreement=tuple(agreement(field, *answers) for field in fields if len(trials) > 1),
    )


def _of_a_request(alone: float, packed: float, sizes: Sequence[int]) -> float:
    """The time that a request takes besides its rows', from a row's time each way."""
    share = fmean(1 / size for size in sizes)
    return min(max(0, alone - packed) / (1 - share), packed / share) if share < 1 else 0


def as_attrs(pilot: Pilot | None) -> dict[str, Any]:
    """For the pilot's table."""
    if pilot is None:
        return {}
    alone, chosen = pilot.ways[0], pilot.ways[-1]
    attrs: dict[str, Any] = {"projected_usd": chosen.usd, "projected_seconds": chosen.seconds}
    if pilot.agreement:
        attrs["projected_usd_alone"] = alone.usd
        attrs["agreement"] = {s.field: s.same / s.total for s in pilot.agreement if s.total}
    for way, start in zip(pilot.ways, ("", "packed_"), strict=False):
        if scores := [score for score in way.accuracy if score.total]:
            attrs[f"{start}accuracy"] = {s.field: s.same / s.total for s in scores}
            attrs[f"{start}accuracy_interval"] = {s.field: s.interval for s in scores}
            attrs[f"{start}confusions"] = {s.field: list(s.confusions) for s in scores}
    return attrs


def projection_in_words(run: Execution, left: int, way: Way) -> str:
    usd, seconds = way.usd, way.seconds
    spent, cap = run.account.spent, run.account.limits.usd
    units = (("h", 3600), ("min", 60), ("s", 1))
    unit, size = next((each for each in units if seconds >= 2 * each[1]), units[-1])
    time = f"about {max(1, round(seconds / size)):,} {unit}"
    if spent.unpriced or not (spent.usd or usd):
        return f"At this rate the other {counted(left, 'prompt')} will take {time}."
    about, most = ("up to about", "up to ") if spent.usd_up_to else ("about", "")
    words = (
        f"At this rate the other {counted(left, 'prompt')} will cost {about} {dollars(usd)} and "
        f"take {time}, for {most}{dollars(spent.usd + usd)} in all"
    )
    over = cap is not None and spent.usd + usd > cap
    return f"{words}, which is over the cap of {dollars(cap)}." if cap and over else f"{words}."
