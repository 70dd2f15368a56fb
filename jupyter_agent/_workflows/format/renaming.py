"""Makes the references in a node follow another node's new id."""

import keyword
import re
from collections.abc import Mapping
from typing import Any


def with_references_renamed(source: Mapping[str, Any], old: str, new: str) -> dict[str, Any]:
    source = dict(source)
    for key in source.keys() & {"input", "prompt", "attach"}:
        source[key] = _renamed(source[key], old, new)
    if isinstance(source.get("if"), str):
        source["if"] = _renamed_in_condition(source["if"], old, new)
    if "onError" in source:
        source["onError"] = renamed_handler(source["onError"], old, new)
    return source


def following(source: Mapping[str, Any], renamed: Mapping[str, str]) -> Mapping[str, Any]:
    """The node as it would be if it had only followed these new ids."""
    for old, new in renamed.items():
        source = with_references_renamed(source, old, new)
    if isinstance(needs := source.get("needs"), list):
        source = {**source, "needs": [renamed.get(each, each) for each in needs]}
    return source


def renamed_handler(handler: Any, old: str, new: str) -> Any:
    return {"compensate": new} if handler == {"compensate": old} else _renamed(handler, old, new)


def _renamed(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(each, old, new) for key, each in value.items()}
    if isinstance(value, list):
        return [_renamed(each, old, new) for each in value]
    if not isinstance(value, str):
        return value
    # Quoted text in braces is matched too, so that nothing inside it is.
    pattern = rf"""\{{\{{\s*(?:"[^"]*"|'[^']*')\s*\}}\}}|(\{{\{{\s*){re.escape(old)}(?=[.\[])"""
    return re.sub(pattern, lambda found: found[1] + new if found[1] else found[0], value)


def _renamed_in_condition(text: str, old: str, new: str) -> str:
    def bare(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        is_name = new.isidentifier() and not keyword.iskeyword(new)
        return new + found[1] if is_name else f"{{{{{new}{found[1]}}}}}"

    left_alone = r"""\{\{.*?\}\}|"[^"]*"|'[^']*'"""
    pattern = rf"{left_alone}|(?<![\w.]){re.escape(old)}(\.(?:output|error))\b"
    return re.sub(pattern, bare, _renamed(text, old, new))
