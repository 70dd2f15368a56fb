"""The embedded model's files and processes."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from jupyter_agent._core.errors import AuthenticationError, ConfigError
from jupyter_agent._core.usage import FREE
from jupyter_agent._providers import resolve_model
from jupyter_agent._providers.local import server as servers
from tests.providers.helpers import ask, reserved_port, user
from tests.support.hub_server import HubServer

pytestmark = [
    pytest.mark.xdist_group("local_model"),
    pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals"),
]

KERNEL = """
import asyncio, os, psutil, signal, sys, time
from jupyter_agent._providers.local.server import running_server
from jupyter_agent._providers.local.server import find_source

signal.signal(signal.SIGINT, lambda *_: None)
report = lambda done, total, message: print(message, flush=True)
address = asyncio.run(running_server(find_source(None), report))
if os.fork():  # as multiprocessing does: the copy holds every pipe that the kernel has
    print("ready", psutil.Process(address.pid).children()[0].pid, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def own_servers(monkeypatch):
    """Servers that a test starts are its own, and end with it."""
    monkeypatch.setattr(servers, "_servers", started := {})
    yield started
    for each in started.values():
        each.stop()


@pytest.fixture
def hub(weights, own_servers, tmp_path, monkeypatch):
    with HubServer(weights) as running:
        monkeypatch.setenv("HF_ENDPOINT", running.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield running


@pytest.fixture
def empty_cache(weights, own_servers, tmp_path, monkeypatch):
    """No converted model, though the download is kept."""
    from huggingface_hub.constants import HF_HUB_CACHE

    monkeypatch.setenv("HF_HUB_CACHE", HF_HUB_CACHE)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    yield tmp_path / "jupyter_agent"
    for large in tmp_path.rglob("*.gguf"):
        large.unlink()


@contextmanager
def kernel():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", KERNEL], start_new_session=True, **pipes) as child:
        try:
            yield child
        finally:
            child.kill()


def read_until(process, start):
    lines = []
    for line in process.stdout:
        lines.append(line.strip())
        if line.startswith(start):
            return lines
    raise AssertionError(f"no line starts with {start!r}: {lines}")


def wait_until_gone(pid):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        for _ in range(3000):
            if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1:
                return
            time.sleep(0.02)
        process.kill()
        raise AssertionError("the process lived on")


async def cancel_at(model, condition):
    """Prepare until a progress report meets the condition, and return all reports."""
    loop, reports, reached = asyncio.get_running_loop(), [], asyncio.Event()

    def report(*progress):
        reports.append(progress)
        if condition(*progress):
            loop.call_soon_threadsafe(reached.set)

    task = asyncio.create_task(model.prepare(report))
    task.add_done_callback(lambda _: reached.set())
    await reached.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    return reports


def says_something(spec):
    return ask(resolve_model(spec), user("Hi"), instructions="Talk.", max_tokens=2).text != ""


def under_guard(address):
    (server,) = psutil.Process(address.pid).children()
    return server


def test_it_is_free_honest_and_ready_at_once_the_second_time(embedded):
    model, reports = resolve_model("local"), []
    asyncio.run(model.prepare(lambda *progress: reports.append(progress)))
    assert (model.price, reports) == (FREE, [])
    assert "demonstration" in model.note
    assert "agent setup" in model.note
    assert embedded.key not in f"{model!r} {embedded!r} {under_guard(embedded).cmdline()}"


def test_its_server_is_on_loopback_and_wants_its_key(embedded):
    listening = [c for c in under_guard(embedded).net_connections() if c.status == "LISTEN"]
    assert [each.laddr.ip for each in listening] == ["127.0.0.1"]
    with pytest.raises(AuthenticationError):
        ask(resolve_model("openai-chat:x", base_url=f"{embedded.url}/v1", api_key="wrong"))


def test_it_answers_alike_each_time_and_uses_no_proxy(embedded, monkeypatch):
    with reserved_port() as holder:
        monkeypatch.setenv("http_proxy", f"127.0.0.1:{holder.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        question = user("Invent a name for a penguin.")
        texts = [ask(resolve_model("local"), question, max_tokens=8).text for _ in range(3)]
    assert texts[1] == texts[2] != ""  # the first is computed without the prompt's cache


def test_a_dead_server_is_started_again_without_the_users_keys(embedded, monkeypatch):
    model = resolve_model("local")
    assert ask(model, max_tokens=1).text
    under_guard(embedded).kill()
    wait_until_gone(embedded.pid)
    for name in ("OPENAI_API_KEY", "HF_TOKEN", "DATABASE_URL", "LC_KEY"):
        monkeypatch.setenv(name, "a-secret")
    assert ask(model, max_tokens=1).text
    again = asyncio.run(servers.running_server(model._source, print))
    assert again.pid != embedded.pid
    assert "a-secret" not in under_guard(again).environ().values()


def test_the_server_survives_an_interrupt_and_dies_with_a_killed_kernel(weights):
    with kernel() as process:
        pid = int(read_until(process, "ready")[-1].split()[1])
        os.killpg(process.pid, signal.SIGINT)
        with pytest.raises(psutil.TimeoutExpired):
            psutil.Process(pid).wait(0.5)
        assert psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        process.kill()
        wait_until_gone(pid)


def test_one_waiter_may_leave_while_another_stays(weights, own_servers):
    async def scenario():
        staying = asyncio.create_task(resolve_model("local").prepare(lambda *_: None))
        await cancel_at(resolve_model("local"), lambda *_: True)
        await staying

    asyncio.run(scenario())
    (only,) = own_servers.values()
    assert only.usable


def test_interrupted_conversions_break_nothing_and_kernels_convert_once(
    empty_cache, weights, own_servers
):
    asyncio.run(cancel_at(resolve_model("local"), lambda *progress: "Convert" in progress[2]))
    wait_until_gone(next(iter(own_servers.values()))._child.pid)
    assert [each.suffix for each in empty_cache.iterdir()] in ([], [".lock"])

    with kernel() as killed:
        read_until(killed, "Converting")
        _, converter = psutil.Process(killed.pid).children(recursive=True)
        converter.kill()
    (empty_cache / weights.name).with_suffix(".partial").write_bytes(b"left by a crash")

    with kernel() as first, kernel() as second:
        logs = [" ".join(read_until(each, "ready")) for each in (first, second)]
    assert sorted("Converting" in log for log in logs) == [False, True]
    assert [each.name for each in empty_cache.iterdir() if each.suffix != ".lock"] == [weights.name]
    assert (empty_cache / weights.name).stat().st_size == weights.stat().st_size


def test_a_download_shows_progress_stops_when_cancelled_and_is_kept(hub, own_servers, tmp_path):
    spec = "local:owner/repo/model.gguf"
    hub.slow = True
    reports = asyncio.run(cancel_at(resolve_model(spec), lambda done, *_: done))
    done, total, message = reports[-1]
    assert 0 < done < total == hub.path.stat().st_size
    assert message.startswith("Downloading owner/repo: ")
    assert hub.abandoned.wait(60)
    wait_until_gone(next(iter(own_servers.values()))._child.pid)
    assert not [each for each in tmp_path.rglob("*") if each.stat().st_size > 100_000]

    hub.slow = False
    assert says_something(spec)
    next(iter(own_servers.values())).stop()
    assert says_something(spec)
    assert hub.downloads == 2
    for link in tmp_path.rglob("model.gguf"):
        link.resolve().unlink()


def test_a_file_that_the_hub_lacks(hub):
    with pytest.raises(ConfigError, match=r"owner/repo could not be fetched .*404.*Check its name"):
        ask(resolve_model("local:owner/repo/other.gguf"))


def test_a_download_that_cannot_begin_says_why(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ConfigError, match=r"could not be fetched .*HF_HUB_OFFLINE"):
        ask(resolve_model("local:owner/repo/model.gguf"))


def test_a_file_of_the_users_own(weights, own_servers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.gguf").symlink_to(weights)
    (tmp_path / "psutil.py").write_text("raise SystemExit('the working folder was imported')")
    assert says_something("local:mine.gguf")
    assert not resolve_model("local:mine.gguf").note


def test_a_file_that_is_no_model(weights, own_servers, tmp_path):
    (tmp_path / "bad.gguf").write_bytes(b"not a model")
    with pytest.raises(ConfigError, match=r"bad\.gguf could not be loaded .*magic.*GGUF") as caught:
        ask(resolve_model(f"local:{tmp_path}/bad.gguf"))
    assert "\n" not in str(caught.value)


def test_a_missing_extra_or_a_bad_window(weights, own_servers, monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENT_LOCAL_WINDOW", "wide")
    with pytest.raises(ConfigError, match="JUPYTER_AGENT_LOCAL_WINDOW"):
        ask(resolve_model("local"))
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(ConfigError, match="`local` extra"):
        ask(resolve_model("local"))
