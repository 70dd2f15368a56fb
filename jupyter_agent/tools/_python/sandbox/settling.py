"""What a person can do with an offer: apply it, discard it, or keep its files."""

import functools
from dataclasses import replace
from pathlib import Path

from ...._core.commands import Question, Submit
from ...._core.errors import AgentError
from ...._core.tool import Diff, Diffs
from ...._runtime.run.execution import Execution
from ...._runtime.run.scope import current_call
from ...._runtime.run.waiting import call_on_lane
from ...._runtime.threads import event_loops
from ...._runtime.threads.invocations import unarmed
from ...._runtime.threads.nesting import loop_set_aside
from ..undo.journal import keep
from .applying import Application, ApplyReport, names_of
from .offers import joined
from .session import Sandbox


def apply(sandbox: Sandbox, *, force: bool) -> ApplyReport:
    """On the kernel's thread. A second time, it runs nothing."""
    with sandbox.in_turn():
        offer, run = sandbox.offer, sandbox.owner
        if offer.state == "applied" and sandbox.applications:
            if sandbox.applications[-1].error:
                raise AgentError(offer.report, fix="Undo the run, and then apply it again.")
            return sandbox.applications[-1].report
        if offer.state == "discarded" and offer.changes:
            raise AgentError("These changes were discarded.", fix="Ask again to get them back.")
        if not offer.changes:
            return ApplyReport()
        if not force and (names := sandbox.conflicts()):
            problem = f"Nothing was applied: {names_of(names)} changed after the sandbox began."
            sandbox.publish(replace(offer, report=problem, needs_force=True))
            raise AgentError(problem, fix="To run the code all the same, use apply(force=True).")
        application = Application(offer)
        try:
            with loop_set_aside():  # as for a tool, so that the code can await
                application.run(sandbox.namespace)
        finally:
            with unarmed():
                _note(sandbox, application, run)
    if application.error:
        raise AgentError(sandbox.offer.report)
    return application.report


def _note(sandbox: Sandbox, application: Application, run: Execution) -> None:
    offer, report = replace(sandbox.offer, needs_force=False), repr(application.report)
    changed = [each.name for each in application.changes]
    if application.error:
        rest = f"It had changed {names_of(changed)}, which Undo takes back."
        report = f"The code did not finish in the kernel. {application.error}\n"
        report += rest if changed else "No variable was changed."
    if application.error and not changed:
        sandbox.publish(replace(offer, report=report))
        return
    for tracker in () if current_call() else application.trackers:
        tracker.journal = tracker.journal and keep(tracker.journal, run.id, run.id)
    sandbox.applications.append(application)
    is_off = bool(application.error or application.report.differs)
    sandbox.publish(replace(offer, state="applied", report=report, is_off=is_off))


def reopen(sandbox: Sandbox) -> None:
    """After an undo of all that was applied, which may have been in several goes."""
    offer, undone = sandbox.offer, [each.offer for each in sandbox.applications]
    sandbox.applications.clear()
    if undone and offer.state != "discarded":
        whole = joined([*undone, offer] if offer.state == "open" else undone)
        sandbox.publish(replace(whole, files=offer.files, kept=offer.kept))
        remember(sandbox.owner, applied=False)


def discard(sandbox: Sandbox) -> None:
    with sandbox.in_turn():
        offer, run = sandbox.offer, sandbox.owner
        sandbox.forget_files()
        if offer.state == "applied" and sandbox.applications:
            sandbox.publish(replace(offer, files={}))
        elif offer.state != "discarded" and (offer.changes or offer.files):
            report = "The sandbox's changes were discarded."
            sandbox.publish(
                replace(offer, state="discarded", files={}, report=report, is_off=False)
            )
            event_loops.call(functools.partial(run.mark_undone, offer.call_ids))
            remember(run, applied=False)


def keep_files(sandbox: Sandbox, folder: Path) -> list[Path]:
    """Each is kept once, also if this fails halfway and is tried again."""
    with sandbox.in_turn():
        offer, kept = sandbox.offer, dict[str, Path]()
        if offer.files and not sandbox.scratch:
            raise AgentError("The sandbox's files went with its kernel.", fix="Run the cell again.")
        try:
            for name in offer.files if sandbox.scratch else ():
                assert sandbox.scratch
                kept[name] = sandbox.scratch.copy(name, folder)
        except OSError as error:
            problem = f"The sandbox's files could not all be kept in {folder}: {error.strerror}."
            raise AgentError(problem, fix="Give keep_files() another folder.") from None
        finally:
            left = {name: size for name, size in offer.files.items() if name not in kept}
            sandbox.publish(
                replace(offer, files=left, kept=(*offer.kept, *map(str, kept.values())))
            )
        sandbox.forget_files()
    return list(kept.values())


def remember(run: Execution, *, applied: bool) -> None:
    """In the run's recording, so that a replay can ask. It never applies by itself."""

    async def change() -> None:
        assert run.inherited.replay
        recordings = run.inherited.replay.recordings
        if (recording := await recordings.of_run(run.id)) and recording.applied != applied:
            recordings.keep(recording := replace(recording, applied=applied), run.id, run.id)
            await recordings.write_out(recording)

    if run.inherited.replay:
        event_loops.submit(change()).exception()  # a folder that is read-only loses only a question


async def offer_again(sandbox: Sandbox) -> None:
    """Before the cell ends, since the cells below may need what was applied last time."""
    run, offer = sandbox.owner, sandbox.offer
    replay = run.inherited.replay
    recording = replay and await replay.recordings.of_run(run.id)
    if not (recording and recording.applied and run.lane.foreground):
        return
    if not run.inherited.can_ask:
        run.note(
            "These changes were applied last time, but there is nobody to ask now. To apply them "
            "unasked, call apply() on the run, or freeze the cell."
        )
        return
    names = names_of(each.name for each in offer.changes)
    question = Question(
        call_id="",
        tool="",
        kind="choice",
        message=f"Last time, the sandbox's changes to {names} were applied. Apply them again?",
        choices=("Apply", "Not now"),
        preview=Diffs(
            (Diff("The code, which runs with your rights", offer.code, offer.code, "python"),)
        ),
    )
    answer = await run.ask(question)
    if isinstance(answer, Submit) and answer.values.get("choice") == 0:
        await call_on_lane(run, functools.partial(apply, sandbox, force=False))
