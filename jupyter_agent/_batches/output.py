"""The table that people get, in the library of the table that they gave."""

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._values.tables import Table
from .answers import PENDING, Answer, Corrected
from .column_types import typed
from .layout import Layout

_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}


@dataclass(frozen=True)
class Form:
    fields: Sequence[str] | None
    """None where an answer is one value."""
    library: str = "pandas"
    schema: Mapping[str, Any] = field(default_factory=dict)
    """Of an answer. It gives a column its type before any row has a value."""


def as_frame(
    form: Form,
    layout: Layout,
    answers: Mapping[str, Answer],
    *,
    is_sample: bool,
    attrs: Mapping[str, Any],
) -> Any:
    found = [answers.get(key, PENDING) for key in layout.keys]
    outputs = [_encodable(answer.output) for answer in found]
    columns: dict[str, list[Any]] = {"output": outputs} if form.fields is None else {}
    for name in form.fields or ():
        columns[name] = [each.get(name) if each else None for each in outputs]
    # Rows that share a prompt were paid for once, so the column sums to what was spent.
    first = {key: place for place, key in reversed(list(enumerate(layout.keys)))}
    paid = [found[at] if first[key] == at else PENDING for at, key in enumerate(layout.keys)]
    own: dict[str, list[Any]] = {
        "_status": [answer.status for answer in found],
        "_error": [_encodable(answer.error) for answer in found],
        "_usd": [float(answer.usd) for answer in paid],
    }
    if any(bounds := [float(min(answer.usd_up_to, answer.usd)) for answer in paid]):
        own["_usd_up_to"] = bounds
    if any(answer.parts for answer in found):
        own["_parts"] = [answer.parts or 1 for answer in found]
    if any(marks := [isinstance(answer, Corrected) for answer in found]):
        own["_corrected"] = marks
    if form.library == "pandas":
        return _pandas(columns, own, layout, attrs)
    return _columnar(form, columns, own, layout, is_sample, attrs)


def _encodable(value: Any) -> Any:
    """A copy without halves of emoji, which no column of text and no file can hold."""
    if isinstance(value, dict):
        return {_encodable(key): _encodable(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_encodable, value))
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _pandas(
    columns: dict[str, list[Any]],
    own: dict[str, list[Any]],
    layout: Layout,
    attrs: Mapping[str, Any],
) -> Any:
    import pandas as pd

    kinds: dict[str, Any] = {"_status": str, "_error": object, "_parts": int, "_corrected": bool}
    made = {name: _pandas_column(values) for name, values in columns.items()}
    made |= {name: pd.Series(values, dtype=kinds.get(name, float)) for name, values in own.items()}
    if query := layout.query():
        names = _apart(query, made)
        made = {name: _pandas_column(query.column(at)) for at, name in enumerate(names)} | made
    table = pd.DataFrame(made).set_axis(layout.index)
    table.attrs.update(attrs.items())
    return table


def _pandas_column(values: list[Any]) -> Any:
    """No row may round another's whole number, or turn its boolean into an object."""
    import pandas as pd

    kinds = set(map(type, values))
    if kinds == {bool, type(None)}:
        return pd.Series(values, dtype="boolean")
    largest = max((abs(value) for value in values if type(value) is int), default=0)
    if largest >= (2**53 if float in kinds else 2**63):
        return pd.Series(values, dtype=object)
    if kinds == {int, type(None)}:
        return pd.Series(values, dtype="Int64")
    if kinds & {list, dict}:  # an edit to one cell must reach no other, and no later read
        return pd.Series([copy.deepcopy(value) for value in values], dtype=object)
    return pd.Series(values, dtype=None if values else object)


def _columnar(
    form: Form,
    columns: dict[str, list[Any]],
    own: dict[str, list[Any]],
    layout: Layout,
    is_sample: bool,
    attrs: Mapping[str, Any],
) -> Any:
    import narwhals as nw

    library: Any = form.library
    whole: Mapping[str, Any] = form.schema or _TEXT
    definitions = whole.get("$defs", {})
    if form.fields is None:
        schemas = {"output": whole}
    else:
        record = definitions[whole["$ref"].rpartition("/")[2]] if "$ref" in whole else whole
        schemas = dict(record["properties"])
    schemas |= {name: _NUMBER if name.startswith("_usd") else _TEXT for name in own}
    schemas["_parts"] = {"type": "integer"}
    schemas["_corrected"] = {"type": "boolean"}
    query = layout.query()
    if is_sample and not query:
        columns, schemas["_row"] = {"_row": list(layout.index)} | columns, {"type": "integer"}
    made = {}
    for name, values in (columns | own).items():
        dtype, cells = typed(schemas[name], values, definitions)
        made[name] = nw.new_series(name, cells, dtype, backend=library)
    if query:
        made = dict(zip(_apart(query, made), query.frame.iter_columns(), strict=True)) | made
    table = nw.from_dict(made).to_native()
    if library == "polars":
        table.attrs = dict(attrs)
    elif attrs:
        return table.replace_schema_metadata({key: json.dumps(each) for key, each in attrs.items()})
    return table


def _apart(query: Table, answers: Mapping[str, Any]) -> list[str]:
    """The query's names, changed where an answer or an earlier column has the same."""
    names: list[str] = []
    for name in query.names:
        while name in answers or name in names:
            name += "_input"
        names.append(name)
    return names
