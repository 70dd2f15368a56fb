"""`run` and `watch`."""

from argparse import Namespace
from pathlib import Path
from typing import Literal

from .._api.workflow import Workflow
from .._core.states import State
from .._core.text import one_line
from .._runs.run import Run
from .._runs.work import work_of
from .._runtime.threads.interrupts import watching
from .._workflows.watching.watcher import Watcher
from .._workflows.work import Nodes
from .arguments import quota_of
from .terminal import FAILED, Terminal, code_of
from .wording import error_json, run_json, spent, usage_json

_WATCHING = (
    "depth",
    "settle",
    "existing",
    "batch",
    "duration",
    "failed",
    "polling",
    "skip_duplicates",
)


def approval(options: Namespace) -> Literal["auto"] | None:
    return "auto" if options.auto else None


def load(options: Namespace) -> Workflow:
    return Workflow.load(options.file, approve=approval(options), on_change=options.on_change)


def run(terminal: Terminal, options: Namespace) -> int:
    flow, quota = load(options), quota_of(options)
    return terminal.attend(lambda: flow.run(dict(options.trigger), quota=quota))


def watch(terminal: Terminal, options: Namespace) -> int:
    flow, quota = load(options), quota_of(options)
    shown = _Watch(terminal, Path(options.folder).expanduser().resolve())
    asked = {name: getattr(options, name) for name in _WATCHING}
    watcher = flow.watch(options.folder, options.pattern or "*", quota=quota, **asked)

    def react(interrupts: int) -> None:
        watcher._ask_to_stop()
        for going, _ in watcher._snapshot().going if interrupts > 1 else ():
            going._execution.interrupt(interrupts)

    with watching(react) as heard:
        terminal.stop = watcher._ask_to_stop
        terminal.follower.status = lambda: (
            "" if watcher._snapshot().has_ended else _summary(watcher)
        )
        terminal.screen.say(f"Watching {shown.folder} with {flow.name}. Ctrl-C stops.")
        if options.dismiss_failed:
            watcher.dismiss_failed()
        if options.retry_failed:
            watcher.retry_failed()
        watcher._join(None)
    with terminal.finishing():
        terminal.catch_up()
        shown.sum_up(watcher)
    if heard.interrupted:
        return terminal.interrupted()
    return code_of(watcher.error) or (FAILED if shown.has_failures else 0)


class _Watch:
    """Gives each run that ends a line on stdout."""

    def __init__(self, terminal: Terminal, folder: Path) -> None:
        self.folder = folder
        self.has_failures = False
        self._terminal = terminal
        follower = terminal.follower
        follower.title, follower.on_end, follower.tells_calls = self._title, self._report, False

    def sum_up(self, watcher: Watcher) -> None:
        terminal, error = self._terminal, watcher.error
        if terminal.as_json:
            usage = usage_json(watcher.usage)
            facts = {"state": watcher.state, "counts": watcher.counts, "usage": usage}
            terminal.write_json({"kind": "watcher", **facts, "error": error_json(error)})
        if not terminal.screen.out.error:
            terminal.screen.say(f"Watcher {_summary(watcher)}")
            if error:
                terminal.screen.say(str(error))

    def _files(self, run: Run) -> list[str]:
        is_flow = run._record.created.kind == "workflow"
        trigger = work_of(run, Nodes).trigger if is_flow else None
        if not isinstance(trigger, dict):  # a node's own thread started it
            return []
        return [path for path in trigger.get("filePaths", [trigger.get("filePath")]) if path]

    def _title(self, run: Run) -> str:
        if not (files := self._files(run)):
            return ""
        name = files[0].removeprefix(str(self.folder)).lstrip("/\\")
        more = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
        return f"{one_line(name)}{more}"

    def _report(self, run: Run) -> None:
        terminal, error = self._terminal, run.error
        if not (files := self._files(run)):
            return
        terminal.has_abandoned |= run.state is State.ABANDONED
        self.has_failures |= error is not None and error.code != "file_changed"
        if terminal.as_json:
            terminal.write_json({**run_json(run), "files": files})
        else:
            why = f"  {one_line(str(error))}" if error else ""
            terminal.screen.answer(f"{run.state:<9} {run.id}  {self._title(run)}{why}\n")


def _summary(watcher: Watcher) -> str:
    counts = [f"{count:,} {name}" for name, count in watcher.counts.items() if count]
    return f"{watcher.state}: {', '.join([*(counts or ['no files']), *spent(watcher.usage)])}"
