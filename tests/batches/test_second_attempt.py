"""A job that is run again with a higher limit, a name or a new table pays for no row twice."""

import itertools
import re

import pytest

from jupyter_agent import Agent, ModelError, Price, Quota, QuotaExceeded
from jupyter_agent._core.commands import Resume
from jupyter_agent._runs.commands import INBOX
from jupyter_agent._runs.registry import RUNS
from jupyter_agent.testing import ScriptedModel, call
from tests.batches.cells import as_stored_by_a_release, ask, cell
from tests.batches.helpers import answering, asked, words
from tests.support.runs import ended


@pytest.mark.parametrize("options", [{"name": "reviews"}, {}, {"reuse": False}])
@pytest.mark.parametrize("is_old", [False, True])
def test_raising_max_tokens_pays_for_the_cut_rows_only(options, is_old, monkeypatch):
    def run(limit):
        agent = answering(lambda text: text * 20, settings={"max_tokens": limit})
        return agent.batch(["a", "long one"], "{}", **options).run(), asked(agent)

    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="1 row of 2 failed"):
        if is_old:
            as_stored_by_a_release(patch)
        run(10)
    RUNS.start_afresh()
    second, paid = run(100)
    assert (paid, set(second.output["_status"]), run(200)[1]) == (["long one"], {"succeeded"}, [])


def test_a_releases_answers_are_kept_and_their_next_change_is_seen(monkeypatch):
    def with_rate(n):
        return ask(cell(f"N = {n}\ndef rate(): return N")["rate"])

    with monkeypatch.context() as patch:
        as_stored_by_a_release(patch)
        with_rate(1)
    RUNS.start_afresh()
    assert [with_rate(1), with_rate(2)[0]] == [("1", []), "2"]


@pytest.mark.filterwarnings("ignore:1 row of")
def test_a_raised_cap_stays_until_the_code_has_another_and_reasons_stay_too():
    agent = answering(lambda text: ModelError("Flagged.") if text == "w0" else text)

    def run(steps, **options):
        job = agent.batch(words(4), "{text}", quota=Quota(steps=steps, concurrency=1))
        RUNS.start_afresh()
        return ended(job.start(**options))

    continued = ended(INBOX.follow(run(3).id, Resume())._run)
    assert (continued.state, continued.usage.requests) == ("succeeded", 5)
    assert run(3).usage.requests == 6
    assert (last := run(3)).state == "exhausted"
    assert last.output.loc[0, ["_status", "_error"]].tolist() == ["failed", "Flagged."]
    assert [run(3, quota=Quota(steps=20)).usage.requests, run(3).usage.requests] == [7, 8]
    assert run(4).state == "exhausted"


def test_naming_a_job_pays_for_nothing_again():
    rate = cell("def rate(): return 1")["rate"]
    ask(rate)
    agent = answering(lambda text: text, tools=[rate], approve="auto")
    assert agent.batch(["call", "plain"], "{}", name="named").run().usage.requests == 0
    assert agent.batch(["call"], "{}", name="anew", reuse=False).run().usage.requests == 1


def test_each_new_table_gets_its_own_cap_and_an_edited_one_does_not():
    agent = answering()

    def run(rows):
        return agent.batch(list(rows), "{}", quota=Quota(steps=4)).run().usage.requests

    assert [run("abcd"), run("aefg"), run("hijk"), run("abcd")] == [4, 3, 4, 4]
    with pytest.raises(QuotaExceeded):
        run("abcz")
    assert sorted(asked(agent)) == list("abcdefghijk")


def test_a_changed_job_counts_its_rows_in_plain_words(capsys):
    for rows, prompt in [("a", "{}"), ("a", "1 {}"), ("", "2 {}"), ("ab", "3 {}")]:
        answering().batch(list(rows), prompt, name="n").run()
    said = re.findall(r"so (.*)\.", capsys.readouterr().err)
    assert said == ["its row is asked", "all 2 rows are asked"]


@pytest.mark.filterwarnings("ignore:1 row of")
@pytest.mark.parametrize("limits", [(100, 100, 100), (100, 200, 300)])
def test_an_unfinished_row_that_was_kept_is_not_gone_on_from_twice(limits):
    space = cell("def pay(step: int):\n  return step * RATE")
    paid = []

    def run(rate, limit, last_step):
        def reply(request):
            step = sum(message.role == "tool" for message in request.messages)
            if step == last_step:
                return ModelError("Down.") if step < 3 else "done"
            paid.append(step)
            return call("pay", step=step)

        space["RATE"] = rate
        model = ScriptedModel(itertools.repeat(reply), price=Price(1, 1))
        agent = Agent(model, tools=[space["pay"]], settings={"max_tokens": limit})
        return agent.batch(["a"], "{}", name="payments", on_change="keep").run()

    runs = list(map(run, (1, 2, 1), limits, (1, 2, 3)))
    assert (runs[-1].output["output"][0], paid) == ("done", [0, 1, 2])
