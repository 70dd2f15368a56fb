"""How several rows are written into one request, and their answers read from its reply.

A reply is short, as in `[417,"card",902,"fee"]`, or has an object for each row. No schema that
vendors enforce can make ids and answers take turns, so a model that slips is asked for objects.
"""

import contextlib
import json
import random
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..._core.model import schema_in_words
from ..._core.text import is_blank
from ..._core.usage import FREE
from ..._runtime.model.habits.json_text import EXACT
from ..._runtime.model.output import OutputType
from ..._runtime.model.plan import Plan
from ..._values.secrets import scrub
from ..rows import Rows
from .pack_replies import Reply
from .wording import with_task

_IN_TURNS = " In `answers`, give an id as a number, then its answer, then the next id, and so on."
_SPARSE = 10
"""So many numbers are free for each that is an id, so a miscopied id is seldom another's."""


class _Entries(OutputType):
    """The same for every pack, so that it is cached. It asks for no repair of a whole reply."""

    def __init__(
        self, kind: OutputType | None, most: int | None = None, *, is_short: bool = False
    ) -> None:
        whole: dict[str, Any] = dict(kind.schema) if kind else {"type": "string"}
        definitions = {"$defs": whole.pop("$defs")} if "$defs" in whole else {}
        answer = whole["properties"]["value"] if kind and kind.is_wrapped else whole
        entry = _object(id={"type": "integer"}, answer=answer)
        if is_short:
            members = answer["anyOf"] if list(answer) == ["anyOf"] else [answer]
            entry = {"anyOf": [{"type": "integer"}, *members]}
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
        self._is_self_hosted = getattr(plan.model, "price", None) is FREE
        """Then tokens cost nothing, and its server can enforce objects."""

        def worded(more: str, entries: _Entries) -> Plan:
            told = with_task(plan, rows, "Do this task for each row:", closing + more)
            return replace(told, output=entries)

        self.plan = self._with_objects = worded("", _Entries(self._kind))
        self._has_answered = False
        if not (self._is_self_hosted or (self._kind and self._kind.may_be_a_number)):
            self.plan = worded(_IN_TURNS, _Entries(self._kind, is_short=True))

    def plan_for(self, rows: int) -> Plan:
        """A small model can list entries without end, unless its server's grammar stops it.

        A paid model is not told so: its schema is cached, and some vendors refuse such a limit.
        """
        if self._is_self_hosted:
            return replace(self.plan, output=_Entries(self._kind, rows))
        return self.plan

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

    def read(self, text: str, ids: Sequence[int], plan: Plan) -> dict[int, Any]:
        """By their place in the pack, the outputs of the rows with just one entry, if valid."""
        is_short = not (self._is_self_hosted or plan is self._with_objects)
        reply, outputs = Reply(text, ids, may_be_short=is_short), {}
        for at, each in enumerate(ids):
            # A validator of the user's may raise anything. Asked alone, its row fails with that.
            with contextlib.suppress(Exception):
                (entry,) = reply.entries[str(each)]
                outputs[at] = self._output(EXACT.decode(entry)["answer"])
        self._has_answered |= bool(outputs)
        if reply.is_out_of_step or not self._has_answered:  # a server may refuse the schema, too
            self.plan = self._with_objects
        return outputs

    def _output(self, answer: Any) -> Any:
        if kind := self._kind:
            return kind.to_cells(kind.read(answer))
        if not isinstance(answer, str) or is_blank(answer):
            raise ValueError("The answer is no text.")
        return answer
