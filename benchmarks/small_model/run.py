"""Ask a local model questions about public tables through `%%agent`, and grade its answers.

    python benchmarks/small_model/run.py SET [--model M] [--plain | --smolagents] [--only TABLE ...]

Each question gets freshly loaded data and a fresh chat. docs/small-model.md credits the tables.
"""

import argparse
import contextlib
import io
import os
import re
import statistics
import tempfile
import time

import held_out
import pandas as pd
import steps
import tuning
from grade import is_right
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

SETS = {
    "tuning": tuning.TABLES,
    "held-out": held_out.TABLES,
    "steps-tuning": steps.TUNING,
    "steps-held-out": steps.HELD_OUT,
}
STEPS, TOKENS = 4, 400  # for a question and for a reply, since a model that is lost repeats itself
# A capable model goes on to explain itself with other numbers, which would count as hedging.
FIRST_SENTENCE = re.compile(r".*?(?:[.!?](?=\s)|\n\n(?<!:\n\n)|\Z)", re.DOTALL)


def ask_ours(shell, question):
    """The answer, the steps, the tokens and the code."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        shell.run_cell(
            f"%%agent --auto --new --steps {STEPS} -o run\n{question}", store_history=True
        )
    run = shell.user_ns["run"]
    codes = [item.arguments.get("code") for item in run.items if item.type == "tool_call"]
    answer = run.text if run.state == "succeeded" else type(run.error).__name__
    return answer, run.usage.requests, run.usage.tokens, codes


def ask_peer(shell, question):
    from peer import ask_smolagents

    return ask_smolagents(os.environ["JUPYTER_AGENT_MODEL"], shell.user_ns, question, STEPS, TOKENS)


def rivals_of(expected, namespace):
    name = expected[0] if isinstance(expected, list) else expected
    if not isinstance(name, str):
        return set()
    frames = [each for each in namespace.values() if isinstance(each, pd.DataFrame)]
    columns = [set(column.dropna()) for frame in frames for _, column in frame.items()]
    return {value for values in columns if name in values for value in values}


def measure(tables, ask, *, first_sentence):
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.run_line_magic("load_ext", "jupyter_agent")
    shell.run_line_magic("config", "JupyterAgent.recent_cells = 1")  # not other tables' cells
    if first_sentence:
        shell.run_line_magic("config", f"JupyterAgent.settings = {{'max_tokens': {TOKENS}}}")
    scores, times, requests, tokens = {}, [], [], []
    for table, (setup, questions) in tables.items():
        for question, solution in questions.items():
            shell.reset()
            shell.run_cell(setup, store_history=True).raise_error()
            expected = eval(solution, dict(shell.user_ns))
            rivals = rivals_of(expected, shell.user_ns)
            started = time.perf_counter()
            answer, taken, used, codes = ask(shell, question)
            times.append(seconds := time.perf_counter() - started)
            requests.append(taken)
            tokens.append(used)
            graded = FIRST_SENTENCE.match(answer.strip())[0] if first_sentence else answer
            scores.setdefault(table, []).append(
                right := is_right(graded, expected, question, rivals)
            )
            print(f"{'right' if right else 'WRONG'} {seconds:5.1f} s {used:6,} tokens", end="  ")
            print(f"{question}  [{expected}]")
            print(*(f"    {str(each)[:600]!r}" for each in (*codes, answer)), sep="\n", flush=True)
    print(", ".join(f"{table} {sum(each)}/{len(each)}" for table, each in scores.items()))
    total = sum(map(sum, scores.values()))
    print(
        f"{total} of {len(times)} right ({total / len(times):.0%}). Per question: "
        f"median {statistics.median(times):.1f} s, longest {max(times):.1f} s, "
        f"{statistics.mean(requests):.1f} steps, {statistics.mean(tokens):,.0f} tokens."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--plain", action="store_true", help="without the harness")
    parser.add_argument("--model", default="local")
    parser.add_argument("--smolagents", action="store_true", help="in place of %%%%agent")
    parser.add_argument("--only", nargs="+", metavar="TABLE")
    options = parser.parse_args()
    tables = SETS[options.set]
    if unknown := set(options.only or ()) - set(tables):
        parser.error(f"no table {min(unknown)!r}; choose from {', '.join(tables)}")
    with tempfile.TemporaryDirectory() as home:  # no stored reply may stand in for the model
        os.environ.update(JUPYTER_AGENT_HOME=home, IPYTHONDIR=home)
        os.environ.update(JUPYTER_AGENT_MODEL=options.model, MPLBACKEND="agg")
        if options.plain:
            from jupyter_agent._agents import spec

            spec.adapt = lambda plan: plan
        chosen = {name: tables[name] for name in options.only or tables}
        ask = ask_peer if options.smolagents else ask_ours
        measure(chosen, ask, first_sentence=options.set.startswith("steps"))


if __name__ == "__main__":
    main()
