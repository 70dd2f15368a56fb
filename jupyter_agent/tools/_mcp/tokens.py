"""Where a server's OAuth tokens are kept: in an encrypted file, whose key is in the keyring.

The keyring itself will not do. Windows' takes 2,560 bytes, and kernels that share a token must take
turns to renew it.
"""

import asyncio
import hashlib
import secrets
from contextlib import suppress
from pathlib import Path

from jupyter_core.paths import jupyter_config_dir
from mcp.client.oauth import FileOAuthStore, InMemoryOAuthStore, OAuthStore, StoredTokens, StoreKey

from ..._core.errors import ConfigError
from ..._runtime import keys
from ..._values.secrets import register_keys


class TokenStore:
    def __init__(self, url: str) -> None:
        self._address = f"mcp:{hashlib.sha256(url.encode()).hexdigest()}"  # a URL may hold a key
        self._memory = InMemoryOAuthStore()
        self._lasts = True

    async def prepare(self) -> bool:
        """Before a sign-in. Returns whether its tokens will outlast this process."""
        if not await asyncio.to_thread(self._secret):
            made = secrets.token_hex(32)
            self._lasts = await asyncio.to_thread(keys.keep_key, self._address, made)
        return self._lasts

    async def get(self, key: StoreKey, /) -> str | None:
        return _hidden(key, await (await self._store(key)).get(key))

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        store = await self._store(key)
        return await store.compare_and_set(key, expected, _hidden(key, value), ttl)

    async def _store(self, key: StoreKey) -> OAuthStore:
        if key.kind == "tokens" and (secret := await asyncio.to_thread(self._secret)):
            folder = Path(jupyter_config_dir(), "jupyter_agent_tokens")
            return FileOAuthStore(folder, encryption_key=secret)
        return self._memory

    def _secret(self) -> str:
        if self._lasts:
            try:
                return keys.kept_key(self._address)
            except ConfigError:  # the keyring is locked, and should not be asked at each request
                self._lasts = False
        return ""


def _hidden(key: StoreKey, value: str | None) -> str | None:
    """Each token passes here before it is used."""
    if value and key.kind == "tokens":
        with suppress(ValueError):  # the SDK ignores it too
            if tokens := StoredTokens.model_validate_json(value).tokens:
                secret = tokens.client.client_secret if tokens.client else None
                register_keys(tokens.access_token, tokens.refresh_token, secret)
    return value
