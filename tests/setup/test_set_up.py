import asyncio
import json
import sys

import keyring
import keyring.backends.fail
import keyring.backends.null
import pexpect
import pytest

from jupyter_agent import Agent, AuthenticationError, ConfigError, Price, Quota, QuotaExceeded
from jupyter_agent._core.usage import Ceiling
from jupyter_agent._providers import resolve_model
from jupyter_agent._providers.prices import find_price
from jupyter_agent._runs import config
from jupyter_agent._runs.host import current_host
from jupyter_agent._runtime import keys
from jupyter_agent._setup.choices import PROVIDERS
from jupyter_agent._setup.prompts import Dialogue
from tests.support.chat_server import ChatServer, calls
from tests.support.kernel import running_kernel
from tests.support.set_up import FileKeyring, set_up_environment

KEY = "plain-words-for-a-key"


@pytest.fixture
def file(home, tmp_path, monkeypatch, server):
    """The user's configuration, beside a running Ollama and a server that wants `KEY`."""
    server.key = KEY
    monkeypatch.setattr(keyring.core, "_keyring_backend", FileKeyring())
    with ChatServer() as ollama:
        for name, value in set_up_environment(tmp_path, ollama).items():
            monkeypatch.setenv(name, value)
        (tmp_path / "config").mkdir()
        restart()
        yield tmp_path / "config" / "jupyter_config.json"
    restart()


def restart():
    keys._known.clear()
    config.from_files.cache_clear()


def configure(file, **values):
    file.write_text(json.dumps({"JupyterAgent": values, "ServerApp": {"port": 1}}))
    restart()


def set_up(*answers, key=None):
    """`key` may be a list, of one try after another."""
    said, rest, tries = [], iter(answers), iter([key] if isinstance(key, str) else key or ())
    secretly = (lambda _: next(tries, "")) if key is not None else pytest.fail
    Dialogue(said.append, lambda _: next(rest), secretly).hold(current_host().settings())
    return "\n".join(said)


def test_a_key_is_tried_kept_for_its_address_and_used_after_a_restart(file, server, monkeypatch):
    with pytest.raises(AuthenticationError, match="Nothing was changed"):
        set_up("openai-chat", server.base_url, "m", key="a-mistaken-key")
    assert (file.exists(), FileKeyring.passwords()) == (False, {})

    said = set_up("12", server.base_url, "m", key=["", "a-mistaken-key", f" {KEY}\n"])
    assert all(each in said for each in ("none was given", "Check the key", "system's keyring"))
    assert "mistaken" not in said
    monkeypatch.setenv("OPENAI_API_KEY", "openais-own-key")
    restart()
    assert Agent().run("go").text == "done"
    with ChatServer() as other:
        Agent(base_url=other.base_url).run("go")
    assert KEY not in str(other.headers)

    monkeypatch.setattr(FileKeyring, "get_password", lambda *_: 1 / 0)
    restart()
    with pytest.raises(ConfigError, match="keyring that cannot be read"):
        Agent().run("go")


@pytest.mark.parametrize("backend", [keyring.backends.fail, keyring.backends.null])
def test_without_a_keyring_the_key_lasts_as_long_as_the_process(file, server, backend):
    keyring.set_keyring(backend.Keyring())
    said = set_up("12", server.base_url, "m", key=KEY)
    assert "was not saved" in said and Agent().run("go").text == "done"
    restart()
    with pytest.raises(AuthenticationError):
        Agent().run("go")


def test_ollamas_models_are_listed_and_another_models_price_is_not_kept(file, monkeypatch):
    configure(file, model="groq:x", base_url="http://127.0.0.1:1", price={"input": 1, "output": 1})
    before = file.read_text()
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    said = set_up("")
    assert "comes from GROQ_API_KEY" in said and "running, with 2 models" in said
    for answers in [("99",), ("ollama", "3"), ("12", "http://a:b@127.0.0.1:1", "m")]:
        with pytest.raises(ConfigError):
            set_up(*answers, key="")
    assert file.read_text() == before

    assert "ollama:gemma4:12b answered" in set_up("Ollama", "2")
    chosen = {"model": "ollama:gemma4:12b", "base_url": "", "price": None}
    assert json.loads(file.read_text()) == {"JupyterAgent": chosen, "ServerApp": {"port": 1}}
    assert (file.with_suffix(".json.bak").read_text(), Agent().run("go").text) == (before, "OK")


def test_a_price_in_the_file_does_not_pass_to_a_model_that_was_chosen_elsewhere(file, monkeypatch):
    configure(file, model="groq:x", price={"input": 1, "output": 1})
    monkeypatch.setenv("JUPYTER_AGENT_MODEL", "ollama:qwen3:8b")
    set_up("ollama", "1")
    assert json.loads(file.read_text())["JupyterAgent"]["price"] is None


def test_one_providers_key_does_not_go_to_anothers_configured_address(file, server, monkeypatch):
    configure(file, model="openai-chat:m", base_url=server.base_url)
    monkeypatch.delenv("ANTHROPIC_BASE_URL", raising=False)
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)  # so that a failure reaches no vendor
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    monkeypatch.setenv("JUPYTER_AGENT_MODEL", "anthropic:claude")
    with pytest.raises(ConfigError, match="base_url is for openai-chat models"):
        Agent().run("go")
    monkeypatch.setenv("JUPYTER_AGENT_MODEL", "ollama:qwen3:8b")
    assert (Agent().run("go").text, server.requests) == ("OK", [])
    monkeypatch.setenv("JUPYTER_AGENT_MODEL", "openai-chat:other")
    assert Agent(api_key=KEY).run("go").text == "done"


def test_each_suggested_model_has_a_listed_price():
    for name in (name for each in PROVIDERS if each.key == "needed" for name in each.models):
        model = resolve_model(name)
        price = asyncio.run(find_price(model.endpoint, name.partition(":")[2]))
        assert not isinstance(price(1), Ceiling), name


def test_settings_price_and_quota_are_configured(file, server, monkeypatch):
    server.key, price = None, {"input": 1e3, "output": 0}
    route = {"model": "openai-chat:m", "base_url": server.base_url}
    configure(file, **route, settings={"seed": 1, "top_p": 1}, price=price, quota={"steps": 2})
    assert Agent(settings={"seed": 2}).run("go").usage.usd == pytest.approx(0.01)
    assert (server.requests[-1]["seed"], server.requests[-1]["top_p"]) == (2, 1)
    assert Agent(price=Price(0, 0)).run("go").usage.usd == 0
    assert Agent("openai-chat:other").run("go").usage.unpriced
    monkeypatch.setenv("JUPYTER_AGENT_MODEL", "openai-chat:other")
    assert Agent().run("go").usage.unpriced and "seed" not in server.requests[-1]

    for quota, steps in [(None, 2), (Quota(steps=3), 3)]:
        server.script(calls(("missing", {})))
        with pytest.raises(QuotaExceeded) as ended:
            Agent(quota=quota).run("go")
        assert ended.value.run.usage.requests == steps
    monkeypatch.delenv("JUPYTER_AGENT_MODEL")
    for wrong in [{"quota": {"dollars": 1}}, {"quota": 5}, {"price": {"input": 1}}]:
        configure(file, **route, **wrong)
        with pytest.raises(ConfigError, match=f"JupyterAgent.{next(iter(wrong))} is not valid"):
            Agent().run("go")


def test_in_a_kernel_the_key_reaches_no_output_history_or_file(file, server, tmp_path):
    with running_kernel(cwd=tmp_path) as kernel:
        kernel.run("%load_ext jupyter_agent\nfrom jupyter_agent import Agent")
        assert "nothing was changed" in kernel.run("%agent setup", person=False).printed
        cell = kernel.start("%agent setup")
        kernel.input_request()
        kernel.interrupt()
        (line,) = kernel.finish(cell).reply["traceback"]
        assert "Nothing was changed" in line
        kernel.run("pass")  # which outlasts the dropping of queued cells
        cell = kernel.start("%agent setup")
        for answer in ("12", server.base_url, "m", KEY):
            request = kernel.client.get_stdin_msg(timeout=60)["content"]
            assert request["password"] == (answer == KEY)
            kernel.client.input(answer)
        assert "answered" in kernel.finish(cell).printed
        server.script(f"Your key is {KEY}.")
        kernel.run("%%agent -o run\nHello.")
        assert kernel.value("run.state == 'succeeded'")
        for made, has_python in [("Agent()", True), ("Agent(tools=[])", False)]:
            warning = kernel.run(f"%agent use {made}").printed
            kernel.run("%%agent --new\nHello.")
            offered = [each["function"]["name"] for each in server.requests[-1].get("tools", ())]
            assert ("python" in offered, not warning) == (has_python, has_python)
        kernel.run("%config JupyterAgent.model = 'ollama:qwen3:8b'\n%agent use Agent()")
        kernel.run("%%agent -o run\nHello.")
        assert kernel.value("run.text") == "OK"  # and not from the address that set-up was given
        assert KEY not in str([cell.messages for cell in kernel.cells.values()])
    files = [each for each in tmp_path.rglob("*") if each.is_file()]
    assert [each.name for each in files if KEY.encode() in each.read_bytes()] == ["keyring.json"]


def test_in_a_terminal_the_key_is_not_echoed(file, server):
    words = ["-m", "jupyter_agent", "setup"]
    child = pexpect.spawn(sys.executable, words, encoding="utf-8", timeout=60, use_poll=True)
    for asked, answer in {"Provider": "12", "Address": server.base_url, "Model:": "m"}.items():
        child.expect(asked)
        child.sendline(answer)
    child.expect("Key")
    child.sendline(KEY)
    said = child.read()
    assert ("system's keyring" in said, KEY in said, child.wait()) == (True, False, 0)


def test_a_key_that_another_kernel_keeps_while_the_keyring_is_unlocked_stays(file, monkeypatch):
    def unlock_slowly(*entry):
        monkeypatch.setattr(keyring, "set_password", set_password)
        keys.keep_key("second", f"{KEY}-2")
        set_password(*entry)

    set_password = keyring.set_password
    monkeypatch.setattr(keyring, "set_password", unlock_slowly)
    keys.keep_key("first", KEY)
    restart()
    assert (keys.kept_key("first"), keys.kept_key("second")) == (KEY, f"{KEY}-2")


@pytest.mark.skipif(sys.platform == "win32", reason="It has no such modes.")
def test_a_new_configuration_is_private_and_an_old_one_keeps_its_rights(file):
    set_up("local", "")
    assert file.stat().st_mode & 0o777 == 0o600
    file.chmod(0o640)
    set_up("local", "2")
    assert file.stat().st_mode & 0o777 == 0o640
