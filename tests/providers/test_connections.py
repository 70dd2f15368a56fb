"""Reuse, cancellation, proxies and certificates."""

import asyncio
import logging
import os
import shutil
import socket
import ssl
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest

from jupyter_agent._core.errors import ConfigError, NetworkError
from jupyter_agent._core.model import ModelRequest
from jupyter_agent._providers import client, resolve_model
from jupyter_agent._runtime.http import new_client
from tests.mcp_servers.launch import agent_for, connected
from tests.providers.helpers import PROVIDERS, ask, ask_async, model_at, reserved_port, says, user
from tests.support.chat_server import ChatServer, Endless, Raw
from tests.support.proxy_server import ProxyServer


@pytest.fixture(autouse=True)
def plain_network(no_real_provider, monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE")) or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


def sockets_to(server):
    own = psutil.Process().net_connections()
    return [each for each in own if each.raddr and each.raddr.port == server.port]


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_runs_share_a_connection(server, provider):
    async def three_runs():
        for _ in range(3):
            await ask_async(model_at(server, provider))

    server.script(says(provider))
    asyncio.run(three_runs())
    assert (len(server.requests), server.connections) == (3, 1)


def test_a_connection_that_the_server_closed_is_replaced(server):
    async def scenario():
        await ask_async(model_at(server))
        server.drop_connections()
        return await ask_async(model_at(server))

    assert asyncio.run(scenario()).text == "done"
    assert server.connections == 2


def test_connections_are_kept_after_a_burst_and_closed_once_they_are_old(server, monkeypatch):
    async def scenario():
        for _ in range(2):
            await asyncio.gather(*(ask_async(model_at(server)) for _ in range(5)))
        assert (server.connections, len(sockets_to(server))) == (5, 5)
        monkeypatch.setattr(client, "_IDLE_SECONDS", 0)
        await ask_async(model_at(server))
        assert len(sockets_to(server)) == 1

    together = threading.Barrier(5)
    server.script(*[lambda _: str(together.wait())] * 10, "done")
    asyncio.run(scenario())


def test_the_first_request_imports_nothing_on_the_loop(secure, certificate, monkeypatch):
    code = f"""
import asyncio, sys
from tests.mcp_servers.launch import agent_for, connected
from tests.providers.helpers import ask_async, resolve_model
async def main():
    model = resolve_model("openai-chat:test", base_url={secure.base_url!r})
    await model.prepare(print)
    before = set(sys.modules)
    await ask_async(model)
    print(sorted(set(sys.modules) - before))
asyncio.run(main())
"""
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_forked_child_makes_its_own_connection_and_leaves_its_parents_open(server):
    code = f"""
import multiprocessing, jupyter_agent
def ask():
    jupyter_agent.Agent("openai-chat:test", base_url={server.base_url!r}).run("go")
ask()
child = multiprocessing.get_context("fork").Process(target=ask)
child.start()
child.join()
ask()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert (len(server.requests), server.connections) == (3, 2)


def test_a_key_in_the_address_is_not_logged_and_a_users_own_request_still_is(server, caplog):
    caplog.set_level(logging.DEBUG)
    ask(resolve_model("openai-chat:test", base_url=f"{server.base_url}?key=hidden-key"))
    httpx2.post(f"{server.origin}/mine", json={"messages": []})
    assert "hidden-key" not in caplog.text and "/mine" in caplog.text


def test_the_users_headers_replace_ours_except_for_the_length(server):
    headers = {"User-Agent": "theirs", "Host": "gateway", "Content-Length": "1"}
    ask(model_at(server), settings={"headers": headers})
    assert (server.headers[0]["user-agent"], server.headers[0]["host"]) == ("theirs", "gateway")


@pytest.mark.parametrize("reply", [Endless(), Raw(b"", hang=True)])
def test_many_streams_run_at_once_and_cancelling_closes_each(server, reply):
    async def scenario():
        tasks = [asyncio.create_task(ask_async(model_at(server))) for _ in range(110)]
        await until(lambda: server.open_streams == 110)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        assert all(task.cancelled() for task in tasks)
        await until(lambda: server.open_streams == 0)

    server.script(reply)
    asyncio.run(scenario())


def test_closing_a_stream_between_chunks_closes_its_connection(server):
    async def scenario():
        stream = model_at(server).stream(ModelRequest(messages=[user()]))
        assert await anext(stream) == "word "
        await stream.aclose()
        await until(lambda: server.closed_at)

    server.script(Endless())
    asyncio.run(scenario())


def test_a_cancellation_at_any_moment_is_neither_lost_nor_leaks(server):
    async def scenario():
        model = model_at(server)
        await model.prepare(lambda *_: None)
        for turns in range(60):
            task = asyncio.create_task(ask_async(model))
            for _ in range(turns):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task], timeout=30)
            assert task.cancelled()
        await asyncio.wait_for(until(lambda: not sockets_to(server)), 30)

    server.script(Endless())
    asyncio.run(scenario())


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:model.test "
        "-keyout key.pem -out ca.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "ca.pem"


@pytest.fixture
def secure(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_name("key.pem"))
    with ChatServer(tls=context) as running:
        yield running


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_private_authority_is_trusted_once_it_is_named(
    secure, certificate, monkeypatch, variable
):
    with pytest.raises(NetworkError, match="SSL_CERT_FILE") as caught:
        ask(model_at(secure))
    assert (caught.value.retryable, caught.value.refused, secure.requests) == (False, True, [])
    monkeypatch.setenv(variable, str(certificate))
    assert ask(model_at(secure)).text == "done"


def test_a_folder_of_authorities_is_trusted(secure, certificate, monkeypatch, tmp_path):
    shutil.copy(certificate, tmp_path)
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    assert ask(model_at(secure)).text == "done"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the system's store is no file")
def test_the_systems_store_is_trusted(secure, certificate, monkeypatch):
    paths = ssl.get_default_verify_paths()._replace(openssl_cafile=str(certificate))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    assert ask(model_at(secure)).text == "done"


def test_an_mcp_server_is_trusted_by_the_same_authority(secure, certificate, monkeypatch):
    def refusal():
        with connected({"url": secure.origin}) as tools, pytest.raises(ConfigError) as caught:
            agent_for(tools).run("go")
        return str(caught.value)

    secure.key = "other"
    assert "CERTIFICATE_VERIFY_FAILED" in refusal()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    assert "sign in" in refusal()


def test_the_download_of_a_local_model_trusts_the_same_authority(
    secure, certificate, monkeypatch, tmp_path
):
    pytest.importorskip("xllamacpp")
    monkeypatch.setenv("HF_ENDPOINT", secure.origin)
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    with pytest.raises(ConfigError, match="could not be fetched") as caught:  # it is no hub
        ask(resolve_model("local:owner/repo/model.gguf"))
    assert secure.connections, caught.value


def test_https_to_a_plain_server_is_a_failure_to_connect(server):
    model = resolve_model("openai-chat:test", base_url=f"https://127.0.0.1:{server.port}")
    with pytest.raises(NetworkError, match="correct base_url") as caught:
        ask(model)
    assert caught.value.refused


def test_a_missing_certificate_file_is_named(secure, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    with pytest.raises(ConfigError, match=r"gone\.pem"):
        ask(model_at(secure))


def behind_proxy(scheme, **options):
    """Only the test's proxy hears this name, and it leads to the test's server."""
    return resolve_model("openai-chat:test", base_url=f"{scheme}://model.test/v1", **options)


def takes_proxy(url):
    """Asks httpx2 which way it would go, so that nothing is sent to these addresses."""
    made = new_client(urlsplit(url), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    return made._transport_for_url(httpx2.URL(url)) is not made._transport


def test_plain_requests_use_the_proxy(server, monkeypatch):
    with ProxyServer(server.port) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.address)
        assert ask(behind_proxy("http")).text == "done"
        assert ask(model_at(server)).text == "done"
    (head,) = proxy.heads
    assert head.startswith("POST http://model.test/v1/chat/completions")


@pytest.mark.parametrize(
    ("exempt", "inside", "outside"),
    [
        ("other.test, model.test", "model.test", "amodel.test"),
        ("model.test", "eu.model.test", "model.test.test"),
        ("192.0.2.0/25", "192.0.2.127:8000", "192.0.2.128:8000"),
        ("2001:db8::/48", "[2001:db8::5]", "[2001:db8:1::5]"),
    ],
)
def test_hosts_domains_and_ranges_can_be_exempt(monkeypatch, exempt, inside, outside):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert (takes_proxy(f"http://{inside}"), takes_proxy(f"http://{outside}")) == (False, True)


@pytest.mark.parametrize(
    "host",
    [
        "localhost",
        "LOCALHOST.",
        "a.localhost",
        "127.0.1.1",
        "0.0.0.0",
        "[::1]",
        "[::ffff:127.0.0.1]",
    ],
)
def test_this_machine_is_never_reached_through_a_proxy(monkeypatch, host):
    monkeypatch.setenv("ALL_PROXY", "http://127.0.0.1:1")
    assert not takes_proxy(f"http://{host}:11434")
    assert takes_proxy("http://localhost.test:11434")


def test_secure_requests_tunnel_with_the_login_of_the_proxy(secure, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with ProxyServer(secure.port) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:secret@{proxy.address}")
        assert ask(behind_proxy("https", api_key="the-key")).text == "done"
    (head,) = proxy.heads
    assert head.startswith("CONNECT model.test:443")
    assert "Basic bWU6c2VjcmV0" in head
    assert "the-key" not in head


def test_a_proxy_that_refuses_is_named_without_its_password(secure, monkeypatch):
    with ProxyServer(secure.port, refuse=True) as proxy, pytest.raises(NetworkError) as caught:
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:secret@{proxy.address}")
        ask(behind_proxy("https"))
    assert f"through the proxy {proxy.address} (407" in str(caught.value)
    assert "secret" not in str(caught.value)
    assert (caught.value.retryable, caught.value.refused) == (False, True)


@pytest.mark.parametrize("kind", ["http", "socks5"])
def test_a_proxy_that_is_down_is_named(monkeypatch, kind):
    with reserved_port() as holder, pytest.raises(NetworkError) as caught:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        monkeypatch.setenv("ALL_PROXY", f"{kind}://{address}")
        ask(behind_proxy("https"))
    assert f"through the proxy {address} (connection refused)" in str(caught.value)
    assert (caught.value.retryable, caught.value.refused) == (True, True)


def test_a_proxy_that_never_opens_the_tunnel_has_been_sent_no_request(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(NetworkError) as caught:
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{silent.getsockname()[1]}")
        ask(behind_proxy("https"), settings={"timeout": 0.05})
    assert "through the proxy" in str(caught.value) and caught.value.refused


def test_a_malformed_proxy_setting_is_named_and_leaves_this_machine_alone(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "ftp://me:secret@127.0.0.1")
    with pytest.raises(ConfigError, match="HTTP_PROXY") as caught:
        ask(behind_proxy("http"))
    assert "secret" not in str(caught.value)
    assert ask(model_at(server)).text == "done"
