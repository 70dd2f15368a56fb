"""A pilot on the embedded model, alone and in packs.

python -m benchmarks.tokens.pilot
"""

import os
import tempfile
from typing import Literal

from jupyter_agent import Agent

from .table import TROUBLES, rows

PROMPT = "What is the trouble in this bank customer's message? {text}"


def main() -> None:
    table = [
        {"text": text, "known": next(filter(label.endswith, TROUBLES))}
        for text, label in rows().items()
    ]
    job = Agent("local").batch(table, PROMPT, output=Literal[tuple(TROUBLES)], pack=6)
    job.pilot(24, labels="known")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["JUPYTER_AGENT_HOME"] = home  # so no store has an answer
        main()
