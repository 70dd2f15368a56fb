"""What families of models accept, by their names. The first pattern that a name holds applies."""

import functools
import re

EARLY_CLAUDE = r"claude-([34]-|[a-z]+-4(?![-.][6-9]))"
"""Claude 4.5 and earlier reject adaptive thinking, and take a budget of tokens."""

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_ACCEPTED_EFFORTS = {
    EARLY_CLAUDE: _EFFORTS,
    r"claude-(fable|mythos|opus-5[-.][5-9]|sonnet-5[-.][6-9])": _EFFORTS[2:],
    r"claude-[a-z]+-4[-.]6": ("none", "low", "medium", "high", "max"),
    r"claude-": ("none", *_EFFORTS[2:]),
    r"gpt-(6-astra|6\.1-sol|6\.[23])": _EFFORTS[2:],
    r"gpt-5\.\d-chat": ("medium",),
    r"gpt-5\.\d-pro": ("medium", "high", "xhigh"),
    r"gpt-5-pro": ("high",),
    r"gpt-(5\.\d|6)": ("none", *_EFFORTS[2:]),
    r"gpt-5(-mini|-nano|-20|$)": _EFFORTS[1:5],
    r"gpt-oss|(^|/)o[134](-|$)": _EFFORTS[2:5],
    r"gemini-3-pro": ("low", "high"),
    r"gemini-4-(hydrogen|neon)": _EFFORTS[2:6],
    r"gemini-(4|3\.[78]-flash|[\d.]+-pro)": _EFFORTS[2:5],
    r"gemini-3": _EFFORTS[1:5],
    r"mistral-large-(4|latest)": _EFFORTS[2:5],
    r"m(i|agi)stral-(small|medium)(-latest|-26|-3[-.]5|-3$|$)": ("none", "high"),
}
_LONGEST_REPLIES = {
    r"claude-3[-.]5|gemini-(1\.5|2\.0)": 8192,
    r"claude-3-[a-z]|gpt-3\.5|gpt-4-turbo|gpt-4o-2024-05": 4096,
    r"gpt-4o|gpt-5(\.\d)?-chat": 16_384,
}


@functools.lru_cache(1024)
def nearest_effort(model: str, effort: str) -> str:
    """The least that the model takes at or above `effort`, or else its highest."""
    found = (each for name, each in _ACCEPTED_EFFORTS.items() if re.search(name, model.lower()))
    accepted = next(found, None)
    if accepted is None or effort not in _EFFORTS:
        return effort
    higher = _EFFORTS[_EFFORTS.index(effort) :]
    return next((each for each in higher if each in accepted), accepted[-1])


def is_known_to_reason(model: str) -> bool:
    return any(re.search(name, model.lower()) for name in _ACCEPTED_EFFORTS)


@functools.lru_cache(1024)
def longest_reply(model: str) -> int | None:
    """In tokens, if it is below the default output cap."""
    return next((n for name, n in _LONGEST_REPLIES.items() if re.search(name, model.lower())), None)


@functools.lru_cache(1024)
def is_shown_the_schema(model: str) -> bool:
    """Its vendor puts an answer's schema in the prompt, whichever gateway is between."""
    return is_by_openai(model) or bool(re.search(r"claude-|gemini-", model.lower()))


def is_by_openai(model: str) -> bool:
    return bool(re.search(r"gpt-[4-9]|(^|/)o[134](-|$)", model.lower()))


def most_images(model: str, window: int | None) -> int | None:
    """In one request, where that depends on the model and not on its server."""
    if "claude" not in model.lower():
        return None
    return 600 if window and window >= 1_000_000 else 100
