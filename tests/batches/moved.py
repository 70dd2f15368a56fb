"""The same tools as a file and as a kernel compile them."""

import ast
import itertools
from pathlib import Path

from jupyter_agent._runs.registry import RUNS
from tests.batches.cells import cell

_cells = itertools.count()
# Python compiles `math.floor(x)` in another way when it sees the import.
TOOLS = [
    "import math\ndef rate(): return math.floor(1.5)",
    "import math\ndef down(x): return math.floor(x)\ndef rate(): return down(1.5)",
    "import math\nways = {\n  'down': lambda x: math.floor(x),\n}\n"
    "def rate(): return ways['down'](1.5)",
    "from __future__ import annotations\nimport math\nclass Rates:\n"
    "  @staticmethod\n  def rate(): return math.floor(1.5)\nrate = Rates.rate",
]
_TRIED = """def read(found):
    try:
        found.append(1)
@
def rate():
    try:
        read(found := [])
    except ValueError:
        found.append(2)
    return found[-1]
"""
IN_TRY = _TRIED.replace("@", "        int('')\n    except ValueError:\n        pass")
IN_ELSE = _TRIED.replace("@", "    except ValueError:\n        pass\n    else:\n        int('')")


def in_file(source):
    RUNS.start_afresh()
    return cell(source)["rate"]


def in_kernel(source, *, has_source=True):
    """IPython compiles each statement on its own."""
    RUNS.start_afresh()
    path, space, flags = Path(f"kernel{next(_cells)}.py").absolute(), {"__name__": "cells"}, 0
    if has_source:
        path.write_text(source)
    for statement in ast.parse(source).body:
        exec(code := compile(ast.Module([statement], []), str(path), "exec", flags), space)
        flags = code.co_flags
    return space["rate"]
