"""Runs a workflow's nodes in order, on the runtime's loop."""

import asyncio
import contextvars
import math
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

from ..._core import events
from ..._core.errors import AgentError
from ..._core.states import CallStatus
from ..._core.tool import Tool
from ..._runtime.run.execution import Execution
from ..._runtime.threads.stopping import Stopped
from ..format.definition import Definition, Node
from ..format.templates import fill
from .aftermath import Aftermath
from .calls import NodeCalls, NodeFailed, Surroundings, last_begun
from .questions import Changed, listed
from .results import Result, Results
from .workers import Delegate

Workers = Mapping[str, Tool | Delegate]
"""By node."""
AfterNode = Callable[[Execution, bool], Awaitable[None]]
"""Is told whether the node succeeded and nothing follows it. It may stop the run."""


@dataclass(frozen=True)
class Resumed:
    ids: Mapping[str, str]
    """By the id of an earlier call, its node's id, where that has been renamed since."""
    lost: Mapping[str, str]
    """By node, what its output was, if that did not outlive its process."""
    redo: Callable[[Execution, Changed, list[str]], Awaitable[bool]]
    """Asks whether to run again the finished nodes that have changed, and those after them."""


class Engine:
    def __init__(
        self,
        run: Execution,
        definition: Definition,
        workers: Workers,
        trigger: Any,
        kept: Results,
        *,
        counted: bool,
        resumed: Resumed,
    ) -> None:
        self._run, self._definition, self._workers = run, definition, workers
        self._trigger, self._results = trigger, kept
        self.after_node: AfterNode | None = None
        self._errors: dict[str, str] = {}
        self._failure: AgentError | None = None
        self._steps = definition.having("step")
        self._unmet = {node.id: len(node.needs) for node in self._steps}
        self._followers: dict[str, list[Node]] = {node.id: [] for node in self._steps}
        for node in self._steps:
            for need in node.needs:
                self._followers[need].append(node)
        now = run.clock.now()
        self._ready = deque((node, now) for node in self._steps if not node.needs)
        self._tasks: set[asyncio.Task[None]] = set()
        self._context = contextvars.copy_context()
        self._steps_done = asyncio.Event()
        self._resumed = resumed
        self._earlier = last_begun(run, workers, resumed.ids)
        self._shared = Surroundings(
            run=run,
            workflow=definition.name if counted else None,
            results=kept,
            roots=self._root,
            earlier=self._earlier,
            lost=resumed.lost,
            is_output_needed=definition.is_output_needed,
            is_ending=self._is_ending,
        )

    async def run(self) -> None:
        run, last = self._run, self._definition.having("finally")
        run.begin()
        await self._settle_changes()
        self._plan_resume()
        if not last:
            await self._run_steps()
        else:
            with Aftermath(run) as aftermath:
                await self._run_steps()
                for node in last:
                    if node.id not in self._results.known and aftermath.go_on():
                        await self._start(node, run.clock.now(), alone=True)
        if run.stopping.is_set:
            raise Stopped
        if error := self._failure or run.limit_reached:
            raise error

    async def _settle_changes(self) -> None:
        """A fault often lies in a node that finished, whose old output would fail the run again."""
        run, results = self._run, self._results
        finished = [node for node in self._steps if node.id in results.known]
        changed = {n.id: results.outdated[n.id] for n in finished if n.id in results.outdated}
        if not changed:
            return
        reached, unseen = set(changed), list(changed)
        while unseen:
            unseen += (new := {each.id for each in self._followers[unseen.pop()]} - reached)
            reached |= new
        after = [node.id for node in finished if node.id in reached and node.id not in changed]
        if await self._resumed.redo(run, changed, after):
            results.forget([*changed, *after])
            for name in (*changed, *after):
                self._earlier.pop(name, None)
            run.note(f"You chose to run {listed([*changed, *after])} again.")
        else:
            for name in changed:
                results.accept(name)
            run.note(f"You chose to keep the old output of {listed(changed)}.")

    def _plan_resume(self) -> None:
        known, nodes = self._results.known, self._definition.nodes
        to_run = [node for node in nodes.values() if node.id not in known or node.role != "step"]
        for node in to_run:  # which grows
            for _, reference in node.references():
                result = known.get(reference.root)
                if result and result.lost and reference.steps[:1] == ("output",):
                    del known[reference.root]
                    to_run.append(nodes[reference.root])
        if any(node.id not in known for node in self._steps):  # so there is more to clean up
            self._results.forget([node.id for node in nodes.values() if node.role != "step"])

    def _root(self, name: str) -> Any:
        if name == "trigger":
            return self._trigger
        if name == "run":
            error = self._run.error or self._failure or self._run.limit_reached
            return {"id": self._run.id, "error": error and str(error)}
        result = self._results.known.get(name)
        return {
            "output": result.output if result else None,
            "error": result.error if result else self._errors.get(name),
        }

    def _is_ending(self) -> bool:
        return bool(self._failure or self._run.stopping.is_set or self._run.limit_reached)

    async def _run_steps(self) -> None:
        unsubscribe = self._run.bus.subscribe(self._hear)
        try:
            self._advance()
            await self._steps_done.wait()
        finally:
            unsubscribe()

    def _hear(self, event: events.Event) -> None:
        if self._ready and isinstance(event, events.QuestionAsked | events.CountdownChanged):
            asyncio.get_running_loop().call_soon(self._advance)  # a call that waits makes room

    def _advance(self) -> None:
        self._start_ready()
        self._run.refresh()
        if not self._tasks:
            self._steps_done.set()

    def _start_ready(self) -> None:
        """A few more than there are slots. Each open call makes every later event dearer."""
        slots = self._run.account.limits.concurrency or math.inf
        busy = sum(not call.waiting_for() for call in self._run.calls.values())
        while self._ready and busy < 2 * slots and not self._is_ending():
            node, since = self._ready.popleft()
            if node.id in self._results.known:
                self._release(node)
                continue
            alone = not (self._tasks or self._ready)
            task = asyncio.create_task(
                self._start(node, since, alone=alone), context=self._context.copy()
            )
            task.add_done_callback(self._finished)
            self._tasks.add(task)
            busy += 1

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            unexpected = AgentError(f"{type(error).__name__}: {error}")
            unexpected.__cause__ = error
            self._fail(unexpected)
        self._advance()

    def _release(self, node: Node) -> None:
        for follower in self._followers.get(node.id, ()):
            self._unmet[follower.id] -= 1
            if not self._unmet[follower.id]:
                self._ready.append((follower, self._run.clock.now()))

    def _start(self, node: Node, since: float, *, alone: bool) -> Coroutine[Any, Any, None]:
        """Opens its call at once, and gives the rest of its work."""
        problem = None
        try:
            if node.condition and not node.condition.holds(self._root):
                return self._skip(node)
        except Exception as error:
            problem = error
        calls = NodeCalls(self._shared, node, self._workers[node.id], alone=alone)
        calls.open(since, problem)
        return self._finish(node, calls, alone)

    async def _skip(self, node: Node) -> None:
        await self._results.keep(node.id, Result("skipped"))
        self._run.note(f"`{node.id}` was skipped, because its `if` is false.")
        self._release(node)

    async def _finish(self, node: Node, calls: NodeCalls, alone: bool) -> None:
        run, outcome = self._run, await calls.finish()
        is_followed = self._followers.get(node.id) or self._definition.having("finally")
        has_succeeded = outcome.status is CallStatus.SUCCESS
        is_undone = node.compensate and not has_succeeded  # which a stop would prevent
        if self.after_node and node.role == "step" and not is_undone:
            await self.after_node(run, has_succeeded and not is_followed)
        if has_succeeded:
            self._release(node)
            return
        error = self._errors[node.id] = outcome.error or outcome.text
        was_cut = outcome.status is CallStatus.CANCELLED
        if calls.limit:
            self._fail(calls.limit)
        elif run.stopping.is_set or (self._is_ending() and was_cut) or run.limit_reached:
            return  # it has not finished, and a resume runs it
        elif node.on_error in ("continue", "fallback"):
            if calls.is_cut_short:
                return
            try:
                output = fill(node.fallback, self._root)
            except Exception as problem:
                self._fail(
                    NodeFailed(f"Node `{node.id}` failed: {error} So did its fallback: {problem}")
                )
                return
            await self._results.keep(node.id, Result("continued", output, error))
            self._release(node)
        else:
            self._fail(calls.failure(outcome))
            if node.compensate:
                undo = self._definition.nodes[node.compensate]
                await self._start(undo, run.clock.now(), alone=alone)

    def _fail(self, error: AgentError) -> None:
        """What has begun may finish, so that it is neither half done nor paid for twice."""
        if self._failure:
            return
        self._failure = error
        for scope in list(self._run.calls.values()):
            if scope.call.status is not CallStatus.RUNNING:
                scope.stop()
