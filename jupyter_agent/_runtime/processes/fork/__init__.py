"""A forked copy of this process, which has all its memory and can change nothing outside itself.

Only `support`, `waits` and `watch` may be imported where Landlock and seccomp are missing.
"""
