"""Labels the table with one library, in that library's environment.

python -m benchmarks.tokens.label LIBRARY PACK BASE_URL FILE
"""

import json
import sys
from pathlib import Path
from typing import Literal

from .table import LABELS, TASK, rows

MODEL = "gpt-4o-mini"


def ours(texts: list[str], pack: int, base_url: str) -> dict[str, str]:
    from jupyter_agent import Agent, Price

    agent = Agent(f"openai-chat:{MODEL}", base_url=base_url, price=Price(0.15, 0.6))
    job = agent.batch(texts, TASK + " {text}", output=Literal[tuple(LABELS)], pack=pack)
    return dict(zip(texts, job.run().output["output"], strict=True))


def lotus(texts: list[str], pack: int, base_url: str) -> dict[str, str]:
    import lotus
    import pandas as pd

    lotus.settings.configure(lm=lotus.models.LM(MODEL, api_base=base_url))
    prompt = f"{TASK} {{text}} Answer with one of: {', '.join(LABELS)}"
    table = pd.DataFrame({"text": texts}).sem_map(prompt)
    return dict(zip(table["text"], table["_map"], strict=True))


def docetl(texts: list[str], pack: int, base_url: str) -> dict[str, str]:
    from docetl.runner import DSLRunner

    Path("rows.json").write_text(json.dumps([{"text": text} for text in texts]))
    operation = {
        "name": "label",
        "type": "map",
        "prompt": TASK + " {{ input.text }}",
        "output": {"schema": {"label": f"enum[{', '.join(LABELS)}]"}},
    }
    if pack > 1:  # where it takes no enum, so the prompts name the classes
        task = f"{TASK} Answer with one of: {', '.join(LABELS)}."
        each = "{% for input in inputs %}\n{{ loop.index }}. {{ input.text }}{% endfor %}"
        operation |= {
            "prompt": task + " {{ input.text }}",
            "output": {"schema": {"label": "str"}},
            "max_batch_size": pack,
            "batch_prompt": f"For each message: {task}{each}",
        }
    step = {"name": "all", "input": "rows", "operations": ["label"]}
    config = {
        "default_model": MODEL,
        "default_lm_api_base": base_url,
        "bypass_cache": True,
        "datasets": {"rows": {"type": "file", "path": "rows.json"}},
        "operations": [operation],
        "pipeline": {"steps": [step], "output": {"type": "file", "path": "labelled.json"}},
    }
    DSLRunner(config, max_threads=4).load_run_save()
    return {row["text"]: row.get("label") for row in json.loads(Path("labelled.json").read_text())}


if __name__ == "__main__":
    library, pack, base_url, file = sys.argv[1:]
    Path(file).write_text(json.dumps(globals()[library](list(rows()), int(pack), base_url)))
