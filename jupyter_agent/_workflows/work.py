"""A workflow's run, new or resumed."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._core.commands import FollowUp, Resume
from .._core.errors import ConfigError
from .._core.graph import Graph, how_to_resume
from .._core.quota import Quota, overlay
from .._core.states import State
from .._core.text import advice
from .._reach.hearing import listening
from .._runs.config import JupyterAgent
from .._runs.open_store import open_store
from .._runs.run import Run
from .._runs.work import ONLY_WHERE_SET, Prepared, Start, Work, work_of
from .._runtime.run.execution import Execution
from .._runtime.threads.stopping import Stopped
from .._store.nodes import read_nodes
from .._store.runs import Stored
from .._store.store import SqliteStore
from .cap import draw_on_watchers_cap
from .engine import values
from .engine.engine import AfterNode, Engine, Resumed
from .engine.questions import and_list
from .engine.recipes import Recipes, is_other_code, renamed_nodes
from .engine.results import Result, Results, from_rows
from .flow import Flow, graph_of
from .format.definition import Definition, define
from .format.renaming import following
from .moves import Moves
from .origin import Origin, SameFiles, paths_in

_BOUND_ABOVE = overlay(ONLY_WHERE_SET, Quota(usd=None, concurrency=None))
"""Not stored as asked for, or a resume by hand would have no cap."""
_READING_SECONDS, _READING_AFTER_STOP = 2.0, 0.1
_NOT_SAVED = "This retry left out your unsaved edits. To use them, press Save in the editor."


class Nodes(Work):
    """What a live run and a stored one have in common. A stored one reads these on first use."""

    kind = "workflow"
    definition: Definition
    trigger: Any
    results: dict[str, Result]
    path: Path | None
    folder: Path
    may_be_watched = True
    """Whether a watcher may have started its first attempt."""
    code: Mapping[str, str]
    """A digest of each agent."""
    ids: Mapping[str, str]
    """By the id of an earlier call, its node's id, where that has been renamed since."""
    trigger_lost = ""
    """What in the trigger has come back as another type."""

    def output(self, run: Execution) -> dict[str, Any]:
        """Of the nodes that have finished, in any state."""
        results = dict(self.results)
        return {name: results[name].output for name in self.definition.nodes if name in results}

    def to_resume(self) -> Mapping[str, Result]:
        return self.results

    @property
    def graph(self) -> Graph:
        return graph_of(self.definition)

    @property
    def finished_nodes(self) -> Mapping[str, str]:
        return {name: each.status for name, each in dict(self.results).items()}


class WorkflowWork(Nodes):
    def __init__(
        self,
        flow: Flow,
        trigger: Any = None,
        *,
        is_part: bool = False,
        is_watched: bool = False,
        mends: bool = False,
    ) -> None:
        """A part only holds the quota of one node of another workflow.

        With `mends`, it runs whichever version of the workflow is the latest when it starts.
        """
        self._take(flow)
        self._is_part, self._is_watched, self._mends = is_part, is_watched, mends
        self.trigger, self.results, self.ids = trigger, {}, {}
        self._renamed: dict[str, str] = {}
        self._lost: dict[str, str] = {}
        self._unadvised: Execution | None = None
        self._moves, self._moved = Moves(), list[str]()
        self.after_node: AfterNode | None = None
        self._origin: Origin | None = None
        """Set only if a person resumes a watcher's run, which frees it from none of its rules."""

    def _take(self, flow: Flow) -> None:
        self._flow, self.code = flow, flow.code
        self.definition, self.path, self.folder = flow.definition, flow.path, flow.folder

    def is_done(self, earlier: Run) -> bool:
        before = work_of(earlier, Nodes)
        name = before.definition.name
        is_vouched_for = self._is_part or self._is_watched
        if not (is_vouched_for or self._flow.is_version_of(before.definition, before.path)):
            raise ConfigError(
                f"Run {earlier.id} belongs to the workflow {name!r}, and this one is "
                f"{self.definition.name!r}. Load that workflow to resume it."
            )
        is_lost = self._is_part and any(each.lost for each in before.results.values())
        return earlier.state is State.SUCCEEDED and not is_lost

    def prepare(self, start: Start, earlier: Run | None, settings: JupyterAgent) -> Prepared:
        if self._mends:
            self._take(self._flow.mended())
        self.may_be_watched = is_watched = self._is_watched
        before = work_of(earlier, Nodes) if earlier else None
        if earlier and before:
            self._go_on_from(earlier, before)
            if not self._is_part:
                store = open_store(settings) if before.may_be_watched else None
                family = earlier._execution.family
                self._follow_moves(before, Origin.of(store, family) if store else None)
        else:
            self.trigger = values.own_copy(self.trigger)
        watched = paths_in(self.trigger) if self.may_be_watched else []
        self._recipes = recipes = Recipes(self.definition, self.code, self._flow.reader, watched)
        steps = (node.id for node in self.definition.having("step") if node.id in self.results)
        found = ((name, recipes.changes(name, self.results[name].recipe)) for name in steps)
        self._outdated = {name: changes for name, changes in found if changes}
        defaults = _BOUND_ABOVE if self._is_part or is_watched else ONLY_WHERE_SET
        return Prepared(
            name=self.definition.name,
            quota=overlay(overlay(defaults, self.definition.quota), start.quota),
            approve=self._flow.approve,
            replay=start.caller.run.inherited.replay if start.caller else None,
            executor=self._flow.executor,
            changes=self._changes(before) if before else "",
            body=self._body,
        )

    def _go_on_from(self, earlier: Run, before: Nodes) -> None:
        # Its history and its watcher's cap go by the name that it began with.
        self.definition = replace(self.definition, name=before.definition.name)
        self._renamed = renamed = renamed_nodes(before.definition, self.definition)
        ids = {
            call.call_id: before.ids.get(call.call_id, call.name) for call in earlier._record.calls
        }
        self.ids = {**before.ids, **{id: renamed[old] for id, old in ids.items() if old in renamed}}
        kept = ((renamed.get(name, name), each) for name, each in before.to_resume().items())
        results = {name: each for name, each in kept if name in self.definition.nodes}
        self._lost = {name: each.lost for name, each in results.items() if each.lost}
        if not self._is_part:  # whose node gives the input anew, and keeps the output
            self.results = results
            self.trigger, self.trigger_lost = before.trigger, before.trigger_lost

    def _follow_moves(self, before: Nodes, origin: Origin | None) -> None:
        moves = self._moves
        moves.add(before.folder, self.folder)
        if origin:
            # The store learns of a new name only when the folder is watched again.
            old, stored = origin.folder_in(self.trigger), Path(origin.folder)
            folder = stored if stored.exists() else moves.follow(old)
            moves.add(old, folder, is_known=True)
            if not self._is_watched:
                self._origin, self.may_be_watched = origin, True
                self.after_node = SameFiles(origin, folder).after_node
        self.trigger = moves.follow(self.trigger)
        for name, result in self.results.items():
            output, files = moves.follow(result.output), moves.follow(result.recipe.files)
            if output is not result.output or files is not result.recipe.files:
                recipe = replace(result.recipe, files=files)
                self.results[name] = replace(result, output=output, recipe=recipe)
                self._moved.append(name)

    def to_resume(self) -> Mapping[str, Result]:
        """A class that was missing may have been defined since."""
        stored = self._kept.read() if self._lost else {}
        return {n: each for n, each in stored.items() if n in self._lost} | {
            name: each for name, each in self.results.items() if not (each.lost and name in stored)
        }

    def claim(self, run: Run, earlier: Run | None) -> None:
        execution = run._execution
        if execution.journal:
            self._saved_trigger  # noqa: B018  (here, and not on the store's thread)
        is_own = not execution.parent and not self._is_watched  # which has its own Retry
        self._unadvised = execution if is_own else None
        self._kept = Results(execution, self.results, self._recipes, self._outdated)
        for old, new in self._renamed.items():
            self._kept.rename(old, new)
        for name in self._moved:
            self._kept.restate(name)
        if origin := self._origin:
            draw_on_watchers_cap(execution, origin.store, origin.key, origin.folder, origin.quota)

    async def _body(self, run: Execution) -> None:
        redo = functools.partial(self._flow.verdicts.redo, is_shared=self._is_watched)
        engine = Engine(
            run,
            self.definition,
            self._flow.workers,
            self.trigger,
            self._kept,
            counted=not self._is_part,
            resumed=Resumed(self.ids, self._lost, redo),
        )
        engine.after_node = self.after_node
        if self._flow.has_unsaved_edits:
            run.note(_NOT_SAVED)
        store = run.store.path if isinstance(run.store, SqliteStore) else None
        try:
            with listening(run, store, self._recipes.files.hear):
                await engine.run()
        except (Exception, Stopped):
            reader = self._flow.reader
            most = _READING_AFTER_STOP if run.stopping.is_set else _READING_SECONDS
            is_read = reader.seconds < most and not self._is_watched  # or else a retry may ask
            await self._kept.accept_own_changes(reader.read if is_read else dict)
            raise

    def conclude(self) -> None:
        """The error may be all that is left after a restart. A card and a terminal say it apart."""
        run, self._unadvised = self._unadvised, None
        if run and run.error and advice("in Python", ""):
            way = how_to_resume(run.id, is_stored=run.journal is not None)
            run.error.args = (f"{run.error}\n{way}",)

    def follow_up(self, run: Run, command: FollowUp) -> "WorkflowWork | None":
        applies = isinstance(command, Resume) and run.state is not State.SUCCEEDED
        is_own = not self._is_watched
        return WorkflowWork(self._flow, mends=True) if applies and is_own else None

    def save(self) -> dict[str, Any]:
        return {
            "definition": self.definition.document,
            "path": self.path and str(self.path),
            "folder": str(self.folder),
            "part": self._is_part,
            "code": self.code,
            "ids": self.ids,
            **self._saved_trigger,
        }

    @functools.cached_property
    def _saved_trigger(self) -> dict[str, str]:
        try:
            text, lost = values.store(self.trigger)
            return {"trigger": text, "lost": self.trigger_lost or lost}
        except values.NotStorable as error:
            return {"lost": str(error)}

    def _changes(self, before: Nodes) -> str:
        old, new, renamed = before.definition, self.definition, self._renamed
        found = [f"node `{name}` is now called `{to}`" for name, to in renamed.items()]
        for name in {**old.nodes, **new.nodes}:
            if "" in (changes := self._outdated.get(name, [])):
                found.append(f"node `{name}` has changed since it finished")
            elif changes:
                found.append(f"node `{name}` finished before a change to {and_list(changes)}")
            elif name in renamed or name in renamed.values():
                continue
            elif name not in new.nodes or name not in old.nodes:
                found.append(f"node `{name}` is {'new' if name in new.nodes else 'gone'}")
            elif following(old.nodes[name].source, renamed) != new.nodes[name].source:
                found.append(f"node `{name}` has changed")
        for name, code in self.code.items():
            is_declared_anew = old.agents.get(name) != new.agents.get(name)
            if is_declared_anew or is_other_code(before.code.get(name, code), code):
                found.append(f"agent `{name}` has changed")
        lost = {f"the output of `{name}`": what for name, what in self._lost.items()}
        lost |= {"the trigger": self.trigger_lost} if self.trigger_lost else {}
        found[:0] = (f"{it} cannot be restored as it was ({what})" for it, what in lost.items())
        if self.path and not self.path.exists():
            found.insert(
                0, f"the file `{self.path.name}` has gone, so this is how it was last read"
            )
        if self._moved:
            gone, now = min(self._moves.folders.items())
            found.insert(0, f"the folder `{gone}` is now `{now}`, also in the finished outputs")
        more = [f"and {len(found) - 10:,} more"] if len(found) > 10 else []
        return "" if self._is_part else "; ".join(found[:10] + more)


class StoredWorkflowWork(Nodes):
    def __init__(self, stored: Stored, store: SqliteStore) -> None:
        setup = self._setup = stored.setup
        self._store, self._id, self._name = store, stored.record.id, stored.record.created.agent
        self.path, self.folder = setup["path"] and Path(setup["path"]), Path(setup["folder"])
        self.code, self.ids = setup.get("code", {}), setup.get("ids", {})

    @functools.cached_property
    def definition(self) -> Definition:  # type: ignore[override]
        document = self._setup["definition"]
        listed = (*document["nodes"], *document.get("finally", ()))
        return replace(define(document, {node["agent"] for node in listed}), name=self._name)

    @property
    def trigger(self) -> Any:
        if "trigger" not in self._setup:
            raise ConfigError(
                "That run cannot be resumed. Its trigger could not be stored, because it holds "
                f"{self._setup['lost']}. Start a new run, and put data or a path in the trigger."
            )
        return values.restore(self._setup["trigger"])[0]

    @property
    def trigger_lost(self) -> str:  # type: ignore[override]
        return str(self._setup.get("lost") or values.restore(self._setup["trigger"])[1])

    @property
    def results(self) -> dict[str, Result]:  # type: ignore[override]
        """Read each time: it may be going elsewhere, and its classes may be defined by now."""
        return from_rows(self._store.read(lambda db: read_nodes(db, self._id)))
