"""Ordinary functions as tools."""

import asyncio
import contextvars
import dataclasses
import datetime
import enum
import functools
import itertools
import random
import sqlite3
import threading
import time
from typing import Annotated

import pandas as pd
import pydantic
import pytest

from jupyter_agent import (
    Agent,
    ConfigError,
    ModelCall,
    Quota,
    QuotaExceeded,
    RateLimited,
    ToolResult,
    on_cancel,
    progress,
    tool,
)
from jupyter_agent._core.tool import RESULT_CHARACTERS
from jupyter_agent.testing import ScriptedModel, call
from tests.support.runs import of_type, recorded_events, results, scripted, statuses


def run_calls(function, *calls, **options):
    return scripted(list(calls), "done", tools=[function], **options).run("go")


def spec_of(function):
    agent = scripted("ok", tools=[function])
    agent.run("go")
    return agent.model.requests[0].tools[0]


class Unit(enum.Enum):
    C = "celsius"


@dataclasses.dataclass
class Place:
    city: str


def test_the_schema_comes_from_hints_and_the_docstring():
    def forecast(city: str, days: Annotated[int, pydantic.Field(ge=1)] = 3, title: bool = False):
        """Tomorrow's weather.

        Args:
            city: Where.
        """

    spec = spec_of(forecast)
    assert (spec.name, spec.description) == ("forecast", "Tomorrow's weather.")
    assert spec.parameters == {
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "Where."},
            "days": {"type": "integer", "minimum": 1, "default": 3},
            "title": {"type": "boolean", "default": False},
        },
        "required": ["city"],
        "additionalProperties": False,
    }


def test_arguments_arrive_as_the_types_that_the_function_names():
    shared = []

    def look(n: int, /, place: Place, on: datetime.date, unit: Unit, schema: str, into=shared):
        return n, place, on, unit, schema, into is shared

    arguments = {"place": {"city": "Oslo"}, "on": "2020-01-02", "unit": "celsius", "schema": "s"}
    (result,) = of_type(run_calls(look, call("look", n="4", **arguments)), "tool_result")
    assert result.output == (4, Place("Oslo"), datetime.date(2020, 1, 2), Unit.C, "s", True)


def test_null_for_an_optional_argument_means_its_default():
    def top(n: int = 5):
        return n

    assert results(run_calls(top, call("top", n=None))) == ["5"]


def test_methods_partials_and_callable_objects_are_tools_too():
    class Store:
        @tool(timeout=5)
        def get(self, key: str):
            return key.upper()

        async def __call__(self, n: int):
            return n + 1

    def query(sql: str, password: str):
        return sql + password

    bound = functools.partial(query, password="hunter2")
    calls = [call("get", key="a"), call("Store", n=1), call("query", sql="x")]
    run = scripted(calls, "ok", tools=[Store().get, Store(), bound]).run("go")
    assert results(run) == ["A", "2", "xhunter2"]
    assert "hunter2" not in repr(spec_of(bound))


def test_a_decorated_function_can_still_be_called():
    @tool(retries=1)
    def double(n: int):
        progress(1, 2, "outside a run")
        on_cancel(print)
        return 2 * n

    assert double(4) == 8


def takes_a_table(table: pd.DataFrame): ...


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Agent("local", tools=[takes_a_table]), "cannot write as JSON"),
        (lambda: Agent("local", tools=[lambda: 1]), "cannot name a tool"),
        (lambda: Agent("local", tools=[tool(len, name="a"), tool(abs, name="a")]), "Two tools"),
        (lambda: tool(timeout=0), "timeout"),
        (lambda: tool(timout=1), "no option `timout`"),
    ],
)
def test_a_tool_that_cannot_work_is_refused_early(make, cause):
    with pytest.raises(ConfigError, match=cause):
        make()


def test_each_kind_of_bad_call_goes_back_to_the_model_and_sinks_no_other():
    def divide(a: int, b: int):
        if a == 99:
            raise SystemExit(1)
        return a / b

    bad = {
        "not valid JSON": ModelCall("divide", '{"a": 1, "b": '),
        "NaN is not": ModelCall("divide", '{"a": NaN, "b": 1}'),
        "must be a JSON object": ModelCall("divide", "[1, 2]"),
        "a: Input should be a valid integer": call("divide", a="x", b=1),
        "b: Field required": call("divide", a=1),
        "c: Extra inputs": call("divide", a=1, b=1, c=1),
        "no tool `devide`. The tools are: divide": call("devide"),
        "return a / b\nZeroDivisionError": call("divide", a=1, b=0),
        "SystemExit": call("divide", a=99, b=1),
    }
    agent = scripted([*bad.values(), call("divide", a=1, b=2)], "done", tools=[divide])
    run = agent.run("go")
    assert statuses(run) == ["error"] * len(bad) + ["success"]
    _, said, *told = agent.model.requests[1].messages
    for cause, message in zip([*bad, "0.5"], told, strict=True):
        assert cause in message.text
    assert said.calls[0].arguments == {}  # broken JSON in the history makes servers fail


def test_a_call_that_the_output_limit_cut_is_not_run():
    ran = []

    def write(text: str):
        ran.append(text)

    run = run_calls(write, call("write", text="x" * 500), settings={"max_tokens": 50})
    assert (ran, "cut off" in results(run)[0]) == ([], True)


def test_results_are_bounded_and_the_object_is_kept():
    values = {
        "text": "x" * 10**6,
        "list": list(range(10**6)),
        "table": pd.DataFrame({"n": range(10**6)}),
    }

    def get(kind: str):
        return values[kind]

    run = run_calls(get, *(call("get", kind=kind) for kind in values))
    for result, value in zip(of_type(run, "tool_result"), values.values(), strict=True):
        assert result.output is value
        assert len(result.text) < RESULT_CHARACTERS + 100
        assert "cut" in result.text or "only part" in result.text


def test_a_tool_result_shows_more_than_it_sends():
    table = pd.DataFrame({"secret": [1]})

    def load():
        return ToolResult(model="1 row", display=table)

    (result,) = of_type(run_calls(load, call("load")), "tool_result")
    assert (result.text, result.display is table) == ("1 row", True)


def test_foreground_sync_tools_run_in_order_on_the_calling_thread_in_its_context():
    connection = sqlite3.connect(":memory:")
    variable = contextvars.ContextVar("variable")
    variable.set("from the cell")
    seen = []

    def use(n: int):
        seen.append((n, variable.get(), connection.execute("select 1").fetchone()[0]))

    calls = [call("use", n=n) for n in range(6)]
    run_calls(use, *calls)
    asyncio.run(scripted(calls, "done", tools=[use]).arun("go"))
    assert seen == [(n, "from the cell", 1) for n in range(6)] * 2


def test_under_await_async_tools_run_on_the_callers_loop_and_sync_ones_may_start_their_own():
    async def which():
        return id(asyncio.get_running_loop())

    def nested():
        return asyncio.run(asyncio.sleep(0, "slept"))

    async def main():
        agent = scripted([call("which"), call("nested")], "done", tools=[which, nested])
        assert results(await agent.arun("go")) == [str(await which()), "slept"]

    asyncio.run(main())


@pytest.mark.parametrize("kind", ["parallel", "async"])
def test_calls_beyond_concurrency_queue(kind):
    barrier = threading.Barrier(3, timeout=30)
    running, most = set(), []

    def work(n: int):
        running.add(n)
        barrier.wait()
        most.append(len(running))
        barrier.wait()
        running.remove(n)

    async def awork(n: int):
        await asyncio.to_thread(work, n)

    function = tool(work, parallel=True) if kind == "parallel" else tool(awork, name="work")
    run = run_calls(function, *(call("work", n=n) for n in range(9)), quota=Quota(concurrency=3))
    assert (statuses(run), max(most)) == (["success"] * 9, 3)


def test_progress_reaches_the_bus_and_a_flood_keeps_its_last_report():
    def count(n: int):
        for done in range(1, n + 1):
            progress(done, n, "counting")

    for n, most in ((3, 3), (50_000, 2000)):
        with recorded_events() as events:
            run_calls(count, call("count", n=n))
        reports = [event.progress for event in events if event.type == "progress_reported"]
        assert 3 <= len(reports) <= most
        assert (reports[-1].done, reports[-1].total, reports[-1].message) == (n, n, "counting")


def test_retries_follow_an_exception(waits):
    attempts = itertools.count(1)

    def flaky():
        if (attempt := next(attempts)) % 3:
            raise ConnectionError(f"attempt {attempt}")
        return "worked"

    assert results(run_calls(tool(flaky, retries=2), call("flaky"))) == ["worked"]
    assert "attempt 5" in results(run_calls(tool(flaky, retries=1), call("flaky")))[0]
    assert len(waits) == 3


def test_a_rate_limited_tool_waits_as_long_as_it_asks(waits):
    def limited():
        if not waits:
            raise RateLimited("Slow down.", retry_after=7)
        return "worked"

    with recorded_events() as events:
        assert results(run_calls(limited, call("limited"))) == ["worked"]
    assert waits == [7]
    assert "waiting" in [event.state for event in events if event.type == "state_changed"]


def sleeps():
    time.sleep(60)


def spins():
    while True:
        pass


def backtracks():
    import re

    re.match(r"(a+)+$", "a" * 60 + "b")


async def awaits():
    await asyncio.sleep(60)


async def blocks_its_loop():
    while True:
        pass


@pytest.mark.parametrize(
    "function", [sleeps, spins, backtracks, awaits, blocks_its_loop, tool(spins, parallel=True)]
)
def test_a_timeout_stops_the_tool_and_its_outcome_is_unknown(function):
    run = run_calls(tool(function, name="slow", timeout=0.05), call("slow"))
    assert (run.state, statuses(run)) == ("succeeded", ["unknown"])
    assert "timed out after 0.05 s and was stopped" in results(run)[0]


@pytest.mark.parametrize(("idempotent", "expected"), [(False, 1), (True, 6)])
def test_an_unknown_outcome_runs_again_only_if_that_is_harmless(waits, idempotent, expected):
    started = []

    @tool(timeout=0.2, retries=2, idempotent=idempotent)
    async def pay():
        started.append(1)
        await asyncio.sleep(60)

    scripted(call("pay"), call("pay"), "done", tools=[pay]).run("go")
    assert len(started) == expected


def test_on_cancel_aborts_a_blocking_sqlite_query_at_its_timeout():
    connection = sqlite3.connect(":memory:")

    @tool(timeout=0.3)
    def query():
        on_cancel(connection.interrupt)
        endless = "with recursive n(i) as (select 1 union all select i + 1 from n)"
        return connection.execute(f"{endless} select count(*) from n").fetchone()

    assert "was stopped" in results(run_calls(query, call("query")))[0]


def test_on_cancel_is_not_called_for_a_call_that_finishes():
    called = []

    def quick():
        on_cancel(lambda: called.append(1))

    run_calls(quick, call("quick")).cancel()
    assert called == []


@pytest.mark.parametrize(("cycle", "requests"), [([1], 5), ([1, 2], 6)])
def test_repeating_is_pointed_out_and_then_ends_the_run(cycle, requests):
    def look(n: int):
        return "the same"

    model = ScriptedModel(call("look", n=n) for n in itertools.cycle(cycle))
    with pytest.raises(QuotaExceeded, match="kept calling `look`") as caught:
        Agent(model, tools=[look]).run("go")
    run = caught.value.run
    assert (run.state, caught.value.limit, len(model.requests)) == (
        "exhausted",
        "repeats",
        requests,
    )
    assert ["same call before" in text for text in results(run)][-4:] == [False, True, True, True]


def test_the_same_call_with_new_results_is_not_repeating():
    counter = itertools.count()

    def poll():
        return next(counter)

    run = scripted(*[call("poll")] * 10, "done", tools=[poll]).run("go")
    assert results(run) == [str(n) for n in range(10)]


def test_the_model_is_told_what_failed_in_a_task_group():
    async def fetch():
        raise KeyError("region")

    async def both():
        async with asyncio.TaskGroup() as group:
            group.create_task(fetch())

    (result,) = of_type(scripted(call("both"), "ok", tools=[both]).run("go"), "tool_result")
    assert result.error == "KeyError: 'region'" and "in fetch" in result.text


def test_a_photo_is_sent_small_enough_for_every_provider():
    from PIL import Image

    photo = Image.frombytes("RGB", (2400, 1800), random.Random(0).randbytes(2400 * 1800 * 3))

    def look():
        return photo

    asked, _, result, _ = scripted(call("look"), "ok", tools=[look]).run(["go", photo]).items
    for (sent,) in (asked.attachments, result.attachments):
        assert (sent.media_type, len(sent.data) < 5_000_000) == ("image/jpeg", True)
    assert result.output is photo
