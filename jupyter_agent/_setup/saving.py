"""Writes the chosen model into the user's Jupyter configuration, and leaves the rest as it is."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_dir

from .._runs.config import OF_THE_MODEL, JupyterAgent, from_files
from .._runtime.shell import current_shell
from .._values.small_files import replace_file

_VARIABLES = ("JUPYTER_AGENT_MODEL", "JUPYTER_AGENT_BASE_URL")


def make_default(model: str, address: str, settings: JupyterAgent) -> list[str]:
    """For this kernel at once, and for later ones. Returns what to tell the person."""
    chosen: dict[str, Any] = {"model": model, "base_url": address}
    # Another model's price would make the cap wrong.
    stale = [name for name in OF_THE_MODEL if model != settings.model and getattr(settings, name)]
    chosen |= dict.fromkeys(stale)
    is_loss = bool(stale) or settings.base_url not in ("", address)
    if shell := current_shell():
        shell.config.JupyterAgent.update(chosen)
    told = [f"Dropped the earlier model's {' and '.join(stale)}."] if stale else []
    if address and address == os.getenv(_VARIABLES[1]):  # it may hold a login
        chosen["base_url"] = ""
    file = Path(jupyter_config_dir(), "jupyter_config.json")
    try:
        keeps_copy = is_loss and file.exists()
        _write(file.resolve(), chosen, keeps_copy=keeps_copy)
    except (OSError, ValueError, TypeError) as error:
        return [*told, f"The choice is not saved, since {file} cannot be changed ({error})."]
    from_files.cache_clear()
    told.append(
        f"The choice is saved in {file}." + (" The old file is kept as .bak." if keeps_copy else "")
    )
    values = dict(zip(_VARIABLES, (model, address), strict=True))
    if others := [
        name for name, value in values.items() if os.getenv(name, value) not in ("", value)
    ]:
        told.append(f"Unset {' and '.join(others)}, which will override it from the next start.")
    return told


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
