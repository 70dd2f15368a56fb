"""What a `${...}` in a configuration stands for."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .inputs import Inputs

_ENVIRONMENT = re.compile(r"(?:env:)?([A-Za-z_][\w()]*)(?::-(.*))?", re.DOTALL)
_EDITORS_STATE = re.compile(
    r"command:.*|(file|relativeFile)([A-Z]\w+)?|lineNumber|selectedText|execPath"
)


class NoValue(Exception):
    """Its text goes on from "The server uses ${...}"."""


@dataclass(frozen=True)
class Variables:
    workspace: Path
    folder: Path
    """What relative paths start from."""
    inputs: Inputs
    settings: Callable[[], Mapping[str, object]]

    def look_up(self, reference: str) -> tuple[str, str]:
        """The value, after the name that it goes by if it may be private."""
        kind, _, name = reference.partition(":")
        if kind == "input" and name:
            return name, self.inputs.value(name)
        if kind == "config" and name:
            if not isinstance(value := self.settings().get(name), str):
                raise NoValue("which .vscode/settings.json does not set. Write its value instead.")
            return name, value.replace("${workspaceFolder}", str(self.workspace))
        if reference not in os.environ and (known := self._predefined().get(reference)):
            return "", known
        found = _ENVIRONMENT.fullmatch(reference)
        if found and not os.environ.get(found[1]) and found[2] is not None:
            return "", found[2]
        if found and found[1] in os.environ:
            return found[1], os.environ[found[1]]
        if _EDITORS_STATE.fullmatch(reference) or kind == "workspaceFolder":
            raise NoValue("which only VS Code itself knows. Write its value instead.")
        if found:
            raise NoValue(f'which is not set. Set os.environ["{found[1]}"] before calling mcp().')
        raise NoValue("which is no variable. Write ${NAME}, or $${...} to leave it as it is.")

    def _predefined(self) -> dict[str, str]:
        root = ("workspaceFolder", "workspaceRoot", f"workspaceFolder:{self.workspace.name}")
        return {
            **dict.fromkeys(root, str(self.workspace)),
            **dict.fromkeys(
                ("workspaceFolderBasename", "workspaceRootFolderName"), self.workspace.name
            ),
            **dict.fromkeys(("pathSeparator", "/"), os.sep),
            "cwd": str(self.folder),
            "userHome": os.path.expanduser("~"),  # noqa: PTH111 (pathlib's can raise)
        }
