"""A run as plain text, for terminals, diffs and readers of the notebook's JSON."""

from ..._core.items import AssistantMessage, ToolCall, UserMessage
from ..._core.record import RunRecord
from ..._core.text import one_line
from ..._core.usage import spend_in_words
from ..html.arguments import arguments_of, preview
from ..html.markup import encodable
from .header import STATES
from .offer import offer_lines
from .steps import STEPS


def transcript(record: RunRecord, *, with_prompt: bool = False) -> str:
    kinds = (
        (AssistantMessage, ToolCall, UserMessage) if with_prompt else (AssistantMessage, ToolCall)
    )
    items = [item for item in record.items if isinstance(item, kinds)]
    hidden = len(items) - 2 * STEPS
    lines = [f"[… {hidden:,} earlier steps …]"] if hidden > 0 else []
    for item in items[-2 * STEPS :]:
        if isinstance(item, ToolCall):
            status = "undone" if item.call_id in record.undone else item.status
            lines.append(f"[{status}] {item.name}: {preview(arguments_of(item))}")
            if result := record.results.get(item.call_id):
                lines.append(f"    {one_line(result.error or result.text, 200)}")
        elif isinstance(item, UserMessage):
            lines.append(f"> {item.text}")
        elif isinstance(item, AssistantMessage) and item.text:
            is_whole = item.status in ("complete", "streaming")
            lines.append(item.text if is_whole else f"{item.text} [{item.status}]")
    return with_outcome(lines, record)


def with_outcome(lines: list[str], record: RunRecord) -> str:
    if record.ending:
        lines = [*lines, f"{record.ending.kind}: {record.ending.message}"]
    lines = [*lines, *(line for each in record.offers.values() for line in offer_lines(each))]
    usage = record.usage
    cost = spend_in_words(usage)
    who = record.model or record.created.agent
    facts = [STATES[record.state][0], who, f"{usage.tokens:,} tokens", cost]
    if usage.replayed:
        facts.insert(1, "partly replayed" if usage.requests else "replayed")
    return encodable("\n".join([*lines, *record.notes, f"({' · '.join(facts)})"]))
