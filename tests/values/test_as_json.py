import pandas as pd
import pytest

from jupyter_agent._values.describing import as_json, for_model

SALES = pd.DataFrame({"shop": ["a", "b", "a"], "year": [1, 1, 2], "n": [5, 7, 9]})


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (SALES.groupby("shop")["n"].sum(), {"a": 14, "b": 7}),
        (SALES.groupby("year")[["n"]].sum(), [{"year": 1, "n": 12}, {"year": 2, "n": 9}]),
        (SALES.groupby(["shop", "year"]).size()[:1], [{"shop": "a", "year": 1, "value": 1}]),
        (SALES.set_index("shop")["n"][::2], [{"shop": "a", "n": 5}, {"shop": "a", "n": 9}]),
        (SALES.set_index("shop", drop=False)[:1], [{"shop": "a", "year": 1, "n": 5}]),
        (SALES[["n"]].agg(["max"]), [{"index": "max", "n": 9}]),
        (SALES["n"][SALES["n"] > 5], [7, 9]),
    ],
)
def test_a_table_keeps_labels_that_are_more_than_row_numbers(table, expected):
    assert as_json({"table": table}) == {"table": expected}


def test_columns_of_one_name_are_all_kept():
    joined = pd.DataFrame([[1, 2, 3, 4]], columns=["id", "id", "id.1", "id"])
    assert as_json(joined) == [{"id": 1, "id.2": 2, "id.1": 3, "id.3": 4}]


def test_tables_under_a_groupbys_keys_keep_their_digits():
    table = pd.DataFrame({"shop": ["a"], "year": [1], "sum": [1234567891.23]})
    assert "1234567891.23" in for_model(dict(list(table.groupby(["shop", "year"]))))
