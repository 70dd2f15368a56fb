"""Tables of polars and Arrow come back from their stored form as they were."""

import datetime as dt
import json
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

from jupyter_agent._core.tool import ToolError
from jupyter_agent._values import data
from jupyter_agent._values.as_source import as_source
from jupyter_agent._values.copies import scrub_data
from jupyter_agent._values.describing import as_json
from jupyter_agent._values.secrets import HIDDEN
from jupyter_agent._values.tables import as_table
from jupyter_agent._workflows.engine import values
from jupyter_agent._workflows.format import templates

MOMENT = pl.Datetime("ns", "Europe/Paris")
FRAME = pl.DataFrame(
    [
        pl.Series("int", [2**62 + 1, None, -1]),
        pl.Series("unsigned", [2**64 - 1, 0, None], pl.UInt64),
        pl.Series("float", [0.1, float("inf"), None], pl.Float32),
        pl.Series("flag", [True, None, False]),
        pl.Series("text", ["é", "", None]),
        pl.Series("bytes", [b"\0", None, b""]),
        pl.Series("price", [Decimal("1.10"), None, Decimal("-3")], pl.Decimal(12, 2)),
        pl.Series("day", [dt.date(2024, 2, 29), None, dt.date(1, 1, 1)]),
        pl.Series("moment", [1, None, 2**60], MOMENT),
        pl.Series("span", [1, None, 3], pl.Duration("ms")),
        pl.Series("time", [dt.time(1, 2, 3, 4), None, dt.time()]),
        pl.Series("kind", ["b", None, "a"], pl.Categorical),
        pl.Series("level", ["b", None, "b"], pl.Enum(["z", "b"])),
        pl.Series("nothing", [None] * 3),
        pl.Series("moments", [[1, None], None, []]).cast(pl.List(MOMENT)),
        pl.Series("kinds", [["a"], None, []], pl.List(pl.Categorical)),
        pl.Series("vector", [[1.5, 2], None, [None, 0]], pl.Array(pl.Float64, 2)),
        pl.Series("point", [{"x": dt.date.max, "y": [1]}, None, {"x": None, "y": None}]),
    ]
)
ARROW = (
    FRAME.to_arrow()
    .append_column("pairs", pa.array([[("a", 1)], None, []], pa.map_(pa.string(), pa.date32())))
    .append_column("id", pa.array([b"1" * 16, None, b"2" * 16], pa.uuid()))
    .replace_schema_metadata({"source": "test"})
)


def through_a_child(value):
    return data.loads(data.dumps(value))


def through_the_store(value):
    text, changed = values.store(value)
    assert not changed
    return values.restore(text)[0]


@pytest.mark.parametrize("sent", [through_a_child, through_the_store])
@pytest.mark.parametrize("rows", [slice(0, 3), slice(1, 2), slice(0, 0)], ids=str)
def test_each_type_of_column_comes_back(sent, rows):
    frame = FRAME.with_columns(
        wide=pl.Series([2**100, None, 1], dtype=pl.Int128),
        pairs=pl.Series([{"a": dt.date.max}, None, {}], dtype=pl.Map(pl.String, pl.Date)),
    )[rows]
    assert_frame_equal(sent(frame), frame, check_exact=True)
    table = pa.concat_tables([ARROW[rows], ARROW[rows]])
    assert sent(table).equals(table, check_metadata=True)
    batch = ARROW.to_batches()[0][rows]
    for value in frame["moment"], batch, batch["level"], table["text"]:
        again = sent({"inside": value})["inside"]
        assert type(again) is type(value) and again.equals(value)


def test_a_query_is_not_stored_or_run():
    for query in FRAME.lazy(), duckdb.connect().sql("select error('ran')"):
        with pytest.raises(values.NotStorable, match=f"^a {type(query).__name__}$"):
            values.store(query)
        with pytest.raises(ValueError, match="is a query"):
            data.dumps([query])
        assert values.shown([query], 100) == [f"[{type(query).__name__}]"]


def test_a_few_bytes_cannot_ask_for_any_memory_or_any_function():
    for spec in ["tuple", "Array", ["tuple", "Int8"], 2**40], ["tuple", "read_csv", "a.csv"]:
        with pytest.raises(ValueError, match=r"too much memory|not data"):
            data.loads(json.dumps(["polars_series", "", spec, ["list", None], None]))


SALES = {"region": ["north", None], "amount": [2**60, 7], "day": [dt.date(2024, 2, 29), None]}


@pytest.mark.parametrize(
    "make",
    [pl.DataFrame, pl.LazyFrame, pa.table, lambda d: duckdb.connect().from_arrow(pa.table(d))],
)
def test_a_workflow_reads_any_table(make):
    def fill(text):
        template = templates.parse(text, (), None)
        return templates.fill(template, lambda root: values.own_copy(make(SALES)))

    assert fill("{{a[0].amount}}") == fill("{{a.amount[0]}}") == fill("{{a[-2].amount}}") == 2**60
    assert as_json(fill("{{a.region}}")) == ["north", None]
    assert as_json(fill({"rows": "{{a}}"}))["rows"] == [
        {"region": "north", "amount": 2**60, "day": "2024-02-29"},
        {"region": None, "amount": 7, "day": None},
    ]
    for wrong in "{{a.amuont}}", "{{a[2]}}":
        with pytest.raises(ToolError, match="there is no"):
            fill(wrong)
    assert fill("See {{a}}").splitlines()[2:] == [f"north,{2**60},2024-02-29", ",7,"]
    schema = {"type": "array", "items": {"properties": {"region": {"type": "string"}}}}
    assert values.mismatch(schema, make(SALES)).startswith("$[1].region")


def test_a_node_edits_its_own_polars_frame():
    frame = pl.DataFrame(SALES)
    values.own_copy([frame])[0][0, "amount"] = 0
    assert frame["amount"][0] == 2**60


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_a_key_in_any_row_is_hidden_and_not_stored(make, monkeypatch):
    key = "sk-" + "q7Zx" * 8
    monkeypatch.setenv("OPENAI_API_KEY", key)
    texts = ["plain"] * 60
    table = make({"n": range(60), "text": texts, "tags": [[each] for each in texts]})
    assert scrub_data(table) is table
    texts[30] = key
    table = make({"n": range(60), "text": texts, "tags": [[each] for each in texts]})
    clean = scrub_data(table)
    assert type(clean) is type(table) and as_table(clean).rows()[30] == (30, HIDDEN, [HIDDEN])
    for each in table, make({"raw": [key.encode()]}):
        with pytest.raises(values.NotStorable, match="a secret"):
            values.store(each)
    odd = pa.array([[("a", text)] for text in texts], pa.map_(pa.string(), pa.string()))
    assert HIDDEN in str(scrub_data(odd)[30])


def test_a_polars_frame_has_source():
    frame = FRAME.select("int", "unsigned", "float", "flag", "text", "price", "day")
    exec(as_source("again", frame), namespace := {})
    assert_frame_equal(namespace["again"], frame, check_exact=True)
    assert as_source("again", FRAME) is None
