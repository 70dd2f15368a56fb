"""Ready-made tools for an agent's `tools=`."""

from ._ask_user import ask_user
from ._command import command
from ._files.toolset import files
from ._mcp.toolset import mcp
from ._notebook.toolset import notebook
from ._python.tool import python

__all__ = ["ask_user", "command", "files", "mcp", "notebook", "python"]
