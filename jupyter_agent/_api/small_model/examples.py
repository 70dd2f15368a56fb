"""Worked examples on a table's own columns.

They depend on the table and never on the question. So the server reads them only once, and it is
the model that decides what a question calls for.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .mentions import words
from .notes import Column, Table, dates


@dataclass(frozen=True)
class Example:
    question: str
    reply: str
    hints: tuple[str, ...] = ()


def block(code: str) -> str:
    return f"```python\n{code}\n```"


_TALK = (
    Example("Hi, who are you?", "Hello! I answer questions about your data by running Python."),
    Example("What does median mean?", "The median is the middle value of sorted data."),
)
_THANKS = Example("Great, thanks!", "You're welcome!")
_WITHOUT_TABLE = (
    Example("What is 12.5 times 48?", block("12.5 * 48")),
    Example("How many letters are in 'notebook'?", block("len('notebook')")),
    Example("What is the square root of 7?", block("import math\nmath.sqrt(7)")),
    Example("Add up the numbers from 1 to 20.", block("sum(range(1, 21))")),
)


def examples_for(table: Table | None) -> list[Example]:
    if table is None:
        return [*_TALK, *_WITHOUT_TABLE[:2], _THANKS, *_WITHOUT_TABLE[2:]]
    made = list(_Writer(table).examples())
    return [*_TALK, *made[:4], _THANKS, *made[4:]]


@dataclass(frozen=True)
class _Part:
    """A column, or a test of one, as a question words it and as code spells it."""

    said: str
    code: str
    key: str = ""

    def __str__(self) -> str:
        return self.said


class _Writer:
    def __init__(self, table: Table) -> None:
        self.df = table.name
        self.columns = columns = table.columns
        numbers = [each for each in columns if each.kind == "number"]
        texts = [each for each in columns if each.kind == "text" and each.distinct != 1]
        # Measurements before years, counts and identifiers.
        self.numbers = sorted(numbers, key=lambda c: (c.distinct > 0, "id" in words(c.name)))
        self.groups = [each for each in texts if each.is_listed] or texts
        self.groups += [each for each in [*numbers, *texts] if each.is_listed][len(self.groups) :]
        self.groups = list({each.name: each for each in [*self.groups, *texts]}.values())
        self.label = max(texts, key=lambda each: each.distinct, default=columns[0])

    def column(self, column: Column) -> _Part:
        said = " ".join(words(re.sub(r"\(.*\)", "", str(column.name)))) or str(column.name)
        return _Part(said, f"{self.df}[{column.name!r}]", repr(column.name))

    def test(self, column: Column, which: int) -> _Part:
        value = column.values[which % len(column.values)] if column.values else "A"
        part = self.column(column)
        telling = isinstance(value, str) and len(value) > 3
        return _Part(value if telling else f"{part} {value}", f"{part.code} == {value!r}")

    def examples(self) -> Iterator[Example]:
        df, label = self.df, self.column(self.label)
        gappy = self.column(next((each for each in self.columns if each.nulls), self.columns[-1]))
        yield _example("How many rows are there?", f"len({df})")
        yield _example("Show the first 3 rows.", f"{df}.head(3)")
        yield _example(f"How many have no {gappy} recorded?", f"{gappy.code}.isna().sum()", gappy)
        if self.numbers:
            yield from self.actions()
        yield _example(f"How many different {label}s are there?", f"{label.code}.nunique()", label)
        yield from self.flags()
        yield from self.dates()
        if self.numbers:
            yield from self.measures()
        if self.groups:
            yield from self.counts()
        if self.numbers and self.groups:
            yield from self.measures_in_groups()

    def three_numbers(self) -> list[_Part]:
        return [self.column(self.numbers[i % len(self.numbers)]) for i in range(3)]

    def limit(self, position: int, which: int) -> object:
        return (self.numbers[position % len(self.numbers)].values or [10])[which]

    def actions(self) -> Iterator[Example]:
        df, (x, y, _) = self.df, self.three_numbers()
        yield _example(
            f"Add a column called half with {x} divided by 2.", f"{df}['half'] = {x.code} / 2", x
        )
        yield _example(f"Draw a histogram of {y}.", f"{y.code}.plot.hist()", y)
        if self.groups:
            g = self.column(self.groups[0])
            code = f"{df}.groupby({g.key})[{x.key}].mean().plot.bar()"
            yield _example(f"Plot the average {x} by {g}.", code, x, g)

    def flags(self) -> Iterator[Example]:
        for column in [each for each in self.columns if each.kind == "bool"][:1]:
            flag = self.column(column)
            yield _example(f"How many are {flag}?", f"{flag.code}.sum()", flag)
            if self.numbers:
                x = self.three_numbers()[0]
                code = f"{self.df}[{flag.code} == False][{x.key}].mean()"
                yield _example(f"Mean {x} of those that are not {flag}?", code, x, flag)

    def dates(self) -> Iterator[Example]:
        for column in [each for each in self.columns if each.kind.startswith("date")][:1]:
            df, when, stamps = self.df, self.column(column), dates(self.df, column)
            start = "" if column.kind == "date" else "import pandas as pd\n"
            year = column.values[0][:4] if column.values else "2020"
            during = _Part(year, f"{stamps}.dt.year == {year}")
            code = f"{start}len({df}[{during.code}])"
            yield _example(f"How many are from {during}?", code, during)
            if self.numbers:
                x, y, _ = self.three_numbers()
                code = f"{df}.loc[{y.code}.idxmin(), {when.key}]"
                yield _example(f"When was {y} lowest?", code, y)
                code = f"{start}{df}.groupby({stamps}.dt.month)[{x.key}].mean().idxmax()"
                yield _example(f"Which month has the highest average {x}?", code, x)

    def measures(self) -> Iterator[Example]:
        df, label, (x, y, z) = self.df, self.column(self.label), self.three_numbers()
        if x != y:
            yield _example(f"Is {x} correlated with {y}?", f"{x.code}.corr({y.code})", x, y)
        yield _example(f"What is the range of {z}?", f"{z.code}.max() - {z.code}.min()", z)
        code = f"{df}.nlargest(5, {y.key})[{label.key}].tolist()"
        yield _example(f"List the top 5 {label}s by {y}.", code, label, y)
        code = f"{df}.loc[{x.code}.idxmax(), {label.key}]"
        yield _example(f"Which {label} has the single highest {x}?", code, label, x)
        if z != y:
            code = f"{df}.loc[{y.code}.idxmin(), {z.key}]"
            yield _example(f"What is the {z} of the one with the smallest {y}?", code, z, y)
        yield _example(f"What is the smallest {y}?", f"{y.code}.min()", y)
        high = self.limit(0, -1)
        yield _example(f"How many have {x} over {high}?", f"len({df}[{x.code} > {high}])", x)

    def counts(self) -> Iterator[Example]:
        df, first, second = self.df, self.groups[0], self.groups[1 % len(self.groups)]
        g, h, a, b = (
            self.column(first),
            self.column(second),
            self.test(first, 0),
            self.test(second, 1),
        )
        yield _example(f"Which {h} is the most common?", f"{h.code}.value_counts().idxmax()", h)
        yield _example(f"What percentage are {b}?", f"({b.code}).mean() * 100", b)
        yield _example(f"How many are {a}?", f"len({df}[{a.code}])", a)
        if g != h:
            code = f"{df}[{b.code}][{g.key}].nunique()"
            yield _example(f"How many distinct {g}s does {b} have?", code, g, b)

    def measures_in_groups(self) -> Iterator[Example]:
        df, label, (x, y, z) = self.df, self.column(self.label), self.three_numbers()
        first, second = self.groups[0], self.groups[1 % len(self.groups)]
        g, h = self.column(first), self.column(second)
        a, a2, b = self.test(first, 0), self.test(first, 1), self.test(second, -1)
        code = f"{df}.groupby({h.key})[{y.key}].mean()"
        yield _example(f"Show the average {y} for each {h}.", code, y, h)
        code = f"{df}[{a.code}][{x.key}].mean() - {df}[{a2.code}][{x.key}].mean()"
        yield _example(f"How much higher is the mean {x} for {a} than for {a2}?", code, x, a, a2)
        code = f"{df}.groupby({h.key})[{z.key}].sum().idxmax()"
        yield _example(f"Which {h} has the most {z} in total?", code, h, z)
        code = f"{df}.loc[{df}[{b.code}][{y.key}].idxmax(), {label.key}]"
        if label != h:
            yield _example(f"Which {label} had the largest {y} in {b}?", code, label, y, b)
        low = self.limit(1, 0)
        code = f"len({df}[({a2.code}) & ({y.code} < {low})])"
        yield _example(f"How many {a2} have {y} below {low}?", code, a2, y)
        yield _example(f"What's the total {z} of {a2}?", f"{df}[{a2.code}][{z.key}].sum()", z, a2)
        code = f"{df}.groupby({g.key})[{x.key}].mean().idxmax()"
        yield _example(f"Which {g} has the highest {x} on average?", code, g, x)
        if g != h:
            code = f"{df}[{b.code}].groupby({g.key})[{y.key}].mean().idxmin()"
            yield _example(f"For {b}, which {g} has the lowest average {y}?", code, b, g, y)
            code = f"{df}[({a.code}) & ({b.code})][{x.key}].median()"
            yield _example(f"What is the median {x} of {a} in {b}?", code, x, a, b)


def _example(question: str, code: str, *named: _Part) -> Example:
    return Example(question, block(code), tuple(part.code for part in named))
