"""The tokens that 1,000 rows of 77 classes take here, in LOTUS and in DocETL. It needs tiktoken.

python -m benchmarks.tokens [--lotus PYTHON] [--docetl PYTHON]

Each PYTHON is that of an environment with lotus-ai==1.2.4 or docetl==0.3.0.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..measuring import ROOT, print_table
from .server import ENCODING, Counter
from .table import rows

NAMES = {"ours": "jupyter_agent", "lotus": "LOTUS", "docetl": "DocETL"}
CASES = [
    *(("ours", 1, False), ("lotus", 1, False), ("docetl", 1, False)),
    *((library, 25, skips) for skips in (False, True) for library in ("ours", "docetl")),
]


def measure(python: str, library: str, pack: int, skips: bool) -> list[int]:
    """Requests, input and output tokens, and the rows with a wrong label and with none."""
    with Counter(skips) as server, tempfile.TemporaryDirectory() as home:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        file = Path(home, "labels.json")
        settings = {
            **dict.fromkeys(["HOME", "JUPYTER_AGENT_HOME"], home),  # so no cache has an answer
            "PYTHONPATH": str(ROOT),
            "OPENAI_API_KEY": "unused",
            "OPENAI_BASE_URL": server.base_url,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        command = [python, "-m", "benchmarks.tokens.label", library, str(pack), server.base_url]
        done = subprocess.run(
            [*command, file], cwd=home, env=os.environ | settings, capture_output=True, text=True
        )
        server.shutdown()
        if done.returncode:
            sys.exit(done.stderr[-3000:])
        labels = json.loads(file.read_text())
    wrong = sum(labels.get(text) not in (label, None) for text, label in rows().items())
    missing = sum(labels.get(text) is None for text in rows())
    counts = [server.requests, server.input_tokens, server.output_tokens, wrong, missing]
    print(library, pack, *["skips"] * skips, *counts, file=sys.stderr)
    return counts


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    for peer in ("--lotus", "--docetl"):
        parser.add_argument(peer, metavar="PYTHON", type=os.path.abspath)
    pythons = {"ours": sys.executable, **vars(parser.parse_args())}
    cases = [case for case in CASES if pythons[case[0]]]
    with ThreadPoolExecutor(4) as pool:  # nothing is timed
        measured = pool.map(lambda case: measure(pythons[case[0]], *case), cases)
        found = dict(zip(cases, measured, strict=True))
    head = ["", "Rows a request", "Requests", "Input tokens", "Output tokens", "Wrong", "Missing"]
    table = [
        [NAMES[library] + ", a row skipped" * skips, str(pack), *(f"{each:,}" for each in counts)]
        for (library, pack, skips), counts in found.items()
    ]
    print_table(head, table)
    print(f"The rows' own text is {sum(len(ENCODING.encode(text)) for text in rows()):,} tokens.")
    tokens = {case[:2]: counts[1] for case, counts in found.items() if not case[2]}
    alone, packed = tokens["ours", 1], tokens["ours", 25]
    targets = {
        "no more than LOTUS": alone <= tokens.get(("lotus", 1), alone),
        "no more than DocETL in packs": packed <= tokens.get(("docetl", 25), packed),
        "a tenth in packs": packed <= alone / 10,
        "every row right": not any(sum(c[3:]) for case, c in found.items() if case[0] == "ours"),
    }
    for target in (target for target, is_met in targets.items() if not is_met):
        print(f"Missed: {target}.")
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main())
