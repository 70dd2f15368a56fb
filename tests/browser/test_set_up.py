import pytest
from playwright.sync_api import expect

from tests.support.chat_server import ChatServer
from tests.support.set_up import set_up_environment

pytestmark = pytest.mark.xdist_group("browser")

KEY = 'a-key-with-"quotes"'


def test_the_sidebar_chooses_a_model_and_keeps_no_key(lab, server, tmp_path):
    server.key = KEY
    with ChatServer() as ollama:
        lab.add_kernel("new", set_up_environment(tmp_path, ollama))
        lab.open([""], kernel="new")
        lab.command("jupyter-agent:show-chat")
        lab.page.get_by_role("tab", name="Model").click()
        pane = lab.page.locator(".ja-overview-setup")
        provider, key = pane.get_by_label("Provider"), pane.get_by_label("Key")
        key.fill("for-another-provider")
        provider.select_option("ollama")
        expect(pane.get_by_role("option", name="gemma4:12b")).to_be_attached()
    provider.select_option("openai-chat")
    expect(key).to_have_value("")
    pane.get_by_label("Address").fill(server.base_url)
    pane.get_by_label("Model's name").fill("m")
    for given, told in [("a-mistaken-key", "Check the key"), (KEY, "system's keyring")]:
        key.fill(given)
        key.press("Enter")
        expect(pane.get_by_role("status")).to_contain_text(told)
    expect(key).to_have_value("")

    lab.page.get_by_role("tab", name="Chat").click()
    box = lab.page.locator(".ja-overview-chat:visible").get_by_role("textbox", name="Message")
    box.fill("Hello.")
    box.press("Enter")
    expect(lab.page.locator(".ja-overview-chat:visible")).to_contain_text("done")
    lab.save()
    files = [each for each in lab.folder.rglob("*") if each.is_file()]
    assert [each for each in files if b"a-key-with" in each.read_bytes()] == []
