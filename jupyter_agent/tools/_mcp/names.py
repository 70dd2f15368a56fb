"""Tool names that every provider accepts, and that stay the same from run to run."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence

_LONGEST = 64
_SERVER_CHARACTERS = 20


def portable_names(tools: Sequence[tuple[str, str]]) -> list[str]:
    """`server__tool` for each pair, with a digest where that is too long or not unique."""
    plain = [_portable(f"{server}__{tool}") for server, tool in tools]
    uses = Counter(plain)
    exact = Counter(f"{server}__{tool}" for server, tool in tools)
    names = []
    for (server, tool), name in zip(tools, plain, strict=True):
        unmapped = name == f"{server}__{tool}"
        # Names in other scripts all become underscores, in other toolsets too.
        distinct = (server + tool).isascii() and (exact if unmapped else uses)[name] == 1
        names.append(name if distinct and len(name) <= _LONGEST else _with_digest(server, tool))
    return names


def _portable(name: str) -> str:
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    return name if re.match(r"[a-zA-Z_]", name) else f"_{name}"  # for Gemini


def _with_digest(server: str, tool: str) -> str:
    digest = hashlib.sha256(ascii((server, tool)).encode()).hexdigest()[:8]
    start = _portable(f"{server[:_SERVER_CHARACTERS]}__{tool}")
    return f"{start[: _LONGEST - len(digest) - 1]}_{digest}"
