import contextlib
import contextvars
from pathlib import Path

from tests.support.runs import until
from tests.workflows.helpers import flow_of, node

PATH = {"path": "{{trigger.filePath}}"}
SETTLE = 0.05
ONCE = {"settle": 0, "existing": True, "duration": 0}


def drop(folder, name, text=None):
    """Whole, so that a busy machine cannot show half of it."""
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / ".draft").write_text(ascii(name) if text is None else text)

    def replace():
        with contextlib.suppress(PermissionError):  # on Windows, while the watcher looks at it
            return (folder / ".draft").replace(folder / name)

    until(replace)


def reader(seen, **agents):
    def read(path: Path):
        if (text := path.read_text()).startswith("bad"):
            raise ValueError("corrupt")
        seen.append(path.name)
        return text

    return flow_of(node("read", input=PATH), **{"read": read} | agents)


def reach(watcher, **counts):
    until(lambda: counts.items() <= watcher.counts.items() or watcher._snapshot().has_ended)
    assert counts.items() <= watcher.counts.items(), watcher


def unheard(function, *arguments):
    """Calls it as another program would, so that the watcher cannot hear what it writes."""
    return contextvars.Context().run(function, *arguments)


def states(watcher):
    return dict(watcher.results[["file", "state"]].values)
