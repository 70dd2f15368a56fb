"""Finds the tool calls that a server left in a reply's text, and tells them from quotations.

Where a call stands decides that, and never the words around it.
"""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...._core.model import ModelCall, ModelRequest
from .call_forms import bare_calls, marked_calls
from .fitting import fields_of
from .json_text import LENIENT, UNREADABLE, unfenced

_BAR, _LOW = "[|\uff5c]", "[_\u2581]"  # DeepSeek's look like these, and are not
_TOOL_CALL = f"<{_BAR}tool{_LOW}call"
_MARKS = {
    r"<(?:\w+:)?(?:tool_?call|tool_use|function_call)s?>": (
        r"</(?:\w+:)?(?:tool_?call|tool_use|function_call)s?>"
    ),
    rf"<{_BAR}DSML{_BAR}\w+_calls>": rf"</{_BAR}DSML{_BAR}\w+_calls>",
    rf"{_TOOL_CALL}{_LOW}(?:begin|start){_BAR}>": rf"{_TOOL_CALL}{_LOW}end{_BAR}>",
    r"<\|tool_calls?\|?>": r"<\|?/?tool_calls?\|>",
    r"<\|python_(?:tag|start)\|>": r"<\|(?:python_end|eom_id|eot_id)\|>",
    r"<\|START_ACTION\|>": r"<\|END_ACTION\|>",
    r"<start_function_call>": r"<end_function_call>",
    r"\[TOOL_CALLS\]": r"(?=\[TOOL_CALLS\])",
    r"\[TOOL_REQUEST\]": r"\[END_TOOL_REQUEST\]",
    r"\bfunctools(?=\[\{)": r"\Z",
    r"(?:<\|start\|>assistant ?)?(?:<\|channel\|>\w+ )?to=(?=functions\.)": r"<\|call\|>",
    r"(?=<function=)": r"</function>",
    r"(?=<invoke name=)": r"</invoke>",
    r"```tool_(?:code|calls?)\n": r"\n```",
    r"^Action: *(?=[\w-]+\s+Action Input:)": r"\n\n|\n(?=Observation:)",
}
_OPENING = "(?im)" + "|".join(f"({each})" for each in _MARKS)
_CLOSINGS = [f"(?i){each}" for each in _MARKS.values()]
_SIGNS = ("<", "[TOOL_", "functools[", "to=functions.", "```tool_", "Action Input:")
"""Few answers have one, and the others are spared the compiling and the search."""
_SECTION = re.compile(
    rf"{_TOOL_CALL}s(?:_section)?{_LOW}(?:begin|end){_BAR}>|<tool_calls>(?=\s*<tool_call>)"
)
_CALL_START = re.compile(r"(?m)\w|[ \t]*(?:$|[{\[<]|\w[\w.-]*(?:\(| ?[{<]))")
_MADE_UP = re.compile(r"\s*(?:<\|?tool_(?:response|result)|<function_results|Observation:)")
"""The model went on to write the result too."""
_QUOTED = re.compile(
    r"^ *(`{3,}|~{3,})(?!tool_)[^`\n]*$.*?(?:^ *\1|\Z)|(?<!`)(`{1,2})[^`\n]+\2|^(?: *>| {4})[^\n]*",
    re.DOTALL | re.MULTILINE,
)
_LAST_BLOCK = re.compile(r"^(?:```(?:json)?\s*\n|\[?\s*\{|\[\w+\()", re.MULTILINE)
_UNOPENED = re.compile(
    r'(?:</?(?:think|tool_response)>\s*)?(\{\s*"name":\s*"([\w.-]+)",\s*"arguments":\s*\{)'
)
_MOST_MARKS = 200
_MOST_BLOCKS = 10


@dataclass(frozen=True)
class Written:
    said: str
    """The words before them."""
    calls: list[ModelCall]
    is_sure: bool
    """Otherwise they may be meant or only shown, which the model must say."""


def written_calls(text: str, request: ModelRequest, *, is_cut: bool = False) -> Written | None:
    if not request.tools:
        return None
    whole = unfenced(text).strip()
    # A mark inside JSON is part of some string.
    if whole.startswith(("{", "[{", '"')) or not any(sign in text for sign in _SIGNS):
        found = _bare(text, request)
    else:
        body = text if text.lstrip().startswith("```tool_") else whole
        found = _marked(_SECTION.sub("", body), request, is_cut) or _bare(text, request)
    if (found := found or _unopened(whole, request, is_cut)) is None:
        return None
    # What a file or the user wrote is not the model's own call.
    written = text.strip().removeprefix(found.said).strip()
    is_echo = any(written in each.text for each in request.messages if each.role != "assistant")
    return replace(found, is_sure=False) if is_echo else found


def _marked(text: str, request: ModelRequest, is_cut: bool) -> Written | None:
    offered = {tool.name for tool in request.tools}
    calls: list[ModelCall] = []
    said, end, is_sure = "", 0, True
    for start, body, stop, is_closed in _blocks(text):
        if calls and _MADE_UP.match(text, end):
            break
        made = marked_calls(body)
        is_offered = all(call.name in offered for call in made)
        is_in_a_sentence = bool(text[text.rfind("\n", 0, start) + 1 : start].strip())
        if not calls:
            if is_in_a_sentence and (not is_offered or _words_follow(text, stop)):
                continue
            said = text[:start].strip()
        is_sure &= is_offered or not said
        calls += [replace(call, cut=is_cut and not is_closed) for call in made]
        end = stop
    is_between_words = bool(said) and _words_follow(text, end)
    return Written(said, calls, is_sure and not is_between_words) if calls else None


def _unopened(text: str, request: ModelRequest, is_cut: bool) -> Written | None:
    """A reply that begins as a call, with no opening mark or a wrong one, and may be malformed."""
    start = _UNOPENED.match(text)
    if not start or request.output_schema or all(start[2] != tool.name for tool in request.tools):
        return None
    body = text[start.start(1) :]
    found = _marked(f"<tool_call>\n{body}", request, is_cut)
    is_explained = _words_follow(body, _json_end(body, 0) or len(body))
    return found and replace(found, is_sure=found.is_sure and not is_explained)


def _words_follow(text: str, end: int) -> bool:
    rest = re.sub(r"\A(?:\s|</[^<>]*>|<\|[^<>]*>)+", "", text[end:])
    return bool(rest) and not (_MADE_UP.match(text, end) or re.match(_OPENING, text[end:].lstrip()))


def _blocks(text: str) -> Iterator[tuple[int, str, int, bool]]:
    """Outside code and quotations: each one's start, body and end, and whether it is closed."""
    place = 0
    for _ in range(_MOST_MARKS):
        opening = re.compile(_OPENING).search(text, place)
        if opening is None or opening.lastindex is None:
            return
        start = opening.end()
        quotes = (each for each in _QUOTED.finditer(text, place) if each.end() > opening.start())
        if (quote := next(quotes, None)) and quote.start() < opening.start():
            place = quote.end()
        elif not _CALL_START.match(text, start):  # the mark is only mentioned
            place = start
        else:
            json_end = _json_end(text, start)
            is_json = json_end > start
            closing = re.compile(_CLOSINGS[opening.lastindex - 1]).search(text, json_end)
            end, place = closing.span() if closing else [json_end if is_json else len(text)] * 2
            yield opening.start(), text[start:end], place, bool(closing) or is_json


def _json_end(text: str, start: int) -> int:
    """A string in it may hold the closing mark."""
    with contextlib.suppress(*UNREADABLE):
        value, end = LENIENT.raw_decode(text, len(text) - len(text[start:].lstrip()))
        if isinstance(value, dict | list) and not text[end:].lstrip(" \n;,").startswith("{"):
            return end
    return start


def _bare(text: str, request: ModelRequest) -> Written | None:
    """With no mark, only a call to a tool that was offered counts, and only at the end."""
    offered = {tool.name for tool in request.tools}
    text = text.strip()
    starts = [each.start() for each in _LAST_BLOCK.finditer(text)][-_MOST_BLOCKS:]
    for start in dict.fromkeys([0, *starts]):
        said, block = text[:start].strip(), text[start:].lstrip()
        body = unfenced(block).strip()
        if said.count("```") % 2 or block.startswith("```py") or _is_typed_answer(body, request):
            continue
        calls = bare_calls(body)
        if calls and all(call.name in offered and call.arguments for call in calls):
            may_be_shown = (said and body != block) or not body.startswith(("{", "["))
            return Written(said, calls, not may_be_shown)
    return None


def _is_typed_answer(body: str, request: ModelRequest) -> bool:
    fields = fields_of(request.output_schema or {})
    with contextlib.suppress(*UNREADABLE):
        value = LENIENT.decode(body) if fields else None
        return isinstance(value, dict) and value.keys() <= fields.keys()
    return False
