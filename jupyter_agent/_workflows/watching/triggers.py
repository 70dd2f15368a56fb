"""What a watcher tells a run about its files."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .account import Group
from .options import Options


def trigger_for(group: Group, options: Options) -> dict[str, Any]:
    files = [
        _about(
            str(options.folder / each.path), datetime.fromtimestamp(each.arrived, UTC).isoformat()
        )
        for each in group
    ]
    return _whole(files, is_batch=bool(options.batch))


def sample_trigger(options: Options) -> dict[str, Any]:
    return _whole([_about("", "")], is_batch=bool(options.batch))


def _about(path: str, time: str) -> dict[str, Any]:
    return {"filePath": path, "fileName": Path(path).name, "timestamp": time}


def _whole(files: list[dict[str, Any]], *, is_batch: bool) -> dict[str, Any]:
    if not is_batch:
        return files[0]
    paths = [each["filePath"] for each in files]
    return {"files": files, "filePaths": paths, "timestamp": files[-1]["timestamp"]}
