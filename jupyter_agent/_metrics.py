"""How workflows and agents have fared, from the store."""

import math
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._core.errors import ConfigError
from ._runs.open_store import require_store

if TYPE_CHECKING:
    import pandas as pd

_GOOD = ("succeeded", "success")
_BAD = ("failed", "exhausted", "abandoned", "error", "unknown")
_AS_RUN = {"failed": "failed", "running": "running", "queued": "queued", "done": "succeeded"}
"""The state of a watched file as that of its run. In a batch, the first of these decides."""
_PERCENTILES = (50, 90, 99)
_AT_ONCE_SECONDS = 0.05
"""An attempt that starts this soon was never in a queue."""


@dataclass(frozen=True, repr=False, eq=False)
class Metrics:
    workflows: "pd.DataFrame"
    """By workflow, of its runs. A run that was resumed counts once, as does a watched file."""
    agents: "pd.DataFrame"
    """By workflow and agent, of the attempts of nodes. An Agent run by itself has workflow ""."""
    queue: "pd.DataFrame"
    """How many watched files were queued, each time that changed: `workflow`, `time`, `depth`."""
    _runs: "pd.DataFrame"
    """For charts, a row for each run of a workflow."""

    def __repr__(self) -> str:
        if self.workflows.empty and self.agents.empty:
            return "No runs are stored."
        tables = (table for table in (self.workflows, self.agents) if not table.empty)
        return "\n\n".join(table.to_string(float_format="{:.4g}".format) for table in tables)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from ._cards.views.metrics_view import draw_metrics
        from ._cards.widget.static import picture_bundle

        status = self._runs["status"]
        runs = self._runs.assign(good=status.isin(_GOOD), bad=status.isin(_BAD))
        runs["other"] = ~(runs["good"] | runs["bad"]) & (status != "replaced")
        cards = draw_metrics(self.workflows, self.agents, self.queue, runs)
        return picture_bundle(repr(self), *cards)


def metrics(workflow: Any = None, *, days: float | None = None) -> Metrics:
    """Success rate, durations, cost and queue depth, as `.workflows`, `.agents` and `.queue`.

    Display it for charts.

    Args:
        workflow: Only this `Workflow`, or the one of this name.
        days: Only so many days back.
    """
    import pandas as pd

    from ._store.metrics import read_metrics

    is_number = isinstance(days, int | float) and not isinstance(days, bool)
    if days is not None and not (is_number and 0 < days < math.inf):
        raise ConfigError(f"metrics(days={days!r}) is not valid. Give a number above 0.")
    name = getattr(workflow, "name", workflow)
    if not isinstance(name, str | None):
        raise ConfigError(f"metrics() cannot take {workflow!r}. Give a Workflow, or its name.")
    since = 0 if days is None else time.time() - days * 86_400
    rows = require_store("metrics()").read(lambda db: read_metrics(db, since))

    def table(found: list[Any], texts: str, numbers: str) -> pd.DataFrame:
        made = pd.DataFrame(found, columns=[*texts.split(), *numbers.split()])
        return made.astype(dict.fromkeys(numbers.split(), float))

    runs = table(rows.runs, "family kind workflow status", "started ended seconds usd usd_up_to")
    numbers = "queued started ended usd usd_up_to"
    attempts = table(rows.attempts, "workflow node agent status", numbers)
    attempts["seconds"] = attempts["ended"] - attempts["started"]
    files = table(rows.arrivals, "workflow status family", "queued started replaced has_run")
    alone = runs[runs["kind"] != "workflow"].rename(columns={"workflow": "agent"})
    alone = alone.assign(workflow="", queued=alone["started"]).drop(columns=["family", "kind"])
    attempts = pd.concat([each for each in (attempts, alone) if len(each)] or [attempts])
    runs = _as_their_files_stand(runs[runs["kind"] == "workflow"].drop(columns="kind"), files)
    if name is not None:
        runs, attempts, files = (each[each["workflow"] == name] for each in (runs, attempts, files))

    queue = _depths(files, ["workflow"])
    workflows = _summary(runs, ["workflow"], "runs")
    replaced = runs[runs["status"] == "replaced"].groupby("workflow").size()
    workflows["runs"] -= replaced.reindex(workflows.index, fill_value=0)
    workflows = workflows.reindex(workflows.index.union(pd.Index(files["workflow"].unique())))
    counted = ["runs", "succeeded", "failed"]
    zeros = dict.fromkeys([*counted, "usd", "usd_up_to"], 0)
    workflows = workflows.fillna(zeros).rename_axis("workflow")
    workflows = workflows.astype(dict.fromkeys(counted, int))
    if len(replaced):
        workflows["replaced"] = replaced.reindex(workflows.index, fill_value=0)
    now = files[files["status"] == "queued"].groupby("workflow").size()
    workflows["queued"] = now.reindex(workflows.index, fill_value=0)
    workflows["max_queued"] = _deepest(queue, ["workflow"], workflows)

    keys = ["workflow", "agent"]
    agents = _summary(attempts, keys, "attempts")
    left = attempts.assign(started=attempts["started"].fillna(attempts["ended"]))
    left = left[left["started"] - left["queued"] > _AT_ONCE_SECONDS]
    agents["max_queued"] = _deepest(_depths(left, keys), keys, agents)
    queue["time"] = pd.to_datetime(queue["time"], unit="s", utc=True)
    return Metrics(workflows, agents, queue, runs)


def _as_their_files_stand(runs: "pd.DataFrame", files: "pd.DataFrame") -> "pd.DataFrame":
    """A watcher's run has the present state of its file, or is `replaced` with that version."""
    import pandas as pd

    present = files[files["replaced"] == 0]
    states = dict.fromkeys(files["family"].dropna(), "replaced")
    states |= dict.fromkeys(present["family"].dropna(), "dismissed")
    for state, word in reversed(_AS_RUN.items()):
        states |= dict.fromkeys(present["family"][present["status"] == state].dropna(), word)
    found = [states.get(*each) for each in zip(runs["family"], runs["status"], strict=True)]
    runs = runs.assign(status=pd.Series(found, index=runs.index, dtype=object))
    refused = present[(present["status"] == "failed") & (present["has_run"] == 0)]
    refused = refused[["workflow", "status", "started"]].assign(usd=0.0, usd_up_to=0.0)
    return pd.concat([runs, refused], ignore_index=True) if len(refused) else runs


def _summary(rows: "pd.DataFrame", keys: list[str], unit: str) -> "pd.DataFrame":
    """What a person stopped or denied, or is still going, is neither a success nor a failure."""
    good, bad = rows["status"].isin(_GOOD), rows["status"].isin(_BAD)
    marked = rows.assign(good=good, bad=bad, seconds=rows["seconds"].where(good | bad))
    groups = marked.groupby(keys)
    table = groups.agg(**{unit: ("good", "size")}, succeeded=("good", "sum"), failed=("bad", "sum"))
    table["success_rate"] = table["succeeded"] / (table["succeeded"] + table["failed"])
    for percent in _PERCENTILES:
        table[f"p{percent}_seconds"] = groups["seconds"].quantile(percent / 100)
    table["usd"] = groups["usd"].sum()
    if rows["usd_up_to"].any():
        table["usd_up_to"] = groups["usd_up_to"].sum()
    return table


def _depths(rows: "pd.DataFrame", keys: list[str]) -> "pd.DataFrame":
    import pandas as pd

    joined = rows[keys].assign(time=rows["queued"], step=1)
    left = rows[keys].assign(time=rows["started"], step=-1)
    steps = pd.concat([joined, left]).dropna().groupby([*keys, "time"])["step"].sum()
    return steps.groupby(level=keys).cumsum().rename("depth").reset_index()


def _deepest(depths: "pd.DataFrame", keys: list[str], table: "pd.DataFrame") -> "pd.Series[int]":
    return depths.groupby(keys)["depth"].max().reindex(table.index, fill_value=0)
