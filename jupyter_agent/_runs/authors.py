"""Which files in a folder of recordings are this notebook's. Each names the one that wrote it."""

import os
from pathlib import Path

from .host import Host


class Author:
    def __init__(self, host: Host) -> None:
        notebook = host.notebook_path()
        self.name = notebook.name if notebook else ""
        self._beside = host.notebook_folder() or Path()

    def takes_over(self, notebook: str) -> bool:
        """A copy beside the original shares its folder. A renamed notebook takes over."""
        # Not `is_file`, which raises for a name that is too long.
        return notebook == self.name or not os.path.isfile(self._beside / notebook)  # noqa: PTH113
