import json
import threading

import pytest

from jupyter_agent import renderer
from jupyter_agent._cards import incoming
from jupyter_agent._cards.incoming import Incoming, Rejected
from jupyter_agent._cards.views import run_card
from jupyter_agent._cards.views.run_card import LiveCard
from jupyter_agent._cards.widget import channel, surface
from jupyter_agent._cards.widget.surface import Keeper
from jupyter_agent._cards.wire import MIME, WIDGET_MIME
from jupyter_agent._core.commands import Resume, Stop
from jupyter_agent._core.states import State
from tests.cards import fakes
from tests.cards.fakes import PATIENCE, FedRun, Frontend, parsed

STOP = {"type": "stop"}


def test_the_browser_ends_up_with_what_is_saved(frontend):
    run = FedRun().say("Before the card")
    card = LiveCard(run, frontend, interactive=True)
    assert WIDGET_MIME in frontend.bundles[0]
    for number in range(150):
        run.call("tool", {"number": number})
    run.say("The **end**").end()
    card.finish()
    final = frontend.bundles[-1]
    assert WIDGET_MIME not in final
    assert final[MIME]["run_ids"] == [run.record.id]
    frontend.wait_for(lambda: frontend.messages[-1]["settled"])
    assert frontend.page.div == parsed(final["text/html"]).div
    assert [each["seq"] for each in frontend.messages] == list(range(1, len(frontend.messages) + 1))
    assert max(len(each["puts"]) for each in frontend.messages) <= channel._PATCH_NODES


def test_with_nobody_watching_there_is_no_widget_and_a_background_run_finishes_itself(frontend):
    run = FedRun(background=True)
    LiveCard(run, frontend, interactive=False)
    assert "was saved before" in frontend.bundles[0]["text/html"]
    run.say("Answer").end()
    frontend.wait_for(lambda: "Answer" in frontend.bundles[-1]["text/html"])
    assert "was saved before" not in frontend.bundles[-1]["text/html"]
    assert frontend.widget is None
    assert all(WIDGET_MIME not in each for each in frontend.bundles)


@pytest.mark.parametrize("seconds", [0, 600])
def test_a_page_that_comes_late_gets_the_saved_form_though_none_said_hello_before(
    frontend, monkeypatch, seconds
):
    monkeypatch.setattr(surface, "_OWN_PAGE_SECONDS", seconds)
    sent = []
    monkeypatch.setattr(channel.Channel, "send_saved", lambda self, data: sent.append(data))
    run = FedRun()
    card = LiveCard(run, frontend, interactive=True)
    frontend.hello()
    run.say("The end").end()
    card.finish()
    assert any("The end" in each["text/html"] for each in sent) == (not seconds)


def test_the_saved_form_follows_a_run_that_is_going(frontend, monkeypatch):
    monkeypatch.setattr(surface, "_SNAPSHOT_SECONDS", 0)
    run = FedRun()
    card = LiveCard(run, frontend, interactive=True)
    assert not card.connected
    frontend.hello()
    assert card.connected
    run.say("So far")
    frontend.wait_for(lambda: "So far" in frontend.bundles[-1]["text/html"])
    assert WIDGET_MIME not in frontend.bundles[-1]


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("extension", [False, True])
def test_only_a_page_without_the_extension_needs_the_widget_for_continue(frontend, extension, late):
    run = FedRun(follows=Resume)
    card = LiveCard(run, frontend, interactive=True)
    if not late:
        frontend.hello(extension=extension)
    run.end(State.EXHAUSTED, "QuotaExceeded", "Out.")
    card.finish()
    frontend.hello(extension=extension)
    frontend.wait_for(lambda: (WIDGET_MIME in frontend.bundles[-1]) is not extension)


def test_one_page_without_the_extension_is_enough_to_keep_the_widget(frontend):
    run = FedRun(follows=Resume)
    card = LiveCard(run, frontend, interactive=True)
    frontend.hello(extension=False)
    frontend.hello(extension=True, page="two")
    run.end(State.EXHAUSTED, "QuotaExceeded", "Out.")
    card.finish()
    assert WIDGET_MIME in frontend.bundles[-1]


def test_continue_acts_once_and_the_new_run_takes_the_card(frontend):
    run = FedRun(follows=Resume).end(State.EXHAUSTED, "QuotaExceeded", "Out.")
    LiveCard(run, frontend, interactive=True).finish()
    assert frontend.click("Continue") == ""
    assert "no longer" in frontend.request({"type": "resume"}, run.record.id)
    (successor,) = run.successors
    successor.say("More").end()
    frontend.wait_for(lambda: frontend.bundles[-1]["text/plain"].startswith("More\n(Done"))


def test_a_repeated_command_acts_once_and_is_answered_again(frontend):
    run = FedRun()
    LiveCard(run, frontend, interactive=True)
    assert [frontend.request(STOP, run.record.id, id="same") for _ in range(3)] == [""] * 3
    assert run.commands == [Stop()]


@pytest.mark.parametrize(
    "command",
    [
        None,
        {},
        {"type": "unknown"},
        {"type": "approve"},
        {"type": "approve", "question_id": "a", "always": "yes"},
        {"type": "submit", "question_id": "a", "values": []},
        {"type": "deny", "question_id": "a", "reason": "x" * incoming.MESSAGE_BYTES},
        {"type": "turn_page", "table": "a", "page": 0, "sort": None, "descending": False},
        {"type": "reveal", "part": "a"},
        {"type": "say", "text": "a"},
    ],
    ids=lambda command: json.dumps(command)[:40],
)
def test_a_malformed_or_misplaced_command_is_refused(frontend, command):
    run = FedRun()
    LiveCard(run, frontend, interactive=True)
    for junk in (None, "stop", [], {"type": "request", "id": 1}):
        frontend.post(junk)
    assert frontend.request(command, run.record.id)
    assert not run.commands


def test_a_flood_is_refused_until_it_stops():
    now = 0.0
    box = Incoming(lambda _: True, lambda: now)

    def taken(ids):
        count = 0
        for number in ids:
            try:
                box.read({"type": "request", "id": str(number), "run_id": "", "command": STOP})
                count += 1
            except Rejected as refusal:
                assert "Too many" in str(refusal)
        return count

    assert taken(range(1000)) == incoming.BURST
    now += 1
    assert taken(range(1000, 2000)) == incoming.PER_SECOND


def test_a_stale_browser_gets_everything_again(frontend):
    LiveCard(FedRun().say("Words").end(), frontend, interactive=True).finish()
    frontend.tree = {"children": {}}
    frontend.hello(stale=True)
    frontend.wait_for(lambda: "Words" in frontend.page.text)
    assert frontend.messages[-1]["restart"]


def test_a_stuck_renderer_holds_up_neither_the_run_nor_stop_nor_the_cell(frontend):
    entered, release = threading.Event(), threading.Event()
    renderer("tool")(lambda call: entered.set() or (release.wait(PATIENCE) and "Late"))
    run = FedRun()
    card = LiveCard(run, frontend, interactive=True)
    run.call("tool")
    assert entered.wait(PATIENCE)
    frontend.post({"type": "request", "id": "a", "run_id": run.record.id, "command": STOP})
    assert run.commands == [Stop()]
    run.end(State.CANCELLED, "RunCancelled", "Stopped.")
    card.finish()
    assert "Late" not in frontend.bundles[-1]["text/html"]
    release.set()
    frontend.wait_for(lambda: "Late" in frontend.bundles[-1]["text/html"])
    assert "RunCancelled" in frontend.bundles[-1]["text/plain"]


def test_a_call_is_not_drawn_again_while_it_stays_the_same(frontend):
    drawn = []
    renderer("tool")(lambda call: drawn.append(call))
    run = FedRun()
    run.call("tool", 1)
    card = LiveCard(run, frontend, interactive=True)
    run.say("Later").end()
    card.finish()
    assert len(drawn) == 1


def test_earlier_steps_are_shown_on_request(frontend):
    run = FedRun()
    for number in range(250):
        run.call("tool", f"result {number}.")
    LiveCard(run.end(), frontend, interactive=True)
    assert frontend.click("Show more") == ""
    frontend.wait_for(lambda: frontend.messages[-1]["settled"])
    assert "result 0." in frontend.page.text


def test_old_cards_give_up_their_widgets(monkeypatch):
    monkeypatch.setattr(run_card, "_ended_cards", Keeper(1))
    old, new = Frontend(), Frontend()
    for frontend in (old, new):
        LiveCard(FedRun().say("Kept").end(), frontend, interactive=True).finish()
    old.wait_for(lambda: old.widget is None)
    assert old.bundles[-1][MIME]["model_id"] is None
    assert "Kept" in fakes.parsed(old.bundles[-1]["text/html"]).text
    assert new.widget is not None


def test_a_card_is_one_widget_of_a_class_that_all_share(frontend):
    LiveCard(FedRun(), frontend, interactive=True)
    assert type(frontend.widget) is channel.CardWidget
    assert "layout" not in frontend.widget.get_state()
    assert frontend.widget.get_state()["_anywidget_id"].endswith(".CardWidget")
