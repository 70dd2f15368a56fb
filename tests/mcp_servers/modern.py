"""A server on the official SDK, over HTTP. It wants a key, and fails a call to order.

/mcp keeps sessions, /stateless does not, /plain answers in plain JSON, /packed compresses
that, and /newest refuses the handshake.
"""

import asyncio
import contextlib
import json
import socket
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

server = MCPServer("modern", log_level="CRITICAL")
counts = {"cancelled": 0, "failed": 0}


class Who(BaseModel):
    name: str


def who() -> Elicit[Who]:
    return Elicit("Who?", Who)


@server.tool()
def resolve(person: Annotated[Who, Resolve(who)]) -> str:
    return f"Hello {person.name}"


@server.tool()
async def elicit(ctx: Context) -> str:
    return f"Hello {(await ctx.elicit('Who?', Who)).data.name}"


@server.tool()
async def wait(ctx: Context) -> str:
    try:
        await ctx.report_progress(1, 4, "waiting")
        await asyncio.Event().wait()
    finally:
        counts["cancelled"] += 1


@server.tool()
def count(what: str) -> str:
    return str(counts[what])


@server.tool(structured_output=False)
def large() -> str:
    return "x" * 3_000_000


@server.tool()
def fail(status: int, times: int = 1000) -> str:
    counts["failed"] = 0
    return "recovered"


with_sessions = server.streamable_http_app()
managers = [server.session_manager]
stateless = server.streamable_http_app(stateless_http=True)
managers.append(server.session_manager)
plain = server.streamable_http_app(json_response=True)
managers.append(server.session_manager)


def refusal(request, message):
    if request.headers.get("authorization") != "Bearer right-key":
        return Response(status_code=401)
    if request.url.path not in ("/mcp", "/stateless", "/plain", "/packed", "/newest"):
        return Response(status_code=404)
    if (request.url.path, message.get("method")) == ("/newest", "initialize"):
        versions = {"supported": ["2026-07-28"], "requested": "2025-11-25"}
        error = {"code": -32022, "message": "Unsupported protocol version", "data": versions}
        return JSONResponse({"jsonrpc": "2.0", "id": message["id"], "error": error}, 400)
    order = message.get("params", {}).get("arguments", {})
    if "status" in order and counts["failed"] < order.get("times", 1000):
        counts["failed"] += "times" in order
        return Response(status_code=order["status"], headers={"Retry-After": "7"})
    return None


async def app(scope, receive, send):
    request = Request(scope, receive)
    body = await request.body()
    again = [{"type": "http.request", "body": body}]

    async def replay():
        return again.pop() if again else await receive()

    packed = GZipMiddleware(plain)
    served = {"/mcp": with_sessions, "/plain": plain, "/packed": packed}.get(
        scope["path"], stateless
    )
    handler = refusal(request, json.loads(body or "{}")) or served
    await handler(scope | {"path": "/mcp"}, replay, send)


async def main():
    async with contextlib.AsyncExitStack() as stack:
        for manager in managers:
            await stack.enter_async_context(manager.run())
        listening = socket.create_server(("127.0.0.1", 0))
        print("port", listening.getsockname()[1], flush=True)
        config = uvicorn.Config(app, lifespan="off", log_level="critical")
        await uvicorn.Server(config).serve([listening])


asyncio.run(main())
