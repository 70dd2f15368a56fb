from jupyter_agent._agents.chat_handle import ChatHandle
from jupyter_agent._cards.views.chat_view import ChatView
from tests.cards.fakes import Frontend, buttons
from tests.support.runs import scripted


def test_new_chat_asks_first_and_discards_only_the_turns_that_it_asked_about():
    chat, page = scripted("a", "b").chat(), Frontend()
    chat.run("1")
    ChatView(ChatHandle(chat._conversation, chat._typed), page)
    assert page.click("New chat") == page.click("Keep it") == ""
    assert "Discard it" not in buttons(page.page) and len(chat.items) == 2

    page.click("New chat")
    chat.run("2")
    assert "has changed" in page.request({"type": "clear_chat", "step": "confirm"})
    assert len(chat.items) == 4
    page.click("New chat")
    assert "its 2 turns" in page.page.text
    assert page.click("Discard it") == "" and chat.items == []
