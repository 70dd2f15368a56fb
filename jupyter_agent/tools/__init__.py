"""Ready-made tools for an agent's `tools=`."""

from ._files.toolset import files
from ._python.tool import python

__all__ = ["files", "python"]
