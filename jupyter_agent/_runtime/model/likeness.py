"""Whether a recording still answers a question. Each function gives what differs, or nothing."""

import re
from collections.abc import Mapping, Sequence

from ..._core.context import Nearby
from ..._core.items import Attachment
from ..._core.record import RunRecord
from ..._core.text import is_blank, listed, one_line
from ..._core.tool import Tool
from ..run.recording import Call, Found, Recording, Step
from . import digests, seen_outputs

TURNS_KEPT = 100
# Fewer than are kept, so that deleting one brings no unknown one into view.
_TURNS_COMPARED = 50
_CELLS_COMPARED = 25


def in_question(found: Found, now: Recording, around: Nearby, *, any_model: bool) -> str:
    """What is known before the first step. `any_model` means that the user has chosen none."""
    then, travels = found.recording, found.place == "folder"
    if then.key != now.key:
        return "the prompt has changed"
    if then.model != now.model and not (travels and any_model):
        return f"the model is {now.model}, and was {then.model}"
    names = [n for n in {**then.setup, **now.setup} if then.setup.get(n) != now.setup.get(n)]
    if parts := [name for name in names if not (travels and name == digests.SERVER)]:
        return f"{listed(parts, 5)} changed"
    used_tools = any(step.calls for step in then.steps)
    before, turns = then.turns.split(), now.turns.split()[-_TURNS_COMPARED:]
    # A turn that has gone tells the model nothing new. But "Why?" is about the one just before.
    follows = before[-1:] == turns[-1:] or (used_tools and bool(now.cell) and then.cell == now.cell)
    if not (follows and set(turns) <= set(before)):
        return "an earlier turn of the chat has changed"
    if found.place == "other" and (then.turns != now.turns or around_it(then, around)):
        return "it was another notebook's"
    # With no result to check it by, the answer may well be about the code.
    if not used_tools and not set(around.code[-_CELLS_COMPARED:]) <= set(then.code.split()):
        return "the code above it has changed"
    if cell := seen_outputs.changed(then.outputs, around):
        return f"the output of `{cell.title}` has changed"
    return ""


def around_it(then: Recording, now: Nearby) -> str:
    """What does not stop a replay, but is worth a note."""
    above, *below = then.notes.split() or [""]
    if above and now.notes_above and (above != now.notes_above or set(below) - {*now.notes_below}):
        return "The notes around this cell have"
    return "The code above this cell has" if set(then.code.split()) != set(now.code) else ""


def in_answer(rest: Sequence[Step]) -> str:
    """Earlier releases recorded an empty reply as an answer."""
    is_empty = all(is_blank(step.text) and not step.calls for step in rest)
    return "the recorded reply is empty" if is_empty and rest[-1].finish != "interrupted" else ""


def in_results(then: Step, made: Step, record: RunRecord, tools: Mapping[str, Tool]) -> str:
    """`made` is the same step, as this run made it."""
    for old, new in zip(then.calls, made.calls, strict=True):
        result, tool = record.results.get(new.id), tools.get(new.name)
        if old.decision.skipped:
            continue
        if tool and tool.travels and result and not result.error and old.decision.result:
            continue  # only its number in this store differs
        stood_in = result and result.text == old.decision.result
        gave, _ = digests.of_result(result, tool if old.drew else None)
        if not stood_in and gave != old.gave:
            if result and result.error:
                return f"`{new.name}` failed with: {one_line(result.error).rstrip('.')}"
            return f"`{new.name}` gave another result"
        if result and (stood_in or old.drew) and not drew_alike(old, result.attachments):
            return f"`{new.name}` drew another picture"
    return ""


def drew_alike(old: Call, pictures: Sequence[Attachment]) -> bool:
    """For a result whose text is the same, and so says that there are as many."""
    if not (pictures and old.gave):
        return True
    if old.drew:
        drew = digests.of_pictures(pictures)
        return drew == old.drew or drew.split()[0] != old.drew.split()[0]
    # The model was sent none, or an earlier release has them in the result's digest.
    text, failed = old.decision.result or "", old.decision.failed
    return old.gave in (digests.of_text(text, failed, each) for each in ((), pictures))


def in_data(then: Step, now: Mapping[str, str], prompt: str, *, is_all: bool) -> str:
    """`is_all` means that the reply rests on every variable, so that a new one counts."""
    if then.data is None:
        return "" if then.calls or then.finish == "interrupted" else "its data was not recorded"
    # Where there are calls, a name that is only mentioned may be one that they are to make.
    names = now.keys() & then.data.keys()
    if is_all:
        names = now.keys() | (then.data.keys() & re.findall(r"\w+", f"{prompt} {then.text}"))
    changed = sorted(
        name for name in names if not digests.is_alike(then.data.get(name), now.get(name))
    )
    if not changed:
        return ""
    verb = "has" if len(changed) == 1 else "have"
    return f"{listed([f'`{name}`' for name in changed], 5)} {verb} changed"
