"""The keys that set-up and MCP servers were given. Each is for one address, and goes to no other.

A file lists the addresses, so that the keyring, which may ask to be unlocked, is opened only for a
key that it has.
"""

import json
import time
from contextlib import suppress
from pathlib import Path

from jupyter_core.paths import jupyter_config_dir

from .._core.errors import ConfigError
from .._core.text import advice
from .._values.secrets import register_keys
from .._values.small_files import replace_file

SERVICE = "jupyter-agent-runtime"

_known: dict[str, tuple[float | None, str]] = {}
"""By address: when the keyring's key was kept, if it has one, and the key to use."""


def command() -> str:
    return advice("%agent setup", "jupyter agent setup")


def kept_key(address: str) -> str:
    """It follows a key that another kernel has replaced."""
    since = _listed().get(address)
    then, key = _known.get(address, (None, ""))
    if since is None or since == then:
        return key
    import keyring

    try:
        key = keyring.get_password(SERVICE, address) or ""
    except Exception as error:  # each backend has its own
        raise ConfigError(
            f"The key for {address} is in a keyring that cannot be read "
            f"({type(error).__name__}). Unlock it, or run {command()} again."
        ) from None
    _known[address] = since, key
    return key


def keep_key(address: str, key: str, *, hide: bool = True) -> bool:
    """Returns whether the keyring took it. If not, only this process has it."""
    import keyring

    register_keys(key if hide else None)
    try:
        # The backends below 1 are no system's: they write a plain file, or forget what they get.
        if is_kept := keyring.get_keyring().priority >= 1:
            keyring.set_password(SERVICE, address, key)
            # Read only now: another kernel may have kept a key while this one waited to unlock.
            _save(_listed() | {address: time.time()})
    except Exception:  # it is locked, or the folder is read-only
        is_kept = False
    _known[address] = _listed().get(address), key
    return is_kept


def forget_key(address: str) -> None:
    import keyring

    _known.pop(address, None)
    listed = _listed()
    if listed.pop(address, None):
        _save(listed)
        with suppress(Exception):  # unlisted, it is never read again
            keyring.delete_password(SERVICE, address)


def _list() -> Path:
    return Path(jupyter_config_dir(), "jupyter_agent_keyring.json")


def _save(listed: dict[str, float]) -> None:
    _list().parent.mkdir(parents=True, exist_ok=True)
    replace_file(_list().resolve(), json.dumps(listed, indent=1).encode())


def _listed() -> dict[str, float]:
    try:
        listed = json.loads(_list().read_bytes())
    except (OSError, ValueError):
        return {}
    return listed if isinstance(listed, dict) else {}
