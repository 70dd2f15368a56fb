"""Approvals, forms and the chat view, by mouse and by keyboard."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, calls_with, expect_state, feed, live
from tests.tools.sandbox.helpers import needs_sandbox

pytestmark = pytest.mark.xdist_group("browser")

SEND = "scripted(call('send', to='ann'), 'Sent.').run('go');"


def test_an_edit_is_checked_and_then_runs_in_place_of_the_call(notebook):
    card = notebook.run(SEND)
    button(card, "Edit").click()
    card.get_by_label("To").first.press("Escape")
    expect(button(card, "Edit")).to_be_focused()
    button(card, "Edit").click()
    card.locator("[data-field=to]").fill("bob")
    card.get_by_label("Copies").fill("3")
    button(card, "Run edited").click()
    expect(card.locator(".ja-problem")).to_contain_text("multiple of 2")
    expect(card.locator("[data-field=to]")).to_have_value("bob")
    card.get_by_label("Copies").fill("4")
    button(card, "Run edited").click()
    expect_state(card, "succeeded")
    assert notebook.value("done") == [["bob", 4]]


def test_the_model_gets_the_reason_for_a_denial(notebook):
    card = notebook.run(SEND)
    card.get_by_role("textbox", name="Reason").fill("Ann is away")
    button(card, "Deny").click()
    expect(calls_with(card, "denied")).to_contain_text("Ann is away")
    assert "Ann is away" in notebook.value("told()")[0]
    assert notebook.value("done") == []


def test_always_allow_spares_the_question_in_later_runs(notebook):
    button(notebook.run(SEND), "Always allow").click()
    expect_state(notebook.run(SEND), "succeeded")
    assert len(notebook.value("done")) == 2


@needs_sandbox
def test_a_run_goes_on_in_the_sandbox_and_its_result_is_applied(notebook):
    card = notebook.run(
        "scripted(call('python', code='done.append(1)'), call('python', code='done.append(2)'),"
        " 'Added.').run('go');"
    )
    button(card, "Use the sandbox").click()
    expect(card.get_by_role("list", name="Changes in the sandbox")).to_contain_text("done")
    expect_state(card, "succeeded")
    assert notebook.value("done") == []
    button(card, "Apply").click()
    expect(card).to_contain_text("Applied the changes to done.")
    assert notebook.value("done") == [1, 2]


def test_parallel_forms_validate_and_keep_their_answers_apart(notebook):
    card = notebook.run("scripted([call('book'), call('book', guest=None)], 'Booked.').run('go');")
    expect(card.locator(".ja-question form")).to_have_count(2)
    first, second = card.locator(".ja-call").all()
    for form, guest, room in ((first, "Ann", "single"), (second, "Bob", "double")):
        form.get_by_label("Guest").fill(guest)
        form.get_by_label("Nights").fill("0")
        form.get_by_label("Day").fill("2030-01-02")
        form.get_by_role("radio", name=room).check()
    button(second, "Submit").click()
    expect(second.locator(":is(input):invalid")).to_be_focused()
    second.get_by_label("Nights").fill("2")
    second.get_by_label("Breakfast").check()
    button(second, "Submit").click()
    expect(calls_with(card, "success")).to_have_count(1)
    first.get_by_label("Nights").fill("1")
    button(first, "Submit").click()
    assert notebook.value("done") == [
        ["Bob", 2, "2030-01-02", "double", True],
        ["Ann", 1, "2030-01-02", "single", False],
    ]


def test_the_model_can_ask_and_the_person_can_decline(notebook):
    card = notebook.run(
        "scripted(call('ask_user', question='Which year?', kind='choice',"
        " choices=['2007', '2008']), call('ask_user', question='Why?'), 'Fine.').run('go');"
    )
    card.get_by_role("radio", name="2008").check()
    button(card, "Submit").click()
    expect(card.get_by_role("alert")).to_have_text("Why?")
    button(card, "Decline").click()
    year, why = notebook.value("told()")
    assert year == "2008" and "declined" in why


def test_the_chat_view_sends_stops_retries_and_starts_afresh(notebook):
    view = notebook.run(
        "chat = scripted('Hello.', call('fail_once'), 'It failed.', 'It worked.', call('awaits'))"
        ".chat()\nchat.run('Hi')\nchat"
    ).locator(".ja-live .ja-chat")
    box = view.get_by_role("textbox", name="Message")
    expect(view.locator(".ja-turn")).to_contain_text(["Hello."])
    box.fill("Try")
    box.press("Shift+Enter")
    box.press_sequentially("it")
    box.press("Enter")
    expect(view.locator(".ja-said")).to_have_text(["Hi", "Try\nit"])
    expect(box).to_have_value("")
    button(view, "Retry").click()
    expect(view).to_contain_text("It worked.")
    box.fill("Wait")
    button(view, "Send").click()
    expect(calls_with(view, "running")).to_be_visible()
    box.fill("A draft")
    button(view, "Stop").click()
    expect_state(view, "cancelled")
    button(view, "New chat").click()
    button(view, "Discard it").click()
    expect(view.locator(".ja-turn")).to_have_count(0)
    expect(box).to_have_value("A draft")
    assert notebook.value("len(chat.items)") == 0


def test_typing_fires_no_notebook_shortcut(notebook):
    card = notebook.run(SEND)
    cells = notebook.page.locator(".jp-NotebookPanel .jp-CodeCell")
    reason, count = card.get_by_role("textbox", name="Reason"), cells.count()
    reason.click()
    notebook.page.keyboard.type("abddxm ii 00 z")
    notebook.page.keyboard.press("ArrowUp")
    expect(reason).to_be_focused()
    expect(reason).to_have_value("abddxm ii 00 z")
    notebook.page.keyboard.press("Shift+Enter")
    expect_state(card, "succeeded")
    expect(calls_with(card, "denied")).to_be_visible()
    expect(cells).to_have_count(count)


@pytest.mark.parametrize(
    ("code", "name", "sent"),
    [("scripted('Yes.').chat()", "Message", ".ja-said"), (SEND, "Reason", ".ja-denied")],
)
def test_the_enter_that_confirms_composed_text_does_not_submit(notebook, code, name, sent):
    card = notebook.run(code)
    box = card.get_by_role("textbox", name=name)
    box.click()
    browser = notebook.page.context.new_cdp_session(notebook.page)
    enter = {"type": "keyDown", "key": "Enter", "text": "\r"}
    browser.send("Input.imeSetComposition", {"text": "に", "selectionStart": 1, "selectionEnd": 1})
    browser.send("Input.dispatchKeyEvent", enter | {"windowsVirtualKeyCode": 13})
    browser.send("Input.insertText", {"text": "日本"})
    # Safari sends its Enter after the composition has ended.
    browser.send("Input.dispatchKeyEvent", enter | {"windowsVirtualKeyCode": 229})
    browser.detach()
    notebook.page.keyboard.insert_text("語")
    box.press("Enter")
    expect(card.locator(sent)).to_contain_text("日本語")


def test_the_keyboard_alone_approves_unfolds_and_pages(notebook):
    card = notebook.run(
        "frame = pd.DataFrame({'n': range(50)})\n"
        "scripted(call('send', to='ann'), call('give', name='frame'), 'Done.').start('go');"
    )
    keyboard = notebook.page.keyboard

    def tab_to(control):
        expect(control).to_be_visible()
        for _ in range(15):
            keyboard.press("Tab")
            if control.evaluate("el => el === document.activeElement"):
                return
        pytest.fail("Tab never reached it")

    tab_to(button(card, "Approve"))
    keyboard.press("Enter")
    expect_state(card, "succeeded")
    tab_to(card.locator("summary").last)
    keyboard.press("Enter")
    expect(card.locator(".ja-arguments").last).to_be_visible()
    tab_to(button(card, "n"))
    for order in ("ascending", "descending"):
        keyboard.press("Enter")
        expect(card.locator("[aria-sort]")).to_have_attribute("aria-sort", order)
    tab_to(button(card, "Next page"))
    for key, first in (("Enter", "39"), ("Enter", "29"), ("Space", "19")):
        keyboard.press(key)
        expect(card.locator("td").first).to_have_text(first)


def test_a_click_shows_at_once_though_the_kernel_has_not_answered(notebook):
    card = live(notebook.run("Agent(Fed()).start('go');"))
    feed(notebook, "So far")
    pressed = "el => { el.click(); return getComputedStyle(el).cursor; }"
    assert button(card, "Stop").evaluate(pressed) == "progress"
    expect_state(card, "cancelled")


def test_an_edit_keeps_every_digit_of_a_long_id(notebook):
    big = 2**62 + 1
    notebook.execute(
        "@tool(needs_approval=True)\n"
        "def drop(order: int, also: dict, why: str): done.append(repr([order, also, why]))"
    )
    given = f"order={big}, also={{'ids': [-{big}, 3, 0.5, 1e300]}}, why='old'"
    card = notebook.run(f"scripted(call('drop', {given}), 'Done.', tools=[drop]).run('go');")
    button(card, "Edit").click()
    card.locator("[data-field=why]").fill("new")
    button(card, "Run edited").click()
    expect_state(card, "succeeded")
    assert notebook.value("done") == [repr([big, {"ids": [-big, 3, 0.5, 1e300]}, "new"])]


def test_an_edit_keeps_the_arguments_that_have_no_value(notebook):
    notebook.execute(
        "@tool(needs_approval=True)\n"
        "def find(why: str, paid: bool | None = None, limit: int | None = 10):\n"
        "    done.append([why, paid, limit])"
    )
    given = "why='old', paid=None, limit=None"
    card = notebook.run(f"scripted(call('find', {given}), 'Done.', tools=[find]).run('go');")
    button(card, "Edit").click()
    card.locator("[data-field=why]").fill("new")
    button(card, "Run edited").click()
    expect_state(card, "succeeded")
    assert notebook.value("done") == [["new", None, None]]
