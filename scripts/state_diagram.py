"""Redraws the diagram in docs/architecture.md from the state table."""

import re
from pathlib import Path

from jupyter_agent._core.states import TRANSITIONS, State

PAGE = Path(__file__).parent.parent / "docs" / "architecture.md"


def page_with_diagram() -> str:
    signals: dict[tuple[State, State], list[str]] = {}
    for (state, signal), following in TRANSITIONS.items():
        signals.setdefault((state, following), []).append(signal.replace("_", " "))
    arrows = [f"    {old} --> {new}: {', '.join(names)}" for (old, new), names in signals.items()]
    lines = ["```mermaid", "stateDiagram-v2", f"    [*] --> {State.QUEUED}", *arrows, "```"]
    return re.sub(r"(?s)```mermaid.*?```", "\n".join(lines), PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page_with_diagram(), "utf-8")
