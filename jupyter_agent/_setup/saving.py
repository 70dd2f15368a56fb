"""Writes the chosen model into the user's Jupyter configuration, and leaves the rest as it is."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_dir

from .._runs.config import OF_THE_MODEL, JupyterAgent, from_files, load_settings
from .._runtime.shell import current_shell
from .._values.small_files import replace_file

_VARIABLES = ("JUPYTER_AGENT_MODEL", "JUPYTER_AGENT_BASE_URL")


def make_default(model: str, address: str, settings: JupyterAgent) -> list[str]:
    """For this kernel at once, and for later ones. Returns what to tell the person."""
    from_files.cache_clear()  # another kernel may have chosen since
    filed = from_files().get("JupyterAgent", {})
    # Another model's price would make the cap wrong. The files may name a third model.
    stale = [name for name in OF_THE_MODEL if model != settings.model and getattr(settings, name)]
    is_filed = model == filed.get("model", settings.model)
    stale_in_file = [name for name in OF_THE_MODEL if not is_filed and filed.get(name)]
    dropped = " and ".join(dict.fromkeys(stale + stale_in_file))
    told = [f"Dropped the earlier model's {dropped}."] if dropped else []
    saved_address = "" if address == os.getenv(_VARIABLES[1]) else address  # it may hold a login
    saved = {"model": model, "base_url": saved_address} | dict.fromkeys(stale_in_file)
    file = Path(jupyter_config_dir(), "jupyter_config.json")
    try:
        is_loss = bool(stale_in_file) or filed.get("base_url", "") not in ("", address)
        keeps_copy = is_loss and file.exists()
        _write(file.resolve(), saved, keeps_copy=keeps_copy)
    except (OSError, ValueError, TypeError) as error:
        return [*told, f"The choice is not saved, since {file} cannot be changed ({error})."]
    finally:
        from_files.cache_clear()
        _use_here(model, address, stale, settings)
    told.append(
        f"The choice is saved in {file}." + (" The old file is kept as .bak." if keeps_copy else "")
    )
    values = dict(zip(_VARIABLES, (model, address), strict=True))
    if others := [
        name for name, value in values.items() if os.getenv(name, value) not in ("", value)
    ]:
        told.append(f"Unset {' and '.join(others)}, which will override it from the next start.")
    return told


def _use_here(model: str, address: str, stale: list[str], before: JupyterAgent) -> None:
    """Only what the file does not settle, or a later `%config` of a model would get the address."""
    if (shell := current_shell()) is None:
        return
    own = shell.config.JupyterAgent
    for name in stale:
        own.pop(name, None)
    if load_settings(shell.config).model != model:
        own.model = model
    now = load_settings(shell.config)
    if now.base_url != address or now.bypassed:
        own.base_url = address
    own.update({name: None for name in stale if getattr(now, name) == getattr(before, name)})


def _write(file: Path, chosen: dict[str, Any], *, keeps_copy: bool) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    before = file.read_bytes() if file.exists() else b""
    config = json.loads(before.strip() or "{}")
    if not isinstance(config, dict):
        raise ValueError("it holds no JSON object")
    config["JupyterAgent"] = config.get("JupyterAgent", {}) | chosen
    if keeps_copy:
        shutil.copy(file, file.with_name(f"{file.name}.bak"))
    replace_file(file, json.dumps(config, indent=2).encode(), 0o600)  # it may hold a password
