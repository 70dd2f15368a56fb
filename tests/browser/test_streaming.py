"""A card while its run goes on."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, calls_with, expect_state, feed, live

pytestmark = pytest.mark.xdist_group("browser")

FED = "Agent(Fed(), tools=TOOLS).start('go');"


def test_a_call_goes_from_arriving_to_running_to_its_result(notebook):
    card = live(notebook.run(FED))
    notebook.execute(
        "from jupyter_agent._core.model import CallChunk, ReasoningChunk\n"
        "gate.put(ReasoningChunk('Let me think.'))\n"
        "gate.put(CallChunk(0, 'steps', '{\"job\": \"nigh'))"
    )
    expect(calls_with(card, "pending")).to_contain_text("nigh")
    expect(card.get_by_text("Let me think.")).to_be_hidden()
    card.locator(".ja-reasoning summary").click()
    notebook.execute("gate.put(ModelReply(calls=[call('steps', job='nightly')]))")
    running = calls_with(card, "running")
    bar = running.get_by_role("progressbar", name="Reading")
    expect(bar).to_have_attribute("aria-valuenow", "25")
    expect(running.locator(".ja-clock")).to_have_text(re.compile(r"[1-9]\d* s"))
    expect(card.get_by_role("meter", name="Steps")).to_have_attribute("aria-valuetext", "1 of 25")
    feed(notebook, "all read", "Finished.", None)
    expect_state(card, "succeeded")
    expect(card.get_by_role("group", name="Tool call steps")).to_contain_text("all read")
    expect(card.locator(".ja-arguments")).to_be_hidden()
    expect(card.get_by_text("Let me think.")).to_be_visible()  # as the reader left it


def test_markdown_never_shows_broken_and_finished_blocks_stay(notebook):
    card = live(notebook.run(FED))
    feed(notebook, "From $5 to $10, with $x^2$.\n\nNext:\n")
    expect(card.locator("math")).to_be_visible()
    card.evaluate(
        """card => {
            window.seen = {texts: [], redrawn: 0};
            const watch = (el, note) => new MutationObserver(note).observe(
                el, {subtree: true, childList: true, characterData: true});
            watch(card, () => seen.texts.push(card.innerText));
            watch(seen.first = card.querySelector('.ja-block'), () => seen.redrawn++);
        }"""
    )
    pieces = ["\n``", "`pyth", "on\nimport", " os\n``", "`\n\n| a |", " b |\n|-", "--|---|\n| 1"]
    for piece in [*pieces, " | 2 |\n", None]:
        feed(notebook, piece)
    expect_state(card, "succeeded")
    texts, redrawn, kept = notebook.page.evaluate(
        "[seen.texts, seen.redrawn, seen.first.isConnected]"
    )
    assert texts and not [text for text in texts if "`" in text or "|" in text]
    assert kept and not redrawn
    expect(card.locator("p").first).to_contain_text("From $5 to $10")
    expect(card.get_by_role("cell")).to_have_text(["1", "2"])
    button(card, "Copy").click()
    expect(button(card, "Copied")).to_be_attached()
    assert notebook.page.evaluate("navigator.clipboard.readText()") == "import os"


def test_the_view_follows_output_unless_the_reader_has_scrolled_up(notebook):
    card = live(notebook.run(FED))
    log = card.get_by_role("log")

    def say(word):
        feed(notebook, "line\n\n" * 60 + word)
        expect(card.get_by_text(word)).to_be_attached()
        return card.get_by_text(word)

    expect(say("first ")).to_be_in_viewport()
    log.hover()
    notebook.page.mouse.wheel(0, -300)
    expect(card.get_by_text("first")).not_to_be_in_viewport()
    top = log.evaluate("el => el.scrollTop = 100")
    expect(say("second ")).not_to_be_in_viewport()
    assert log.evaluate("el => el.scrollTop") == top
    log.evaluate("el => el.scrollTop = el.scrollHeight")
    expect(say("third ")).to_be_in_viewport()
    expect(button(card, "Stop")).to_be_in_viewport()


def test_a_sub_agent_nests_and_its_question_reaches_the_person(notebook):
    card = notebook.run(
        "clerk = scripted(call('send', to='ann'), 'Posted.', name='clerk')\n"
        "scripted(call('clerk', prompt='post it'), 'Done.', tools=[clerk]).run('go');"
    )
    button(card.locator(".ja-call .ja-nested"), "Approve").click()
    expect_state(card, "succeeded")
    expect(card.get_by_text("sent to ann")).to_be_hidden()
    card.locator(".ja-nested > summary").click()
    expect(card.get_by_text("sent to ann")).to_be_visible()


def test_colours_follow_the_theme_and_a_narrow_card_does_not_overflow(notebook):
    card = live(notebook.run("scripted([call('send', to='a' * 200), call('book')]).start('go');"))
    expect(card.locator(".ja-question")).to_have_count(2)
    expect(card.locator(".ja-run")).to_have_css("background-color", "rgb(255, 255, 255)")
    try:
        notebook.set_theme("JupyterLab Dark")
        expect(card.locator(".ja-run")).to_have_css("background-color", "rgb(33, 33, 33)")
        card.evaluate("el => el.style.width = '280px'")
        edge = card.bounding_box()["x"] + 280
        for control in card.locator("button:visible, input:visible").all():
            box = control.bounding_box()
            assert box["x"] + box["width"] <= edge
    finally:
        notebook.set_theme("JupyterLab Light")
