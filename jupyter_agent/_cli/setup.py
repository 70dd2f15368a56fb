"""`jupyter agent setup`."""

import getpass
from argparse import Namespace

from .._core.errors import ConfigError
from .._setup.prompts import Dialogue
from .terminal import Terminal


def setup(terminal: Terminal, options: Namespace) -> int:
    if options.json or not terminal.can_ask(foreground=True):
        raise ConfigError("Set-up asks questions, so it needs a terminal, and takes no --json.")
    with terminal.screen.handed_back():
        Dialogue(print, input, getpass.getpass).hold(terminal.settings())
    return 0
