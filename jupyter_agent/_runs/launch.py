"""The one place where a run is made and set going, whoever asks and whatever its kind."""

import contextlib
import functools
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._core.errors import ConfigError, RunCancelled, StoreError
from .._core.quota import given, overlay
from .._runtime.run.execution import Execution
from .._runtime.run.gate import GATE
from .._runtime.run.hooks import Hooks
from .._runtime.run.inherited import Inherited
from .._runtime.threads import event_loops
from .._runtime.threads.clock import Clock
from .._runtime.threads.lanes import Lane
from .budget import quota_to_json
from .handle import Handle
from .history import latest_attempt
from .host import Host, current_host
from .input_prompts import InputPrompts
from .open_store import open_store, require_store
from .registry import RUNS
from .run import Run
from .work import Prepared, Start, Work, work_of

if TYPE_CHECKING:
    from .config import JupyterAgent

CLOCK = Clock()


def launch(work: Work, start: Start, lane: Lane, settings: "JupyterAgent | None" = None) -> Run:
    """Any thread. Returns the new run, or the one to resume if that has nothing left to do."""
    host = current_host()
    settings = settings or host.settings()
    may_resume = start.resume or work.finds_its_last_run
    with RUNS.resuming if may_resume else contextlib.nullcontext():
        if earlier := work.last_run(start, settings):
            earlier = _resumable(earlier, work)
            if work.is_done(earlier):
                return earlier
            if start.resume:
                start = _going_on(work_of(earlier, Work).start, start)
        prepared = work.prepare(start, earlier, settings)
        run = _make(work, start, lane, prepared, earlier, host, settings)
        execution = run._execution
        hooks = Hooks(execution.inherited.middleware, run)
        try:
            work.claim(run, earlier)
            if start.bind:
                start.bind(run)
        except BaseException as error:  # it may be in the store by now, and must not stay queued
            execution.launch(functools.partial(_fail, error), hooks)
            raise
    if execution.parent:  # whose view shows it
        execution.launch(functools.partial(_live, prepared), hooks)
        return run
    prompts = InputPrompts(execution)
    if start.by == "code" and lane.foreground:
        execution.questions.prompter = prompts
    RUNS.add(run, hold=True)
    execution.launch(functools.partial(_live, prepared), hooks)
    try:
        host.adopt(execution, work.chat, by_code=start.by == "code")
        if start.by == "code":
            run._view = host.show(Handle(run))
        prompts.view = run._view
    except BaseException:
        event_loops.post(execution.stop, RunCancelled("Stopped, as its card could not be shown."))
        raise
    return run


def _resumable(run: Run, work: Work) -> Run:
    """Its latest attempt, or steps would be paid for twice and the cap would start over."""
    run = latest_attempt(run)
    if not run.state.final:
        raise ConfigError(f"Run {run.id} is still {run.state}. Wait for it, or cancel it.")
    if (found := run._record.created.kind) != work.kind:
        raise ConfigError(
            f"Run {run.id} was not started by this {work.kind}. Resume it with its own {found}."
        )
    return run


def _going_on(before: Start, start: Start) -> Start:
    return replace(start, quota=overlay(before.quota, start.quota), cell=start.cell or before.cell)


def _make(
    work: Work,
    start: Start,
    lane: Lane,
    prepared: Prepared,
    earlier: Run | None,
    host: Host,
    settings: "JupyterAgent",
) -> Run:
    if prepared.changes and not host.shows_notes:
        warnings.warn(f"Resuming, though {prepared.changes}.", stacklevel=2)
    GATE.requests.limit = settings.max_concurrent_requests
    parent = start.caller.run if start.caller else None
    default = settings.default_quota
    quota = overlay(default, prepared.quota) if default else prepared.quota
    store = require_store("A Budget") if given(quota).get("budget") else open_store(settings)
    inherited = _inherited(
        start, prepared, parent, host.can_ask(lane.foreground) if not parent else False
    )
    cluster = None
    if prepared.executor is not None:
        from .._runtime.cluster.client import Cluster

        cluster = Cluster(prepared.executor)
    execution = Execution(
        kind=work.kind,
        agent=prepared.name,
        model=prepared.model,
        quota=quota,
        lane=lane,
        clock=CLOCK,
        inherited=replace(
            inherited,
            family=earlier._execution.family if earlier else inherited.family,
            cluster=cluster or inherited.cluster,
        ),
        caller=start.caller,
        earlier=earlier._record if earlier else None,
        store=store or (parent.store if parent else None),
    )
    if cluster:
        execution.on_end(cluster.close)
    work.start = replace(start, resume=None)
    is_continued = earlier and start.by == "click"
    if earlier and is_continued:
        execution.allowed |= earlier._execution.allowed
    work.allowance = (
        work_of(earlier, Work).allowance if earlier and is_continued else execution.account.limits
    )
    run = Run(execution, work)
    if store and prepared.is_stored and (parent is None or parent.journal):
        from .._store.journal import RunJournal

        shared = {"quota": quota_to_json(quota), "asked": quota_to_json(start.quota)}
        shared |= {} if parent else host.saved_with_run(settings)
        above = parent and parent.journal
        journal = execution.journal = RunJournal(
            store,
            execution.record,
            family=execution.family,
            scope=above.scope if isinstance(above, RunJournal) else host.scope(),
            setup=lambda: shared | work.save(),
            output=lambda: work.saved_output(run),
            shows_notes=host.shows_notes,
        )
        if earlier:  # now, so that only one kernel can resume it
            with contextlib.suppress(StoreError):  # the run meets it too, and its card says so
                journal.open()
    if earlier:
        earlier._successor, run._kept = run, earlier._kept
    RUNS.add(run)
    return run


def _inherited(
    start: Start, prepared: Prepared, parent: Execution | None, has_person: bool
) -> Inherited:
    """A child is never more permissive than its parent, unless `start` says so."""
    if parent is None:
        can_ask = has_person if start.can_ask is None else start.can_ask
        above = Inherited(can_ask=can_ask, auto_approve=prepared.approve == "auto")
    else:
        above = replace(parent.inherited, family=parent.family)
    own = (each for each in prepared.middleware if not any(each is m for m in above.middleware))
    return replace(
        above,
        auto_approve=start.auto_approve or (above.auto_approve and prepared.approve != "ask"),
        middleware=(*above.middleware, *own),
        replay=prepared.replay,
        consents=prepared.consents or above.consents,
    )


async def _live(prepared: Prepared, run: Execution) -> Any:
    if prepared.changes:
        run.note(f"Since the last attempt, {prepared.changes}.")
    return await prepared.body(run)


async def _fail(error: BaseException, run: Execution) -> None:
    raise error
