"""The form of a digest."""

from typing import Any

from .._runtime.model import digests

UNSURE = "?"
"""Begins the digest of a thing that can differ though it means the same."""
UNREAD = f"{UNSURE}unread"
"""In place of a digest that cannot be taken now, as of a connection on another thread."""


def digest(value: Any) -> str:
    return digests.digest(value, 16)
