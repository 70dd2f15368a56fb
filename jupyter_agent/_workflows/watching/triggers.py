"""What a watcher tells a run about its files."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .account import Group
from .options import Options


def trigger_for(group: Group, options: Options, began_with: dict[str, Any] | None) -> Any:
    """A resumed run keeps the trigger that it began with, but for the name of the folder."""
    paths = [str(options.folder / each.path) for each in group]
    if began_with is None:
        times = (datetime.fromtimestamp(each.arrived, UTC).isoformat() for each in group)
        files = [_about(path, time) for path, time in zip(paths, times, strict=True)]
        return _whole(files, is_batch=bool(options.batch))
    files = began_with.get("files", [began_with])
    if len(files) != len(paths):
        return began_with
    now = dict(zip(sorted(each["filePath"] for each in files), sorted(paths), strict=True))
    files = [each | {"filePath": now[each["filePath"]]} for each in files]
    return _whole(files, is_batch="files" in began_with)


def sample_trigger(options: Options) -> dict[str, Any]:
    return _whole([_about("", "")], is_batch=bool(options.batch))


def _about(path: str, time: str) -> dict[str, Any]:
    return {"filePath": path, "fileName": Path(path).name, "timestamp": time}


def _whole(files: list[dict[str, Any]], *, is_batch: bool) -> dict[str, Any]:
    if not is_batch:
        return files[0]
    paths = [each["filePath"] for each in files]
    return {"files": files, "filePaths": paths, "timestamp": files[-1]["timestamp"]}
