"""Records the replies in `recordings/` again. It needs the `local` extra, and `ollama` on PATH.

python -m tests.providers.record
"""

import asyncio
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import httpx2

from jupyter_agent._core.model import ModelRequest
from jupyter_agent._providers import resolve_model
from jupyter_agent._providers.local.server import Source, find_source, running_server
from jupyter_agent._providers.settings import read_settings
from tests.providers.helpers import ADD, PROVIDERS, user
from tests.providers.ollama_server import running_ollama

FOLDER = Path(__file__).with_name("recordings")
ADDING = [user("Use the add tool to add 17 and 25.")]
REQUESTS = {
    "text": ModelRequest(messages=[user("Repeat exactly: Grüße aus 東京")], max_tokens=40),
    "call": ModelRequest(messages=ADDING, tools=[ADD], max_tokens=80),
    "cut": ModelRequest(messages=ADDING, tools=[ADD], max_tokens=16),
    "overflow": ModelRequest(messages=[user("penguin " * 20_000)], max_tokens=1),
}


def record(model, folder):
    """Each reply's body goes into NAME.STATUS.txt, untouched by our readers."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    settings = read_settings({"temperature": 0})
    headers = {**model._protocol.headers(settings), **model.target.headers}
    for name, request in REQUESTS.items():
        body, _ = model._protocol.begin(request, settings)
        reply = httpx2.post(model._url, content=body, headers=headers, timeout=600, trust_env=False)
        (folder / f"{name}.{reply.status_code}.txt").write_bytes(reply.content)


def main():
    weights = Path(find_source(None).path)
    if not weights.exists():
        asyncio.run(running_server(find_source(None), lambda *_: None))  # which fetches them
    with chdir(weights.parent):  # or each event would name a path of this machine as its model
        llama = asyncio.run(running_server(Source(weights.name), lambda *_: None))
    with tempfile.TemporaryDirectory() as home, running_ollama(weights, Path(home)) as ollama:
        for provider in PROVIDERS:
            url = ollama if provider == "ollama" else f"{llama.url}/v1"
            model = resolve_model(f"{provider}:test", base_url=url, api_key=llama.key)
            record(model, FOLDER / model.target.preset.protocol)


if __name__ == "__main__":
    main()
