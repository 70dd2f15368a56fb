"""A run's sandbox. Its copy may end at any time, and is then made again from the offer's steps."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from jupyter_core.paths import jupyter_runtime_dir

from ...._core.events import Event, ItemAdded, Offer
from ...._core.items import ToolCallResult
from ...._core.text import clip
from ...._core.tool import RESULT_CHARACTERS, RichResult, ToolError
from ...._runtime.processes.fork import watch
from ...._runtime.processes.fork.watch import Lost
from ...._runtime.run.execution import Execution
from ...._runtime.run.scope import CallScope, progress
from ...._runtime.threads import event_loops
from ...._runtime.threads.invocations import unarmed
from ...._values.schemas import adapter
from ...._values.secrets import needles
from ..execute import execute
from ..fingerprints import of_variables
from ..namespaces import home_of
from .applying import Application
from .offers import depends_on, net, with_step
from .scratch import Scratch
from .wire import THREADS, Reply, result_of

if TYPE_CHECKING:
    from ...._runtime.processes.fork.process import Fork

_TICK_SECONDS = 0.05
_TROUBLES = {
    "crash": "The code crashed the sandbox ({}).",
    "memory": "The code ran out of memory, so the sandbox was ended. Work on less data at a time.",
    "disk": "The code filled the sandbox's scratch folder, which holds "
    f"{watch.SCRATCH_BYTES // 2**20:,} MB in {watch.SCRATCH_ENTRIES:,} files.",
    "stuck": f"The code was ended, since it was waiting and nothing was left to wake it. {THREADS}",
    "idle": f"The code was ended after {watch.IDLE_SECONDS:g} s in which it only waited. {THREADS}",
    "garbled": "The sandbox's result was too large, or could not be read.",
}
_NOT_KEPT = "Nothing that this call did was kept, and what earlier calls made is still there."
_OUTSIDE = "If it cannot be done otherwise, make the call again with outside=true."
_DISCARDED = "[The user discarded what your earlier calls had changed.]"


class Sandbox:
    """It outlives its copy and its run, for a run that resumes that one, and for Apply."""

    def __init__(self, key: str, namespace: dict[str, Any], owner: Execution) -> None:
        self.key, self._namespace, self.owner = key, namespace, owner
        self.scratch: Scratch | None = None
        self.applications: list[Application] = []
        """Those that were made after a run, and are no part of a call's result."""
        self._bound: dict[str, int] | None = None
        self._fork: Fork | None = None
        self._entries: object = None
        self._is_stale = self._may_be_stale = False
        self._shown: dict[str, tuple[str, ...]] = {}
        self._lock = threading.RLock()

    @property
    def namespace(self) -> dict[str, Any]:
        return home_of(self._namespace)

    @property
    def offer(self) -> Offer:
        return self.owner.record.offers.get(self.key) or Offer(key=self.key)

    def publish(self, offer: Offer) -> None:
        if offer != self.offer:
            with unarmed():
                event_loops.call(functools.partial(self.owner.set_offer, offer))

    @contextlib.contextmanager
    def in_turn(self) -> Iterator[None]:
        """Sub-agents in the background share it."""
        while not self._lock.acquire(timeout=_TICK_SECONDS):  # so that a stop can land
            pass
        try:
            yield
        finally:
            self._lock.release()

    # In the copy

    def run(self, code: str, scope: CallScope, *, echo: bool) -> RichResult:
        with self.in_turn():
            remarks = self._make_ready(scope)
            assert self._fork and self.scratch
            scope.on_cancel(self._fork.kill)
            files = self.scratch.files()
            try:
                reply = self._ask(code, echo=echo)
                result = _read(reply, remarks)
            except Lost as lost:
                self._drop()
                error = _TROUBLES[lost.trouble].format(lost.signal_name)
                told = [*remarks, error, _NOT_KEPT, _OUTSIDE * (THREADS in error)]
                return RichResult(model=" ".join(filter(None, told)), error=error)
            now = self.scratch.files()
            if reply.is_inert and now == files:
                return result
            if reply.refusal:  # it will be made again, and must not do its first half twice
                self._drop()
            else:
                offer = with_step(self.offer, code, reply)
                ids = (*offer.call_ids, scope.call.call_id)
                self.publish(replace(offer, call_ids=ids, files=_sizes(now)))
            return result

    def _ask(self, code: str, *, echo: bool = False) -> Reply:
        def report(news: Any) -> None:
            with contextlib.suppress(TypeError, OverflowError):
                progress(*news)

        assert self._fork
        try:
            answer = self._fork.ask({"code": code, "echo": echo}, report)
            reply: Reply = adapter(Reply).validate_python(answer)
        except BaseException as error:
            self._drop()
            if isinstance(error, ValueError):
                raise Lost("garbled") from None
            raise
        return reply

    def _make_ready(self, scope: CallScope) -> list[str]:
        """Returns what the model must be told, if the copy is not as it left it."""
        if self._fork and not self._is_behind():
            return []
        offer = self.offer
        remarks = [_DISCARDED] if offer.state == "discarded" else []
        if offer.state != "open":
            offer = Offer(key=self.key, files=offer.files)
        steps = offer.steps
        with _untimed(scope) if steps else contextlib.nullcontext():
            while True:
                self._start(scope, is_afresh=bool(offer.steps or not offer.files))
                again, error = self._run_again(steps, Offer(key=self.key, call_ids=offer.call_ids))
                if not error:
                    break
                steps = again.steps
                remarks.append(
                    f"[The sandbox had to start again, and an earlier call failed this time: "
                    f"{error} What that call and later ones had made is gone.]"
                )
        assert self.scratch
        self.publish(replace(again, files=_sizes(self.scratch.files())))
        return remarks

    def _run_again(self, steps: tuple[str, ...], offer: Offer) -> tuple[Offer, str]:
        for number, code in enumerate(steps):
            progress(number, len(steps), "Running the earlier calls again, in a new sandbox")
            try:
                reply = self._ask(code)
            except Lost as lost:
                return offer, _TROUBLES[lost.trouble].format(lost.signal_name)
            if reply.error:
                return offer, clip(reply.error, 500)
            offer = with_step(offer, code, reply)
        return offer, ""

    def _start(self, scope: CallScope, *, is_afresh: bool) -> None:
        from ...._runtime.processes.fork.files import visible_entries
        from ...._runtime.processes.fork.process import Fork
        from .serving import serve

        self._drop()
        if is_afresh or not self.scratch or watch.is_overfull(self.scratch.path):
            self._remove_scratch()
            self.scratch = Scratch()
        needles()  # the copy hides the keys that it knew before they left its environment
        self._is_stale = self._may_be_stale = False
        self._bound, self._entries = self._bindings(), visible_entries()
        path = self.scratch.path
        serving = functools.partial(serve, namespace=self.namespace, scratch=path)
        with unarmed():
            self._fork = Fork(serving, path, _private(scope.run))

    def hear(self, event: Event) -> None:
        """Other tools change the kernel, as when one's large result becomes a variable."""
        result = event.item if isinstance(event, ItemAdded) else None
        if isinstance(result, ToolCallResult) and not result.sandboxed:
            self._may_be_stale = True
            self._is_stale |= bool(result.changes or result.variable)

    def _is_behind(self) -> bool:
        from ...._runtime.processes.fork.files import visible_entries

        may_be, self._may_be_stale = self._may_be_stale, False
        return self._is_stale or (
            may_be and (self._bound, self._entries) != (self._bindings(), visible_entries())
        )

    def _bindings(self) -> dict[str, int]:
        return {name: id(value) for name, value in self.namespace.copy().items()}

    def _drop(self) -> None:
        fork, self._fork = self._fork, None
        if fork:
            fork.end()

    # Outside

    def needed_by(self, code: str, call_id: str) -> tuple[str, ...]:
        """The steps that must run in the kernel first. The person approves them with the call."""
        steps = self._shown[call_id] = self._needed_by(code)
        return steps

    def _needed_by(self, code: str) -> tuple[str, ...]:
        offer = self.offer
        return (
            offer.steps if offer.state == "open" and depends_on(code, offer, self.namespace) else ()
        )

    def run_outside(self, code: str, scope: CallScope, *, echo: bool) -> RichResult:
        with self.in_turn():
            if (steps := self._needed_by(code)) != self._shown.pop(scope.call.call_id, ()):
                raise ToolError("Not run, since the sandbox has changed meanwhile. Ask again.")
            self._drop()
            if not steps:
                return execute(code, self.namespace, echo=echo)
            first = Application(self.offer)
            try:
                first.run(self.namespace)
            finally:
                if first.changes or not first.error:
                    self.publish(Offer(key=self.key, files=self.offer.files))
            if first.error:
                error = f"Not run, since an earlier call failed outside the sandbox: {first.error}"
                undo = first.journals[-1] if first.journals else None
                result = RichResult(model=error, error=error, undo=undo)
            else:
                result = execute(code, self.namespace, echo=echo)
        changes, effects = net([*first.changes, *result.changes]), first.effects + result.effects
        # A call that changed nothing has a journal of its own, and not the run's.
        undo = next((j for j in (result.undo, *first.journals) if j and j.names), result.undo)
        return replace(result, changes=changes, effects=effects, undo=undo)

    # When the run ends

    def take_digests(self) -> None:
        """Once, and not after each call, since they read all of each variable that changed."""
        with self.in_turn():
            offer, after = self.offer, {}
            if offer.state != "open" or not (names := [each.name for each in offer.changes]):
                return
            if self._fork and not self._is_behind():
                with contextlib.suppress(Lost, ValueError):
                    answer = self._fork.ask({"names": names}, lambda news: None)
                    found = adapter(dict[str, str]).validate_python(answer)
                    after = {name: found[name][:100] for name in names if name in found}
            before = of_variables(self.namespace, [n for n in names if not self._is_rebound(n)])
            self.publish(replace(offer, before=before, after=after))

    def _is_rebound(self, name: str) -> bool:
        now = id(self.namespace[name]) if name in self.namespace else None
        return self._bound is not None and self._bound.get(name) != now

    def conflicts(self) -> list[str]:
        """The variables in which Apply would overwrite, or build on, somebody else's change."""
        offer = self.offer
        now = of_variables(self.namespace, list(offer.before))
        names = (each.name for each in offer.changes)
        return [
            n for n in names if (now[n] != offer.before[n] if n in now else self._is_rebound(n))
        ]

    def end(self) -> None:
        """On the runtime's loop, which must not wait while a large process is taken down."""
        if fork := self._fork:
            fork.kill()

        def clear_up() -> None:
            with self._lock:
                if self._fork is fork:  # or a run that resumes this one has begun
                    self._drop()
                    if self.owner.ended.is_set() and (self.owner.parent or not self.offer.files):
                        self._remove_scratch()

        self._is_stale = True
        threading.Thread(target=clear_up, name="jupyter-agent-sandbox", daemon=True).start()

    def _remove_scratch(self) -> None:
        scratch, self.scratch = self.scratch, None
        if scratch:
            scratch.remove()

    def forget_files(self) -> None:
        with self.in_turn():
            self._drop()
            self._remove_scratch()


def _read(reply: Reply, remarks: list[str]) -> RichResult:
    after = f"{reply.refusal} {_NOT_KEPT} {_OUTSIDE}" if reply.refusal else ""
    if reply.caught and not after:
        after = f"[Part of this code was refused. {reply.caught}]"
    room = RESULT_CHARACTERS - sum(map(len, remarks)) - len(after := clip(after, 1000)) - 100
    told = [*remarks, clip(reply.told, room), after]
    try:
        return result_of(reply, "\n".join(filter(None, told)))
    except (ValueError, TypeError):
        raise Lost("garbled") from None


def _sizes(files: dict[str, tuple[int, int]]) -> dict[str, int]:
    return {name: size for name, (size, _) in files.items()}


def _private(run: Execution) -> list[str]:
    """The store, and the kernels' keys, even if they are in the working folder."""
    store = getattr(run.store, "path", None)
    beside = store.parent.glob(f"{store.name}*") if store else ()
    return [jupyter_runtime_dir(), *map(str, [store.parent, *beside] if store else ())]


@contextlib.contextmanager
def _untimed(scope: CallScope) -> Iterator[None]:
    """The earlier calls have each kept to the timeout, which together they might not."""

    def set_running(running: bool) -> None:
        if scope.timer:
            scope.timer.set_running(running)

    event_loops.post(set_running, False)
    try:
        yield
    finally:
        event_loops.post(set_running, True)
