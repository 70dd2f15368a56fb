import pytest

from jupyter_agent._cards.html.forms import form_fields
from jupyter_agent._cards.run.endings import look_of
from jupyter_agent._cards.widget.static import run_bundle
from jupyter_agent._core import errors, events
from jupyter_agent._core.commands import FollowUp, Question
from jupyter_agent._core.items import ToolCall
from jupyter_agent._core.states import CallStatus, State
from jupyter_agent._core.usage import Usage
from tests.cards.fakes import FedRun, buttons, live, parsed, saved


def test_each_status_has_its_own_icon_and_words():
    run = FedRun()
    for status in CallStatus:
        run.call("tool", status=status)
    summaries = live(run).select(".ja-call summary")
    assert len({each.select_one(".ja-icon")["class"][1] for each in summaries}) == len(CallStatus)
    assert len({each.select_one(".ja-status").text for each in summaries}) == len(CallStatus)


def _kinds(base):
    return {base.__name__}.union(*map(_kinds, base.__subclasses__()))


def test_each_kind_of_error_has_its_own_title():
    kinds = {kind for kind in _kinds(errors.ExpectedEnding) if hasattr(errors, kind)}
    kinds -= {"ExpectedEnding"}
    titles = {look_of(State.FAILED, events.Ending(kind, "")).title for kind in kinds}
    assert len(titles) == len(kinds)


@pytest.mark.parametrize(
    ("state", "kind", "offered"),
    [
        (State.EXHAUSTED, "QuotaExceeded", ["Continue"]),
        (State.CANCELLED, "RunInterrupted", ["Continue"]),
        (State.FAILED, "NetworkError", ["Retry"]),
        (State.FAILED, "ContextOverflow", ["Compact", "New chat"]),
    ],
)
def test_an_ending_offers_only_what_the_run_can_do(state, kind, offered):
    run = FedRun(follows=FollowUp).end(state, kind, "Because.")
    assert buttons(live(run)) == offered
    assert not buttons(saved(run))
    assert "Because." in saved(run).text
    assert not buttons(live(FedRun().end(state, kind, "Because.")))


@pytest.mark.parametrize("why", ["Stopped", "Interrupted", "Stopped with its parent run"])
def test_a_stop_is_said_once(why):
    run = FedRun().end(State.CANCELLED, "RunCancelled", f"{why}.")
    assert [each.text.strip() for each in live(run).select(".ja-ending-words")] == [why]


def test_arguments_appear_as_they_stream():
    run = FedRun()
    call = run.add(ToolCall(name="python", raw_arguments=""))
    shown = []
    for piece in ['{"co', 'de": "df.', "mean()\\", "nplot("]:
        run.emit(events.TextStreamed(item_id=call.id, field="raw_arguments", text=piece))
        shown.append("".join(each.text for each in live(run).select("details[open] .ja-code")))
    assert shown == ["", "df.", "df.mean()", "df.mean()\nplot("]


def test_all_of_the_code_is_shown_before_approval():
    run, code = FedRun(), "x = 1\n" * 5000 + "remove()\n" + "x = 1\n" * 5000
    call = run.call("python", status="waiting", code=code)
    question = Question(call_id=call.call_id, tool="python", kind="approval", preview="--- a\n+b")
    page = live(run.emit(events.QuestionAsked(question=question)))
    assert page.select_one("details[open] .ja-code").text == code.strip()
    assert page.select_one(".ja-result .ja-added").text == "+b"
    assert buttons(page)[:3] == ["Stop", "Approve", "Deny"]


def test_the_header_meters_the_quota():
    run = FedRun(steps=4, tokens=None, usd=2, tool_calls=10)
    usage = Usage(requests=1, input_tokens=1200, output_tokens=34, usd=0.5, tool_calls=9)
    page = live(run.emit(events.UsageChanged(usage=usage)))
    meters = {each["aria-label"]: each["aria-valuenow"] for each in page.select("[role=meter]")}
    assert meters == {"Steps": "25", "Tool calls": "90", "Cost": "25", "Time": "0"}
    assert "1.23k tokens" in page.text
    assert "$0.50" in page.text


def test_reasoning_is_folded_and_unfinished_answers_are_marked():
    run = FedRun().say("A", reasoning="Hmm", status="cut").say("B", status="partial").say("C")
    page = saved(run.end())
    assert not page.select_one(".ja-reasoning").has_attr("open")
    assert [bool(each.select(".ja-mark")) for each in page.select(".ja-message")] == [
        True,
        True,
        False,
    ]


def test_sub_agents_nest_and_fold_when_they_end():
    run, child = FedRun(), FedRun().say("Inner words")
    run.record.children[run.call("helper", status="running").call_id] = [child.record]
    assert "Inner words" in live(run).select_one(".ja-call > details.ja-nested[open]").text
    assert buttons(live(run)) == ["Stop"]
    child.end()
    assert not live(run).select(".ja-nested[open]")


def test_set_up_shows_its_progress():
    download = events.Progress(250e6, 1e9, "Downloading")
    page = live(FedRun().emit(events.ProgressReported(call_id=None, progress=download)))
    assert page.select_one(".ja-progress").text == "Downloading 25%"


@pytest.mark.parametrize(
    ("clicks", "status", "background", "points"),
    [
        ("always", "running", False, False),
        ("between_tools", "waiting", False, False),
        ("between_tools", "running", False, True),
        ("between_tools", "running", True, False),
        ("never", "success", False, True),
    ],
)
def test_the_card_points_to_the_interrupt_button_when_clicks_wait(
    clicks, status, background, points
):
    run = FedRun(background=background)
    run.call("tool", status=status)
    assert ("interrupt button" in live(run, clicks).text) is points


def test_a_long_run_shows_its_latest_steps_and_any_that_wait():
    run = FedRun()
    run.call("first", status="waiting")
    for number in range(999):
        run.call("tool", number)
    page = saved(run)
    assert "899 earlier steps are not shown" in page.text
    assert [each.text for each in page.select(".ja-name")] == ["first"] + ["tool"] * 100


def test_the_plain_text_tells_the_story():
    run = FedRun()
    run.call("weather", 4, city="Oslo")
    assert run_bundle(run.say("Cloudy.").end())["text/plain"].splitlines() == [
        "[success] weather: Oslo",
        "    told",
        "Cloudy.",
        "(Done · fed · 0 tokens · $0.00)",
    ]


def test_fields_follow_the_schema():
    properties = {
        "nights": {"type": "integer", "exclusiveMinimum": 0, "maximum": 9},
        "day": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
        "room": {"$ref": "#/$defs/Room"},
        "pets": {"type": "boolean", "default": True},
        "guests": {"type": "array"},
        "anything": True,
    }
    schema = {
        "properties": properties,
        "required": ["nights", "day", "room"],
        "$defs": {"Room": {"enum": [1, "suite"]}},
    }
    form = parsed(form_fields(schema, {"guests": ["a"]}, "form"))
    nights, day, single, suite, pets, guests, anything = form.select("[data-field]")
    assert (nights["min"], nights["max"], nights.has_attr("required")) == ("1", "9", True)
    assert (day["type"], day.has_attr("required"), day.has_attr("data-null")) == (
        "date",
        False,
        True,
    )
    assert (single["value"], suite["value"]) == ("1", '"suite"')
    assert pets.has_attr("checked")
    assert guests.text.split() == ["[", '"a"', "]"]
    assert anything.has_attr("data-json")
