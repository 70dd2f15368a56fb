import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from jupyter_agent._cards.renderers.table import Table
from jupyter_agent._cards.views.run_card import LiveCard
from jupyter_agent._cards.wire import TurnPage
from jupyter_agent._values.tables import as_table
from tests.cards.fakes import FedRun, live_html, parsed, result_of


def rows(page):
    return [[cell.text for cell in row.children] for row in page.select("tbody tr")]


def test_pages_and_sorting_go_through_the_kernel(frontend):
    frame = pd.DataFrame({"n": [np.nan, *range(24, 0, -1)]})
    run = FedRun()
    run.call("load", frame)
    LiveCard(run.end(), frontend, interactive=True)
    frontend.click("Last page")
    assert "Rows 21–25 of 25" in frontend.page.text
    firsts = []
    for _ in range(3):
        frontend.click("n")
        firsts.append(rows(frontend.page)[0])
    assert firsts == [["24", "1.0"], ["1", "24.0"], ["0", "NaN"]]
    assert frame.index.is_monotonic_increasing


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame([[2, "b"], [1, "a"]], columns=["same", "same"], index=[0, 0]),
        pd.DataFrame({"mixed": [2, "1"]}),
        pd.DataFrame({"lists": [[2], [1]]}),
        pd.DataFrame({"dicts": [{2: 2}, {1: 1}]}),
        pd.DataFrame({"nullable": pd.array([None, 1], dtype="Int64")}),
        pd.DataFrame({"when": pd.to_datetime([None, "2001-01-01"])}),
        pd.DataFrame({"category": pd.Categorical([None, "1"])}),
        pd.DataFrame({("a", "b"): [2, 1]}, index=pd.MultiIndex.from_tuples([(2, 2), (1, 1)])),
    ],
)
def test_any_column_sorts(frame):
    table = Table(as_table(frame))
    before = rows(parsed(live_html(table.draw())))
    table.turn(TurnPage(table=table.id, page=99, sort=0, descending=False))
    assert rows(parsed(live_html(table.draw()))) == before[::-1]


def test_series_and_empty_frames():
    assert rows(result_of(pd.Series({"a": 0.5, "b": 10.25}))) == [["a", "0.50"], ["b", "10.25"]]
    assert "No rows · 1 column" in result_of(pd.DataFrame({"a": []})).text
    assert "No rows · 0 columns" in result_of(pd.DataFrame()).text


def sorted_cells(value, descending=False):
    table = Table(as_table(value))
    table.turn(TurnPage(table=table.id, page=0, sort=0, descending=descending))
    return [row[-1] for row in rows(parsed(live_html(table.draw())))]


def test_a_mixed_column_sorts_numbers_by_value_then_text_and_missing_values_last():
    mixed = pd.Series([10, "n/a", None, "9", 2.5, "b"])
    assert sorted_cells(mixed) == ["2.5", "9", "10", "b", "n/a", "None"]
    assert sorted_cells(mixed, descending=True) == ["n/a", "b", "10", "9", "2.5", "None"]


@pytest.mark.parametrize(
    ("make", "null"),
    [(lambda c: pd.Series(c, dtype="Float64"), "<NA>"), (pl.Series, "null"), (pa.array, "null")],
)
def test_each_library_s_numbers_sort_and_keep_their_digits(make, null):
    column = make([1234567.891, None, 0.1 + 0.2, 1e-9])
    assert sorted_cells(column) == ["1e-09", "0.30000000000000004", "1234567.891", null]
    assert len(rows(result_of(column))) == 4


@pytest.mark.parametrize("library", ["polars", "duckdb"])
def test_a_lazy_query_runs_only_on_a_click(frontend, library):
    ran = []

    def double(numbers):
        ran.append(True)
        return numbers * 2

    if library == "polars":
        n = pl.col("n").map_batches(double, return_dtype=pl.Int64)
        query = pl.LazyFrame({"n": range(5000)}).select(n)
    else:
        connection = duckdb.connect().create_function("twice", double, ["BIGINT"], "BIGINT")
        query = connection.sql("select twice(range) as n from range(1001)")
    run = FedRun()
    run.call("load", query)
    LiveCard(run.end(), frontend, interactive=True)
    frontend.wait_for(lambda: frontend.page.th)
    assert (frontend.page.th.text, ran) == ("n", [])
    frontend.click("Run it for the first 1,000 rows")
    frontend.click("Last page")
    assert rows(frontend.page)[-1] == ["1998"] and "of the first 1,000" in frontend.page.text
    assert not frontend.page.select(".ja-sort")


def test_a_query_whose_rows_cannot_be_read_says_so(frontend):
    run = FedRun()
    run.call("load", pl.LazyFrame({"when": [[2**62]]}).cast(pl.List(pl.Datetime("ms"))))
    LiveCard(run.end(), frontend, interactive=True)
    frontend.wait_for(lambda: frontend.page.th)
    frontend.click("Run it for the first 1,000 rows")
    frontend.wait_for(lambda: "'when' cannot be read" in frontend.page.text)


def test_a_long_cell_can_be_read_to_its_end(frontend):
    run = FedRun()
    run.call("load", pl.Series(["a" * 500 + "\nend", "b" * 100_000 + "end"]))
    LiveCard(run.end(), frontend, interactive=True)
    frontend.wait_for(lambda: frontend.page.td)
    assert frontend.page.td.div.text == "a" * 500 + "\nend"
    frontend.click(frontend.page.select_one(".ja-read-on").text)
    assert frontend.page.select_one("td [open] div").text == "b" * 100_000 + "end"
