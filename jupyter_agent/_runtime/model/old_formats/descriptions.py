"""Reads a description of variables that store formats 1 and 2 hold, whose form is now fixed.

It is all that they kept of the data. Today's description has the same facts in the same order,
and more after them, so the two are compared line by line.
"""

import re

_MORE_VARIABLES = re.compile(r"and ([\d,]+) more variables")
_MORE_COLUMNS = re.compile(r"- and [\d,]+ more columns(?:: (.*?)(?:, …)?$)?")
_ONLY_A_TYPE = re.compile(r"\w+: (\w+\.\w+|polars DataFrame, .*)")
_SINCE_ADDED = re.compile(r"(, (such as|from) .*)?")
# Another sample is taken now, so what came of it cannot be compared.
_SAMPLED = re.compile(r"(.* \(nulls and values are from a sample of )[\d,]+ rows\)")
_NAME_AND_TYPE = re.compile(r"""- (?:'.*?'|".*?"|.*?): [^,]*""")


def still_holds(then: str, now: str) -> bool:
    """`now` must leave no variable out."""
    (old, unnamed), (new, _) = _variables(then), _variables(now)
    if len(old) + unnamed != len(new) or not old.keys() <= new.keys():
        return False
    return all(_is_same(lines, new[name]) for name, lines in old.items())


def _variables(text: str) -> tuple[dict[str, list[str]], int]:
    """The lines of each, and how many more were only counted."""
    found: dict[str, list[str]] = {}
    lines: list[str] = []
    unnamed = 0
    for line in text.split("\n")[1:]:
        if more := _MORE_VARIABLES.match(line):
            unnamed = int(more[1].replace(",", ""))
        elif line.startswith("- "):
            lines.append(line)
        else:
            lines = found[line.partition(": ")[0]] = [line]
    return found, unnamed


def _is_same(old: list[str], new: list[str]) -> bool:
    if _ONLY_A_TYPE.fullmatch(old[0]):
        return _words(old[0].rpartition(" ")[0] if old[0][-1] == "…" else old[0]) <= _words(*new)
    sampled = _SAMPLED.match(old[0])
    if not (new[0].startswith(sampled[1]) if sampled else _says(old[0], new[0])):
        return False
    for at, line in enumerate(old[1:], 1):
        if more := _MORE_COLUMNS.match(line):
            return _words(more[1] or "") <= _words(*new[at:])
        today = "".join(new[at : at + 1])
        if not (_typed(line) == _typed(today) if sampled else _says(line, today)):
            return False
    return True


def _says(old: str, new: str) -> bool:
    return new.startswith(old) and bool(_SINCE_ADDED.fullmatch(new, len(old)))


def _typed(line: str) -> list[str]:
    return _NAME_AND_TYPE.findall(line)[:1]


def _words(*lines: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", " ".join(lines)))
