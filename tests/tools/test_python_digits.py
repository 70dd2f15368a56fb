import builtins
import threading

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from jupyter_agent._values.describing import describe
from jupyter_agent.tools._python.execute import execute
from jupyter_agent.tools._python.figures import Figures
from jupyter_agent.tools._python.transcript import Transcript

ROW = {f"c{n}x": [1234567891.23 + n] for n in range(40)} | {"rate": [0.004], "t": ["w" * 300]}
WHOLE = ["c20x", "1234567911.23", "0.004", "w" * 300]


def told(code, **names):
    return execute(code, {"pd": pd, "np": np, **names}, echo=False).model


@pytest.fixture(autouse=True)
def rounding_options():
    with (
        pd.option_context("display.float_format", "{:,.0f}".format, "display.max_columns", 4),
        pl.Config(float_precision=0, tbl_cols=4),
        np.printoptions(precision=1, threshold=3),
    ):
        yield


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, pa.table, lambda d: duckdb.from_arrow(pa.table(d))]
)
@pytest.mark.parametrize("code", ["t", "print(t)", "print(f'{t}')"])
def test_a_table_that_fits_is_told_whole(make, code):
    text = told(code, t=make(ROW))
    assert [each for each in WHOLE if each not in text] == []


@pytest.mark.parametrize("make", [pa.table, pl.LazyFrame])
def test_so_is_one_that_a_tool_returns(make):
    text, whole = describe(make(ROW))
    assert whole and all(each in text for each in WHOLE)


@pytest.mark.parametrize(
    "value",
    [
        "s",
        "s.to_string()",
        "s.value_counts()",
        "s.to_numpy()",
        "pd.Series([s.to_numpy()])",
        "__import__('polars').Series(s.tolist())",
    ],
)
def test_what_is_printed_keeps_its_digits(value):
    text = told(f"print({value})", s=pd.Series([0, 0, 0, 1234567891.23, 1 / 3, 0, 0, 0]))
    assert "1234567891.23" in text and str(1 / 3) in text


def test_so_does_what_the_codes_threads_print():
    code = "t = threading.Thread(target=print, args=[s, s.to_numpy()]); t.start(); t.join()"
    assert told(code, s=pd.Series([1 / 3]), threading=threading).count(str(1 / 3)) == 2


def test_what_is_cut_says_how_much():
    wide = describe(pd.DataFrame([["w" * 150] * 100] * 100))
    assert "100 rows × 100 columns" in wide[0] and "columns in the middle" in wide[0]
    assert "characters cut" in describe(pd.Series(["w" * 9000]))[0]
    assert "more than 3,800 rows" in describe(duckdb.sql("from range(1_000_000_000_000)"))[0]
    assert "5,000 rows" in told("print(pd.Series(range(5000)))")
    assert "shape (5000,)" in told("print(np.arange(5000))")


def test_text_that_was_whole_and_exact_is_the_librarys_own():
    frame = pd.DataFrame({"a": [1.5, -2.25], "b": ["x", None]})
    with pd.option_context("display.float_format", None):
        assert told("print(t); print(t.a)", t=frame) == f"{frame}\n{frame.a}"
        assert describe(frame) == (frame.to_string(), True)
    assert told("print(np.array([1, 2.5]))") == "[1.  2.5]"


def test_a_lazy_frame_that_the_code_ends_on_is_not_run():
    lazy = pl.LazyFrame({"a": ["x"]}).cast({"a": pl.Int64})
    assert told("t", t=lazy).endswith("Its columns: a Int64")


def test_the_users_settings_outlast_a_stop_and_the_codes_own_stay():
    def state():
        hooked = (builtins.__import__, pd.DataFrame.__repr__, pl.Series.__str__)
        return hooked, np.get_printoptions(), pd.options.display.float_format, pl.Config.state()

    before = state()
    with pytest.raises(KeyboardInterrupt):
        told("print(pd.Series([0.5])); raise KeyboardInterrupt")
    assert state() == before
    code = "pd.options.display.float_format = '{:.2f}'.format; np.set_printoptions(precision=3)"
    text = told(f"{code}; print(pd.Series([1 / 3]), np.array([1 / 3]))")
    assert text == "0   0.33\ndtype: float64 [0.333]"
    assert (pd.options.display.float_format(1), np.get_printoptions()["precision"]) == ("1.00", 3)


@pytest.mark.parametrize("code", ["q", "q, 1", "{'a': [q]}"])
def test_a_lazy_frame_is_not_run_to_be_told(code):
    ran = []
    query = pl.LazyFrame({"a": [1]}).map_batches(lambda frame: ran.append(1) or frame)
    assert "a Int64" in told(code, q=query) and not ran


def test_a_relation_that_shows_itself_is_told_whole():
    text = told("t.show()", t=duckdb.from_arrow(pa.table(ROW)))
    assert [each for each in WHOLE if each not in text] == []


def test_a_displayed_relation_is_not_left_to_its_own_html():
    relation = duckdb.sql("select interval 1 year")
    formatted, _ = Figures(Transcript()).format(None, relation)
    assert list(formatted) == ["text/plain"] and "1 year" in formatted["text/plain"]


def test_each_kind_of_null_among_objects_keeps_its_name():
    text = told("pd.DataFrame({'a': [None, np.nan, pd.NA, 1.23456789012]})")
    assert text.split()[2::2] == ["None", "NaN", "<NA>", "1.23456789012"]


def test_a_date_that_polars_cannot_write_is_printed():
    days = pl.Series([1_700_000_000], dtype=pl.Int32).cast(pl.Date)
    assert "4656411-11-30" in told("print(days)", days=days)


@pytest.mark.filterwarnings("always")
def test_printing_is_otherwise_as_written():
    text = told(r"n = 1; print('\d', f'{n:>{2}} {n=} {n}', *[n], sep='-')")
    assert text.count("invalid escape") == 1 and text.endswith(r"\d- 1 n=1 1-1")
