"""Finds a program by its name, in the same way on every system."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path


def find_program(name: str, env: Mapping[str, str], cwd: str | None) -> str | None:
    """Only a path reaches the working folder, so that no file there can stand in for a program.

    `shutil.which` looks there first on Windows, and may take npm's `npx` for its `npx.cmd`.
    """
    endings = [""]
    if sys.platform == "win32":
        endings = env.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
        endings = [""] if name.lower().endswith(tuple(filter(None, endings))) else endings
    if os.sep in name or "/" in name:
        folders = [Path(cwd or "").absolute()]
    else:
        folders = [each for each in map(Path, os.get_exec_path(env)) if each.is_absolute()]
    files = (str(folder / f"{name}{ending}") for folder in folders for ending in endings)
    # Path.is_file raises for a folder that may not be entered.
    return next((f for f in files if os.path.isfile(f) and os.access(f, os.X_OK)), None)  # noqa: PTH113
