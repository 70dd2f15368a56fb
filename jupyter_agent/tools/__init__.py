"""Ready-made tools for an agent's `tools=`."""

from ._python.tool import python

__all__ = ["python"]
