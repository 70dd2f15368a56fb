"""Downloads weights from the hub and converts them if need be. Runs in the child process."""

import functools
import json
import os
import time
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import tqdm

from ..._core.model import ReportProgress
from .convert import convert, family


def fetch(path: str, repo: str, file: str, revision: str | None, report: ReportProgress) -> str:
    """The path of a whole GGUF file. Files get their final names only when they are complete."""
    if file:
        return str(_download(repo, file, revision, report))
    target = Path(path)
    if not repo:
        raise FileNotFoundError("the file is gone")
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except TimeoutError:
        report(None, None, "Waiting for another kernel that is fetching the model")
        lock.acquire()
    partial = target.with_suffix(".partial")
    try:
        if not target.exists():
            convert(*_download_model(repo, revision, report), partial, report)
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
        lock.release()
    return path


def _download_model(
    repo: str, revision: str | None, report: ReportProgress
) -> tuple[Path, list[Path]]:
    """Its folder and its weights. A model that cannot be converted costs only one small file."""
    config = _download(repo, "config.json", revision, report)
    family(json.loads(config.read_bytes()))
    get = functools.partial(_download, repo, revision=revision, report=report)
    for name in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"):
        get(name)
    try:
        index = json.loads(get("model.safetensors.index.json").read_bytes())
    except (EntryNotFoundError, ConnectionError):  # the weights are one file, or that fails too
        return config.parent, [get("model.safetensors")]
    return config.parent, [get(name) for name in sorted(set(index["weight_map"].values()))]


def _download(repo: str, file: str, revision: str | None, report: ReportProgress) -> Path:
    cached = try_to_load_from_cache(repo, file, revision=revision)
    if isinstance(cached, str):
        return Path(cached)

    class Bar(tqdm):
        received = 0.0
        reported_at = 0.0

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.received += n or 0
            if time.monotonic() - self.reported_at > 0.1 or self.received == self.total:
                self.reported_at = time.monotonic()
                size = f" of {self.total / 1e6:,.0f}" if self.total else ""
                message = f"Downloading {repo}: {self.received / 1e6:,.0f}{size} MB"
                report(self.received, self.total, message)

    report(None, None, f"Downloading {repo}")
    try:
        return Path(hf_hub_download(repo, file, revision=revision, tqdm_class=Bar))
    except LocalEntryNotFoundError as error:  # its own words say nothing of why
        raise ConnectionError(str(error.__cause__ or error)) from None
