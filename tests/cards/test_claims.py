"""Numbers in an answer link to the result that has them, or are marked as unchecked."""

import pytest

from jupyter_agent._cards.html.prose import Prose
from jupyter_agent._core.items import UserMessage
from tests.cards.fakes import FedRun, live, live_html, parsed, saved


def marks(page):
    kinds = (".ja-checked", ".ja-unchecked")
    return tuple([each.text for each in page.select(kind)] for kind in kinds)


def checked(answer, result="", prompt=""):
    run = FedRun()
    run.add(UserMessage(text=prompt))
    run.call("python", told=result or "nothing")
    return marks(live(run.say(answer).end()))


@pytest.mark.parametrize(
    ("said", "result"),
    [
        ("5,076", "Gentoo    5076.016260"),
        ("5076.02", "5076.016260"),
        ("5076,02", "5076.016260"),
        ("5\u202f076", "5076"),
        ("5076", "a total of 5,076 g"),
        ("152", "Adelie,152,146"),
        ("$1,250.50", '{"total": 1250.5}'),
        ("44.2%", "0.441860"),
        ("44 percent", "44.186"),
        ("0.3", "0.25"),
        ("-3.2", "change -3.249"),
        ("\u22123.2", "-3.2"),
        ("3.2", "-3.2"),
        ("2009", "2007-2009"),
        ("1.2 million", "1.234567e+06"),
        ("5.1k", "5076"),
        ("1.5e-7", "0.00000015"),
    ],
)
def test_a_number_matches_however_it_is_rounded_or_written(said, result):
    assert checked(f"It is {said}, in all.", result) == ([said], [])


@pytest.mark.parametrize(
    ("said", "result"),
    [
        ("5,077", "5076.016"),
        ("5076.1", "5076.016"),
        ("507", "5076"),
        ("76", "a total of 5,076 g"),
        ("2010", "2009"),
        ("-3.2", "3.2"),
        ("45%", "0.4418"),
        ("44", "0.44"),
    ],
)
def test_a_number_that_is_only_alike_is_unchecked(said, result):
    assert checked(f"It is {said}.", result) == ([], [said])


def test_only_a_number_that_is_called_rough_may_drop_digits():
    assert checked("About **5,100** g, not 5,100 g", "5076") == (["5,100"], ["5,100"])


def test_units_and_ranges_leave_their_numbers_claims():
    assert checked("181mm, or 170-231", "181 231") == (["181", "231"], ["170"])


def test_markers_names_dates_and_code_are_not_claims():
    answer = (
        "## 2. Result\n\n1. Step 4: see `df[12]` and $x^2$ on the 3rd, in Q3, 3D and col_7\n"
        "2. GPT-4 on 3.11.7 at 2024-01-02 12:30 [5], it's &lt; [page 9](https://example.org/9)\n"
        "\n```python\nx = 99\n```\nhttps://example.org/77"
    )
    assert checked(answer) == ([], [])


def test_a_number_from_the_prompt_is_left_alone_though_a_result_is_near():
    assert checked("The top 3 of 344", "2.9", "Top 3 of my 344 rows?") == ([], [])


def test_marking_changes_no_text():
    answer = 'A <b> & 5,076\'s "7" | 1e5 -2 $5 and $10\n\n| a |\n|---|\n| 4.5% |'
    plain = parsed(live_html(Prose("p").draw(answer)))
    assert live(FedRun().say(answer).end()).select_one(".ja-prose").text == plain.text


def test_the_link_leads_to_the_closest_result_and_the_answer_says_what_is_unchecked():
    run = FedRun()
    run.call("exact", told="12")
    run.call("near", told="12.4")
    page = saved(run.say("12 and 13 and 14.5").end())
    link = page.select_one(".ja-checked")
    assert page.select_one(link["href"]).select_one(".ja-name").text == "exact"
    assert link["title"] == "12 is in the result of exact"
    assert page.select_one(".ja-doubt").text == "Unchecked: 13; 14.5 are not in any tool's result."


def test_earlier_turns_count_but_the_models_own_words_and_later_results_do_not():
    before = FedRun().say("I guess 7.")
    before.call("python", told="344")
    run = FedRun().say("344, 7, 8 and 9")
    run.history = before.record.items
    run.call("python", told="8", n=9)
    assert marks(live(run.end())) == (["344"], ["7", "8", "9"])


def test_a_sub_agent_vouches_only_for_what_its_tools_said():
    run, child = FedRun(), FedRun(agent="clerk")
    child.call("count", told="31")
    run.record.children[run.call("clerk", told="31 and 32").call_id] = [child.end().record]
    assert marks(live(run.say("31 and 32").end())) == (["31"], ["32"])


def test_half_a_number_is_not_marked_while_it_streams():
    run = FedRun().say("First 1.\n\nThen\n5,0", status="streaming")
    assert marks(live(run)) == ([], ["1"])
