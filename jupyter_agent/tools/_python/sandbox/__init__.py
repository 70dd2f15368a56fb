"""The `python` tool in a confined copy of the kernel.

`serving`, `adapting` and `reasons` run in the copy, and `wire` is what crosses to the kernel.
"""
