"""Which versions of which files are to run, and in what order. One thread uses it.

Each version of a path runs once. A file is looked at again when its turn comes, and all through its
run, so that a run is only ever credited to the content that it read.
"""

import sqlite3
import time
from collections import deque
from dataclasses import replace

from ..._store import arrivals
from ..._store.arrivals import Arrival
from ..marks import changed_at, identity, is_unchanged, mark_of, stamp
from .account import Account, Group
from .failures import Failures
from .folder import Sighting, list_files
from .lineage import HELD_FROM, REFUSED_FROM, Lineage
from .options import Options
from .span import Span

_OWN = "The workflow wrote this file."
_FEEDS_ITSELF = (
    f"This file was not run, because the workflow seems to feed itself: {REFUSED_FROM} runs in a "
    "row each left a new or changed file in the folder. Have the workflow write elsewhere, or "
    "narrow the pattern. To run this file anyway, retry it."
)
_NEVER_READ = (
    "The file changed during its run and then left the folder, so its new content was never "
    "processed. Put it back to run it again."
)


class Intake:
    def __init__(self, account: Account, options: Options) -> None:
        self.account, self._options = account, options
        self.lineage, self.failures = Lineage(options), Failures(account, options)
        self.fresh: deque[Arrival] = deque()
        self.held: list[Arrival] = []
        self.begun: deque[Group] = deque()
        """Their run is to be resumed."""
        self.to_read: list[str] = []
        """Paths that the scanner is to tell of again."""
        self.unread: dict[str, Group] = {}
        """By path, what is queued and waits for the scanner to read that file."""
        self.passed_over: dict[str, str] = {}
        """The stamps of the files that were there before the first watch."""
        self.interrupted: set[str] = set()
        """The paths whose last run was spoilt by a change."""
        self._behind: dict[str, list[Arrival]] = {}
        """By the id of a version in flight, those whose fate depends on how it ends."""
        self._in_flight: dict[str, Arrival] = {}
        """By digest."""
        self._ran: dict[tuple[str, ...], Arrival] = {}
        """By identity, to know a file again after a rename."""
        groups: dict[str, Group] = {}
        for each in list(account.present.values()):
            if each.run_id:
                self._ran[identity(each.mark)] = each
            if each.state == "running":  # at a crash
                account.change([each], state="queued", gone=not self._mark(each))
            if each.state == "queued":
                groups.setdefault(each.run_id or each.id, []).append(each)
        for group in groups.values():
            self._queue(group)
        self.failures.review()

    def seen(self) -> dict[str, str]:
        """On a first watch, or with a wider pattern, what is there already is passed over."""
        account, options = self.account, self._options
        last = account.store.call(lambda db: arrivals.last_filter(db, account.id))
        before = replace(options, **last) if last else None
        listed = () if options.existing else list_files(options)
        new = (p for p in listed if p not in account.present and not (before and before.wants(p)))
        stamps = {path: stamp(mark) for path in new if (mark := mark_of(options.folder / path))}

        def read(db: sqlite3.Connection) -> dict[str, str]:
            now = {"patterns": options.patterns, "depth": options.depth}
            return arrivals.pass_over(db, account.id, stamps, now)

        stored = account.store.call(read)
        self.passed_over = {} if options.existing else stored
        here = {path: each.mark for path, each in account.present.items() if not each.gone}
        return self.passed_over | here

    # Arriving

    def take(self, sighting: Sighting) -> None:
        path, mark, account = sighting.path, sighting.mark, self.account
        if mark_of(self._options.folder / path) != mark:  # old news, and more will follow
            return
        known = account.present.get(path)
        if known is None:
            self.passed_over.pop(path, None)
            account.store.write(lambda db: arrivals.stop_passing_over(db, account.id, path))
        elif known.state == "running":  # and it is looked at again when that ends
            going = (span.versions for span in self.lineage.going)
            next(each for each in going if path in each.known).check(path)
            return
        if mark is None:
            if known:
                self._has_left(known)
        elif known and self._is_offered_again(known, sighting, mark):
            self.failures.take_back(known, mark)
            self.retry_failed(known)
        elif known is None or not _is_same_version(known, sighting, mark):
            self._arrive(sighting, mark)
        elif not sighting.problem:
            if not known.run_id and known.generation and mark != known.mark:
                known.generation = self.lineage.generation(sighting.changed)
            account.change([known], mark=mark, digest=sighting.digest, gone=False)
            if known.run_id:
                self._ran[identity(mark)] = known
        elif path in self.unread:
            account.change([known], error=sighting.problem)
        if not sighting.problem and (group := self.unread.pop(path, None)):
            self._queue(group)

    def _is_offered_again(self, known: Arrival, sighting: Sighting, mark: str) -> bool:
        """Whether somebody has saved a failed file as it was, so that its run can go on."""
        is_as_failed = known.state == "failed" and known.run_id and known.digest == sighting.digest
        is_anew = known.moved_to or stamp(mark) != stamp(known.mark)
        is_ours = self.lineage.generation(sighting.changed)
        return bool(is_as_failed and is_anew and not (sighting.problem or is_ours))

    def _arrive(self, sighting: Sighting, mark: str) -> None:
        path, generation = sighting.path, self.lineage.generation(sighting.changed)
        if not generation:  # so somebody else is writing, and may have written those too
            self.release_held(cleared=True)
        fields = {"generation": generation, "error": sighting.problem or None}
        arrival = self.account.new_version(path, mark, sighting.digest, **fields)
        self._queue(self.unread.pop(path, []))
        if sighting.problem:
            self.unread[path] = [arrival]
        else:
            self._queue([arrival])

    def _has_left(self, arrival: Arrival) -> None:
        """What is done stays in the account, and so does what its run or we have moved away."""
        if arrival.state == "done":
            self.account.change([arrival], gone=True)
        elif not arrival.gone:
            self.account.retire(arrival)

    def _queue(self, group: Group) -> None:
        """A run is resumed only with all of its files, as they were."""
        left = [each for each in group if not each.replaced]
        if len(left) < len(group):
            self._make_way(group)
        if not left:
            return
        if not left[0].run_id:
            (self.held if left[0].generation >= HELD_FROM else self.fresh).extend(left)
        elif left[0].run_id in self.account.parted:
            self.start_afresh(left)
        else:
            left.sort(key=lambda each: each.usage is None)  # the first holds what the run spent
            self._in_flight.update((each.digest, each) for each in left)
            self.begun.append(left)

    def start_afresh(self, group: Group, why: str = "Its run could not be resumed.") -> None:
        self._make_way(group)
        for each in group:
            self.account.retire(each, why)
            if self._mark(each):
                fields = {"generation": each.generation}
                self._queue([self.account.new_version(each.path, each.mark, each.digest, **fields)])

    def release_held(self, *, cleared: bool = False) -> None:
        for each in self.held if cleared else ():
            each.generation = 0
        self.fresh += self.held
        self.held = []

    def retry_failed(self, only: Arrival | None = None) -> int:
        """With `only`, just the files of its run."""
        groups = self.failures.bring_back(only.run_id if only else None)
        for group in groups:
            self.account.change(group, state="queued", error=None, generation=0)
            self._queue(group)
        return sum(map(len, groups))

    # Starting

    def next_group(self, *, flush: bool) -> Group | None:
        """With `flush`, also a batch that is not full."""
        while self.begun:
            group = self.begun.popleft()
            if self._is_as_read(group):
                return group
        size, group = self._options.batch or 1, []
        while self.fresh and len(group) < size and (flush or len(group) + len(self.fresh) >= size):
            arrival = self.fresh.popleft()
            if self._is_as_read([arrival]) and self._is_to_run(arrival):
                self._in_flight[arrival.digest] = arrival
                group.append(arrival)
        if group and (flush or len(group) == size):
            return group
        self.fresh.extendleft(reversed(group))
        self._make_way(group)
        return None

    def _is_as_read(self, group: Group) -> bool:
        """If not, it is queued again as far as it still can run."""
        for each in group:
            if each.replaced:
                continue
            if (mark := self._mark(each)) is None:
                self._has_left(each)
            elif not (each.digest and is_unchanged(mark, each.mark)):
                self.unread[each.path] = group
                self.to_read.append(each.path)
                return False
        if any(each.replaced for each in group):
            self._queue(group)
            return False
        return True

    def _is_to_run(self, arrival: Arrival) -> bool:
        account, skips = self.account, self._options.skip_duplicates
        twin = self._in_flight.get(arrival.digest) if skips else None
        origin = self._renamed_from(arrival)
        if any(span.wrote(arrival.path, arrival.mark) for span in self.lineage.going):
            account.skip(arrival, _OWN)
        elif skips and (first := account.done_as.get(arrival.digest)):
            account.skip(arrival, f"The same content was already processed as {first}.")
        elif ahead := twin or (origin if origin and origin.state == "running" else None):
            self._behind.setdefault(ahead.id, []).append(arrival)
        elif origin and origin.state == "done" and _left_during_run(origin, arrival):
            account.skip(arrival, f"This is {origin.path}, which was moved here during its run.")
        elif arrival.generation >= REFUSED_FROM:
            self.failures.add([arrival], _FEEDS_ITSELF, move=False)
        else:
            if origin and origin.state != "queued":  # one file counts once
                account.retire(origin)
            return True
        return False

    def _renamed_from(self, arrival: Arrival) -> Arrival | None:
        found = self._ran.get(identity(arrival.mark))
        if found is None or found.replaced or found.moved_to or found.digest != arrival.digest:
            return None
        return None if self._mark(found) else found

    def begin(self, span: Span, run_id: str) -> None:
        started = span.group[0].started or time.time()
        self.account.change(span.group, state="running", run_id=run_id, started=started, error=None)
        self._ran.update((identity(each.mark), each) for each in span.group)
        self.lineage.begin(span)

    # Ending

    def end(self, span: Span, at: float) -> None:
        """Call first, and then what says how it ended."""
        span.versions.check()
        span.close()
        self.lineage.end(span, at)
        self._make_way(span.group)
        self.interrupted.difference_update(span.versions.known)
        self.interrupted.update(span.versions.changed)
        for each in span.group:
            mark, digest = span.versions.known[each.path]
            now = self._mark(each)
            seconds = (each.seconds or 0) + max(0, at - span.start)
            where = {"gone": not now, "taken": not now}
            self.account.change([each], mark=mark, digest=digest, seconds=seconds, **where)
            if now and not is_unchanged(now, mark):
                self.to_read.append(each.path)
        for path, mark in span.own_files():
            known = self.account.present.get(path)
            if not known or known.state == "queued" or not is_unchanged(mark, known.mark):
                self._skip_own(path, mark, known)

    def _skip_own(self, path: str, mark: str, known: Arrival | None) -> None:
        if not (known and known.state == "running"):
            self.account.new_version(path, mark, "", state="skipped", error=_OWN)
            self._queue(self.unread.pop(path, []))
            self.to_read.append(path)

    def succeed(self, group: Group) -> None:
        self.account.change(group, state="done", ended=time.time(), error=None)
        self._make_way(group)

    def fail(self, group: Group, reason: str, *, move: bool) -> None:
        self.failures.add(group, reason, move=move)
        self._make_way(group)

    def put_back(self, group: Group) -> None:
        self.account.change(group, state="queued")
        self._queue(group)

    def run_again(self, span: Span, *, succeeded: bool) -> None:
        """After a run during which some of its files changed."""
        changed = span.versions.changed
        others = [each for each in span.group if each.path not in changed]
        for each in span.group:
            if each.path in changed and each.gone:
                self.fail([each], _NEVER_READ, move=False)
                self.account.change([each], digest="")
            elif each.path in changed:
                each.generation += 1
                self.start_afresh([each], "The file changed during its run.")
        if succeeded:
            self.succeed(others)
        else:
            self.start_afresh(others, "Another file of its batch changed during their run.")

    def _make_way(self, group: Group) -> None:
        for each in group:
            if self._in_flight.get(each.digest) is each:
                del self._in_flight[each.digest]
            self.fresh.extend(self._behind.pop(each.id, ()))

    def _mark(self, arrival: Arrival) -> str | None:
        return mark_of(self._options.folder / arrival.path)


def _is_same_version(known: Arrival, sighting: Sighting, mark: str) -> bool:
    """A file that is saved again as it was runs again only if it was not done, or had left."""
    was_saved = stamp(mark) != stamp(known.mark)
    if sighting.problem:
        return not was_saved
    if not known.digest:
        return known.state == "skipped" and not was_saved
    if known.digest != sighting.digest or (known.moved_to and known.state != "done"):
        return False
    return not was_saved or (known.state in ("queued", "done") and not known.gone)


def _left_during_run(origin: Arrival, moved: Arrival) -> bool:
    """The time alone would not do: on Windows a move changes none of a file's times."""
    return origin.taken and changed_at(moved.mark) <= (origin.ended or 0)
