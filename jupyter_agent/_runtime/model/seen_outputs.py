"""The outputs above a question that its answer may rest on, as a recording keeps them."""

import re
from collections.abc import Iterable, Sequence

from ..._core.context import Nearby, Shown
from ..run.recording import Step

_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d]\w{2,}")


def as_text(outputs: Iterable[Shown]) -> str:
    return " ".join(f"{s.code}:{s.cell}:{s.printed}:{s.displayed}:{s.error}" for s in outputs)


def _read(text: str) -> list[Shown]:
    parts = (each.split(":") for each in text.split())
    return [Shown(*each) for each in parts if len(each) == 5]


def after_edits(recorded: str, now: Nearby, prompt: str, steps: Sequence[Step]) -> list[Shown]:
    """A replay finds the cells as the turn left them.

    Where the turn has made an output outdated, Run All is bound to show another, and the old code
    cannot be run again. So such an output counts only if the model has quoted it.
    """
    seen = _read(recorded)
    cells = {each.cell for each in seen} | _ids_in(steps)
    codes = {each.code for each in seen}
    names = {word for word in _WORD.findall(_arguments(steps)) if not word[0].isdigit()}
    said = {word for step in steps for word in _WORD.findall(step.text)}
    said -= names.union(_WORD.findall(prompt))

    def counts(shown: Shown) -> bool:
        if shown.is_outdated:
            return not said.isdisjoint(set(_WORD.findall(shown.text)))
        return shown.code in codes or bool(shown.cell and shown.cell in cells)

    return list(filter(counts, now.shown(())))


def cells_named(around: Nearby, steps: Sequence[Step]) -> str:
    named = _ids_in(steps)
    return " ".join(f"{cell}:{code}" for cell, code in around.codes().items() if cell in named)


def _arguments(steps: Sequence[Step]) -> str:
    return " ".join(str(call.arguments) for step in steps for call in step.calls)


def _ids_in(steps: Sequence[Step]) -> set[str]:
    return set(re.findall(r"[\w-]+", _arguments(steps)))


def changed(recorded: str, around: Nearby) -> Shown | None:
    """The first that is no longer as the model saw it. A deleted cell tells it nothing new."""
    seen = _read(recorded)
    now = around.shown({name for s in seen for name in (s.code, s.cell)}) if seen else ()
    for code in dict.fromkeys(each.code for each in seen):
        before = [each for each in seen if each.code == code]
        cells = [each for each in now if each.code == code]
        if not cells:  # its code was edited, which counts once it shows something else
            ids = {each.cell for each in before if each.cell and not each.is_blank}
            cells = [each for each in now if each.cell in ids]
        # Several cells may have the same code, and a runner's have no ids.
        others = [each for each in cells if not any(_is_alike(old, each) for old in before)]
        if others and len(cells) - len(others) < len(before):
            return others[0]
    return None


def _is_alike(old: Shown, new: Shown) -> bool:
    pairs = [(old.printed, new.printed), (old.displayed, new.displayed), (old.error, new.error)]
    return all(then == now or not (then and now) for then, now in pairs)
