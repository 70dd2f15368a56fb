"""A grammar of well-formed pandas on a table's real columns, for the server to hold a reply to.

Left alone the model drops quotes, invents columns and calls methods that a value lacks. The grammar
only rules such code out. What to filter, group and compute is still for the model to write.
"""

import re
from collections.abc import Iterable, Sequence

from .notes import Column, Table, dates, named_rows

_SYMBOL = re.compile(r'"[^"]*"|\[[^]]*\]|\{[\d,]+\}|[a-z-]+|\S')

# In GBNF. An alternative that needs a choice which may be empty has a line of its own.
_RULES = r"""
code ::= value (" " [-+*/] " " (value | number)){0,3}
  | shown
  | plot ("\n" value)?
  | ("import " | "from ") [^`]+
  | other-name [^`]+
number ::= "-"? [0-9]{1,12} ("." [0-9]{1,6})?
count ::= [1-9] [0-9]{0,2}
text ::= "'" [^'\n`]{1,60} "'"
extreme ::= ("min" | "max") "()"
statistic ::= extreme | ("mean" | "median" | "sum" | "std" | "var") "()"
column ::= numeric
  | label
key ::= column
  | period

rows ::= table
  | some-rows
some-rows ::= named-rows
  | filtered "[" mask "]"
mask ::= test | "(" test ")" (" " [&|] " (" test ")"){1,3}
test ::= known-test
  | table check
  | table comparison
  | table "[" numeric "] == " table "[" numeric "]." extreme
comparison ::= "[" compared "] " ([=!] "=" | [<>] "="?) " " number
  | "[" compared "] " [<>] " " table "[" compared "]"
  | "[" unlisted "] " [=!] "= " text
  | listed-comparison
check ::= "[" named "]." ("isna()" | "notna()" | "duplicated()")
  | "[" compared "].between(" number ", " number ")"
  | "[" wording "].str." ("contains" | "startswith" | "endswith") "(" text ")"
  | known-choice
flags ::= rows check
  | "(" rows comparison ")"
  | "(" mask ")"
  | table "." ("duplicated()" | "isna().any(axis=1)")

numbers ::= rows "[" numeric "]" ("." ("div" | "mul" | "sub" | "add") "(" table "[" numeric "])")?
groups ::= rows ".groupby(" key ")[" numeric "]." statistic
  | rows ".groupby(" key ")" ("[" column "]." ("nunique" | "count") | ".size") "()"
  | rows "[" column "].value_counts()"
  | table ".isna().sum()"
ends ::= rows ".n" ("largest" | "smallest") "(" count ", " numeric ")"

value ::= "len(" (rows | table ".columns") ")" | rows ".shape[0]"
  | flags "." ("sum" | "mean") "()"
  | numbers "." (statistic | "quantile(" number ")" | "corr(" rows "[" numeric "])")
  | rows "[" column "]." ("nunique()" | "count()" | "mode()[0]")
  | some-rows "[" column "]." ("item()" | "iloc[0]")
  | rows "[" ordered "]." extreme
  | indexed "[" numeric "].idx" extreme
  | ends "[" column "]." ("item()" | "tolist()")
  | groups ".idx" extreme
  | groups ".loc[" known-values "].idx" extreme
shown ::= groups (".nlargest(" count ")")?
  | rows "." ("head" | "tail") "(" count ")"
  | rows ("[" column "]")? ".describe()"
  | rows "[" column "].unique().tolist()"
  | table "." ("columns.tolist()" | "dtypes")
plot ::= groups ".plot." ("bar" | "barh" | "line" | "pie") "()"
  | rows "[" numeric "].plot." ("hist" | "box" | "line") "()"
  | rows ".plot" ".scatter"? "(" column ", " numeric ")"
"""


def code_rules(
    table: Table, earlier: Sequence[Table], question: str, others: Iterable[str], *, guesses: bool
) -> str:
    """Defines `code`. What starts with an import or one of `others` is not held to the rules.

    Args:
        earlier: The same table in earlier turns, whose rows and columns a follow-up may mean.
        guesses: Whether code may filter on what the question is not seen to name.
    """
    views = [table, *earlier]
    named = [c for c in table.columns if any(repr(c.name) in v.named.columns for v in views)]
    tests = [each for view in views for each in view.named.tests]
    numbers = [c for c in table.columns if c.kind in ("number", "bool")]
    texts = [c for c in named if c.kind == "text" and guesses]
    stamps = [c for c in table.columns if c.kind == "date"]
    # A column that nothing points to is no ground for a filter: the model would make one up.
    has_number = re.search(r"\d", question)
    has_flag = any(c.is_flag for c in named)
    # "Women" names no column by its spelling, so the model may reach any column of two words.
    listed = [c for c in table.columns if c in named or (len(c.values) == 2 and not c.is_flag)]
    choices: dict[str, Iterable[str]] = {
        "table": [table.name],
        "filtered": [table.name] if guesses or tests or has_number or has_flag else [],
        "indexed": [table.name, *named_rows(table)] if table.index else [],
        "numeric": _names(numbers),
        "label": _names(c for c in table.columns if c not in numbers),
        "ordered": _names(c for c in table.columns if c.kind.startswith("date")),
        "named": _names(named),
        "compared": _names(c for c in numbers if has_number or c in named),
        "wording": _names(c for c in texts if len(c.values) != 2),
        "unlisted": _names(c for c in texts if not c.values),
        "period": [
            *(f"{dates(table.name, c)}.dt.{p}" for c in stamps for p in ("year", "month")),
            *(each for each in table.named.columns if ".dt." in each),
        ],
        "named-rows": [rows for view in views for rows in named_rows(view)],
        "known-test": [test for column in tests for test in column],
        "known-choice": [
            _any_of(table, each) for each in tests if len(each) > 1 and ".dt." not in each[0]
        ],
        "known-values": [_values(each) for each in tests if len(each) > 1],
        "listed-comparison": [f"[{c.name!r}] == {value!r}" for c in listed for value in c.values],
        "other-name": others,
    }
    rules = {name: [[literal(t)] for t in dict.fromkeys(each)] for name, each in choices.items()}
    written = re.split(r"\n+(?![ \n])", _RULES.strip())
    for name, *bodies in (re.split(r" ::= |\n  \| ", rule) for rule in written):
        rules[name] = [_SYMBOL.findall(body) for body in bodies]
    return _without_dead_ends(rules)


def _without_dead_ends(rules: dict[str, list[list[str]]]) -> str:
    """A table with no dates has no `period`, and the model must not start on what needs one."""
    while dead := {name for name, bodies in rules.items() if not bodies}:
        rules = {
            name: [body for body in bodies if dead.isdisjoint(body)]
            for name, bodies in rules.items()
            if name not in dead
        }
    return "\n".join(
        f"{name} ::= {' | '.join(map(' '.join, each))}" for name, each in rules.items()
    )


def literal(text: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f]', lambda each: f"\\x{ord(each[0]):02x}", text)
    return f'"{escaped}"'


def _names(columns: Iterable[Column]) -> list[str]:
    return [repr(column.name) for column in columns]


def _any_of(table: Table, tests: list[str]) -> str:
    column = tests[0].partition(" == ")[0].removeprefix(table.name)
    return f"{column}.isin({_values(tests)})"


def _values(tests: list[str]) -> str:
    return f"[{', '.join(test.partition(' == ')[2] for test in tests)}]"
