"""How many requests some rows would take in packs, found by packing them and sending nothing."""

import itertools
import json
from collections.abc import Mapping
from typing import Any

from ..._core.usage import Usage
from ..._runtime.model.plan import Plan
from ..asking.pack_format import PackFormat
from ..asking.packing import Packer
from ..rows import Rows

_MOST_PACKS = 100


def requests_for(
    plan: Plan, rows: Rows, pack: int, outputs: Mapping[int, Any], count: int
) -> float:
    """For `count` rows like those of a sample, whose answers `outputs` has by place."""
    form = PackFormat(plan, rows)
    cells = {(at, ""): form.cells(at) if rows.is_text(at) else None for at in outputs}
    tokens = {at: len(json.dumps(each)) // 4 + 2 for at, each in outputs.items()}
    todo = list(itertools.islice(itertools.cycle(cells), min(count, _MOST_PACKS * pack)))
    packer, requests = Packer(todo, pack, form.plan, cells.get, lambda note: None), 0
    while taken := packer.take():
        requests += 1
        spent = Usage(output_tokens=sum(tokens[at] for at, _ in taken.rows))
        packer.put_back(taken, [], spent, None)
    return requests * count / (len(todo) or 1)
