"""OAuth for a remote server. The SDK speaks the protocol, and the person gets a link on a card."""

import asyncio
import contextlib
import functools
import secrets
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, urlsplit

from mcp.client import oauth

from ..._core.commands import Question, Submit
from ..._core.text import one_line
from ..._core.tool import ToolError
from ..._runtime.http import authorities, new_client
from ..._runtime.run.asking import ask_run
from ..._runtime.run.execution import Execution
from ..._runtime.run.scope import CallScope
from ..._runtime.threads import event_loops
from ..._values.secrets import scrub_error
from .entries import Entry
from .inputs import TYPE_AGAIN
from .tokens import TokenStore

_PAGE = b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nYou can close this tab now."
_FORM = {
    "type": "object",
    "properties": {
        "address": {
            "type": "string",
            "title": "Address after signing in",
            "description": "Only if your browser ends on a page that it cannot open, as it does "
            "when the kernel is on another machine: paste that page's address here",
        }
    },
    "required": ["address"],
}


class SignIn:
    def __init__(self, entry: Entry) -> None:
        self.count = 0
        """How often the person has signed in."""
        self._entry = entry
        self._store = TokenStore(entry.url)
        self._turn = asyncio.Lock()
        self._port = 0
        self._settings = oauth.ServerSettings(scopes=entry.oauth.scopes or None)
        url = urlsplit(entry.url)
        trusted = functools.cache(lambda: authorities(url._replace(scheme="https")))

        async def settings(_: object) -> oauth.ServerSettings:
            return self._settings

        app = oauth.OAuthApp(
            "Jupyter Agent",
            store=self._store,
            server_settings=settings,
            http_client_factory=lambda: new_client(url, trusted()),
        )
        self._auth = app.auth(entry.url, user_id="user")

    async def auth(self) -> oauth.UserAuth:
        """It sends and renews the tokens. Where only the person can help, a request raises."""
        given = self._entry.oauth
        if given.client_id and not self._settings.client:
            issuer = given.issuer or (await self._auth.discover()).authorization_server.issuer
            client = oauth.RegisteredClient(
                issuer=issuer, client_id=given.client_id, client_secret=given.client_secret or None
            )
            self._settings = replace(self._settings, client=client, allow_fixed_redirect_uri=True)
        return self._auth

    async def sign_out(self) -> None:
        with contextlib.suppress(oauth.OAuthError):  # with the server away, they are only deleted
            await self.auth()
        await self._auth.delete_tokens()

    async def sign_in(
        self, challenge: Any, count: int, run: Execution | None, scope: CallScope | None
    ) -> None:
        """`count` is from before the refused request, so that many of those ask only once."""
        async with self._turn:
            if self.count == count:
                try:
                    await self._sign_in(challenge, run, scope)
                except oauth.OAuthError as error:
                    problem = f"{self._entry} needs a sign-in, but {why_not(self._entry, error)}"
                    problem += f" {TYPE_AGAIN}" * self._entry.has_inputs
                    raise ToolError(problem) from None
                self.count += 1

    async def _sign_in(
        self, challenge: Any, run: Execution | None, scope: CallScope | None
    ) -> None:
        if run is None or not run.inherited.can_ask:
            await self._auth.discover()  # it may only want a key
            raise ToolError(
                f"{self._entry} needs you to sign in, and there is nobody to ask. Use it once "
                "in a notebook or a terminal on this machine, or give a key in its `headers`."
            )
        session = secrets.token_hex(16)
        async with self._listening() as (redirect, arrivals):
            request = await self._auth.start_authorization(
                challenge, session_id=session, redirect_uri=redirect
            )
            lasts = await self._store.prepare()

            def is_answer(address: str) -> bool:
                return parse_qs(address.partition("?")[2]).get("state") == [request.state]

            async def arrived() -> str:
                while not is_answer(address := await arrivals.get()):
                    pass
                return address

            address = await _first(arrived(), self._pasted(request.url, is_answer, run, scope))
        await self._auth.finish_authorization(address, session_id=session)
        if not lasts:
            note = "No keyring could keep the sign-in, so it lasts until the kernel ends."
            event_loops.post(run.root.note, note)

    async def _pasted(
        self, link: str, is_answer: Callable[[str], bool], run: Execution, scope: CallScope | None
    ) -> str:
        message, problem = f"{self._entry} needs you to sign in.", ""
        while True:
            question = Question(
                call_id="",
                tool="",
                kind="form",
                message=message,
                link=link,
                schema=_FORM,
                problem=problem,
            )
            answer = await ask_run(run.root, question, [scope] if scope else [])
            if not isinstance(answer, Submit):
                raise ToolError(f"{self._entry} needs you to sign in, and that was declined.")
            if is_answer(address := str(answer.values.get("address")).strip()) and address != link:
                return address
            problem = "That is not the address that this sign-in ended on. Copy all of it."

    @contextlib.asynccontextmanager
    async def _listening(self) -> AsyncIterator[tuple[str, asyncio.Queue[str]]]:
        """Gives the address for the browser to come back to, and those that it asks for."""
        arrivals: asyncio.Queue[str] = asyncio.Queue()

        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with contextlib.closing(writer), contextlib.suppress(Exception):
                target = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
                writer.write(_PAGE)
                arrivals.put_nowait(origin + target)

        given = self._entry.oauth
        try:  # on the last port, since a server may tie its sessions to what was registered
            server = await asyncio.start_server(serve, "127.0.0.1", given.port or self._port)
        except OSError:
            self._port = 0
            raise ToolError(
                f"{self._entry} needs you to sign in, but the port for that is in use. Try again, "
                "or give another `callbackPort` in its `oauth`."
            ) from None
        self._port = server.sockets[0].getsockname()[1]
        origin = f"http://{'localhost' if given.client_id else '127.0.0.1'}:{self._port}"
        with contextlib.closing(server):
            yield f"{origin}{'' if given.client_id else '/{issuer_hash}'}/callback", arrivals


async def _first(*ways: Coroutine[Any, Any, str]) -> str:
    tasks = [asyncio.create_task(each) for each in ways]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result()
    finally:
        for task in tasks:
            task.cancel()


def why_not(entry: Entry, error: oauth.OAuthError) -> str:
    if isinstance(error, oauth.PreRegistrationRequiredError):
        return (
            "it takes only a key or a registered application. Check the key in its `headers`, or "
            'register an application and give "oauth": {"clientId": "..."}.'
        )
    if error.reason == "access_denied":
        return "access was denied. Run it again to try another account."
    said = one_line(scrub_error(str(error), entry.private), 300).rstrip(".")
    if isinstance(error, oauth.OAuthUnavailableError | oauth.AuthorizationFailedError):
        return f"signing in failed ({said}). Try again."
    return f"signing in failed ({said}). If it takes a key, check that in its `headers`."
