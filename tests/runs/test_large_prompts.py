import itertools
import sqlite3

import docx
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from jupyter_agent import Agent, ConfigError, ContextOverflow, Price, Quota, QuotaExceeded
from jupyter_agent._batches import contents
from jupyter_agent._values import prompts
from jupyter_agent._values.prompts import read_prompt
from jupyter_agent._values.tables import as_table
from jupyter_agent.testing import ScriptedModel

LONG = pd.DataFrame({"x": range(6000)})


def agent_with(window, *replies, **options):
    model = ScriptedModel(itertools.chain(replies, itertools.repeat("ok")))
    model.context_window = window
    return Agent(model, **options)


@pytest.mark.parametrize(
    "make",
    [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, lambda d: duckdb.from_arrow(pa.table(d))],
)
def test_a_table_of_any_library_is_sent_whole(make):
    table = make({"n": list(range(3000)), "x": np.float32([0.1] * 3000), "y": [1 / 3] * 3000})
    rows = [f"{n},0.1,{1 / 3}" for n in range(3000)]
    assert read_prompt(table).text.splitlines() == [
        "Table of 3,000 rows and 3 columns:",
        "n,x,y",
        *rows,
    ]


def test_a_range_of_labels_is_sent_unless_it_only_counts_the_rows():
    assert read_prompt(pd.DataFrame({"x": [5]}, range(2024, 2025))).text.endswith("\n2024,5\n")


def test_an_array_in_a_cell_is_sent_whole():
    text = read_prompt(pd.Series([np.arange(2000) / 3], name="v")).text
    assert str((np.arange(2000) / 3).tolist()) in text


def test_what_no_window_holds_is_refused_unrendered(monkeypatch):
    monkeypatch.setattr(prompts, "_MOST_CELLS", 100)
    monkeypatch.setattr(prompts, "csv_pages", None)
    for table in (LONG, duckdb.sql("from range(1_000_000_000_000)")):
        with pytest.raises(ConfigError, match=r"limit of 100 cells.*python\(\).*batch.*slice"):
            read_prompt(table)
    with pytest.raises(ConfigError, match=r"connection.*python\(\)"):
        read_prompt(["Tables?", sqlite3.connect(":memory:")])


@pytest.mark.parametrize(
    ("window", "options", "error"),
    [
        (8000, {}, ContextOverflow),
        (None, {"quota": Quota(tokens=8000)}, QuotaExceeded),
        (None, {"quota": Quota(usd=0.01), "price": Price(1, 1)}, QuotaExceeded),
    ],
)
def test_a_chat_refuses_what_does_not_fit_unpaid_and_goes_on(window, options, error):
    agent = agent_with(window, **options)
    chat = agent.chat()
    chat.run("Hello.")
    with pytest.raises(error, match=r"The prompt of 28,9\d\d characters does not fit.*python\(\)"):
        chat.run(["Sum x.", LONG])
    chat.run("Never mind.")
    _, request = agent.model.requests
    assert [each.text for each in request.messages] == ["Hello.", "ok", "Never mind."]


def test_a_window_that_only_the_server_knows_costs_no_summary():
    overflow = ContextOverflow("Too long.", refused=True)
    overflow.window = 8000
    chat = (agent := agent_with(None, "ok", overflow)).chat()
    chat.run("Hello.")
    with pytest.raises(ContextOverflow, match="the 8,000 tokens") as caught:
        chat.run(["Sum x.", LONG])
    assert len(agent.model.requests) == 2 and caught.value.run.usage.tokens == 0


@pytest.mark.parametrize("in_chat", [False, True])
def test_a_refused_prompt_is_sent_whole_with_a_larger_quota(in_chat):
    agent = agent_with(None)
    asker = agent.chat() if in_chat else agent
    with pytest.raises(QuotaExceeded) as caught:
        asker.run(LONG, quota=Quota(tokens=8000))
    asker.run(resume=caught.value.run, quota=Quota(tokens=80_000))
    assert agent.model.requests[0].messages[0].text.endswith("\n5999\n")


@pytest.mark.parametrize(("window", "tokens"), [(8000, None), (None, 20_000)])
def test_only_the_row_that_does_not_fit_fails(tmp_path, window, tokens):
    paths = [tmp_path / f"{name}.txt" for name in "abc"]
    for path, words in zip(paths, (1, 20_000, 2), strict=True):
        path.write_text("word " * words)
    batch = agent_with(window).batch(paths, "Read {value}")
    with pytest.warns(UserWarning, match="1 row of 3 failed"):
        output = batch.run(quota=Quota(tokens=tokens, concurrency=1)).output
    assert list(output._status) == ["succeeded", "failed", "succeeded"]
    assert ("gave no notes" if window else "does not fit") in output._error[1]


def test_a_row_gets_a_new_key_only_if_a_release_cut_or_misread_it(tmp_path):
    def is_new(name):
        return contents.of_file(tmp_path / name).endswith(b"whole")

    (tmp_path / "fits.txt").write_text("é" * 200_000, "utf-8")
    (tmp_path / "cut.txt").write_text("e" * 200_001)
    document = docx.Document()
    line = document.add_paragraph("Pay $5 or $10")
    document.save(tmp_path / "plain.docx")
    line.add_run("6").font.superscript = True
    document.save(tmp_path / "marked.docx")
    assert list(map(is_new, ["fits.txt", "cut.txt", "plain.docx", "marked.docx"])) == [0, 1, 0, 1]
    keeps = [contents.of_table(as_table(t)) == t.to_csv() for t in (LONG[:200], LONG[:201])]
    assert keeps == [True, False]
