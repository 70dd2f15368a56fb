"""The ways in which families of models write a call between their marks."""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any

from ...._core.model import ModelCall
from .json_text import LENIENT, UNREADABLE, unfenced

_NAME_KEYS = ("name", "tool_name", "tool", "function", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "action_input", "tool_input")
_OTHER_KEYS = ("id", "type", "tool_call_id", "index")

_NAME = r"(?:functions\.)?(?P<name>[\w.-]+)"
_ELEMENT = re.compile(rf"""<(?:function=|[^\s<>/]{{0,12}}invoke name=)["']?{_NAME}["']?\s*>""")
_ELEMENT_END = re.compile(r"</(?:function|[^\s<>/]{0,12}invoke)>")
_PARAMETER = re.compile(
    r"""<(?:parameter=|[^\s<>/]{0,12}parameter name=|arg_key>)["']?([\w.-]+)["']?[^<>]*"""
    r"(?:>|</arg_key>\s*<arg_value>)"
)
_PARAMETER_END = re.compile(r"</(?:[^\s<>/]{0,12}parameter|arg_value)>\s*\Z")
_TOKEN = r"<[|\uff5c][^<>\"]{1,40}>"
_NAME_FIRST = re.compile(
    rf"\s*(?:function{_TOKEN}|call:)?{_NAME}(?::\d+)?"
    rf"(?:\s|\[CALL_ID\]\w+|\[ARGS\]|{_TOKEN}|(?<=[>\s])json\b|Action Input:)*"
)
_GEMMA_PART = re.compile(r'(<\|"\|>|<escape>)(.*?)\1|(\w+)(?=:)', re.DOTALL)
_CONSTANTS = {"true": True, "false": False, "null": None}


def bare_calls(text: str) -> list[ModelCall]:
    """Of a text that is nothing but calls, as JSON or as Python."""
    try:
        return _from_json(text) if re.match(r'\s*\[?\s*\{\s*"', text) else _from_python(text)
    except (*UNREADABLE, SyntaxError, TypeError, MemoryError):
        return []


def marked_calls(body: str) -> list[ModelCall]:
    """What cannot be read becomes a call with faulty arguments, which the model is told of."""
    body = unfenced(body).strip()
    if calls := bare_calls(body):
        return calls
    if _ELEMENT.match(body):
        _, *parts = _ELEMENT.split(body)
        pairs = zip(parts[::2], parts[1::2], strict=True)
        return [ModelCall(name, _arguments(_ELEMENT_END.split(rest)[0])) for name, rest in pairs]
    if named := _NAME_FIRST.match(body):
        return [ModelCall(named["name"], _arguments(body[named.end() :]))]
    name = re.search(r"""name["']\s*:\s*["']([\w.-]+)""", body)
    # Whole, it may be valid JSON, and would then be taken for the arguments.
    return [ModelCall(name[1] if name else "", body.removesuffix("}") or "?")]


def _arguments(text: str) -> Mapping[str, Any] | str:
    before, *parts = _PARAMETER.split(text)
    if parts and not before.strip():
        values = (_PARAMETER_END.sub("", each).strip("\n") for each in parts[1::2])
        return dict(zip(parts[::2], values, strict=True))
    if re.match(r"\{\w+:", text):  # Gemma's, with bare names and marks for quotes
        return _GEMMA_PART.sub(lambda part: json.dumps(part[3] or part[2]), text)
    return text.strip()


def _from_json(text: str) -> list[ModelCall]:
    values, rest = [], text.strip()
    while rest:
        value, end = LENIENT.raw_decode(rest)
        values.append(value)
        rest = rest[end:].lstrip(" \t\r\n,;")
    return _from_data(values)


def _from_data(value: Any) -> list[ModelCall]:
    if isinstance(value, list):
        return [call for each in value for call in _from_data(each)]
    if not isinstance(value, dict):
        raise ValueError("not a call")
    for key in ("tool_calls", "tool_call", "function_call", "function"):
        if isinstance(value.get(key), dict | list):
            return _from_data(value[key])
    name = next((value[key] for key in _NAME_KEYS if key in value), None)
    given = [value[key] for key in _ARGUMENT_KEYS if key in value]
    if not isinstance(name, str) or value.keys() - {*_NAME_KEYS, *_ARGUMENT_KEYS, *_OTHER_KEYS}:
        raise ValueError("not a call")
    arguments = given[0] if given else ""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return [ModelCall(name.removeprefix("functions."), text)]


def _from_python(text: str) -> list[ModelCall]:
    """Only read, and never run."""
    if not re.match(r"\s*\[?\s*(\{\s*'|[\w.]+\()", text):
        return []
    calls = []
    for statement in ast.parse(text.strip()).body:
        if not isinstance(statement, ast.Expr):
            return []
        whole = statement.value
        for node in whole.elts if isinstance(whole, ast.List) else [whole]:
            calls += _from_node(node)
    return calls


def _from_node(node: ast.expr) -> list[ModelCall]:
    if not isinstance(node, ast.Call):
        return _from_data(_literal(node))
    name = ast.unparse(node.func).rpartition(".")[2]
    if name == "print" and len(node.args) == 1:  # as Gemini writes a call
        return _from_node(node.args[0])
    if node.args or not all(each.arg for each in node.keywords):
        raise ValueError("arguments without names")
    return [ModelCall(name, json.dumps({each.arg: _literal(each.value) for each in node.keywords}))]


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name) and node.id in _CONSTANTS:
        return _CONSTANTS[node.id]
    return ast.literal_eval(node)
