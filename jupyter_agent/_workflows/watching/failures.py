"""Files that failed: moving them aside and back, and noticing what has become of them."""

import contextlib
import itertools
import os
import shutil
import time
from collections.abc import Collection
from pathlib import Path

from ..._core.errors import ConfigError, StoreError
from ..._store import arrivals
from ..._store.arrivals import Arrival
from ..marks import is_unchanged, mark_of
from .account import Account, Group
from .options import Options


class Failures:
    def __init__(self, account: Account, options: Options) -> None:
        self._account, self._options = account, options

    def add(self, group: Group, reason: str, *, move: bool) -> None:
        account, folder, failed = self._account, self._options.folder, self._options.failed
        for each in group:
            mark = mark_of(folder / each.path)
            moves = move and mark and is_unchanged(mark, each.mark)
            target = _free_name(failed, each.path) if failed and moves else None
            where = {"moved_to": target and str(target), "gone": bool(target or not mark)}
            account.change([each], state="failed", ended=time.time(), error=reason, **where)
            if target and account.store.flush().exception():  # no file is moved and forgotten
                account.change([each], moved_to=None, gone=False)
            elif target:
                try:
                    _move_aside(folder / each.path, target, reason)
                except OSError as error:
                    why = f"{reason} The file could not be moved to {failed}: {error.strerror}."
                    account.change([each], error=why, moved_to=None, gone=False)

    def review(self) -> None:
        """Somebody may have deleted such a file, or resumed its run by hand."""
        account = self._account
        if self._options.missing_folder():
            return
        if account.count("failed"):
            with contextlib.suppress(StoreError):
                ids = account.store.read(lambda db: arrivals.mended_by_hand(db, account.id))
                if mended := [each for each in account.having("failed") if each.id in ids]:
                    account.change(mended, state="done", error=None)
        for each in (*account.having("failed"), *account.having("skipped")):
            # One that was dragged back into the folder waits there for the scanner.
            has_left = each.moved_to and not os.path.lexists(each.moved_to)
            if has_left and not os.path.lexists(self._options.folder / each.path):
                account.retire(each)

    def take_back(self, arrival: Arrival, mark: str) -> None:
        """Somebody has put it in the folder again."""
        if arrival.moved_to and not os.path.lexists(arrival.moved_to):
            with contextlib.suppress(OSError):
                _reason(Path(arrival.moved_to)).unlink()
        self._account.change([arrival], mark=mark, moved_to=None, gone=False)

    def bring_back(self, run_id: str | None = None) -> list[Group]:
        """The failed files that can be tried again, by run."""
        self.review()
        groups: dict[str, Group] = {}
        for each in self._account.having("failed"):
            if run_id not in (None, each.run_id):
                continue
            if not (each.gone or mark_of(self._options.folder / each.path)):
                self._account.retire(each)
            elif each.digest or not each.gone:  # else there is nothing left to run
                groups.setdefault(each.run_id or each.id, []).append(each)
        found = []
        for group in groups.values():
            back = list(filter(self._is_back, group))
            if len(back) < len(group):
                self._account.parted.add(group[0].run_id)
            found.append(back)
        return list(filter(None, found))

    def dismiss(self, paths: Collection[str] | None) -> int:
        """None stands for all of them."""
        failed = {each.path: each for each in self._account.having("failed")}
        if unknown := [path for path in paths or () if path not in failed]:
            raise ConfigError(
                f"{unknown[0]!r} is not among the files that failed. Give its name as it is in "
                "the `file` column of `results`."
            )
        chosen = [failed[path] for path in dict.fromkeys(failed if paths is None else paths)]
        for each in chosen:
            self._account.skip(each, f"Its failure was dismissed. {each.error}")
        return len(chosen)

    def _is_back(self, arrival: Arrival) -> bool:
        """A file that a node has taken away needs no bringing back: its run may still go on."""
        source = self._options.folder / arrival.path
        if arrival.moved_to:
            if os.path.lexists(source):  # a new version, which will take this one's place
                return False
            try:
                _move_back(Path(arrival.moved_to), source)
            except OSError:
                return False
            self._account.change([arrival], moved_to=None, gone=False)
        return True


def _free_name(failed: Path, path: str) -> Path:
    """Nothing there is ever overwritten."""
    wanted = failed / path
    numbered = (wanted.with_stem(f"{wanted.stem} ({number})") for number in itertools.count(2))
    names = itertools.chain([wanted], numbered)
    return next(name for name in names if not any(map(os.path.lexists, (name, _reason(name)))))


def _move_aside(source: Path, target: Path, reason: str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(OSError):  # a name too long for more: `results` has the reason
        _reason(target).write_text(f"{reason}\n", "utf-8", "backslashreplace")
    try:
        shutil.move(source, target)
    except OSError:  # Windows lets a file that is open be copied, and then not removed
        for made in (target, _reason(target)) if source.exists() else ():
            with contextlib.suppress(OSError):
                made.unlink()
        raise


def _move_back(aside: Path, source: Path) -> None:
    source.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(aside, source)
    with contextlib.suppress(OSError):
        _reason(aside).unlink()


def _reason(aside: Path) -> Path:
    return aside.with_name(f"{aside.name}.error.txt")
