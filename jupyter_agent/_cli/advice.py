"""The library's advice names Python's arguments. In a terminal the same things are flags."""

import re
from collections.abc import Callable

from .._core.ledger import RESUME_ADVICE


def _flag(argument: str) -> str:
    return f"--{argument.replace('_', '-')}"


# Errors quote tools and servers, whose words must stay as they are. So each pattern holds enough
# of our own sentence to match nothing else, and a test fails when that sentence is gone.
_ADVICE: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"\b(larger|or lower) Quota\((\w+)=\.\.\.\)": lambda found: f"{found[1]} {_flag(found[2])}",
    r"^(?:Quota|watch)\((\w+)=(.*)\)(?= is not (a limit|valid)\. Give )": lambda found: (
        f"{_flag(found[1])} {found[2]}"
    ),
    r"Give Quota\(usd=\.\.\.\), tokens= or budget=\.": "Give --usd or --tokens.",
    r"(of at least \w+), or None for no limit": r"\1, or none for no limit",
    r'%%agent --auto or Agent\(approve="auto"\)': "--auto",
    r'%%agent --model (\S+), Agent\("anthropic:NAME"\)': r"--model \1",
    r"Give Agent\(price=.*, or limit tokens\.": (
        "Give --usd none with --tokens N, or in a workflow's file give the agent a `price`."
    ),
    r'\b(with|raise) settings=\{"(\w+)": (?:\.\.\.|[A-Z]+)\}': (
        r"\1 `\2` in the `settings` of a workflow's agent"
    ),
    r"(Set [A-Z_]+) or pass (?:api_key|base_url)=(?=\.?$)": r"\1",
    r"(^|\)\. )Pass api_key=(?=\.?$)": r"\1Set OPENAI_BASE_URL to that server, and OPENAI_API_KEY",
    r"(?<=or its agent's, and resume)\.": " with --file.",
    r"^failed=(?= is the watched folder)": "--failed",
    r"(?<=very large tree, use )polling=True": "--polling",
    r"(?<=may still be running\.) Restart the kernel to end it\.": "",
    r" \(run\.error\.__cause__ has the traceback\)": "",
    r"(?<=Give an id from )history\(\) or runs\(\)": "`jupyter agent history`",
    r" Add it to the trigger\.": " Give it after the file, as NAME=VALUE.",
}


def reworded(message: str) -> str:
    for pattern, advice in _ADVICE.items():
        message = re.sub(pattern, advice, message)
    return message


def reworded_for_call(message: str) -> str:
    """A call cannot be resumed by itself, and the run's own error says how to go on."""
    return reworded(RESUME_ADVICE.sub("", message))
