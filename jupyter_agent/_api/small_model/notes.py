"""What is known about a table. It travels as one line of the prompt's context.

So it is stored with the run, a resumed run has it, and users' middleware can redact it.
"""

import json
import re
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Kind = Literal["number", "text", "date", "date as text", "bool", "other"]

_LINE = re.compile(r"^(\w+): DataFrame (\{.*\})$\n?", re.MULTILINE)


@dataclass(frozen=True)
class Column:
    name: str | int
    kind: Kind
    nulls: bool = False
    distinct: int = 0
    values: list[Any] = field(default_factory=list)
    """All of them if they are few, or else two typical ones. None if they are withheld."""

    @property
    def is_listed(self) -> bool:
        return 0 < self.distinct == len(self.values)


@dataclass(frozen=True)
class Table:
    name: str
    rows: int
    columns: list[Column]
    more_columns: int = 0
    index: str = ""
    """What its rows are labelled by, unless they are only numbered."""
    hints: list[str] = field(default_factory=list)
    """The columns and values that the question seems to name, as pandas spells them."""
    relevance: int = 0


def write_table(table: Table) -> str:
    facts = asdict(table)
    del facts["name"]
    facts["columns"] = [
        {key: value for key, value in column.items() if value or key == "name"}
        for column in facts["columns"]
    ]
    facts = {key: value for key, value in facts.items() if value or key == "rows"}
    return f"{table.name}: DataFrame {json.dumps(facts, ensure_ascii=False)}"


def take_tables(text: str) -> tuple[list[Table], str]:
    """The tables in a text, and the rest of it."""
    tables = []

    def take(line: re.Match[str]) -> str:
        try:
            facts = json.loads(line[2])
            columns = [Column(**column) for column in facts.pop("columns")]
            tables.append(Table(line[1], columns=columns, **facts))
        except (ValueError, TypeError, KeyError):  # middleware has rewritten it
            return line[0]
        return ""

    return tables, _LINE.sub(take, text)


def in_words(table: Table) -> str:
    index = f", indexed by {table.index}" if table.index else ""
    lines = [f"{table.name} is a DataFrame{index} with these columns:"]
    for column in table.columns:
        line = f"- {column.name!r}: {column.kind}"
        if column.is_listed and column.kind != "bool":
            line += f", one of {', '.join(map(repr, column.values))}"
        elif column.values and column.kind in ("text", "date as text"):
            line += f", such as {column.values[0]!r}"
        lines.append(line)
    if table.more_columns:
        lines.append(f"- and {table.more_columns:,} more")
    return "\n".join(lines)


def in_brief(table: Table) -> str:
    names = [repr(column.name) for column in table.columns]
    shown = [*names[:8], "…"] if len(names) > 8 else names
    return f"{table.name} is a DataFrame with columns {', '.join(shown)}"


def dates(table: str, column: Column) -> str:
    """The column as dates, in code."""
    code = f"{table}[{column.name!r}]"
    return code if column.kind == "date" else f"pd.to_datetime({code})"
