"""A table of any library, one page at a time. Paging and sorting happen in the kernel."""

import itertools
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from ..._core.text import clip, counted, new_id, one_line
from ..._values import tables
from ..._values.secrets import scrub
from ..._values.tables.adapter import failures
from ..html.controls import actions, button, encoded, pager
from ..html.markup import quiet, tag
from ..html.nodes import Node, box
from ..wire import Reveal, TurnPage
from .cells import is_number, order_of, texts_of

ROWS = 10
COLUMNS = 40
FETCHED_ROWS = 1000
_CELL_CHARACTERS = 80
_FOLDED_CHARACTERS = 60_000
"""What the long cells of a page share. One that needs more than its share is sent on a click."""
_WHOLE_CHARACTERS = 1_000_000


class Table:
    """A lazy one shows its columns, and runs its query only on a click."""

    def __init__(self, table: tables.Table) -> None:
        self.id = new_id()
        self._table = table
        self._has_labels = table.library == "pandas"
        self._is_partial = False
        self._at = TurnPage(table=self.id, page=0, sort=None, descending=False)
        self._order: Any = None
        self._fetching = False
        self._node = (
            self._unfetched("A query, which this card has not run.") if table.lazy else self._draw()
        )

    def draw(self) -> Node:
        return self._node

    def turn(self, command: TurnPage) -> None:
        sort, at = command.sort, self._at
        if self._table.lazy or (sort is not None and not 0 <= sort < len(self._table.names)):
            raise ValueError("The table has no such rows or column.")
        if (sort, command.descending) != (at.sort, at.descending):
            self._order = None if sort is None else order_of(self._table, sort, command.descending)
        self._at = replace(command, page=min(max(command.page, 0), self._last_page))
        self._node = self._draw()

    def begin_fetch(self) -> bool:
        """False for a repeated click."""
        if self._fetching or not self._table.lazy:
            return False
        self._fetching = True
        self._node = self._unfetched("Running the query…")
        return True

    def fetch(self) -> None:
        try:
            rows = self._table.fetch(FETCHED_ROWS + 1)
            rows.page(0, ROWS).rows()  # a column that cannot be read fails here
        except failures() as error:
            self._fetching = False
            self._node = self._unfetched(
                scrub(f"The query failed. {type(error).__name__}: {error}")
            )
        else:
            self._is_partial = (rows.length or 0) > FETCHED_ROWS
            self._table = rows.page(0, FETCHED_ROWS)
            self._node = self._draw()

    @property
    def _last_page(self) -> int:
        return max((self._table.length or 0) - 1, 0) // ROWS

    @property
    def _width(self) -> int:
        return min(len(self._table.names), COLUMNS)

    def _unfetched(self, state: str) -> Node:
        names = (tag("th", "", self._name(at), scope="col") for at in range(self._width))
        types = (tag("td", "missing", one_line(each)) for each in self._table.types[:COLUMNS])
        run = button(f"Run it for the first {FETCHED_ROWS:,} rows", Reveal(part=self.id))
        words = Node("size", quiet(f"{self._columns()} · {one_line(state, 500)}"))
        footer = box("foot", "table-foot", words, None if self._fetching else actions(run))
        return _framed(tag("tr", "", *names), [tag("tr", "", *types)], footer)

    def _draw(self) -> Node:
        start, table = self._at.page * ROWS, self._table
        if self._order is None:
            page = table.page(start, start + ROWS)
        else:
            page = table.take([int(row) for row in self._order[start : start + ROWS]])
        columns = [texts_of(page, at) for at in range(self._width)]
        headings = [self._heading(page, at) for at in range(self._width)]
        kinds = [("td", "number" * is_number(page, at)) for at in range(self._width)]
        if (index := page.index) is not None and self._has_labels:
            columns.insert(0, [(_label(label), False) for label in index])
            headings.insert(
                0, tag("th", "", one_line(scrub(_label(tuple(filter(None, index.names))))))
            )
            kinds.insert(0, ("th", ""))
        long = sum(len(text) > _CELL_CHARACTERS for column in columns for text, _ in column)
        places = itertools.count()
        body = [
            tag(
                "tr",
                "",
                *(
                    tag(
                        element,
                        classes + " missing" * is_missing,
                        self._cell(text, next(places), _FOLDED_CHARACTERS // max(long, 1)),
                        scope=element == "th" and "row",
                    )
                    for (element, classes), (text, is_missing) in zip(kinds, row, strict=True)
                ),
            )
            for row in zip(*columns, strict=True)
        ]
        return _framed(tag("tr", "", *headings), body, self._footer(start, page.length or 0))

    def _cell(self, text: str, place: int, share: int) -> Markup | str:
        text = scrub(text)  # here, since a query's rows have not been seen before
        if len(text) <= _CELL_CHARACTERS and "\n" not in text:
            return text
        start, is_asked_for = one_line(text, _CELL_CHARACTERS), place == self._at.whole
        if len(text) > share and not is_asked_for:
            command = encoded(replace(self._at, whole=place))
            return tag("span", "read-on", start, role="button", tabindex=0, data_command=command)
        whole = tag("div", "", clip(text, _WHOLE_CHARACTERS))
        return tag(
            "details",
            "long-cell",
            tag("summary", "", tag("span", "", start)),
            whole,
            open=is_asked_for,
        )

    def _name(self, at: int) -> str:
        name = self._table.names[at]
        return one_line(scrub("value" if name is None else _label(name)), 500)

    def _heading(self, page: tables.Table, at: int) -> Markup:
        is_sorted, was_descending = at == self._at.sort, self._at.descending
        # Ascending, descending, and then back to the table's own order.
        sort = None if is_sorted and was_descending else at
        descending = is_sorted and not was_descending
        command = encoded(TurnPage(table=self.id, page=0, sort=sort, descending=descending))
        name = self._name(at)
        if not self._is_partial:  # whose largest value would pass for that of all rows
            name = tag("span", "sort", name, role="button", tabindex=0, data_command=command)
        return tag(
            "th",
            "number" * is_number(page, at),
            name,
            scope="col",
            title=one_line(self._table.types[at], _CELL_CHARACTERS),
            aria_sort=is_sorted and ("descending" if was_descending else "ascending"),
        )

    def _columns(self) -> str:
        width = len(self._table.names)
        return f"first {COLUMNS} of " * (width > COLUMNS) + counted(width, "column")

    def _footer(self, start: int, count: int) -> Node | None:
        total = self._table.length or 0
        if 0 < total <= ROWS and len(self._table.names) <= COLUMNS:
            return None
        of = f"the first {total:,}" if self._is_partial else f"{total:,}"
        rows = f"Rows {start + 1:,}–{start + count:,} of {of}" if total else "No rows"
        size = Node("size", tag("span", "", f"{rows} · {self._columns()}"))
        buttons = pager("page", self._at.page, self._last_page, self._turn_to)
        pages = Node("pager", buttons, only="live") if self._last_page else None
        return box("foot", "table-foot", size, pages)

    def _turn_to(self, page: int) -> TurnPage:
        return replace(self._at, page=page, whole=None)


def _framed(head: Markup, rows: list[Markup], footer: Node | None) -> Node:
    table = tag("table", "", tag("thead", "", head), tag("tbody", "", *rows))
    return box("", "table", Node("rows", tag("div", "scroll", table)), footer)


def _label(label: object) -> str:
    return " · ".join(map(str, label if isinstance(label, tuple) else (label,)))
