"""Ready-made tools for an agent's `tools=`."""

from ._ask_user import ask_user
from ._files.toolset import files
from ._python.tool import python

__all__ = ["ask_user", "files", "python"]
