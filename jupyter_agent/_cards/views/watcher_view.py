"""A watcher's card. Its runs have none of their own, so their questions are asked here."""

from collections.abc import Iterator

from ..._core.commands import RunCommand, Stop
from ..._core.items import ToolCall
from ..._core.ports import Frontend, ListedFile, RunHandle, WatcherHandle, WatcherStatus
from ..._core.record import RunRecord
from ..._core.states import State
from ..._core.text import clip, counted, dollars, new_id, one_line, uncoloured
from ..._core.usage import spend_in_words
from ..html.controls import actions, button, clock, duration
from ..html.markup import icon, quiet, spaced, tag, worded
from ..html.nodes import Node, box
from ..incoming import Rejected
from ..renderers.values import Canvas
from ..run.bodies import Abilities
from ..run.call_view import CallView
from ..run.header import cost_meter, header_line, meter, tokens_in_words
from ..run.questions import draw_question
from ..run.run_view import RunView
from ..widget.scenes import root_of
from ..widget.surface import Keeper, Surface
from ..wire import DismissFailed, Request, RetryFailed

_QUESTIONS = 3
"""More files may be asking. They appear as these are answered."""
_GOING = 6
_DISMISS = "flat icon-denied"
_STATES = {
    "watching": ("Watching", "eye", "running"),
    "finishing": ("Finishing", "spinner", "running"),
    "stopping": ("Stopping", "spinner", "cancelling"),
    "stopped": ("Stopped", "stop", "cancelled"),
    "exhausted": ("Out of quota", "gauge", "exhausted"),
    "failed": ("Failed", "cross", "failed"),
}
_PAUSED = ("Paused", "waiting", "waiting")
_TONES = {"running": "running", "waiting": "waiting", "done": "success", "failed": "error"}
_LISTED = {
    "queued": ("waiting", "clock"),
    "failed": ("error", "cross"),
    "skipped": ("calm", "denied"),
    "done": ("success", "check"),
}

_ended_watchers = Keeper(10)

Going = tuple[RunHandle, tuple[str, ...]]


class _Asking:
    """The calls of one run that wait for a person."""

    def __init__(self, canvas: Canvas, record: RunRecord) -> None:
        self._canvas, self._record = canvas, record
        self._calls: dict[str, CallView] = {}
        self._children: dict[str, RunView] = {}

    def draw(self) -> Iterator[Node]:
        record = self._record
        for call in _open_calls(record):
            children = [c for c in list(record.children.get(call.call_id, ())) if c.asks]
            if children or call.call_id in record.questions:
                view = self._calls.setdefault(call.id, CallView(self._canvas))
                nested = tuple(self._nest(child) for child in children)
                yield view.draw(call, record, nested, retryable=False, clickable=True, undone=False)
        if question := record.questions.get(""):
            yield draw_question(question, clickable=True)

    def _nest(self, child: RunRecord) -> Node:
        if child.id not in self._children:
            self._children[child.id] = RunView(self._canvas, child)
        return self._children[child.id].draw(Abilities())


class WatcherScene:
    noun = "watcher"

    def __init__(self, watcher: WatcherHandle) -> None:
        self.id = new_id()
        self.canvas = Canvas()
        self.runs: list[RunHandle] = []
        """Those that the last frame showed."""
        self._watcher = watcher
        self._asking: dict[str, _Asking] = {}

    @property
    def ended(self) -> bool:
        return self._watcher.look().has_ended

    def draw(self) -> Node:
        watch, going = self._watcher.look(), self._watcher.going()
        asking = [each for each in going if each[0].record.asks]
        working = [each for each in going if not each[0].record.asks][:_GOING]
        shown = asking[:_QUESTIONS]
        self.runs = [run for run, _ in (*shown, *working)]
        records = (run.record for run, _ in shown)
        self._asking = {r.id: self._asking.get(r.id) or _Asking(self.canvas, r) for r in records}
        more = len(asking) - len(shown)
        rows = [
            *map(_working, working),
            *(_listed(state, file, watch) for state in _LISTED for file in watch.latest[state]),
        ]
        body = [
            *map(self._question, shown),
            Node("more", quiet(f"{more:,} more will ask once you have answered these."))
            if more
            else None,
            Node("files", tag("div", "files", role="list"), tuple(rows)) if rows else None,
            Node("notes", quiet(notes)) if (notes := _notes(watch)) else None,
        ]
        if not (shown or rows) and watch.state == "watching" and not watch.is_paused:
            body.insert(0, Node("empty", quiet(f"Waiting for files in {one_line(watch.folder)}")))
        can_retry = watch.counts["failed"] and watch.can_retry
        retry = actions(
            button("Retry failed", RetryFailed(), "flat icon-repeat"),
            button("Dismiss all", DismissFailed(), _DISMISS)
            if watch.counts["failed"] > 1
            else None,
        )
        card = box(
            "watcher",
            f"run flow watcher {_look(watch)[2]}",
            _header(watch),
            _counts(watch),
            box("body", "body", *body) if any(body) else None,
            _ending(watch),
            Node("footer", tag("div", "footer"), (retry,), "live") if can_retry and retry else None,
            data_run=self.id,
            role="group",
            aria_label=f"Watcher: {one_line(watch.workflow, 100)}",
        )
        return root_of(card)

    def text(self) -> str:
        watch = self._watcher.look()
        lines = [
            f"{_look(watch)[0]}: {one_line(watch.workflow, 100)} on {_where(watch)}",
            ", ".join(f"{number:,} {name}" for name, number in watch.counts.items()),
            *(
                f"[{state}] {one_line(file.path)}: {one_line(file.error)}"
                for state in _LISTED
                for file in watch.latest[state]
                if file.error
            ),
            watch.error,
            f"({_spend(watch)})",
        ]
        return "\n".join(filter(None, lines))

    def _question(self, going: Going) -> Node:
        record = going[0].record
        title = Node("file", tag("strong", "", _names(going[1]), dir="auto"))
        calls = self._asking[record.id].draw()
        return box(record.id, "parts asking", title, *calls, data_run=record.id)


def _open_calls(record: RunRecord) -> list[ToolCall]:
    return [call for call in record.calls if not call.status.final]


def _look(watch: WatcherStatus) -> tuple[str, str, str]:
    is_going = watch.state in ("watching", "finishing")
    return _PAUSED if watch.is_paused and is_going else _STATES[watch.state]


def _where(watch: WatcherStatus) -> str:
    return one_line(f"{watch.folder} ({', '.join(watch.patterns)})")


def _spend(watch: WatcherStatus) -> str:
    usage, cap = watch.usage, watch.limits.usd
    spent = spend_in_words(usage)
    return spent if cap is None else f"{spent} of {dollars(cap)}"


def _header(watch: WatcherStatus) -> Node:
    label, symbol, _ = _look(watch)
    usage, limits = watch.usage, watch.limits
    meters = [cost_meter(_spend(watch), usage, limits.usd)]
    if usage.tokens or limits.tokens is not None:
        meters.insert(0, meter("Tokens", tokens_in_words(usage), usage.tokens, limits.tokens))
    if limits.files is not None:
        meters.insert(0, meter("Files", f"{usage.files:,} files", usage.files, limits.files))
    folder = watch.folder.replace("\\", "/").rpartition("/")[2]
    who = one_line(f"{watch.workflow} · {folder} · {', '.join(watch.patterns)}")
    can_stop = watch.state in ("watching", "finishing")
    return header_line(label, symbol, None, who, _where(watch), meters, can_stop)


def _counts(watch: WatcherStatus) -> Node:
    tiles = (
        tag(
            "span",
            f"count {_TONES.get(name, '') if number else 'none'}",
            spaced(tag("strong", "", f"{number:,}"), name),
        )
        for name, number in watch.counts.items()
        if number or name != "skipped"
    )
    return Node("counts", tag("div", "counts", spaced(*tiles)))


def _names(files: tuple[str, ...]) -> str:
    more = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
    return one_line(files[0], 200) + more


def _line(
    key: str, look: tuple[str, str], name: str, words: str, time: str | None, *more: Node | None
) -> Node:
    parts = (
        icon(look[1]),
        tag("span", "name", name, title=name, dir="auto"),
        tag("span", "about", " ", words, " "),
        tag("span", "time", time) if time else None,
    )
    nodes = (Node(str(index), part) for index, part in enumerate(parts) if part)
    return box(key, f"file {look[0]}", *nodes, *more, role="listitem")


def _working(going: Going) -> Node:
    record, names = going[0].record, _names(going[1])
    nodes = one_line(", ".join(call.name for call in _open_calls(record)), 100)
    if record.state is State.WAITING:
        return _line(record.id, ("waiting", "clock"), names, f"{nodes} will try again", None)
    return _line(record.id, ("running", "spinner"), names, nodes, clock(record.created.timestamp))


def _listed(state: str, file: ListedFile, watch: WatcherStatus) -> Node:
    name, time = one_line(file.path, 200), None if file.seconds is None else duration(file.seconds)
    words = worded(one_line(uncoloured(file.error))) if file.error else tag("span", "after", "Done")
    dismiss = button("Dismiss", DismissFailed(file=file.id), _DISMISS, aria_label=f"Dismiss {name}")
    can_dismiss = state == "failed" and watch.can_retry
    more = Node("dismiss", dismiss, only="live") if can_dismiss else None
    return _line(file.id, _LISTED[state], name, words, time, more)


def _notes(watch: WatcherStatus) -> str:
    """What the reader needs to make sense of the counts."""
    notes = []
    if watch.has_unsaved_edits:
        notes.append(
            "The last retry left out your unsaved edits. To use them, press Save in the editor "
            "and then retry or watch again."
        )
    if any(watch.counts[each] > len(watch.latest[each]) for each in ("failed", "skipped", "done")):
        notes.append("Only the latest files are listed here. See watcher.results for all of them.")
    if gone := watch.done_and_gone:
        notes.append(
            f"{counted(gone, 'file that is done has', 'files that are done have')} left the folder."
        )
    if old := watch.passed_over:
        notes.append(
            f"{counted(old, 'file was', 'files were')} here before the first watch, and will not "
            "run unless you watch with existing=True."
        )
    return " ".join(notes)


def _ending(watch: WatcherStatus) -> Node | None:
    if watch.error:
        tone = "warn" if watch.state == "exhausted" or watch.is_paused else "error"
        words = tag("div", "ending-words", worded(clip(watch.error, 2000)), role="alert")
        return Node("ending", tag("div", f"ending {tone}", words))
    if watch.has_ended and watch.counts["queued"]:
        kept = "The queued files are kept, and will run when you watch this folder again."
        return Node("ending", tag("div", "notes", kept))
    return None


class WatcherCard(Surface):
    def __init__(self, watcher: WatcherHandle, frontend: Frontend, *, interactive: bool) -> None:
        self._watcher, self._shown = watcher, WatcherScene(watcher)
        super().__init__(self._shown, frontend, interactive=interactive)
        self._unlisten = watcher.listen(self.wake)
        self._open()

    def _before_frame(self) -> None:
        # A question need not change the counts, if another branch of its run is still working.
        going = self._watcher.going() if self._channel and not self._closing else []
        self._listen_to(run for run, _ in going)
        if not self._shown.ended:  # it may have been started again, to retry
            self._published.clear()
            _ended_watchers.release(self)

    def _send(self, request: Request, command: RunCommand) -> None:
        if request.run_id == self._shown.id and isinstance(command, Stop):
            self._watcher.stop()
        else:
            super()._send(request, command)

    def _act(self, request: Request) -> None:
        match request.command:
            case RetryFailed():
                if not self._watcher.retry_failed():
                    raise Rejected("No file could be retried. Check that they still exist.")
            case DismissFailed(file=""):
                self._watcher.dismiss_failed()
            case DismissFailed(file=chosen):
                failed = {file.id: file.path for file in self._watcher.look().latest["failed"]}
                if chosen not in failed:
                    raise Rejected("That file is no longer listed as failed.")
                self._watcher.dismiss_failed(failed[chosen])
            case _:
                raise Rejected("That does not apply to a watcher.")

    def _after_last_frame(self) -> None:
        _ended_watchers.keep(self)
