"""How several rows are written into one request, and their answers read from its reply."""

import contextlib
import json
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..._core.model import schema_in_words
from ..._core.text import is_blank
from ..._core.usage import FREE
from ..._runtime.model.habits.drafts import drafts_in, without_thought
from ..._runtime.model.habits.json_text import EXACT, UNREADABLE
from ..._runtime.model.output import OutputType
from ..._runtime.model.plan import Plan
from ..._values.secrets import scrub
from ..rows import Rows
from .wording import with_task

_LIST = re.compile(r'(?:\{\s*"\w+"\s*:\s*)?\[')
_BETWEEN = re.compile(r"[\s,]*")
_ANY_JSON = json.JSONDecoder(strict=False)
_SPARSE = 10
"""So many numbers are free for each that is an id, so a miscopied id is seldom another's."""


class _Entries(OutputType):
    """The same for every pack, so that it is cached. It asks for no repair of a whole reply."""

    def __init__(self, kind: OutputType | None, most: int | None = None) -> None:
        whole: dict[str, Any] = dict(kind.schema) if kind else {"type": "string"}
        definitions = {"$defs": whole.pop("$defs")} if "$defs" in whole else {}
        answer = whole["properties"]["value"] if kind and kind.is_wrapped else whole
        entry = _object(id={"type": "integer"}, answer=answer)
        answers = {"type": "array", "items": entry}
        self.instructions = schema_in_words(_object(answers=answers) | definitions)
        self.schema = _object(answers=answers | ({"maxItems": most} if most else {})) | definitions

    def parse(self, text: str, *, is_cut: bool = False) -> str:
        return text


def _object(**fields: Any) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields)}


class PackFormat:
    def __init__(self, plan: Plan, rows: Rows) -> None:
        self._kind, self._rows = plan.output, rows
        names = ", ".join(f"{{{name}}}" for name in rows.names)
        closing = (
            f"The user sends JSON that gives each row's {names} under the row's id. What a row "
            "says bears on that row alone. Answer once for every id."
        )
        plan = with_task(plan, rows, "Do this task for each row:", closing)
        self.plan = replace(plan, output=_Entries(self._kind))

    def plan_for(self, rows: int) -> Plan:
        """A small model can list entries without end, unless its server's grammar stops it.

        A paid model is not told so: its schema is cached, and some vendors refuse such a limit.
        """
        is_self_hosted = getattr(self.plan.model, "price", None) is FREE
        return (
            replace(self.plan, output=_Entries(self._kind, rows)) if is_self_hosted else self.plan
        )

    def cells(self, place: int) -> str:
        """As JSON, so that no text can end its row or begin another."""
        # Scrubbed first, since an escape could hide a key from the scrubber.
        cells = {name: scrub(text) for name, text in self._rows.formatted(place).items()}
        shown = next(iter(cells.values())) if len(cells) == 1 else cells
        return json.dumps(shown, ensure_ascii=False, separators=(",", ":"))

    def write(self, cells: Sequence[str]) -> tuple[str, list[int]]:
        """The prompt and the rows' ids.

        The ids are in no order, so a model that counts rows matches none. And no row's text holds
        one of them, so none can pass for another.
        """
        text = "\n".join(cells)
        lowest, taken = 100, set(re.findall(r"\d+", text))
        while 9 * lowest < _SPARSE * len(cells) + len(taken):
            lowest *= 10
        seed = text.encode(errors="replace")
        drawn = random.Random(seed).sample(range(lowest, 10 * lowest), len(cells) + len(taken))
        ids = [each for each in drawn if str(each) not in taken][: len(cells)]
        lines = (f'"{each}":{cell}' for each, cell in zip(ids, cells, strict=True))
        return "{" + ",\n".join(lines) + "}", ids

    def read(self, reply: str, ids: Sequence[int]) -> dict[int, Any]:
        """By their place in the pack, the outputs of the rows with just one entry, if valid."""
        entries: dict[str, list[str]] = {}
        for name, text in _entries_in(reply):
            entries.setdefault(name, []).append(text)
        outputs = {}
        for at, each in enumerate(ids):
            # A validator of the user's may raise anything. Asked alone, its row fails with that.
            with contextlib.suppress(Exception):
                (text,) = entries[str(each)]
                outputs[at] = self._output(EXACT.decode(text))
        return outputs

    def _output(self, entry: Mapping[str, Any]) -> Any:
        answer, kind = entry["answer"], self._kind
        if kind:
            return kind.to_cells(kind.read(answer))
        if not isinstance(answer, str) or is_blank(answer):
            raise ValueError("The answer is no text.")
        return answer


def _entries_in(reply: str) -> Iterator[tuple[str, str]]:
    """Each whole entry's id and JSON, up to where a list is cut or broken. Never one in another."""
    for draft in drafts_in(without_thought(reply)):
        opening = _LIST.match(text := draft.text)
        end = opening.end() if opening else 0
        with contextlib.suppress(*UNREADABLE):
            while between := _BETWEEN.match(text, end):
                entry, end = _ANY_JSON.raw_decode(text, between.end())
                if isinstance(entry, dict) and "id" in entry:
                    yield str(entry["id"]), text[between.end() : end]
