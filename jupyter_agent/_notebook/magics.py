"""`%%agent` and `%agent`."""

import argparse
import itertools
import keyword
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand

from .._api.agent import Agent
from .._core.errors import ConfigError
from .._core.quota import Quota
from .._core.text import counted, uncoloured
from .._core.tool import Tool
from .._doctor import doctor
from .._runs.config import JupyterAgent
from .._runs.host import current_host
from .._runs.run import Run
from .._runs.verbs import read_start, run_background, run_blocking
from .._runtime.processes.fork.support import require_support
from .agent import NotebookChat, agent_of
from .kernel_host import KernelHost

_NO_PYTHON = (
    "This agent's tools do not include python, so %%agent cannot see your variables or compute "
    "from them. To allow that, add python() from jupyter_agent.tools to its tools."
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        usage = " ".join(uncoloured(self.format_usage()).split())
        raise UsageError(f"{message}. The question goes on the next lines; {usage}")


def _parser() -> _Parser:
    parser = _Parser(prog="%%agent", add_help=False, allow_abbrev=False)
    parser.add_argument("--model", metavar="M")
    parser.add_argument("--usd", metavar="X", type=float)
    parser.add_argument("--steps", metavar="N", type=int)
    for flag in ("--auto", "--sandbox", "--background", "--new"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("-o", metavar="NAME", dest="name")
    return parser


@dataclass
class _Variable:
    """Follows its run through clicks, until the name is given to something else."""

    namespace: dict[str, Any]
    name: str
    run: Run | None = None

    def __call__(self, run: Run) -> None:
        if self.run is None or self.namespace.get(self.name) is self.run:
            self.namespace[self.name] = self.run = run


class AgentMagics:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self._notebook = agent_of(shell)

    @no_var_expand
    def ask(self, line: str, cell: str) -> None:
        """Take one turn of this notebook's chat, with the `python` tool.

        %%agent [--model M] [--usd X] [--steps N] [--auto | --sandbox] [--background] [--new]
                [-o NAME]

        --model M     The model for this turn.
        --usd X       The most that this turn may cost.
        --steps N     The most model requests that it may make.
        --auto        Run the model's code, and make its changes to cells, without asking.
        --sandbox     Run it without asking on a copy of your variables, to apply or discard.
        --background  Leave the notebook usable while it works.
        --new         Start the chat afresh.
        -o NAME       Bind the Run to a variable, however it ends.
        """
        options = _parser().parse_args(_split(line))
        name = options.name
        if name is not None and (not name.isidentifier() or keyword.iskeyword(name)):
            raise UsageError(f"-o needs a variable's name, and {name!r} is not one.")
        if options.sandbox:
            if options.auto:
                raise UsageError("Choose --auto or --sandbox. The sandbox needs no approvals.")
            require_support()
        limits = {key: getattr(options, key) for key in ("usd", "steps")}
        quota = Quota(**{key: value for key, value in limits.items() if value is not None})
        host = current_host()
        work = self._notebook.turn(
            cell.strip(),
            self._notebook.conversation,
            agent=self._agent_for(options, host.settings()),
            afresh=options.new,
            in_cell=True,
            sandbox=options.sandbox,
        )
        start = replace(read_start(quota=quota), bind=name and _Variable(self.shell.user_ns, name))
        run = (run_background if options.background else run_blocking)(work, start)
        if not host.shows_cards and not options.background:
            print(run.text)

    @no_var_expand
    def manage(self, line: str) -> Any:
        """Manage this notebook's agent.

        %agent setup           Choose the default model, and give its key.
        %agent use EXPR        Make an Agent of yours the one that %%agent asks.
        %agent record FOLDER   Keep the replies in a folder beside the notebook, and use them.
        %agent chat            Return the chat.
        %agent doctor          Check the set-up, and look for signs of a runaway.
        """
        command, _, rest = line.strip().partition(" ")
        commands: dict[str, Callable[[], Any]] = {
            "setup": _set_up,
            "chat": lambda: NotebookChat(self._notebook),
            "doctor": lambda: doctor(self._notebook.agent),
        }
        if command == "use" and rest.strip():
            return self._use(rest.strip())
        if command == "record" and rest.strip():
            return _record(rest.strip())
        if command in commands and not rest.strip():
            return commands[command]()
        choices = ", ".join(f"%agent {each}" for each in ["use EXPR", "record FOLDER", *commands])
        raise UsageError(
            f"Use one of {choices}. To ask, start a cell with %%agent on its own line."
        )

    def _use(self, expression: str) -> None:
        agent = self.shell.ev(expression)
        if not isinstance(agent, Agent):
            raise ConfigError(
                f"`{expression}` is {type(agent).__name__}, and %agent use needs an Agent, "
                "as in %agent use Agent(quota=Quota(usd=5))."
            )
        self._notebook.use(agent)
        tools = self._notebook.agent._parts.tools
        if not any(isinstance(each, Tool) and each.name == "python" for each in tools):
            print(_NO_PYTHON, file=sys.stderr)

    def _agent_for(self, options: argparse.Namespace, settings: JupyterAgent) -> Agent:
        agent = self._notebook.agent
        agent = agent._on(options.model, settings) if options.model else agent
        return agent._with(approve="auto") if options.auto else agent


def _set_up() -> None:
    from .setup import in_cell  # which loads the providers

    in_cell()


def _record(line: str) -> None:
    from .._runs.recordings import record_in

    name = " ".join(itertools.takewhile(lambda word: not word.startswith("#"), _split(line)))
    if not name:
        raise UsageError("Name a folder, as in %agent record recordings.")
    print(f"{name} has {counted(record_in(name), 'recording')}.")


def _split(line: str) -> list[str]:
    try:
        words = shlex.split(line, posix=False)  # POSIX rules eat a Windows path's backslashes
    except ValueError as error:
        raise UsageError(f"{error} in the options of %%agent.") from None
    return [word[1:-1] if word[0] == word[-1] and word[0] in "\"'" else word for word in words]


def register(shell: Any) -> None:
    if isinstance(getattr(shell.find_cell_magic("agent"), "__self__", None), AgentMagics):
        return  # %reload_ext keeps the chat
    magics = AgentMagics(shell)
    shell.register_magic_function(magics.ask, "cell", "agent")
    shell.register_magic_function(magics.manage, "line", "agent")
    host = current_host()
    shell.configurables.append(host.settings())  # so that %config knows the class
    if isinstance(host, KernelHost):
        host.let_pages_find_us()  # so that the sidebar can show its chat's earlier turns
