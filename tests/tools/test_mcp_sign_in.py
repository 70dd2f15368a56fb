"""OAuth, from the link on the card to a token that outlasts the kernel."""

import socket
import threading
from pathlib import Path

import httpx2
import keyring
import keyring.backends.fail
import pytest
from mcp.shared.auth import OAuthClientInformationFull

from jupyter_agent import ConfigError
from jupyter_agent._cards.run.questions import draw_question
from jupyter_agent._core.commands import Deny, Submit
from jupyter_agent._runs.host import Host
from jupyter_agent._runtime import keys
from jupyter_agent.testing import call
from jupyter_agent.tools._mcp import servers
from tests.mcp_servers.launch import agent_for, connected, use
from tests.mcp_servers.protected import protected
from tests.support.runs import ended, results, statuses, until

pytestmark = [pytest.mark.xdist_group("mcp_sign_in"), pytest.mark.usefixtures("own_keyring")]
HIDDEN = "You sent <hidden>"


@pytest.fixture
def accounts():
    with protected() as accounts:
        yield accounts


def browse(link, follow=True):
    with httpx2.Client(trust_env=False, verify=False, follow_redirects=follow) as browser:
        return browser.get(link)


def opens_link(question):
    threading.Thread(target=browse, args=[question.link]).start()


def restart(tools):
    tools.close()
    servers._servers.clear()
    keys._known.clear()


@pytest.mark.parametrize("sse", [False, True])
def test_one_sign_in_outlasts_a_restart_and_its_token(person, tmp_path, sse):
    person.answer = opens_link
    with protected(sse=sse) as accounts, connected({"url": accounts.url}) as tools:
        runs = [agent_for(tools, call("s__token")).start("go") for _ in range(3)]
        assert [results(ended(run)) for run in runs] == [[HIDDEN]] * 3
        restart(tools)
        accounts.access.clear()
        assert use(tools, "token").text == HIDDEN
        [question] = person.questions
        assert f'href="{accounts.origin}/authorize?' in repr(
            draw_question(question, clickable=True)
        )
        files = [each.read_bytes() for each in Path(tmp_path).rglob("*") if each.is_file()]
        assert len(accounts.issued) == 4
        assert not any(token.encode() in file for token in accounts.issued for file in files)

        tools.sign_out()
        assert not accounts.access
        assert use(tools, "token").text == HIDDEN
        assert len(person.questions) == 2


def test_a_browser_on_another_machine_brings_its_address_back(accounts, person):
    def paste(question):
        address = browse(question.link, follow=False).headers["location"]
        pasted = address if question.problem else question.link
        return Submit(question_id=question.id, values={"address": pasted})

    person.answer = paste
    with connected({"url": accounts.url}) as tools:
        assert use(tools, "token").text == HIDDEN
    assert "not the address" in person.questions[1].problem


def test_a_sign_in_that_ends_during_a_run_is_asked_for_and_the_call_made_once(accounts, person):
    def revoke(request):
        accounts.access.clear()
        accounts.refresh.clear()
        return call("s__token")

    person.answer = opens_link
    with connected({"url": accounts.url}) as tools:
        assert statuses(agent_for(tools, revoke).run("go")) == ["success"]
    assert (len(person.questions), accounts.calls, len(accounts.clients)) == (2, 1, 1)


def test_each_way_of_not_signing_in_says_so_and_leaves_the_next_try_open(
    accounts, person, monkeypatch
):
    with connected({"url": accounts.url}) as tools:
        with monkeypatch.context() as patch, pytest.raises(ConfigError, match="nobody to ask"):
            patch.setattr(Host, "can_ask", lambda self, foreground: False)
            use(tools, "token")
        run = agent_for(tools).start("go")
        until(lambda: run.state == "waiting")
        run.cancel()
        assert ended(run).state == "cancelled"
        person.answer = lambda question: Deny(question_id=question.id)
        with pytest.raises(ConfigError, match="declined"):
            use(tools, "token")
        person.answer, accounts.denies = opens_link, True
        with pytest.raises(ConfigError, match="access was denied"):
            use(tools, "token")
        accounts.denies = False
        assert use(tools, "token").text == HIDDEN


def test_with_no_keyring_nothing_is_written(accounts, person, tmp_path, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", keyring.backends.fail.Keyring())
    person.answer = opens_link
    with connected({"url": accounts.url}) as tools:
        run = agent_for(tools, call("s__token")).run("go")
    assert results(run) == [HIDDEN]
    assert "lasts until the kernel ends" in "".join(run._execution.record.notes)
    assert not list(tmp_path.iterdir())


def test_an_application_that_was_registered_by_hand(person):
    person.answer = opens_link
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with protected(registers=False) as accounts:
        with (
            connected({"url": accounts.url}) as tools,
            pytest.raises(ConfigError, match="clientId"),
        ):
            use(tools, "token")
        accounts.clients["ours"] = OAuthClientInformationFull(
            client_id="ours",
            redirect_uris=[f"http://localhost:{port}/callback"],
            token_endpoint_auth_method="none",
        )
        entry = {"url": accounts.url, "oauth": {"clientId": "ours", "callbackPort": port}}
        with connected(entry) as tools:
            assert use(tools, "token").text == HIDDEN
            restart(tools)
            accounts.access.clear()
            assert use(tools, "token").text == HIDDEN
    assert len(person.questions) == 1
