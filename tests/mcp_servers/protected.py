"""A server behind OAuth, on a thread. The SDK's own authorization server checks each step."""

import secrets
import socket
import threading
from contextlib import contextmanager

import uvicorn
from mcp.server.auth import provider
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken


class Accounts:
    """Whoever opens the link is signed in at once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued = []
        self.denies = False
        self.calls = 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        if self.denies:
            raise provider.AuthorizeError("access_denied")
        code = secrets.token_hex(16)
        given = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = provider.AuthorizationCode(
            code=code, client_id=client.client_id, scopes=[], expires_at=4e9, **given
        )
        back = str(params.redirect_uri)
        return provider.construct_redirect_uri(back, code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.pop(refresh_token, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def exchange_authorization_code(self, client, *_):
        access, refresh = secrets.token_urlsafe(3000), secrets.token_urlsafe(24)
        owner = {"client_id": client.client_id, "scopes": []}
        self.access[access] = provider.AccessToken(token=access, **owner)
        self.refresh[refresh] = provider.RefreshToken(token=refresh, **owner)
        self.issued += [access, refresh]
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    exchange_refresh_token = exchange_authorization_code

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()


@contextmanager
def protected(*, registers=True, sse=False):
    """Gives its accounts, with its `url`."""
    accounts, listening = Accounts(), socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listening.getsockname()[1]}"
    accounts.origin, accounts.url = origin, f"{origin}/{'sse' if sse else 'mcp'}"
    settings = AuthSettings(
        issuer_url=origin,
        resource_server_url=accounts.url,
        validate_token_resource=False,
        client_registration_options=ClientRegistrationOptions(enabled=registers),
        revocation_options=RevocationOptions(enabled=True),
    )
    mcp = MCPServer("protected", auth=settings, auth_server_provider=accounts, log_level="CRITICAL")

    @mcp.tool(structured_output=False)
    def token() -> str:
        accounts.calls += 1
        return f"You sent {get_access_token().token}"

    app = mcp.sse_app() if sse else mcp.streamable_http_app()
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, args=[[listening]])
    thread.start()
    try:
        yield accounts
    finally:
        server.should_exit = True
        thread.join()
