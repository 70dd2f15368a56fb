"""The `python` tool in a confined copy of the kernel.

`serving` and `reasons` run in the copy, `wire` is what crosses, and the rest runs in the kernel.
"""
