"""`ask` and `chat`."""

import contextlib
import functools
import importlib
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

from .._api.agent import Agent
from .._api.chat import Chat
from .._core.errors import ConfigError
from .._core.items import UserMessage
from .._core.text import counted, one_line
from .._runtime.shell import is_terminal
from .._values.text_files import NOT_TEXT, decode
from ..tools import python
from .arguments import UsageError, quota_of
from .keyboard import END_OF_INPUT, NO_INPUT, more_comes
from .terminal import Terminal

INSTRUCTIONS = (
    "You are an assistant in the user's terminal. Use the python tool to compute, and to read the "
    "files in the working folder, and never guess a value. Answer briefly, in plain text."
)
# The notebook's own says that the data is already loaded.
DESCRIPTION = (
    "Run Python in the user's working folder, with pandas installed. Variables last from call to "
    "call. Returns the last expression's value, and what was printed."
)
MOST_BYTES = 2_000_000
"""Of a prompt on stdin."""

_SILENT_SECONDS = 2.0
_PASTE_SECONDS = 0.02


def make_agent(options: Namespace) -> Agent:
    tool = python(namespace={"__name__": "__main__"}, sandbox=options.sandbox)
    return Agent(
        instructions=INSTRUCTIONS,
        tools=[replace(tool, spec=replace(tool.spec, description=DESCRIPTION))],
        approve="auto" if options.auto else None,
    )


def ask(terminal: Terminal, options: Namespace) -> int:
    quota = quota_of(options)
    words = " ".join(word for word in options.prompt if word != "-")
    piped = "" if is_terminal(0) and "-" not in options.prompt else _all_input(terminal)
    prompt = "\n\n".join(filter(str.strip, [words, piped]))
    if not prompt:
        raise UsageError('There is no prompt. Pipe one in, or give it: jupyter agent ask "..."')
    return terminal.attend(lambda: make_agent(options).run(prompt, quota=quota))


def chat(terminal: Terminal, options: Namespace) -> int:
    quota = quota_of(options)
    talk = make_agent(options).chat(options.name)
    if options.new:
        talk.clear()
    has_person = is_terminal(0) and terminal.screen.err.is_terminal
    if has_person:
        terminal.offers_resume = False  # the next turn goes on from it
        terminal.has_next_turn = True
        _greet(terminal, talk)
    for prompt in filter(str.strip, _typed(terminal) if has_person else _piped_lines()):
        code = terminal.attend(functools.partial(talk.run, prompt, quota=quota))
        if terminal.signals.ending:
            return terminal.interrupted()
        if terminal.screen.out.error or (code and not has_person):
            return code
    return 0


def _greet(terminal: Terminal, talk: Chat) -> None:
    say = terminal.screen.say
    settings = terminal.settings()
    model = settings.chosen_model or settings.model
    say(f"Chat with {model}. Ctrl-C stops a turn, and {END_OF_INPUT} ends the chat.")
    if asked := [item.text for item in talk.items if isinstance(item, UserMessage)]:
        say(f"This chat has {counted(len(asked), 'turn')}. The last was: {one_line(asked[-1], 80)}")


def _typed(terminal: Terminal) -> Iterator[str]:
    while True:
        with terminal.screen.handed_back():
            with contextlib.suppress(ImportError):
                importlib.import_module("readline")  # which gives input() its editing keys
            try:
                print(file=sys.stderr)
                lines = [input("> ")]
                while more_comes(_PASTE_SECONDS):  # lines pasted together are one turn
                    lines.append(input("  "))
            except EOFError:
                print(file=sys.stderr)
                return
            except KeyboardInterrupt:
                if terminal.signals.ending:
                    raise
                print(f"\n{END_OF_INPUT} ends the chat.", file=sys.stderr)
                continue
        yield "\n".join(lines).strip()


def _piped_lines() -> Iterator[str]:
    while sys.stdin and (line := sys.stdin.buffer.readline(MOST_BYTES + 1)):
        yield _decoded(line).strip()


def _all_input(terminal: Terminal) -> str:
    if not sys.stdin:
        return ""
    waiting = f"Waiting for stdin to end. If nothing is to come, add {NO_INPUT}."
    hint = threading.Timer(_SILENT_SECONDS, terminal.screen.say, [waiting])
    hint.start()
    try:
        first = sys.stdin.buffer.read(1)
    finally:
        hint.cancel()
    return _decoded(first and first + sys.stdin.buffer.read(MOST_BYTES)).strip("\n")


def _decoded(data: bytes) -> str:
    if len(data) > MOST_BYTES:
        raise ConfigError(
            f"The prompt on stdin is over the limit of {MOST_BYTES:,} bytes. Save it as a file, "
            "and name that in the prompt."
        )
    try:
        return decode(data).replace("\r\n", "\n")
    except UnicodeError:
        raise ConfigError(f"What came on stdin {NOT_TEXT}") from None
