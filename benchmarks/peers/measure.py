"""One library's figures, in a process of its own. Each run is checked to have done its work."""

import asyncio
import importlib
import json
import os
import sys

from ..measuring import Sample, peak_mb, timed
from ..server import Server, words
from .adapters import ADAPTERS, Adapter, Ours

AT_ONCE = 200

# Before any library is imported: nothing may leave this machine.
OFFLINE = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OTEL_SDK_DISABLED": "true",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "NO_PROXY": "127.0.0.1",
}


async def measure(library: type[Adapter], server: Server, *, only_first: bool) -> Sample:
    sample: Sample = {}

    async def warmed(script: str) -> Adapter:
        adapter = library(server.base_url, script)
        assert await adapter.ask("#script=steps-1") == "done"
        adapter.chunks_seen = 0
        return adapter

    with timed(sample, "first"):
        for module in library.modules:
            importlib.import_module(module)
        adapter = await warmed("steps-3")
    if only_first:
        return sample

    before = server.requests()
    with timed(sample, "at once"):
        answers = await asyncio.gather(*(adapter.ask("go") for _ in range(AT_ONCE)))
    sample["memory"] = peak_mb()
    assert set(answers) == {"done"} and server.requests() - before == 4 * AT_ONCE

    for steps in (50, 200):
        adapter = await warmed(f"steps-{steps}")
        before = server.requests()
        with timed(sample, f"{steps} steps", per=steps + 1):
            answer = await adapter.ask("go")
        assert answer == "done" and server.requests() - before == steps + 1

    chunks = library.text_chunks
    adapter = await warmed(f"text-{chunks}")
    with timed(sample, "chunk", per=chunks):
        answer = await adapter.ask("go")
    assert answer.split() == "".join(words(chunks)).split() and adapter.chunks_seen == chunks

    if library is Ours:
        from jupyter_agent._providers.prices import find_price

        with timed(sample, "price table"):  # which is looked up by address, with no request
            assert await find_price("https://api.openai.com/v1", "gpt-4o-mini")
    return sample


if __name__ == "__main__":
    os.environ.update(OFFLINE)
    name, port, number = sys.argv[1:]
    measuring = measure(ADAPTERS[name], Server(int(port)), only_first=number == "0")
    print(json.dumps(asyncio.run(measuring)))
