"""The commands and their flags."""

import argparse
import contextlib
import json
import math
import sys
from typing import Any, NoReturn

from .._core.errors import ConfigError
from .._core.quota import Quota

_LIMITS = {
    "usd": "dollars",
    "steps": "model requests",
    "tool_calls": "tool calls",
    "tokens": "input and output tokens",
    "seconds": "seconds, not counting waits for your answer",
    "concurrency": "requests and tools at once",
    "depth": "levels of sub-agents",
    "files": "files read",
}
_EXIT_CODES = (
    "exit codes: 0 succeeded, 1 failed, 2 wrong command or set-up, 3 a limit ran out, "
    "130 Ctrl-C, 141 stdout was closed, 143 SIGTERM"
)


class UsageError(ConfigError):
    """The command line is wrong."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def parse(words: list[str], *, as_json: bool) -> argparse.Namespace:
    top, commands = _parsers()
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        if words and words[0] in commands:  # so that flags may stand between the other words
            own = commands[words[0]]
            return (own.parse_args if "--" in words else own.parse_intermixed_args)(words[1:])
        return top.parse_args(words or ["--help"])


def quota_of(options: argparse.Namespace) -> Quota:
    given = {name: getattr(options, f"limit_{name}", ...) for name in _LIMITS}
    return Quota(**{name: value for name, value in given.items() if value is not ...})


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    top = _Parser(
        prog="jupyter agent",
        description="Quota-limited agents and workflows, without a kernel.",
        epilog=_EXIT_CODES,
        allow_abbrev=False,
    )
    listed = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, about: str, usage: str = "") -> _Parser:
        parser = listed.add_parser(
            name,
            help=about,
            description=f"{about[0].upper()}{about[1:]}.",
            usage=f"%(prog)s [options] {usage}",
            epilog=_EXIT_CODES,
            allow_abbrev=False,
        )
        parser.set_defaults(command=name, module=module)
        parser.add_argument("--json", action="store_true", help="write nothing but JSON to stdout")
        return parser

    ask = command("ask", ".talking", "ask an agent that can run Python here", "[PROMPT ...]")
    ask.add_argument("prompt", nargs="*", metavar="PROMPT", help="what is piped in follows it")

    chat = command("chat", ".talking", "talk with that agent, turn by turn", "[NAME]")
    chat.add_argument("name", nargs="?", metavar="NAME", help="give the name again later to go on")
    chat.add_argument("--new", action="store_true", help="start the named chat afresh")

    run = command("run", ".flows", "run a workflow", "FILE [NAME=TEXT | NAME:=JSON ...]")
    run.add_argument("file", metavar="FILE", help="JSON or YAML that declares its agents")
    run.add_argument(
        "trigger",
        nargs="*",
        type=_trigger_value,
        default=[],
        metavar="NAME=TEXT",
        help="the value of {{trigger.NAME}}; NAME:=JSON gives a number, a list or the like",
    )

    watch = command("watch", ".flows", "run a workflow for each new file", "FILE FOLDER")
    _add_watching(watch)

    resume = command("resume", ".resuming", "go on with a run that did not finish", "ID")
    resume.add_argument("id", metavar="ID", help="from `jupyter agent history`")
    resume.add_argument("--file", help="go on with this workflow file, and not the stored one")
    resume.add_argument("--base-url", metavar="URL", help="the model's server, if it has moved")

    history = command("history", ".reports", "list the stored runs")
    history.add_argument(
        "--last", type=_count, default=20, metavar="N", help="how many (20), or `all`"
    )

    command("setup", ".setup", "choose the default model, and give its key")
    doctor = command("doctor", ".reports", "check the set-up")

    for parser in (ask, chat, run, watch, resume, doctor):
        about = "for agents that name none" if parser in (run, watch) else "such as ollama:qwen3"
        parser.add_argument("--model", metavar="M", help=f"the model, {about}")
    for parser in (ask, chat):
        about = "run code without asking, where it can change no file and has no network"
        parser.add_argument("--sandbox", action="store_true", help=about)
    resume.set_defaults(sandbox=False)  # a run that was in the sandbox stays there
    run.set_defaults(on_change=None)
    for parser in (watch, resume):
        about = "keep or redo a finished node that has changed, without asking"
        parser.add_argument("--on-change", choices=("keep", "redo"), help=about)
    for parser in (ask, chat, run, watch, resume):
        parser.add_argument("--auto", action="store_true", help="run code and tools without asking")
        limits = parser.add_argument_group("limits", "Each takes a number, or `none` for no limit.")
        for name, about in _LIMITS.items():
            if (parser, name) != (watch, "depth"):  # which there counts subfolders
                limits.add_argument(
                    f"--{name.replace('_', '-')}",
                    dest=f"limit_{name}",
                    type=_limit,
                    default=...,
                    metavar="N",
                    help=about,
                )
    return top, dict(listed.choices)


def _add_watching(parser: _Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="JSON or YAML that declares its agents")
    parser.add_argument("folder", metavar="FOLDER", help="made if it is missing")
    group = parser.add_argument_group("watching")
    add = group.add_argument
    add("--pattern", action="append", metavar="P", help="such as '*.jpg', in quotes; repeatable")
    add("--depth", type=int, default=2, metavar="N", help="levels of subfolders (2)")
    add("--settle", type=float, default=1.0, metavar="S", help="seconds a file must not change (1)")
    add("--existing", action="store_true", help="also take files from before the first watch")
    add("--batch", type=int, metavar="N", help="files for each run")
    add("--duration", type=float, metavar="S", help="after S seconds, finish the queue and end")
    add("--failed", metavar="FOLDER", help="move each file that failed there")
    add("--polling", action="store_true", help="for a network drive")
    add("--skip-duplicates", action="store_true", help="skip content that was already processed")
    add = group.add_mutually_exclusive_group().add_argument
    add("--retry-failed", action="store_true", help="first retry the files that failed")
    add("--dismiss-failed", action="store_true", help="first give up on the files that failed")


def _limit(word: str) -> float | None:
    if word.lower() == "none":
        return None
    with contextlib.suppress(ValueError):
        if 0 <= (number := float(word)) < math.inf:
            return int(number) if number.is_integer() else number
    raise argparse.ArgumentTypeError(f"{word!r} is not a limit. Give 0 or more, or none")


def _count(word: str) -> int:
    if word == "all":
        return sys.maxsize
    if not word.isdecimal() or not int(word):
        raise argparse.ArgumentTypeError(f"{word!r} is not a count. Give 1 or more, or all")
    return int(word)


def _trigger_value(word: str) -> tuple[str, Any]:
    name, equals, value = word.partition("=")
    if not equals or not name.removesuffix(":"):
        raise argparse.ArgumentTypeError(f"{word!r} needs a name, as in region=north or top:=5")
    if not name.endswith(":"):
        return name, value
    try:
        return name[:-1], json.loads(value)
    except (ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(
            f"the value of {name[:-1]} is not JSON ({error}). For text, use = and not :="
        ) from None
