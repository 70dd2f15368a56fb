"""Some chat templates ask for tool calls in tags, but leave earlier calls out of the history.

The model then sees results of calls that it never made. llama.cpp also learns a model's format by
rendering a call, so it neither parses such a model's calls nor holds them to valid JSON.
"""

import mmap
import struct
from pathlib import Path

_KEY = b"tokenizer.chat_template\x08\0\0\0"  # with GGUF's code for a string
_HEADER_BYTES = 2**26

_CALLS_AS_TEXT = r"""
{%- set history = namespace(messages=[]) -%}
{%- for message in messages -%}
  {%- set turn = namespace(text=message.content or "") -%}
  {%- for call in message.tool_calls or [] -%}
    {%- set arguments = call.function.arguments -%}
    {%- set turn.text = turn.text ~ ("\n" if turn.text else "") ~ '<tool_call>\n{"name": "'
        ~ call.function.name ~ '", "arguments": '
        ~ (arguments if arguments is string else arguments | tojson) ~ "}\n</tool_call>" -%}
  {%- endfor -%}
  {%- if message.role == "tool" -%}
    {%- set turn.text = "<tool_response>\n" ~ turn.text ~ "\n</tool_response>" -%}
  {%- endif -%}
  {%- set history.messages = history.messages + [{"role": message.role, "content": turn.text}] -%}
{%- endfor -%}
{%- set messages = history.messages -%}
""".strip()


def template_of(path: str) -> str:
    """By a search, since the gguf package takes seconds to read past the vocabulary."""
    with (
        Path(path).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        if (at := data.find(_KEY, 0, _HEADER_BYTES)) < 0:
            return ""
        data.seek(at + len(_KEY))
        return data.read(*struct.unpack("<Q", data.read(8))).decode()


def mended(template: str) -> str:
    """Empty if the model's own will do."""
    drops_calls = "<tool_call>" in template and "tool_calls" not in template
    return _CALLS_AS_TEXT + template if drops_calls else ""
